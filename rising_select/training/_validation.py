"""The validation rows of all folds as one set, on which thresholds and blends are chosen."""

from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

from rising_select._utils._compat import metric_of, scorer_parts, with_option
from rising_select._utils._rows import encode, find_classes, take, take_params
from rising_select.training._metrics import NEED_LABELS
from rising_select.training._rare import score_despite_missing
from rising_select.training._workload import Workload


class _Quantities(RegressorMixin, BaseEstimator):
    def __init__(self, predicted: np.ndarray) -> None:
        self.predicted = predicted

    def predict(self, X: Any) -> np.ndarray:
        return self.predicted


class _Chances(ClassifierMixin, BaseEstimator):
    def __init__(self, chances: np.ndarray, classes: np.ndarray, threshold: float | None) -> None:
        self.chances, self.classes_, self.threshold = chances, classes, threshold

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.chances

    def predict(self, X: Any) -> np.ndarray:
        if self.threshold is None:
            return self.classes_[self.chances.argmax(axis=1)]
        return self.classes_[(self.chances[:, -1] >= self.threshold).astype(int)]


class Responder(BaseEstimator):
    """Stands in for a model with one method, whose response is known."""

    def __init__(self, method: str, response: np.ndarray, classes: Any, task: str | None) -> None:
        def respond(X: Any) -> np.ndarray:
            return response

        respond.__name__ = method
        setattr(self, method, respond)
        self.classes_, self._task = classes, task

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = self._task
        return tags


class Validation:
    """A response to it has a row for each validation row, fold after fold.

    For classes it has a column for each of `classes`, and for a quantity it is a vector.
    """

    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self._rows: list[Any] = [rows for _, rows in workload.splits] or [None]
        y = workload.y if workload.splits else workload.y_val
        self._targets = [take(y, rows) for rows in self._rows]
        given = workload.score_params.get(workload.scorer_name, {})
        self._params = [take_params(given, rows, workload.n_rows) for rows in self._rows]
        self.classes: Any = find_classes(workload.y) if workload.task == "classifier" else None

    @cached_property
    def scorer(self) -> Any:
        """The one that steers."""
        own = "r2" if self.classes is None else "accuracy"
        scorer = self._workload.scorers[self._workload.scorer_name] or get_scorer(own)
        needs_labels = getattr(metric_of(scorer), "__name__", None) in NEED_LABELS
        return with_option(scorer, labels=self.classes) if needs_labels else scorer

    @cached_property
    def truth(self) -> np.ndarray:
        """Quantities, or positions in `classes`: -1 for a class that only X_val has."""
        y = np.concatenate([np.ravel(each) for each in self._targets])
        return y.astype(float) if self.classes is None else encode(y, self.classes)

    @cached_property
    def weights(self) -> np.ndarray:
        if self._params[0].get("sample_weight") is None:
            return np.ones(len(self.truth))
        return np.concatenate([each["sample_weight"] for each in self._params])

    def score(self, response: np.ndarray, threshold: float | None = None) -> float:
        """The mean over the folds of the steering metric, for a model with this response."""
        ends = np.cumsum([len(each) for each in self._targets])[:-1]
        scores = []
        for part, X, y, params in zip(
            np.split(response, ends), self._inputs, self._targets, self._params, strict=True
        ):
            is_quantity = self.classes is None
            model = _Quantities(part) if is_quantity else _Chances(part, self.classes, threshold)
            score = self._despite_missing(y, part, params)
            score = self.scorer(model, X, y, **params) if score is None else score
            scores.append(score[self._workload.metric] if isinstance(score, dict) else score)
        return float(np.mean(scores))

    def _despite_missing(self, y: Any, chances: np.ndarray, params: dict[str, Any]) -> Any:
        parts = scorer_parts(self.scorer)
        if parts is None or self.classes is None or "predict" in parts.methods:
            return None
        return score_despite_missing(parts, y, find_classes(y), chances, self.classes, params)

    @cached_property
    def _inputs(self) -> list[Any]:
        workload = self._workload
        return [take(workload.X if workload.splits else workload.X_val, r) for r in self._rows]
