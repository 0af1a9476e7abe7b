"""The one scorer: a metric on predictions that are already made."""

import inspect
import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.dummy import DummyClassifier

from rising_select._utils._compat import ScorerParts, metric_of, scorer_parts, with_option
from rising_select._utils._rows import count_columns, count_rows, encode
from rising_select.validation._label_metrics import counts_labels, score_labels
from rising_select.validation._metrics import BY_CODE, BY_VALUE, as_floats
from rising_select.validation._ndcg import mean_ndcg, ndcg
from rising_select.validation._rows import Rows, by_classes, in_sorted_order

#: They compare the rows of a class with the others, so they need two classes.
RANKING_METRICS = (metrics.roc_auc_score, metrics.average_precision_score)
CHANCE = 0.5
_OWN_SCORE = type(metrics.check_scoring(DummyClassifier()))
#: What a model's methods gave, in the form of `_rows.py`.
ByMethod = Mapping[str, Any]


def is_own_score(scorer: Any) -> bool:
    return scorer is None or type(scorer) is _OWN_SCORE


class Scorer:
    """Gives the value of a user's scorer, also on rows that lack a class or hold a new one."""

    def __init__(self, name: str, given: Any) -> None:
        self.name, self.given, self.metric = name, given, metric_of(given)
        self.parts = (
            ScorerParts(ndcg, 1, {}, ("predict",)) if given is ndcg else scorer_parts(given)
        )
        #: It reads the first of these that a model has. Empty if it may ask the model anything.
        self.methods = self.parts.methods if self.parts else ()
        #: By kind of prediction, whether our formula gave scikit-learn's value when first tried.
        self._agrees: dict[Hashable, bool] = {}

    def method_of(self, model: Any) -> str | None:
        return next((method for method in self.methods if hasattr(model, method)), None)

    def score(self, rows: Rows, predicted: ByMethod, X: Any = None) -> Any:
        """Only a scorer without `methods` needs `X`."""
        params = rows.params.get(self.name, {})
        method = next((method for method in self.methods if method in predicted), None)
        if method is None:
            return self.given(_model_of(rows, predicted), X, rows.y, **params)
        values = predicted[method]
        if self.given is ndcg:
            return mean_ndcg(rows.y, values, **params)
        quick = self._by_formula(rows, method, values, params)
        if not math.isfinite(quick):  # scikit-learn says what is wrong, or defines the value.
            return self._by_scikit_learn(rows, method, values, params)
        kind = method, values.dtype
        if self._agrees.get(kind):
            return quick
        public = self._by_scikit_learn(rows, method, values, params)
        self._agrees.setdefault(kind, quick == public)
        return public

    def _by_formula(self, rows: Rows, method: str, values: Any, params: dict[str, Any]) -> float:
        """Without scikit-learn's input checks. NaN if the case is not a simple one."""
        parts, classes = self.parts, rows.classes
        if parts is None or rows.labels is None or params.keys() - {"sample_weight"}:
            return math.nan
        if type(values) is not np.ndarray or values.dtype.kind not in "biuf":
            return math.nan
        is_finite = values.dtype.kind != "f" or np.isfinite(values).all()
        if len(values) != rows.n_rows or not is_finite:
            return math.nan
        weights = params.get("sample_weight")
        weights = None if weights is None else np.asarray(weights)
        try:
            with np.errstate(all="ignore"):
                if parts.metric in BY_VALUE and not parts.options and count_columns(values) == 1:
                    numbers = values.ravel() if classes is None else classes[values]
                    arrays = as_floats(rows.labels, numbers, weights)
                    return parts.sign * float(BY_VALUE[parts.metric](*arrays))
                if classes is None or rows.codes.min() < 0:
                    return math.nan
                if parts.metric in BY_CODE and not parts.options:
                    return parts.sign * float(BY_CODE[parts.metric](rows.codes, values, weights))
                if counts_labels(parts, classes):
                    return score_labels(parts, classes, rows.codes, values, weights)
        except (TypeError, ValueError, IndexError, ZeroDivisionError):
            pass
        return math.nan

    def _by_scikit_learn(self, rows: Rows, method: str, values: Any, params: dict[str, Any]) -> Any:
        scorer, classes = self.given, rows.classes
        y = rows.labels if classes is not None and np.ndim(rows.y) == 2 else rows.y
        options = {**(self.parts.options if self.parts else {}), **params}
        has_columns = method != "predict" and classes is not None and "labels" not in options
        # These two may look for the label 1 in vain, even with all classes there.
        guesses = self.metric is metrics.brier_score_loss or (
            self.metric is metrics.average_precision_score and np.size(classes) > 2
        )
        if not has_columns or (np.array_equal(rows.present, classes) and not guesses):
            return scorer(
                _model_of(rows, {method: values}), None, _widened(y, self.metric), **params
            )
        if self.metric in RANKING_METRICS and len(rows.present) < 2:
            return CHANCE
        labels = np.union1d(classes, rows.present)
        values = by_classes(method, values, classes, labels)
        if self.metric in RANKING_METRICS and options.get("multi_class") != "ovo":
            # Each class that is there against the rest.
            is_of = encode(y, rows.present)[:, None] == np.arange(len(rows.present))
            kept = {name: options[name] for name in options.keys() - {"multi_class", "pos_label"}}
            return self.metric(is_of, values[:, encode(rows.present, labels)], **kept)
        # Left alone, a metric would work out its classes from these rows.
        takes, told = inspect.signature(self.metric).parameters, dict[str, Any]()
        if "labels" in takes:
            told["labels"] = labels
        if "pos_label" in takes and options.get("pos_label", takes["pos_label"].default) is None:
            told["pos_label"] = labels[-1] if len(labels) == 2 else None
        model = _model_of(rows, {method: values}, labels)
        return with_option(scorer, **told)(model, None, y, **params)


