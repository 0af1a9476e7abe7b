"""A pool of several workers, any of which may die."""

import math
import queue
import time
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from rising_select._record import UnitEvent
from rising_select._utils._pickling import picklable
from rising_select._utils._text import describe
from rising_select.execution._job import Job, Saved
from rising_select.execution._pool import Fetch, Load, Sink, WorkerPool
from rising_select.execution._worker import failed
from rising_select.execution.parallel._placement import Placement
from rising_select.execution.parallel._relay import Reply
from rising_select.execution.parallel._remote import Call, RemoteWorker, WorkerLost, read_reply
from rising_select.training._candidate import Candidate
from rising_select.training._workload import Workload

#: A unit is given up once it has lost this many workers; one or two may be bad luck.
MOST_CRASHES = 3
_POLL_SECONDS = 0.25
_CRASHED = (
    f"its worker process died {MOST_CRASHES} times, as happens on a segmentation fault or when "
    "memory runs out"
)


@dataclass
class _Task:
    future: Future[Any]
    #: Takes the reply. None while the worker is joining.
    then: Callable[[Reply], None] | None
    #: Set if the task trains a unit.
    job: Job | None = None


class ParallelPool(WorkerPool):
    """Sends each worker one call at a time, so that a crash has one suspect."""

    #: Whether a model may change workers to even out the load.
    moves_models = True

    def __init__(self, workload: Workload, candidates: Sequence[Candidate], load: Load) -> None:
        self._workload, self._candidates, self._load = workload, candidates, load
        # Now, so that what cannot be pickled is refused before any training.
        self._packed = {each.index: self._pack(each) for each in candidates}
        self._sent: set[tuple[RemoteWorker, int]] = set()
        self._placement = Placement()
        self._tasks: dict[RemoteWorker, _Task | None] = {}
        self._events: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._waiting: dict[int, Job] = {}
        self._asked: dict[int, None] = {}  # in order: waiting, running, or not yet collected
        self._replies: dict[int, Reply] = {}
        self._in_transit: dict[int, Saved] = {}
        self._to_save: dict[int, Sink] = {}
        self._crashes: Counter[int] = Counter()
        self._failed_starts = 0
        self._shown: dict[Any, Any] = {}

    @abstractmethod
    def _present(self) -> list[RemoteWorker]:
        """The workers now. A lost one is replaced here, if it can be."""

    @abstractmethod
    def _discard(self, worker: RemoteWorker) -> None:
        """Give up a lost worker."""

    def _pack(self, candidate: Candidate) -> Candidate | bytes:
        with picklable():
            return self._workload.references.dumps(candidate)

    def submit(self, job: Job) -> None:
        self._waiting[job.candidate], self._asked[job.candidate] = job, None
        self._dispatch()

    def collect(self, wanted: list[int], patience: float) -> UnitEvent | None:
        if not self._wait(lambda: not self._replies.keys().isdisjoint(wanted), patience):
            return None
        candidate = next(each for each in wanted if each in self._replies)
        del self._asked[candidate]
        return self._replies.pop(candidate).unwrap(self._shown)

    def has_room(self) -> bool:
        free = {worker for worker, task in self._tasks.items() if task is None or task.job is None}
        homes = [self._placement.home.get(candidate) for candidate in self._waiting]
        return len(free.difference(homes)) > homes.count(None)

    def save(self, candidates: Iterable[int], sink: Sink, *, wait: bool) -> None:
        self._to_save.update(dict.fromkeys(candidates, sink))
        if wait:
            self._waiting.clear()
            self._wait(self._all_saved)

    def deliver(self, how: Fetch, job: Job) -> tuple[Any, float | None]:
        self._waiting.clear()
        for _ in range(MOST_CRASHES):
            if (reply := self._attempt(how, job)) is not None:
                return reply.unwrap(self._shown)
        raise self._crash_error(job.candidate)

    def _attempt(self, how: str, job: Job) -> Reply | None:
        def free_workers() -> list[RemoteWorker]:
            idle = [worker for worker, task in self._tasks.items() if task is None]
            return [worker for worker in idle if self._placement.jobs_for(worker, [job.candidate])]

        self._wait(lambda: bool(free_workers()))
        worker, replies = free_workers()[0], list[Reply]()
        self._start(worker, self._send(worker, how, job), replies.append)
        self._wait(lambda: bool(replies) or worker not in self._tasks)
        return replies[0] if replies else None

    def _wait(self, until: Callable[[], bool], patience: float = math.inf) -> bool:
        deadline = time.monotonic() + patience
        while True:
            for worker, task in list(self._tasks.items()):
                if task is not None and task.future.done():
                    self._finish(worker, task)
            self._dispatch()
            if until():
                return True
            if (left := deadline - time.monotonic()) <= 0:
                return False
            try:
                self._events.get(timeout=min(left, _POLL_SECONDS))
            except queue.Empty:
                continue

    def _dispatch(self) -> None:
        workers = self._present()
        for worker in self._tasks.keys() - set(workers):
            self._lose(worker)
        for worker in workers:
            if worker not in self._tasks:
                self._start(worker, worker.joined, None)
            elif self._tasks[worker] is None:
                self._employ(worker)
        self.size = max(len(workers), 1)

    def _employ(self, worker: RemoteWorker) -> None:
        placement = self._placement
        if (candidate := self._next_to_save(worker)) is not None:
            sink = self._to_save.pop(candidate)
            self._start(
                worker,
                worker.call(Call("dump", (candidate,))),
                partial(self._saved, sink, candidate),
            )
            return
        mine = [
            each for each in placement.jobs_for(worker, self._waiting) if self._safe(each, worker)
        ]
        joined = (other for other in self._tasks if other.joined.done())
        if self.moves_models and (move := placement.move_from(worker, mine, self._asked, joined)):
            self._start(
                worker, worker.call(Call("dump", (move[0], True))), partial(self._moved, *move)
            )
        elif mine:
            job = self._waiting.pop(min(mine, key=list(self._asked).index))
            future = self._send(worker, "step", job)
            self._start(worker, future, partial(self._stepped, job.candidate), job)

    def _safe(self, candidate: int, worker: RemoteWorker) -> bool:
        """After a crash its suspects run alone in a process, so that only the culprit recurs."""
        if not self._crashes:
            return True
        beside = [
            task.job.candidate
            for other, task in self._tasks.items()
            if other.host == worker.host and task is not None and task.job is not None
        ]
        return not beside or self._crashes.keys().isdisjoint([candidate, *beside])

    def _send(self, worker: RemoteWorker, method: str, job: Job) -> Future[Any]:
        """Make `worker` the candidate's home, and send with the job whatever it lacks."""
        index = job.candidate
        stored = self._load(index) if index not in self._placement.home and job.done else None
        self._placement.home[index] = worker
        new = None
        if (worker, index) not in self._sent:
            self._sent.add((worker, index))
            new = self._packed.pop(index, None) or self._pack(self._candidates[index])
        return worker.call(Call(method, (job, self._in_transit.pop(index, stored)), new))

    def _next_to_save(self, worker: RemoteWorker) -> int | None:
        for candidate in self._to_save:
            # With a reply not yet collected, the model is ahead of the history.
            if self._placement.home.get(candidate) is worker and candidate not in self._replies:
                return candidate
        return None

    def _all_saved(self) -> bool:
        """Workers in the middle of a dropped unit are not waited for."""
        return all(
            task is None or task.then is None or task.job is not None
            for task in self._tasks.values()
        )

    def _start(
        self, worker: RemoteWorker, future: Future[Any], then: Any, job: Job | None = None
    ) -> None:
        self._tasks[worker] = _Task(future, then, job)
        future.add_done_callback(self._events.put)

    def _finish(self, worker: RemoteWorker, task: _Task) -> None:
        try:
            result = worker.result(task.future)
            reply = None if task.then is None else read_reply(result, self._workload.references)
        except WorkerLost:
            self._discard(worker)
            self._lose(worker)
            return
        except Exception as error:
            raise RuntimeError(
                f"A worker could not take part in the race ({describe(error)}). It needs the "
                "same packages and modules as this process; n_jobs=1 needs no workers."
            ) from error
        self._tasks[worker] = None
        if task.then is None or reply is None:
            self._failed_starts = 0
        else:
            task.then(reply)

    def _stepped(self, candidate: int, reply: Reply) -> None:
        self._replies[candidate] = reply
        self._crashes.pop(candidate, None)
        if reply.error is None:
            self._placement.note_unit(candidate, reply.value.next_seconds or reply.value.seconds)

    def _saved(self, sink: Sink, candidate: int, reply: Reply) -> None:
        sink(candidate, reply.unwrap(self._shown) or self._in_transit.get(candidate))

    def _moved(self, candidate: int, to: Hashable, reply: Reply) -> None:
        if (saved := reply.unwrap(self._shown)) is None:
            self._placement.pinned.add(candidate)
            return
        self._in_transit[candidate] = saved
        self._placement.note_move(candidate, to, saved.seconds)
        if to not in self._tasks:
            self._placement.forget(to)

    def _lose(self, worker: RemoteWorker) -> None:
        """Its candidates are rebuilt wherever they are next needed."""
        task = self._tasks.pop(worker)
        self._placement.forget(worker)
        if task is not None and task.then is None:
            self._failed_starts += 1
            if self._failed_starts >= MOST_CRASHES * self.size:
                raise RuntimeError(
                    "Worker processes keep dying as they start or load the data; their output "
                    "may say why. Lower n_jobs if memory is short, or fit with n_jobs=1."
                )
        if task is None or task.job is None:
            return
        candidate = task.job.candidate
        self._crashes[candidate] += 1
        if self._crashes[candidate] < MOST_CRASHES:
            self._waiting[candidate] = task.job
        elif self._workload.raise_errors:
            self._stepped(candidate, Reply(error=self._crash_error(candidate)))
        else:
            event = failed(self._candidates[candidate], task.job, RuntimeError(_CRASHED), 0.0)
            self._stepped(candidate, Reply(event))

    def _crash_error(self, candidate: int) -> RuntimeError:
        return RuntimeError(f"Candidate {self._candidates[candidate].name!r} failed: {_CRASHED}.")
