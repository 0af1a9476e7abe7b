"""Which paused trial deserves the next step, and when a new trial deserves it more.

Most trials get a single step and the field keeps growing, so a trial is measured by its rank
among those that took as many steps. Ranks stay meaningful where a spread of scores does not.
"""

import math
from bisect import bisect_right, insort
from collections.abc import Iterable

import numpy as np

from rising_select.schedulers._arms import Arms
from rising_select.schedulers._base import Policy, Scheduler
from rising_select.schedulers._projection import growth

_STAGES = 50  # a new trial gets this fraction of a long training before it is judged
_DEPTH = 1.25  # twice the steps call for a rank 2^1.25 times as good
_REACH = 2.2  # the weight of the projection when the budget ends
_FIRST_TRIALS = 5
_MOST_FOR_STARTS = 0.6  # of the budget
_STARTS_PER_ROOT = 1.9  # steps for starts, per root of (budget × length)
_STARTS_END = 0.83  # of the budget


class Ranking(Scheduler):
    """The best-so-far curves of the trials of one race. Higher is better.

    It decides when trials start and which are dropped. `resumer` chooses among the paused ones;
    with None, they go by rank too.
    """

    def __init__(self, max_steps: int | None, resumer: Scheduler | None) -> None:
        self.max_steps = max_steps
        self.longest_finished = 0
        #: The trial that took the latest step.
        self.latest = 0
        self._resumer = resumer
        self._curves: dict[int, list[float]] = {}
        self._columns: list[list[float]] = []  # by step, in rising order

    def _start(self, arms: Arms, rng: np.random.Generator) -> Policy:
        self._arms = arms
        if self._resumer is None:
            return _Policy(arms, self, None)
        return _Policy(arms, self, self._resumer._start(arms, rng))

    def observe(self, arm: int) -> None:
        curve = self._curves.setdefault(arm, [])
        curve.append(float(self._arms.best[arm]))
        if len(curve) > len(self._columns):
            self._columns.append([])
        insort(self._columns[len(curve) - 1], curve[-1])

    @property
    def spent(self) -> int:
        return self._arms.n_told

    @property
    def left(self) -> float:
        """The steps that are left; under a time budget, at the pace so far."""
        arms = self._arms
        if arms.time_budget is None:
            return arms.pulls_left
        seconds = max(arms.seconds_left, 0.0)
        pace = max(arms.time_budget - seconds, 1e-9) / max(self.spent, 1)
        return min(arms.pulls_left, seconds / pace)

    def must_go_on(self, ready: np.ndarray) -> bool:
        """Whether the latest trial is too young to judge, or probably about to say it is over."""
        if not ready[self.latest] or self.left < 1:
            return False
        steps = self._arms.pulls[self.latest]
        return bool(steps < self.first_steps or steps == self.longest_finished)

    @property
    def length(self) -> int:
        """The steps in a full training: as given, as seen, or a guess."""
        if self.max_steps is not None:
            return self.max_steps
        deepest = len(self._columns)
        if self.longest_finished >= max(deepest, 1):
            return self.longest_finished
        return max(_STAGES, 2 * deepest)

    @property
    def first_steps(self) -> int:
        """The steps that a new trial takes before it must compete for more."""
        longest = min(self.max_steps or 1, (self.spent + self.left) / 5)
        return max(1, round(longest / _STAGES))

    def wants_new(self, n_trials: int) -> bool:
        """Whether starts are behind an even pace, which ends in time to train the best."""
        total, length = self.spent + self.left, self.length
        progress = self.spent / (_STARTS_END * total)
        if progress >= 1 or self.left <= min(length, total / 2):
            return False
        steps = min(_MOST_FOR_STARTS * total, _STARTS_PER_ROOT * math.sqrt(total * length))
        return n_trials < _FIRST_TRIALS + progress * steps / self.first_steps

    def next_to_resume(self, arms: Iterable[int]) -> int:
        length = self.length
        lateness = length / (length + self.left)
        return max(arms, key=lambda arm: self._index(arm, length, lateness))

    def next_to_drop(self, arms: Iterable[int]) -> int | None:
        """The least promising arm. One that leads at its step and is rising is never dropped."""
        by_score = sorted(arms, key=lambda arm: -self._curves[arm][-1])
        length = self.length
        # The runner-up is kept if possible, to stand in should the leader fail.
        for group in (by_score[2:], by_score[:2]):
            if beaten := [arm for arm in group if not self._leads_and_rises(arm)]:
                return min(beaten, key=lambda arm: self._index(arm, length, 0.5))
        return None

    def _index(self, arm: int, length: int, lateness: float) -> float:
        """-ln(rank) - 1.25·ln(steps) + 2.2·lateness·growth / (growth + gap to the best)."""
        curve = self._curves[arm]
        n, gain = len(curve), _recent_gain(curve)
        index = -math.log(self._rank(curve)) - _DEPTH * math.log(n)
        if gain > 0 and n < length:
            rise = growth(gain, n // 2, n, length)
            index += (
                _REACH
                * lateness
                / (1 + (self._arms.best[self._arms.leader] - curve[-1]) / max(rise, 1e-300))
            )
        return index

    def _rank(self, curve: list[float]) -> int:
        column = self._columns[len(curve) - 1]
        return 1 + len(column) - bisect_right(column, curve[-1])

    def _leads_and_rises(self, arm: int) -> bool:
        curve = self._curves[arm]
        return self._rank(curve) == 1 and (len(curve) == 1 or _recent_gain(curve) > 0)


def _recent_gain(curve: list[float]) -> float:
    return curve[-1] - curve[max(1, len(curve) // 2) - 1]


class _Policy(Policy):
    def __init__(self, arms: Arms, ranking: Ranking, resumer: Policy | None) -> None:
        super().__init__(arms)
        self.ranking, self.resumer = ranking, resumer

    def wants_new(self, ready: np.ndarray) -> bool:
        return not self.ranking.must_go_on(ready) and self.ranking.wants_new(len(self.arms))

    def choose(self, ready: np.ndarray) -> int | None:
        if self.ranking.must_go_on(ready):
            return self.ranking.latest
        if self.resumer is None:
            return self.ranking.next_to_resume(np.flatnonzero(ready).tolist())
        return self.resumer.choose(ready)

    def observe(self, arm: int, reward: float) -> None:
        self.ranking.observe(arm)
        if self.resumer is not None:
            self.resumer.observe(arm, reward)

    def add_arm(self) -> None:
        if self.resumer is not None:
            self.resumer.add_arm()
