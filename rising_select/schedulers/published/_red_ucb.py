"""R-ed-UCB and R-less-UCB, from Metelli et al., *Stochastic Rising Bandits*, ICML 2022."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from rising_select._utils._checks import check_number
from rising_select.schedulers._arms import Arms
from rising_select.schedulers._base import Policy, Scheduler, best_of
from rising_select.schedulers.published._settings import RangeCheck
from rising_select.schedulers.published._window import WindowPolicy


@dataclass(frozen=True)
class _RisingUCB(Scheduler):
    sigma: float = 0.1
    epsilon: float = 0.25
    alpha: float = 4
    _: KW_ONLY
    max_bonus: float | None = None

    _restless: ClassVar[bool]

    def __post_init__(self) -> None:
        check_number("sigma", self.sigma, 0, or_equal=True)
        check_number("epsilon", self.epsilon, 0, 0.5)
        check_number("alpha", self.alpha, 2)
        if self.max_bonus is not None:
            check_number("max_bonus", self.max_bonus, 0)

    def _start(self, arms: Arms, rng: np.random.Generator) -> Policy:
        return _Noisy(arms, self) if self.sigma else _NoiseFree(arms, self)


@dataclass(frozen=True)
class RedUCB(_RisingUCB):
    """R-ed-UCB as published: the best sum of scores, from candidates that rise as they train.

    Each unit goes to the candidate that could score highest had it been given every unit so far.
    It needs no budget, and thousands of units before it does better than equal shares.

    Parameters
    ----------
    sigma : float, default=0.1
        The standard deviation of the noise in a score. Expected scores lie in [0, 1].
        0 selects the noise-free index, `x_n + (t - n)·(x_n - x_{n-1})`.
    epsilon : float, default=0.25
        The share of a candidate's scores that make up its window; between 0 and 1/2.
    alpha : float, default=4
        The confidence exponent; above 2. Larger explores more.
    max_bonus : float, optional
        A cap on the exploration bonus. The authors use 1 on their IMDB experiment.

    Examples
    --------
    >>> from rising_select import Race
    >>> race = Race(2, budget=100, scheduler=RedUCB(sigma=0))
    >>> while (arm := race.ask()) is not None:
    ...     race.tell(arm, [0.3, min(0.9, 0.1 * race.pulls[arm])][arm])
    >>> race.pulls.tolist()
    [2, 98]
    """

    _restless = False


@dataclass(frozen=True)
class RLessUCB(_RisingUCB):
    """R-less-UCB: the best sum of scores, from candidates that rise whether chosen or not.

    With noise its index is that of `RedUCB`, as in the authors' code. It needs no budget.

    Parameters
    ----------
    sigma : float, default=0.1
        The standard deviation of the noise in a score. Expected scores lie in [0, 1]. 0 selects
        the noise-free index, `x_n + (t - t_n)·(x_n - x_{n-1}) / (t_n - t_{n-1})`, where `t_n` is
        the round of a candidate's n-th unit.
    epsilon : float, default=0.25
        The share of a candidate's scores that make up its window; between 0 and 1/2.
    alpha : float, default=4
        The confidence exponent; above 2. Larger explores more.
    max_bonus : float, optional
        A cap on the exploration bonus.
    """

    _restless = True


class _Noisy(WindowPolicy):
    def index(self) -> np.ndarray:
        t = self.arms.round
        return self.projection(t) + self.bonus(t)

    def bonus(self, t: int) -> np.ndarray:
        """σ·(t - n + h - 1)·sqrt(10·α·ln(t) / h³)"""
        settings = self.settings
        bonus = settings.sigma * math.sqrt(10 * settings.alpha * math.log(t)) * self.width(t)
        return bonus if settings.max_bonus is None else np.minimum(bonus, settings.max_bonus)


class _NoiseFree(Policy):
    """Extend the line through an arm's last two rewards, on the clock by which the arm moves."""

    def __init__(self, arms: Arms, settings: _RisingUCB) -> None:
        super().__init__(arms)
        self.restless = settings._restless
        self.check_range = RangeCheck(settings)
        self.last, self.clock, self.slope = np.zeros((3, len(arms)))

    def add_arm(self) -> None:
        columns = [self.last, self.clock, self.slope]
        self.last, self.clock, self.slope = np.pad(columns, ((0, 0), (0, 1)))

    def observe(self, arm: int, reward: float) -> None:
        now = self.arms.n_told if self.restless else self.arms.pulls[arm]
        self.slope[arm] = (reward - self.last[arm]) / (now - self.clock[arm])
        self.last[arm], self.clock[arm] = reward, now
        self.check_range(arm, reward)

    def choose(self, ready: np.ndarray) -> int:
        if (new := ready & (self.arms.pulls < 2)).any():
            return best_of(-self.arms.pulls, new)
        return best_of(self.index(), ready)

    def index(self) -> np.ndarray:
        return self.last + (self.arms.round - self.clock) * self.slope
