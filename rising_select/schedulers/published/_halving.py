"""Successive halving (Karnin, Koren and Somekh, ICML 2013) that resumes training."""

import math
from dataclasses import dataclass

import numpy as np

from rising_select._utils._checks import check_number
from rising_select.schedulers._arms import Arms
from rising_select.schedulers._base import Policy, Scheduler
from rising_select.schedulers.published._phases import PhasedPolicy


@dataclass(frozen=True, kw_only=True)
class SuccessiveHalving(Scheduler):
    """Look for the best final score by dropping the worst candidates in rounds.

    Every round gets an equal part of the budget, and the last goes to one candidate. Survivors
    share a round equally (in seconds, under a time budget), go on from where they stopped, and
    are ranked by their best score so far. It needs `budget` or `time_budget`.

    Parameters
    ----------
    factor : float, default=3
        One in `factor` candidates survives a round; above 1.

    Examples
    --------
    >>> from rising_select import Race
    >>> race = Race(9, budget=54, scheduler=SuccessiveHalving())
    >>> while (arm := race.ask()) is not None:
    ...     race.tell(arm, arm)
    >>> race.pulls.tolist()
    [2, 2, 2, 2, 2, 2, 8, 8, 26]
    """

    factor: float = 3

    def __post_init__(self) -> None:
        check_number("factor", self.factor, 1)

    def _start(self, arms: Arms, rng: np.random.Generator) -> Policy:
        if arms.budget is None and arms.time_budget is None:
            raise ValueError("SuccessiveHalving plans for a known end: give budget or time_budget.")
        return _Policy(arms, self.factor)


class _Policy(PhasedPolicy):
    def __init__(self, arms: Arms, factor: float) -> None:
        super().__init__(arms)
        self.factor = factor
        self.seconds = 0.0  # as `level`, for a time budget

    def behind(self) -> np.ndarray:
        return super().behind() & (self.arms.seconds < self.seconds)

    def next_phase(self, survivors: list[int]) -> None:
        arms, size = self.arms, len(survivors)
        if self.level:
            size = self._kept(size)
            best_first = sorted(survivors, key=lambda arm: -arms.best[arm])
            self.drop(reversed(best_first[size:]))
            if size == 1:
                return
        shares = size * self._rounds(size)
        self.level += max(1, np.floor(arms.pulls_left / shares))
        self.seconds += arms.seconds_left / shares

    def _kept(self, size: int) -> int:
        return min(size - 1, math.ceil(size / self.factor))

    def _rounds(self, size: int) -> int:
        rounds = 1
        while size > 1:
            size, rounds = self._kept(size), rounds + 1
        return rounds
