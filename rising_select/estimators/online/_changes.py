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
_FIRST_VALUES = 10  # with fewer the noise is hardly known, so only a far larger fall counts
#: The score of fewer rows is too skewed to test, and proves little in a race.
FEWEST_ROWS = 4
# An alarm takes this many scores at least, so that a bad one raises none.
_FEWEST_STEPS = 3
_LARGEST_STEP = _EVIDENCE / _FEWEST_STEPS + _FALLS[0] * 2 / 3
_DOUBT = 2.0  # the evidence from which a model may be spoiled
_WILD = 1e3
_SPARSE_BINS = 256
_NO_NUMBERS = np.zeros((1, 0))


class FallDetector:
    """Page's CUSUM test for a fall below the recent level, in units of the series' own noise."""

    def __init__(self, evidence: float = _EVIDENCE) -> None:
        self._enough, self._evidence = evidence, [0.0] * len(_FALLS)
        self._n, self._level = 0, 0.0
        self.noise = 0.0  # of one row
        self._total, self._n_rows = 0.0, 0
        # The latest values wait here, or a fall would pass for noise before it is proven.
        self._latest: deque[tuple[float, float]] = deque()

    def observe(self, value: float, n_rows: int = FEWEST_ROWS) -> bool:
        """Take the next value, and say whether the series has fallen."""
        self._total += value * n_rows
        self._n_rows += n_rows
        if self._n_rows < FEWEST_ROWS:
            return False
        value, root = self._total / self._n_rows, math.sqrt(self._n_rows)
        self._total, self._n_rows = 0.0, 0
        # The losses of a spoiled model say nothing of this one.
        if self._level < _WILD * value < 0:
            self._n, self.noise = 0, 0.0
            self._level, self._latest = 0.0, deque()
        self._latest.append((value, root))
        if len(self._latest) > _FEWEST_STEPS:
            self._absorb(*self._latest.popleft())
        if self._n >= (_FEWEST_STEPS if self.noise else _FIRST_VALUES):
            step = self._step(value, root)
            self._evidence = [
                max(evidence + size * (step - size / 2), 0)
                for evidence, size in zip(self._evidence, _FALLS, strict=True)
            ]
        return max(self._evidence) > self._enough

    @property
    def is_calm(self) -> bool:
        return max(self._evidence) < _DOUBT

    @property
    def is_steady(self) -> bool:
        return self._evidence[0] < _DOUBT

    @property
    def is_sudden(self) -> bool:
        """Whether the latest values alone would nearly prove a fall."""
        return self._n > 0 and sum(self._step(*each) for each in self._latest) > _EVIDENCE

    def _step(self, value: float, root: float) -> float:
        noise = max(self.noise, 1e-9 * abs(self._level), 1e-300)
        noise *= max(_FIRST_VALUES / self._n, 1) ** 2
        return min(max((self._level - value) * root / noise, -_LARGEST_STEP), _LARGEST_STEP)

    def _absorb(self, value: float, root: float) -> None:
        fall = (self._level - value) * root
        if self._n >= _FEWEST_STEPS and self.noise:  # One wild value must not blind the test.
            fall = min(max(fall, -10 * self.noise), 10 * self.noise)
        self._n += 1
        weight = 4 / (self._n + 3)
        self._level -= weight * fall / root
        if self._n > 1:
            self.noise = math.hypot(self.noise * math.sqrt(1 - weight), fall * math.sqrt(weight))
            self.noise *= self.noise > 1e-9 * abs(self._level)  # or it is only rounding


