"""Choosing the split of a fit, so that new rows bear its scores out."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit

from rising_select._utils._pipeline import SplitsRows, unwrap
from rising_select._utils._rows import count_columns, number_values, take
from rising_select._utils._text import count, one_line
from rising_select.estimators.inputs import _order
from rising_select.estimators.inputs._data import Data
from rising_select.estimators.inputs._routing import routing_enabled
from rising_select.validation.splits._copies import copies_among
from rising_select.validation.splits._plain import FIFTHS, Split, check_share, make_splits
from rising_select.validation.splits._tied import (
    across_a_cut,
    forward_splits,
    joined,
    splits_by_group,
    without_copies,
)

#: Where only some groups validate, they do so on this share of the time.
_AFTER_THE_CUT = 0.3
#: Training rows for each validation row, when time is too short for all.
_LEAST_PER_HELD = 4


@dataclass(frozen=True, eq=False)
class Ties:
    """What makes rows depend on each other. A candidate's inner splits keep to it too."""

    #: A number for each row, which is equal for those of a group and for copies.
    groups: np.ndarray | None = None
    times: np.ndarray | None = None

    def fit_params(self, estimator: Any) -> dict[str, np.ndarray]:
        ties = {name: each for name, each in vars(self).items() if each is not None}
        steps = getattr(estimator, "steps", []) if ties and unwrap(estimator).wrappers else []
        takers = [name for name, step in steps if isinstance(step, SplitsRows)]
        if routing_enabled():
            return ties if takers else {}
        return {f"{step}__{name}": each for step in takers for name, each in ties.items()}


@dataclass(frozen=True, eq=False)
class Splitting:
    splits: list[Split]
    ties: Ties
    #: For `summary()`: which split this is, and why.
    note: str
    #: Whether any row could have gone to either side.
    is_random: bool = False

    def thinned(self, share: float, seed: int) -> "Splitting":
        """A holdout with this share of its training rows, if that is enough to learn from."""
        ((train, held),) = self.splits
        if (share := max(share, _LEAST_PER_HELD * len(held) / len(train))) >= 1:
            return self
        train = train[np.random.default_rng(seed).random(len(train)) < share]
        note = f"{self.note}; time_budget leaves time to train on {len(train):,} of the others"
        return replace(self, splits=[(train, held)], note=note)

    def further(self, y: Any, task: str | None, seed: int) -> list[Split]:
        """Folds that validate on a holdout's training rows; none if those are too few."""
        ((train, held),) = self.splits
        groups = np.arange(len(train)) if self.ties.groups is None else self.ties.groups[train]
        if len(np.unique(groups)) < FIFTHS:
            return []
        folds = splits_by_group(groups, take(y, train), None, FIFTHS, task=task, seed=seed)
        further = [(np.union1d(train[rest], held), train[part]) for rest, part in folds]
        return further if len(further) > 1 else []

    def described(self, n_rows: int) -> str:
        if not self.splits:
            return "Validation: on X_val."
        held = f"{len(self.splits[0][1]):,} of {count(n_rows, 'row')}"
        what = held if len(self.splits) == 1 else count(len(self.splits), "fold")
        return f"Validation: {what}, {self.note}."


def group_numbers(groups: Any) -> np.ndarray | None:
    return None if groups is None or np.ndim(groups) != 1 else number_values(groups)


def split_rows(
    cv: Any, data: Data, *, task: str | None, seed: int, params: dict[str, Any], n_folds: int
) -> Splitting:
    """`n_folds` are made if there is no `cv`. `params` are for the splitter."""
    given = group_numbers(params.get("groups"))
    copies = None if data.queries else _copies(data, task)
    groups = joined(given, copies)
    if cv is not None and (isinstance(cv, Integral) or not isinstance(cv, Real)):
        if isinstance(cv, TimeSeriesSplit):
            _order.check_in_order(cv, _timelines(data))
        cv = _on_kept_rows(cv, data)
        splits = make_splits(cv, data.X, data.y, task=task, seed=seed, split_params=params)
        is_forward = all(train.max() < held.min() for train, held in splits)
        times = np.arange(data.n_rows) if is_forward else None
        return Splitting(splits, Ties(groups, times), "as cv says")

    share = None if cv is None else check_share(cv)
    reasons = [] if given is None else ["each group stays on one side"]
    if copies is not None:
        n_copies = count(data.n_rows - int(copies.max()) - 1, "row")
        reasons.append(f"copies stay on one side, since {n_copies} repeat others")
    has_more_ties = groups is not None and (given is None or groups.max() < given.max())
    if groups is not None and (has_more_ties or (cv is None and n_folds > 1)):
        splits = splits_by_group(groups, data.y, share, n_folds, task=task, seed=seed)
    else:
        options: dict[str, Any] = {"task": task, "seed": seed, "n_folds": n_folds}
        splits = make_splits(cv, data.X, data.y, split_params=params, **options)
    way, times = "at random", None
    if line := None if data.queries else _order.followed(_timelines(data)):
        in_order = f"the rows are in the order of {one_line(repr(line.column), 60)}"
        labels = data.y if task == "classifier" and count_columns(data.y) == 1 else None
        forward = forward_splits(line.times, groups, labels, share, n_folds)
        if not forward and given is not None:  # The groups last throughout.
            cuts = forward_splits(line.times, None, labels, max(share or 0, _AFTER_THE_CUT), 1)
            forward = cuts and across_a_cut(splits, cuts[0])
        if forward:
            splits, times, way = forward, line.times, f"forwards in time, since {in_order}"
        else:
            reasons.append(f"{in_order}, but no cut in time leaves enough of each class")
    if copies is not None and not has_more_ties:
        splits = without_copies(splits, copies)
    is_random = groups is None and times is None and params.get("groups") is None
    return Splitting(splits, Ties(groups, times), "; ".join([way, *reasons]), is_random)


def ties_of(data: Data, task: str | None, groups: Any) -> Ties:
    """Where no split is made, as when a model trains on all rows."""
    line = _order.followed(_timelines(data))
    return Ties(joined(group_numbers(groups), _copies(data, task)), line and line.times)


def _copies(data: Data, task: str | None) -> np.ndarray | None:
    return copies_among(data.table, data.y, classifies=task == "classifier")


def _timelines(data: Data) -> list[_order.Timeline]:
    return _order.timelines(data.table) + _order.timelines(data.unread)


def _on_kept_rows(cv: Any, data: Data) -> Any:
    """Splits that name rows do so by their places before any were left out."""
    if data.is_kept is None or isinstance(cv, Integral):
        return cv
    if isinstance(cv, PredefinedSplit):
        cv = cv.split()
    if hasattr(cv, "split"):
        return cv
    places = np.where(data.is_kept, data.is_kept.cumsum() - 1, -1)
    sides = ([places[np.asarray(rows)] for rows in split] for split in cv)
    return [(train[train >= 0], held[held >= 0]) for train, held in sides]
