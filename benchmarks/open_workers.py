"""How many workers an open race keeps busy, with the real coordinator and simulated workers.

python -m benchmarks.open_workers [--workers 16 64 256 1024] [--unit-seconds 0.1 1]

A worker answers after a set time, on made-up curves. Each call also takes the coordinator's CPU for
as long as one to a Dask actor does. The sampler, the scheduler and the pool are those of `fit`.
"""

import argparse
import copy
import queue
import threading
import time
import warnings
from concurrent.futures import Future
from unittest.mock import patch

import numpy as np
from scipy.stats import uniform
from sklearn.base import BaseEstimator

from rising_select import RisingSearchCV
from rising_select.callbacks import UnitEvent
from rising_select.execution.parallel._pool import ParallelPool
from rising_select.execution.parallel._relay import Reply
from rising_select.execution.parallel._remote import RemoteWorker

CALL_SECONDS = 0.001


class Bowl(BaseEstimator):
    """Rises for 50 units, to a limit that falls with the distance from the best settings."""

    def __init__(self, a=0.0, b=0.0, c=0.0, d=0.0, max_iter=50):
        self.a, self.b, self.c, self.d, self.max_iter = a, b, c, d, max_iter

    def partial_fit(self, X, y=None):
        self.n_ = getattr(self, "n_", 0) + 1
        return self

    fit = partial_fit

    def score(self, X, y=None):
        distance = sum((setting - 0.3) ** 2 for setting in (self.a, self.b, self.c, self.d))
        return 1 - distance - 0.5 / self.n_ ** (0.3 + self.a)


class Timetable:
    """Completes each future when its unit would end, and notes when the workers were busy."""

    def __init__(self, unit_seconds):
        self.unit_seconds, self.spans = unit_seconds, []
        self._due = queue.SimpleQueue()
        threading.Thread(target=self._complete, daemon=True).start()

    def add(self, future, reply):
        now = time.monotonic()
        self.spans.append((now, now + self.unit_seconds))
        self._due.put((now + self.unit_seconds, future, reply))

    def close(self):
        self._due.put(None)

    def _complete(self):
        for at, future, reply in iter(self._due.get, None):
            time.sleep(max(at - time.monotonic(), 0))
            future.set_result(reply)

    def busy(self, start, stop):
        """The mean number of workers at work between two moments."""
        return np.diff(np.clip(self.spans, start, stop)).sum() / (stop - start)


class SimulatedWorker(RemoteWorker):
    def __init__(self, candidates, timetable):
        self.host, self.joined = object(), Future()
        self.joined.set_result(None)
        self._candidates, self._timetable = candidates, timetable

    def call(self, call):
        until, future = time.thread_time() + CALL_SECONDS, Future()
        if call.method == "dump":
            future.set_result(Reply(None))
        elif call.method == "step":
            self._timetable.add(future, Reply(self._unit(call.args[0])))
        else:
            future.set_result(Reply([self._model(call.args[0])]))
        while time.thread_time() < until:
            pass
        return future

    def _model(self, job):
        model = copy.copy(self._candidates[job.candidate].estimator)
        model.n_ = job.done
        return model

    def _unit(self, job):
        score = self._model(job).partial_fit(None).score(None)
        return UnitEvent(
            candidate=job.candidate,
            name="",
            unit=job.done + 1,
            score=score,
            scores={"score": (score,)},
            seconds=self._timetable.unit_seconds,
        )

    def result(self, future):
        return future.result()


class SimulatedPool(ParallelPool):
    moves_models = False

    def __init__(self, timetable, n_workers, charge):
        super().__init__(charge)
        self._workers = [SimulatedWorker(charge.candidates, timetable) for _ in range(n_workers)]

    def _present(self):
        return self._workers

    def close(self):
        self._workers = []


def busy_workers(n_workers, unit_seconds, seconds):
    """Their mean number in the middle half of the race, and the candidates that it started."""
    timetable = Timetable(unit_seconds)

    def open_pool(n_jobs, charge, most):
        return SimulatedPool(timetable, n_workers, charge)

    space = dict.fromkeys("abcd", uniform())
    options = {"time_budget": seconds, "n_jobs": n_workers, "refit": False, "random_state": 0}
    with patch("rising_select.estimators._run.open_pool", open_pool):
        began = time.monotonic()
        search = RisingSearchCV(Bowl(), space, **options).fit(np.zeros((20, 1)))
    timetable.close()
    busy = timetable.busy(began + seconds / 4, began + 3 * seconds / 4)
    return busy, len(search.cv_results_["name"])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workers", type=int, nargs="+", default=[16, 64, 256, 1024])
    parser.add_argument("--unit-seconds", type=float, nargs="+", default=[0.1, 1])
    parser.add_argument("--units", type=int, default=30, help="the race's length, in units")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for unit_seconds in args.unit_seconds:
        for n_workers in args.workers:
            seconds = max(args.units * unit_seconds, 10)
            busy, n_candidates = busy_workers(n_workers, unit_seconds, seconds)
            print(
                f"{unit_seconds:g} s a unit, {n_workers} workers: {busy:.0f} busy "
                f"({busy / n_workers:.0%}), {n_candidates:,} candidates",
                flush=True,
            )


if __name__ == "__main__":
    main()
