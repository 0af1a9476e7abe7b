"""Where units end, in trees, iterations or rows. Sizes follow from `Sizing`, never from timings."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rising_select.learners._base import Sizing

#: Under a time budget, data with this many rows starts with small units.
LARGE_ROWS = 50_000
#: A first slice aims at this share of the time budget.
FIRST_SHARE = 0.01
#: Rows times columns that a round of histogram boosting gets through. Narrow tables are no faster
#: per row than those of `FEWEST_COLUMNS`, and preprocessing may widen them.
VALUES_PER_SECOND = 2e8
FEWEST_COLUMNS = 30
SMALLEST_SAMPLE = 25
#: Samples that a race under a unit budget goes through, at most.
MOST_SAMPLES = 7
#: Under a time budget, a first fit of unknown cost gets no more rows than this. A kernel method
#: compares each of them with every validation row.
FIRST_SAMPLE = 300
SMALLEST_WARM_UP = 1_000
#: Rows of a first and of a largest `partial_fit` unit on large data, per second of budget.
FIRST_ROWS_PER_SECOND = 2_000
MOST_ROWS_PER_SECOND = 32_000
#: With more rows than this per second of budget, one deep tree takes a tenth of it.
TREE_ROWS_PER_SECOND = 5_000
#: Full training of an estimator that has no setting for it, unless `max_units` is given.
DEFAULT_EPOCHS = 100
#: Fits that start afresh grow by about this factor, from at most so many iterations.
GROWTH, LONGEST_FIRST_FIT = 3, 10
#: Trees or iterations of a warm-up fit.
WARM_UP_SIZE = 10
#: A continued refit goes on from the best model for this share of its epochs, on all rows.
#: docs/benchmarks/refit.md compares that with retraining.
CONTINUED_SHARE = 0.4


def starts_small(sizing: Sizing) -> bool:
    """Whether a unit of the usual size might use up the time budget."""
    return sizing.time_budget is not None and sizing.n_rows >= LARGE_ROWS


@lru_cache(maxsize=256)
def slice_ends(total: int, sizing: Sizing, cost: float = 1.0) -> tuple[int, ...]:
    """The size of an ensemble after each unit, rising to `total` in at most `n_slices` units.

    Slices are equal, unless one would take a real part of the time budget: then they start small
    and grow. `cost` is that of one member, in rounds of histogram boosting.

    >>> from dataclasses import replace
    >>> sizing = Sizing(n_rows=10**6, n_columns=9, batch_size=None, n_slices=5, time_budget=None)
    >>> slice_ends(100, sizing)
    (20, 40, 60, 80, 100)
    >>> slice_ends(100, replace(sizing, time_budget=5))
    (1, 8, 27, 58, 100)
    """
    count = min(total, sizing.n_slices)
    first = affordable(sizing, cost)
    if count == 1 or first * count >= total:
        return tuple(-(-total * unit // count) for unit in range(1, count + 1))
    # Each unit adds `first` members, and a share of the rest that grows at least as its square.
    first, spare = int(first), total - int(first) * count
    power = max(2.0, math.log(spare / (16 * first), max(count - 1, 2)))
    return tuple(
        first * (k + 1) + math.ceil(spare * (k / (count - 1)) ** power) for k in range(count)
    )


def growing_ends(total: int, least: int, sizing: Sizing) -> tuple[int, ...]:
    """Slices of at least `least` that grow, for a model that may be at its best very early."""
    count = max(min(total // (2 * least), sizing.n_slices), 1)
    spare = total - least * count
    return tuple(least * k + round(spare * (k / count) ** 2.5) for k in range(1, count + 1))


def tripling_ends(total: int, sizing: Sizing) -> tuple[int, ...]:
    """A few sizes up to `total`, which together are about one and a half times it."""
    first = max(min(total // GROWTH**3, LONGEST_FIRST_FIT, affordable(sizing)), 1)
    count = min(1 + math.ceil(math.log(total / first, GROWTH) - 0.25), sizing.n_slices)
    return tuple(sorted({round(end) for end in np.geomspace(total, first, count).tolist()}))


def doubling(sizes: Sequence[int]) -> list[int]:
    """The last size and those that at least halve from it: all cost under twice the last."""
    kept = [sizes[-1]]
    for size in reversed(sizes):
        if 2 * size <= kept[-1]:
            kept.append(size)
    return kept[::-1]


def affordable(sizing: Sizing, cost: float = 1.0) -> float:
    """How many members a first unit may have."""
    if sizing.time_budget is None:
        return math.inf
    values = max(sizing.n_rows, 1) * max(sizing.n_columns, FEWEST_COLUMNS) * sizing.n_outputs
    return max(FIRST_SHARE * sizing.time_budget * VALUES_PER_SECOND // (cost * values), 1)


@lru_cache(maxsize=16)
def sample_shares(sizing: Sizing) -> tuple[float, ...]:
    """The share of the training rows in each growing sample: ..., 1/12, 1/6, 1/3, 1.

    The last step is the longest, since the samples before it are what racing adds to one fit.
    """
    shares, share = [1.0], 1 / 3
    while share * sizing.n_rows >= SMALLEST_SAMPLE:
        too_large = sizing.time_budget is not None and shares[0] * sizing.n_rows > FIRST_SAMPLE
        if len(shares) >= MOST_SAMPLES and not too_large:
            break
        shares.insert(0, share)
        share /= 2
    if len(shares) > sizing.n_slices and starts_small(sizing):
        return tuple(np.geomspace(1.0, shares[0], sizing.n_slices)[::-1].tolist())
    return tuple(shares[-sizing.n_slices :])


def epoch_ends(sizing: Sizing, n_rows: int, *, first: bool) -> range | list[int]:
    """The rows seen after each unit of an epoch over `n_rows`; the last may lie beyond them."""
    if sizing.batch_size is not None:
        return range(sizing.batch_size, n_rows + sizing.batch_size, sizing.batch_size)
    if sizing.time_budget is None or not starts_small(sizing):
        return [n_rows]
    seconds = max(sizing.time_budget, 1.0)
    parts = math.ceil(sizing.n_rows / (MOST_ROWS_PER_SECOND * seconds))
    shares = [part / parts for part in range(1, parts + 1)]
    while first and shares[0] * sizing.n_rows >= 2 * FIRST_ROWS_PER_SECOND * seconds:
        shares.insert(0, shares[0] / 2)
    return sorted({math.ceil(share * n_rows) for share in shares})


def splits_epochs(sizing: Sizing) -> bool:
    return len(epoch_ends(sizing, sizing.n_rows, first=True)) > 1


def slice_growth(ends: tuple[int, ...], n_done: int) -> float:
    """The next slice's size as a multiple of the last one's; 1 if there is no such pair."""
    if not 0 < n_done < len(ends):
        return 1.0
    return (ends[n_done] - ends[n_done - 1]) / (ends[n_done - 1] - (0, *ends)[n_done - 1])


def warm_up_shares(sizing: Sizing) -> tuple[float, ...]:
    """Shares of the rows for small fits that come first where even one tree may take too long."""
    if sizing.time_budget is None or sizing.n_rows < max(
        2 * LARGE_ROWS, TREE_ROWS_PER_SECOND * sizing.time_budget
    ):
        return ()
    shares = [1 / 16]
    while shares[0] / 4 * sizing.n_rows >= SMALLEST_WARM_UP:
        shares.insert(0, shares[0] / 4)
    return tuple(shares[: sizing.n_slices // 2])


def count_epoch_units(sizing: Sizing, epochs: int = DEFAULT_EPOCHS) -> int:
    first, later = (len(epoch_ends(sizing, sizing.n_rows, first=f)) for f in (True, False))
    return first + later * (epochs - 1)
