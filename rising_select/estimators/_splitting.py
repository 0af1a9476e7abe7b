"""Choosing the split of a fit, so that new rows bear its scores out."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit

from rising_select._utils._pipeline import SplitsRows, unwrap
from rising_select._utils._rows import count_columns, number_values
from rising_select._utils._text import count, one_line
from rising_select.estimators.inputs import _order
from rising_select.estimators.inputs._data import Data
from rising_select.estimators.inputs._routing import routing_enabled
from rising_select.validation.splits._copies import copies_among
from rising_select.validation.splits._plain import Split, check_share, make_splits
from rising_select.validation.splits._tied import forward_splits, joined, splits_by_group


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
    table = data.X if data.converted is None else data.converted
    given, classifies = group_numbers(params.get("groups")), task == "classifier"
    copies = None if data.queries else copies_among(table, data.y, classifies=classifies)
    groups = joined(given, copies)
    if given is not None and groups is not None and groups.max() == given.max():
        groups, copies = given, None  # The user's groups hold them, or cannot.
    options: dict[str, Any] = {"task": task, "seed": seed}
    if cv is not None and (isinstance(cv, Integral) or not isinstance(cv, Real)):
        if isinstance(cv, TimeSeriesSplit):
            _order.check_in_order(cv, _order.timelines(table))
        splits = make_splits(
            _on_kept_rows(cv, data), data.X, data.y, split_params=params, **options
        )
        is_forward = all(train.max() < held.min() for train, held in splits)
        ties = Ties(groups, np.arange(data.n_rows) if is_forward and given is None else None)
        return Splitting(splits, ties, "as cv says")

    share, reasons = None if cv is None else check_share(cv), []
    if given is not None:
        reasons.append("each group stays on one side")
    if copies is not None:
        n_copies = count(data.n_rows - int(copies.max()) - 1, "row")
        reasons.append(f"copies stay on one side, since {n_copies} repeat others")
    line = None if data.queries else _order.followed(_order.timelines(table))
    if line is not None:
        column = one_line(repr(line.column), 60)
        labels = data.y if classifies and count_columns(data.y) == 1 else None
        if splits := forward_splits(line.times, groups, labels, share, n_folds):
            reasons.insert(0, f"forwards in time, since the rows are in the order of {column}")
            return Splitting(splits, Ties(groups, line.times), "; ".join(reasons))
        reasons.append(f"the rows are in the order of {column}, but too few could follow a cut")
    note = "; ".join(["at random", *reasons])
    if groups is not None and (copies is not None or (cv is None and n_folds > 1)):
        return Splitting(
            splits_by_group(groups, data.y, share, n_folds, **options), Ties(groups), note
        )
    splits = make_splits(cv, data.X, data.y, split_params=params, n_folds=n_folds, **options)
    return Splitting(splits, Ties(groups), note, is_random=params.get("groups") is None)


def ties_of(data: Data, task: str | None, groups: Any) -> Ties:
    """Where no split is made, as when a model trains on all rows."""
    table = data.X if data.converted is None else data.converted
    copies = copies_among(table, data.y, classifies=task == "classifier")
    ties, line = (
        Ties(joined(group_numbers(groups), copies)),
        _order.followed(_order.timelines(table)),
    )
    if line is not None and forward_splits(line.times, ties.groups, None, None, 1):
        return replace(ties, times=line.times)
    return ties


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
