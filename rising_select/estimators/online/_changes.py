"""Noticing that a stream has changed, from the served scores or from the inputs."""

import math
from collections import deque

import numpy as np

# Falls to look for, in standard deviations. The small one takes longer to show.
_FALLS = (1.0, 0.25)
_EVIDENCE = 10.0  # the log of the likelihood ratio that raises an alarm
_FIRST_VALUES = 10  # with fewer the noise is hardly known, so only a far larger fall counts
#: The score of fewer rows is too skewed to test, and proves little in a race.
FEWEST_ROWS = 4
# An alarm takes this many batches at least, so that a bad one raises none.
_FEWEST_STEPS = 3
_LARGEST_STEP = _EVIDENCE / _FEWEST_STEPS + _FALLS[0] * 2 / 3
_WILD = 1e3


class FallDetector:
    """Page's CUSUM test for a fall below the recent level, in units of the series' own noise."""

    def __init__(self, evidence: float = _EVIDENCE) -> None:
        self._enough, self._evidence = evidence, [0.0] * len(_FALLS)
        self._n, self._level, self._noise = 0, 0.0, 0.0
        self._total, self._n_rows = 0.0, 0
        # The latest values wait here, or a fall would pass for noise before it is proven.
        self._latest: deque[float] = deque()

    def observe(self, value: float, n_rows: int = FEWEST_ROWS) -> bool:
        """Take the next value, and say whether the series has fallen."""
        self._total += value * n_rows
        self._n_rows += n_rows
        if self._n_rows < FEWEST_ROWS:
            return False
        value, self._total, self._n_rows = self._total / self._n_rows, 0.0, 0
        # The losses of a spoiled model say nothing of this one.
        if self._level < _WILD * value < 0:
            self._n, self._noise = 0, 0.0
            self._level, self._latest = 0.0, deque()
        self._latest.append(value)
        if len(self._latest) > _FEWEST_STEPS:
            self._absorb(self._latest.popleft())
        if self._n >= (_FEWEST_STEPS if self._noise else _FIRST_VALUES):
            step = self._step(value)
            self._evidence = [
                max(evidence + size * (step - size / 2), 0)
                for evidence, size in zip(self._evidence, _FALLS, strict=True)
            ]
        return max(self._evidence) > self._enough

    @property
    def is_sudden(self) -> bool:
        """Whether the latest values alone would nearly prove a fall."""
        return self._n > 0 and sum(map(self._step, self._latest)) > _EVIDENCE

    def _step(self, value: float) -> float:
        noise = max(self._noise, 1e-9 * abs(self._level), 1e-300)
        noise *= max(_FIRST_VALUES / self._n, 1) ** 2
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

    def __init__(self) -> None:
        self._restart()

    def _restart(self, *, under_way: bool = False) -> None:
        # A race that reopens while a change is under way favours whoever adapts fastest. So it
        # reopens once more when the scores recover.
        self._recovery = FallDetector(_EVIDENCE / 2) if under_way else None
        self._scores, self._inputs = FallDetector(), FallDetector()
        self._familiarity: _Familiarity | None = None

    def scored(self, score: float, n_rows: int) -> bool:
        """Take the leader's next score, and say whether its scores have moved."""
        if self._scores.observe(score, n_rows):
            self._restart(under_way=not self._scores.is_sudden)
            return True
        if self._recovery is not None and self._recovery.observe(-score, n_rows):
            self._restart()
            return True
        return False

    def shown(self, means: np.ndarray, n_rows: int) -> bool:
        """Take a batch's column means, and say whether the inputs have moved."""
        if self._familiarity is None:
            if np.isfinite(means).any():
                self._familiarity = _Familiarity(np.where(np.isfinite(means), means, 0))
            return False
        with np.errstate(all="ignore"):
            familiarity = self._familiarity.observe(means, n_rows)
        if moved := familiarity is not None and self._inputs.observe(familiarity, n_rows):
            self._restart(under_way=not self._inputs.is_sudden)
        return moved
