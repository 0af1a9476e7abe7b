"""Candidates that go first, each as far as it came in an earlier race."""

from collections.abc import Mapping
from typing import NamedTuple

from rising_select.execution._clock import Clock
from rising_select.execution._ledger import Ledger
from rising_select.execution._loop import Voice

#: Of a time budget, for all of them. The scheduler shares out the rest.
_SHARE = 0.7


class Goal(NamedTuple):
    #: Trees, epochs or the like. 0 where a model has none.
    size: int
    #: The share of its units, which stands in for a size.
    progress: float
    #: Its claim on the time, beside the others'.
    share: float


class HeadStart(Voice):
    def __init__(self, goals: Mapping[int, Goal], ledger: Ledger, clock: Clock) -> None:
        """`goals` are by candidate, in the order in which they go."""
        self._goals, self._ledger, self._clock = dict(goals), ledger, clock
        self._total = sum(each.share for each in goals.values())

    def goes_next(self) -> int | None:
        self._goals = {index: goal for index, goal in self._goals.items() if self._is_due(index)}
        return next((index for index in self._goals if index not in self._ledger.open), None)

    def _is_due(self, index: int) -> bool:
        ledger, goal, clock = self._ledger, self._goals[index], self._clock
        if ledger.statuses[index] != "paused":
            return ledger.statuses[index] == "untried"
        latest = ledger.curves[index][-1]
        if goal.size and latest.size:
            is_there = max(latest.size.values()) >= goal.size
        else:
            is_there = latest.unit >= goal.progress * (ledger.max_units[index] or 0)
        if is_there or ledger.time_budget is None:
            return not is_there
        left = clock.reserve.left_by_candidate(len(ledger.max_units), ledger.race.best_arm)[index]
        allowed = _SHARE * ledger.time_budget * goal.share / self._total - ledger.seconds[index]
        cost = (latest.next_seconds or latest.seconds) + clock.replays.get(index, 0.0)
        return bool(cost < min(left, allowed))
