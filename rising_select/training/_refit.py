"""Training the winner on all rows."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from rising_select._utils._clone import clone
from rising_select._utils._isolation import guarded
from rising_select._utils._pipeline import trained_step
from rising_select._utils._rows import stack_rows, take
from rising_select.learners.generic._samples import fit_rows
from rising_select.training._candidate import Candidate
from rising_select.training._folds import Folds
from rising_select.training._prepared import TimedFold
from rising_select.training._preprocessing import put_together, transform, transform_targets
from rising_select.training._workload import Workload

#: Refitted transformers count as unchanged if their output moves by less than this share.
SMALL_SHIFT = 0.1
COMPARED_ROWS = 500


def retrain(folds: Folds, candidate: Candidate, n_units: int, fold: TimedFold | None = None) -> Any:
    fold = fold or folds.fold(candidate, None)
    last = clone(trained_step(candidate.estimator).last)
    family = candidate.learner
    shares, fold.sizing = candidate.warm_ups, candidate.sizing
    if n_units > len(shares):
        last = family.refit(last, fold, n_units - len(shares))
    else:
        family.shrink_for_warm_up(last)
        with guarded(ConvergenceWarning):
            fit_rows(last, fold)
    return put_together(candidate.estimator, fold.prepared.transformers, last)


def train_on(folds: Folds, candidate: Candidate, n_units: int, best: Any, raced: TimedFold) -> Any:
    """Continue `best`, the last step as it was at its best unit on the fold `raced`.

    That needs its inputs to keep their meaning. If transformers refitted on all rows give other
    features, it is retrained; under a time budget, which has no room for that, the race's
    transformers are kept.
    """
    workload = folds.workload
    fold = folds.fold(candidate, None)
    transformers, before = fold.prepared.transformers, raced.prepared.transformers
    if not _same_classes(fold.classes, raced.classes):
        return retrain(folds, candidate, n_units, fold)
    if transformers and not _same_features(before, transformers, workload):
        if workload.time_budget is None:
            return retrain(folds, candidate, n_units, fold)
        transformers = copy.deepcopy(before)
        X, y = _as_raced(transformers, raced, workload), workload.y
        fold = replace(fold, X=X, y=transform_targets(transformers, y), cache={})
    last = candidate.learner.continue_on_all_rows(best, fold)
    return put_together(candidate.estimator, transformers, last)


def _as_raced(transformers: list[Any], raced: TimedFold, workload: Workload) -> Any:
    """All rows. A target encoder would leak the training rows' labels if it transformed them."""
    train = workload.splits[0][0]
    others = np.setdiff1d(np.arange(workload.n_rows), train)
    parts = (
        [raced.X, transform(transformers, take(workload.X, others))] if others.size else [raced.X]
    )
    first = np.unique(np.concatenate([train, others]), return_index=True)[1]
    return take(stack_rows(parts), first)


def _same_classes(ours: Any, theirs: Any) -> bool:
    return isinstance(ours, list) or np.array_equal(ours, theirs)


def _same_features(before: list[Any], after: list[Any], workload: Workload) -> bool:
    rows = np.unique(np.linspace(0, workload.n_rows - 1, COMPARED_ROWS).astype(int))
    old, new = (transform(steps, take(workload.X, rows)) for steps in (before, after))
    if list(getattr(old, "columns", ())) != list(getattr(new, "columns", ())):
        return False
    old, new = (
        sparse.csr_array(X if sparse.issparse(X) else np.asarray(X, float)) for X in (old, new)
    )
    if old.shape != new.shape:
        return False
    return bool((old - new).power(2).sum() <= SMALL_SHIFT**2 * old.power(2).sum())
