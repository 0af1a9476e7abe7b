"""Metrics that count labels, without input checks and in scikit-learn's order of operations."""

from typing import Any

import numpy as np
from sklearn import metrics

from rising_select._utils._compat import ScorerParts

_SHARES = (metrics.f1_score, metrics.precision_score, metrics.recall_score)
#: Their table has a cell for each pair of classes.
_MOST_CLASSES = 256


def counts_labels(parts: ScorerParts, classes: np.ndarray) -> bool:
    """Whether `score_labels` knows this scorer."""
    if len(classes) > _MOST_CLASSES or parts.methods != ("predict",):
        return False
    if parts.metric in (metrics.balanced_accuracy_score, metrics.matthews_corrcoef):
        return not parts.options
    if parts.metric not in _SHARES or parts.options.keys() - {"average", "pos_label"}:
        return False
    if (average := parts.options.get("average", "binary")) == "binary":
        return len(classes) == 2 and parts.options.get("pos_label", 1) in classes.tolist()
    return average in ("micro", "macro", "weighted")


def score_labels(
    parts: ScorerParts, classes: np.ndarray, true: np.ndarray, predicted: np.ndarray, weights: Any
) -> float:
    """Labels are positions in `classes`. NaN where scikit-learn would warn, as of 0 / 0."""
    n = len(classes)
    table = np.bincount(true * n + predicted, weights, n * n).reshape(n, n).astype(float)
    # Summed from the rows and not from the table, for the same rounding of weights.
    n_true, n_predicted = (np.bincount(each, weights, n) for each in (true, predicted))
    hits = np.diag(table)
    with np.errstate(all="ignore"):
        if parts.metric is metrics.matthews_corrcoef:
            return parts.sign * _matthews(table)
        if parts.metric is metrics.balanced_accuracy_score:
            return parts.sign * float(np.mean((hits / table.sum(axis=1))[_seen(true, predicted)]))
        average, chosen = parts.options.get("average", "binary"), _seen(true, predicted)
        if average == "binary":
            chosen = np.array([classes.tolist().index(parts.options.get("pos_label", 1))])
        counts = np.array([hits, n_true, n_predicted])[:, chosen]
        if average == "micro":
            counts = np.array([[each.sum()] for each in counts])
        return parts.sign * _share(parts.metric, *counts, weighted=average == "weighted")


def _seen(true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(np.concatenate([true, predicted])))


def _share(metric: Any, hits: Any, n_true: Any, n_predicted: Any, *, weighted: bool) -> float:
    if metric is metrics.f1_score:
        by_class = 2 * hits / (n_true + n_predicted)
    else:
        by_class = hits / (n_true if metric is metrics.recall_score else n_predicted)
    return float((by_class * n_true).sum() / n_true.sum() if weighted else by_class.mean())


def _matthews(table: np.ndarray) -> float:
    true, predicted = table.sum(axis=1), table.sum(axis=0)
    total = predicted.sum()
    spreads = (total**2 - predicted @ predicted) * (total**2 - true @ true)
    return float((np.trace(table) * total - true @ predicted) / np.sqrt(spreads))
