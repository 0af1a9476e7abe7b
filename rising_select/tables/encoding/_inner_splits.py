"""Folds within a model's training rows, which keep groups together and never look ahead."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from rising_select._utils._rows import number_values


def inner_splits(
    n_rows: int, n_folds: int, *, classes: Any, groups: Any, times: Any, random_state: Any
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and held rows, each row being held once. The earliest have nothing to train on."""
    rows = np.arange(n_rows)
    if times is None:
        folds = _folds(
            rows if groups is None else number_values(groups), n_folds, classes, random_state
        )
        return [(rows[folds != fold], rows[folds == fold]) for fold in np.unique(folds)]
    ranks = np.unique(times, return_inverse=True)[1]
    # A period trains on those before it alone, so there are more of them than folds.
    n_periods = n_folds * (4 if groups is None else 2)
    cuts = np.unique(np.sort(ranks)[np.arange(n_periods) * n_rows // n_periods])
    periods = np.searchsorted(cuts, ranks, side="right")
    splits = [(rows[periods < each], rows[periods == each]) for each in np.unique(periods)]
    if groups is None:
        return splits
    folds = _folds(number_values(groups), n_folds, classes, random_state)
    return [
        (train[folds[train] != fold], held[folds[held] == fold])
        for train, held in splits
        for fold in np.unique(folds[held])
    ]


def _folds(groups: np.ndarray, n_folds: int, classes: Any, random_state: Any) -> np.ndarray:
    """Each row's. The groups are dealt out class by class."""
    order = check_random_state(random_state).permutation(groups.max() + 1)
    if classes is not None:
        of_group = np.zeros(len(order), int)
        of_group[groups] = classes
        order = order[np.argsort(of_group[order], kind="stable")]
    return (np.argsort(order) % n_folds)[groups]
