"""What becomes of a stored race's candidates under today's code.

One goes on if today's lineup has a candidate that trains in the same way. Any other is closed: it
keeps its record, gets no more units, and its settings are proposed afresh where they still apply.
"""

import math
from typing import Any, NamedTuple

from rising_select._utils._text import count, listed
from rising_select._utils._warnings import warn
from rising_select.delivery._base import Delivered
from rising_select.estimators._describing import Describer
from rising_select.estimators._plan import Plan
from rising_select.estimators.inputs._lineup import Entry, Tuned
from rising_select.execution.checkpoint._checkpoint import Checkpoint
from rising_select.execution.checkpoint._description import (
    Description,
    are_alike,
    text_of,
    value_of,
)
from rising_select.training._candidate import Candidate

#: Beside its settings, the parts of a description that must be today's for its curve to go on.
_MUST_AGREE = ("recipe", "units", "validation")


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


class Resumed:
    """Where a fit begins. A new race has only its starting candidates."""

    def __init__(self, describer: Describer, checkpoint: Checkpoint) -> None:
        plan, race = describer.plan, checkpoint.stored
        starting = [Entrant(*each) for each in zip(plan.lineup.entries, plan.starting, strict=True)]
        unmatched = {(each.entry.space, each.entry.name): each for each in starting}
        described = [*race.header["candidates"], *race.joined] if race else []
        stored = [_today(describer, each, unmatched) for each in described]
        closed = {index for index, each in enumerate(stored) if each.candidate is None}
        self.history = race.history if race else []
        scores: dict[int, float] = {}
        for event in self.history:
            if event.score > scores.get(event.candidate, -math.inf):
                scores[event.candidate] = event.score

        self.has_changed = bool(race and (closed or unmatched))
        #: Those that are `waiting` join before the sampler is asked.
        self.present, self.waiting = starting, list[Entrant]()
        if self.has_changed:
            self.present = stored.copy()
            for place, each in enumerate(_afresh(plan, stored, list(unmatched.values()), scores)):
                (self.present if each.entry.is_listed or place == 0 else self.waiting).append(each)
        elif race:
            n_listed = len(race.header["candidates"])
            self.present, self.waiting = stored[:n_listed], stored[n_listed:]

        #: What the last fit returned, and its winner if that is closed but can be returned again.
        self.delivered: Delivered | None = checkpoint.load_delivered() if race else None
        self.incumbent: int | None = None
        if self.delivered and (winner := self.delivered.winner).candidate in closed:
            if described[winner.candidate]["validation"] != describer.validation:
                self.delivered = None  # Its score is of other rows.
            elif winner.way == plan.delivery.name:
                self.incumbent = winner.candidate
        #: Whether anything can be returned without another unit.
        self.has_model = self.incumbent is not None or not scores.keys() <= closed
        self.n_closed_units = sum(event.candidate in closed for event in self.history)
        if race:
            _warn_of_globals(race.header.get("globals", {}), describer.header["globals"])
        if self.n_closed_units:
            _warn_of_closed([stored[i].entry.name for i in sorted(closed)], self.n_closed_units)


def _today(describer: Describer, stored: Description, starting: dict[Any, Entrant]) -> Entrant:
    """The stored candidate as it is made today, or closed. It is taken from `starting` if there."""
    key = stored["space"], stored["space"] or stored["name"]
    entrant = starting.get(key) if stored["is_listed"] else _in_its_space(describer.plan, stored)
    if entrant is not None and entrant.candidate is not None:
        now: Any = describer.describe(entrant.entry, entrant.candidate)
        tuned = now["tuned"]
        is_tuned_alike = tuned.keys() == stored["tuned"].keys() and all(
            are_alike(text, tuned[name]) for name, text in stored["tuned"].items()
        )
        if is_tuned_alike and all(now[part] == stored[part] for part in _MUST_AGREE):  # type: ignore[literal-required]
            if stored["is_listed"]:
                del starting[key]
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
    plan: Plan, stored: list[Entrant], starting: list[Entrant], scores: dict[int, float]
) -> list[Entrant]:
    """The `starting` candidates and the closed ones' settings, those that scored best first."""
    described: list[Any] = [each.stored for each in stored]
    replaced = {each["replaces"] for each in described}
    by_settings = {settings_key(each.entry): each for each in starting}
    taken = {settings_key(each.entry) for each in stored if each.candidate is not None}
    fresh = []
    for index in sorted(scores, key=scores.__getitem__, reverse=True):
        if stored[index].candidate is not None or index in replaced:
            continue
        same = _in_its_space(plan, described[index])
        key = settings_key((same or stored[index]).entry)
        successor = by_settings.pop(key, same)
        if successor is not None and key not in taken:
            taken.add(key)
            fresh.append(successor._replace(replaces=index))
    return fresh + list(by_settings.values())


def settings_key(entry: Entry) -> tuple[Any, ...]:
    if entry.space is None:
        return None, entry.name
    return entry.space, *((name, text_of(entry.tuned[name])) for name in sorted(entry.tuned))


def _warn_of_closed(names: list[str], n_units: int) -> None:
    shown = listed([repr(name) for name in names], 5)
    warn(
        f"The stored race has {count(len(names), 'candidate')} that no longer exist or now train "
        f"in another way: {shown}. They are closed, and their settings are tried afresh where they "
        f"apply. Their {count(n_units, 'unit')} still count, so raise any budget by as many."
    )


def _warn_of_globals(stored: dict[str, str], now: dict[str, str]) -> None:
    """It is no error, since a start time or a path changes with each run, and changes no score."""
    if changed := [name for name in stored if now.get(name, stored[name]) != stored[name]]:
        warn(
            f"The global values {changed}, which a candidate or scorer reads, have changed since "
            "the stored race began. If they bear on the scores, the stored ones are wrong: start "
            "afresh, with another checkpoint folder or without warm_start."
        )
