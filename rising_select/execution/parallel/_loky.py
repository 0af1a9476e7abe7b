"""Workers on local processes, which map one file that holds the data."""

import time
import uuid
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from typing import Any

from rising_select.execution._pool import Charge
from rising_select.execution.parallel import _processes, _remote
from rising_select.execution.parallel._pool import ParallelPool
from rising_select.execution.parallel._processes import Setup, Surroundings
from rising_select.execution.parallel._remote import Call, RemoteWorker
from rising_select.execution.parallel._shared_data import SharedData

#: A dropped unit that ends this soon leaves its worker warm.
_LINGER_SECONDS = 0.02


class ProcessPool(ParallelPool):
    def __init__(self, charge: Charge, size: int, setup: Setup) -> None:
        super().__init__(charge)
        self.stands_in = setup.initializer is None
        self._size, self._setup, self._race = size, setup, uuid.uuid4().hex
        self._workers: list[_LokyWorker] = []
        self._data = SharedData(_remote.pack_for_workers(charge.workload))
        try:
            self._present()
        except BaseException:
            self.close()
            raise

    def is_up_within(self, seconds: float) -> bool:
        """Whether any worker has started by then."""
        joining = [worker.joined for worker in self._present()]
        return bool(wait(joining, max(seconds, 0), FIRST_COMPLETED).done)

    def _present(self) -> list[RemoteWorker]:
        while len(self._workers) < self._size:
            self._workers.append(_LokyWorker(self._race, self._setup, self._data))
        return list(self._workers)

    def _discard(self, worker: RemoteWorker) -> None:
        assert isinstance(worker, _LokyWorker)
        self._workers.remove(worker)
        worker.kill()

    def _free_a_worker(self) -> None:
        worker = next(each for each, task in self._tasks.items() if task and task.job)
        self._tasks[worker] = None  # It is no crash of its candidate's.
        self._discard(worker)

    def close(self) -> None:
        try:
            while self._workers:
                self._workers.pop().release()
        finally:
            self._data.remove()


class _LokyWorker(RemoteWorker):
    losses = (BrokenExecutor,)

    def __init__(self, race: str, setup: Setup, data: SharedData) -> None:
        self._race, self._setup = race, setup
        self.host = self._executor = _processes.borrow(setup)
        self.joined = self._submit(_join, race, data, Surroundings.here(setup.limits))

    def call(self, call: Call) -> Future[Any]:
        return self._submit(_remote.serve, self._race, 0, call)

    def release(self) -> None:
        """Keep an idle worker for the next fit. A busy one can only be stopped by force."""
        if wait([self._last], _LINGER_SECONDS).done and self.joined.exception() is None:
            with suppress(BrokenExecutor):
                self._submit(_remote.leave, self._race).result()
                _processes.give_back(self._executor, self._setup)
                return
        self.kill()

    def kill(self) -> None:
        # loky's manager thread fails if it is shut down before it has passed a call on.
        while not (self._last.running() or self._last.done()):
            time.sleep(0.001)
        self._executor.shutdown(kill_workers=True)

    def _submit(self, function: Any, *args: Any) -> Future[Any]:
        try:
            self._last: Future[Any] = self._executor.submit(function, *args)
        except BrokenExecutor as error:
            self._last = Future()
            self._last.set_exception(error)
        return self._last


def _join(race: str, data: SharedData, surroundings: Surroundings) -> None:
    """Runs in the worker, which may have been started for an earlier fit."""
    _processes.data_folder = data.folder
    surroundings.adopt()
    _remote.join(race, 0, data.read())
