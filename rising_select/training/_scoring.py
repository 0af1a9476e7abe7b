"""Scoring a learner on its validation rows as the public scorer would, with less work.

A scorer that cannot be looked into is called as usual, with the whole model and the raw rows.
"""

import math
from collections.abc import Callable, Mapping
from functools import cache, cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.dummy import DummyClassifier

from rising_select._utils._compat import ScorerParts, metric_of, scorer_parts
from rising_select._utils._inspect import task_of, works_in_place
from rising_select._utils._rows import count_rows, encode, find_classes, take
from rising_select._utils._warnings import warn
from rising_select.learners._base import Fold, Learner
from rising_select.training._label_metrics import counts_labels, score_labels
from rising_select.training._metrics import BY_CODE, BY_VALUE
from rising_select.training._ndcg import mean_ndcg, ndcg
from rising_select.training._prepared import Prepared
from rising_select.training._rare import score_despite_missing
from rising_select.training._targets import TargetStep
from rising_select.training._threshold import CUT_METHODS, with_threshold
from rising_select.training._validation import Responder

OWN_SCORE = type(metrics.check_scoring(DummyClassifier()))
INHERITED_SCORES = {
    ClassifierMixin.score: metrics.get_scorer("accuracy"),
    RegressorMixin.score: metrics.get_scorer("r2"),
}

_named_scorer = cache(metrics.get_scorer)  # It makes a deep copy at each call.


class Judge:
    """Scores one learner as it stands. Responses are computed once for all metrics."""

    def __init__(
        self,
        learner: Learner,
        data: Prepared,
        whole: Callable[[Any], Any],
        raw_rows: Callable[[], Any],
    ) -> None:
        self._learner = learner
        self._fold = learner.fold
        self._y = data.y_true
        self._target_steps = [step for step in data.transformers if isinstance(step, TargetStep)]
        self._whole = whole
        self._raw_rows = raw_rows
        self._responses: dict[str, tuple[Any, Any]] = {}
        #: By scorer, the method whose response alone gave its score.
        self._methods: dict[str, str] = {}
        #: If set, it decides the labels.
        self.threshold: float | None = None

    def score_all(
        self, scorers: Mapping[str, Any], params: Mapping[str, dict[str, Any]]
    ) -> dict[str, float]:
        scores = {}
        for name, scorer in scorers.items():
            result = self._score(name, scorer, params[name])
            for metric, value in (result if isinstance(result, dict) else {name: result}).items():
                scores[metric] = _as_float(metric, value)
        return scores

    def response(self, classes: np.ndarray | None) -> np.ndarray:
        """Predicted quantities, or the probabilities of `classes`, 0 for any that it lacks."""
        response, own = self._respond("predict" if classes is None else "predict_proba")
        if classes is None:
            return np.array(response, float).ravel()
        padded = np.zeros((len(response), len(classes)))
        padded[:, encode(own, classes)] = response
        return padded

    def answer(self, scorer: str, classes: Any) -> tuple[str, np.ndarray] | None:
        """A method and its response in numbers, by `classes`, if the scorer saw nothing else."""
        if (method := self._methods.get(scorer)) is None:
            return None
        response, own = self._respond(method)
        if count_rows(response) != count_rows(self._y):
            return None
        if isinstance(classes, np.ndarray):
            if method == "predict":
                codes = encode(response, classes)
                return (method, codes.astype(np.int32)) if codes.min() >= 0 else None
            if not _same_labels(own, classes):
                is_subset = method == "predict_proba" and encode(own, classes).min() >= 0
                return (method, self.response(classes)) if is_subset else None
        is_numbers = isinstance(response, np.ndarray) and response.dtype.kind in "biuf"
        return (method, np.array(response)) if is_numbers else None

    def cut_scores(self) -> np.ndarray | None:
        """What a threshold applies to, if the model has such scores for two classes."""
        methods = (each for each in CUT_METHODS if hasattr(self._learner.estimator, each))
        if (method := next(methods, None)) is None:
            return None
        response, classes = self._respond(method)
        return np.reshape(response, (len(response), -1))[:, -1] if len(classes) == 2 else None

    @cached_property
    def _model(self) -> Any:
        return self._learner.model()

    def _X_val(self) -> Any:
        X = self._fold.X_val
        return take(X, None) if works_in_place(self._learner.estimator) else X

    def _score(self, name: str, scorer: Any, params: dict[str, Any]) -> Any:
        estimator, y = self._learner.estimator, self._y
        targets = () if y is None else (y,)
        if scorer is None or type(scorer) is OWN_SCORE:
            if not params.keys() <= {"sample_weight"}:
                return self._whole(self._model).score(self._raw_rows(), *targets, **params)
            scorer = INHERITED_SCORES.get(getattr(type(estimator), "score", None))
            if (own := _catboost_metric(estimator, self._fold)) is not None:
                scorer = _named_scorer(own)
            if self._target_steps:
                scorer = INHERITED_SCORES[RegressorMixin.score]
            if scorer is None or y is None:
                return self._model.score(self._X_val(), *targets, **params)
        if scorer is ndcg:
            self._methods[name] = "predict"
            return mean_ndcg(y, self._respond("predict")[0], **params)
        parts = scorer_parts(scorer) or _told_by_repr(scorer)
        if parts and targets and hasattr(estimator, "__sklearn_tags__"):
            for method in parts.methods:
                if hasattr(estimator, method):
                    self._methods[name] = method
                    return self._score_response(name, scorer, parts, method, params)
        whole = with_threshold(self._whole(self._model), self.threshold)
        return scorer(whole, self._raw_rows(), *targets, **params)

    def _respond(self, method: str) -> tuple[Any, Any]:
        """The model's response to the validation rows, and the classes of its columns."""
        if method == "predict" and self.threshold is not None:
            scores: Any = self.cut_scores()
            classes: Any = self._fold.classes
            return classes[(scores.astype(float) >= self.threshold).astype(int)], classes
        if method not in self._responses:
            response, classes = self._learner.predict_validation(method), self._fold.classes
            if response is None or isinstance(classes, list):
                if response is None:
                    response = getattr(self._model, method)(self._X_val())
                classes = getattr(self._model, "classes_", classes)
            for step in reversed(self._target_steps):
                response = step.invert(response)
            self._responses[method] = response, classes
        return self._responses[method]

    def _score_response(
        self, name: str, scorer: Any, parts: ScorerParts, method: str, params: dict[str, Any]
    ) -> Any:
        """Use the quick metric once it has matched the public one on this fold."""
        response, classes = self._respond(method)
        quick = self._quick(parts, response, classes, params)
        if quick is None:
            return self._public(scorer, parts, method, response, classes, params)
        key = ("matched", name, parts.metric, method, response.dtype, response.shape)
        if self._fold.cache.get(key):
            return quick
        public = self._public(scorer, parts, method, response, classes, params)
        self._fold.cache.setdefault(key, quick == public)
        return public

    def _public(
        self,
        scorer: Any,
        parts: ScorerParts,
        method: str,
        response: Any,
        classes: Any,
        params: dict[str, Any],
    ) -> Any:
        fold = self._fold
        if method != "predict" and fold.classes is not None:
            present = fold.shared("validation classes", lambda: find_classes(self._y))
            score = score_despite_missing(parts, self._y, present, response, classes, params)
            if score is not None:
                return score
            if isinstance(classes, np.ndarray) and (classes[1:] < classes[:-1]).any():
                fold.shared(("reordered", *classes), partial(_warn_of_order, classes))
        model = Responder(method, response, classes, task_of(self._learner.estimator))
        return scorer(model, fold.X_val, self._y, **params)

    def _quick(
        self, parts: ScorerParts, response: Any, classes: Any, params: dict[str, Any]
    ) -> Any:
        """The score by plain numpy, or None if the case is not a simple one."""
        fold, function = self._fold, parts.metric
        if params.keys() - {"sample_weight"} or type(response) is not np.ndarray:
            return None
        y = fold.shared("validation targets", lambda: np.asarray(self._y))
        if y.ndim != 1 or len(y) != len(response):
            return None
        if response.dtype.kind == "f" and not np.isfinite(response).all():
            return None
        if response.ndim == 1 and counts_labels(parts, fold.classes):
            return self._count_labels(parts, response, params.get("sample_weight"))
        if parts.options:
            return None
        if function in BY_VALUE and response.ndim == 1:
            metric = BY_VALUE[function]
        elif function in BY_CODE and _same_labels(classes, fold.classes):
            metric = BY_CODE[function]
            y = fold.shared("validation codes", lambda: encode(self._y, classes))
            if y.min() < 0:
                return None
        else:
            return None
        weights = params.get("sample_weight")
        try:
            with np.errstate(all="ignore"):
                value = metric(y, response, None if weights is None else np.asarray(weights))
        except (TypeError, ValueError, IndexError, ZeroDivisionError):
            return None  # The public metric says what is wrong.
        return parts.sign * float(value) if math.isfinite(value) else None

    def _count_labels(self, parts: ScorerParts, labels: np.ndarray, weights: Any) -> float | None:
        classes: Any = self._fold.classes
        try:
            true = self._fold.shared("validation codes", lambda: encode(self._y, classes))
            value = score_labels(parts, classes, true, encode(labels, classes), weights)
        except (TypeError, ValueError):
            return None  # The public metric says what is wrong.
        return value if math.isfinite(value) else None


