"""The predictions of an ensemble's members, with the steps that they share taken once."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import gen_batches

from rising_select._utils._pipeline import is_skipped
from rising_select._utils._rows import by_label
from rising_select.tables._reader import TableReader
from rising_select.tables.encoding._encoder import TableEncoder
from rising_select.tables.encoding._label_scaler import LabelScaler
from rising_select.tables.encoding._table import Table

_ROWS_AT_ONCE = 2**14


def responses(models: list[Any], X: Any, method: str) -> Iterator[tuple[int, slice, np.ndarray]]:
    """A model's place, some rows, and its response for those, until all have come.

    Pipelines share a step by holding the same object.
    """
    by_reader: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for at, model in enumerate(models):
        if reads_and_encodes(model):
            by_reader[id(model.steps[0][1])][id(model.steps[1][1])].append(at)
        else:
            yield at, slice(None), _response(model, X, method)
    for by_encoder in by_reader.values():
        sharing = list(by_encoder.values())
        frame = models[sharing[0][0]].steps[0][1].transform(X)
        if not len(frame):
            raise ValueError("X has no rows.")
        for rows in gen_batches(len(frame), _ROWS_AT_ONCE):
            table = Table(frame if len(frame) <= _ROWS_AT_ONCE else frame.iloc[rows])
            for places in sharing:
                features = models[places[0]].steps[1][1]._encode(table)
                for at in places:
                    yield at, rows, _through(models[at].steps[2:], features, method)


def _response(model: Any, X: Any, method: str) -> np.ndarray:
    return _as_columns(by_label(getattr(model, method)(X), getattr(model, "classes_", None)))


def _as_columns(response: Any) -> np.ndarray:
    return np.reshape(response, (len(response), -1))


def reads_and_encodes(model: Any) -> bool:
    if type(model) is not Pipeline or len(model.steps) < 3:
        return False
    return [type(step) for _, step in model.steps[:2]] == [TableReader, TableEncoder]


def _through(steps: list[tuple[str, Any]], X: Any, method: str) -> np.ndarray:
    for _, step in steps[:-1]:
        X = X if is_skipped(step) else step.transform(X.copy())  # It may write to its input.
    return _unchecked(steps[-1][1], X, method)


def _unchecked(model: Any, X: Any, method: str) -> np.ndarray:
    """Past the checks and thread pools that take most of a row's time."""
    kind = type(model)
    if kind is TransformedTargetRegressor and type(model.transformer_) is LabelScaler:
        return model.transformer_.inverse_transform(_unchecked(model.regressor_, X, method))
    if kind.__module__ == "lightgbm.sklearn" and not callable(model.objective):
        values = _as_columns(model.booster_.predict(X, num_threads=max(model.n_jobs or 0, 0)))
        is_binary = method == "predict_proba" and values.shape[1] == 1
        return np.hstack([1 - values, values]) if is_binary else values
    is_forest = kind in (ExtraTreesClassifier, ExtraTreesRegressor)
    if is_forest and model.n_outputs_ == 1 and model.n_jobs is None and not sparse.issparse(X):
        X = np.ascontiguousarray(X, np.float32)
        total = sum(each.tree_.predict(X) for each in model.estimators_)
        return _as_columns(total) / len(model.estimators_)
    return _response(model, X, method)
