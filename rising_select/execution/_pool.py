"""Pools that train estimators, and the simplest of them: this process alone."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from rising_select._record import UnitEvent
from rising_select.execution._job import Job, Saved
from rising_select.execution._loop import Pool
from rising_select.execution._worker import Worker
from rising_select.training._candidate import Candidate
from rising_select.training._workload import Workload

#: Takes a candidate's state to store it.
Sink = Callable[[int, Saved | None], None]
#: The methods of `Worker` that hand out something of a candidate after the race.
Fetch = Literal["refit", "best_models", "predict", "curve_on_fold"]


class Charge(NamedTuple):
    """What a pool is to train."""

    workload: Workload
    #: By index. More may join.
    candidates: Mapping[int, Candidate]
    #: Finds a candidate's stored state, if there is any.
    load: Callable[[int], Saved | None]
    #: What is left of the time budget.
    left: float = math.inf


class WorkerPool(Pool):
    """A pool whose workers hold models, which can be stored and fetched."""

    @abstractmethod
    def save(self, candidates: Iterable[int], sink: Sink, *, wait: bool) -> None:
        """Pass these candidates' states to `sink`, now or once their workers are free."""

    @abstractmethod
    def deliver(self, how: Fetch, job: Job) -> Any:
        """Drop the open units, and call that method where the candidate is."""

    def count_idle(self) -> int:
        """The workers that could start a job at once."""
        return 1

    def deliver_all(self, how: Fetch, jobs: list[Job], patience: float) -> list[Any] | None:
        """`deliver` for jobs that any worker can do afresh. None if they are given up."""
        return [self.deliver(how, job) for job in jobs]

    @abstractmethod
    def close(self) -> None:
        """Free the workers, and all that they hold."""


class LocalPool(WorkerPool):
    """Runs each unit in this process, at the moment when its result is wanted."""

    def __init__(self, charge: Charge) -> None:
        self._worker = Worker(charge.workload)
        self._candidates, self._load = charge.candidates, charge.load
        self._jobs: dict[int, Job] = {}
        self._met: set[int] = set()

    def submit(self, job: Job) -> None:
        self._jobs[job.candidate] = job

    def collect(self, wanted: list[int], patience: float) -> UnitEvent:
        job = self._jobs.pop(wanted[0])
        return self._worker.step(job, self._move_in(job))

    def has_room(self) -> bool:
        return not self._jobs

    def save(self, candidates: Iterable[int], sink: Sink, *, wait: bool) -> None:
        for candidate in candidates:
            sink(candidate, self._worker.dump(candidate))

    def deliver(self, how: Fetch, job: Job) -> Any:
        return getattr(self._worker, how)(job, self._move_in(job))

    def close(self) -> None:
        self._worker.close()

    def _move_in(self, job: Job) -> Saved | None:
        if job.candidate in self._met:
            return None
        self._met.add(job.candidate)
        self._worker.admit(self._candidates[job.candidate])
        return self._load(job.candidate) if job.done else None
