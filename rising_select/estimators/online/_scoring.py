"""The user's `scoring` on a stream, whose batches may be small or lack classes."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import ClassifierMixin

from rising_select._upgrade import former_names
from rising_select._utils._pipeline import unwrap
from rising_select._utils._rows import count_columns, stack_rows
from rising_select._utils._warnings import filters_kept
from rising_select.estimators.inputs._scorers import is_multimetric, resolve_scorers, takes_weights
from rising_select.estimators.online._batches import Batch
from rising_select.validation._rows import Rows, by_classes
from rising_select.validation._scorer import RANKING_METRICS, ByMethod, Scorer, score_model

#: The rows of a score, where a few would mislead: F1 on one row rewards always saying yes.
POOLED_ROWS = 32
#: Each is a mean of what every row earns.
_MEANS = (
    *(metrics.accuracy_score, metrics.top_k_accuracy_score, metrics.log_loss),
    *(metrics.brier_score_loss, metrics.mean_squared_error, metrics.mean_absolute_error),
    *(metrics.mean_absolute_percentage_error, metrics.mean_squared_log_error),
    *(metrics.mean_poisson_deviance, metrics.mean_gamma_deviance, metrics.mean_pinball_loss),
)


class StreamScorer(Scorer):
    """Scores what models predicted earlier. Without a `method` it needs the models themselves."""

    def __init__(
        self, scoring: Any, task: str | None, classes: Any, models: list[Any], y: Any
    ) -> None:
        """`y` is of any batch."""
        if is_multimetric(scoring):
            raise ValueError(f"scoring must be one scorer name or callable, got {scoring!r}.")
        self.task, self.classes, self.asked = task, classes, resolve_scorers(scoring)["score"]
        scoring = _default(task, models) if scoring is None else scoring
        super().__init__(
            scoring if isinstance(scoring, str) else "score", resolve_scorers(scoring)["score"]
        )
        is_single = isinstance(classes, np.ndarray) and count_columns(y) == 1
        self.sorted_classes = classes if task == "classifier" and is_single else None
        has_columns = task == "classifier" and not is_single and self.methods != ("predict",)
        if task is None or has_columns:
            self.methods = ()
        # One for all, or the running score would rank margins among probabilities.
        shared = [each for each in self.methods if all(hasattr(model, each) for model in models)]
        self.method = next(iter([*shared, *self.methods]), None)
        self.takes_weights = self.given is None or takes_weights(self.given)
        self.is_mean = self.metric in _MEANS
        is_loss = self.parts is None or self.parts.sign < 0
        self.min_rows = 1 if self.is_mean or is_loss else POOLED_ROWS

    @np.errstate(all="ignore")
    def respond(self, model: Any, X: Any, method: str | None = None) -> ByMethod:
        """What the scorer will ask of the model. It also shows that the model can read the rows."""
        method = method or self.method or "predict"
        if method == "predict":
            if self.method is None and not hasattr(model, method):
                return {}
            values = model.predict(X)
        elif method == "decision_function" and len(self.methods) > 1 and not hasattr(model, method):
            values = log_odds(self._by_class("predict_proba", model, X))
        else:
            values = self._by_class(method, model, X)
        if type(values) is not np.ndarray:
            return {method: values}
        if values.dtype.kind == "f" and np.count_nonzero(np.isfinite(values)) < values.size:
            raise ValueError(f"Its {method} gives NaN or infinity.")
        return {method: values.copy()}

    def of_responses(self, batch: Batch, responses: ByMethod) -> float:
        """NaN if the rows have no score."""
        weights = batch.sample_weight if self.takes_weights else None
        params = {} if weights is None else {self.name: {"sample_weight": weights}}
        rows = Rows(
            y=batch.y,
            n_rows=batch.n_rows,
            params=params,
            task=self.task,
            classes=self.sorted_classes,
        )
        if (
            self.metric in RANKING_METRICS
            and self.sorted_classes is not None
            and len(rows.present) < 2
        ):
            return math.nan
        if "predict" in responses:
            codes = by_classes("predict", responses["predict"], None, self.sorted_classes)
            responses = {**responses, "predict": codes}
        scorer = Scorer(self.name, _own_score) if self.given is None else self
        return self._quietly(scorer.score, rows, responses, batch.X)

    def of_model(self, model: Any, batch: Batch) -> float:
        if self.method is not None:
            return self.of_responses(batch, self.respond(model, batch.X))
        return self._quietly(score_batch, self.given, model, batch)

    def _by_class(self, method: str, model: Any, X: Any) -> Any:
        return by_classes(method, getattr(model, method)(X), model.classes_, self.sorted_classes)

    def _quietly(self, score: Any, *args: Any) -> float:
        # Metrics warn of absent classes, which is the normal state of a small batch.
        with filters_kept(), warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore", UserWarning)
            return float(score(*args))


def _default(task: str | None, models: list[Any]) -> str | None:
    if task == "regressor":
        return "neg_mean_squared_error"
    scores = {getattr(type(unwrap(model).last), "score", ClassifierMixin.score) for model in models}
    return "accuracy" if task == "classifier" and scores == {ClassifierMixin.score} else None


def _own_score(model: Any, X: Any, y: Any, **params: Any) -> Any:
    return model.score(X, y, **params)


def log_odds(chances: Any) -> Any:
    """Probabilities on the scale of margins."""
    logs = np.log(np.maximum(chances, 1e-300))
    return logs[..., 1] - logs[..., 0] if logs.shape[-1] == 2 else logs


def joined(responses: Sequence[ByMethod]) -> ByMethod:
    """The rows of all, for the methods that all have."""
    methods = set(responses[0]).intersection(*responses)
    return {method: stack_rows([each[method] for each in responses]) for method in methods}


def score_batch(scorer: Any, model: Any, batch: Batch) -> Any:
    """By a scorer, or else the model's own `score`, with the weights if that takes them."""
    is_weighted = batch.sample_weight is not None and takes_weights(scorer or model.score)
    params = {"sample_weight": batch.sample_weight} if is_weighted else {}
    return score_model(scorer, model, batch.X, batch.y, params)


__getattr__ = former_names(__name__)
