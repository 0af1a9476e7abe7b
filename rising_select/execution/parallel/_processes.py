"""Single-worker loky executors, kept warm between fits as joblib keeps its own."""

import gc
import importlib
import math
import os
import shutil
import signal
import threading
import time

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor, process_executor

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

_idle: list[tuple[ProcessPoolExecutor, Limits, threading.Timer]] = []
_lock = threading.Lock()
#: In a worker: the temporary folder of the race that it last joined.
data_folder: str | None = None
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def thread_limits(size: int, inner_max_num_threads: int | None) -> Limits:
    """As joblib sets them: the explicit limit, else the user's variable, else an equal share."""
    if inner_max_num_threads is not None:
        return dict.fromkeys(_THREAD_LIMITS, str(inner_max_num_threads))
    share = str(max(cpu_count() // size, 1))
    limits = {name: os.environ.get(name, share) for name in _THREAD_LIMITS}
    return limits | {"LOKY_MAX_CPU_COUNT": share}


def any_warm(limits: Limits) -> bool:
    with _lock:
        return any(theirs == limits for _, theirs, _ in _idle)


def borrow(limits: Limits) -> ProcessPoolExecutor:
    """An idle executor with these limits, or a new one. Idle ones with others are ended."""
    while True:
        with _lock:
            if not _idle:
                break
            executor, theirs, timer = _idle.pop()
        timer.cancel()
        if theirs == limits:
            return executor
        executor.shutdown(wait=False)
    return ProcessPoolExecutor(1, initializer=_settle, initargs=(os.getpid(),), env=limits)


def give_back(executor: ProcessPoolExecutor, limits: Limits) -> None:
    # loky's own idle timeout could also strike in mid-race, and lose the worker's models.
    timer = threading.Timer(IDLE_SECONDS, end_idle, [executor])
    timer.daemon = True
    with _lock:
        _idle.append((executor, limits, timer))
    timer.start()


def end_idle(only: ProcessPoolExecutor | None = None) -> None:
    with _lock:
        ending = [entry for entry in _idle if only is None or entry[0] is only]
        _idle[:] = [entry for entry in _idle if entry not in ending]
    for executor, _, timer in ending:
        timer.cancel()
        executor.shutdown()


def _settle(parent: int) -> None:
    """Runs first in each new worker."""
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


def _end_with(parent: int) -> None:
    """A killed coordinator can neither end its workers nor remove their copy of the data."""
    first_parent = os.getppid()
    # On Windows a launcher may stand between the two, so the ids need not match.
    while os.getppid() == (parent if os.name == "posix" else first_parent):
        time.sleep(0.5)
    if data_folder is not None:
        shutil.rmtree(data_folder, ignore_errors=True)
    os._exit(1)
