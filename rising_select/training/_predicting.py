"""A learner's predictions for its fold's validation or training rows, and its scores by them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from rising_select._utils._inspect import task_of, works_in_place
from rising_select._utils._rows import take
from rising_select.learners._base import Fold, Learner
from rising_select.training._targets import TargetStep
from rising_select.validation._rows import ForeignLabels, Rows, by_classes
from rising_select.validation._scorer import Scorer, is_own_score, score_model
from rising_select.validation._threshold import CUT_METHODS, cut_at, with_threshold
from rising_select.validation._validation import Validation

_USUAL_SCORES = {"classifier": ClassifierMixin.score, "regressor": RegressorMixin.score}


@dataclass(eq=False)
class Predictor:
    """One learner as it stands. Each method is called once, for all metrics."""

    learner: Learner
    rows: Rows
    transformers: list[Any]
    #: They put the transformers before a model, and give the rows that those take.
    whole: Callable[[Any], Any]
    raw_rows: Callable[[], Any]
    #: The rows after the transformers, unless they are the fold's validation rows.
    other_X: Any = None

    def __post_init__(self) -> None:
        self._target_steps = [step for step in self.transformers if isinstance(step, TargetStep)]
        self._predicted: dict[str, Any] = {}
        #: By scorer, the method whose predictions alone gave its score.
        self.methods: dict[str, str] = {}
        #: If set, it decides the labels.
        self.threshold: float | None = None

    def predict(self, method: str) -> Any:
        """In the form of `validation/_rows.py`."""
        if method == "predict" and self.threshold is not None:
            return cut_at(self.cut_scores(), self.threshold)
        if method not in self._predicted:
            response, own = None, self.learner.fold.classes
            if self.other_X is None:
                response = self.learner.predict_validation(method)
            if response is None:
                response = getattr(self._model, method)(self._X())
                own = getattr(self._model, "classes_", own)
            for step in reversed(self._target_steps):
                response = step.invert(response)
            self._predicted[method] = by_classes(method, response, own, self.rows.classes)
        return self._predicted[method]

    def cut_scores(self) -> Any:
        """What a threshold applies to. None unless the model has such scores for two classes."""
        estimator, classes = self.learner.estimator, self.learner.fold.classes
        method = next((each for each in CUT_METHODS if hasattr(estimator, each)), None)
        if method is None or classes is None or len(classes) != 2:
            return None
        scores = self.predict(method)
        return scores.reshape(len(scores), -1)[:, -1]

    def score_all(self, validation: Validation) -> dict[str, float]:
        """By metric."""
        scores = {}
        for name, scorer in validation.scorers.items():
            is_own = is_own_score(validation.given_scorers[name])
            result = self._own_score(scorer) if is_own else self._score(scorer)
            for metric, value in (result if isinstance(result, dict) else {name: result}).items():
                scores[metric] = _as_float(metric, value)
        return scores

    @cached_property
    def _model(self) -> Any:
        return self.learner.model()

    def _X(self) -> Any:
        X = self.learner.fold.X_val if self.other_X is None else self.other_X
        return take(X, None) if works_in_place(self.learner.estimator) else X

    def _own_score(self, usual: Scorer) -> Any:
        learner, params = self.learner, self.rows.params.get(usual.name, {})
        if params.keys() - {"sample_weight"}:
            return score_model(None, self.whole(self._model), self.raw_rows(), self.rows.y, params)
        if self._target_steps or _scores_as_usual(learner.estimator, learner.fold, self.rows.task):
            return self._score(usual)
        return score_model(None, self._model, self._X(), self.rows.y, params)

    def _score(self, scorer: Scorer) -> Any:
        """By its predictions, or else as scikit-learn would: on the whole model and raw rows."""
        method = scorer.method_of(self.learner.estimator)
        if method is not None and self.rows.y is not None:
            try:
                predicted = {method: self.predict(method)}
            except ForeignLabels:
                pass
            else:
                self.methods[scorer.name] = method
                return scorer.score(self.rows, predicted)
        params = self.rows.params.get(scorer.name, {})
        whole = with_threshold(self.whole(self._model), self.threshold)
        return score_model(scorer.given, whole, self.raw_rows(), self.rows.y, params)


def _scores_as_usual(estimator: Any, fold: Fold, task: str | None) -> bool:
    """Whether its own `score` is accuracy in a race of classifiers, or R² in one of regressors."""
    score = getattr(type(estimator), "score", None)
    if getattr(score, "__module__", None) != "catboost.core":
        return task in _USUAL_SCORES and score is _USUAL_SCORES[task]
    if task_of(estimator) != "regressor":
        return fold.classes is not None
    params = estimator.get_params()
    if "RMSEWithUncertainty" in (params.get("loss_function"), params.get("objective")):
        return False
    # CatBoost's `score` pools the errors of several outputs, but it takes no weights.
    return np.shape(fold.y)[1:] in ((), (1,)) or "sample_weight" in fold.fit_params


def _as_float(metric: str, value: Any) -> float:
    if hasattr(value, "item") and np.size(value) == 1:
        value = value.item()
    if not isinstance(value, Real):
        raise ValueError(f"Scoring must return a number, but {metric!r} was {value!r}.")
    return float(value)
