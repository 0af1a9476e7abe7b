"""Workers on threads of this process, for `parallel_config(backend="threading")`."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from typing import Any

import sklearn
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from rising_select._utils._thread_limits import blas_limited
from rising_select._utils._turns import TurnLimit, end_turn, take_turn
from rising_select._utils._warnings import filters_kept
from rising_select.execution._pool import Charge
from rising_select.execution._worker import Worker
from rising_select.execution.parallel._pool import ParallelPool
from rising_select.execution.parallel._remote import Call, RemoteWorker, answer
from rising_select.training._candidate import Candidate
from rising_select.training._workload import Workload

_LINGER_SECONDS = 0.05


class ThreadPool(ParallelPool):
    def __init__(self, charge: Charge, size: int) -> None:
        super().__init__(charge)
        self._undo, self._turns = ExitStack(), self._turn_limit(watches_python=True)
        self._undo.enter_context(filters_kept())
        openmp = ThreadpoolController().select(user_api="openmp")
        allowed = [pool["num_threads"] for pool in openmp.info()]
        limit = min([max(cpu_count() // size, 1), *allowed])
        self._undo.enter_context(blas_limited(limit))
        self._undo.enter_context(openmp.limit(limits=limit))
        # A thread cannot be stopped. Under a deadline, it is left to end its unit.
        patience = None if self._turns is None else min(self._brief, _LINGER_SECONDS)
        self._workers: list[RemoteWorker] = []
        for _ in range(size):
            # OpenMP's limit belongs to a thread.
            worker = _ThreadWorker(self._workload, partial(openmp.limit, limits=limit), self._turns)
            self._workers.append(worker)
            self._undo.callback(worker.end, patience)

    def _present(self) -> list[RemoteWorker]:
        return self._workers

    def close(self) -> None:
        with self._undo:
            if self._turns is not None:
                self._turns.is_over = True
                # A dropped unit may still have the user's random generators.
                take_turn(lambda: None)
                end_turn()

    def _pack(self, candidate: Candidate) -> Candidate:
        return candidate


class _ThreadWorker(RemoteWorker):
    def __init__(
        self, workload: Workload, join: Callable[[], Any], turns: TurnLimit | None
    ) -> None:
        self._executor = ThreadPoolExecutor(1, "rising-select")
        self.host, self.joined = object(), self._executor.submit(join)
        self._worker, self._config, self._turns = Worker(workload), sklearn.get_config(), turns

    def call(self, call: Call) -> Future[Any]:
        return self._executor.submit(answer, self._worker, self._config, self._turns, call)

    def end(self, patience: float | None) -> None:
        closed = self._executor.submit(self._worker.close)
        self._executor.shutdown(wait=bool(wait([closed], patience).done))
