"""Rows that are scored, and the one form that every model's predictions for them are put in.

| Task | Method | Form |
|---|---|---|
| One output of classes | `predict` | Positions in the sorted classes |
| | `decision_function`, two classes | The margin of the second |
| | Any other | A column for each sorted class |
| Any other | Any | As the model gives it |
"""

from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.frozen import FrozenEstimator

from rising_select._utils._rows import encode, find_classes, take, take_params


class ForeignLabels(ValueError):
    """A model's response cannot be matched with the classes."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Rows:
    """The labels of a fold, of a sample or of a user's test set."""

    y: Any
    n_rows: int
    #: Keyword arguments by scorer.
    params: dict[str, dict[str, Any]]
    task: str | None
    #: Those of the training labels, if they are one output of classes.
    classes: Any

    def take(self, rows: np.ndarray | None) -> Self:
        if rows is None:
            return self
        params = {name: take_params(each, rows, self.n_rows) for name, each in self.params.items()}
        return replace(self, y=take(self.y, rows), n_rows=len(rows), params=params)

    @cached_property
    def labels(self) -> np.ndarray | None:
        """`y` as a vector, if it has one column."""
        if sparse.issparse(self.y) or np.shape(self.y)[1:] not in ((), (1,)):
            return None
        return np.asarray(self.y).ravel()

    @cached_property
    def codes(self) -> np.ndarray:
        """Positions in `classes`, and -1 for a class that was never trained on."""
        return encode(self.labels, self.classes)

    @cached_property
    def present(self) -> Any:
        """The classes that these rows hold."""
        return find_classes(self.labels)


def single_output_classes(y: Any, task: str | None) -> np.ndarray | None:
    classes = find_classes(y) if task == "classifier" else None
    return classes if isinstance(classes, np.ndarray) else None


def by_classes(method: str, response: Any, own: Any, classes: np.ndarray | None) -> Any:
    """The response of a model whose classes are `own`, in the form above."""
    if classes is None:
        return response
    values = np.asarray(response)
    if method == "predict":
        codes = encode(values, classes)
        if len(codes) != len(values) or (codes < 0).any():
            raise ForeignLabels
        return codes.astype(np.int32)
    if np.array_equal(own, classes):
        return values
    if values.ndim == 1:
        values = np.column_stack([-values, values])
    columns = encode(own, classes)
    if values.shape[1:] != columns.shape or columns.min() < 0:
        raise ForeignLabels
    lowest = {"predict_proba": 0, "predict_log_proba": -np.inf}.get(method, values.min() - 1)
    padded = np.full((len(values), len(classes)), lowest, values.dtype)
    padded[:, columns] = values
    is_one_margin = method == "decision_function" and len(classes) == 2
    return padded[:, 1] if is_one_margin else padded


def in_sorted_order(model: Any) -> Any:
    """The model, or a view of one with its own order of classes, which scorers would misread."""
    own = getattr(model, "classes_", None)
    is_unsorted = isinstance(own, np.ndarray) and (own[1:] < own[:-1]).any()
    return SortedClasses(model) if is_unsorted else model


class SortedClasses(FrozenEstimator):
    def __getattr__(self, name: str) -> Any:
        found = super().__getattr__(name)
        if name not in ("predict_proba", "predict_log_proba", "decision_function"):
            return np.sort(found) if name == "classes_" else found
        orders = self.estimator.classes_, self.classes_
        return wraps(found)(lambda *X, **params: by_classes(name, found(*X, **params), *orders))
