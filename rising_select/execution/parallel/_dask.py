"""Workers on a Dask cluster: one for each thread of each of its processes."""

import asyncio
import contextvars
import itertools
import threading
import time
import uuid
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from typing import Any

import numpy as np

from rising_select._utils._inspect import libraries_of
from rising_select._utils._pipeline import trained_step
from rising_select.execution._pool import Charge
from rising_select.execution.parallel import _remote
from rising_select.execution.parallel._pool import ParallelPool
from rising_select.execution.parallel._remote import Call, RemoteWorker, WorkerLost
from rising_select.execution.parallel._restrictions import Restrictions

#: How often the scheduler is asked which workers it has.
_ROLL_CALL_SECONDS = 0.5
#: The least time that a cluster gets to replace its last worker.
_GRACE_SECONDS = 30.0
#: Unique beyond a Dask worker, since several may share a process.
_numbers = itertools.count()


class _Parcel:
    """Opaque, since Dask would scatter a list's items apart, and search arguments for tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def __sizeof__(self) -> int:
        return sum(part.nbytes for part in self.content) if isinstance(self.content, list) else 0


class DaskPool(ParallelPool):
    moves_models = False

    def __init__(self, charge: Charge, size: int, backend: Any) -> None:
        super().__init__(charge)
        self._allowed = Restrictions(backend)
        self.stands_in = not self._allowed
        self._client, self._size = backend.client, size
        self._grace = max(backend.wait_for_workers_timeout or 0, _GRACE_SECONDS)
        self._race = uuid.uuid4().hex
        models = [trained_step(each.estimator).last for each in charge.candidates.values()]
        libraries = set().union(*map(libraries_of, models)) - {"__main__"}
        turns = self._turn_limit(watches_python=False)
        parts = _remote.pack_for_workers(charge.workload, turns, libraries)
        self._parcel = _Parcel([np.frombuffer(part, np.uint8) for part in parts])
        self._hosts: set[str] = set()
        self._scattered: Any = None
        self._workers: dict[tuple[str, int], _DaskWorker] = {}
        self._pulse: Any = None
        self._called_at = -np.inf
        self._manned_at = time.monotonic()
        self._is_shortcut = _would_relay_in_vain(self._client)
        if self._is_shortcut:
            self._client.direct_to_workers = True

    def _present(self) -> list[RemoteWorker]:
        if time.monotonic() - self._called_at > _ROLL_CALL_SECONDS:
            self._roll_call()
            self._called_at = time.monotonic()
        return list(self._workers.values())

    def _discard(self, worker: RemoteWorker) -> None:
        assert isinstance(worker, _DaskWorker)
        self._workers = {key: other for key, other in self._workers.items() if other is not worker}
        worker.abandon()

    def close(self) -> None:
        for worker in self._workers.values():
            worker.abandon()
        self._workers, self._scattered, self._pulse = {}, None, None
        if self._is_shortcut:
            self._client.direct_to_workers = None
        if self._client.status == "running":
            with suppress(OSError):
                if hosts := list(self._hosts.intersection(self._client.nthreads())):
                    self._client.run(_remote.leave, self._race, workers=hosts, on_error="ignore")

    def _roll_call(self) -> None:
        # A task that is pinned to a dead worker would wait for ever, so deaths are looked for.
        threads = self._allowed.threads()
        alive = self._client.nthreads() if self._allowed else threads
        for key in [key for key in self._workers if key[0] not in alive]:
            self._workers.pop(key).abandon()
        places = [(address, n) for address, count in threads.items() for n in range(count)]
        for address, number in sorted(places, key=lambda place: place[::-1]):
            if len(self._workers) < self._size and (address, number) not in self._workers:
                self._hosts.add(address)
                self._workers[address, number] = _DaskWorker(
                    self._client, self._race, address, self._allowed, self._data(list(threads))
                )
        if self._workers and not self._allowed.task_options:
            # The scheduler sees no calls to actors, and its idle_timeout would end the cluster.
            host = next(iter(self._workers))[0]
            self._pulse = self._client.submit(_pulse, pure=False, workers=[host])
        if threads:
            self._manned_at = time.monotonic()
        elif time.monotonic() - self._manned_at > self._grace:
            raise self._allowed.unmet(self._grace)

    def _data(self, hosts: list[str]) -> Any:
        """Sent once; workers get it from each other, unless all who had it are dead."""
        if self._scattered is None or self._scattered.status != "finished":
            only = hosts if self._allowed else None
            self._scattered = self._client.scatter(self._parcel, workers=only, hash=False)
        return self._scattered


def _would_relay_in_vain(client: Any) -> bool:
    """Calls to actors go by way of the scheduler, in case the client cannot reach the workers.

    It can if the scheduler runs in this very process.
    """
    from distributed import Scheduler

    is_here = isinstance(getattr(client.cluster, "scheduler", None), Scheduler)
    return is_here and client.direct_to_workers is None


class _DaskWorker(RemoteWorker):
    """Calls go to an actor, at a third of the cost of a task. Only tasks can hold resources."""

    def __init__(
        self, client: Any, race: str, address: str, allowed: Restrictions, data: Any
    ) -> None:
        from distributed import KilledWorker

        self.host, self.losses = address, (CancelledError, KilledWorker)
        self._client, self._race, self._number = client, race, next(_numbers)
        self._options, self._gone = allowed.task_options, False
        self.joined = self._submit(
            _join if self._options else _Actor, data, actor=not self._options
        )
        #: The far end lives for as long as the cluster knows this task.
        self._lease = self._task

    def call(self, call: Call) -> Future[Any]:
        if self._options or self._gone:
            return self._submit(_serve, _Parcel(call))
        self._last = future = Future[Any]()
        actor = self.joined.result()
        self._client.loop.add_callback(_ask, self._client, actor, _Parcel(call), future)
        return future

    def abandon(self) -> None:
        with suppress(InvalidStateError):
            self._last.set_exception(WorkerLost(f"{self.host} has left the cluster."))
        # A worker cannot retire while it holds an actor.
        if not self._gone and self._client.status == "running":
            self._client.cancel([self._lease, self._task])
        self._gone = True

    def _submit(self, function: Any, argument: Any, *, actor: bool = False) -> Future[Any]:
        self._last = future = Future[Any]()
        if self._gone:
            self.abandon()
            return future
        self._task: Any = self._client.submit(
            function,
            self._race,
            self._number,
            argument,
            key=f"rising-select-{uuid.uuid4().hex}",
            workers=[self.host],
            actor=actor,
            **self._options,
        )
        self._task.add_done_callback(lambda task: _fetch(task, future))
        return future


def _fetch(task: Any, future: Future[Any]) -> None:
    """Pass a task's result on. If its worker dies first, the roll call cancels the task."""
    with suppress(InvalidStateError):
        try:
            result = task.result()
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(result)