class _Familiarity:
    """How close a batch's column means are to those of the batches before it."""

    def __init__(self, means: np.ndarray) -> None:
        self._n, self._n_rows, self._centre, self._variance = 1, 1, means, np.zeros(len(means))

    def is_near(self, means: np.ndarray, n_rows: int) -> bool:
        if len(means) != len(self._centre) or self._n < _FIRST_VALUES:
            return True
        error = self._variance * (1 / n_rows + 1 / self._n_rows)
        surprise = np.nan_to_num((means - self._centre) ** 2 / error)
        return bool(surprise.mean() < 2 + 6 / math.sqrt(len(means)))

    def observe(self, means: np.ndarray, n_rows: int) -> float | None:
        if len(means) != len(self._centre):
            return None
        self._n_rows += n_rows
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
    """Both tests, on the rows since the last change."""

    def __init__(self, *, under_way: bool = False) -> None:
        # A race that reopens while a change is under way favours whoever adapts fastest. So it
        # reopens once more when the scores recover.
        self._recovery = FallDetector(_EVIDENCE / 2) if under_way else None
        self.scores, self._inputs = FallDetector(), FallDetector()
        self._familiarity: _Familiarity | None = None

    def alarm(self, score: float, rows: Batch) -> tuple[str, "Watch"] | None:
        """Take the leader's next score. If something has moved, say what, and give a new watch."""
        if self.scores.observe(score, rows.n_rows):
            return "scores", Watch(under_way=not self.scores.is_sudden)
        if self._recovery is not None and self._recovery.observe(-score, rows.n_rows):
            return "scores", Watch()
        with np.errstate(all="ignore"):
            if self._have_moved(_column_means(rows.X), rows.n_rows):
                return "inputs", Watch(under_way=not self._inputs.is_sudden)
        return None

    @np.errstate(all="ignore")
    def knows(self, rows: Batch) -> bool:
        """Whether nothing tells these inputs from the usual ones."""
        known = self._familiarity
        return known is None or known.is_near(_column_means(rows.X), rows.n_rows)

    def _have_moved(self, means: np.ndarray, n_rows: int) -> bool:
        if self._familiarity is None:
            if np.isfinite(means).any():
                self._familiarity = _Familiarity(np.where(np.isfinite(means), means, 0))
            return False
        familiarity = self._familiarity.observe(means, n_rows)
        # Its noise does not fall with the rows, so each value counts alike.
        return familiarity is not None and self._inputs.observe(
            familiarity, min(n_rows, FEWEST_ROWS)
        )


class Extremes:
    """Tells a batch whose numbers are of another order than any so far."""

    def __init__(self) -> None:
        self._marks = [0.0, 0.0]  # the largest sums of squares, of the inputs and of the targets

    def are_passed(self, batch: Batch, task: str | None) -> bool:
        is_wild = False
        for place, part in enumerate(batch[: 2 if task == "regressor" else 1]):
            if type(part) is list:
                continue
            is_plain = type(part) is np.ndarray and part.dtype.kind == "f"
            numbers = part if is_plain else part.data if sparse.issparse(part) else _numbers(part)
            size, mark = float(np.vdot(numbers, numbers)), self._marks[place]
            if size > mark:
                # A wild batch raises the mark only so far, or the next one would pass as usual.
                is_far = 0 < mark < size / _WILD**2
                self._marks[place], is_wild = 4 * mark if is_far else size, is_wild or is_far
        return is_wild


def _column_means(X: Any) -> np.ndarray:
    """Sparse columns share a few bins."""
    if sparse.issparse(X):
        X = X.tocsr()
        return np.bincount(X.indices % _SPARSE_BINS, X.data, _SPARSE_BINS) / X.shape[0]
    numbers = _numbers(X)
    return numbers.sum(axis=0) / len(numbers)


def _numbers(X: Any) -> np.ndarray:
    """The numeric columns; none for texts and dicts."""
    if hasattr(X, "iloc") and hasattr(X, "columns"):
        if not all(kind.kind in "biuf" for kind in X.dtypes):
            X = X.select_dtypes(["number", "bool"], "timedelta")
        return X.to_numpy(float, na_value=np.nan)
    if hasattr(X, "columns"):
        import narwhals.selectors

        X = narwhals.from_native(X).select(narwhals.selectors.numeric()).to_numpy()
    if not isinstance(X, np.ndarray) or X.dtype.kind not in "biuf" or not X.size:
        return _NO_NUMBERS
    return X.reshape(len(X), -1).astype(float, copy=False)
