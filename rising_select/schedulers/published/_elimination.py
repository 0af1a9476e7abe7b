"""Algorithm A1 of Heidari, Kearns and Roth, IJCAI 2016."""

import math
from dataclasses import dataclass

import numpy as np

from rising_select._utils._checks import check_number
from rising_select.schedulers._arms import Arms
from rising_select.schedulers._base import Policy, Scheduler
from rising_select.schedulers.published._phases import PhasedPolicy
from rising_select.schedulers.published._settings import RangeCheck, unit_budget


@dataclass(frozen=True, kw_only=True)
class RisingElimination(Scheduler):
    """The best sum of scores, from candidates that rise with little or no noise (algorithm A1).

    Survivors take turns. One is dropped when, even if it kept rising as it does now, it would
    earn less over the whole budget than another that stopped rising. It needs `budget`, and
    scores in [0, 1].

    Parameters
    ----------
    tolerance : float, default=0
        The most by which a score can differ from its true value.
    """

    tolerance: float = 0.0

    def __post_init__(self) -> None:
        check_number("tolerance", self.tolerance, 0, or_equal=True)

    def _start(self, arms: Arms, rng: np.random.Generator) -> Policy:
        unit_budget(self, arms)
        return _Policy(arms, self)


@dataclass
class Progress:
    """An arm after n pulls: F(n), f(n) and Δ = f(n) - f(n-1)."""

    n: int = 0
    total: float = 0.0
    last: float = 0.0
    rise: float = 0.0

    def append(self, reward: float) -> None:
        self.n += 1
        self.total += reward
        self.last, self.rise = reward, reward - self.last

    def optimistic(self, horizon: int, tolerance: float) -> float:
        """p = F(n) + Σ_{s=n+1..T} min(1, f(n) + Δ·(s - n)), with f + ε and Δ + 2ε."""
        left = horizon - self.n
        f, delta = self.last + tolerance, max(0.0, self.rise + 2 * tolerance)
        if f >= 1:
            below_one = 0
        elif f + delta * left <= 1:
            below_one = left
        else:
            below_one = math.floor((1 - f) / delta)
        future = below_one * (f + delta * (below_one + 1) / 2) + (left - below_one)
        return self.total + self.n * tolerance + future

    def pessimistic(self, horizon: int, tolerance: float) -> float:
        """q = F(n) + f(n)·(T - n), with f - ε."""
        return self.total - self.n * tolerance + (self.last - tolerance) * (horizon - self.n)


class _Policy(PhasedPolicy):
    def __init__(self, arms: Arms, settings: RisingElimination) -> None:
        super().__init__(arms)
        self.settings = settings
        self.progress = [Progress() for _ in range(len(arms))]
        self.check_range = RangeCheck(settings, slack=settings.tolerance)

    def add_arm(self) -> None:
        super().add_arm()
        self.progress.append(Progress())

    def observe(self, arm: int, reward: float) -> None:
        self.progress[arm].append(reward)
        self.check_range(arm, reward)

    def next_phase(self, survivors: list[int]) -> None:
        if self.level >= 2:
            terms = unit_budget(self.settings, self.arms), self.settings.tolerance
            p = {arm: self.progress[arm].optimistic(*terms) for arm in survivors}
            q = {arm: self.progress[arm].pessimistic(*terms) for arm in survivors}
            leader = max(q, key=q.__getitem__)
            beaten = [arm for arm in survivors if p[arm] < q[leader] and arm != leader]
            self.drop(sorted(beaten, key=p.__getitem__))
        self.level += 1
