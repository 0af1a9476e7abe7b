"""Checking, cutting and joining the batches of a stream."""

import copy
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets

from rising_select._utils._rows import count_rows, find_classes, stack_rows, take
from rising_select.estimators.inputs._data import check_data

LOOK_AHEAD_ROWS = 1000
_LABELS = int, np.integer, np.bool_, str


class Batch(NamedTuple):
    X: Any
    y: Any = None
    sample_weight: Any = None

    @property
    def n_rows(self) -> int:
        return len(self.y) if type(self.y) is np.ndarray else count_rows(self.X)

    @property
    def weightless(self) -> bool:
        return self.sample_weight is not None and not self.sample_weight.any()

    def take(self, rows: np.ndarray) -> "Batch":
        return Batch(*(take(part, rows) for part in self))

    def copy(self) -> "Batch":
        """A reader may reuse its buffers. The labels and weights are copies already."""
        X = self.X
        if type(X) is list:
            X = [row.copy() if type(row) is dict else copy.deepcopy(row) for row in X]
        else:
            X = X.copy() if type(X) is np.ndarray else copy.deepcopy(X)
        return Batch(X, self.y, self.sample_weight)


def check_batch(X: Any, y: Any = None, sample_weight: Any = None) -> Batch:
    if sample_weight is None and (labels := _plain_labels(X, y)) is not None:
        return Batch(X, labels)
    data = check_data(X, y, {"sample_weight": sample_weight})
    y = data.y if data.y is None or sparse.issparse(data.y) else np.array(data.y)
    return Batch(data.X, y, copy.copy(data.params.get("sample_weight")))


def _plain_labels(X: Any, y: Any) -> np.ndarray | None:
    """The label of one sound row. The full check would take longer than learning the row."""
    if type(X) not in (np.ndarray, list) or type(y) not in (np.ndarray, list):
        return None
    try:
        (_,), (label,) = X, y
    except (TypeError, ValueError):
        return None
    is_sound = isinstance(label, _LABELS) or (isinstance(label, float) and math.isfinite(label))
    return np.array(y) if is_sound else None


def cut(whole: Batch, size: int) -> Iterator[Batch]:
    for start in range(0, whole.n_rows, size):
        yield whole.take(np.arange(start, min(start + size, whole.n_rows)))


def read(batches: Any, target: Any) -> Iterator[Batch]:
    """The batches of a user's iterable, checked one at a time. Empty ones are passed over."""
    if isinstance(batches, str) or hasattr(batches, "shape") or not isinstance(batches, Iterable):
        raise ValueError(
            f"fit_stream takes an iterable of batches, got {type(batches).__name__}. "
            "Use fit(X, y) for data that is all in memory."
        )
    for item in batches:
        parts = _unpack(item, target)
        if not hasattr(parts[0], "shape") and not hasattr(parts[0], "__len__"):
            raise ValueError(f"A batch must be (X, y) with X an array or table, got {parts[0]!r}.")
        if count_rows(parts[0]):
            yield check_batch(*parts)


def _unpack(item: Any, target: Any) -> Sequence[Any]:
    if target is not None:
        columns = list(getattr(item, "columns", ()))
        targets = target if isinstance(target, list) else [target]
        if any(name not in columns for name in targets):
            found = f"the columns {columns}" if columns else f"type {type(item).__name__}"
            raise ValueError(f"target={target!r} must be a column, but a batch has {found}.")
        return item[[name for name in columns if name not in targets]], item[target]
    if not isinstance(item, tuple | list):
        return (item,)
    if not 1 <= len(item) <= 3:
        raise ValueError(f"A batch must be (X, y) or (X, y, weights), got {len(item)} items.")
    return item


def look_ahead(batches: Iterator[Batch]) -> tuple[list[Batch], Iterator[Batch]]:
    """The first batches, enough to show the classes, and the whole stream again."""
    first, n_rows = [], 0
    for batch in batches:
        first.append(batch.copy())
        if (n_rows := n_rows + batch.n_rows) >= LOOK_AHEAD_ROWS:
            break
    return first, itertools.chain(first, batches)


def classes_in(batches: Iterable[Batch]) -> Any:
    """The sorted labels, by output if there are several; None without labels."""
    labels = [batch.y for batch in batches if batch.y is not None]
    if not labels:
        return None
    y = stack_rows(labels)
    check_classification_targets(y)
    return find_classes(y)


def as_classes(classes: Any) -> Any:
    """A user's `classes` in the form that `classes_in` gives."""
    if isinstance(classes, str) or not isinstance(classes, Iterable):
        raise ValueError(f"classes must list every label, got {classes!r}.")
    classes = list(classes)
    if classes and np.ndim(classes[0]):
        return [np.unique(labels) for labels in classes]
    return np.unique(classes)


def join(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    Xs, ys, weights = zip(*batches, strict=True)
    if len(set(map(type, Xs))) > 1 and any(map(has_dicts, Xs)):
        Xs = tuple(X if has_dicts(X) else as_dicts(X) for X in Xs)
    weight = None
    if any(each is not None for each in weights):
        weight = np.concatenate(
            [np.ones(b.n_rows) if b.sample_weight is None else b.sample_weight for b in batches]
        )
    X, y = (None if parts[0] is None else stack_rows(parts) for parts in (Xs, ys))
    if X is not None and hasattr(
        X, "select_dtypes"
    ):  # Categories that differ between the parts become text.
        X = X.astype(dict.fromkeys(Xs[0].select_dtypes("category"), "category"))
    return Batch(X, y, weight)


def has_dicts(X: Any) -> bool:
    return type(X) is list and {dict}.issuperset(map(type, X))


def as_dicts(X: Any) -> list[dict[Any, Any]]:
    """The rows of a table, by the columns' names or else their places."""
    if type(X) is not np.ndarray and sparse.issparse(X):
        cells = X.tolil()
        return list(map(dict, map(zip, cells.rows, cells.data)))
    if not hasattr(X, "columns"):
        return list(map(dict, map(enumerate, X.tolist())))
    if hasattr(X, "iloc"):
        rows = X.to_numpy(object, na_value=None).tolist()
    else:
        import narwhals

        rows = narwhals.from_native(X).rows()
    names = list(getattr(X, "column_names", X.columns))
    keys = names if all(isinstance(name, str) for name in names) else range(len(names))
    return [dict(zip(keys, row, strict=True)) for row in rows]
