"""A pool of several workers, any of which may die."""

import math
import queue
import time
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rising_select._record import UnitEvent
from rising_select._utils._pickling import count_bytes, picklable
from rising_select._utils._text import describe
from rising_select._utils._turns import TurnLimit
from rising_select.execution._job import Job, Saved
from rising_select.execution._pool import Charge, Fetch, Sink, WorkerPool
from rising_select.execution._worker import Worker, failed
from rising_select.execution.parallel._backups import Backups
from rising_select.execution.parallel._placement import Placement
from rising_select.execution.parallel._relay import Reply
from rising_select.execution.parallel._remote import Call, RemoteWorker, WorkerLost, read_reply
from rising_select.training._candidate import Candidate

#: A unit is given up once it has lost this many workers; one or two may be bad luck.
MOST_CRASHES = 3
_POLL_SECONDS = 0.25
#: The share of a time budget that a wait for a busy worker, or a replay, may take.
_BRIEF_SHARE = 0.025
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
    began: float = field(default_factory=time.monotonic)


class ParallelPool(WorkerPool):
    """Sends each worker one call at a time, so that a crash has one suspect."""

    #: Whether a model may change workers to even out the load.
    moves_models = True
    #: Whether this process may stand in for busy workers. It lacks what the user gave them.
    stands_in = True

    def __init__(self, charge: Charge) -> None:
        self._workload, self._candidates, self._load, left = charge
        self._brief = _BRIEF_SHARE * max(left, 0.0)
        self._backups = Backups(self._brief, keeps_all=self._workload.keep.every_candidate)
        #: When the first model was wanted, after the last unit was asked for.
        self._ended_at = math.inf
        # Now, so that what cannot be pickled is refused before any training.
        self._packed = {each.index: self._pack(each) for each in self._candidates.values()}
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

    def _discard(self, worker: RemoteWorker) -> None:
        """Give up a lost worker, where one can be lost."""

    def _turn_limit(self, *, watches_python: bool) -> TurnLimit | None:
        """For workers that share a process."""
        return None if math.isinf(self._brief) else TurnLimit(self._brief, watches_python)

    def _free_a_worker(self) -> None:
        """End a dropped unit by force, if that can be done."""

    def _pack(self, candidate: Candidate) -> Candidate | bytes:
        with picklable():
            return self._workload.references.dumps(candidate)

    def submit(self, job: Job) -> None:
        self._waiting[job.candidate], self._asked[job.candidate] = job, None
        self._ended_at = math.inf
        self._backups.release_below(job.to_beat)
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
        sinks = dict.fromkeys(candidates, sink)
        self._to_save.update(sinks)
        if wait:
            self._drop_waiting()
            self._wait(self._all_saved)
            for candidate in sinks.keys() & self._to_save.keys() & self._backups.states.keys():
                sink(candidate, self._backups.states[candidate])

    def deliver(self, how: Fetch, job: Job) -> Any:
        self._drop_waiting()
        if how == "best_models" and (models := self._backups.model(job)) is not None:
            return models
        for _ in range(MOST_CRASHES):
            if (worker := self._deliverer(how, job.candidate)) is None:
                return self._deliver_here(how, job)
            replies = list[Reply]()
            self._start(worker, self._send(worker, how, job), replies.append)
            self._wait(lambda: bool(replies) or worker not in self._tasks)  # noqa: B023
            if replies:
                return replies[0].unwrap(self._shown)
        raise self._crash_error(job.candidate)

    def count_idle(self) -> int:
        self._drop_waiting()
        self._wait(self._all_saved, self._brief)
        return sum(task is None for task in self._tasks.values())

    def deliver_all(self, how: Fetch, jobs: list[Job], patience: float) -> list[Any] | None:
        self._drop_waiting()
        replies: dict[int, Reply] = {}
        takers: list[RemoteWorker] = []

        def is_over() -> bool:
            idle = [worker for worker, task in self._tasks.items() if task is None]
            for worker, job in zip(idle, jobs[len(takers) :], strict=False):
                then = partial(replies.__setitem__, len(takers))
                self._start(worker, self._send(worker, how, job), then)
                takers.append(worker)
            owing = (worker for place, worker in enumerate(takers) if place not in replies)
            return len(replies) == len(jobs) or any(each not in self._tasks for each in owing)

        self._wait(is_over, patience)
        if len(replies) < len(jobs):
            return None
        return [replies[place].unwrap(self._shown) for place in range(len(jobs))]

    def _drop_waiting(self) -> None:
        self._waiting.clear()
        self._backups.due.clear()
        self._ended_at = min(self._ended_at, time.monotonic())

    def _deliverer(self, how: Fetch, candidate: int) -> RemoteWorker | None:
        """The candidate's worker; under a deadline, if that stays busy, another or this process."""

        def idle() -> list[RemoteWorker]:
            return [worker for worker, task in self._tasks.items() if task is None]

        def at_home() -> list[RemoteWorker]:
            return [worker for worker in idle() if self._placement.jobs_for(worker, [candidate])]

        def in_time(found: Callable[[], list[RemoteWorker]], seconds: float) -> bool:
            return self._wait(lambda: bool(found()), self._ended_at + seconds - time.monotonic())

        # Waiting for as long as a replay takes is at worst twice as slow as the better choice.
        replay = self._backups.replay_seconds(candidate, to_best=True)
        if how == "refit" and not self._candidates[candidate].continues:
            replay = 0.0
        if in_time(at_home, math.inf if math.isinf(self._brief) else replay):
            return at_home()[0]
        is_all_busy = not in_time(idle, self._brief)
        if is_all_busy and any(task and task.job for task in self._tasks.values()):
            if self.stands_in:
                return None
            self._free_a_worker()
        self._wait(lambda: bool(idle()))
        return (at_home() or idle())[0]

    def _deliver_here(self, how: Fetch, job: Job) -> Any:
        with closing(Worker(self._workload)) as worker:
            worker.admit(self._candidates[job.candidate])
            return getattr(worker, how)(job, self._stored(job))

    def _wait(self, until: Callable[[], bool], patience: float = math.inf) -> bool:
        deadline = time.monotonic() + patience
        while True:
            while not self._events.empty():  # The pass below sees all that they tell of.
                self._events.get()
            for worker, task in list(self._tasks.items()):
                if task is not None and task.future.done():
                    self._finish(worker, task)
            self._dispatch()
            if until():
                return True
            if (left := deadline - time.monotonic()) <= 0:
                return False
            try:
                self._events.get(timeout=min(left, _POLL_SECONDS, self._brief + 0.01))
            except queue.Empty:
                continue

    def _dispatch(self) -> None:
        workers = self._present()
        for worker in self._tasks.keys() - set(workers):
            self._lose(worker)
        # Worked out once, since most of a large cluster's idle workers have nothing to take.
        home, stranded = self._placement.home, self._stranded()
        needed = {home.get(each) for each in (*self._waiting, *self._backups.due, *self._to_save)}
        loose = [each for each in self._waiting if each not in home] + stranded
        for worker in workers:
            if worker not in self._tasks:
                self._start(worker, worker.joined, None)
            elif self._tasks[worker] is None and (loose or worker in needed):
                self._employ(worker, stranded)
                loose = [each for each in loose if each in self._waiting]
        self.size = max(len(workers), 1)

    def _employ(self, worker: RemoteWorker, stranded: list[int]) -> None:
        placement = self._placement
        if due := [each for each in self._backups.due if placement.home.get(each) is worker]:
            self._backups.due.remove(due[0])
            then = partial(self._backed_up, worker, due[0], time.monotonic())
            self._start(worker, worker.call(Call("dump", (due[0],))), then)
            return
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
            return
        mine += [each for each in stranded if each in self._waiting and self._safe(each, worker)]
        if mine:
            job = self._waiting.pop(min(mine, key=list(self._asked).index))
            future = self._send(worker, "step", job)
            self._start(worker, future, partial(self._stepped, job), job)

    def _stranded(self) -> list[int]:
        """The waiting candidates whose worker has been in one unit for longer than their replay."""
        now, stranded = time.monotonic(), []
        for each in self._waiting:
            home: Any = self._placement.home.get(each)
            task = self._tasks.get(home)
            busy = now - task.began if task and task.job else 0.0
            if busy > 2 * self._brief + self._backups.replay_seconds(each):
                stranded.append(each)
        return stranded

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
        """Send with the job whatever `worker` lacks. A unit makes it the candidate's home."""
        index, home = job.candidate, self._placement.home
        stored = None if home.get(index) is worker else self._stored(job)
        if method == "step" or index not in home:
            home[index] = worker
        new = None
        if (worker, index) not in self._sent:
            self._sent.add((worker, index))
            new = self._packed.pop(index, None) or self._pack(self._candidates[index])
        return worker.call(Call(method, (job, self._in_transit.pop(index, stored)), new))

    def _stored(self, job: Job) -> Saved | None:
        index = job.candidate
        at_hand = self._in_transit.get(index) or self._backups.states.get(index)
        return at_hand or (self._load(index) if job.done else None)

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

    def _stepped(self, job: Job, reply: Reply) -> None:
        self._replies[candidate := job.candidate] = reply
        self._crashes.pop(candidate, None)
        if reply.error is None:
            self._placement.note_unit(candidate, reply.value.next_seconds or reply.value.seconds)
            if math.isinf(self._ended_at):
                self._backups.note_unit(job, reply.value)

    def _backed_up(self, worker: RemoteWorker, candidate: int, began: float, reply: Reply) -> None:
        if reply.value is not None:
            self._backups.keep_state(candidate, reply.value, time.monotonic() - began)
            return
        job = self._backups.job(candidate)  # Only a replay brings its training back.
        future = worker.call(Call("best_models", (job,)))
        self._start(worker, future, partial(self._copied, job, began))

    def _copied(self, job: Job, began: float, reply: Reply) -> None:
        if isinstance(reply.error, Exception):  # It shows again, should the model be wanted.
            self._backups.give_up(job.candidate)
            return
        model = reply.unwrap(self._shown)
        size = count_bytes(model) if self._workload.keep.every_candidate else 0
        self._backups.keep_model(job, model, size, time.monotonic() - began)

    def _saved(self, sink: Sink, candidate: int, reply: Reply) -> None:
        saved = reply.unwrap(self._shown) or self._in_transit.get(candidate)
        if saved is not None and candidate in self._backups.states:
            self._backups.keep_state(candidate, saved, saved.seconds)
        sink(candidate, saved)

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
            if math.isinf(self._ended_at):
                self._waiting[candidate] = task.job
        elif self._workload.raise_errors:
            self._stepped(task.job, Reply(error=self._crash_error(candidate)))
        else:
            event = failed(self._candidates[candidate], task.job, RuntimeError(_CRASHED), 0.0)
            self._stepped(task.job, Reply(event))

    def _crash_error(self, candidate: int) -> RuntimeError:
        return RuntimeError(f"Candidate {self._candidates[candidate].name!r} failed: {_CRASHED}.")
