"""A study's trials as the loop sees them: its source of candidates, and what trains their units."""

import logging
import math
import time
from dataclasses import replace

from optuna import Study
from optuna.trial import TrialState

from rising_select._record import UnitEvent
from rising_select._utils._text import describe
from rising_select.callbacks._base import RetireEvent
from rising_select.execution._job import Job
from rising_select.execution._ledger import Ledger
from rising_select.execution._loop import Pool, Source
from rising_select.integration._objective import LiveTrial, NotAGeneratorError, Objective
from rising_select.integration._stopping import CtrlC, Exhaustion, StopFlag

_logger = logging.getLogger("rising_select")


class Trials(Source, Pool):
    """Holds the live trials of one call of `optimize`. Each that leaves is told to the study."""

    def __init__(
        self,
        study: Study,
        objective: Objective,
        ledger: Ledger,
        *,
        max_steps: int | None,
        max_live: int,
        catch: tuple[type[Exception], ...],
    ) -> None:
        self.live: dict[int, LiveTrial] = {}
        self.ctrl_c, self.user_stop = CtrlC(), StopFlag(study)
        self._study, self._objective, self._ledger = study, objective, ledger
        #: The steps of the longest generator that has ended, and the trial that went last.
        self._longest_finished = self._latest = 0
        self._max_steps, self._max_live, self._catch = max_steps, max_live, catch
        #: Raised when the sampler calls `study.stop()`, to say that it has nothing new.
        self._sampler_stop = StopFlag(study)
        self._exhaustion, self._all_sampled = Exhaustion(study), False
        #: The first error of an objective that `catch` does not cover.
        self._uncaught: Exception | None = None
        complete = study.get_trials(deepcopy=False, states=(TrialState.COMPLETE,))
        values = [ledger.sign * trial.value for trial in complete if trial.value is not None]
        self._best_complete = max(values, default=-math.inf)

    def has_more(self) -> bool:
        return not (self._all_sampled or self._sampler_stop.raised)

    def about_to_end(self) -> int | None:
        live = self.live.get(self._latest)
        return self._latest if live and live.steps == self._longest_finished else None

    def to_drop(self) -> int | None:
        # Samplers learn only from closed trials, so few stay open while there are few in all.
        if len(self.live) < min(self._max_live, 5 + len(self._ledger.names) // 10):
            return None
        # The leader stays while it rises, and so does the runner-up if possible, to stand in.
        best_first = sorted(self.live, key=lambda each: -self.best_of(each)[1])
        race = self._ledger.race
        for group in (best_first[2:], best_first[1:2]):
            if group:
                return race.least_promising(group)
        [only] = best_first
        rises = only == race.best_arm and self.best_of(only)[0] == self.live[only].steps
        return None if rises else only

    def propose(self, seconds_left: float) -> tuple[str, int | None] | None:
        self.raise_uncaught()
        if not self.has_more() or len(self.live) >= self._max_live:
            return None
        began, trial = time.monotonic(), self._study.ask()
        self.live[len(self._ledger.names)] = LiveTrial(trial, time.monotonic() - began)
        return f"trial {trial.number}", self._max_steps

    def submit(self, job: Job) -> None:
        """The step runs when it is collected."""

    def has_room(self) -> bool:
        return False

    def collect(self, wanted: list[int], patience: float) -> UnitEvent | RetireEvent:
        candidate, began = wanted[0], time.monotonic()
        live, self._latest = self.live[candidate], candidate
        unit = live.steps + 1
        with self.ctrl_c.allowed():
            score = live.advance(self._objective)
        if live.status is None:
            live.steps = unit
            live.trial.report(score, unit)
        elif live.status == "finished":
            self._longest_finished = max(self._longest_finished, live.steps)
        if unit == 1:
            self._all_sampled = self._exhaustion.is_reached()
        # An end is free, except at once: an objective that never yields would never stop.
        elif live.status in ("finished", "pruned"):
            return self._ledger.retirement(candidate, live.status)
        return UnitEvent(
            candidate=candidate,
            name=self._ledger.names[candidate],
            unit=unit,
            score=score,
            seconds=time.monotonic() - began + (live.seconds_asking if unit == 1 else 0.0),
            error=None if live.error is None else describe(live.error),
        )

    def observe(self, event: UnitEvent) -> RetireEvent | None:
        status = self.live[event.candidate].status
        return None if status is None else self._ledger.retirement(event.candidate, status)

    def release(self, event: RetireEvent) -> RetireEvent:
        live = self.live[event.candidate]
        try:
            live.close()  # first, so that the generator's `finally` can still write to its trial
        finally:
            del self.live[event.candidate]
            cause = self._tell_study(event, live)
        is_caught = isinstance(live.error, self._catch)
        if not is_caught or isinstance(live.error, NotAGeneratorError):
            self._uncaught = self._uncaught or live.error
        return replace(event, status="failed" if cause else event.status, error=cause)

    def stop_requested(self) -> bool:
        self.raise_uncaught()
        self.ctrl_c.check()
        return self.user_stop.raised

    def raise_uncaught(self) -> None:
        if (error := self._uncaught) is not None:
            self._uncaught = None
            raise error

    def best_of(self, candidate: int) -> tuple[int, float]:
        """A trial's best step and signed score; (0, -inf) if it has none."""
        return self._ledger.race.best_of(candidate) or (0, -math.inf)

    def _tell_study(self, event: RetireEvent, live: LiveTrial) -> str | None:
        """Close the trial in the study, and return what went wrong with it, if anything."""
        (step, best), trial = self.best_of(event.candidate), live.trial
        cause, state, value = None, TrialState.PRUNED, None
        if live.error is not None:
            cause, state = describe(live.error), TrialState.FAIL
        elif not step and event.status != "pruned":
            cause, state = "it yielded no finite score", TrialState.FAIL
        elif event.status == "failed":
            cause = f"its score at step {live.steps} was not finite"
        if state != TrialState.FAIL and (event.status == "finished" or self._holds_best(best)):
            state, value = TrialState.COMPLETE, self._ledger.sign * best
            trial.set_user_attr("best_step", step)
            self._best_complete = max(self._best_complete, best)
        with self._sampler_stop.installed():
            told = self._study.tell(trial, value, state, skip_if_finished=True)
        if told.state == TrialState.FAIL:
            message = "Trial %d failed with parameters %s: %s"
            _logger.warning(message, trial.number, trial.params, cause, exc_info=live.error)
        return cause

    def _holds_best(self, score: float) -> bool:
        """Among the trials that can be the study's result, which one that failed cannot."""
        return score > self._best_complete and all(score >= self.best_of(i)[1] for i in self.live)
