"""Single-worker loky executors, kept warm between fits as joblib keeps its own."""

import gc
import importlib
import math
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor, process_executor

from rising_select._utils._text import describe

IDLE_SECONDS = 300.0
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",  # what n_jobs=-1 means inside a worker, and LightGBM's default
)

Limits = dict[str, str]


@dataclass(frozen=True, eq=False)
class Setup:
    """What `parallel_config` asks of a worker process."""

    limits: Limits
    initializer: Callable[..., Any] | None = None
    initargs: tuple[Any, ...] = ()
    idle_seconds: float | None = IDLE_SECONDS

    @classmethod
    def of(cls, backend: Any, size: int) -> Self:
        options = backend.backend_kwargs
        initializer = options.get("initializer")
        if initializer is not None and not callable(initializer):
            raise TypeError(f"parallel_config's initializer must be callable, got {initializer!r}.")
        return cls(
            thread_limits(size, backend.inner_max_num_threads),
            initializer,
            tuple(options.get("initargs", ())),
            options.get("idle_worker_timeout", IDLE_SECONDS),
        )

    def serves_for(self, other: "Setup") -> bool:
        try:
            ours = self.limits, self.initializer, self.initargs
            return ours == (other.limits, other.initializer, other.initargs)
        except Exception:  # Arrays have no plain equality.
            return False


@dataclass(frozen=True)
class Surroundings:
    """The caller's folder, import path and variables, for a worker that may have had others."""

    cwd: str
    search_path: list[str]
    environ: dict[str, str]

    @classmethod
    def here(cls, limits: Limits) -> Self:
        return cls(os.getcwd(), list(sys.path), {**os.environ, **limits})

    def adopt(self) -> None:
        """Runs in the worker. What its initializer changed stays as that left it."""
        if _initializer_error is not None:
            raise RuntimeError(f"parallel_config's initializer raised {_initializer_error}")
        before, after = _around_initializer
        os.chdir(self.cwd if after.cwd == before.cwd else after.cwd)
        added = [entry for entry in after.search_path if entry not in before.search_path]
        sys.path[:] = added + self.search_path
        environ = self.environ | dict(after.environ.items() - before.environ.items())
        for name in before.environ.keys() - after.environ.keys():
            environ.pop(name, None)
        for name in os.environ.keys() - environ.keys():
            del os.environ[name]
        os.environ.update(environ)


_idle: list[tuple[ProcessPoolExecutor, Setup, threading.Timer]] = []
_lock = threading.Lock()
#: In a worker: the temporary folder of the race that it last joined.
data_folder: str | None = None
_around_initializer: list[Surroundings] = []
_initializer_error: str | None = None
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def thread_limits(size: int, inner_max_num_threads: int | None) -> Limits:
    """As joblib sets them: the explicit limit, else the user's variable, else an equal share."""
    if inner_max_num_threads is not None:
        return dict.fromkeys(_THREAD_LIMITS, str(inner_max_num_threads))
    share = str(max(cpu_count() // size, 1))
    limits = {name: os.environ.get(name, share) for name in _THREAD_LIMITS}
    return limits | {"LOKY_MAX_CPU_COUNT": share}


def any_warm(setup: Setup) -> bool:
    with _lock:
        return any(theirs.serves_for(setup) for _, theirs, _ in _idle)


def borrow(setup: Setup) -> ProcessPoolExecutor:
    """An idle executor that was set up alike, or a new one. Other idle ones are ended."""
    while True:
        with _lock:
            if not _idle:
                break
            executor, theirs, timer = _idle.pop()
        timer.cancel()
        if theirs.serves_for(setup):
            return executor
        executor.shutdown(wait=False)
    initargs = os.getpid(), setup.initializer, setup.initargs
    return ProcessPoolExecutor(1, initializer=_settle, initargs=initargs, env=setup.limits)


def give_back(executor: ProcessPoolExecutor, setup: Setup) -> None:
    # loky's own idle timeout could also strike in mid-race, and lose the worker's models.
    seconds = IDLE_SECONDS if setup.idle_seconds is None else setup.idle_seconds
    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), end_idle, [executor])
    timer.daemon = True
    with _lock:
        _idle.append((executor, setup, timer))
    timer.start()


def end_idle(only: ProcessPoolExecutor | None = None) -> None:
    with _lock:
        ending = [entry for entry in _idle if only is None or entry[0] is only]
        _idle[:] = [entry for entry in _idle if entry not in ending]
    for executor, _, timer in ending:
        timer.cancel()
        executor.shutdown()


def _settle(parent: int, initializer: Callable[..., Any] | None, initargs: Any) -> None:
    """Runs first in each new worker."""
    global _initializer_error
    # Ctrl-C reaches the whole process group, and the winner has yet to be fetched from here.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # loky takes 300 MB of growth for a leak and restarts the worker, but ours hold models.
    # Should this private name go, a restart is survived like a crash.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    # Most of the start-up is this import. The collector would scan its objects again and again.
    gc.disable()
    importlib.import_module("rising_select.execution.parallel._remote")
    gc.freeze()
    gc.enable()
    _around_initializer.append(Surroundings.here({}))
    try:
        if initializer is not None:
            initializer(*initargs)
    except Exception as error:  # loky would only log it, and end the worker.
        _initializer_error = describe(error)
    _around_initializer.append(Surroundings.here({}))


def _end_with(parent: int) -> None:
    """A killed coordinator can neither end its workers nor remove their copy of the data."""
    first_parent = os.getppid()
    # On Windows a launcher may stand between the two, so the ids need not match.
    while os.getppid() == (parent if os.name == "posix" else first_parent):
        time.sleep(0.5)
    if data_folder is not None:
        shutil.rmtree(data_folder, ignore_errors=True)
    os._exit(1)
