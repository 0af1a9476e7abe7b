"""Workers on local processes, which map one file that holds the data."""

import mmap
import os
import sys
import tempfile
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from typing import Any

from joblib import parallel_config

from rising_select.execution._pool import Load
from rising_select.execution.parallel import _processes, _remote
from rising_select.execution.parallel._pool import ParallelPool
from rising_select.execution.parallel._processes import Limits
from rising_select.execution.parallel._remote import Call, RemoteWorker, WorkerLost
from rising_select.training._candidate import Candidate
from rising_select.training._workload import Workload

_ALIGNMENT = 64
#: A dropped unit that ends this soon leaves its worker warm.
_LINGER_SECONDS = 0.02

Spans = list[tuple[int, int]]


class ProcessPool(ParallelPool):
    def __init__(
        self,
        workload: Workload,
        candidates: Sequence[Candidate],
        load: Load,
        size: int,
        limits: Limits,
    ) -> None:
        super().__init__(workload, candidates, load)
        parts = _remote.pack_for_workers(workload)
        self._size, self._limits, self._race = size, limits, uuid.uuid4().hex
        self._workers: list[_LokyWorker] = []
        self._folder = tempfile.TemporaryDirectory(
            prefix="rising-select-", dir=_temp_folder(), ignore_cleanup_errors=True
        )
        self._path = os.path.join(self._folder.name, "workload")
        try:
            self._spans = _write(self._path, parts)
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
            self._workers.append(_LokyWorker(self._race, self._limits, self._path, self._spans))
        return list(self._workers)

    def _discard(self, worker: RemoteWorker) -> None:
        assert isinstance(worker, _LokyWorker)
        self._workers.remove(worker)
        worker.kill()

    def close(self) -> None:
        while self._workers:
            self._workers.pop().release()
        self._folder.cleanup()


class _LokyWorker(RemoteWorker):
    def __init__(self, race: str, limits: Limits, path: str, spans: Spans) -> None:
        self._race, self._limits = race, limits
        self.host = self._executor = _processes.borrow(limits)
        surroundings = (os.getcwd(), list(sys.path), {**os.environ, **limits})
        self.joined = self._submit(_join, race, path, spans, *surroundings)

    def call(self, call: Call) -> Future[Any]:
        return self._submit(_remote.serve, self._race, 0, call)

    def result(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except BrokenExecutor as error:
            raise WorkerLost(str(error)) from error

    def release(self) -> None:
        """Keep an idle worker for the next fit. A busy one can only be stopped by force."""
        if wait([self._last], _LINGER_SECONDS).done:
            with suppress(BrokenExecutor):
                self._submit(_remote.leave, self._race).result()
                _processes.give_back(self._executor, self._limits)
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


def _temp_folder() -> str | None:
    with parallel_config() as config:
        folder = config["temp_folder"]
    if not isinstance(folder, str | os.PathLike):
        folder = os.environ.get("JOBLIB_TEMP_FOLDER")
    if folder:
        os.makedirs(folder := os.path.abspath(os.path.expanduser(folder)), exist_ok=True)
    return folder or None


def _write(path: str, parts: list[memoryview]) -> Spans:
    spans = []
    try:
        with open(path, "wb") as file:
            for part in parts:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                spans.append((file.tell(), file.tell() + part.nbytes))
                file.write(part)
    except OSError as error:
        raise OSError(
            error.errno,
            f"The data could not be written to {path} for the workers ({error.strerror}). Point "
            "JOBLIB_TEMP_FOLDER at a folder with more room, or fit with n_jobs=1.",
        ) from error
    return spans


def _join(
    race: str, path: str, spans: Spans, cwd: str, search_path: list[str], environ: dict[str, str]
) -> None:
    """Runs in the worker, which may have been started for an earlier fit."""
    _processes.data_folder = os.path.dirname(path)
    os.chdir(cwd)
    sys.path[:] = search_path
    for name in os.environ.keys() - environ.keys():
        del os.environ[name]
    os.environ.update(environ)
    with open(path, "rb") as file:
        # Copy-on-write: workers share the pages, and code that wants a writable array gets one.
        memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    _remote.join(race, 0, [memory[start:end] for start, end in spans])
