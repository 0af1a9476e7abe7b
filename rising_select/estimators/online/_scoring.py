"""Scoring a learner on rows that it has not yet been trained on."""

import math
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin

from rising_select._utils._pipeline import unwrap
from rising_select.estimators.inputs._scorers import is_multimetric, resolve_scorers, takes_weights
from rising_select.estimators.online._batches import Batch
from rising_select.validation._scorer import score_model

POOLED_ROWS = 32
#: Rows that still have no score after this many are given up on.
MOST_ROWS = 2048
# Named metrics that mean something on one row. F1, for one, would reward always saying yes.
_ROW_BY_ROW = ("accuracy", "top_k_accuracy", "neg_")
_DEFAULT_METRICS: dict[str | None, str] = {
    "classifier": "accuracy",
    "regressor": "neg_mean_squared_error",
}


class Undefined(Exception):
    """The scorer has no value on these rows, through no fault of the learner."""


class Score(NamedTuple):
    value: float  # by the user's metric
    signal: float  # what steers the race
    margin: float = 0.0  # the usual size of the model's margins, these rows included
    spare: "Score | None" = None


class Judge:
    """Applies the user's `scoring` to batches, however small or one-sided."""

    def __init__(self, scoring: Any, task: str | None, classes: Any) -> None:
        if is_multimetric(scoring):
            raise ValueError(f"scoring must be one scorer name or callable, got {scoring!r}.")
        self.task, self.classes = task, classes
        self.scorer = resolve_scorers(scoring)["score"]
        named = isinstance(scoring, str)
        self.name = name_of(scoring, task)
        self.smooths = self.name == "accuracy" and isinstance(classes, np.ndarray)
        self.min_rows = POOLED_ROWS if named and not scoring.startswith(_ROW_BY_ROW) else 1

    def score(self, model: Any, batch: Batch, rivals: Iterable[Any]) -> float:
        """A finite score. Raises `Undefined` if the rows are to blame, which `rivals` show."""
        try:
            return self._finite_score(model, batch)
        except ValueError as error:
            if self.scorer is None or any(self._can_score(rival, batch) for rival in rivals):
                raise
            if not isinstance(error, _NotFinite) and self._is_ample(batch):
                raise
            raise Undefined(str(error)) from error

    def smooth(self, model: Any, batch: Batch, margin: float, n_rows: int) -> Score | None:
        """Accuracy, with a signal in which a close call counts as about half right.

        Log loss would rank models by their calibration, and a hinge loss has none. So each
        margin is measured against the usual `margin` of its own model. As the race gains rows,
        the signal narrows to accuracy itself. None for other metrics, and without margins.
        """
        if not self.smooths or np.shape(batch.y) not in ((batch.n_rows,), (batch.n_rows, 1)):
            return None
        last = unwrap(model).last
        if self.scorer is None and not _scores_accuracy(last):
            return None
        if (strengths := _strengths(model, batch.X, self.classes)) is None:
            return None
        rows, labels = np.arange(batch.n_rows), np.searchsorted(self.classes, batch.y.ravel())
        if _predicts_strongest(last):
            right = strengths.argmax(axis=1) == labels
        else:
            right = np.ravel(model.predict(batch.X)) == batch.y.ravel()
        own = strengths[rows, labels]
        strengths[rows, labels] = -np.inf
        sizes = np.abs(own - strengths.max(axis=1))
        margin += (sizes.mean() - margin) * (min(batch.n_rows / POOLED_ROWS, 1) if margin else 1)
        width = margin / 2 / math.sqrt(1 + n_rows / 1000)
        sureness = np.tanh(sizes / width) if width else 1.0
        signal = _average(0.5 + (right - 0.5) * sureness, batch)
        return Score(_average(right, batch), signal, margin)

    def _can_score(self, model: Any, batch: Batch) -> bool:
        try:
            self._finite_score(model, batch)
        except Exception:
            return False
        return True

    def _is_ample(self, batch: Batch) -> bool:
        """Whether more rows would give a scorer nothing that it lacks now."""
        if isinstance(self.classes, np.ndarray) and batch.y is not None and batch.y.ndim == 1:
            return batch.n_rows >= POOLED_ROWS and len(set(batch.y.tolist())) == len(self.classes)
        return batch.n_rows >= POOLED_ROWS and self.task != "classifier"

    def _finite_score(self, model: Any, batch: Batch) -> float:
        with np.errstate(all="ignore"):
            score = float(self._raw_score(model, batch))
        if not math.isfinite(score):
            raise _NotFinite(f"The score is {score}.")
        return score

    def _raw_score(self, model: Any, batch: Batch) -> Any:
        if self.scorer is not None:
            with warnings.catch_warnings():
                # Metrics warn of absent classes, which is the normal state of a small batch.
                warnings.filterwarnings("ignore", category=UserWarning)
                return score_batch(self.scorer, model, batch)
        if self.task == "regressor":
            return -_average(np.square(np.subtract(*_outcomes(model, batch))).mean(axis=1), batch)
        if _scores_accuracy(unwrap(model).last) and isinstance(batch.y, np.ndarray):
            # accuracy_score spends longer on checks than a linear model does on a small batch.
            predicted, y = _outcomes(model, batch)
            return _average((predicted == y).all(axis=1), batch)
        return score_batch(None, model, batch)


