"""Greedy ensemble selection with replacement (Caruana et al., 2004)."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics

from rising_select._utils._compat import metric_of
from rising_select._utils._isolation import guarded
from rising_select.training._threshold import best_threshold
from rising_select.training._validation import Validation

STEPS = 25
Responses = Mapping[int, np.ndarray]


class Blend(NamedTuple):
    #: By candidate, the largest first. They add up to 1.
    weights: dict[int, float]
    score: float
    threshold: float | None


def pick(validation: Validation, responses: Responses) -> list[int]:
    """Candidates, with repeats, whose mean has a low loss. The first of `responses` opens the list.

    The loss is smooth whatever the metric, since accuracy or AUC would fit the weights to noise.
    """
    candidates = list(responses)
    losses = _losses(validation, list(responses.values()))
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


def weights_of(picked: list[int]) -> dict[int, float]:
    return {each: count / len(picked) for each, count in Counter(picked).most_common()}


def choose(validation: Validation, responses: Responses, *, cuts: bool) -> Blend:
    """The longest start of `pick` that the race's own metric likes no less than its first model."""

    def judged(picked: list[int]) -> Blend:
        weights = weights_of(picked)
        mean = np.average([responses[each] for each in weights], 0, list(weights.values()))
        if validation.classes is not None:
            mean /= mean.sum(axis=1, keepdims=True)
        threshold = best_threshold(validation, mean[:, 1]) if cuts else None
        with guarded(Warning):  # The race has shown them.
            return Blend(weights, validation.score(mean, threshold), threshold)

    picked = pick(validation, responses)
    alone = judged(picked[:1])
    blends = (judged(picked[:size]) for size in range(len(picked), 1, -1))
    return next((blend for blend in blends if blend.score >= alone.score), alone)


def _losses(validation: Validation, responses: list[np.ndarray]) -> Callable[..., np.ndarray]:
    """From how often each candidate is in the mean, the loss with each added once more."""
    truth, metric = validation.truth, metric_of(validation.scorer)
    weights = (validation.weights / validation.weights.sum()).astype(np.float32)
    if metric is metrics.log_loss:
        hits = np.array([each[np.arange(len(truth)), truth] for each in responses], np.float32)
        return lambda n: -np.log((n @ hits + hits) / (n.sum() + 1) + 1e-7) @ weights
    if metric is metrics.roc_auc_score and len(validation.classes) == 2:
        return _uncorrelation(np.array([each[:, 1] for each in responses]), truth, weights)
    if validation.classes is not None:
        truth = truth[:, None] == np.arange(len(validation.classes))
    errors = np.array([each - truth for each in responses], float)
    if metric in (metrics.mean_absolute_error, metrics.median_absolute_error) and errors.ndim == 2:
        return lambda n: np.abs(n @ errors + errors) @ weights / (n.sum() + 1)
    errors = errors.reshape(len(responses), len(truth), -1) * np.sqrt(weights)[:, None]
    flat = errors.reshape(len(responses), -1)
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
