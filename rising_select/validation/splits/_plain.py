"""Splits of independent rows, and those of the user's splitter."""

import copy
import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, StratifiedGroupKFold, check_cv
from sklearn.utils.multiclass import type_of_target

from rising_select._utils._rows import count_rows, rank_in_class

Split = tuple[np.ndarray, np.ndarray]
HOLDOUT = 0.2
FIFTHS = round(1 / HOLDOUT)
FEWEST_VALIDATION_ROWS = 5
#: With fewer, too few of the folds train on a row for their models to be averaged.
FEWEST_FOLDS = 3


def make_splits(
    cv: Any,
    X: Any,
    y: Any,
    *,
    task: str | None,
    seed: int,
    split_params: dict[str, Any],
    n_folds: int = 1,
) -> list[Split]:
    """The training and validation rows of each fold. `n_folds` are made if there is no `cv`."""
    n_rows, classifier = count_rows(X), task == "classifier"
    if n_rows < 2:
        raise ValueError(
            f"X has {n_rows} sample(s), too few to hold some out. Give more rows, or X_val."
        )
    labels = class_codes(y, n_rows) if classifier else None
    stratified = labels is not None and labels.shape[1] == 1
    grouped = split_params.get("groups") is not None
    may_fold = cv is None and n_folds > 1 and not grouped and (labels is None or stratified)
    if may_fold and (folds := shuffled_folds(n_rows, n_folds, labels, np.random.default_rng(seed))):
        return folds
    cv = HOLDOUT if cv is None else cv
    if isinstance(cv, Real) and not (isinstance(cv, Integral) and int(cv) >= 2):
        share = check_share(cv)
        if not grouped:
            return [holdout(n_rows, share, labels, np.random.default_rng(seed))]
        cv = GroupShuffleSplit(1, test_size=cv)
    elif isinstance(cv, Integral) and grouped:
        cv = StratifiedGroupKFold(cv) if stratified else GroupKFold(cv)
    splitter = _seeded(check_cv(cv, y, classifier=classifier), seed)
    rows = np.arange(n_rows)
    splits = [_checked(rows, *split) for split in splitter.split(X, y, **split_params)]
    if not splits:
        raise ValueError("cv gave no splits. A generator is used up by one fit, so pass a list.")
    return splits


def check_share(cv: Any) -> float:
    if not 0 < float(cv) < 1:
        raise ValueError(
            f"cv must be a holdout share between 0 and 1, or 2 or more folds, got {cv!r}."
        )
    return float(cv)


def class_codes(y: Any, n_rows: int) -> np.ndarray | None:
    """Class codes with a column per output, or None if `y` does not hold classes."""
    if sparse.issparse(y) or "continuous" in type_of_target(y, "y", raise_unknown=True):
        return None
    columns = np.asarray(y).reshape(n_rows, -1).T
    return np.column_stack([np.unique(column, return_inverse=True)[1] for column in columns])


def holdout(
    n_rows: int, share: float, labels: np.ndarray | None, rng: np.random.Generator
) -> Split:
    """Like `train_test_split`, but a class of any size is allowed, and always trained on."""
    # Two rows are the fewest on which R² is defined.
    n_val = min(max(math.ceil(share * n_rows - 1e-9), 2), n_rows - 1)
    order = rng.permutation(n_rows)
    if labels is not None:
        firsts = [np.unique(column[order], return_index=True)[1] for column in labels.T]
        if labels.shape[1] == 1:
            position = rank_in_class(labels[order, 0])[1]
        else:
            position = np.linspace(0, 1, n_rows)
        position[np.concatenate(firsts)] = -np.inf
        n_val = min(n_val, int(np.isfinite(position).sum()))
        order = order[np.argsort(position, kind="stable")]
    if not n_val:
        raise ValueError(
            "No row can be held out, since each is the only one of its class. Give more rows "
            "or X_val, or use regressors if y is a quantity."
        )
    return np.sort(order[:-n_val]), np.sort(order[-n_val:])


def shuffled_folds(
    n_rows: int, n_folds: int, labels: np.ndarray | None, rng: np.random.Generator
) -> list[Split]:
    """Shuffled, stratified folds of a fifth at most; none if they would be too small to score.

    Every fold trains on every class. If there are too few rows for so many folds, half as many
    are made twice.
    """
    folds = _folds(n_rows, n_folds, labels, rng)
    if folds or n_folds < 2 * FIFTHS:
        return folds
    return [fold for _ in range(2) for fold in _folds(n_rows, n_folds // 2, labels, rng)]


def _folds(
    n_rows: int, n_folds: int, labels: np.ndarray | None, rng: np.random.Generator
) -> list[Split]:
    rows = rng.permutation(n_rows)
    parts = max(n_folds, FIFTHS)
    if labels is not None:
        sizes = np.bincount(labels[:, 0])
        if np.count_nonzero(sizes >= parts) < 2:
            return []
        rows = rows[np.argsort(labels[rows, 0], kind="stable")]
        rows = rows[sizes[labels[rows, 0]] > 1]
    if len(rows) < FEWEST_VALIDATION_ROWS * parts:
        return []
    held = (np.sort(rows[fold::parts]) for fold in range(n_folds))
    return [(np.setdiff1d(np.arange(n_rows), each), each) for each in held]


def _seeded(splitter: Any, seed: int) -> Any:
    if not hasattr(splitter, "random_state"):
        return splitter
    splitter = copy.deepcopy(splitter)
    if splitter.random_state is None and getattr(splitter, "shuffle", True):
        splitter.random_state = seed
    return splitter


def _checked(rows: np.ndarray, train: Any, validation: Any) -> Split:
    try:
        split = rows[np.asarray(train)], rows[np.asarray(validation)]
    except IndexError as error:
        raise ValueError(f"cv gave a split that does not index the rows of X: {error}") from None
    if not (len(split[0]) and len(split[1])):
        raise ValueError("cv gave a split with no training rows or no validation rows.")
    return split
