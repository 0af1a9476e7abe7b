"""One candidate trains first, where its training alone could use up the time."""

from collections.abc import Sequence

from rising_select.execution._clock import Clock
from rising_select.execution._ledger import Ledger
from rising_select.execution._loop import Voice

#: It stops when the second half of its time has brought less than this share of its whole rise.
_FLAT = 0.05
#: It also stops after this share of the time, if the rest is worth so many of its set-ups.
_SHARE, _SET_UPS = 1 / 3, 4
#: With fewer units, neither its cost nor its rise is known.
_FEWEST = 4


class RunUp(Voice):
    """On many rows, starting each family costs more than the race between them can win back."""

    def __init__(self, members: Sequence[int], ledger: Ledger, clock: Clock) -> None:
        """`members` is the first candidate's size after each unit, and 0 after a warm-up."""
        self._members, self._ledger, self._clock = members, ledger, clock
        self._is_over = not members

    def goes_next(self) -> int | None:
        ledger = self._ledger
        if not self._is_over and 0 not in ledger.open and ledger.statuses[0] != "untried":
            self._is_over = not (self._may_train(0) and self._is_due())
            if not self._is_over:
                return 0
        # Beside so long a curve, one low score would end a rival whose start is already paid for.
        for index, events in enumerate(ledger.curves):
            is_young = 0 < len(events) < _FEWEST and self._may_train(index)
            if is_young and 2 * self._next_seconds(index) < events[0].seconds:
                return index
        return None

    def _may_train(self, index: int) -> bool:
        is_waiting = self._ledger.statuses[index] == "paused" and index not in self._ledger.open
        return is_waiting and self._next_seconds(index) < self._left(index)

    def _next_seconds(self, index: int) -> float:
        latest = self._ledger.curves[index][-1]
        return (latest.next_seconds or latest.seconds) + self._clock.replays.get(index, 0.0)

    def _left(self, index: int) -> float:
        ledger = self._ledger
        return self._clock.reserve.left_by_candidate(len(ledger.names), ledger.race.best_arm)[index]

    def _is_due(self) -> bool:
        ledger, clock, events = self._ledger, self._clock, self._ledger.curves[0]
        trained = [(self._members[e.unit - 1], e) for e in events if self._members[e.unit - 1]]
        if len(trained) < _FEWEST:
            return True
        (first_size, first), (size, latest) = trained[0], trained[-1]
        set_up = sum(event.seconds for event in events[: first.unit])
        if clock.share_spent() > _SHARE and self._left(0) > _SET_UPS * set_up:
            return False
        pace = sum(event.seconds for _, event in trained[1:]) / (size - first_size)
        is_long = pace * self._members[-1] > (ledger.time_budget or 0) / 2
        halfway = max(event.score for each, event in trained if 2 * each <= size or event is first)
        return is_long and latest.score - halfway > _FLAT * (latest.score - first.score)
