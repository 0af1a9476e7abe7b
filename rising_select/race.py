"""Ask/tell bookkeeping for any training loop."""

import math
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from rising_select._upgrade import Upgradable
from rising_select._utils._checks import check_count, check_options, draw_seed
from rising_select._utils._warnings import warn
from rising_select.schedulers._arms import Arms
from rising_select.schedulers._base import Scheduler
from rising_select.schedulers._registry import resolve_scheduler

__all__ = ["Race"]


class Race(Upgradable):
    """Share a budget among arms that improve as they are trained.

    Parameters
    ----------
    n_arms : int
        How many arms start. `add_arm` adds more.
    budget : int, optional
        Units in all.
    time_budget : float, optional
        Seconds in all, as told to `tell`. A unit that should not fit is not started.
    max_units : int or sequence of int, optional
        The most units for one arm: one number, or one per arm. None is no cap.
    scheduler : str or scheduler, default="auto"
        A name, or an object from `rising_select.schedulers`. The default needs a budget.
    random_state : int or numpy generator, optional
        Seeds a scheduler that draws random numbers.
    warn_untried : bool, default=True
        Whether to warn when `budget` ends before every arm was tried.

    Examples
    --------
    >>> limits = [0.6, 0.9, 0.7]
    >>> race = Race(3, budget=20)
    >>> while (arm := race.ask()) is not None:
    ...     race.tell(arm, limits[arm] - 0.3 / (race.pulls[arm] + 1))
    >>> race.best_arm, race.done
    (1, True)
    """

    def __init__(
        self,
        n_arms: int,
        *,
        budget: int | None = None,
        time_budget: float | None = None,
        max_units: int | Sequence[int | None] | None = None,
        scheduler: str | Scheduler = "auto",
        random_state: Any = None,
        warn_untried: bool = True,
    ) -> None:
        limits = _limits(max_units, check_count("n_arms", n_arms))
        self._arms = Arms(limits, **check_options(budget=budget, time_budget=time_budget))
        self._warns_untried = warn_untried
        rng = np.random.default_rng(draw_seed(random_state))
        self._policy = resolve_scheduler(scheduler)._start(self._arms, rng)

    @property
    def best_arm(self) -> int | None:
        """The arm that first reached the best score; None before any finite score."""
        return self._arms.leader

    @property
    def best_score(self) -> float | None:
        """The best score told; None before any finite score."""
        leader = self._arms.leader
        return None if leader is None else float(self._arms.best[leader])

    def best_of(self, arm: int) -> tuple[int, float] | None:
        """The unit, from 1, at which an arm first reached its best score, and that score.

        None before it has a finite score.
        """
        self._check_arm(arm)
        score = float(self._arms.best[arm])
        return (int(self._arms.best_pull[arm]), score) if math.isfinite(score) else None

    @property
    def pulls(self) -> np.ndarray:
        """The units told for each arm, as a copy."""
        return self._arms.pulls.copy()

    @property
    def done(self) -> bool:
        """Whether the race is over: no ask is open, and no unit can start."""
        return not self._arms.n_open and not self._arms.ready().any()

    def ask(self, *, arm: int | None = None) -> int | None:
        """Return the arm to train for one unit, or None if nothing can start now.

        Several asks may be open at once, never two for one arm. Giving `arm` opens an ask for
        that one, whatever the scheduler and the budgets say, as is needed to replay a log.
        """
        arms = self._arms
        if arm is None:
            ready = arms.ready()
            arm = self._policy.choose(ready) if ready.any() else None
        else:
            self._check_arm(arm)
            if arms.open[arm]:
                raise ValueError(f"Arm {arm} already has an open ask.")
        if arm is not None:
            arms.open[arm] = True
            arms.n_open += 1
        return arm

    def wants_new_arm(self) -> bool:
        """Whether the scheduler would rather give the next unit to a new arm, from `add_arm`."""
        arms, ready = self._arms, self._arms.ready()
        if arms.pulls_left < 1 or (ready & (arms.pulls == 0)).any():
            return False
        return self._policy.wants_new(ready)

    def least_promising(self, among: Iterable[int]) -> int:
        """Of these arms, the one that the scheduler would miss least if it were retired."""
        among = list(among)
        for arm in among:
            self._check_arm(arm)
        return min(among, key=self._policy.promise().__getitem__)

    def tell(
        self,
        arm: int,
        score: float,
        seconds: float | None = None,
        *,
        next_seconds: float | None = None,
    ) -> None:
        """Report the score after an asked unit; higher is better.

        A score that is not finite spends the unit and retires the arm. `seconds` is required
        under a `time_budget`. `next_seconds` is what the arm's next unit should take, where its
        mean so far would mislead.
        """
        arms = self._arms
        self._check_open(arm)
        score, seconds = _number("score", score), self._checked_seconds(seconds)
        if next_seconds is not None:
            next_seconds = self._checked_seconds(next_seconds, "next_seconds")
        self._close(arm)
        arms.n_told += 1
        arms.pulls[arm] += 1
        arms.seconds[arm] += seconds
        arms.seconds_left -= seconds
        mean_seconds = arms.seconds[arm] / arms.pulls[arm]
        arms.cost[arm] = mean_seconds if next_seconds is None else next_seconds
        if not math.isfinite(score) or arms.pulls[arm] >= arms.max_pulls[arm]:
            arms.alive[arm] = False
        if math.isfinite(score):
            if arms.leader is None or score > arms.best[arms.leader]:
                arms.leader = int(arm)
            if score > arms.best[arm]:
                arms.best[arm], arms.best_pull[arm] = score, arms.pulls[arm]
            self._policy.observe(int(arm), score)
        if arms.n_told == arms.budget and self._warns_untried:
            self._warn_untried()

    def set_time_left(
        self, seconds: float | Sequence[float] | np.ndarray, *, workers: int = 1
    ) -> None:
        """Replace what is left of `time_budget` by wall-clock seconds, for this many workers.

        Give one number, or one per arm if some must stop sooner than others.
        """
        arms, left = self._arms, np.asarray(seconds, dtype=float)
        if arms.time_budget is None:
            raise ValueError("This race has no time_budget, so it has no time left to set.")
        if left.shape not in ((), (len(arms),)) or not np.isfinite(left).all():
            raise ValueError(f"seconds must be one finite number, or one per arm, got {seconds!r}.")
        arms.workers = check_count("workers", workers)
        arms.seconds_left = float(left.max()) * workers
        arms.withheld[:] = left.max() - left

    def add_arm(self, max_units: int | None = None) -> int:
        """Add an arm, with no cap on its units unless one is given, and return its index."""
        self._arms.append(_limit(max_units))
        self._policy.add_arm()
        return len(self._arms) - 1

    def retire(self, arm: int) -> None:
        """End an arm that failed or converged. It keeps its best score; an open ask is undone."""
        self._check_arm(arm)
        if self._arms.open[arm]:
            self._close(arm)
        self._arms.alive[arm] = False

    def cancel(self, arm: int) -> None:
        """Take back an open ask, at no cost to the budget."""
        self._check_open(arm)
        self._close(arm)

    def _close(self, arm: int) -> None:
        self._arms.open[arm] = False
        self._arms.n_open -= 1

    def _check_arm(self, arm: Any) -> None:
        n_arms = len(self._arms)
        if isinstance(arm, bool) or not isinstance(arm, Integral) or not 0 <= int(arm) < n_arms:
            raise ValueError(f"arm must be an index from 0 to {n_arms - 1}, got {arm!r}.")

    def _check_open(self, arm: int) -> None:
        self._check_arm(arm)
        if not self._arms.open[arm]:
            raise ValueError(f"Arm {arm} has no open ask. Each ask() is told or cancelled once.")

    def _checked_seconds(self, seconds: float | None, name: str = "seconds") -> float:
        if seconds is None:
            if self._arms.time_budget is not None:
                raise ValueError("This race has a time_budget, so tell() needs seconds.")
            return 0.0
        if not 0 <= (value := _number(name, seconds)) < math.inf:
            raise ValueError(f"{name} must be finite and not negative, got {seconds!r}.")
        return value

    def _warn_untried(self) -> None:
        arms = self._arms
        untried = np.flatnonzero(arms.alive & (arms.pulls == 0)).tolist()
        if untried and arms.n_told < len(arms):
            warn(
                f"budget={arms.budget} is below the number of arms, so these were never tried: "
                f"{untried}. Raise it to at least {len(arms)}."
            )


def _number(name: str, value: Any) -> float:
    if not hasattr(value, "__float__") or np.ndim(value):
        raise TypeError(f"{name} must be one number, got {value!r}.")
    return float(value)


def _limit(max_units: Any) -> float:
    if max_units is None or (isinstance(max_units, Real) and max_units == math.inf):
        return math.inf
    return float(check_count("max_units", max_units))


def _limits(max_units: Any, n_arms: int) -> np.ndarray:
    if np.ndim(max_units) == 0:
        return np.full(n_arms, _limit(max_units))
    if len(max_units) != n_arms:
        raise ValueError(
            f"max_units has {len(max_units)} entries for {n_arms} arms. "
            "Give one number, or one per arm."
        )
    return np.array([_limit(cap) for cap in max_units])
