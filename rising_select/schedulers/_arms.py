"""The facts of a race. The race writes them, and its policy reads them."""

import math

import numpy as np

#: Lets ten pulls of 0.1 s fit in 1 s, however their sum is rounded.
_ROUNDING = 1 + 1e-10


class Arms:
    """One entry per arm in each array, and what is left of the budgets.

    Attributes
    ----------
    pulls : told pulls.
    max_pulls : the last pull that each arm allows; inf for none.
    best : the best finite reward; -inf before there is one.
    best_pull : the pull that first gave it; 0 before there is one.
    alive : neither retired nor at its last pull.
    open : asked for and not yet told.
    seconds : the seconds told, in all.
    cost : the seconds that the next pull should take; 0 while unknown.
    withheld : of the seconds left to each worker, those that this arm may not use.
    stride : the pulls that a new arm gets in a row.
    """

    stride = 1

    def __init__(self, max_pulls: np.ndarray, budget: int | None, time_budget: float | None):
        n_arms = len(max_pulls)
        self.max_pulls = max_pulls
        self.pulls = np.zeros(n_arms, dtype=np.int64)
        self.best = np.full(n_arms, -np.inf)
        self.best_pull = np.zeros(n_arms, dtype=np.int64)
        self.alive = np.ones(n_arms, dtype=bool)
        self.open = np.zeros(n_arms, dtype=bool)
        self.seconds = np.zeros(n_arms)
        self.cost = np.zeros(n_arms)
        self.withheld = np.zeros(n_arms)
        self.budget = budget
        self.time_budget = time_budget
        self.seconds_left = math.inf if time_budget is None else time_budget
        self.workers = 1
        self.n_told = 0
        self.n_open = 0
        self.leader: int | None = None

    def __len__(self) -> int:
        return len(self.pulls)

    def append(self, max_pulls: float) -> None:
        for name, entry in vars(Arms(np.array([max_pulls]), None, None)).items():
            if isinstance(entry, np.ndarray):
                setattr(self, name, np.append(getattr(self, name), entry))

    @property
    def round(self) -> int:
        """The number t of the pull being chosen, from 1."""
        return self.n_told + self.n_open + 1

    @property
    def pulls_left(self) -> float:
        """Pulls of the unit budget that are neither told nor open; inf without one."""
        return math.inf if self.budget is None else self.budget - self.n_told - self.n_open

    def affordable(self) -> np.ndarray:
        """How many more pulls each arm could buy if it got all that is left."""
        if self.time_budget is None:
            return np.full(len(self), float(self.pulls_left))
        promised = self.cost[self.open].sum() if self.n_open else 0.0
        spendable = (self.seconds_left - promised) / self.workers - self.withheld
        pulls = spendable * _ROUNDING / np.maximum(self.cost, 1e-12)
        return np.minimum(pulls, self.pulls_left)

    def ready(self) -> np.ndarray:
        """Which arms may be pulled now."""
        idle = self.alive & ~self.open
        if self.time_budget is None:
            return idle & (self.pulls_left >= 1)
        return idle & (self.affordable() >= 1)