def score_model(given: Any, model: Any, X: Any, y: Any, params: dict[str, Any]) -> Any:
    """A fitted model's score, as a race would have worked it out. None is its own `score`."""
    if given is None:
        return model.score(*((X,) if y is None else (X, y)), **params)
    scorer, model = Scorer("score", given), in_sorted_order(model)
    method, classes = scorer.method_of(model) or "predict", getattr(model, "classes_", None)
    if y is None:
        return given(model, X, **params)
    if method != "predict" and isinstance(classes, np.ndarray) and count_columns(y) == 1:
        by_scorer = {scorer.name: params}
        rows = Rows(y=y, n_rows=count_rows(X), params=by_scorer, task="classifier", classes=classes)
        if scorer.metric not in RANKING_METRICS or len(rows.present) > 1:  # or it is undefined
            return scorer.score(rows, {method: np.asarray(getattr(model, method)(X))})
    return given(model, X, _widened(y, scorer.metric), **params)


def _widened(y: Any, metric: Any) -> Any:
    """For errors in numbers, where differences of small or unsigned integers would wrap around."""
    is_whole = getattr(getattr(y, "dtype", None), "kind", "") in ("i", "u")
    subtracts = getattr(metric, "__module__", None) == metrics.r2_score.__module__
    return y.astype(np.int64) if is_whole and subtracts else y


def _model_of(rows: Rows, predicted: ByMethod, classes: Any = None) -> "KnownModel":
    classes, responses = rows.classes if classes is None else classes, dict(predicted)
    if "predict" in responses and classes is not None:
        responses["predict"] = classes[responses["predict"]]
    if rows.task == "classifier" and classes is None:  # several labels a row
        classes = np.tile([0, 1], (count_columns(rows.y), 1))
    return KnownModel(rows.task, classes, responses)


class KnownModel(BaseEstimator):
    """Stands in for a model whose responses are known."""

    def __init__(self, task: str | None, classes: Any, responses: Mapping[str, Any]) -> None:
        self._task, self.classes_ = task, classes
        for method, values in responses.items():
            setattr(self, method, _giving(method, values))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        mixin = ClassifierMixin if self._task == "classifier" else RegressorMixin
        return mixin.score(self, X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = self._task
        return tags


def _giving(method: str, values: Any) -> Callable[[Any], Any]:
    def respond(X: Any) -> Any:
        return values

    respond.__name__ = method
    return respond
