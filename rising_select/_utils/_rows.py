"""Counting, taking and ordering the rows of any container that scikit-learn accepts."""

import copy
import math
import sys
from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from scipy import sparse

#: Rows of each class that even the smallest sample holds, so that an inner 5-fold split works.
ROWS_PER_CLASS = 5


def count_rows(data: Any) -> int:
    """The number of rows; 0 for what has none, such as a number, a string or a dict."""
    shape = None if isinstance(data, type) else getattr(data, "shape", None)
    if shape is not None:  # also of skorch's SliceDict
        return int(shape[0]) if len(shape) else 0
    if isinstance(data, str | bytes | Mapping | set | frozenset | type):
        return 0
    if hasattr(data, "__len__") and not hasattr(data, "fit"):
        return len(data)
    return len(np.asarray(data)) if hasattr(data, "__array__") else 0


def count_columns(X: Any) -> int:
    """The number of values in a row; 1 for texts and other opaque rows."""
    shape = getattr(X, "shape", None)
    if shape is not None:
        return math.prod(shape[1:])
    first = X[0] if isinstance(X, list | tuple) and X else None
    return count_rows(first) or 1


def take(data: Any, rows: np.ndarray | None) -> Any:
    """A copy of some rows, or of all if `rows` is None, in the same kind of container."""
    if data is None:
        return None
    if rows is None:
        return np.array(data) if isinstance(data, np.memmap) else _copy(data)
    if type(data) is np.ndarray:
        return data[rows]
    if sparse.issparse(data):
        return (data if data.format in ("csr", "csc") else data.tocsr())[rows]
    if hasattr(data, "iloc"):
        return data.take(rows)
    if type(data).__module__.startswith("pyarrow"):
        return data.take(rows)
    if not hasattr(data, "__getitem__"):
        return np.asarray(data)[rows]
    return data[rows] if hasattr(data, "shape") else [data[row] for row in rows.tolist()]


def stack_rows(parts: Sequence[Any]) -> Any:
    """In the parts' kind of container, if they have one in common."""
    first = parts[0]
    if any(map(sparse.issparse, parts)):
        return sparse.vstack([sparse.csr_matrix(part) for part in parts], format="csr")
    if any(type(part) is not type(first) for part in parts):
        return np.concatenate(parts)
    if isinstance(first, list | tuple):
        return [row for part in parts for row in part]
    if hasattr(first, "iloc"):
        return sys.modules["pandas"].concat(parts)
    if type(first).__module__.startswith("polars"):
        return sys.modules["polars"].concat(parts, how="diagonal_relaxed")
    if type(first).__module__.startswith("pyarrow"):
        return sys.modules["pyarrow"].concat_tables(parts, promote_options="permissive")
    return np.concatenate(parts)


def _copy(data: Any) -> Any:
    if isinstance(data, dict) and hasattr(data, "shape"):
        return type(data)(**{name: _copy(value) for name, value in data.items()})
    if type(data).__name__ == "SliceDataset":
        return data  # It reads from a dataset, which may be large or hold open files.
    return copy.copy(data) if isinstance(data, list | tuple) else copy.deepcopy(data)


def take_params(params: dict[str, Any], rows: np.ndarray | None, n_rows: int) -> dict[str, Any]:
    """Keyword arguments for some rows: values with one entry per row are cut, others kept."""
    return {
        name: take(value, rows) if rows is not None and count_rows(value) == n_rows else value
        for name, value in params.items()
    }


def find_classes(y: Any) -> np.ndarray | list[np.ndarray] | None:
    """The sorted labels, as a list by output if `y` has several columns."""
    if y is None:
        return None
    if sparse.issparse(y):
        return [np.array([0, 1])] * y.shape[1]
    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] > 1:
        return [_distinct(column) for column in labels.T]
    return _distinct(labels.ravel())


def _distinct(labels: np.ndarray) -> np.ndarray:
    # Sorting Python strings is slow, so drop the repeats first.
    if labels.dtype == object:
        labels = np.array(list(set(labels)), dtype=object)
    elif labels.dtype.kind == "i" and labels.size and 0 <= labels.min() <= labels.max() < 2**12:
        return np.flatnonzero(np.bincount(labels)).astype(labels.dtype)  # far quicker
    return np.unique(labels)


def encode(labels: Any, classes: np.ndarray) -> np.ndarray:
    """Each label's position in `classes`, or -1 if it is not there."""
    labels = np.asarray(labels).ravel()
    if labels.dtype == object or classes.dtype == object:
        positions = {label: position for position, label in enumerate(classes.tolist())}
        return np.fromiter(map(positions.get, labels.tolist(), repeat(-1)), np.intp, len(labels))
    codes = classes[:-1].searchsorted(labels)
    return np.where(classes[codes] == labels, codes, -1)


def rank_in_class(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far through its class each row is, as a count and as a share.

    With the rows sorted by that share, any cut takes a like part of each class.
    """
    sizes = np.bincount(codes)
    rank = np.empty(len(codes))
    rank[np.argsort(codes, kind="stable")] = np.arange(len(codes))
    rank -= (np.cumsum(sizes) - sizes)[codes]
    return rank, (rank + 0.5) / sizes[codes]


def sample_order(
    n_rows: int, y: Any, classes: np.ndarray | list[np.ndarray] | None, seed: int
) -> tuple[np.ndarray, int]:
    """A random order of the rows whose prefixes are stratified, and the shortest usable prefix.

    That prefix holds a few rows of every class.
    """
    order = np.random.default_rng(seed).permutation(n_rows)
    if classes is None:
        return order, 1
    outputs = classes if isinstance(classes, list) else [classes]
    columns = (y.toarray() if sparse.issparse(y) else np.asarray(y)).reshape(n_rows, -1).T
    place = np.arange(n_rows) / n_rows
    needed = np.zeros(n_rows, dtype=bool)
    for column, labels in zip(columns, outputs, strict=True):
        rank, share = rank_in_class(encode(column, labels)[order] + 1)
        needed |= rank < ROWS_PER_CLASS
        if len(outputs) == 1:
            place = share
    return order[np.argsort(np.where(needed, -1, place), kind="stable")], int(needed.sum())


def number_values(values: Any) -> np.ndarray:
    """0, 1, 2, ... for the distinct values as they come. They need not be sortable."""
    import pandas as pd

    return pd.factorize(np.asarray(values), use_na_sentinel=False)[0]


def weighted_quantile(values: np.ndarray, weights: np.ndarray, level: float) -> float:
    """The least value that has this share of the weight at or below it."""
    order = np.argsort(values, kind="stable")
    below = np.cumsum(weights[order], dtype=float)
    return float(values[order[min(below.searchsorted(level * below[-1]), len(order) - 1)]])


def by_label(response: Any, classes: Any) -> Any:
    """The chance of each 1, where rows have several labels. A forest gives all chances."""
    if not isinstance(classes, list) or not isinstance(response, list):
        return response
    outputs = zip(response, classes, strict=True)
    return np.column_stack([chances @ (own == 1) for chances, own in outputs])
