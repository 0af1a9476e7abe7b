"""R-UCBE, from Mussi et al., *Best Arm Identification for Stochastic Rising Bandits*, 2024."""

import math
from dataclasses import dataclass

import numpy as np

from rising_select._utils._checks import check_number
from rising_select.schedulers._arms import Arms
from rising_select.schedulers._base import Policy, Scheduler
from rising_select.schedulers.published._settings import unit_budget
from rising_select.schedulers.published._window import WindowPolicy


@dataclass(frozen=True, kw_only=True)
class RisingUCBE(Scheduler):
    """Look for the best final score by an optimistic projection to the budget's end (R-UCBE).

    The index is `proj(T) + σ·(T - n + h - 1)·sqrt(a / h³)`, where T is the budget, or the
    candidate's last unit if that comes sooner. It needs `budget`.

    Parameters
    ----------
    exploration : float
        The paper's `a`, which it computes from the true curves. No value suits every race; the
        name `"r-ucbe"` uses 1.
    sigma : float, default=0.1
        The standard deviation of the noise in a score. Expected scores lie in [0, 1].
    epsilon : float, default=0.25
        The share of a candidate's scores that make up its window; between 0 and 1/2.
    """

    exploration: float
    sigma: float = 0.1
    epsilon: float = 0.25

    def __post_init__(self) -> None:
        check_number("exploration", self.exploration, 0, or_equal=True)
        check_number("sigma", self.sigma, 0, or_equal=True)
        check_number("epsilon", self.epsilon, 0, 0.5)

    def _start(self, arms: Arms, rng: np.random.Generator) -> Policy:
        unit_budget(self, arms)
        return _Policy(arms, self)


class _Policy(WindowPolicy):
    def index(self) -> np.ndarray:
        horizon = np.minimum(unit_budget(self.settings, self.arms), self.arms.max_pulls)
        scale = self.settings.sigma * math.sqrt(self.settings.exploration)
        return self.projection(horizon) + scale * self.width(horizon)
