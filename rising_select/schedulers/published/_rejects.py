"""R-SR, from Mussi et al., *Best Arm Identification for Stochastic Rising Bandits*, 2024."""

import math
from array import array
from dataclasses import dataclass

import numpy as np

from rising_select._utils._checks import check_number
from rising_select.schedulers._arms import Arms
from rising_select.schedulers._base import Policy, Scheduler
from rising_select.schedulers.published._phases import PhasedPolicy
from rising_select.schedulers.published._settings import unit_budget


@dataclass(frozen=True, kw_only=True)
class RisingSuccessiveRejects(Scheduler):
    """Look for the best final score by dropping one candidate in each phase (R-SR).

    The one dropped has the lowest mean over its latest scores. It needs `budget`, and takes
    scores on any scale.

    Parameters
    ----------
    epsilon : float, default=0.25
        The share of a candidate's scores that count as its latest; between 0 and 1/2.
    """

    epsilon: float = 0.25

    def __post_init__(self) -> None:
        check_number("epsilon", self.epsilon, 0, 0.5)

    def _start(self, arms: Arms, rng: np.random.Generator) -> Policy:
        unit_budget(self, arms)
        return _Policy(arms, self)


class _Policy(PhasedPolicy):
    def __init__(self, arms: Arms, settings: RisingSuccessiveRejects) -> None:
        super().__init__(arms)
        self.settings = settings
        self.rewards = [array("d") for _ in range(len(arms))]

    def add_arm(self) -> None:
        super().add_arm()
        self.rewards.append(array("d"))

    def observe(self, arm: int, reward: float) -> None:
        self.rewards[arm].append(reward)

    def next_phase(self, survivors: list[int]) -> None:
        # The survivors' number gives the phase, so an arm that ended counts as a rejected one.
        if self.level < (level := self._phase_level(len(survivors))):
            self.level = level
        else:
            self.drop([min(reversed(survivors), key=self._recent_mean)])

    def _phase_level(self, size: int) -> int:
        """ceil((T - K) / (c·(K + 1 - j))), where phase j has `size` = K + 1 - j survivors."""
        horizon, k = unit_budget(self.settings, self.arms), len(self.arms)
        c = 0.5 + sum(1 / i for i in range(2, k + 1))
        return max(1, math.ceil((horizon - k) / (c * size)))

    def _recent_mean(self, arm: int) -> float:
        rewards = self.rewards[arm]
        h = max(1, int(self.settings.epsilon * len(rewards)))
        return sum(rewards[-h:]) / h
