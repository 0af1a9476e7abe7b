"""river's models, behind the part of scikit-learn's interface that a stream uses."""

import copy
import inspect
import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from operator import attrgetter
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import column_or_1d, validate_data

from rising_select._utils._inspect import is_river, river_steps
from rising_select.estimators.online._batches import as_dicts, has_dicts


def adapted(candidate: Any) -> Any:
    """The candidate itself, unless it is one of river's classifiers or regressors."""
    if not is_river(candidate):
        return candidate
    from river import base

    last = river_steps(candidate)[-1]
    if isinstance(last, base.Classifier):
        return RiverClassifier(candidate)
    return RiverRegressor(candidate) if isinstance(last, base.Regressor) else RiverModel(candidate)


def plain(model: Any) -> Any:
    """The model as the user knows it."""
    return getattr(model, "model_", model.model) if isinstance(model, RiverModel) else model


class RiverModel(BaseEstimator):
    """Trains a copy of `model`, row by row. river's own wrapper loses column names and texts."""

    def __init__(self, model: Any) -> None:
        self.model = model

    @property
    def takes_weights(self) -> bool:
        return "w" in inspect.signature(river_steps(self.model)[-1].learn_one).parameters

    def _learn(self, X: Any, y: list[Any], weights: Any) -> Self:
        first = not hasattr(self, "model_")
        rows = self._rows(X, reset=first)  # all checked before any is learned
        if first:
            self.model_ = copy.deepcopy(self.model)
        for place, (row, label) in enumerate(zip(rows, y, strict=True)):
            if weights is None:
                self.model_.learn_one(row, label)
            elif weights[place]:
                self.model_.learn_one(row, label, w=float(weights[place]))
        return self

    def _rows(self, X: Any, *, reset: bool = False) -> list[Any]:
        return [
            self._sound(row) if isinstance(row, dict) else row for row in self._records(X, reset)
        ]

    def _sound(self, row: dict[Any, Any]) -> dict[Any, Any]:
        try:
            if math.isfinite(sum(row.values())):
                return row.copy()
        except (TypeError, OverflowError):
            pass
        # A NaN would spoil a model's weights. river marks a gap by leaving its key out, except
        # to its imputers, which look for None.
        gaps = [key for key, value in row.items() if _is_gap(key, value)]
        kept = {key: value for key, value in row.items() if key not in gaps}
        return kept | dict.fromkeys(filter(self._is_imputed, gaps))

    @cached_property
    def _imputers(self) -> list[Any]:
        return list(_imputers(self.model))

    def _is_imputed(self, column: Any) -> bool:
        """An imputer without `stats` takes every column."""
        return any(column in getattr(each, "stats", [column]) for each in self._imputers)

    def _records(self, X: Any, reset: bool) -> Any:
        if has_dicts(X):
            return X
        if len(getattr(X, "shape", ())) != 2:
            if not isinstance(X, dict | str) and all(isinstance(row, dict | str) for row in X):
                return X
            if (X := np.array(X, dtype=object)).ndim != 2:
                raise ValueError("X must be a table, or a list of dicts or of texts, one per row.")
        # The stream has checked an array's width.
        if reset or (type(X) is not np.ndarray and hasattr(self, "n_features_in_")):
            validate_data(self, X, reset=reset, skip_check_array=True)
        return as_dicts(X)


def _imputers(part: Any) -> Iterator[Any]:
    """Those of an untrained model, however deep in unions, wrappers and ensembles."""
    if isinstance(part, Mapping | list | tuple):
        for each in part.values() if isinstance(part, Mapping) else part:
            yield from _imputers(each)
    elif is_river(part) and type(part).__name__.endswith("Imputer"):
        yield part
    elif is_river(part):
        yield from _imputers(vars(part))


def _listed(y: np.ndarray) -> list[Any]:
    return (y if y.ndim == 1 else column_or_1d(y)).tolist()


def _is_gap(column: Any, value: Any) -> bool:
    if not isinstance(value, float | np.floating):
        return value is None
    if math.isinf(value):
        raise ValueError(f"The column {column!r} holds {value}.")
    return math.isnan(value)


class RiverClassifier(ClassifierMixin, RiverModel):
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        if classes is not None:
            self._begin(np.asarray(classes))
        return self._learn(X, [self._own[label] for label in _listed(y)], sample_weight)

    def _begin(self, classes: np.ndarray) -> None:
        self.classes_, self._labels = classes, classes.tolist()
        if not getattr(self.model, "_multiclass", True):
            if len(classes) > 2:
                raise ValueError(
                    f"It tells two classes apart, and the stream has {len(classes)}. Wrap it in "
                    "river.multiclass.OneVsRestClassifier."
                )
            self._labels = [False, True][: len(classes)]

    @cached_property
    def _own(self) -> dict[Any, Any]:
        return dict(zip(self.classes_.tolist(), self._labels, strict=True))

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {label: place for place, label in enumerate(self._labels)} | {None: 0}

    @cached_property
    def _has_probabilities(self) -> bool:
        """All of river's classifiers have the method, and some only to refuse."""
        try:
            copy.deepcopy(self.model).predict_proba_one({})
        except Exception as error:
            return not isinstance(error, NotImplementedError)
        return True

    @available_if(attrgetter("_has_probabilities"))
    def predict_proba(self, X: Any) -> np.ndarray:
        answers = map(self.model_.predict_proba_one, self._rows(X))
        chances = np.array([[each.get(label, 0.0) for label in self._labels] for each in answers])
        chances[~chances.any(axis=1)] = 1  # It has no opinion yet.
        return chances / chances.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        answers = map(self.model_.predict_one, self._rows(X))
        return self.classes_.take([self._places[each] for each in answers])


class RiverRegressor(RegressorMixin, RiverModel):
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._learn(X, list(map(float, _listed(y))), sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        return np.array([self.model_.predict_one(row) or 0.0 for row in self._rows(X)], dtype=float)
