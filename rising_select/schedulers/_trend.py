"""Each arm's level, rise and noise, from a few numbers that do not grow with its pulls."""

import math
from dataclasses import dataclass

import numpy as np

RISE_ERROR = 4.86  # the standard error of `rise`, in units of noise / sqrt(n)
_LARGEST = 1e250  # leaves room to extrapolate without overflow


@dataclass(slots=True)
class _Curve:
    """Running means that weigh pull l by about l³ (`level`) and by l (`lagging`)."""

    n: int = 0
    level: float = 0.0
    lagging: float = 0.0
    noise: float = 0.0
    last: float = 0.0
    repeats: int = 0  # how many rewards the latest pull has
    latest: float = 0.0  # their mean
    high: float = -math.inf
    low: float = math.inf  # since n was last a power of two
    low_before: float = math.inf  # in the doubling before that

    def add(self, reward: float) -> None:
        reward = self._tamed(reward)
        self.repeats, self.latest = 1, reward
        n = self.n = self.n + 1
        self.level += 4 / (n + 3) * (reward - self.level)
        self.lagging += 2 / (n + 1) * (reward - self.lagging)
        if n > 1:
            # Differences of neighbours cancel the curve and leave the noise.
            kept = self.noise * math.sqrt(1 - 2 / n)
            self.noise = math.hypot(kept, (reward - self.last) / math.sqrt(n))
        if n.bit_count() == 1:
            self.low_before, self.low = self.low, math.inf
        self.last, self.high, self.low = reward, max(self.high, reward), min(self.low, reward)

    def revise(self, reward: float) -> None:
        """Average in another reward for the latest pull."""
        reward = self._tamed(reward)
        self.repeats += 1
        change = (reward - self.latest) / self.repeats
        self.latest += change
        self.level += 4 / (self.n + 3) * change
        self.lagging += 2 / (self.n + 1) * change
        self.high, self.low = max(self.high, reward), min(self.low, reward)

    def _tamed(self, reward: float) -> float:
        reward = min(max(reward, -_LARGEST), _LARGEST)
        if self.n >= 8 and self.swing > 0:
            # One wild row under a squared error must not bury a good arm for ever.
            return max(reward, self.level - 3 * self.swing)
        return reward

    @property
    def swing(self) -> float:
        """From the lowest recent reward up to the highest of all."""
        return self.high - min(self.low, self.low_before)

    @property
    def rise(self) -> float:
        """The slope times n; 0 if it falls."""
        if self.n < 2:
            return 0.0
        # The two means are centred 2(n - 1)/15 pulls apart.
        slope = (self.level - self.lagging) * 7.5 / (self.n - 1)
        # A dreadful start lingers in `lagging` long after the curve has stopped rising.
        return min(max(slope * self.n, 0.0), 3 * self.swing)


class Trends:
    """Arrays with one entry per arm: `n` rewards seen, and their `level`, `rise` and `noise`."""

    def __init__(self, n_arms: int) -> None:
        self._curves = [_Curve() for _ in range(n_arms)]
        self.n, self.level, self.rise, self.noise = (np.zeros(n_arms) for _ in range(4))

    def add_arm(self) -> None:
        self._curves.append(_Curve())
        self.n, self.level, self.rise, self.noise = (
            np.append(column, 0.0) for column in (self.n, self.level, self.rise, self.noise)
        )

    def observe(self, arm: int, reward: float, *, again: bool = False) -> None:
        """Take the arm's next reward, or `again` one of an arm that has not changed since."""
        curve = self._curves[arm]
        (curve.revise if again else curve.add)(reward)
        self.n[arm], self.level[arm] = curve.n, curve.level
        self.rise[arm], self.noise[arm] = curve.rise, curve.noise

    def forget(self, arm: int) -> None:
        self._curves[arm] = _Curve()
        self.n[arm] = self.level[arm] = self.rise[arm] = self.noise[arm] = 0

    def leading_noise(self, among: np.ndarray) -> float:
        """The noise of the arm with the best level. One that diverged cannot inflate it."""
        return float(self.noise[self.top(self.level, among)])

    def top(self, values: np.ndarray, among: np.ndarray) -> int:
        """The arm in the mask `among` with the largest value; in a tie, the least pulled."""
        values = np.where(among, values, -np.inf)
        arm = int(values.argmax())
        # Values within rounding count as tied, or shifting all scores could reorder them.
        rounding = 1e-13 * abs(values[arm]) + 1e-9 * self.noise[arm]
        tied = (values >= values[arm] - rounding).nonzero()[0]
        return arm if len(tied) == 1 else int(tied[self.n[tied].argmin()])

    def best_now(self, among: np.ndarray) -> int:
        """The arm in `among` to rely on: the best level, less a margin for its uncertainty."""
        if not (scored := among & (self.n > 0)).any():
            return int(among.argmax())
        margin = 0.6 * self.leading_noise(scored) / np.sqrt(np.maximum(self.n, 1))
        return self.top(self.level - margin, scored)
