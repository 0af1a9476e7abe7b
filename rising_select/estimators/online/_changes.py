"""Noticing that a stream has changed, from the served scores or from the inputs."""

import math
from collections import deque
from typing import Any

import numpy as np
from scipy import sparse

from rising_select.estimators.online._batches import Batch

# Falls to look for, in standard deviations. The small one takes longer to show.
_FALLS = (1.0, 0.25)
_EVIDENCE = 10.0  # the log of the likelihood ratio that raises an alarm
_FIRST_VALUES = 10  # these only set the level and the noise
# An alarm takes this many batches at least, so that a bad one raises none.
_FEWEST_STEPS = 3
_LARGEST_STEP = _EVIDENCE / _FEWEST_STEPS + _FALLS[0] * 2 / 3
_WILD = 1e3
_SPARSE_BINS = 256


class FallDetector:
    """Page's CUSUM test for a fall below the recent level, in units of the series' own noise."""

    def __init__(self, stretch: int = 1, evidence: float = _EVIDENCE) -> None:
        """It tests means of `stretch` values, since the scores of a row or two are too skewed."""
        self._stretch = stretch
        self._group: list[float] = []
        self._enough, self._evidence = evidence, [0.0] * len(_FALLS)
        self._n, self._level, self._noise = 0, 0.0, 0.0
        # The latest values wait here, or a fall would pass for noise before it is proven.
        self._latest: deque[float] = deque()

    def observe(self, value: float) -> bool:
        """Take the next value, and say whether the series has fallen."""
        self._group.append(value)
        if len(self._group) < self._stretch:
            return False
        value, self._group = sum(self._group) / self._stretch, []
        self._latest.append(value)
        if len(self._latest) > _FEWEST_STEPS:
            self._absorb(self._latest.popleft())
        if self._n >= _FIRST_VALUES:
            self._evidence = [
                max(evidence + size * (self._step(value) - size / 2), 0)
                for evidence, size in zip(self._evidence, _FALLS, strict=True)
            ]
        return max(self._evidence) > self._enough

    @property
    def is_sudden(self) -> bool:
        """Whether the latest values alone would nearly prove a fall."""
        return sum(map(self._step, self._latest)) > _EVIDENCE

    def _step(self, value: float) -> float:
        noise = max(self._noise, 1e-9 * abs(self._level), 1e-300)
        return min(max((self._level - value) / noise, -_LARGEST_STEP), _LARGEST_STEP)

    def _absorb(self, value: float) -> None:
        fall = self._level - value
        if self._n >= _FEWEST_STEPS and self._noise:  # One wild value must not blind the test.
            fall = min(max(fall, -10 * self._noise), 10 * self._noise)
        self._n += 1
        weight = 4 / (self._n + 3)
        self._level -= weight * fall
        if self._n > 1:
            self._noise = math.hypot(self._noise * math.sqrt(1 - weight), fall * math.sqrt(weight))


class _Familiarity:
    """How close a batch's column means are to those of the batches before it."""

    def __init__(self, means: np.ndarray) -> None:
        self._n, self._centre, self._variance = 1, means, np.zeros(len(means))

    def observe(self, means: np.ndarray, n_rows: int) -> float | None:
        if len(means) != len(self._centre):
            return None
        shift = np.where(np.isfinite(means), means - self._centre, 0)
        squares = n_rows * shift**2
        surprise = np.minimum(squares / np.maximum(self._variance, 1e-300), _WILD)
        # A wild cell would otherwise move its column's centre and spread for good.
        kept = np.where((surprise < _WILD) | (self._variance == 0), 1.0, 0.0)
        self._variance += kept * (squares - self._variance) / self._n
        self._n += 1
        self._centre = self._centre + kept * shift / self._n
        return -math.log1p(surprise.mean())


class Watch:
    """Both tests, on the batches since the last change."""

    def __init__(self, stretch: int) -> None:
        self._stretch, self._peak = stretch, 0.0
        self._restart()

    def _restart(self, *, under_way: bool = False) -> None:
        # A race that reopens while a change is under way favours whoever adapts fastest. So it
        # reopens once more when the scores recover.
        self._recovery = FallDetector(self._stretch, _EVIDENCE / 2) if under_way else None
        self._scores, self._inputs = FallDetector(self._stretch), FallDetector(self._stretch)
        self._familiarity: _Familiarity | None = None

    def is_wild(self, means: np.ndarray) -> bool:
        """Whether a batch's numbers are of another order than any so far."""
        return _peak(means) > _WILD * self._peak > 0

    def observe(self, served: float | None, means: np.ndarray, n_rows: int) -> str | None:
        """What has changed with this batch, if anything: "scores" or "inputs"."""
        # A wild batch raises the mark only so far, or the next one would pass as usual.
        self._peak = 2 * self._peak if self.is_wild(means) else max(self._peak, _peak(means))
        if served is not None and self._scores.observe(served):
            self._restart(under_way=not self._scores.is_sudden)
            return "scores"
        if served is not None and self._recovery is not None and self._recovery.observe(-served):
            self._restart()
            return "scores"
        if self._inputs_moved(means, n_rows):
            self._restart(under_way=not self._inputs.is_sudden)
            return "inputs"
        return None

    def _inputs_moved(self, means: np.ndarray, n_rows: int) -> bool:
        if self._familiarity is None:
            if len(means) and np.isfinite(means).any():
                self._familiarity = _Familiarity(np.where(np.isfinite(means), means, 0))
            return False
        with np.errstate(all="ignore"):
            familiarity = self._familiarity.observe(means, n_rows)
        return familiarity is not None and self._inputs.observe(familiarity)


def column_means(batch: Batch) -> np.ndarray:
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


def _peak(means: np.ndarray) -> float:
    return float(np.fmax.reduce(np.abs(means), initial=0.0))
