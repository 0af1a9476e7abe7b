"""What the schedulers that drop arms in phases share."""

from abc import abstractmethod
from collections.abc import Iterable

import numpy as np

from rising_select.schedulers._arms import Arms
from rising_select.schedulers._base import Policy, best_of


class PhasedPolicy(Policy):
    """Bring every survivor to `level` pulls, wait for the results, and call `next_phase`.

    The papers know no caps, retirements or new arms. Here a new arm joins the survivors and
    catches up. When no survivor can be pulled, the arm dropped last comes back, so that the
    budget is still spent.
    """

    def __init__(self, arms: Arms) -> None:
        super().__init__(arms)
        self.level = 0.0
        self.surviving = np.ones(len(arms), dtype=bool)
        self.dropped: list[int] = []

    def add_arm(self) -> None:
        self.surviving = np.append(self.surviving, True)

    def choose(self, ready: np.ndarray) -> int | None:
        while True:
            survivors = ready & self.surviving
            if (behind := survivors & self.behind()).any():
                return best_of(-self.arms.pulls, behind)
            if self.arms.n_open:
                return None
            choices = survivors.nonzero()[0].tolist()
            if len(choices) == 1:
                return int(choices[0])
            if choices:
                self.next_phase(choices)
            else:
                self._bring_back(ready)

    def behind(self) -> np.ndarray:
        """Which arms have not had their share of this phase."""
        return self.arms.pulls < self.level

    @abstractmethod
    def next_phase(self, survivors: list[int]) -> None:
        """Drop some of two or more survivors, raise `level`, or both. Starts the first too."""

    def drop(self, worst_first: Iterable[int]) -> None:
        for arm in worst_first:
            self.surviving[arm] = False
            self.dropped.append(arm)

    def _bring_back(self, ready: np.ndarray) -> None:
        arm = next(arm for arm in reversed(self.dropped) if ready[arm])
        self.dropped.remove(arm)
        self.surviving[arm] = True
