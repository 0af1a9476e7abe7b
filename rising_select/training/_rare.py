"""Metrics on class scores, where the validation rows and the model hold different classes."""

import inspect
from typing import Any

import numpy as np
from sklearn import metrics

from rising_select._utils._compat import ScorerParts
from rising_select._utils._rows import encode

#: They compare the rows of a class with the others, so they need two classes.
RANKING_METRICS = (metrics.roc_auc_score, metrics.average_precision_score)
CHANCE = 0.5


def score_despite_missing(
    parts: ScorerParts, y: Any, present: Any, response: Any, classes: Any, params: dict[str, Any]
) -> float | None:
    """The score of rows with the classes `present`; None where the public scorer serves."""
    metric, options = parts.metric, {**parts.options, **params}
    if not (isinstance(present, np.ndarray) and isinstance(classes, np.ndarray)):
        return None
    if "labels" in options or np.array_equal(present, np.sort(classes)):
        return None
    if metric in RANKING_METRICS and len(present) < 2:
        return parts.sign * CHANCE
    if np.shape(response)[1:] != (len(classes),):
        return None
    labels = np.union1d(classes, present)
    is_chance = "predict_proba" in parts.methods and np.allclose(np.sum(response, axis=1), 1)
    padded = np.full((len(response), len(labels)), 0 if is_chance else np.min(response) - 1.0)
    padded = padded.astype(response.dtype)
    padded[:, encode(classes, labels)] = response
    if metric in RANKING_METRICS and options.get("multi_class") != "ovo":
        # Each class that is there against the rest.
        is_of = encode(y, present)[:, None] == np.arange(len(present))
        options = {name: options[name] for name in options.keys() - {"multi_class", "pos_label"}}
        return parts.sign * metric(is_of, padded[:, encode(present, labels)], **options)
    if "labels" not in inspect.signature(metric).parameters:
        return None
    padded = padded[:, 1] if len(labels) == 2 else padded
    return parts.sign * metric(y, padded, **options, labels=labels)
