"""R-ed-UCB fitted to a stream: cumulative reward, no horizon, and no noise level to set."""

import math
from dataclasses import dataclass

import numpy as np

from rising_select.schedulers._arms import Arms
from rising_select.schedulers._base import Policy, Scheduler, best_of
from rising_select.schedulers._trend import RISE_ERROR, Trends

_FIRST_PULLS = 3
#: An arm that is this many times the noise behind the best, and as much noisier, has diverged.
_CLIFF = 1e6


@dataclass(frozen=True)
class OnlineRedUCB(Scheduler):
    """Aim at the sum of all scores, on a stream of unknown length. Its name is ``"online"``.

    It needs no budget, its memory does not grow with the units, and shifting or positively
    scaling all scores changes no decision. The regret bound of `RedUCB` does not cover it.

    Notes
    -----
    Each of the K arms gets three pulls, and then the largest index goes. An arm with n pulls
    has a `level` (a mean of its rewards that favours late ones) and a `rise` (their slope,
    times n). σ is the noise of the arm with the best level, and `se` the standard error of
    `rise`. The stream is taken to be half over in round t::

        index = level + 2·rise·(1 - sqrt(n/2t)) + 3σ·sqrt(ln(t)/n) + line
        line  = (rise + 2·se)·(2t/n - 1)                    if n < quota
                max(rise - 2·se, 0)·min(2t/n - 1, n/50)     otherwise
        quota = 2t/K³ · t/(t + 2000)

    The second term follows a flattening curve, and the third is the usual bonus. `line` finds
    arms that rise slowly and for long. It is as hopeful as R-ed-UCB within a quota of pulls,
    and beyond it credits only a rise that stands out from the noise.

    Examples
    --------
    >>> from rising_select import Race
    >>> limits = [0.6, 0.9, 0.7]
    >>> race = Race(3, scheduler="online")
    >>> for _ in range(200):
    ...     arm = race.ask()
    ...     race.tell(arm, limits[arm] - 0.3 / (race.pulls[arm] + 1))
    >>> int(race.pulls.argmax())
    1
    """

    def _start(self, arms: Arms, rng: np.random.Generator) -> Policy:
        return _Policy(arms, Trends(len(arms)))


@dataclass(frozen=True)
class WatchedRedUCB(Scheduler):
    """`OnlineRedUCB` for a driver that keeps `trends` itself, and trains the leader anyway.

    Those ahead of the leader train beside it. A near rival that misses batches never catches up,
    so the leader's index is halfway down to its level.
    """

    trends: Trends
    #: Whether several arms may train at once.
    shares: bool = True

    def _start(self, arms: Arms, rng: np.random.Generator) -> Policy:
        return _WatchedPolicy(arms, self.trends, self.shares)


class _Policy(Policy):
    def __init__(self, arms: Arms, trends: Trends) -> None:
        super().__init__(arms)
        self.trends = trends

    def add_arm(self) -> None:
        self.trends.add_arm()

    def observe(self, arm: int, reward: float) -> None:
        self.trends.observe(arm, reward)

    def choose(self, ready: np.ndarray) -> int:
        trends = self.trends
        if np.count_nonzero(new := ready & (trends.n < _FIRST_PULLS)):
            return best_of(-trends.n, new)
        return trends.top(self._index(trends.leading_noise(ready)), ready)

    def _index(self, sigma: float) -> np.ndarray:
        t, n, rise = self.arms.round, np.maximum(self.trends.n, 1), self.trends.rise
        root = np.sqrt(n)
        growth = rise * (2 - root * math.sqrt(2 / t))
        bonus = 3 * sigma * math.sqrt(math.log(t)) / root

        reach, two_errors = 2 * t / n - 1, 2 * RISE_ERROR / root
        hopeful = (rise + two_errors * sigma) * reach
        proven = np.maximum(rise - two_errors * np.maximum(self.trends.noise, sigma), 0)
        quota = 2 * t / int(np.count_nonzero(self.arms.alive)) ** 3 * t / (t + 2000)
        line = np.where(n < quota, hopeful, proven * np.minimum(reach, n / 50))
        level, hope = self.trends.level, growth + bonus + line
        # The swings of an exploding loss would otherwise pass for the steepest rise of all.
        behind = np.minimum(level[self.arms.alive].max() - level, self.trends.noise)
        return np.where(behind / _CLIFF > (sigma or math.inf), level, level + hope)


class _WatchedPolicy(_Policy):
    def __init__(self, arms: Arms, trends: Trends, shares: bool) -> None:
        super().__init__(arms, trends)
        self.shares = shares

    def observe(self, arm: int, reward: float) -> None:
        """The driver has put it in the trends."""

    def _index(self, sigma: float) -> np.ndarray:
        index = super()._index(sigma)
        if self.shares:
            best = self.trends.best_now(self.arms.alive)
            index[best] = (index[best] + self.trends.level[best]) / 2
        return index
