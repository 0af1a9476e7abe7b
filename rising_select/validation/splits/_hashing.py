"""A number for each row of any container, which is equal for equal rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import narwhals
import numpy as np
from scipy import sparse

from rising_select._utils._rows import count_rows, number_values


@dataclass(frozen=True)
class Columns:
    """A row's hash is the sum of its cells' hashes, so a column can be taken out again."""

    n_rows: int
    width: int
    column: Callable[[int], np.ndarray]

    def some(self, most: int) -> range:
        return range(0, self.width, self.width // most + 1)

    def hashes(self, places: Iterable[int] | None = None) -> np.ndarray:
        hashes = np.zeros(self.n_rows, np.uint64)
        for at in range(self.width) if places is None else places:
            hashes += _hashed(self.column(at), np.array([at]))
        return hashes

    def hashes_apart(self, rng: np.random.Generator) -> np.ndarray:
        """With each column shuffled on its own."""
        hashes, order = np.zeros(self.n_rows, np.uint64), rng.permutation(self.n_rows)
        for at in range(self.width):
            hashes += self.hashes([at])[np.roll(order, at)]
        return hashes


@dataclass(frozen=True)
class SparseColumns(Columns):
    matrix: Any

    def hashes(self, places: Iterable[int] | None = None) -> np.ndarray:
        is_taken = np.full(self.width, places is None)
        is_taken[list(places or ())] = True
        return self._summed(self.matrix.row, is_taken[self.matrix.col])

    def hashes_apart(self, rng: np.random.Generator) -> np.ndarray:
        shifts = rng.integers(self.n_rows, size=self.width)
        rows = rng.permutation(self.n_rows)[self.matrix.row] + shifts[self.matrix.col]
        return self._summed(rows % self.n_rows, True)

    def _summed(self, rows: np.ndarray, is_taken: Any) -> np.ndarray:
        at = np.flatnonzero(is_taken & (self.matrix.data != 0))
        hashes = np.zeros(self.n_rows, np.uint64)
        np.add.at(hashes, rows[at], _hashed(self.matrix.data[at], self.matrix.col[at]))
        return hashes


def columns_of(X: Any) -> Columns:
    """It raises TypeError or ValueError for rows that only the candidates can read."""
    n_rows = count_rows(X)
    if sparse.issparse(X):
        return SparseColumns(n_rows, X.shape[1], lambda at: X[:, [at]].toarray()[:, 0], X.tocoo())
    if hasattr(X, "iloc") and X.ndim == 2:
        return Columns(n_rows, X.shape[1], lambda at: X.iloc[:, at].to_numpy())
    if narwhals.dependencies.is_into_dataframe(X):
        frame = narwhals.from_native(X, eager_only=True)
        return Columns(n_rows, frame.shape[1], lambda at: frame[:, at].to_numpy())
    is_in_memory = hasattr(X, "__array__") and type(X).__name__ != "SliceDataset"
    if not is_in_memory and not isinstance(X, list | tuple):
        raise TypeError(f"The rows of a {type(X).__name__} are not at hand.")
    is_text = isinstance(X, list | tuple) and isinstance(X[0], str)
    rows = np.asarray(X, dtype=object if is_text else None).reshape(n_rows, -1)
    return Columns(n_rows, rows.shape[1], lambda at: rows[:, at])


def _hashed(cells: np.ndarray, places: np.ndarray) -> np.ndarray:
    if cells.dtype.kind == "f":  # Each NaN and each 0 gets one pattern of bits.
        cells = np.where(np.isnan(cells), np.nan, cells + 0.0).astype(float).view(np.int64)
    elif cells.dtype.kind not in "biumM":
        cells = number_values(cells)
    salts = _mixed(places.astype(np.uint64) + np.uint64(1))
    return _mixed(_mixed(cells.astype(np.int64).view(np.uint64) ^ salts))


def _mixed(bits: np.ndarray) -> np.ndarray:
    bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> np.uint64(29))
