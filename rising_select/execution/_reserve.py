"""The time that a race must leave for what follows it."""

from collections.abc import Callable

import numpy as np

#: Finishing may be planned to end this share of the budget late, since its cost is an estimate.
GRACE = 0.05
#: Held back per second that finishing should take.
MARGIN = 1.1
#: No more than this share of the budget is held back, or there would be no race.
MOST_HELD = 0.6


class Reserve:
    """A way of delivering fills it in, and the clock keeps the race out of it."""

    def __init__(self, budget: float, left: Callable[[], float]) -> None:
        self._budget, self._left = budget, left
        #: What finishing with the leader should take.
        self.needed = 0.0
        #: For comparing the leaders on further folds.
        self.for_folds = 0.0
        self._for_leader = self._optional = 0.0
        #: A column per candidate: the seconds to hold back should it win now, and those to hold
        #: back per second that it races on.
        self._by_candidate = np.zeros((2, 0))

    def hold(self, candidate: int, seconds: float, growth: float, *, leads: bool) -> None:
        """Finishing with this candidate takes `seconds`, and `growth` more per second raced."""
        margin = MARGIN if self._can_hold(seconds) else 0.0
        self._columns(candidate + 1)[:, candidate] = margin * seconds, margin * growth
        if leads:
            self.needed, self._for_leader = seconds, margin * seconds

    def hold_extra(self, seconds: float, share_in_all: float) -> None:
        """For work that the fit can do without, while all stays within a share of the budget."""
        self._optional = max(min(seconds, share_in_all * self._budget - self._for_leader), 0.0)

    def hold_in_all(self, seconds: float) -> None:
        """For a longer way of finishing with the leader, which the fit can do without."""
        self.hold_extra(MARGIN * seconds - self._for_leader, MOST_HELD)

    def left_by_candidate(self, n_candidates: int, leader: int | None) -> np.ndarray:
        """The seconds of racing that leave time to finish with the leader, and with each."""
        left = self._left() - self._extra
        held, growth = self._columns(n_candidates)
        if leader is None:
            left = max(left, 1e-3)  # a late model is better than none
        elif not self._can_hold(self.needed):
            held[leader] = growth[leader] = self._for_leader = 0.0
        return np.minimum(left - self._for_leader, (left - held) / (1 + growth))

    def left_to_plan(self) -> float:
        return self._left() - self._for_leader - self._extra

    def left_to_wait(self) -> float:
        """The same without the margin."""
        return self._left() - (self.needed if self._can_hold(self.needed) else 0.0) - self._extra

    @property
    def _extra(self) -> float:
        return self._optional + self.for_folds

    def _columns(self, count: int) -> np.ndarray:
        missing = count - self._by_candidate.shape[1]
        if missing > 0:
            self._by_candidate = np.hstack([self._by_candidate, np.zeros((2, missing))])
        return self._by_candidate

    def _can_hold(self, seconds: float) -> bool:
        return seconds <= min(MOST_HELD * self._budget, self._left() + GRACE * self._budget)
