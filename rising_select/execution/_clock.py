"""A time budget: what is left of it, and how much of that the race may spend."""

import math
import time
from collections.abc import Container

import numpy as np

from rising_select._record import UnitEvent
from rising_select.execution._ledger import Ledger
from rising_select.execution._reserve import GRACE, Reserve
from rising_select.execution._starts import Starts


class Clock:
    """Shows the race the time that it may spend. Without a time budget it steers nothing."""

    def __init__(self, ledger: Ledger, started: float, starts: Starts | None = None) -> None:
        self.started = started
        self.timed = ledger.time_budget is not None
        self._ledger, self._starts = ledger, starts or Starts()
        self._budget = ledger.time_budget or math.inf
        self.reserve = Reserve(self._budget, self.left)
        #: How many units ran at once, when the race was last asked for one.
        self.workers = 1
        #: The seconds of the fits that this one resumes.
        self._earlier = 0.0
        #: By candidate whose model the stored race lacks, what training it again should take.
        self.replays: dict[int, float] = {}

    def elapsed(self) -> float:
        """Seconds since the race began, with those of the fits that it resumes."""
        return self._earlier + time.monotonic() - self.started

    def left(self) -> float:
        return self._budget - (time.monotonic() - self.started)

    def share_spent(self) -> float:
        """Of the seconds or of the units, whichever is larger."""
        units = len(self._ledger.history) / (self._ledger.budget or math.inf)
        return max(units, (time.monotonic() - self.started) / self._budget)

    def grace(self) -> float:
        """How late the fit may end."""
        return GRACE * self._budget

    def resume(self, stored_models: Container[int]) -> None:
        """Call it once the ledger holds the stored units."""
        ledger = self._ledger
        self._earlier = ledger.history[-1].elapsed if ledger.history else 0.0
        self.replays = {i: s for i, s in enumerate(ledger.seconds) if s and i not in stored_models}

    def note(self, event: UnitEvent) -> None:
        self.replays.pop(event.candidate, None)
        if event.unit == 1:
            self._starts.note(event)

    def show_time_left(self, workers: int) -> None:
        """Give each candidate what leaves time to finish with the leader, and with itself."""
        if not self.timed:
            return
        ledger, race, self.workers = self._ledger, self._ledger.race, workers
        seconds = self.reserve.left_by_candidate(len(ledger.max_units), race.best_arm)
        if race.best_arm is not None:
            untried = np.flatnonzero(race.pulls == 0).tolist()
            untried = [each for each in untried if ledger.statuses[each] == "untried"]
            seconds[self._starts.too_slow(untried, self.reserve.left_to_plan())] = 0.0
        race.set_time_left(seconds, workers=workers)
        spare = self.reserve.left_to_wait()
        for candidate, replay in self.replays.items():
            if replay > spare and candidate not in ledger.open:
                race.retire(candidate)

    def can_start(self) -> bool:
        """Whether a new candidate's first unit should fit."""
        return self.reserve.left_to_plan() > self._starts.usual

    def can_propose(self) -> bool:
        """The same for one whose settings are yet to be chosen."""
        return self.reserve.left_to_plan() > self._starts.for_a_proposal()

    def patience(self) -> float:
        """How long to wait for the open units before they are given up."""
        return math.inf if self._ledger.race.best_arm is None else self.reserve.left_to_wait()

    def last_call(self) -> float:
        """How long to wait for open units where nothing follows. Endless while none has scored."""
        return self.patience() + self.grace() / 2

    def slack(self) -> float:
        """The seconds that can go to other work between the race and its finish."""
        return self.reserve.left_to_wait() + self.grace() / 2
