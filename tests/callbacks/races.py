"""Races with known scores, for the tests of callbacks, reports and plots."""

import time
import warnings

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from rising_select.callbacks import Callback, UnitEvent
from rising_select.callbacks._monitor import Monitor
from rising_select.execution._clock import Clock
from rising_select.execution._ledger import Ledger
from rising_select.execution._loop import Loop, Source

X, y = np.arange(1000.0).reshape(500, 2), np.arange(500.0)


class Scripted(RegressorMixin, BaseEstimator):
    """Scores `curve[n - 1]` after n epochs, and raises where the curve holds a string."""

    def __init__(self, curve=(0.5,), max_iter=1):
        self.curve = curve
        self.max_iter = max_iter

    def fit(self, X, y):
        self.epochs_ = self.max_iter
        return self

    def partial_fit(self, X, y):
        epochs = getattr(self, "epochs_", 0)
        if isinstance(self.curve[epochs], str):
            raise RuntimeError(self.curve[epochs])
        self.epochs_ = epochs + 1
        return self

    def predict(self, X):
        return np.zeros(len(X))

    def score(self, X, y):
        return self.curve[self.epochs_ - 1]


class Recorder(Callback):
    def on_start(self, progress):
        self.calls = [("start", None, progress)]

    def on_unit(self, event, progress):
        self.calls.append(("unit", event, progress))

    def on_retire(self, event, progress):
        self.calls.append(("retire", event, progress))

    def on_end(self, progress):
        self.calls.append(("end", None, progress))

    def events(self, kind):
        return [event for hook, event, _ in self.calls if hook == kind]


def selector(curves, **options):
    from rising_select import RisingModelSelector

    candidates = {name: Scripted(tuple(curve), len(curve)) for name, curve in curves.items()}
    defaults = {"scheduler": "round-robin", "refit": False, "random_state": 0}
    return RisingModelSelector(candidates, **defaults | options)


def fit(estimator):
    """Fit without the warnings about failed or undertrained candidates, tested elsewhere."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        warnings.simplefilter("ignore", RuntimeWarning)
        return estimator.fit(X, y)


class Played:
    """Reports given scores to a monitor, through the books that the loop keeps."""

    def __init__(self, callbacks=None, *, verbose=0, names=("a", "b"), past=(), **options):
        options = {"budget": 100, "time_budget": None, "maximize": True} | options
        started, sign = (
            options.pop("started", time.monotonic()),
            1 if options.pop("maximize") else -1,
        )
        ledger = Ledger([None] * len(names), **options, scheduler="round-robin", seed=0, sign=sign)
        for name in names:
            ledger.add(name, None)
        self.ledger, self.monitor = ledger, Monitor(callbacks, verbose=verbose)
        for candidate, score in past:
            self._tell(candidate, score, 0.0)
        Loop(ledger, Source(), Clock(ledger, started), self.monitor).announce()

    def unit(self, candidate, score, seconds):
        self.monitor.unit(self._tell(candidate, score, seconds))

    def end(self, reason):
        self.monitor.end(reason)

    def _tell(self, candidate, score, seconds):
        ledger = self.ledger
        who = {"candidate": ledger.ask(candidate), "name": ledger.names[candidate]}
        event = UnitEvent(
            **who, unit=ledger.done[candidate] + 1, score=float(score), seconds=seconds
        )
        return ledger.tell(event, 0.0)


def play(scores, callbacks=None, **options):
    """Report one candidate's scores as the loop does, and return how many were spent."""
    race, spent = Played(callbacks, **options), 0
    while spent < len(scores) and not race.monitor.stop_requested:
        race.unit(0, scores[spent], 0.01)
        spent += 1
    race.end("callback" if race.monitor.stop_requested else "budget")
    return spent