class _NotFinite(ValueError):
    pass


def name_of(scoring: Any, task: str | None) -> str:
    if scoring is None:
        return _DEFAULT_METRICS.get(task, "score")
    return scoring if isinstance(scoring, str) else "score"


def _scores_accuracy(estimator: Any) -> bool:
    return getattr(type(estimator), "score", ClassifierMixin.score) is ClassifierMixin.score


def _predicts_strongest(estimator: Any) -> bool:
    """Whether `predict` is known to follow the margins, as one with a threshold would not."""
    module = getattr(estimator.predict, "__module__", None) or ""
    return module.startswith(("sklearn.linear_model", "sklearn.naive_bayes", "sklearn.neural_net"))


def _strengths(model: Any, X: Any, classes: np.ndarray) -> np.ndarray | None:
    """How strongly the model favours each class in each row, if it says so in finite numbers."""
    if len(classes) < 2 or not np.array_equal(getattr(model, "classes_", ()), classes):
        return None
    try:
        with np.errstate(all="ignore"):
            if hasattr(model, "decision_function"):
                strengths = np.array(model.decision_function(X), dtype=float)
            else:
                strengths = np.log(np.maximum(np.asarray(model.predict_proba(X), float), 1e-30))
    except Exception:
        return None  # The user asked for accuracy, so only a failure of `predict` counts.
    if strengths.ndim == 1:
        strengths = np.column_stack([np.zeros(len(strengths)), strengths])
    is_sound = strengths.shape[1:] == classes.shape and np.abs(strengths).max() < 1e300
    return strengths if is_sound else None


def score_batch(scorer: Any, model: Any, batch: Batch) -> Any:
    """By a scorer, or else the model's own `score`, with the weights if that takes them."""
    is_weighted = batch.sample_weight is not None and takes_weights(scorer or model.score)
    params = {"sample_weight": batch.sample_weight} if is_weighted else {}
    return score_model(scorer, model, batch.X, batch.y, params)


def _outcomes(model: Any, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """The predictions and the truth, each with one column per output."""
    y = batch.y.toarray() if sparse.issparse(batch.y) else batch.y
    y = y.reshape(len(y), -1)
    predicted = model.predict(batch.X)
    predicted = predicted.toarray() if sparse.issparse(predicted) else np.asarray(predicted)
    return predicted.reshape(y.shape), y


def _average(by_row: np.ndarray, batch: Batch) -> float:
    return float(np.average(by_row, weights=batch.sample_weight))
