"""Finding rows that are copies of each other, and would be validated on themselves."""

from collections.abc import Callable
from typing import Any

import narwhals
import numpy as np
from scipy import sparse

from rising_select._utils._rows import count_rows, number_values

#: With more rows for each distinct one, the table may list the cases that new rows will be.
_MOST_ALIKE = 5
_FEWEST_DISTINCT = 20
#: Fewer copies than this share of each class cannot move a score.
_SHARE = 0.01
#: How far the labels of equal rows are from chance towards being equal too.
_SAME, _ALIKE = 0.75, 0.3
_FIRST_LOOK = 24
Hasher = Callable[[int | None, np.random.Generator | None], np.ndarray]


def copies_among(X: Any, y: Any, *, classifies: bool) -> np.ndarray | None:
    """Equal numbers for equal rows; None if there are no more of them than chance gives."""
    try:
        hashed, width = _hasher(X)
        labels = np.zeros(count_rows(X), np.uint64) if y is None else _hasher(y)[0](None, None)
        classes = (
            np.unique(labels, return_inverse=True)[1] if classifies else np.zeros(len(labels), int)
        )
        if not _are_many(hashed(_FIRST_LOOK, None), classes):
            return None
        rows = hashed(None, None)
    except (TypeError, ValueError):  # Only the candidates know what such rows hold.
        return None
    _, firsts, codes, sizes = np.unique(rows, True, True, True)
    if len(sizes) < _FEWEST_DISTINCT or not _are_many(rows, classes):
        return None
    rng, n_repeats = np.random.default_rng(0), len(rows) - len(sizes)
    if width > 1:  # Columns that are shuffled apart keep their values.
        chance = _count_repeats(hashed(None, rng))
    else:
        n_repeats, chance = (
            _count_repeats(rows ^ each) for each in (labels, rng.permutation(labels))
        )
    if n_repeats <= chance + 3 * chance**0.5:
        return None
    likeness = _likeness(labels if classifies else _numbers(y, labels), firsts[codes], rng)
    is_far_beyond = n_repeats > 5 * chance
    if np.median(sizes) > _MOST_ALIKE:
        return codes if likeness >= _SAME and _are_measured(X, firsts) else None
    return codes if likeness >= (_ALIKE if is_far_beyond else _SAME) else None


def _are_measured(X: Any, distinct: np.ndarray) -> bool:
    """Whether some column has fractions that tell these rows apart, which no new row would hit."""
    if sparse.issparse(X):
        return False
    column, width = _columns(X)
    columns = (column(at)[distinct] for at in range(0, width, width // _FIRST_LOOK + 1))
    fractions = (each[each != np.rint(each)] for each in columns if each.dtype.kind == "f")
    return any(2 * len(np.unique(each)) > len(distinct) for each in fractions)


def _numbers(y: Any, otherwise: np.ndarray) -> np.ndarray:
    values = np.asarray(y)
    return values.astype(float) if values.dtype.kind in "iuf" and values.ndim == 1 else otherwise


def _likeness(labels: np.ndarray, firsts: np.ndarray, rng: np.random.Generator) -> float:
    """1 if each row has the label of the first that is like it, and 0 if no more than others do."""
    later = np.flatnonzero(firsts != np.arange(len(firsts)))
    pairs = (
        (labels[later], labels[firsts[later]]),
        (np.resize(labels[later], len(labels)), rng.permutation(labels)),
    )
    own, by_chance = (np.mean(np.abs(a - b) if a.dtype.kind == "f" else a != b) for a, b in pairs)
    return 1 - own / by_chance if by_chance else 1.0


def _are_many(rows: np.ndarray, classes: np.ndarray) -> bool:
    if _count_repeats(rows) < 3:
        return False
    sizes = np.bincount(classes)
    firsts = np.unique(rows ^ classes.astype(np.uint64), return_index=True)[1]
    repeats = sizes - np.bincount(classes[firsts])
    in_a_class = (repeats >= 3) & (repeats >= _SHARE * sizes)
    return bool(in_a_class.any() or repeats.sum() >= max(3, _SHARE * len(rows)))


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
