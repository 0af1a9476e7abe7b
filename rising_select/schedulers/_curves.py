"""What the curves of a race show: about each arm, and about how all of them rise."""

import math
from array import array
from bisect import bisect_right, insort
from typing import NamedTuple

import numpy as np

#: Scores closer than this many spreads are tied, so that rounding decides nothing.
TIED = 1e-6
#: A rise of fewer spreads than this is no rise.
_FLAT = 0.001
#: A decline is clear once it has lasted this many pulls, and a quarter of all the arm's pulls,
_PATIENCE = 5
#: and is this many times deeper than the curve's mean step against its trend.
_CLEAR = 10
#: Scores this many times further behind than any other difference belong to diverged arms.
_CLIFF = 1e6
#: Rewards are clipped here, so that sums and multiples of them stay finite.
_LARGEST = 1e280
#: Before any curve has shown its own, two doublings gain as they do on `a - b/√n`.
_PRIOR = (math.sqrt(2), 1.0)
#: Curves that speed up are still taken to flatten in the end.
_LEAST_DECAY = 0.1


class Facts(NamedTuple):
    """What the index reads, with one entry per arm. Every window is a share of the pulls."""

    n: np.ndarray  #: finite rewards
    best: np.ndarray
    gain: np.ndarray  #: the rise since half as many pulls; never negative
    noise: np.ndarray  #: the mean fall from one reward to the next
    rising: np.ndarray  #: the share of the pulls that it took to reach the peak
    motion: np.ndarray  #: 1 while it climbs or bounces; towards 0 if it never steps up
    sunk: np.ndarray  #: 1 if it is clearly past its peak, else 0
    rank: np.ndarray  #: the place, from 1, among all arms as they stood after `n` pulls


class Curves:
    """The rewards of all arms, and what they say about the race as a whole.

    Attributes
    ----------
    rewards : each arm's finite rewards.
    top : the best reward of all.
    spread : the median gap from an arm's best to `top`.
    """

    def __init__(self, n_arms: int) -> None:
        self.rewards = [array("d") for _ in range(n_arms)]
        self.top = -math.inf
        self.spread = 1.0
        self._table = np.full((len(Facts._fields), n_arms), np.nan)  # a column per arm
        self._firsts = np.full(n_arms, np.nan)
        self._standings: list[array[float]] = []  # for each number of pulls, in rising order
        self._earlier, self._later = _PRIOR

    @property
    def scored(self) -> np.ndarray:
        """Which arms have a finite reward."""
        return ~np.isnan(self._firsts)

    @property
    def decay(self) -> float:
        """The d for which `a - b·n^-d` slows from one doubling to the next as these curves do."""
        return max(math.log2(self._earlier / self._later), _LEAST_DECAY)

    def now(self, arms: np.ndarray | int) -> Facts:
        """The facts of these arms, which must be scored."""
        return Facts(*self._table.take(arms, axis=1))

    def at_first(self, arms: np.ndarray) -> Facts:
        """Their facts, had they stopped after one pull."""
        first, peers = self._firsts[arms], np.array(self._standings[0])
        rank = 1 + len(peers) - peers.searchsorted(first + TIED * self.spread, "right")
        zero, one = np.zeros(len(arms)), np.ones(len(arms))
        return Facts(one, first, zero, zero, rising=one, motion=one, sunk=zero, rank=rank)

    def add_arm(self) -> None:
        self.rewards.append(array("d"))
        self._table = np.column_stack([self._table, np.full(len(self._table), np.nan)])
        self._firsts = np.append(self._firsts, np.nan)

    def add(self, arm: int, reward: float) -> None:
        self.rewards[arm].append(min(max(reward, -_LARGEST), _LARGEST))
        curve, facts = np.array(self.rewards[arm]), Facts(*self._table)
        n, best = len(curve), float(curve.max())
        self._firsts[arm], self.top = curve[0], max(self.top, best)
        facts.n[arm], facts.best[arm] = n, best
        facts.gain[arm] = max(_level(curve) - _level(curve[: max(n // 2, 1)]), 0.0)
        steps = curve[1:] - curve[:-1]
        facts.noise[arm] = np.maximum(-steps, 0).sum() / max(n - 1, 1)
        self.spread = self._measure_spread(facts)
        peak = 1 + (curve >= best - (_FLAT + TIED) * self.spread).argmax()
        facts.rising[arm] = min((peak + 1) / n, 1)
        climbed = np.maximum(steps[max(n // 2 - 1, 0) :], 0).sum()
        enough = _FLAT * self.spread
        facts.motion[arm] = 1 if n <= 2 or climbed >= enough else max(climbed / enough, 2 / n)
        facts.sunk[arm] = _has_sunk(curve, int(peak), TIED * self.spread)
        self._rank(arm, facts)
        # Only a curve that has just risen shows how a rising one flattens.
        if n >= 4 and n.bit_count() == 1 and steps[-1] > TIED * self.spread:
            self._compare_doublings(curve)

    def _rank(self, arm: int, facts: Facts) -> None:
        """Of two arms at one level, the one that came from further below stands higher."""
        n, standing = int(facts.n[arm]), facts.best + facts.gain / 2
        if n > len(self._standings):
            self._standings.append(array("d"))
        peers, own, margin = self._standings[n - 1], standing[arm], TIED * self.spread
        facts.rank[(facts.n == n) & (standing < own - margin)] += 1
        facts.rank[arm] = 1 + len(peers) - bisect_right(peers, own + margin)
        insort(peers, own)

    def _compare_doublings(self, curve: np.ndarray) -> None:
        """Each pair of doublings has one vote, so that no steep curve outweighs the others."""
        n = len(curve)
        start, middle, end = (float(curve[:stop].max()) for stop in (n // 4, n // 2, n))
        if end - start > TIED * self.spread:
            self._earlier += (middle - start) / (end - start)
            self._later += (end - middle) / (end - start)

    def _measure_spread(self, facts: Facts) -> float:
        """Arms that tie with the top and arms that diverged are left out: either may be most."""
        gaps = self.top - facts.best
        leader_rise = self.top - float(self._firsts[gaps == 0].min())
        gaps = gaps[gaps > 0]
        if not gaps.size:  # Where even these are 0, any spread gives the same choices.
            return leader_rise or float(np.nanmax(facts.noise)) or 1.0
        gaps = gaps[gaps <= _CLIFF * max(leader_rise, float(gaps.min()))]
        return _median(gaps)


def _has_sunk(curve: np.ndarray, peak: int, margin: float) -> bool:
    """Whether the curve has fallen since pull `peak` by far more than it bounces."""
    window = max(len(curve) // 4, 1)
    if len(curve) - peak < max(_PATIENCE, window):
        return False
    # From the second best reward to the best of the last few, so that no single pull decides.
    slump = np.partition(curve, -2)[-2] - curve[-1 - window :].max()
    steps = np.diff(curve)
    against = np.concatenate([-steps[: peak - 1], steps[peak - 1 :]])
    # The cap keeps one wild reward from hiding every later decline.
    return bool(slump > _CLEAR * against.clip(0, abs(slump)).mean() + margin)


def _level(curve: np.ndarray) -> float:
    """The median of the last quarter, which neither noise nor one wild reward moves much."""
    if len(curve) < 8:  # A quarter is a single reward, so it is the better of two.
        return float(curve[-2:].max())
    return _median(curve[-(len(curve) // 4) :])


def _median(values: np.ndarray) -> float:
    """np.median costs several times as much."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
