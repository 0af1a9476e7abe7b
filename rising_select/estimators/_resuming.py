"""What becomes of a stored race's candidates under today's code.

One goes on if today's lineup has a candidate that trains in the same way. Any other is closed: it
keeps its record, gets no more units, and its settings are proposed afresh where they still apply.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from rising_select._record import UnitEvent
from rising_select._utils._text import count
from rising_select._utils._warnings import warn
from rising_select.delivery._base import Delivered
from rising_select.estimators._describing import Describer
from rising_select.estimators._plan import Plan
from rising_select.estimators.inputs._lineup import Entry, Tuned
from rising_select.execution.checkpoint._checkpoint import Checkpoint
from rising_select.execution.checkpoint._description import Description, text_of, value_of
from rising_select.training._candidate import Candidate

#: The parts of a description that must be today's for its curve to go on.
_MUST_AGREE = ("tuned", "recipe", "units", "validation")


class Entrant(NamedTuple):
    entry: Entry
    #: None if it is closed.
    candidate: Candidate | None
    stored: Description | None = None
    #: The closed candidate whose settings it tries again.
    replaces: int | None = None

    @property
    def max_units(self) -> int:
        if self.candidate is None:
            assert self.stored is not None
            return self.stored["max_units"]
        return self.candidate.max_units


@dataclass(frozen=True, kw_only=True)
class Resumed:
    """Where a fit begins. A new race has only its starting candidates."""

    present: list[Entrant]
    #: They join before the sampler is asked.
    waiting: list[Entrant]
    history: list[UnitEvent]
    has_changed: bool = False
    n_closed_units: int = 0
    #: What the last fit returned, and its winner if that is closed but can be returned again.
    delivered: Delivered | None = None
    incumbent: int | None = None
    #: Whether anything can be returned without another unit.
    has_model: bool = False


def take_up(describer: Describer, checkpoint: Checkpoint) -> Resumed:
    plan = describer.plan
    listed = [Entrant(*each) for each in zip(plan.lineup.entries, plan.starting, strict=True)]
    race = checkpoint.stored
    if race is None:
        return Resumed(present=listed, waiting=[], history=[])
    unmatched = {(each.entry.space, each.entry.name): each for each in listed}
    stored = [
        _today(describer, each, unmatched) for each in (*race.header["candidates"], *race.joined)
    ]
    closed = {index for index, each in enumerate(stored) if each.candidate is None}
    scores: dict[int, float] = {}
    for event in race.history:
        if event.score > scores.get(event.candidate, -math.inf):
            scores[event.candidate] = event.score

    has_changed = bool(closed or unmatched)
    if has_changed:
        fresh = _afresh(plan, stored, list(unmatched.values()), scores)
        starts = [each.entry.is_listed or place == 0 for place, each in enumerate(fresh)]
        present = stored + [each for each, at_once in zip(fresh, starts, strict=True) if at_once]
        waiting = [each for each, at_once in zip(fresh, starts, strict=True) if not at_once]
    else:
        present, waiting = (
            stored[: len(race.header["candidates"])],
            stored[len(race.header["candidates"]) :],
        )

    delivered, incumbent = checkpoint.load_delivered(), None
    if delivered is not None and (winner := delivered.winner.candidate) in closed:
        described: Any = stored[winner].stored
        if described["validation"] != describer.validation:  # Its score is of other rows.
            delivered = None
        elif delivered.winner.way == plan.delivery.name:
            incumbent = winner
    n_closed_units = sum(event.candidate in closed for event in race.history)
    if n_closed_units:
        _warn_of_closed([stored[index].entry.name for index in sorted(closed)], n_closed_units)
    return Resumed(
        present=present,
        waiting=waiting,
        history=race.history,
        has_changed=has_changed,
        n_closed_units=n_closed_units,
        delivered=delivered,
        incumbent=incumbent,
        has_model=incumbent is not None or not scores.keys() <= closed,
    )


def _today(describer: Describer, stored: Description, listed: dict[Any, Entrant]) -> Entrant:
    """The stored candidate as it is made today, or closed. It is taken from `listed` if there."""
    key = stored["space"], stored["space"] or stored["name"]
    entrant = listed.get(key) if stored["is_listed"] else _in_its_space(describer.plan, stored)
    if entrant is not None and entrant.candidate is not None:
        now: Any = describer.describe(entrant.entry, entrant.candidate)
        if all(now[part] == stored[part] for part in _MUST_AGREE):  # type: ignore[literal-required]
            if stored["is_listed"]:
                del listed[key]
            return entrant._replace(stored=stored)
    params = {name: value_of(text, text) for name, text in stored["params"].items()}
    tuned = {name: value_of(text, text) for name, text in stored["tuned"].items()}
    return Entrant(Entry(stored["name"], None, params, tuned, stored["space"]), None, stored)


def _in_its_space(plan: Plan, stored: Description) -> Entrant | None:
    """A candidate of the same space, with those of the stored settings that this still tunes."""
    index = plan.lineup.index_of(stored["space"])
    if index is None:
        return None
    space = plan.lineup.spaces[index]
    settings, point = _settings(space, stored)
    if space.names and not settings:
        return None
    try:
        entry = space.entry(settings, point)
    except (TypeError, ValueError):
        return None
    return Entrant(entry, plan.candidate(entry))


def _settings(space: Tuned, stored: Description) -> tuple[dict[str, Any], Any]:
    """Its settings and their point. Only the point can give back a value that is an object."""
    point, unknown = stored["point"], object()
    at_point = space.space.settings(point) if point and len(point) >= space.space.width else {}
    texts = {name: text_of(value) for name, value in at_point.items()}
    if texts == stored["tuned"]:
        return at_point, point
    settings = {
        name: at_point[name] if texts.get(name) == text else value_of(text, unknown)
        for name, text in stored["tuned"].items()
        if name in space.names
    }
    settings = {name: value for name, value in settings.items() if value is not unknown}
    return settings, space.space.locate(settings)


def _afresh(
    plan: Plan, stored: list[Entrant], listed: list[Entrant], scores: dict[int, float]
) -> list[Entrant]:
    """The `listed` candidates and the closed ones' settings, those that scored best first."""
    described: list[Any] = [each.stored for each in stored]
    replaced = {each["replaces"] for each in described}
    by_settings = {_settings_key(each.entry): each for each in listed}
    taken = {_settings_key(each.entry) for each in stored if each.candidate is not None}
    fresh = []
    for index in sorted(scores, key=scores.__getitem__, reverse=True):
        if stored[index].candidate is not None or index in replaced:
            continue
        same = _in_its_space(plan, described[index])
        key = _settings_key((same or stored[index]).entry)
        successor = by_settings.pop(key, same)
        if successor is not None and key not in taken:
            taken.add(key)
            fresh.append(successor._replace(replaces=index))
    return fresh + list(by_settings.values())


def _settings_key(entry: Entry) -> tuple[Any, ...]:
    if entry.space is None:
        return None, entry.name
    return entry.space, *((name, text_of(entry.tuned[name])) for name in sorted(entry.tuned))


def _warn_of_closed(names: list[str], n_units: int) -> None:
    shown = ", ".join(map(repr, names[:5])) + (", ..." if names[5:] else "")
    warn(
        f"The stored race has {count(len(names), 'candidate')} that no longer exist or now train "
        f"in another way: {shown}. They are closed, and their settings are tried afresh where they "
        f"apply. Their {count(n_units, 'unit')} still count, so raise any budget by as many."
    )
