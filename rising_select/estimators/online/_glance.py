"""A quick look at a batch's numbers, before any learner sees them."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rising_select.estimators.online._batches import Batch

_WILD = 1e3
_SPARSE_BINS = 256


class Glance(NamedTuple):
    means: np.ndarray
    #: The largest column mean, and the largest target.
    peaks: np.ndarray
    #: Its numbers are of another order than any so far.
    is_wild: bool
    #: That, or it has gaps, or text among its numbers.
    is_odd: bool


class Usual:
    """What the batches have been like."""

    def __init__(self) -> None:
        self._peaks, self._width = np.zeros(2), 0

    def glance(self, batch: Batch) -> Glance:
        means, y = _column_means(batch), batch.y
        targets = y if isinstance(y, np.ndarray) and y.dtype.kind in "if" else np.zeros(1)
        peaks = np.array([np.fmax.reduce(np.abs(means), initial=0.0), np.abs(targets).max()])
        is_wild = bool(self._wild(peaks).any())
        is_odd = is_wild or len(means) < self._width or not np.isfinite(means).all()
        return Glance(means, peaks, is_wild, is_odd)

    def note(self, glance: Glance) -> None:
        # A wild batch raises the mark only so far, or the next one would pass as usual.
        highest = np.maximum(self._peaks, np.nan_to_num(glance.peaks, posinf=0))
        self._peaks = np.where(self._wild(glance.peaks), 2 * self._peaks, highest)
        self._width = max(self._width, len(glance.means))

    def _wild(self, peaks: np.ndarray) -> np.ndarray:
        return (peaks / _WILD > self._peaks) & (self._peaks > 0)


def _column_means(batch: Batch) -> np.ndarray:
    """Of the numeric columns; none for texts and dicts. Sparse columns share a few bins."""
    X: Any = batch.X
    if sparse.issparse(X):
        X = X.tocsr()
        return np.bincount(X.indices % _SPARSE_BINS, X.data, _SPARSE_BINS) / X.shape[0]
    if hasattr(X, "iloc") and hasattr(X, "columns"):
        X = X.select_dtypes(["number", "bool"], "timedelta").to_numpy(float, na_value=np.nan)
    elif hasattr(X, "columns"):
        import narwhals.selectors

        X = narwhals.from_native(X).select(narwhals.selectors.numeric()).to_numpy()
    try:
        X = np.asarray(X)
    except ValueError:  # rows of unequal length
        return np.zeros(0)
    if X.dtype.kind not in "biuf" or not X.size:
        return np.zeros(0)
    with np.errstate(all="ignore"):
        return X.reshape(len(X), -1).mean(axis=0, dtype=float)
