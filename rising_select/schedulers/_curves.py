"""What the curves of a race show: about each arm, and about how all of them rise.

`Curves` keeps this up to date pull by pull. The pruner reads a study with the same functions.
"""

import math
from array import array
from bisect import bisect_right, insort
from collections.abc import Sequence
from typing import Any, NamedTuple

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
#: A gap of more spreads than this is no different, and could overflow.
_FAR = 1e12
#: Rewards are clipped here, so that sums and multiples of them stay finite.
LARGEST = 1e280
#: Before any curve has shown its own, two doublings gain as they do on `a - b/√n`.
PRIOR = (math.sqrt(2), 1.0)
#: How often two arms swap places over a doubling of their pulls, before a race has shown its own.
USUAL_UPSETS = 0.1
_UPSET_PRIOR = 2  # votes
_MOST_RIVALS = 50
_BORROWED_STEPS = 2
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


class Scale(NamedTuple):
    """What the index reads about the race as a whole. `Curves` describes the fields."""

    top: float
    spread: float
    decay: float

    def in_spreads(self, differences: np.ndarray) -> np.ndarray:
        return np.minimum(differences, _FAR * self.spread) / self.spread


class Curves:
    """The rewards of all arms, and what they say about the race as a whole.

    Attributes
    ----------
    rewards : each arm's finite rewards.
    top : the best reward of all.
    spread : the median gap from an arm's best to `top`.
    decay : how fast the curves flatten.
    upsets : how often two arms swap places when the pulls of both double.
    """

    def __init__(self, n_arms: int) -> None:
        self.rewards = [array("d") for _ in range(n_arms)]
        self.top = -math.inf
        self.spread = 1.0
        self._table = np.full((len(Facts._fields), n_arms), np.nan)  # a column per arm
        self._firsts = np.full(n_arms, np.nan)
        self._standings: list[array[float]] = []  # for each number of pulls, in rising order
        self._earlier, self._later = PRIOR
        self.upsets, self._upset_votes = USUAL_UPSETS, _UPSET_PRIOR
        #: For each power of two, the best of recent arms at half as many pulls and at so many.
        self._doublings: dict[int, np.ndarray] = {}

    @property
    def scored(self) -> np.ndarray:
        """Which arms have a finite reward."""
        return ~np.isnan(self._firsts)

    @property
    def decay(self) -> float:
        return decay_of(self._earlier, self._later)

    def now(self, arms: np.ndarray | int) -> Facts:
        """The facts of these arms, which must be scored."""
        return Facts(*self._table.take(arms, axis=1))

    def at_first(self, arms: np.ndarray, stride: int = 1) -> Facts:
        """Their facts, had they stopped after one pull, which stands for `stride` of them."""
        first, peers = self._firsts[arms], np.array(self._standings[0])
        rank = 1 + len(peers) - peers.searchsorted(first + TIED * self.spread, "right")
        if stride > 1:
            first = np.array([max(self.rewards[arm][:stride]) for arm in arms])
        zero, one = np.zeros(len(arms)), np.ones(len(arms))
        return Facts(one, first, zero, zero, rising=one, motion=one, sunk=zero, rank=rank)

    def with_usual_noise(self, facts: Facts) -> Facts:
        """A short curve has shown little of its noise, so that of all curves counts for some."""
        scored = Facts(*self._table[:, self.scored])
        steps = scored.n - 1
        usual = np.minimum(scored.noise, self.spread) @ steps / max(steps.sum(), 1)
        own = (facts.n - 1) / (facts.n - 1 + _BORROWED_STEPS)
        return facts._replace(noise=own * facts.noise + (1 - own) * usual)

    def add_arm(self) -> None:
        self.rewards.append(array("d"))
        self._table = np.column_stack([self._table, np.full(len(self._table), np.nan)])
        self._firsts = np.append(self._firsts, np.nan)

    def add(self, arm: int, reward: float) -> None:
        self.rewards[arm].append(clipped(reward))
        curve, facts = np.array(self.rewards[arm]), Facts(*self._table)
        n, best = len(curve), float(curve.max())
        self._firsts[arm], self.top = curve[0], max(self.top, best)
        facts.n[arm], facts.best[arm] = n, best
        steps = curve[1:] - curve[:-1]
        facts.gain[arm], facts.noise[arm] = gain_of(curve), _noise(steps)
        # Where even the noise is 0, any spread gives the same choices.
        self.spread = spread_of(facts.best, self._firsts) or float(np.nanmax(facts.noise)) or 1.0
        shape = _shape(curve, steps, best, self.spread)
        facts.rising[arm], facts.motion[arm], facts.sunk[arm] = shape
        self._rank(arm, facts)
        if n >= 2 and n.bit_count() == 1:
            self._count_upsets(n, float(curve[: n // 2].max()), best)
        if n >= 4 and n.bit_count() == 1:
            earlier, later = vote_of(self.rewards[arm], TIED * self.spread)
            self._earlier += earlier
            self._later += later

    def _count_upsets(self, n: int, before: float, now: float) -> None:
        """An arm's vote is the share of earlier arms that it swapped with. A tie counts half."""
        rivals = self._doublings.get(n, np.empty((0, 2)))
        if len(rivals):
            leads = rivals - (before, now)
            sides = np.sign(leads) * (abs(leads) > TIED * self.spread)
            self._upset_votes += 1
            self.upsets += ((1 - sides.prod(axis=1).mean()) / 2 - self.upsets) / self._upset_votes
        self._doublings[n] = np.vstack([rivals[1 - _MOST_RIVALS :], (before, now)])

    def _rank(self, arm: int, facts: Facts) -> None:
        n, standing = int(facts.n[arm]), standing_of(facts.best, facts.gain)
        if n > len(self._standings):
            self._standings.append(array("d"))
        peers, own, margin = self._standings[n - 1], standing[arm], TIED * self.spread
        facts.rank[(facts.n == n) & (standing < own - margin)] += 1
        facts.rank[arm] = 1 + len(peers) - bisect_right(peers, own + margin)
        insort(peers, own)


def clipped(reward: float) -> float:
    return min(max(reward, -LARGEST), LARGEST)


def facts_of(curve: np.ndarray, spread: float) -> Facts:
    """The facts of a single curve of clipped rewards. Alone, it has rank 1."""
    steps, best = curve[1:] - curve[:-1], float(curve.max())
    shape = _shape(curve, steps, best, spread)
    return Facts(*np.array([len(curve), best, gain_of(curve), _noise(steps), *shape, 1]))


def gain_of(curves: np.ndarray) -> Any:
    """The rise since half as many pulls, of one curve or of each column."""
    return np.maximum(_level(curves) - _level(curves[: max(len(curves) // 2, 1)]), 0.0)


def standing_of(best: Any, gain: Any) -> Any:
    """What arms are ranked by. Of two at one level, the one from further below stands higher."""
    return best + gain / 2


def spread_of(bests: np.ndarray, firsts: np.ndarray) -> float:
    """The median gap to the top, given each arm's best and first reward; 0 if all are equal.

    Arms that tie with the top and arms that diverged are left out: either may be most.
    """
    top = float(np.fmax.reduce(bests))
    gaps = top - bests
    leader_rise = top - float(firsts[gaps == 0].min())
    gaps = gaps[gaps > 0]
    if not gaps.size:
        return leader_rise
    return float(_median(gaps[gaps <= _CLIFF * max(leader_rise, float(gaps.min()))]))


def vote_of(curve: Sequence[float], margin: float) -> tuple[float, float]:
    """The shares of a curve's last two doublings in its rise over both.

    They add up to 1, so that no steep curve outweighs the others.
    """
    n = len(curve)
    start, middle, end = max(curve[: n // 4]), max(curve[: n // 2]), max(curve)
    # Only a curve that has just risen shows how a rising one flattens.
    if curve[-1] - curve[-2] <= margin or end - start <= margin:
        return 0.0, 0.0
    return (middle - start) / (end - start), (end - middle) / (end - start)


def decay_of(earlier: float, later: float) -> float:
    """The d for which `a - b·n^-d` slows from one doubling to the next as the summed votes do."""
    return max(math.log2(earlier / later), _LEAST_DECAY)


def _noise(steps: np.ndarray) -> float:
    return np.maximum(-steps, 0).sum() / max(len(steps), 1)


def _shape(
    curve: np.ndarray, steps: np.ndarray, best: float, spread: float
) -> tuple[float, float, bool]:
    """The facts that depend on the spread: `rising`, `motion` and `sunk`."""
    n = len(curve)
    peak = 1 + int((curve >= best - (_FLAT + TIED) * spread).argmax())
    climbed, enough = np.maximum(steps[max(n // 2 - 1, 0) :], 0).sum(), _FLAT * spread
    motion = 1 if n <= 2 or climbed >= enough else max(climbed / enough, 2 / n)
    return min((peak + 1) / n, 1), motion, _has_sunk(curve, peak, TIED * spread)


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


def _level(curve: np.ndarray) -> Any:
    """The median of the last quarter, which neither noise nor one wild reward moves much."""
    if len(curve) < 8:  # A quarter is a single reward, so it is the better of two.
        return np.maximum(curve[-1], curve[max(len(curve) - 2, 0)])
    return _median(curve[-(len(curve) // 4) :])


def _median(values: np.ndarray) -> Any:
    """np.median costs several times as much."""
    ordered = np.sort(values, axis=0)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
