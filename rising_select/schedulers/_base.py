"""What a scheduler is: frozen settings that start a fresh policy for each race."""

import math
from abc import ABC, abstractmethod

import numpy as np

from rising_select.schedulers._arms import Arms

_SHARE_FOR_STARTS, _FEWEST_ARMS = 0.1, 3


class Policy(ABC):
    """The state of a scheduler in one race. It must pickle, and it never writes to `arms`."""

    def __init__(self, arms: Arms) -> None:
        self.arms = arms

    @abstractmethod
    def choose(self, ready: np.ndarray) -> int | None:
        """Pick an arm from the mask `ready`, which has at least one.

        None waits for the open pulls, so it is allowed only while there are some. A choice may
        be cancelled, so count pulls in `observe` and not here.
        """

    def wants_new(self, ready: np.ndarray) -> bool:
        """Whether a new arm deserves the next pull more than those in `ready`, if any.

        The papers know no new arms, so by default they come first, for a tenth of the budget.
        """
        arms = self.arms
        units = len(arms) / (arms.budget or math.inf)
        seconds = arms.seconds.sum() / (arms.workers * (arms.time_budget or math.inf))
        is_bounded = arms.budget is not None or arms.time_budget is not None
        return len(arms) < _FEWEST_ARMS or (is_bounded and max(units, seconds) < _SHARE_FOR_STARTS)

    def promise(self) -> np.ndarray:
        """How much each arm is worth keeping; by default, its best reward."""
        return self.arms.best

    def observe(self, arm: int, reward: float) -> None:  # noqa: B027
        """Learn from a finite reward, which `arms` has already counted."""

    def add_arm(self) -> None:  # noqa: B027
        """Make room for the arm that was just appended to `arms`."""


class Scheduler(ABC):
    """Settings that decide who gets the next unit. Subclasses are frozen dataclasses."""

    @abstractmethod
    def _start(self, arms: Arms, rng: np.random.Generator) -> Policy:
        """Begin a race, or raise ValueError if it lacks a budget that this scheduler needs."""


def best_of(index: np.ndarray, ready: np.ndarray) -> int:
    """The ready arm with the largest index; the first of them in a tie."""
    choices = np.flatnonzero(ready)
    return int(choices[index[choices].argmax()])
