"""Folds within a model's training rows, which keep groups together and never look ahead."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from rising_select._utils._rows import first_times, number_values


def inner_splits(
    n_rows: int, n_folds: int, *, classes: Any, groups: Any, times: Any, random_state: Any
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and held rows, each row being held once. The earliest have nothing to train on."""
    codes = np.arange(n_rows) if groups is None else number_values(groups)
    if times is not None:
        ranks = np.unique(times, return_inverse=True)[1]
        starts = first_times(ranks, codes)
        # A period trains on those before it alone, so there are more of them than folds.
        cuts = np.unique(np.sort(starts)[np.arange(4 * n_folds) * n_rows // (4 * n_folds)])
        periods = np.searchsorted(cuts, starts, side="right") - 1
        return [
            (np.flatnonzero(ranks < cut), np.flatnonzero(periods == period))
            for period, cut in enumerate(cuts)
        ]
    order = check_random_state(random_state).permutation(codes.max() + 1)
    if classes is not None:
        of_group = np.zeros(len(order), int)
        of_group[codes] = classes
        order = order[np.argsort(of_group[order], kind="stable")]
    folds = (np.argsort(order) % n_folds)[codes]
    return [(np.flatnonzero(folds != n), np.flatnonzero(folds == n)) for n in np.unique(folds)]
