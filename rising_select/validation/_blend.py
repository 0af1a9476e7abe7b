"""Scoring a blend, and choosing a mean by greedy selection (Caruana et al., 2004)."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics

from rising_select._utils._isolation import guarded
from rising_select.validation._store import Store
from rising_select.validation._threshold import best_threshold, cut_at
from rising_select.validation._validation import Validation

STEPS = 25
#: Weights are chosen on a sample of the rows, if a candidate's predictions have more values.
MOST_VALUES = 2**18


class Blend(NamedTuple):
    #: By candidate, the largest first. They add up to 1.
    weights: dict[int, float]
    score: float
    threshold: float | None
    #: What one of `models/_pooled.py` takes beside the weights. Empty for a plain mean.
    options: dict[str, Any]
    #: For the validation rows, by method.
    predicted: dict[str, np.ndarray]


def averaged_method(task: str | None) -> str:
    return "predict_proba" if task == "classifier" else "predict"


@dataclass(frozen=True)
class Blender:
    """Blends the predictions in a store."""

    validation: Validation
    store: Store
    tunes_threshold: bool
    #: Whether a mean of quantities may be scaled or shifted to suit the metric.
    corrects: bool = False

    def predictions(self, candidate: int) -> np.ndarray:
        values = self.store[candidate].by_method[averaged_method(self.validation.source.task)]
        return (
            values.reshape(self.validation.truth.shape)
            if self.validation.classes is None
            else values
        )

    def judged(self, weights: dict[int, float], values: Any, options: dict[str, Any]) -> Blend:
        """The blend that predicts these `values`, with its score by the race's metric."""
        validation, threshold = self.validation, None
        predicted = {averaged_method(validation.source.task): values}
        if self.tunes_threshold:
            threshold = best_threshold(validation, values[:, 1])
            predicted["predict"] = cut_at(values[:, 1], threshold)
        elif validation.classes is not None:
            predicted["predict"] = (values * options.get("favour", 1.0)).argmax(axis=1)
        elif validation.source.task == "classifier":
            predicted["predict"] = (values > 0.5).astype(int)
        with guarded(Warning):  # The race has shown them.
            return Blend(weights, validation.score(predicted), threshold, options, predicted)

    def mean(self, candidates: Sequence[int]) -> Blend:
        """The longest start of `_pick` that the metric likes no less than its first model."""
        picked = self._pick(candidates)
        alone = self._mean_of(picked[:1])
        blends = (self._mean_of(picked[:size]) for size in range(len(picked), 1, -1))
        return next((blend for blend in blends if blend.score >= alone.score), alone)

    def _mean_of(self, picked: list[int]) -> Blend:
        weights = {each: count / len(picked) for each, count in Counter(picked).most_common()}
        mean: Any = 0.0
        for each, weight in weights.items():  # one at a time, as they may be on disk
            mean += np.multiply(self.predictions(each), weight, dtype=float)
        mean /= np.sum(list(weights.values()))
        factor, offset = self._correction(slice(None), mean)
        is_plain = np.all(factor == 1) and np.all(offset == 0)
        options = {} if is_plain else {"factor": factor, "offset": offset}
        return self.judged(weights, factor * mean + offset, options)

    def _correction(self, rows: Any, predicted: np.ndarray) -> tuple[Any, Any]:
        """A factor and an offset, or those of each output."""
        validation = self.validation
        if not self.corrects or validation.source.task != "regressor":
            return 1.0, 0.0
        truth, weights, loss = validation.truth[rows], validation.weights[rows], validation.loss
        if predicted.ndim == 1:
            return loss.correction(truth, predicted, weights)
        outputs = zip(truth.T, predicted.T, strict=True)
        factors, offsets = np.transpose([loss.correction(*each, weights) for each in outputs])
        return factors, offsets

    def _pick(self, candidates: Sequence[int]) -> list[int]:
        """Candidates, with repeats, whose mean has a low loss. The first opens the list.

        The loss is smooth whatever the metric, since accuracy or AUC would fit weights to noise.
        """
        rows = self.validation.some_rows(MOST_VALUES)
        sampled = np.array([self.predictions(each)[rows] for each in candidates], float)
        for each in sampled:
            factor, offset = self._correction(rows, each)
            each[:] = factor * each + offset
        losses = _losses(self.validation, rows, sampled)
        counts = np.zeros(len(candidates), np.float32)
        picked, least, length = [0], np.inf, 1
        for size in range(2, STEPS + 1):
            counts[picked[-1]] += 1
            after = losses(counts)
            if size == 2:
                least = after[0]
            picked.append(int(np.nan_to_num(after, nan=np.inf).argmin()))
            if after[picked[-1]] < least * (1 - 1e-5):
                least, length = after[picked[-1]], size
        return [candidates[each] for each in picked[:length]]


def _losses(validation: Validation, rows: Any, predicted: np.ndarray) -> Callable[..., np.ndarray]:
    """From how often each candidate is in the mean, the loss with each added once more."""
    truth, weights = validation.truth[rows], validation.weights[rows]
    metric = validation.steering.metric
    weights = (weights / weights.sum()).astype(np.float32)
    n_classes = np.size(validation.classes)
    if metric is metrics.log_loss and n_classes > 1:
        hits = predicted[:, np.arange(len(truth)), truth].astype(np.float32)
        weights = weights * (truth >= 0)  # No candidate knows a class that only X_val has.
        return lambda n: -np.log((n @ hits + hits) / (n.sum() + 1) + 1e-7) @ weights
    if metric is metrics.roc_auc_score and n_classes == 2:
        return _uncorrelation(predicted[:, :, 1], truth, weights)
    if validation.loss.kind != "squared":
        truth, values = truth.ravel(), predicted.reshape(len(predicted), -1)
        weights = np.repeat(weights, len(truth) // len(rows))
        return lambda n: (
            validation.loss.by_row(truth, (n @ values + values) / (n.sum() + 1)) @ weights
        )
    flat = np.array([validation.errors(rows, each) for each in predicted])
    gram = flat @ flat.T
    return lambda n: (n @ gram @ n + 2 * n @ gram + gram.diagonal()) / (n.sum() + 1) ** 2


def _uncorrelation(chances: np.ndarray, truth: Any, weights: Any) -> Callable[..., np.ndarray]:
    """A booster that is stopped at its best AUC is timid, which a ranking should not mind."""
    both = np.cov(np.vstack([chances, truth]), aweights=weights)
    gram, shared, spread = both[:-1, :-1], both[-1, :-1], both[-1, -1]

    def losses(n: np.ndarray) -> np.ndarray:
        variance = n @ gram @ n + 2 * n @ gram + gram.diagonal()
        return 1 - (n @ shared + shared) / np.sqrt(np.maximum(variance * spread, 1e-30))

    return losses
