"""Every batch in the form of the first, or refused before any learner sees it."""

from typing import Any

import numpy as np
from scipy import sparse

from rising_select._utils._rows import take
from rising_select.estimators.online._batches import Batch
from rising_select.estimators.online.learners._learner import StreamLearner


class Form:
    """The columns, the container and the precision that the learners were started on."""

    def __init__(self, first: Batch, task: str | None, classes: Any) -> None:
        X, self._y_shape = _as_matrix(first.X), (-1, *np.shape(first.y)[1:])
        self.empty = take(X, np.arange(0)) if len(getattr(X, "shape", ())) == 2 else None
        self._columns = _columns_of(X)  # of the first table, which may come after arrays
        self._task, self._classes = task, classes
        is_one_output = task == "classifier" and isinstance(classes, np.ndarray)
        self._known = set(classes.tolist()) if is_one_output else set()

    def checked(self, batch: Batch, learners: list[StreamLearner]) -> tuple[Batch, list[Any]]:
        """The batch in this form, and its labels if they are one output of classes."""
        X, y, weights = batch
        if y is None and self._task in ("classifier", "regressor"):
            raise ValueError(
                "OnlineRisingSelector requires y to be passed, but the target y is None. If the "
                "batches of fit_stream are tables, name the label's column with target=."
            )
        if self._task == "classifier" and self._classes is None:
            raise ValueError(
                "classes must be passed on the first call to partial_fit, since a batch may lack "
                "some: partial_fit(X, y, classes=[...])."
            )
        labels = []
        if type(y) is np.ndarray and y.size == len(y) and self._y_shape in ((-1,), (-1, 1)):
            labels = y.ravel().tolist() if self._known else []
            if y.ndim != len(self._y_shape):
                batch = batch._replace(y=y.reshape(self._y_shape))
        if not self._known.issuperset(labels):
            raise ValueError(
                f"The batch has the labels {sorted(set(labels) - self._known, key=str)[:10]}, "
                f"which are not among the classes {self._classes.tolist()}. Learners cannot add a "
                "class later, so start again with every label in classes=."
            )
        if weights is not None:
            living = [learner for learner in learners if not learner.is_retired]
            if unable := [learner.name for learner in living if not learner.takes_weights]:
                raise ValueError(
                    f"The partial_fit of these candidates takes no sample_weight: {unable}. "
                    "Leave out the weights or the candidates."
                )
        if type(X) is not np.ndarray and not all(learner.age for learner in learners):
            self._check_columns(X)  # An untrained learner would take any.
        if (given := self.given(X)) is X:
            return batch, labels
        self._columns = self._columns or _columns_of(X)
        return batch._replace(X=given), labels

    def given(self, X: Any) -> Any:
        """The same rows in this form. Texts and dicts have none."""
        first = self.empty
        if first is None or _is_alike(X, first):
            return X
        if len(getattr(X := _as_matrix(X), "shape", ())) != 2:
            return X
        # A table's learners check a table by its names, and some allow spare columns.
        if _columns_of(first) is None or type(X) is not type(first):
            self._check_columns(X)
            X = _in_container(X, first)
        return _in_precision(X, first)

    def _check_columns(self, X: Any) -> None:
        columns, first = _columns_of(X), self._columns
        shape: tuple[int, ...] = getattr(X, "shape", ())
        if columns is not None and first not in (None, columns):
            raise ValueError(
                f"The batch has the columns {columns}, but the first table had {first}. "
                "Give every batch the same columns, in the same order."
            )
        if self.empty is not None and len(shape) == 2 and shape[1] != self.empty.shape[1]:
            raise ValueError(
                f"X has {shape[1]} features, but OnlineRisingSelector is expecting "
                f"{self.empty.shape[1]} features as input."
            )


def _is_alike(X: Any, first: Any) -> bool:
    are_arrays = type(X) is type(first) is np.ndarray
    return are_arrays and X.dtype == first.dtype and X.shape[1:] == first.shape[1:]


def _columns_of(X: Any) -> list[Any] | None:
    return list(X.columns) if hasattr(X, "dtypes") and hasattr(X, "columns") else None


def _as_matrix(X: Any) -> Any:
    """Lists of numbers, all of one length, become an array."""
    is_nested = isinstance(X, list | tuple) and X and isinstance(X[0], list | tuple | np.ndarray)
    if is_nested and len({np.shape(row) for row in X}) == 1 and np.array(X).dtype.kind in "biuf":
        return np.array(X)
    return X


def _in_container(X: Any, first: Any) -> Any:
    if (columns := _columns_of(first)) is None:
        return X if _columns_of(X) is None else np.asarray(X)
    cells = X.toarray() if sparse.issparse(X) else np.asarray(X)
    by_column = cells.T.tolist() if cells.dtype == object else cells.T
    return type(first)(dict(zip(columns, by_column, strict=True)))


def _in_precision(X: Any, first: Any) -> Any:
    """A learner's weights have the precision of its first batch, and many take no other."""
    if _columns_of(X) is None:
        kind = _common_float(getattr(first, "dtype", ""), getattr(X, "dtype", ""))
        return X if kind is None else X.astype(kind)
    known = dict(zip(first.columns, first.dtypes, strict=True))
    pairs = zip(X.columns, X.dtypes, strict=True)
    casts = {name: to for name, kind in pairs if (to := _common_float(known.get(name, ""), kind))}
    if not casts or hasattr(X, "iloc"):
        return X.astype(casts) if casts else X
    import polars as pl

    return X.cast({name: getattr(pl, kind.title()) for name, kind in casts.items()})


def _common_float(first: Any, now: Any) -> str | None:
    if first == now:
        return None
    first, now = str(first).lower(), str(now).lower()
    if first == "float32" and now.startswith(("float", "int", "uint", "bool", "object")):
        return first
    return "float64" if now == "float32" else None


def check_same_classes(given: Any, known: Any) -> None:
    if known is not None and _listed(given) != _listed(known):
        raise ValueError(
            f"classes={_listed(given)} differs from the classes that the stream began with, "
            f"{_listed(known)}. They cannot change, so start again with every label."
        )


def _listed(classes: Any) -> list[Any]:
    return [each.tolist() for each in classes] if isinstance(classes, list) else classes.tolist()
