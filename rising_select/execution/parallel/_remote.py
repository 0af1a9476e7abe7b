"""A worker in another thread or process: as the pool sees it, and at the far end."""

import importlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sklearn
from joblib import parallel_config

from rising_select._utils._pickling import References, pack, unpack
from rising_select._utils._turns import TurnLimit, turns_limited
from rising_select.execution._worker import Worker
from rising_select.execution.parallel._relay import Reply, listening, raising_filters
from rising_select.training._candidate import Candidate
from rising_select.training._workload import Workload


class WorkerLost(Exception):
    """A worker's process is gone, with all that it held."""


@dataclass(frozen=True)
class Call:
    """A method of `Worker`, and the candidate that it concerns if that is new there."""

    method: str
    args: tuple[Any, ...]
    candidate: Candidate | bytes | None = None


class RemoteWorker(ABC):
    """It runs one call at a time, and keeps its state between them."""

    #: Equal for the workers of one process, which die together.
    host: Hashable
    #: Done once the worker can take calls.
    joined: Future[Any]
    #: What a future raises once the worker's process is gone.
    losses: tuple[type[BaseException], ...] = ()

    @abstractmethod
    def call(self, call: Call) -> Future[Any]:
        """Start a call."""

    def result(self, future: Future[Any]) -> Any:
        """What a finished future holds. Raises `WorkerLost`."""
        try:
            return future.result()
        except self.losses as error:
            raise WorkerLost(str(error)) from error


def pack_for_workers(
    workload: Workload, turns: TurnLimit | None = None, libraries: Iterable[str] = ()
) -> list[memoryview]:
    """All that a process is sent once: the workload, and the user's settings of the moment.

    It imports the `libraries` before any unit, or one thread could find a module half imported.
    """
    return pack((sorted(libraries), (workload, sklearn.get_config(), raising_filters(), turns)))


def read_reply(result: Any, references: References) -> Reply:
    if result is None:
        raise WorkerLost
    if isinstance(result, Reply):
        return result
    reply = references.loads(result)
    if reply.error is not None:  # `portable` has noted the worker's traceback.
        reply.error.__cause__ = RuntimeError(f"In a worker:\n{reply.error.__notes__.pop()}")
    return reply


# The far end, in a process of loky's or Dask's.

_races: dict[str, tuple[Workload, dict[str, Any], list[Any], TurnLimit | None]] = {}
_workers: dict[tuple[str, int], Worker] = {}
_lock = threading.Lock()
_SIDE_BY_SIDE = ("step", "refit", "curve_on_fold")


def join(race: str, number: int, parts: list[Any]) -> None:
    """Set up one worker of a race. The workers of one process share its data."""
    with _lock:
        if race not in _races:
            libraries, _races[race] = unpack(parts)
            for name in libraries:
                with suppress(ImportError):  # A candidate that needs it will say so.
                    importlib.import_module(name)
        _workers[race, number] = Worker(_races[race][0])


def has_joined(race: str, number: int) -> bool:
    return (race, number) in _workers


def serve(race: str, number: int, call: Call) -> bytes | None:
    """Answer a call; None if this process has restarted since it joined."""
    shared, worker = _races.get(race), _workers.get((race, number))
    if shared is None or worker is None:
        return None
    workload, config, filters, turns = shared
    with listening(filters) as heard:
        reply = answer(worker, config, turns, call)
    reply.notices = list(heard)
    return reply.encode(workload.references)


def leave(race: str, number: int | None = None) -> None:
    """End one worker of a race, or all. The last takes the data with it."""
    with _lock:
        own = [key for key in _workers if key[0] == race]
        leaving = [_workers.pop(key) for key in own if number in (None, key[1])]
        if len(leaving) == len(own):
            _races.pop(race, None)
    for worker in leaving:
        worker.close()


def answer(worker: Worker, config: dict[str, Any], turns: TurnLimit | None, call: Call) -> Reply:
    if (new := call.candidate) is not None:
        worker.admit(worker.workload.references.loads(new) if isinstance(new, bytes) else new)
    # As in joblib's own workers, a candidate's n_jobs gets threads and not more processes.
    with sklearn.config_context(**config), parallel_config("threading", nesting_level=1):
        try:
            with turns_limited(turns if call.method in _SIDE_BY_SIDE else None):
                return Reply(getattr(worker, call.method)(*call.args))
        except BaseException as error:
            return Reply(error=error)
