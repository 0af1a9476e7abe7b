"""R-ed-UCB where a reward is what a pull adds to an ensemble. docs/ensembles.md has the formula."""

from dataclasses import dataclass, field

import numpy as np

_WINDOW = 0.25  # of what an arm has cost
_DOUBT = 0.02  # the gain that an arm of full weight may hide, as its cost grows by a factor e
_BENEFIT = 0.1  # added to its weight, which may be yet to come
_PATIENCE = 4  # the power at which that falls once it stops rising


@dataclass
class Gains:
    """One arm's pulls: what each cost, and by what share it lowered the ensemble's loss."""

    costs: list[float] = field(default_factory=list)
    gains: list[float] = field(default_factory=list)
    spent: float = 0.0
    #: The gain for each unit of cost, over the latest pulls.
    slope: float = 0.0
    #: Its weight in the ensemble, when that was last worked out for it.
    weight: float = 0.0

    def add(self, cost: float, gain: float) -> None:
        self.costs.append(max(cost, 1e-9))
        self.gains.append(gain)
        self.spent += self.costs[-1]
        back = np.cumsum(self.costs[::-1])
        n_recent = int(np.searchsorted(back, _WINDOW * self.spent)) + 1
        self.slope = max(sum(self.gains[-n_recent:]), 0.0) / back[n_recent - 1]

    def index(self, cost: float, rising: float) -> float:
        """The optimistic gain for each unit of cost, from a next pull that costs so much.

        `rising` is the share of its pulls that the arm took to reach its best.
        """
        bonus = _DOUBT * (self.weight + _BENEFIT) * rising**_PATIENCE
        return (self.slope * self.spent + bonus) / max(self.spent + cost, 1e-9)
