"""A study's trials as the loop sees them: its source of candidates, and what trains their units."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from optuna.trial import FrozenTrial, TrialState

from rising_select._record import UnitEvent
from rising_select._utils._text import describe
from rising_select.callbacks._base import RetireEvent
from rising_select.execution._job import Job
from rising_select.execution._ledger import Ledger
from rising_select.execution._loop import Pool, Source
from rising_select.integration._duties import Duties
from rising_select.integration._live import Limits, Live, LiveTrial
from rising_select.integration._objective import Closing, NoValue, Step
from rising_select.integration.study._constraints import constraints_of, violation
from rising_select.integration.study._session import Ending, Session
from rising_select.integration.workers._local import DROPPED, OneWorker
from rising_select.integration.workers._parallel import ParallelWorkers, WorkerDied

_logger = logging.getLogger("rising_select")

Workers = OneWorker | ParallelWorkers


class Trials(Source, Pool):
    """Runs the live trials of one call of `optimize`. Each that leaves is told to the study."""

    def __init__(
        self,
        live: Live,
        duties: Duties,
        session: Session,
        workers: Workers,
        ledger: Ledger,
        limits: Limits,
        after_trial: Callable[[FrozenTrial], None],
    ) -> None:
        self.size = workers.size
        self._live, self._duties, self._session, self._workers = live, duties, session, workers
        self._ledger, self._limits, self._after_trial = ledger, limits, after_trial
        #: Once the trials that are left are being closed, whether the race ended in good order.
        self._is_orderly: bool | None = None
        #: The first error of an objective that `catch` does not cover.
        self._uncaught: BaseException | None = None
        #: Trials that have ended, and that Optuna's callbacks have yet to see.
        self._unannounced: deque[FrozenTrial] = deque()
        self._n_closed_at_end = 0

    def has_more(self) -> bool:
        is_capped = len(self._ledger.names) == self._limits.n_trials
        return not is_capped and self._session.guide.has_settings()

    def goes_next(self) -> int | None:
        return self._duties.goes_next(self._can_start)

    def _can_start(self) -> bool:
        has_room = len(self._live) < self._limits.max_live
        return self.has_more() and (has_room or self.to_drop() is not None)

    def starts_first(self) -> bool:
        return self._duties.starts_first()

    def to_drop(self) -> int | None:
        if len(self._live) < self._limits.max_live:
            return None
        # The leader stays while it rises, and so does the runner-up if possible, to stand in.
        best_first, paused, race = self._live.best_first(), self._live.paused(), self._ledger.race
        for group in (best_first[2:], best_first[1:2]):
            if group := [each for each in group if each in paused]:
                return race.least_promising(self._workers.quick_to_close(group))
        if len(best_first) > 1 or not paused:
            return None
        [only] = paused
        leads = only == race.best_arm or (self._live.front and self._live.standing(only) > 0)
        return None if leads and self._live.rises(only) else only

    def propose(self, seconds_left: float) -> tuple[str, int | None] | None:
        self.raise_uncaught()
        if not self.has_more() or len(self._live) >= self._limits.max_live:
            return None
        needed = self._session.steps_to_all_parameters
        if needed > 1 and any(len(live.scores) < needed for live in self._live.values()):
            return None  # Which settings are left is not yet known.
        began, trial = time.monotonic(), self._session.ask()
        self._live[len(self._ledger.names)] = LiveTrial(trial, time.monotonic() - began)
        return f"trial {trial.number}", self._limits.max_steps

    def submit(self, job: Job) -> None:
        self._workers.submit(job.candidate, self._live[job.candidate].trial)

    def has_room(self) -> bool:
        return self._workers.has_room()

    def collect(self, wanted: list[int], patience: float) -> UnitEvent | RetireEvent | None:
        """The workers watch the clock themselves, since closing a trial can also wait for them."""
        candidate, step = self._workers.collect(wanted)
        if step.status == DROPPED.status:
            return None
        live, began = self._live[candidate], time.monotonic()
        unit = len(live.scores) + 1
        score = self._take(candidate, step)
        # An end is free, except at once: an objective without scores would never stop.
        if unit > 1 and step.status in ("finished", "pruned"):
            return self._ledger.retirement(candidate, step.status)
        recording = time.monotonic() - began + (live.seconds_asking if unit == 1 else 0.0)
        return UnitEvent(
            candidate=candidate,
            name=self._ledger.names[candidate],
            unit=unit,
            score=score,
            seconds=step.seconds + recording,
            error=None if live.error is None else describe(live.error),
        )

    def observe(self, event: UnitEvent) -> RetireEvent | None:
        status = self._live[event.candidate].status
        return None if status is None else self._ledger.retirement(event.candidate, status)

    def release(self, event: RetireEvent) -> RetireEvent:
        candidate, live = event.candidate, self._live[event.candidate]
        try:  # first, so that the objective's `finally` can still write to its trial
            late, last = self._workers.close(candidate, self._how_to_close(live))
            if late is not None and late.status != DROPPED.status:
                self._take(candidate, late)
            live.error, live.returned = live.error or last.error, live.returned or last.scores
            if live.status is None and event.status == "finished":
                self._duties.note_finish(live, is_feasible=self._session.is_feasible(live.trial))
        finally:
            cause, told = self._tell_study(event.status, candidate)
        if not isinstance(live.error, (*self._limits.catch, WorkerDied, NoValue, type(None))):
            self._uncaught = self._uncaught or live.error
        elif self._is_orderly is not False:
            self._unannounced.append(told)
            # A callback may read `study.best_value`, which Optuna's first trial would have set.
            if (
                self._session.front
                or live.status is not None
                or (self._is_orderly and not self._live)
            ):
                self._announce()
        return replace(event, status="failed" if cause else event.status, error=cause)

    def stop_requested(self) -> bool:
        self.raise_uncaught()
        return self._session.stop_requested()

    def raise_uncaught(self) -> None:
        if (error := self._uncaught) is not None:
            self._uncaught = None
            raise error

    def end(self, *, is_orderly: bool) -> list[int]:
        """The race is over. Return the trials that are left, in the order to close them."""
        self._is_orderly = is_orderly
        return sorted(self._live.best_first(), key=lambda c: not self._may_return(self._live[c]))

    def unreturned_leader(self) -> int | None:
        self.raise_uncaught()
        return self._duties.unreturned_leader()

    def _announce(self) -> None:
        while self._unannounced:
            self._after_trial(self._unannounced.popleft())

    def _how_to_close(self, live: LiveTrial) -> Closing:
        """Once the race is over, only the best may spend time on the code after its loop."""
        if self._is_orderly is None:
            return "finish" if self._may_return(live) else "prune"
        self._n_closed_at_end += 1
        if self._may_return(live):
            return "finish"
        return "prune" if self._is_orderly and self._n_closed_at_end == 1 else "unwind"

    def _may_return(self, live: LiveTrial) -> bool:
        is_wanted = self._is_orderly is not False and live.status is None
        return is_wanted and self._duties.is_at_end(live) and live.is_finite()

    def _take(self, candidate: int, step: Step) -> float:
        """Record a step, and return the score that the race may count."""
        live = self._live[candidate]
        live.status, live.error = step.status, step.error
        if step.status == "finished":
            live.returned, is_feasible = step.scores, self._session.is_feasible(live.trial)
            if live.scores:
                self._duties.note_finish(live, is_feasible=is_feasible)
            elif live.returned:  # It never reported, and this is its one step.
                self._live.add(candidate, step)
                self._live.pick(candidate)
                self._session.note_seconds(live.trial, step)
                return step.scores[0] if is_feasible and live.is_finite() else math.nan
        if step.status is not None:
            return math.nan
        self._live.add(candidate, step)
        if not self._session.report(live.trial, step, len(live.scores), self._live.pick(candidate)):
            live.status = "pruned"
        if live.status or not live.is_finite():
            return math.nan
        self._duties.note_step(candidate, step.is_report)
        return step.scores[0]

    def _tell_study(self, status: str, candidate: int) -> tuple[str | None, FrozenTrial]:
        """Close the trial in the study. Return what went wrong with it, and its record."""
        best, live = self._live.pick(candidate), self._live.pop(candidate)
        cause, state, trial = None, TrialState.PRUNED, live.trial
        stopped = status == "pruned" and live.status is None and not live.returned
        if live.error is not None:
            cause, state = describe(live.error), TrialState.FAIL
        elif live.returned:
            state = TrialState.COMPLETE
        elif status != "pruned" and not any(all(map(math.isfinite, s)) for s in live.scores):
            cause, state = "it had no finite score", TrialState.FAIL
        elif status == "failed":
            cause = f"its score at step {live.numbers[-1]} was not finite"
        elif status == "finished" or (stopped and self._is_orderly is not None and live.scores):
            state = TrialState.COMPLETE
        with suppress(RuntimeError):  # Another process has closed it.
            if live.returned_another_metric(self._live.signs):
                self._session.note_off_scale(trial)
            elif best and not live.returned:
                self._session.note_best(trial, len(live.scores), best)
        is_outdone, is_final = self._live.is_outdone(candidate), bool(self._is_orderly)
        told = self._session.close(
            trial, Ending(state, stopped, live.returned, is_outdone, is_final)
        )
        if self._live.front and (told.state == TrialState.FAIL or violation(constraints_of(told))):
            self._live.front.remove(candidate)
        if told.state == TrialState.FAIL:
            message = "Trial %d failed with parameters %s: %s"
            _logger.warning(message, trial.number, trial.params, cause, exc_info=live.error)
        return cause, told
