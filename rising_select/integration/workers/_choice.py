"""Reads `n_jobs` and `joblib.parallel_config`, and opens the workers that they call for."""

from collections.abc import Callable

from joblib import cpu_count
from optuna import Study

from rising_select._utils._warnings import warn
from rising_select.execution.parallel._choice import resolve
from rising_select.execution.parallel._processes import Setup
from rising_select.integration._objective import Objective
from rising_select.integration.study._stopping import CtrlC
from rising_select.integration.workers._local import OneWorker, Workers
from rising_select.integration.workers._parallel import ParallelWorkers


def open_workers(
    n_jobs: int | None,
    objective: Objective,
    ctrl_c: CtrlC,
    study: Study,
    *,
    in_order: bool,
    patience: Callable[[], float],
) -> Workers:
    where, size, backend = resolve(n_jobs)
    if size == 1:
        return OneWorker(objective, ctrl_c)
    if where == "dask":
        size = min(size, cpu_count())
        warn(
            "optimize cannot keep a generator on a Dask worker, so local processes are used "
            "instead. To use several machines, run optimize on each, with one shared storage."
        )
    # Inside someone else's parallel loop, joblib too takes threads.
    on_threads = where in ("threads", "here")
    setup = None if on_threads else Setup.of(backend, size)
    return ParallelWorkers(
        objective, ctrl_c, study, size=size, setup=setup, in_order=in_order, patience=patience
    )
