"""The best place to cut a binary classifier's scores, for a metric on labels."""

from typing import Any

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier

from rising_select._utils._clone import clone
from rising_select._utils._isolation import guarded
from rising_select.validation._label_metrics import counts_labels, score_counts
from rising_select.validation._validation import Validation

#: The first of these that a model has is cut, as in `FixedThresholdClassifier`.
CUT_METHODS = ("predict_proba", "decision_function")
#: A metric without a formula here is called for so many cuts, and so on around the best.
_TRIED_CUTS = 12


def best_threshold(validation: Validation, scores: np.ndarray) -> float:
    """Rows whose score reaches it get the second class. It lies midway between two scores."""
    order = np.argsort(scores, kind="stable")
    # Cuts have the scores' own width, since numpy compares in that.
    ranked = scores[order].astype(np.result_type(scores, np.float32))
    below = np.flatnonzero(ranked[1:] > ranked[:-1])  # the last row under each cut
    if not below.size:  # All rows get one class or the other.
        return _by_trial(validation, scores, float(scores[0]) + np.array([-1e-6, 1e-6]))
    cuts = (ranked[below] + ranked[below + 1]) / 2
    cuts = np.where(cuts > ranked[below], cuts, ranked[below + 1])
    parts, classes = validation.steering.parts, validation.classes
    if parts is None or not counts_labels(parts, classes):
        return _by_trial(validation, scores, cuts)
    with np.errstate(all="ignore"):
        values = np.nan_to_num(score_counts(parts, classes, _counts(validation, order, below)))
    best = np.flatnonzero(values == values.max())
    return float(cuts[best[len(best) // 2]])


def cut_at(scores: np.ndarray, threshold: float) -> np.ndarray:
    """Positions in the two classes."""
    return (scores >= float(threshold)).astype(np.int32)


def with_threshold(model: Any, threshold: float | None) -> Any:
    """A fitted model that predicts by this threshold. A clone of it trains afresh."""
    if threshold is None:
        return model
    wrapper = FixedThresholdClassifier(clone(model), threshold=threshold)
    first, second = model.classes_
    if second < first:  # as CatBoost's can be
        wrapper.pos_label = first
    wrapper.estimator_ = model
    for name in ("n_features_in_", "feature_names_in_"):
        if hasattr(model, name):
            setattr(wrapper, name, getattr(model, name))
    return wrapper


def _counts(validation: Validation, order: np.ndarray, below: np.ndarray) -> np.ndarray:
    """As `score_counts` takes them."""
    second, weights = validation.truth[order] == 1, validation.weights[order]
    missed, rejected = np.cumsum(weights * second), np.cumsum(weights * ~second)
    fn, tn = missed[below], rejected[below]
    tp, fp = missed[-1] - fn, rejected[-1] - tn
    return np.array([[tn, tp], [tn + fp, tp + fn], [tn + fn, tp + fp]])


def _by_trial(validation: Validation, scores: np.ndarray, cuts: np.ndarray) -> float:
    low, high = 0, len(cuts) - 1
    while True:
        tried = np.unique(np.linspace(low, high, _TRIED_CUTS).round().astype(int))
        with guarded(Warning):  # about a cut that leaves one class, say
            values = [validation.score({"predict": cut_at(scores, cut)}) for cut in cuts[tried]]
        best = int(np.nan_to_num(values, nan=-np.inf).argmax())
        if high - low < _TRIED_CUTS:
            return float(cuts[tried[best]])
        low, high = tried[max(best - 1, 0)], tried[min(best + 1, len(tried) - 1)]
