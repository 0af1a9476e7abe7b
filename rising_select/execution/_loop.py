"""The one loop: ask, train a unit, tell. `fit` and `optimize` give it a source and a pool."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from rising_select._record import UnitEvent
from rising_select.callbacks._base import RetireEvent
from rising_select.callbacks._monitor import Monitor
from rising_select.execution._clock import Clock
from rising_select.execution._job import Job
from rising_select.execution._ledger import Ledger

StopReason = Literal["budget", "time_budget", "finished", "plateau", "callback", "interrupted"]


class Pool(ABC):
    """What trains a unit, wherever that is."""

    #: How many units can run at once.
    size = 1

    @abstractmethod
    def submit(self, job: Job) -> None:
        """Queue the candidate's next unit."""

    @abstractmethod
    def collect(self, wanted: list[int], patience: float) -> UnitEvent | RetireEvent | None:
        """Wait for the unit of any wanted candidate, or for word that it has no more.

        None if `patience` seconds pass first.
        """

    @abstractmethod
    def has_room(self) -> bool:
        """Whether a worker would stand idle without another job."""


class Voice:
    """What has a say in a race beside its scheduler. This one says nothing."""

    def goes_next(self) -> int | None:
        """A waiting candidate that must have a unit, whatever the scheduler would say."""
        return None

    def appraised(self, event: UnitEvent) -> UnitEvent:
        """A new unit as it is to be recorded."""
        return event

    def observe(self, event: UnitEvent) -> RetireEvent | None:
        """Learn from a unit. An event in return ends a candidate that the race would keep."""
        return None


class Source(Voice):
    """Where the candidates that join a running race come from. This one has none."""

    def has_more(self) -> bool:
        return False

    def starts_first(self) -> bool:
        """Whether a new candidate should join now, whatever the scheduler would say."""
        return False

    def to_drop(self) -> int | None:
        """A waiting candidate that must leave before another can join."""
        return None

    def propose(self, seconds_left: float) -> tuple[str, int | None] | None:
        """The name and the last unit of a new candidate; None if none can join now."""
        return None

    def release(self, event: RetireEvent) -> RetireEvent:
        """Let go of a candidate, and say how it ended."""
        return event

    def stop_requested(self) -> bool:
        return False


@dataclass
class Loop:
    """Runs a race until its budget is spent, nobody can train, or someone stops it."""

    ledger: Ledger
    source: Source
    clock: Clock
    monitor: Monitor
    #: How many asks may be open at once.
    window: int = 1
    finisher: Voice = field(default_factory=Voice)
    #: It is asked first.
    opener: Voice = field(default_factory=Voice)
    #: Without a clock, results are told in the order asked, so that timings steer nothing.
    keeps_order: bool = True
    has_levelled_off: Callable[[], bool] = lambda: False

    @property
    def _in_order(self) -> bool:
        return self.keeps_order and not self.clock.timed

    def run(self, pool: Pool, after_unit: Callable[[], None] = lambda: None) -> StopReason:
        ledger, clock = self.ledger, self.clock
        for candidate in ledger.open:  # left open by a resumed race
            pool.submit(ledger.job(candidate))
        while not (self.source.stop_requested() or self.monitor.stop_requested):
            while self._has_room(pool) and (asked := self._ask(pool.size)) is not None:
                pool.submit(ledger.job(asked))
            if not ledger.open:
                return self._why_over()
            event = pool.collect(
                ledger.open[:1] if self._in_order else ledger.open, clock.patience()
            )
            if event is None:
                return "time_budget"
            self._tell(event)
            after_unit()
            if self.has_levelled_off():
                return "plateau"
        return "callback"

    def train_on(self, pool: Pool, candidate: int) -> bool:
        """Train one candidate to its end, and say whether the budget went so far."""
        ledger = self.ledger
        while ledger.statuses[candidate] in ("untried", "paused"):
            if candidate not in ledger.open:
                if not self._may_spend():
                    return False
                ledger.ask(candidate)
                pool.submit(ledger.job(candidate))
            if (event := pool.collect([candidate], self.clock.patience())) is None:
                return False
            self._tell(event)
        return True

    def announce(self) -> None:
        ledger = self.ledger
        self.monitor.start(
            lambda: ledger.race.best_arm,
            ledger.names,
            ledger.best_scores,
            budget=ledger.budget,
            time_budget=ledger.time_budget,
            started=self.clock.started,
            maximize=ledger.sign > 0,
        )

    def retire(self, event: RetireEvent) -> None:
        self.ledger.retire(event.candidate, event.status)
        self.monitor.retire(self.source.release(event))

    def reenact(self, history: Sequence[UnitEvent]) -> bool:
        """Make the asks of a stored race again, or say that they no longer come out the same.

        That restores the scheduler exactly, open asks included.
        """
        ledger = self.ledger
        for event in history:
            while len(ledger.open) < self.window and self._ask(1) is not None:
                pass
            if ledger.open[:1] != [event.candidate]:
                return False
            self._learn(ledger.tell(event, event.elapsed))
        return True

    def retell(self, history: Sequence[UnitEvent]) -> None:
        """Tell the race its stored units, whatever it would ask for now."""
        ledger = self.ledger
        for event in history:
            while event.candidate >= len(ledger.names) and (new := self.source.propose(math.inf)):
                ledger.add(*new)
            ledger.ask(event.candidate)
            event = ledger.tell(event, event.elapsed)
            if ledger.statuses[event.candidate] != "closed":
                self._learn(event)

    def _learn(self, event: UnitEvent) -> RetireEvent | None:
        self.clock.note(event)
        self.finisher.observe(event)
        return self.source.observe(event)

    def _has_room(self, pool: Pool) -> bool:
        if len(self.ledger.open) >= self.window:
            return False
        return self._in_order or not self.ledger.open or pool.has_room()

    def _ask(self, workers: int) -> int | None:
        ledger = self.ledger
        self.clock.show_time_left(workers)
        if not ledger.names:
            return self._start()
        for voice in (self.opener, self.source, self.finisher) if self._may_spend() else ():
            if (due := voice.goes_next()) is not None:
                return ledger.ask(due)
        is_open = self.source.has_more() and self._may_spend() and self.clock.can_propose()
        is_wanted = is_open and (self.source.starts_first() or ledger.race.wants_new_arm())
        if is_wanted and (started := self._start()) is not None:
            return started
        asked = ledger.ask()
        return self._start() if asked is None and is_open and not ledger.open else asked

    def _may_spend(self) -> bool:
        return self.ledger.has_units_left() and self.clock.can_start()

    def _start(self) -> int | None:
        if (dropped := self.source.to_drop()) is not None:
            self.retire(self.ledger.retirement(dropped, "pruned"))
        proposal = self.source.propose(self.clock.left())
        return None if proposal is None else self.ledger.ask(self.ledger.add(*proposal))

    def _tell(self, event: UnitEvent | RetireEvent) -> None:
        if isinstance(event, RetireEvent):
            return self.retire(event)
        event = self.ledger.tell(self.finisher.appraised(event), self.clock.elapsed())
        ending = self._learn(event) or self.ledger.ending(event)
        self.monitor.unit(event)
        return None if ending is None else self.retire(ending)

    def _why_over(self) -> StopReason:
        if not self.source.has_more() and not {"untried", "paused"} & set(self.ledger.statuses):
            return "finished"
        if not self.ledger.has_units_left():
            return "budget"
        return "time_budget" if self.clock.timed else "finished"
