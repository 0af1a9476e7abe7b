"""Reads `n_jobs` and `joblib.parallel_config`, and opens the pool that they call for."""

import math
import sys
from contextlib import ExitStack
from typing import Any, Literal

from joblib import cpu_count
from joblib.parallel import get_active_backend

from rising_select._utils._warnings import warn
from rising_select.execution._pool import Charge, LocalPool, WorkerPool
from rising_select.execution.parallel import _processes
from rising_select.execution.parallel._dask import DaskPool
from rising_select.execution.parallel._loky import ProcessPool
from rising_select.execution.parallel._restrictions import Restrictions
from rising_select.execution.parallel._threads import ThreadPool

#: With less of a time budget left than this, starting processes costs more than they bring.
_WORTH_STARTING_SECONDS = 3.0
_LOCAL_BACKENDS = ("LokyBackend", "MultiprocessingBackend")


def count_jobs(n_jobs: int | None) -> int:
    """How many units are to run at once."""
    return resolve(n_jobs)[1]


def asks_open(n_jobs: int | None) -> int:
    """Two for each worker, so that it has a unit to start while an earlier one is awaited."""
    return 1 if (size := count_jobs(n_jobs)) == 1 else 2 * size


def open_pool(n_jobs: int | None, charge: Charge, most: float) -> WorkerPool:
    """The candidates may grow to `most`."""
    where, size, backend = resolve(n_jobs)
    most, left = int(min(most, sys.maxsize)), charge.left
    if where == "dask":
        takes_all = _given(n_jobs) == -1  # also the workers that join the cluster later
        size = most if takes_all else min(size, most)
        return DaskPool(charge, size, backend)
    if where == "threads":
        return ThreadPool(charge, min(size, most))
    if where == "processes":
        if (name := type(backend).__name__) not in _LOCAL_BACKENDS:
            warn(f"{name} cannot keep a model on its worker, so local processes are used instead.")
        setup = _processes.Setup.of(backend, min(size, most))
        is_needed = math.isinf(left) or setup.initializer is not None
        if is_needed or left >= _WORTH_STARTING_SECONDS or _processes.any_warm(setup):
            with ExitStack() as undo:
                pool = ProcessPool(charge, min(size, most), setup)
                undo.callback(pool.close)
                # Workers that start too slowly for a time budget are given up.
                if is_needed or pool.is_up_within(left / 2):
                    undo.pop_all()
                    return pool
    return LocalPool(charge)


def _given(n_jobs: int | None) -> int:
    backend, configured = get_active_backend()
    return next(each for each in (n_jobs, configured, backend.default_n_jobs) if each is not None)


def resolve(
    n_jobs: int | None, *, prefer: str | None = None
) -> tuple[Literal["here", "threads", "processes", "dask"], int, Any]:
    """Where units run, how many at once, and joblib's backend."""
    backend = (get_active_backend(prefer=prefer) if prefer else get_active_backend())[0]
    name = type(backend).__name__
    # Inside someone else's parallel loop the cores are taken. The same asks are still kept
    # open, so that the result is the same as outside.
    if name == "DaskDistributedBackend" and _in_dask_task():
        return "here", max(n_jobs or 1, 1), backend
    n_jobs = _given(n_jobs)
    if name == "DaskDistributedBackend":
        threads = backend.effective_n_jobs(n_jobs)
        if allowed := Restrictions(backend):
            threads = allowed.wait_for_threads(backend.wait_for_workers_timeout or 0)
        return "dask", n_jobs if n_jobs > 0 else max(threads + 1 + n_jobs, 1), backend
    if backend.nesting_level:
        return "here", n_jobs if n_jobs > 0 else max(cpu_count() + 1 + n_jobs, 1), backend
    if (size := backend.effective_n_jobs(n_jobs)) == 1:
        return "here", 1, backend
    if getattr(backend, "uses_threads", False):
        return "threads", size, backend
    return "processes", size if name in _LOCAL_BACKENDS else min(size, cpu_count()), backend


def _in_dask_task() -> bool:
    try:
        sys.modules["distributed"].get_worker()
    except ValueError:
        return False
    return True
