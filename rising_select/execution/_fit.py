"""A race among estimators, around the loop: resume it, run it, and deliver the winner."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from rising_select._utils._text import describe
from rising_select._utils._thread_limits import blas_limited
from rising_select._utils._warnings import warn
from rising_select.callbacks._monitor import Monitor
from rising_select.execution._answers import Noise
from rising_select.execution._clock import Clock
from rising_select.execution._further import Refit
from rising_select.execution._job import Job
from rising_select.execution._ledger import Ledger
from rising_select.execution._loop import Loop, Source, StopReason
from rising_select.execution._pool import Fetch, WorkerPool
from rising_select.execution._proposals import Candidates, Proposal
from rising_select.execution.checkpoint._base import Checkpoint, Delivery
from rising_select.execution.checkpoint._fingerprint import (
    GivenSpace,
    library_versions,
    make_header,
)
from rising_select.execution.ensemble._members import Ensemble, Members
from rising_select.execution.ensemble._source import Ensembling
from rising_select.execution.parallel._choice import asks_open, open_pool
from rising_select.learners._registry import global_state_kept
from rising_select.learners._slices import starts_small
from rising_select.schedulers._base import Scheduler
from rising_select.training._candidate import Candidate, plan_warm_up
from rising_select.training._noise import Halves
from rising_select.training._validation import Validation
from rising_select.training._workload import Workload

#: Of a time budget, for measuring the noise of the scores.
_NOISE_SHARE = 0.015


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a fit races, and on what."""

    workload: Workload
    starting: list[Candidate]
    #: One of each kind that the spaces can give. They do not race.
    examples: list[Candidate]
    spaces: list[GivenSpace]
    #: Makes the source of candidates afresh, with these proposals first.
    make_candidates: Callable[[Sequence[Proposal]], Candidates]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checked options of one fit."""

    budget: int | None
    time_budget: float | None
    #: When `fit` began, by `time.monotonic`. The time budget counts from here.
    started: float
    scheduler: Scheduler
    #: "refit" trains the winner on all rows, "snapshot" returns it as it was at its best unit.
    deliver: Literal["refit", "snapshot", "nothing"]
    n_jobs: int | None
    #: Whether a first unit is mostly preprocessing, which costs much the same for all candidates.
    starts_alike: bool = False
    #: Names the winner of a race that has delivered nothing yet, in place of its best score.
    choose: Callable[["Outcome"], int] | None = None


@dataclass(frozen=True)
class Outcome:
    """What came of a race. It has no winner if no candidate got a finite score."""

    ledger: Ledger
    stop_reason: StopReason
    #: Whether more candidates could have joined.
    is_open: bool
    winner: int | None = None
    noise: Noise | None = None
    #: What `Settings.choose` raised. The winner is then the one with the best score.
    refusal: Exception | None = None
    best_estimator: Any = None
    #: None unless `best_estimator` was trained on all rows.
    refit_seconds: float | None = None
    #: The size of `best_estimator`, if its refit went beyond the winner's best unit.
    refit_size: dict[str, int] | None = None
    #: Whether it went all the way to the winner's last unit.
    is_fully_refitted: bool = False
    ensemble: Ensemble | None = None

    @property
    def errors(self) -> dict[int, str]:
        """Why candidates failed, as "ValueError: message"."""
        return {e.candidate: e.error for e in self.ledger.history if e.error is not None}


def run_race(plan: Plan, settings: Settings, checkpoint: Checkpoint, monitor: Monitor) -> Outcome:
    """Race the candidates. Ctrl-C is not raised, but shows in the stop reason."""
    workload, kinds = plan.workload, [*plan.starting, *plan.examples]
    with ExitStack() as stack:
        stack.enter_context(global_state_kept(each.estimator for each in kinds))
        stack.enter_context(blas_limited())
        stack.callback(checkpoint.close)
        if checkpoint.keeps:  # hashing the data takes time
            header = make_header(workload, plan.starting, plan.spaces)
            checkpoint.open(header, library_versions(kinds))
        loop, candidates = _resume(plan, settings, checkpoint, monitor)
        checkpoint.proposals, loop.ledger.answers.kept = candidates.proposals, checkpoint.answers
        loop.clock.resume(checkpoint.models)
        most = math.inf if candidates.has_more() else len(candidates.all)
        left = loop.clock.left()
        pool = open_pool(settings.n_jobs, workload, candidates.all, checkpoint.load, most, left)
        stack.callback(pool.close)
        return _Fit(workload, settings, loop, checkpoint, pool).run()


def _resume(
    plan: Plan, settings: Settings, checkpoint: Checkpoint, monitor: Monitor
) -> tuple[Loop, Candidates]:
    """The loop after the stored units: exactly as it was if that can be, or else told them."""
    history = checkpoint.history

    def fresh() -> tuple[Loop, Candidates]:
        candidates = plan.make_candidates(checkpoint.proposals)
        ledger = Ledger(
            [candidate.max_units for candidate in candidates.all],
            budget=settings.budget,
            time_budget=settings.time_budget,
            scheduler=settings.scheduler,
            seed=plan.workload.seed,
            keeps_all=plan.workload.ensemble,
        )
        for candidate in candidates.all:
            ledger.add(candidate.name, candidate.max_units)
        refits = settings.deliver == "refit"
        ratio = (lambda index: candidates.all[index].refit_ratio) if refits else None
        keys = (lambda i: candidates.all[i].preprocessing) if settings.starts_alike else None
        goes_further = _may_go_further(plan.workload, settings)
        sizes = (lambda index: candidates.all[index].members) if goes_further else None
        clock = Clock(
            ledger,
            settings.started,
            ratio,
            sizes=sizes,
            preprocessing=keys,
            warm_ups=partial(_count_warm_ups, plan, candidates),
            has_many_rows=starts_small(plan.workload.sizing),
        )
        source: Source = candidates
        if plan.workload.ensemble:
            source = Ensembling(candidates, ledger, clock, Validation(plan.workload))
        return Loop(ledger, source, clock, monitor, asks_open(settings.n_jobs)), candidates

    if settings.budget is not None and len(history) > settings.budget:
        warn(
            f"The stored race already holds {len(history)} units, more than "
            f"budget={settings.budget}, and all of them count. For a shorter race, start afresh: "
            "with another checkpoint folder, or without warm_start."
        )
    if settings.time_budget is None and (resumed := fresh())[0].reenact(history):
        return resumed
    loop, candidates = fresh()
    ledger = loop.ledger
    for event in history:
        while event.candidate >= len(ledger.names) and (joined := candidates.propose(math.inf)):
            ledger.add(*joined)
        ledger.ask(event.candidate)
        loop.source.observe(ledger.tell(event, event.elapsed))
    return loop, candidates


def _may_go_further(workload: Workload, settings: Settings) -> bool:
    """Weights, a threshold or the user's choice would rest on the model of the best unit."""
    is_bound = workload.ensemble or workload.tunes_threshold or settings.choose is not None
    return settings.deliver == "refit" and not is_bound


