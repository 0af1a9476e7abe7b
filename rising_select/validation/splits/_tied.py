"""Splits of rows that depend on each other: through their groups, or in time."""

import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rising_select._utils._rows import number_values
from rising_select.validation.splits._plain import (
    FEWEST_VALIDATION_ROWS,
    FIFTHS,
    HOLDOUT,
    Split,
    class_codes,
    holdout,
    shuffled_folds,
)


def joined(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """Groups that hold those of both, each being a number for each row."""
    if first is None or second is None:
        return second if first is None else first
    size = first.max() + second.max() + 2
    links = sparse.coo_matrix(
        (np.ones(len(first)), (first, second + first.max() + 1)), (size, size)
    )
    both = connected_components(links, directed=False)[1][first]
    return both if 2 * np.bincount(both).max() <= len(both) else first  # or none could validate


def without_copies(splits: list[Split], copies: np.ndarray) -> list[Split]:
    """Each fold's training rows lose the copies of its validation rows, unless too few are left."""
    kept = [(train[~np.isin(copies[train], copies[held])], held) for train, held in splits]
    is_enough = all(
        10 * len(new) >= len(old) for (new, _), (old, _) in zip(kept, splits, strict=True)
    )
    return kept if is_enough else splits


def across_a_cut(splits: list[Split], cut: Split) -> list[Split]:
    """The splits' training rows before a cut in time, and their validation rows after it."""
    both = [(np.intersect1d(train, cut[0]), np.intersect1d(held, cut[1])) for train, held in splits]
    return [
        (train, held)
        for train, held in both
        if min(len(train), len(held)) >= FEWEST_VALIDATION_ROWS
    ]


def splits_by_group(
    groups: np.ndarray, y: Any, share: float | None, n_folds: int, *, task: str | None, seed: int
) -> list[Split]:
    """As `make_splits` gives for plain rows, with each group on one side."""
    groups = np.unique(groups, return_inverse=True)[1]
    n_rows, n_groups, rng = len(groups), groups.max() + 1, np.random.default_rng(seed)
    if n_groups < 2:
        raise ValueError("All rows are of one group, so none can be held out. Give X_val.")
    labels = class_codes(y, n_rows) if task == "classifier" else None
    strata = np.zeros(n_groups, int)
    if labels is not None and labels.shape[1] == 1:  # A group goes by its rarest class.
        rarity = np.argsort(np.argsort(-np.bincount(labels[:, 0]), kind="stable"))
        np.maximum.at(strata, groups, rarity[labels[:, 0]])
    if np.bincount(strata).max() < 2:
        strata[:] = 0
    may_fold = share is None and n_folds > 1 and (labels is None or labels.shape[1] == 1)
    if may_fold and (plain := shuffled_folds(n_rows, n_folds, labels, rng)):
        if sum(len(held) for _, held in plain) > n_rows:  # Repeats would deal groups alike.
            n_folds //= 2
        order = rng.permutation(n_groups)
        order = order[np.lexsort((-np.bincount(groups)[order], strata[order]))]
        order = order[np.bincount(strata)[strata[order]] > 1]
        parts = min(max(n_folds, FIFTHS), len(order))
        held = [order[fold::parts] for fold in range(min(n_folds, parts))]
    else:
        held = [holdout(n_groups, share or HOLDOUT, strata[:, None], rng)[1]]
    are_held = (np.isin(groups, each) for each in held)
    return [(np.flatnonzero(~each), np.flatnonzero(each)) for each in are_held]


def forward_splits(
    times: np.ndarray, groups: np.ndarray | None, labels: Any, share: float | None, n_folds: int
) -> list[Split]:
    """The latest rows first, each fold training on all before it; none if no cut is of use.

    A group validates in the period that it starts in. Several folds share the later half.
    """
    starts = times if groups is None else _first_times(times, groups)
    if share is None:
        n_folds = min(n_folds, FIFTHS)
        share = min(HOLDOUT, 0.5 / n_folds)
    else:
        n_folds = 1
    n_held = max(math.ceil(share * len(times) - 1e-9), 2)
    if n_held < FEWEST_VALIDATION_ROWS and n_folds > 1:
        return forward_splits(times, groups, labels, HOLDOUT, 1)
    cuts = np.unique(np.sort(starts)[::-1][n_held - 1 :: n_held][:n_folds])[::-1]
    classes = None if labels is None else number_values(np.ravel(labels))
    splits = []
    for cut, end in zip(cuts, (np.inf, *cuts), strict=False):
        train, held = np.flatnonzero(times < cut), np.flatnonzero((cut <= starts) & (starts < end))
        is_large = 4 * len(train) >= len(times) - len(held) > 0 and len(train) >= 2
        if is_large and (classes is None or _suit(classes[train], classes[held])):
            splits.append((train, held))
    return splits


def _first_times(times: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each row, the earliest time in its group."""
    firsts = np.full(groups.max() + 1, np.inf)
    np.minimum.at(firsts, groups, times)
    return firsts[groups]


def _suit(trained: np.ndarray, held: np.ndarray) -> bool:
    """Whether models can learn most of what they are asked, as they cannot from sorted classes."""
    return bool(np.ptp(trained) and np.ptp(held) and np.isin(held, trained).mean() > 0.5)
