"""Algorithm A2 of Heidari, Kearns and Roth, IJCAI 2016."""

from dataclasses import dataclass

import numpy as np

from rising_select.schedulers._arms import Arms
from rising_select.schedulers._base import Policy, Scheduler, best_of
from rising_select.schedulers.published._settings import RangeCheck


@dataclass(frozen=True)
class DecayingGreedy(Scheduler):
    """The best sum of scores, from candidates whose scores fall with use (algorithm A2).

    After one unit each, every unit goes to the candidate whose last score was highest. It needs
    no budget, and its guarantee is for scores in [0, 1].
    """

    def _start(self, arms: Arms, rng: np.random.Generator) -> Policy:
        return _Policy(arms, self)


class _Policy(Policy):
    def __init__(self, arms: Arms, settings: DecayingGreedy) -> None:
        super().__init__(arms)
        self.last = np.full(len(arms), np.inf)
        self.check_range = RangeCheck(settings)

    def add_arm(self) -> None:
        self.last = np.append(self.last, np.inf)

    def observe(self, arm: int, reward: float) -> None:
        self.last[arm] = reward
        self.check_range(arm, reward)

    def choose(self, ready: np.ndarray) -> int:
        return best_of(self.last, ready)
