"""The coordinator's books: the race, its history, and how each candidate stands."""

import math
from collections.abc import Sequence
from dataclasses import replace

from rising_select._record import UnitEvent
from rising_select._utils._checks import check_options
from rising_select.callbacks._base import RetireEvent
from rising_select.execution._job import Job
from rising_select.race import Race
from rising_select.schedulers._base import Scheduler
from rising_select.validation._store import Store


class Ledger:
    """Turns asks into jobs, and units into history. Who is best is for the race to say."""

    def __init__(
        self,
        max_units: Sequence[int | None],
        *,
        budget: int | None,
        time_budget: float | None,
        scheduler: str | Scheduler,
        seed: int,
        sign: float = 1.0,
        plan: int | None = None,
        keeps_all: bool = False,
    ) -> None:
        """The race is born with an arm for each of `max_units`, which `add` then names.

        Where there is no budget, the scheduler shares out `plan` units. More may follow.
        With `keeps_all`, each candidate's best model may be wanted, and not only the leader's.
        """
        self.race = Race(
            len(max_units),
            budget=budget if plan is None else plan,
            time_budget=time_budget,
            max_units=max_units,
            scheduler=scheduler,
            random_state=seed,
            warn_untried=False,  # `fit` does, with names
        )
        checked = check_options(budget=budget, time_budget=time_budget)
        self.budget, self.time_budget = checked.values()
        #: What makes higher scores better. Only the race sees them that way.
        self.sign = sign
        self.plan, self._keeps_all = plan, keeps_all
        self.names: list[str] = []
        #: "untried", "paused", or why the candidate left.
        self.statuses: list[str] = []
        self.history: list[UnitEvent] = []
        #: The race's best score after 0, 1, 2... units.
        self.best_scores: list[float | None] = [None]
        self.done: list[int] = []
        #: By candidate, its part of the history, and the seconds of that.
        self.curves: list[list[UnitEvent]] = []
        self.seconds: list[float] = []
        #: Asked for and not yet told, oldest first.
        self.open: list[int] = []
        self.max_units = list(max_units)
        #: Each candidate's best unit.
        self.best: list[UnitEvent | None] = []
        self.store = Store()
        #: Those whose models may be asked for, the least likely first.
        self.wanted: tuple[int, ...] = ()
        #: One that can win outside the race: closed with its model at hand, or the quickest.
        self.incumbent: int | None = None

    def add(self, name: str, max_units: int | None, *, is_closed: bool = False) -> int:
        """A closed candidate is only told its stored units, whose scores the race never sees."""
        if len(self.names) == len(self.max_units):
            self.race.add_arm(max_units)
            self.max_units.append(max_units)
        self.names.append(name)
        self.statuses.append("closed" if is_closed else "untried")
        self.done.append(0)
        self.curves.append([])
        self.seconds.append(0.0)
        self.best.append(None)
        if is_closed:
            self.race.retire(len(self.names) - 1)
        return len(self.names) - 1

    def contending(self) -> list[UnitEvent | None]:
        """The best unit of each candidate that can win."""
        return [
            None if status == "closed" and index != self.incumbent else self.best[index]
            for index, status in enumerate(self.statuses)
        ]

    def leader(self) -> int | None:
        defended = None if self.incumbent is None else self.best[self.incumbent]
        if defended and (self.race.best_score is None or defended.score >= self.race.best_score):
            return self.incumbent
        return self.race.best_arm

    def settle_for_the_quickest(self) -> None:
        """If all were too slow, the one that was least so leads."""
        slow = [event for event in self.history if event._too_slow is not None]
        slow = [event for event in slow if self.statuses[event.candidate] != "closed"]
        if slow and self.leader() is None:
            quickest = min(slow, key=lambda event: event._too_slow or 0.0)
            self.best[quickest.candidate], self.incumbent = quickest, quickest.candidate

    def eligible_scores(self, candidate: int) -> list[float]:
        """Those of its units that could have been its best."""
        best = self.best[candidate]
        return [each.score for each in self.curves[candidate] if best and each.score <= best.score]

    def units_left(self) -> float:
        return (self.budget or math.inf) - len(self.history) - len(self.open)

    def has_units_left(self) -> bool:
        return self.units_left() > 0

    def is_past_plan(self) -> bool:
        return self.plan is not None and len(self.history) >= self.plan

    def set_stride(self, stride: int) -> None:
        self.race._arms.stride = stride

    def plan_anew(self, plan: int) -> None:
        self.plan = self.race._arms.budget = plan

    def matters(self, candidate: int) -> bool:
        """Whether the candidate's model may still be trained or returned."""
        if candidate >= len(self.names):  # It is stored, and has yet to join again.
            return True
        is_kept = self._keeps_all and self.race.best_of(candidate) is not None
        return is_kept or candidate == self.race.best_arm or self.statuses[candidate] == "paused"

    def ask(self, candidate: int | None = None) -> int | None:
        if (candidate := self.race.ask(arm=candidate)) is not None:
            self.open.append(candidate := int(candidate))
        return candidate

    def job(self, candidate: int) -> Job:
        done, leader = self.done[candidate], candidate if self._keeps_all else self.race.best_arm
        wanted = self.wanted
        if leader is None or (best := self.race.best_of(leader)) is None:
            return Job(candidate, done, wanted=wanted)
        return Job(candidate, done, best[0] if leader == candidate else None, best[1], wanted)

    def tell(self, event: UnitEvent, elapsed: float) -> UnitEvent:
        race, candidate = self.race, event.candidate
        self.open.remove(candidate)
        is_closed = self.statuses[candidate] == "closed"
        score = self.sign * event.score if event._too_slow is None else math.nan
        told = math.nan if is_closed else score
        race.tell(candidate, told, event.seconds, next_seconds=event.next_seconds)
        self.done[candidate] += 1
        predictions, name = event._predictions, self.names[candidate]
        event = replace(event, name=name, elapsed=elapsed, _predictions=None)
        best = self.best[candidate]
        if math.isfinite(score) and (best is None or score > self.sign * best.score):
            self.best[candidate] = event
            self.store.put(candidate, predictions)
        self.history.append(event)
        self.curves[candidate].append(event)
        self.seconds[candidate] += event.seconds
        self.best_scores.append(None if race.best_score is None else self.sign * race.best_score)
        if not is_closed:
            self.statuses[candidate] = self._status(event)
        if event.converged:
            race.retire(candidate)
        return event

    def mend(self) -> None:
        """Work the books out again from the history, since Ctrl-C may cut any step short."""
        fresh = Ledger(
            self.max_units[: len(self.names)],
            budget=None,
            time_budget=None,
            scheduler="round-robin",
            seed=0,
            sign=self.sign,
            keeps_all=self._keeps_all,
        )
        for name, max_units, status in zip(self.names, self.max_units, self.statuses, strict=False):
            fresh.add(name, max_units, is_closed=status == "closed")
        for event in self.history:
            fresh.ask(event.candidate)
            fresh.tell(event, event.elapsed)
        vars(self).update(vars(fresh), store=self.store, incumbent=self.incumbent)

    def retire(self, candidate: int, status: str) -> None:
        """End a candidate, and take back its open ask."""
        self.race.retire(candidate)
        self.statuses[candidate] = status
        if candidate in self.open:
            self.open.remove(candidate)

    def ending(self, event: UnitEvent) -> RetireEvent | None:
        """How the candidate left the race, if this unit was its last."""
        status = self.statuses[event.candidate]
        return None if status == "paused" else self.retirement(event.candidate, status, event.error)

    def retirement(self, candidate: int, status: str, error: str | None = None) -> RetireEvent:
        name = self.names[candidate]
        return RetireEvent(candidate=candidate, name=name, status=status, error=error)

    def _status(self, event: UnitEvent) -> str:
        if not math.isfinite(event.score):
            return "failed"
        if event._too_slow is not None:
            return "too slow"
        if event.unit >= (self.max_units[event.candidate] or math.inf):
            return "finished"
        return "converged" if event.converged else "paused"
