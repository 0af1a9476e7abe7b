"""Splits on which a metric of scores is defined, though a label is very rare."""

from typing import Any

import numpy as np

from rising_select._utils._compat import METRIC_SCORER, is_on_labels, metric_of
from rising_select._utils._rows import count_columns
from rising_select._utils._warnings import warn
from rising_select.validation._scorer import CHANCE, RANKING_METRICS
from rising_select.validation.splits._plain import Split

_REMEDY = "Give more rows of the rare class, or use scoring='neg_log_loss'."


def scorable(splits: list[Split], y: Any, scorer: Any, *, may_move: bool) -> list[Split]:
    """Without the folds that have one class where two are needed.

    With `may_move`, the splits are our own, and a holdout takes a row of a second class.
    """
    if not isinstance(scorer, METRIC_SCORER) or is_on_labels(scorer) or count_columns(y) > 1:
        return splits
    codes = np.unique(np.ravel(y), return_inverse=True)[1]
    ranks = metric_of(scorer) in RANKING_METRICS
    if ranks and may_move and len(splits) == 1:
        splits = [_with_two_classes(*splits[0], codes)]
    kept = [
        (train, held)
        for train, held in splits
        if np.ptp(codes[train]) and (np.ptp(codes[held]) or not ranks)
    ]
    if ranks and not any(np.ptp(codes[held]) for _, held in splits):
        _warn_of_one_class()
    return _only(kept, splits, "they train or validate on a single class", _REMEDY if ranks else "")


def with_relevant_rows(splits: list[Split], y: Any) -> list[Split]:
    """Without the folds that have nothing to rank."""
    kept = [split for split in splits if np.ravel(y)[split[1]].any()]
    return _only(kept, splits, "none of their validation rows has a label above 0")


def _only(kept: list[Split], splits: list[Split], cause: str, remedy: str = "") -> list[Split]:
    if kept and len(kept) < len(splits):
        lost = f"{len(splits) - len(kept)} of the {len(splits)} folds"
        warn(f"{lost} are left out, since {cause}. Use fewer folds. {remedy}".rstrip())
    return kept or splits


def check_validation_classes(y_val: Any, scorer: Any) -> None:
    is_single = count_columns(y_val) == 1 and len(set(np.ravel(y_val).tolist())) < 2
    if is_single and metric_of(scorer) in RANKING_METRICS:
        _warn_of_one_class()


def _warn_of_one_class() -> None:
    result = f"every candidate scores {CHANCE} and the winner is arbitrary"
    warn(f"The validation rows hold a single class, so {result}. {_REMEDY}")


def _with_two_classes(train: np.ndarray, held: np.ndarray, codes: np.ndarray) -> Split:
    can_spare = np.bincount(codes[train])[codes[train]] > 1
    spare = train[can_spare & (codes[train] != codes[held[0]])]
    if np.ptp(codes[held]) or not spare.size:
        return train, held
    return train[train != spare[-1]], np.union1d(held, spare[-1:])
