"""A race among estimators, around the loop: resume it, run it, and deliver the winner."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from rising_select._record import UnitEvent
from rising_select._utils._text import describe
from rising_select._utils._warnings import warn
from rising_select.callbacks._monitor import Monitor
from rising_select.execution._clock import Clock
from rising_select.execution._ledger import Ledger
from rising_select.execution._loop import Loop, Source, StopReason
from rising_select.execution._pool import WorkerPool
from rising_select.execution.checkpoint._folder import Checkpoint, FolderCheckpoint
from rising_select.execution.parallel._choice import asks_open, open_pool
from rising_select.learners._registry import global_state_kept
from rising_select.schedulers._base import Scheduler
from rising_select.training._candidate import Candidate
from rising_select.training._workload import Workload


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
    checkpoint: Path | None


@dataclass(frozen=True)
class Outcome:
    """What came of a race. Its ledger has no best arm if no candidate got a finite score."""

    ledger: Ledger
    stop_reason: StopReason
    best_estimator: Any = None
    #: None unless `best_estimator` was trained on all rows.
    refit_seconds: float | None = None

    @property
    def errors(self) -> dict[int, str]:
        """Why candidates failed, as "ValueError: message"."""
        return {e.candidate: e.error for e in self.ledger.history if e.error is not None}


def run_race(
    workload: Workload, candidates: list[Candidate], settings: Settings, monitor: Monitor
) -> Outcome:
    """Race the candidates. Ctrl-C is not raised, but shows in the stop reason."""
    with ExitStack() as stack:
        for learner in {candidate.learner for candidate in candidates}:
            stack.enter_context(global_state_kept(learner))
        checkpoint = Checkpoint()
        if settings.checkpoint is not None:
            checkpoint = FolderCheckpoint(settings.checkpoint, workload, candidates)
        stack.callback(checkpoint.close)
        checkpoint.open()
        loop = _resume(checkpoint.history, workload, candidates, settings, monitor)
        loop.clock.resume(checkpoint.models)
        pool = open_pool(settings.n_jobs, workload, candidates, checkpoint.load, loop.clock.left())
        stack.callback(pool.close)
        return _Fit(workload, settings, loop, checkpoint, pool).run()


def _resume(
    history: list[UnitEvent],
    workload: Workload,
    candidates: list[Candidate],
    settings: Settings,
    monitor: Monitor,
) -> Loop:
    """The loop after the stored units: exactly as it was if that can be, or else told them."""

    def fresh() -> Loop:
        ledger = Ledger(
            [candidate.max_units for candidate in candidates],
            budget=settings.budget,
            time_budget=settings.time_budget,
            scheduler=settings.scheduler,
            seed=workload.seed,
        )
        for candidate in candidates:
            ledger.add(candidate.name, candidate.max_units)
        refits = settings.deliver == "refit"
        ratio = (lambda index: candidates[index].refit_ratio) if refits else None
        clock = Clock(ledger, settings.started, ratio)
        return Loop(ledger, Source(), clock, monitor, asks_open(settings.n_jobs))

    if settings.budget is not None and len(history) > settings.budget:
        warn(
            f"The checkpoint already holds {len(history)} units, more than "
            f"budget={settings.budget}, and all of them count. For a shorter race, use another "
            "folder."
        )
    if settings.time_budget is None and (loop := fresh()).reenact(history):
        return loop
    loop = fresh()
    for event in history:
        loop.ledger.ask(event.candidate)
        loop.ledger.tell(event, event.elapsed)
    return loop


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
            reason = loop.run(pool, partial(self.checkpoint.update, ledger, pool))
            self.checkpoint.flush(ledger, pool, loop.clock.slack())
            return Outcome(ledger, reason, *self._deliver(refit=self.settings.deliver == "refit"))
        except KeyboardInterrupt:
            self.checkpoint.flush(ledger, pool)
            return Outcome(ledger, "interrupted", *self._deliver(refit=False))

    def _deliver(self, *, refit: bool) -> tuple[Any, float | None]:
        ledger, clock = self.loop.ledger, self.loop.clock
        if (winner := ledger.race.best_arm) is None or self.settings.deliver == "nothing":
            return None, None
        job = ledger.job(winner)
        if not refit:
            return self.pool.deliver("snapshot", job)
        if not clock.refit_fits():
            problem = (
                f"would take about {clock.refit_seconds:.2g} s, which time_budget does not "
                "leave. Raise time_budget, or fit a clone of best_estimator_ yourself"
            )
        else:
            try:
                return self.pool.deliver("refit", job)
            except Exception as error:
                if self.workload.raise_errors:
                    raise
                problem = f"failed ({describe(error)}). error_score='raise' shows the traceback"
        delivery = self.pool.deliver("snapshot", job)
        warn(
            f"The refit of {ledger.names[winner]!r} on all rows {problem}. best_estimator_ is the "
            "model from the race, which never saw its validation rows."
        )
        return delivery
