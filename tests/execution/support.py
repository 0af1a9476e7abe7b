"""Candidates that keep a diary and misbehave on demand. Workers import this module."""

import os
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rising_select import RisingModelSelector
from rising_select.callbacks import Callback

X, y = make_classification(200, 8, n_informative=5, flip_y=0.1, random_state=0)
ROWS = np.arange(40.0).reshape(20, 2), np.arange(20.0)


class Climber(RegressorMixin, BaseEstimator):
    """Scores `level - 1 / (units + 1)`. From unit `at` on, it does what `mishap` says."""

    def __init__(self, level=1.0, *, max_iter=30, pause=0.0, diary=None, mishap=None, at=1):
        self.level, self.max_iter, self.pause = level, max_iter, pause
        self.diary, self.mishap, self.at = diary, mishap, at

    def fit(self, X, y):
        self.units_ = 0
        for _ in range(self.max_iter):
            self.partial_fit(X, y)
        return self

    def partial_fit(self, X, y):
        self.units_ = getattr(self, "units_", 0) + 1
        self.rows_ = len(X)
        self._note("unit")
        time.sleep(self.pause)
        if self.mishap is not None and self.units_ >= self.at:
            self.mishap(self)
        return self

    def predict(self, X):
        return np.zeros(len(X))

    def score(self, X, y, sample_weight=None):
        return self.level - 1 / (self.units_ + 1)

    def _note(self, event):
        if self.diary is not None:
            with open(self.diary, "a") as file:
                file.write(f"{event} {self.level} {os.getpid()}\n")


def crash(model):
    os._exit(1)


def overflow(model):
    raise OverflowError("too steep")


def complain(model):
    warnings.warn("a little steep", RuntimeWarning, stacklevel=1)


def await_second_worker(model):
    """Keeps the first worker from running the whole race while the second one starts."""
    deadline = time.monotonic() + 300
    while len({pid for _, pid in read_diary(model.diary)}) < 2 and time.monotonic() < deadline:
        time.sleep(0.01)


def in_refit(mishap):
    return lambda model: mishap(model) if model.rows_ == len(ROWS[0]) else None


def interrupt(model):
    raise KeyboardInterrupt


def climbers(n=4, **settings):
    return {f"c{i}": Climber(1 + i / 20, **settings) for i in range(n)}


def mixed():
    return [
        MLPClassifier((8,), learning_rate_init=0.01, max_iter=30),
        MLPClassifier((4,), learning_rate_init=0.03, max_iter=30),
        make_pipeline(StandardScaler(), SGDClassifier(max_iter=30)),
        RandomForestClassifier(8, max_depth=2),
        KNeighborsClassifier(),
    ]


def read_diary(path):
    """The level and the process of each unit that was trained."""
    lines = Path(path).read_text().splitlines() if Path(path).exists() else []
    return [(float(level), int(pid)) for _, level, pid in map(str.split, lines)]


def fit(candidates, data=ROWS, **options):
    return refit(RisingModelSelector(candidates, **{"random_state": 0, **options}), data)


def refit(selector, data=ROWS):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return selector.fit(*data)


def python(*args, **variables):
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **variables}
    done = subprocess.run([sys.executable, *args], capture_output=True, text=True, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def story(selector):
    """All that must not depend on where, or in how many sittings, a race ran."""
    history = selector.history_
    return (
        history["candidate"].tolist(),
        history["unit"].tolist(),
        np.nan_to_num(history["score"], nan=-9).tolist(),
        selector.best_index_,
        list(selector.cv_results_["status"]),
    )


class After(Callback):
    """Calls `action` once `n_units` were told in this fit; its result can stop the race."""

    def __init__(self, n_units, action):
        self.n_units, self.action, self.seen = n_units, action, 0

    def on_unit(self, event, progress):
        self.seen += 1
        return self.action() if self.seen == self.n_units else None


def ctrl_c_after(n_units):
    return [After(n_units, lambda: interrupt(None))]
