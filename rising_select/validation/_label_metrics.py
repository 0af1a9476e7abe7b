"""Metrics that count labels, without input checks and in scikit-learn's order of operations."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics

from rising_select._utils._compat import ScorerParts

_PLAIN = (metrics.accuracy_score, metrics.balanced_accuracy_score, metrics.matthews_corrcoef)
_SHARES = (metrics.f1_score, metrics.fbeta_score, metrics.precision_score, metrics.recall_score)
#: Their table has a cell for each pair of classes.
_MOST_CLASSES = 256


def counts_labels(parts: ScorerParts, classes: np.ndarray) -> bool:
    """Whether the functions here know this scorer."""
    is_known = parts.methods == ("predict",) and parts.metric in (*_PLAIN, *_SHARES)
    if not is_known or len(classes) > _MOST_CLASSES:
        return False
    if parts.metric in _PLAIN or parts.options.keys() - {"average", "beta", "pos_label"}:
        return not parts.options
    if (average := parts.options.get("average", "binary")) == "binary":
        return len(classes) == 2 and parts.options.get("pos_label", 1) in classes.tolist()
    return average in ("micro", "macro", "weighted")


def score_labels(
    parts: ScorerParts, classes: np.ndarray, true: np.ndarray, predicted: np.ndarray, weights: Any
) -> float:
    """Labels are positions in `classes`. NaN where scikit-learn would warn, as of 0 / 0."""
    n = len(classes)
    table = np.bincount(true * n + predicted, weights, n * n).reshape(n, n).astype(float)
    totals = [table.sum(axis=1), table.sum(axis=0)]
    if parts.metric in _SHARES:  # They sum weights by row, which rounds otherwise.
        totals = [np.bincount(each, weights, n) for each in (true, predicted)]
    counts = np.array([np.diag(table), *totals])
    seen = np.flatnonzero(np.bincount(np.concatenate([true, predicted])))
    with np.errstate(all="ignore"):
        return float(score_counts(parts, classes[seen], counts[:, seen]))


def score_counts(parts: ScorerParts, classes: np.ndarray, counts: np.ndarray) -> Any:
    """`counts` has the right, the true and the predicted rows of each class, for any many cuts."""
    metric, average = parts.metric, parts.options.get("average", "binary")
    hits, true, predicted = counts
    if metric is metrics.matthews_corrcoef:
        total = predicted.sum(axis=0)
        dot: Any = np.dot if hits.ndim == 1 else partial(np.einsum, "ij,ij->j")
        spreads = (total**2 - dot(predicted, predicted)) * (total**2 - dot(true, true))
        return parts.sign * (hits.sum(axis=0) * total - dot(true, predicted)) / np.sqrt(spreads)
    if metric is metrics.accuracy_score or average == "micro":
        hits, true, predicted = counts.sum(axis=1, keepdims=True)
    elif metric in _SHARES and average == "binary":
        hits, true, predicted = counts[:, classes == parts.options.get("pos_label", 1)]
    if metric in (metrics.f1_score, metrics.fbeta_score):
        lean = parts.options.get("beta", 1.0) ** 2
        by_class = (1 + lean) * hits / (lean * true + predicted)
    else:
        by_class = hits / (predicted if metric is metrics.precision_score else true)
    weights = true if average == "weighted" else np.ones(by_class.shape)
    return parts.sign * (by_class * weights).sum(axis=0) / weights.sum(axis=0)