def _warn_of_order(classes: np.ndarray) -> None:
    warn(
        f"A candidate's classes are in the order {classes.tolist()}, and scikit-learn's scorers "
        "read probabilities as if they were sorted, so its scores are likely wrong. For CatBoost, "
        "sort class_names and the keys of class_weights."
    )


def _told_by_repr(scorer: Any) -> ScorerParts | None:
    """Log loss by its public face, since it must be told of classes that a fold lacks."""
    if metric_of(scorer) is metrics.log_loss and repr(scorer) == repr(
        _named_scorer("neg_log_loss")
    ):
        return ScorerParts(metrics.log_loss, -1, {}, ("predict_proba",))
    return None


def _catboost_metric(estimator: Any, fold: Fold) -> str | None:
    """The name of a scorer that equals CatBoost's own `score`, which is no mixin's."""
    if getattr(getattr(type(estimator), "score", None), "__module__", None) != "catboost.core":
        return None
    if fold.classes is not None:
        return "accuracy"
    params = estimator.get_params()
    losses = params.get("loss_function"), params.get("objective")
    if task_of(estimator) != "regressor" or "RMSEWithUncertainty" in losses:
        return None
    # CatBoost's `score` pools the errors of several outputs, but it takes no weights.
    one_output = np.shape(fold.y)[1:] in ((), (1,))
    return "r2" if one_output or "sample_weight" in fold.fit_params else None


def _same_labels(ours: Any, theirs: Any) -> bool:
    both = isinstance(ours, np.ndarray) and isinstance(theirs, np.ndarray)
    return both and np.array_equal(ours, theirs)


def _as_float(metric: str, value: Any) -> float:
    if hasattr(value, "item") and np.size(value) == 1:
        value = value.item()
    if not isinstance(value, Real):
        raise ValueError(f"Scoring must return a number, but {metric!r} was {value!r}.")
    return float(value)
