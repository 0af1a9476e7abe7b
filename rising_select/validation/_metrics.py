"""Common metrics without input checks. Each follows scikit-learn's order of operations.

A function gets the validation targets, a 1-D or 2-D response, and weights or None. For the
metrics in `BY_CODE` the targets are positions in the classes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.integrate import trapezoid
from scipy.special import xlogy
from sklearn import metrics

Metric = Callable[[np.ndarray, np.ndarray, Any], Any]


def as_floats(*arrays: Any) -> list[Any]:
    """In the widest floating type among them, as scikit-learn does. Whole numbers overflow."""
    floating = {each.dtype for each in arrays if each is not None and each.dtype.kind == "f"}
    dtype = max(floating, default=np.float64)
    return [None if each is None else each.astype(dtype, copy=False) for each in arrays]


def _mean(values: np.ndarray, weights: Any) -> Any:
    is_plain = weights is None and values.dtype in (bool, float)
    return values.sum() / len(values) if is_plain else np.average(values, weights=weights)


def _accuracy(codes: np.ndarray, predicted: np.ndarray, weights: Any) -> Any:
    return _mean(codes == predicted, weights)


def _squared_error(y: np.ndarray, predicted: np.ndarray, weights: Any) -> Any:
    return _mean((y - predicted) ** 2, weights)


def _root_squared_error(y: np.ndarray, predicted: np.ndarray, weights: Any) -> Any:
    return np.sqrt(_squared_error(y, predicted, weights))


def _absolute_error(y: np.ndarray, predicted: np.ndarray, weights: Any) -> Any:
    return _mean(np.abs(predicted - y), weights)


def _r2(y: np.ndarray, predicted: np.ndarray, weights: Any) -> Any:
    scale = 1.0 if weights is None else weights
    spread = np.sum(scale * (y - _mean(y, weights)) ** 2)
    return 1 - np.sum(scale * (y - predicted) ** 2) / spread


def _log_loss(codes: np.ndarray, proba: np.ndarray, weights: Any) -> Any:
    if proba.shape[1] == 2:
        chance = np.where(codes == 1, proba[:, 1], 1 - proba[:, 1])
    else:
        chance = proba[np.arange(len(codes)), codes]
    eps = np.finfo(proba.dtype).eps
    return _mean(-xlogy(1, np.clip(chance, eps, 1 - eps)), weights)


def _roc_auc(codes: np.ndarray, response: np.ndarray, weights: Any) -> Any:
    scores = response if response.ndim == 1 else response[:, 1]
    # The order within ties changes only the rounding of weighted sums.
    order = np.argsort(scores, kind=None if weights is None else "stable")[::-1]
    ends = np.r_[np.flatnonzero(np.diff(scores[order])), len(order) - 1]
    hits, scale = codes[order], 1.0 if weights is None else weights[order]
    true, false = np.cumsum(hits * scale)[ends], np.cumsum((1 - hits) * scale)[ends]
    if len(ends) > 2:
        corners = np.r_[True, np.logical_or(np.diff(false, 2), np.diff(true, 2)), True]
        true, false = true[corners], false[corners]
    return trapezoid(np.r_[0, true] / true[-1], np.r_[0, false] / false[-1])


BY_VALUE: dict[Any, Metric] = {
    metrics.mean_squared_error: _squared_error,
    metrics.root_mean_squared_error: _root_squared_error,
    metrics.mean_absolute_error: _absolute_error,
    metrics.r2_score: _r2,
}
BY_CODE: dict[Any, Metric] = {
    metrics.accuracy_score: _accuracy,
    metrics.log_loss: _log_loss,
    metrics.roc_auc_score: _roc_auc,
}