async def _ask(client: Any, actor: Any, parcel: _Parcel, future: Future[Any]) -> None:
    """The same for a call to an actor."""
    with suppress(InvalidStateError):
        try:
            with client.as_current():  # An actor would look for the default client.
                answer = actor.serve(parcel)
            result = (await answer).content
        except (OSError, RuntimeError, ValueError) as error:  # The far end's come as results.
            future.set_exception(WorkerLost(str(error)))
        except Exception as error:
            future.set_exception(error)
        else:
            (future.set_exception if isinstance(result, Exception) else future.set_result)(result)


def _pulse() -> None:
    """A task that shows the scheduler that the race goes on."""


class _Actor:
    def __init__(self, race: str, number: int, parcel: _Parcel) -> None:
        self._race, self._number = race, number
        _join(race, number, parcel)

    async def serve(self, parcel: _Parcel) -> _Parcel:
        from distributed import get_worker

        # On the threads that tasks use. All of a process's actors would otherwise share one.
        result = await asyncio.get_running_loop().run_in_executor(
            get_worker().executor,
            contextvars.copy_context().run,
            self._try_to_serve,
            parcel,
        )
        return _Parcel(result)

    def _try_to_serve(self, parcel: _Parcel) -> Any:
        try:
            return _serve(self._race, self._number, parcel)
        except Exception as error:
            return error


def _join(race: str, number: int, parcel: _Parcel) -> None:
    from distributed import get_worker

    _remote.join(race, number, parcel.content)
    host = get_worker()
    lease = race, number, host, host.get_current_task()
    threading.Thread(target=_leave_with_client, args=lease, daemon=True).start()


def _leave_with_client(race: str, number: int, host: Any, task: str) -> None:
    """A killed client cannot say that its race is over, but the cluster forgets its tasks."""
    while _remote.has_joined(race, number) and task in host.state.tasks:
        time.sleep(_ROLL_CALL_SECONDS)
    _remote.leave(race, number)


def _serve(race: str, number: int, parcel: _Parcel) -> Any:
    return _remote.serve(race, number, parcel.content)
