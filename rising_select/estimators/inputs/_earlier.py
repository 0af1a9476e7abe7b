"""What `start_from` carries over from an earlier race: settings and sizes, and no model."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from rising_select._utils._digest import digest
from rising_select._utils._inspect import task_of
from rising_select._utils._warnings import warn
from rising_select.estimators.inputs._lineup import (
    Carried,
    Entry,
    Lineup,
    Recalled,
    Settings,
    Tuned,
)
from rising_select.execution._head_start import Goal

#: Of a time budget, what a winner that has no weight in the ensemble may take, beside a total of 1.
_LEAST_SHARE = 0.1


def check(earlier: Any) -> None:
    if earlier is None or (hasattr(earlier, "_recipes") and hasattr(earlier, "cv_results_")):
        return
    if hasattr(earlier, "fit_candidate"):
        raise NotFittedError("start_from must be fitted, but this selector holds no race.")
    raise TypeError(
        "start_from must be a fitted RisingModelSelector or RisingSearchCV, got "
        f"{type(earlier).__name__}. Unpickle a stored one first. Of a Pipeline, give the last step."
    )


def carried_into(lineup: Lineup, earlier: Any, selector: Any) -> Lineup:
    """What today's lineup lacks is left behind, such as a family or a value out of its range."""
    was, now = task_of(earlier), task_of(lineup.named()[0][1])
    if was and now and was != now:
        raise ValueError(f"start_from is a {was}, but this fit is of a {now}. Check y and task.")
    results = earlier.cv_results_
    weights = results.get("weight", np.arange(len(results["name"])) == earlier.best_index_)
    members = np.argsort(-weights.astype(float), kind="stable")[: np.count_nonzero(weights)]
    carried, origins = [], []
    for index in dict.fromkeys([earlier.best_index_, *members.tolist()]):
        if (entry := _today(lineup, earlier, index)) is not None:
            size = (
                earlier.best_size_ if index == earlier.best_index_ else results["best_size"][index]
            )
            progress = results["best_unit"][index] / results["max_units"][index]
            share = max(float(weights[index]), _LEAST_SHARE)
            carried.append(Carried(entry, Goal(max(size.values(), default=0), progress, share)))
            origins.append(index)
    if not carried:
        warn(
            f"The winner of start_from, {earlier.best_name_!r}, is not among this fit's candidates "
            "or in its ranges, so the race starts afresh."
        )
        return lineup
    if lineup.drawn_from is not None:
        return _in_place_of_draws(lineup, carried)
    is_comparable = repr(earlier.scoring) == repr(selector.scoring)
    recalled = _recalled(lineup, earlier, origins[0]) if is_comparable else []
    return replace(lineup, carried=carried, recalled=recalled)


def _today(lineup: Lineup, earlier: Any, index: int) -> Entry | None:
    name = earlier.cv_results_["name"][index]
    listed = (each for each in lineup.entries if each.space is None and each.name == name)
    if lineup.drawn_from is None and (entry := next(listed, None)) is not None:
        return entry
    space = _space_of(lineup, name)
    if space is None:
        return None
    settings = _settings(space, earlier, index)
    if not settings and space.name is not None:
        return space.own_entry()
    if not settings and (earlier.cv_results_["params"][index] or not space.has_empty_branch()):
        return None
    own = {name: space.own_settings.get(name) for name in settings}
    is_own = space.name is not None and digest(own) == digest(settings)
    if not (space.origin or is_own or space.holds(settings)):
        return None
    point = space.space.locate(settings)
    # A setting that is new to the space takes a value that the space has.
    added = space.space.settings(point) if point and settings and space.name is None else {}
    settings = added | settings
    in_lineup = (digest(each.tuned) for each in lineup.entries)
    if lineup.is_whole_grid and digest(settings) not in in_lineup:
        return None
    return space.entry(settings, point)


def _space_of(lineup: Lineup, name: str) -> Tuned | None:
    """A search has one, whatever its candidates were called."""
    keys = re.sub(r"-\d+$", "", name), ""
    return lineup.drawn_from or next((each for each in lineup.spaces if each.key in keys), None)


def _settings(space: Tuned, earlier: Any, index: int) -> Settings:
    """Those that the space tunes. The portfolio's are under `regressor` for some labels."""

    def plain(name: str) -> str:
        return name.replace("regressor__", "") if space.origin else name

    columns = {
        plain(key.removeprefix("param_")): column[index]
        for key, column in earlier.cv_results_.items()
        if key.startswith("param_") and column[index] is not np.ma.masked
    }
    values = {name: columns[plain(name)] for name in space.names if plain(name) in columns}
    exact = earlier.cv_results_["params"][index]  # A column has one type for all its values.
    return {
        name: exact.get(name, value.item() if isinstance(value, np.generic) else value)
        for name, value in values.items()
    }


def _in_place_of_draws(lineup: Lineup, carried: list[Carried]) -> Lineup:
    """A search that draws its candidates beforehand keeps their number."""
    first = [each.entry for each in carried]
    taken = [digest(each.tuned) for each in first]
    others = [each for each in lineup.entries if digest(each.tuned) not in taken]
    entries = [
        Entry(
            f"{each.name.rpartition('-')[0] or each.name}-{at}",
            each.estimator,
            each.params,
            each.tuned,
        )
        for at, each in enumerate([*first, *others][: len(lineup.entries)])
    ]
    carried = [each._replace(entry=entry) for each, entry in zip(carried, entries, strict=False)]
    return replace(lineup, entries=entries, carried=carried)


def _recalled(lineup: Lineup, earlier: Any, first: int) -> list[Recalled]:
    results, found = earlier.cv_results_, []
    scores = results[f"mean_test_{earlier._metric}"]
    for index in np.flatnonzero(results["best_unit"] > 0).tolist():
        space = _space_of(lineup, results["name"][index])
        settings = _settings(space, earlier, index) if space else {}
        if space and settings and (point := space.space.locate(settings)) is not None:
            units = int(results["n_units"][index]), int(results["max_units"][index])
            lead = float(scores[index] - scores[first])
            found.append(Recalled(lineup.spaces.index(space), point, lead, *units))
    return found
