"""The windowed estimate of a rising arm that R-ed-UCB, R-less-UCB and R-UCBE share."""

from abc import abstractmethod
from array import array
from typing import Any

import numpy as np

from rising_select.schedulers._arms import Arms
from rising_select.schedulers._base import Policy, best_of
from rising_select.schedulers.published._settings import RangeCheck


class Rewards:
    """One arm's rewards x_1…x_n, kept so that any window is summed in O(1), at 8 bytes a pull."""

    def __init__(self) -> None:
        self._total = 0.0
        # Entry m is Σ_{l≤m} (m - l)·x_l, so entries m + 1 and m differ by x_1 + … + x_m.
        self._aged = array("d", [0.0, 0.0])

    def __len__(self) -> int:
        return len(self._aged) - 2

    def append(self, reward: float) -> None:
        self._total += reward
        self._aged.append(self._aged[-1] + self._total)

    def line(self, h: int) -> tuple[float, float]:
        """The level and slope of `proj(s) = level + (s - n)·slope`, for a window `1 ≤ h ≤ n/2`.

        proj(s) = (1/h) · Σ_{l=n-h+1..n} [x_l + (s - l)·(x_l - x_{l-h}) / h]
        """
        n = len(self)
        recent, recent_aged = self._sums(n - h, n)
        earlier, earlier_aged = self._sums(n - 2 * h, n - h)
        return recent / h + (recent_aged - earlier_aged) / h**2, (recent - earlier) / h**2

    def _sums(self, a: int, b: int) -> tuple[float, float]:
        """Σ x_l and Σ (b - l)·x_l over a < l ≤ b."""
        aged = self._aged
        before = aged[a + 1] - aged[a]
        return aged[b + 1] - aged[b] - before, aged[b] - aged[a] - (b - a) * before


class WindowPolicy(Policy):
    """Pull the largest `index()`. An arm with no window yet goes first, fewest pulls first."""

    def __init__(self, arms: Arms, settings: Any) -> None:
        """`settings` is the scheduler, with its `epsilon` and `sigma`."""
        super().__init__(arms)
        self.settings, self.epsilon = settings, settings.epsilon
        self.check_range = RangeCheck(settings, slack=6 * settings.sigma)
        self.rewards = [Rewards() for _ in range(len(arms))]
        self.n, self.h, self.level, self.slope, self.noise = np.zeros((5, len(arms)))

    def add_arm(self) -> None:
        self.rewards.append(Rewards())
        columns = [self.n, self.h, self.level, self.slope, self.noise]
        self.n, self.h, self.level, self.slope, self.noise = np.pad(columns, ((0, 0), (0, 1)))

    def observe(self, arm: int, reward: float) -> None:
        rewards = self.rewards[arm]
        rewards.append(reward)
        self.n[arm] = n = len(rewards)
        if h := int(self.epsilon * n):
            self.h[arm], self.noise[arm] = h, h**-1.5
            self.level[arm], self.slope[arm] = rewards.line(h)
        self.check_range(arm, reward)

    def choose(self, ready: np.ndarray) -> int:
        if np.count_nonzero(self.h) < len(ready) and (new := ready & (self.h == 0)).any():
            return best_of(-self.n, new)
        return best_of(self.index(), ready)

    @abstractmethod
    def index(self) -> np.ndarray:
        """The index of every arm; that of an arm with no window is not read."""

    def projection(self, s: float | np.ndarray) -> np.ndarray:
        """proj(s) of every arm."""
        return self.level + (s - self.n) * self.slope

    def width(self, s: float | np.ndarray) -> np.ndarray:
        """(s - n + h - 1) / sqrt(h³) of every arm: how far unit noise can move proj(s)."""
        return (s - 1 - self.n + self.h) * self.noise
