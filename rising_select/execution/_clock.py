"""A time budget: what is left of it, and what must be held back for the winner's refit."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Container, Sequence

import numpy as np

from rising_select._record import UnitEvent
from rising_select.execution._further import Refit, further_refits
from rising_select.execution._ledger import Ledger

#: A refit may be planned to end this share of the budget late, since its cost is an estimate.
_GRACE = 0.05
#: Held back per second that a refit should take.
_MARGIN = 1.1
#: No more than this share of the budget is held back; a longer refit would leave no race.
_MOST_HELD = 0.6
#: An ensemble's other members can do without a refit, and get none that would hold more than this.
_MOST_HELD_IN_ALL = 0.4
#: A start that has to fit transformers of its own may take this multiple of the longest so far.
_NEW_PREPROCESSING = 2.5


class Clock:
    """Shows the race the time that it may spend. Without a time budget it steers nothing."""

    def __init__(
        self,
        ledger: Ledger,
        started: float,
        refit_ratio: Callable[[int], float] | None = None,
        *,
        sizes: Callable[[int], Sequence[int]] | None = None,
        preprocessing: Callable[[int], str] | None = None,
        warm_ups: Callable[[int], int] = lambda candidate: 0,
        has_many_rows: bool = False,
    ) -> None:
        """`refit_ratio` gives a candidate's seconds of refit per second raced, if there is one.

        With its `sizes` after each unit, that refit may go further than the race did. With
        each candidate's `preprocessing`, the first units so far tell what those of listed
        candidates will take. `warm_ups` counts the units on samples that come first.
        """
        self._sizes, self._warm_ups = sizes, warm_ups
        self._events: dict[int, list[UnitEvent]] = defaultdict(list)
        self._preprocessing = preprocessing
        self._prepared: set[str] = set()
        self.started = started
        self.timed = ledger.time_budget is not None
        #: What the leader's refit should take.
        self.refit_seconds = 0.0
        self._ledger, self._refit_ratio = ledger, refit_ratio
        self._budget = ledger.time_budget or math.inf
        #: A column per candidate: the seconds that it has raced, those to hold back should it
        #: win now, and those to hold back per second that it races on.
        self._costs = np.zeros((3, 0))
        self._held_for_leader = self._earlier = self._seconds_starting = self._longest_start = 0.0
        self._n_started = 0
        #: Only on many rows do starts differ by a real part of the budget.
        self._has_many_rows = has_many_rows
        #: Without the first, which builds what all candidates share.
        self._longest_later_start = 0.0
        #: For the leader's further refit, or for those of an ensemble's other members.
        self._held_for_extras = 0.0
        #: Those whose model the stored race lacks, and those of them that may still race.
        self._lost: set[int] = set()
        self._to_replay: set[int] = set()

    def elapsed(self) -> float:
        """Seconds since the race began, with those of the fits that it resumes."""
        return self._earlier + time.monotonic() - self.started

    def left(self) -> float:
        return self._budget - (time.monotonic() - self.started)

    def resume(self, stored_models: Container[int]) -> None:
        """Learn the costs of the units that a checkpoint held."""
        history = self._ledger.history
        for event in history:
            self.note(event)
            self._earlier = event.elapsed
        self._lost = {e.candidate for e in history if e.candidate not in stored_models}
        self._to_replay = set(self._lost)

    def show_time_left(self, workers: int) -> None:
        """Give each candidate what leaves time for the leader's refit, and for its own."""
        if not self.timed:
            return
        ledger, left = self._ledger, self.left() - self._held_for_extras
        spent, held, growth = self._sized_costs()
        if (leader := ledger.race.best_arm) is None:
            left = max(left, 1e-3)  # a late model is better than none
        elif not self._can_hold(self.refit_seconds):
            held[leader] = growth[leader] = self._held_for_leader = 0.0
        seconds = np.minimum(left - self._held_for_leader, (left - held) / (1 + growth))
        if leader is not None:
            seconds[self._too_late_to_start()] = 0.0
        ledger.race.set_time_left(seconds, workers=workers)
        # A replay comes before the next unit, and takes as long as the units so far did.
        spare = self._before_refit()
        for candidate in self._to_replay.difference(ledger.open):
            if spent[candidate] > spare:
                ledger.race.retire(candidate)
                self._to_replay.remove(candidate)

    def _too_late_to_start(self) -> list[int]:
        if self._preprocessing is None:
            return []
        untried = np.flatnonzero(self._ledger.race.pulls == 0).tolist()
        if not self.can_start():
            return untried
        if not self._has_many_rows or self.has_room_for(_NEW_PREPROCESSING * self._longest_start):
            return []
        return [each for each in untried if self._preprocessing(each) not in self._prepared]

    def can_start(self) -> bool:
        """Whether a new candidate's first unit should fit, going by the earlier ones."""
        usual = self._seconds_starting / (self._n_started or 1)
        return self.has_room_for(max(usual, self._longest_later_start))

    def has_room_for(self, seconds: float) -> bool:
        return self.left() - self._held_for_leader - self._held_for_extras > seconds

    def has_grace(self) -> bool:
        """Whether the fit may go on for a moment, though its time may be up."""
        return self.left() + _GRACE * self._budget > 0

    def hold_for_members(self, seconds: float) -> None:
        """Hold back time for the refits of an ensemble's other members, beside the leader's."""
        if self._refit_ratio is not None:
            self._hold_for_extras(seconds, _MOST_HELD_IN_ALL)

    def _hold_for_extras(self, seconds: float, share_in_all: float) -> None:
        most = share_in_all * self._budget - self._held_for_leader
        self._held_for_extras = max(min(seconds, most), 0.0)

    def note(self, event: UnitEvent) -> None:
        """Update what a start, and the candidate's refit, should cost."""
        if event.unit == 1:
            if self._has_many_rows and self._n_started:
                self._longest_later_start = max(self._longest_later_start, event.seconds)
            self._seconds_starting += event.seconds
            self._n_started += 1
            self._longest_start = max(self._longest_start, event.seconds)
            if self._preprocessing is not None:
                self._prepared.add(self._preprocessing(event.candidate))
        if self.timed and event.error is None:
            self._note_costs(event)
        if self._sizes is not None:
            self._events[event.candidate].append(event)
            if self.timed and event.candidate == self._ledger.race.best_arm:
                self._hold_for_further_refit(event.candidate)

    def _note_costs(self, event: UnitEvent) -> None:
        race, candidate = self._ledger.race, event.candidate
        spent, held, growth = self._sized_costs()
        self._lost.discard(candidate)
        self._to_replay.discard(candidate)
        spent[candidate] += event.seconds
        if self._refit_ratio is None:
            return
        usual = self._refit_ratio(candidate) * spent[candidate]
        refit = usual if event.refit_seconds is None else event.refit_seconds
        held[candidate] = _MARGIN * refit if self._can_hold(refit) else 0.0
        # What is beyond the usual ratio is set-up, or a fit on all rows: it does not grow.
        growth[candidate] = min(held[candidate], _MARGIN * usual) / max(spent[candidate], 1e-9)
        if event.unit <= self._warm_ups(candidate):  # The next unit's refit will be no longer.
            growth[candidate] = 0.0
        if candidate == race.best_arm and race.best_of(candidate) == (event.unit, event.score):
            self.refit_seconds, self._held_for_leader = refit, held[candidate]

    def _hold_for_further_refit(self, leader: int) -> None:
        further = self.further_refits(leader)
        longest = further[-1].seconds if further else 0.0
        self._hold_for_extras(_MARGIN * longest - self._held_for_leader, _MOST_HELD)

    def further_refits(self, candidate: int) -> list[Refit]:
        """Those beyond its last unit that are worth making, shortest first."""
        if self._sizes is None or self._ledger.statuses[candidate] != "paused":
            return []
        return further_refits(self._sizes(candidate), self._events[candidate])

    def furthest_refit(self, candidate: int) -> Refit | None:
        """The longest of them that ends in time."""
        further, left = self.further_refits(candidate), self.left() / _MARGIN
        return next((each for each in further[::-1] if each.seconds <= left), None)

    def patience(self) -> float:
        """How long to wait for the open units before they are given up."""
        return math.inf if self._ledger.race.best_arm is None else self._before_refit()

    def last_call(self) -> float:
        """How long to wait for open units where no refit follows. Endless while none has scored."""
        return self.patience() + _GRACE * self._budget / 2 if self.timed else math.inf

    def slack(self) -> float:
        """The seconds that can go to other work between the race and the refit."""
        return self._before_refit() + _GRACE * self._budget / 2

    def refit_fits(self) -> bool:
        """Whether the refit ends in time, or skipping it would save next to nothing."""
        leader = self._ledger.race.best_arm
        if leader in self._lost and self.refit_seconds <= 2 * self._sized_costs()[0, leader]:
            return True  # the model from the race would have to be trained again too
        return self.refit_seconds <= max(self.left(), 0.0) + _GRACE * self._budget

    def _sized_costs(self) -> np.ndarray:
        if missing := max(len(self._ledger.names), 1) - self._costs.shape[1]:
            self._costs = np.hstack([self._costs, np.zeros((3, missing))])
        return self._costs

    def _before_refit(self) -> float:
        own = self.refit_seconds if self._can_hold(self.refit_seconds) else 0.0
        return self.left() - own - self._held_for_extras

    def _can_hold(self, refit: float) -> bool:
        return refit <= min(_MOST_HELD * self._budget, self.left() + _GRACE * self._budget)
