"""Time per batch and memory, as a stream that keeps changing grows long."""

import pickle
import resource
import sys
import time

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from rising_select import OnlineRisingSelector

_BATCHES_PER_CHANGE = 5000


class RunningMean(RegressorMixin, BaseEstimator):
    """Nearly free and of fixed size, so that what is measured is the selector."""

    def __init__(self, rate=0.1):
        self.rate = rate

    def partial_fit(self, X, y):
        self.mean_ = (1 - self.rate) * getattr(self, "mean_", 0.0) + self.rate * y[0]
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def report_length(n_batches, train_all):
    rng = np.random.default_rng(0)
    learners = [RunningMean(rate) for rate in (0.001, 0.01, 0.1, 0.5)]
    selector = OnlineRisingSelector(learners, train_all=train_all)

    def batches(start, stop):
        for number in range(start, stop):
            mean = 10 * (number // _BATCHES_PER_CHANGE % 2)
            yield rng.normal(size=(8, 2)), rng.normal(mean, 1, 8)

    done = 0
    for stop in (n_batches // 100, n_batches // 10, n_batches // 2, n_batches):
        started = time.process_time()
        selector.fit_stream(batches(done, stop), reset=False)
        pace, done = (time.process_time() - started) / (stop - done), stop
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak /= 2**20 if sys.platform == "darwin" else 2**10
        print(
            f"{done:>9,} batches: {pace * 1e6:.0f} µs a batch since the last line, pickle "
            f"{len(pickle.dumps(selector)):,} bytes, process peak {peak:.1f} MiB, "
            f"{len(selector.changes_['batch'])} changes"
        )
