"""Finding rows that are copies of each other, and would be validated on themselves."""

from collections.abc import Callable
from typing import Any

import narwhals
import numpy as np
from scipy import sparse

from rising_select._utils._rows import count_rows, number_values

#: With fewer distinct rows, or more rows for each, the table lists the cases that new rows will be.
_FEWEST_DISTINCT, _MOST_ALIKE = 30, 10
#: Fewer copies than this share of each class cannot move a score.
_SHARE = 0.01
#: Rows with the same features are copies if their classes agree so much of the way from chance.
_AGREEMENT = 0.75
_FIRST_LOOK = 24
Hasher = Callable[[int | None, np.random.Generator | None], np.ndarray]


def copies_among(X: Any, y: Any, *, classifies: bool) -> np.ndarray | None:
    """Equal numbers for equal rows; None if there are no more of them than chance gives."""
    try:
        hashed, width = _hasher(X)
        labels = np.zeros(count_rows(X), np.uint64) if y is None else _hasher(y)[0](None, None)
        if not _are_many(hashed(_FIRST_LOOK, None), labels, classifies):
            return None
        rows = hashed(None, None)
    except (TypeError, ValueError):  # Only the candidates know what such rows hold.
        return None
    _, firsts, codes, sizes = np.unique(rows, True, True, True)
    if len(sizes) <= _FEWEST_DISTINCT or np.median(sizes) > _MOST_ALIKE:
        return None
    rng = np.random.default_rng(0)
    # Columns that are shuffled apart keep their values. A lone one is shuffled against the labels.
    chance = _count_repeats(hashed(None, rng) if width > 1 else rows ^ rng.permutation(labels))
    if _count_repeats(rows ^ labels) <= chance + 3 * chance**0.5:
        return None
    if not _are_many(rows, labels, classifies):
        return None
    if classifies:
        is_later = firsts[codes] != np.arange(len(rows))
        agreement = (labels == labels[firsts[codes]])[is_later].mean()
        by_chance = (labels == rng.permutation(labels)).mean()
        if agreement - by_chance < _AGREEMENT * (1 - by_chance):
            return None
    return codes


def _are_many(rows: np.ndarray, labels: np.ndarray, classifies: bool) -> bool:
    if _count_repeats(rows ^ labels) < 3:
        return False
    classes = np.unique(labels, return_inverse=True)[1] if classifies else np.zeros(len(rows), int)
    sizes = np.bincount(classes)
    repeats = sizes - np.bincount(classes[np.unique(rows ^ labels, return_index=True)[1]])
    return bool(
        ((repeats >= 3) & (repeats >= _SHARE * sizes)).any()
        or repeats.sum() > len(sizes) + _SHARE * len(rows)
    )


def _count_repeats(hashes: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)) == 0))


def _hasher(X: Any) -> tuple[Hasher, int]:
    """It hashes each row on at most so many columns, which a generator shuffles; and the width."""
    if sparse.issparse(X):
        return _sparse_hasher(X.tocoo()), X.shape[1]
    column, width = _columns(X)
    n_rows = count_rows(X)

    def hashed(most: int | None, rng: np.random.Generator | None) -> np.ndarray:
        hashes = np.zeros(n_rows, np.uint64)
        order = None if rng is None else rng.permutation(n_rows)
        for at in range(0, width, width // most + 1 if most else 1):
            bits = _bits(column(at))
            hashes = _mixed(hashes ^ (bits if order is None else bits[np.roll(order, at)]))
        return hashes

    return hashed, width


def _sparse_hasher(X: Any) -> Hasher:
    cells = _mixed(_mixed(X.col.astype(np.uint64) + np.uint64(1)) ^ _bits(X.data)) * (X.data != 0)

    def hashed(most: int | None, rng: np.random.Generator | None) -> np.ndarray:
        rows = X.row
        if rng is not None:
            shifts = rng.integers(X.shape[0], size=X.shape[1])
            rows = rng.permutation(X.shape[0])[rows] + shifts[X.col]
        hashes = np.zeros(X.shape[0], np.uint64)
        np.add.at(hashes, rows % X.shape[0], cells)
        return hashes

    return hashed


def _columns(X: Any) -> tuple[Callable[[int], np.ndarray], int]:
    if hasattr(X, "iloc") and X.ndim == 2:
        return lambda at: X.iloc[:, at].to_numpy(), X.shape[1]
    if narwhals.dependencies.is_into_dataframe(X):
        frame = narwhals.from_native(X, eager_only=True)
        return lambda at: frame[:, at].to_numpy(), frame.shape[1]
    is_in_memory = hasattr(X, "__array__") and "Slice" not in type(X).__name__
    if not is_in_memory and not isinstance(X, list | tuple):
        raise TypeError
    is_text = isinstance(X, list | tuple) and isinstance(X[0], str)
    rows = np.asarray(X, dtype=object if is_text else None).reshape(count_rows(X), -1)
    return lambda at: rows[:, at], rows.shape[1]


def _bits(column: np.ndarray) -> np.ndarray:
    if column.dtype.kind == "f":
        column = np.where(np.isnan(column), np.nan, column + 0.0).astype(float).view(np.int64)
    elif column.dtype.kind not in "biumM":
        column = number_values(column)
    return column.astype(np.int64).view(np.uint64)


def _mixed(bits: np.ndarray) -> np.ndarray:
    """Each bit of the result depends on all that are given."""
    bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> np.uint64(29))
