"""Workers on threads of this process, for `parallel_config(backend="threading")`."""

import warnings
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import sklearn
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from rising_select.execution._pool import Load
from rising_select.execution._worker import Worker
from rising_select.execution.parallel._pool import ParallelPool
from rising_select.execution.parallel._remote import Call, RemoteWorker, answer
from rising_select.training._candidate import Candidate
from rising_select.training._workload import Workload


class ThreadPool(ParallelPool):
    def __init__(
        self, workload: Workload, candidates: Sequence[Candidate], load: Load, size: int
    ) -> None:
        super().__init__(workload, candidates, load)
        self._undo = ExitStack()
        # Learners change the filters for a while, and threads may put them back out of turn.
        self._undo.enter_context(warnings.catch_warnings())
        pools = ThreadpoolController()
        allowed = [pool["num_threads"] for pool in pools.info()]
        limit = min([max(cpu_count() // size, 1), *allowed])
        self._undo.enter_context(pools.limit(limits=limit))
        self._workers: list[RemoteWorker] = []
        for _ in range(size):
            worker = Worker(workload)
            self._undo.callback(worker.close)
            executor = self._undo.enter_context(ThreadPoolExecutor(1, "rising-select"))
            # OpenMP's limit belongs to a thread.
            joined = executor.submit(pools.select(user_api="openmp").limit, limits=limit)
            self._workers.append(_ThreadWorker(executor, worker, joined))

    def _present(self) -> list[RemoteWorker]:
        return self._workers

    def _discard(self, worker: RemoteWorker) -> None:
        raise AssertionError("A thread is never lost.")

    def close(self) -> None:
        self._undo.close()

    def _pack(self, candidate: Candidate) -> Candidate:
        return candidate


class _ThreadWorker(RemoteWorker):
    def __init__(self, executor: ThreadPoolExecutor, worker: Worker, joined: Future[Any]):
        self.host, self.joined = object(), joined
        self._executor, self._config = executor, sklearn.get_config()
        self._worker = worker

    def call(self, call: Call) -> Future[Any]:
        return self._executor.submit(answer, self._worker, self._config, call)

    def result(self, future: Future[Any]) -> Any:
        return future.result()
