"""A study's trials as the loop sees them: its source of candidates, and what trains their units."""

import logging
import math
import time
from dataclasses import dataclass, field, replace

from optuna import Trial
from optuna.trial import TrialState

from rising_select._record import UnitEvent
from rising_select._utils._text import describe
from rising_select.callbacks._base import RetireEvent
from rising_select.execution._job import Job
from rising_select.execution._ledger import Ledger
from rising_select.execution._loop import Pool, Source
from rising_select.integration._objective import NotAGeneratorError, Step
from rising_select.integration.study._session import Session
from rising_select.integration.workers._local import DROPPED, OneWorker
from rising_select.integration.workers._parallel import ParallelWorkers, WorkerDied

_logger = logging.getLogger("rising_select")
#: A curve has levelled off once its later half adds less than this share of its rise.
_LEVEL = 0.001

Workers = OneWorker | ParallelWorkers


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Checked options of one call."""

    n_trials: int | None
    max_steps: int | None
    max_live: int
    catch: tuple[type[Exception], ...]


@dataclass
class LiveTrial:
    """A trial that can be resumed."""

    trial: Trial
    #: What asking the study for it took, which counts as part of its first step.
    seconds_asking: float
    scores: list[float] = field(default_factory=list)
    #: Set once it can go no further: "finished", "pruned" or "failed".
    status: str | None = None
    error: Exception | None = None


class Trials(Source, Pool):
    """Holds the live trials of one call of `optimize`. Each that leaves is told to the study."""

    def __init__(self, session: Session, workers: Workers, ledger: Ledger, limits: Limits) -> None:
        self.live: dict[int, LiveTrial] = {}
        self.size = workers.size
        #: True once the race is over, and the trials that are left are being closed.
        self.is_over = False
        self._session, self._workers, self._ledger, self._limits = session, workers, ledger, limits
        #: The steps of the longest generator that has ended, and the trial that went last.
        self._longest_finished = self._latest = 0
        #: The signed scores of the best trial that has set all constraints, and meets them.
        self._feasible: list[float] = []
        self._n_late_constraints = 0
        #: The first error of an objective that `catch` does not cover.
        self._uncaught: Exception | None = None

    def has_more(self) -> bool:
        is_capped = len(self._ledger.names) == self._limits.n_trials
        return not is_capped and self._session.guide.has_settings()

    def goes_next(self) -> int | None:
        paused = self._paused()
        if self._latest in paused and len(paused[self._latest].scores) == self._longest_finished:
            return self._latest  # It will probably say, at no cost, that it is over.
        for candidate, live in paused.items():
            if len(live.scores) < self._session.steps_to_all_parameters:
                return candidate
        if self._n_late_constraints != len(self._session.late):
            self._n_late_constraints, self._feasible = len(self._session.late), []
            self._note_feasible(*self.live.values())
        if unproven := [each for each, live in paused.items() if self._must_prove(live)]:
            # While none is feasible, the constraints probably rule out the best scores.
            return (max if self._feasible else min)(unproven, key=lambda c: self.best_of(c)[1])
        return self._leader_to_finish()

    def to_drop(self) -> int | None:
        if len(self.live) < self._limits.max_live:
            return None
        # The leader stays while it rises, and so does the runner-up if possible, to stand in.
        best_first = sorted(self.live, key=lambda each: -self.best_of(each)[1])
        race, paused = self._ledger.race, self._paused()
        for group in (best_first[2:], best_first[1:2]):
            if group := [each for each in group if each in paused]:
                return race.least_promising(self._workers.quick_to_close(group))
        if len(best_first) > 1 or not paused:
            return None
        [(only, live)] = paused.items()
        rises = only == race.best_arm and self.best_of(only)[0] == len(live.scores)
        return None if rises else only

    def propose(self, seconds_left: float) -> tuple[str, int | None] | None:
        self.raise_uncaught()
        if not self.has_more() or len(self.live) >= self._limits.max_live:
            return None
        needed = self._session.steps_to_all_parameters
        if needed > 1 and any(len(live.scores) < needed for live in self.live.values()):
            return None  # Which settings are left is not yet known.
        began, trial = time.monotonic(), self._session.ask()
        self.live[len(self._ledger.names)] = LiveTrial(trial, time.monotonic() - began)
        return f"trial {trial.number}", self._limits.max_steps

    def submit(self, job: Job) -> None:
        self._workers.submit(job.candidate, self.live[job.candidate].trial)

    def has_room(self) -> bool:
        return self._workers.has_room()

    def collect(self, wanted: list[int], patience: float) -> UnitEvent | RetireEvent | None:
        """The workers watch the clock themselves, since closing a trial can also wait for them."""
        candidate, step = self._workers.collect(wanted)
        if step.status == DROPPED.status:
            return None
        live, self._latest, began = self.live[candidate], candidate, time.monotonic()
        unit = len(live.scores) + 1
        score = self._take(live, step)
        if live.status == "finished":
            self._longest_finished = max(self._longest_finished, len(live.scores))
        # An end is free, except at once: an objective that never yields would never stop.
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
        status = self.live[event.candidate].status
        return None if status is None else self._ledger.retirement(event.candidate, status)

    def release(self, event: RetireEvent) -> RetireEvent:
        live = self.live.pop(event.candidate)
        try:  # first, so that the generator's `finally` can still write to its trial
            late, error = self._workers.close(event.candidate)
            if late is not None and late.status != DROPPED.status:
                self._take(live, late)
            live.error = live.error or error
        finally:
            cause = self._tell_study(event.status, live)
        is_caught = isinstance(live.error, (*self._limits.catch, WorkerDied))
        if not is_caught or isinstance(live.error, NotAGeneratorError):
            self._uncaught = self._uncaught or live.error
        return replace(event, status="failed" if cause else event.status, error=cause)

    def stop_requested(self) -> bool:
        self.raise_uncaught()
        return self._session.stop_requested()

    def raise_uncaught(self) -> None:
        if (error := self._uncaught) is not None:
            self._uncaught = None
            raise error

    def best_of(self, candidate: int) -> tuple[int, float]:
        """A trial's best step and signed score; (0, -inf) if it has none."""
        return self._ledger.race.best_of(candidate) or (0, -math.inf)

    def _paused(self) -> dict[int, LiveTrial]:
        return {each: live for each, live in self.live.items() if each not in self._ledger.open}

    def _take(self, live: LiveTrial, step: Step) -> float:
        """Record a step, and return the score that the race may count."""
        live.status, live.error = step.status, step.error
        if step.status is not None:
            return math.nan
        live.scores.append(step.score)
        if self._session.report(live.trial, len(live.scores), step):
            self._note_feasible(live)
            return step.score
        live.status = "pruned"
        return math.nan

    def _note_feasible(self, *trials: LiveTrial) -> None:
        for live in trials:
            if live.scores and self._session.has_all_constraints(live.trial):
                signed = [self._ledger.sign * score for score in live.scores]
                self._feasible = max(self._feasible or signed, signed, key=max)

    def _is_ahead(self, live: LiveTrial) -> bool:
        """Whether it has done better than the best feasible trial had after as many steps."""
        best = max((self._ledger.sign * score for score in live.scores), default=-math.inf)
        return best > max(self._feasible[: len(live.scores)], default=-math.inf)

    def _must_prove(self, live: LiveTrial) -> bool:
        """A trial that is ahead of the best feasible one trains until it sets its constraints."""
        return not self._session.has_all_constraints(live.trial) and self._is_ahead(live)

    def _leader_to_finish(self) -> int | None:
        """Where `n_trials` is the only end, the best trial trains on after the planned steps.

        One that is ahead of it after as many steps goes first.
        """
        ledger = self._ledger
        if not ledger.is_past_plan() or ledger.open or not self.live or self.has_more():
            return None
        ahead = [each for each, live in self.live.items() if self._is_ahead(live)]
        leader = max(ahead or self.live, key=lambda each: self.best_of(each)[1])
        scores, best = self.live[leader].scores, self.best_of(leader)[1]
        if not ahead and best < self._session.best:
            return None
        is_long = len(scores) > max(self._longest_finished, 10)
        if self._limits.max_steps is None and is_long and not ahead:
            earlier = max(ledger.sign * score for score in scores[: len(scores) // 2])
            if best - earlier <= _LEVEL * (best - ledger.sign * scores[0]):
                return None  # Its generator may never end.
        return leader

    def _tell_study(self, status: str, live: LiveTrial) -> str | None:
        """Close the trial in the study, and return what went wrong with it, if anything."""
        cause, state, trial = None, TrialState.PRUNED, live.trial
        stopped = status == "pruned" and live.status is None
        if live.error is not None:
            cause, state = describe(live.error), TrialState.FAIL
        elif status != "pruned" and not any(map(math.isfinite, live.scores)):
            cause, state = "it yielded no finite score", TrialState.FAIL
        elif status == "failed":
            cause = f"its score at step {len(live.scores)} was not finite"
        elif status == "finished" or (stopped and self.is_over and live.scores):
            state = TrialState.COMPLETE
        best_open = max((self.best_of(each)[1] for each in self.live), default=-math.inf)
        told = self._session.close(trial, state, stopped=stopped, best_open=best_open)
        if told.state == TrialState.FAIL:
            message = "Trial %d failed with parameters %s: %s"
            _logger.warning(message, trial.number, trial.params, cause, exc_info=live.error)
        return cause