def _count_warm_ups(plan: Plan, candidates: Candidates, index: int) -> int:
    return len(plan_warm_up(candidates.all[index].learner, plan.workload.sizing)[0])


@dataclass
class _Fit:
    workload: Workload
    settings: Settings
    loop: Loop
    checkpoint: Checkpoint
    pool: WorkerPool

    def run(self) -> Outcome:
        ended = "error"
        try:
            outcome = self._race_and_deliver()
            ended = outcome.stop_reason
        except BaseException:
            with suppress(Exception):
                self.checkpoint.flush(self.loop.ledger, self.pool)
            raise
        finally:
            self.loop.monitor.end(ended)
        return outcome

    def _race_and_deliver(self) -> Outcome:
        loop, ledger, pool = self.loop, self.loop.ledger, self.pool
        try:
            loop.announce()
            if members := self._members():
                members.recall(self.checkpoint.models)
            reason = loop.run(pool, partial(self.checkpoint.update, ledger, pool))
            self.checkpoint.flush(ledger, pool, loop.clock.slack())
            if reason == "time_budget" and len(ledger.history) == len(self.checkpoint.history):
                warn(
                    f"Resuming a race of {len(ledger.names):,} candidates and its refit left none "
                    "of time_budget for new units. Raise it."
                )
            return self._outcome(reason, refit=self.settings.deliver == "refit")
        except KeyboardInterrupt:
            ledger = loop.ledger = ledger.mended()
            self.checkpoint.flush(ledger, pool)
            return self._outcome("interrupted", refit=False)

    def _outcome(self, reason: StopReason, *, refit: bool) -> Outcome:
        ledger, is_open = self.loop.ledger, self.loop.source.has_more()
        if (winner := ledger.race.best_arm) is None:
            return Outcome(ledger, reason, is_open)
        best, workload = ledger.best_events(), self.workload
        seconds = _NOISE_SHARE * (self.settings.time_budget or math.inf)
        noise = ledger.answers.noise(Halves(workload), best, winner, workload.metric, seconds)
        outcome = Outcome(ledger, reason, is_open, winner, noise)
        if self.settings.choose is not None and reason != "interrupted":
            try:
                outcome = replace(outcome, winner=(winner := self.settings.choose(outcome)))
            except Exception as error:
                outcome = replace(outcome, refusal=error)
        if self.settings.deliver == "nothing":
            return outcome
        job = Job(winner, ledger.done[winner], best[winner].unit, best[winner].score)
        goal = self.loop.clock.furthest_refit(winner) if reason == "time_budget" else None
        kept = self.checkpoint.delivery
        if kept is None or not self._serves(kept, winner, goal.unit if goal else best[winner].unit):
            kept = (goal and self._go_further(job, goal)) or self._deliver(job, refit=refit)
            self.checkpoint.keep(kept)
        members = None if reason == "interrupted" else self._members()
        ensemble = members.deliver({winner: kept.estimator}, refit=refit) if members else None
        return replace(
            outcome,
            best_estimator=kept.estimator,
            refit_seconds=kept.refit_seconds,
            refit_size=kept.size,
            is_fully_refitted=kept.size is not None and kept.unit == ledger.max_units[winner],
            ensemble=ensemble,
        )

    def _serves(self, kept: Delivery, winner: int, unit: int) -> bool:
        """Whether an earlier fit's model is the one that is wanted now, or a better one."""
        is_refit = kept.refit_seconds is not None
        if (kept.candidate, is_refit) != (winner, self.settings.deliver == "refit"):
            return False
        better = (each.unit for each in self.loop.clock.further_refits(winner) if each.unit > unit)
        return kept.unit == unit or kept.unit in better

    def _go_further(self, job: Job, goal: Refit) -> Delivery | None:
        try:
            return replace(self._fetch("refit", replace(job, best_unit=goal.unit)), size=goal.size)
        except Exception as error:
            if self.workload.raise_errors:
                raise
            warn(
                f"The refit of {self.loop.ledger.names[job.candidate]!r} at {goal.size} failed "
                f"({describe(error)}), so it keeps the size at which it won."
            )
            return None

    def _members(self) -> Members | None:
        loop = self.loop
        if not isinstance(loop.source, Ensembling):
            return None
        return Members(loop.source, self.workload, loop.ledger, loop.clock, self.pool)

    def _deliver(self, job: Job, *, refit: bool) -> Delivery:
        ledger, clock = self.loop.ledger, self.loop.clock
        if not refit:
            return self._fetch("snapshot", job)
        # Only the leader's model is at hand, so another's refit is the quickest way to it.
        if job.candidate == ledger.race.best_arm and not clock.refit_fits():
            problem = (
                f"would take about {clock.refit_seconds:.2g} s, which time_budget does not "
                "leave. Raise time_budget, or fit a clone of best_estimator_ yourself"
            )
        else:
            try:
                return self._fetch("refit", job)
            except Exception as error:
                if self.workload.raise_errors:
                    raise
                problem = f"failed ({describe(error)}). error_score='raise' shows the traceback"
        delivery = self._fetch("snapshot", job)
        warn(
            f"The refit of {ledger.names[job.candidate]!r} on all rows {problem}. "
            "best_estimator_ is the model from the race, which never saw its validation rows."
        )
        return delivery

    def _fetch(self, how: Fetch, job: Job) -> Delivery:
        assert job.best_unit is not None
        return Delivery(job.candidate, job.best_unit, *self.pool.deliver(how, job))
