"""The portfolio on large made-up tables, beside one LightGBM that boosts for the same seconds.

python -m benchmarks.many_rows [--rows 100000 1000000 3000000] [--seconds 10 40]
"""

import argparse
import itertools
import multiprocessing
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import lightgbm
import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from rising_select import RisingModelSelector

N_TEST = 50_000


def make_table(n_rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Two classes, from bends and products of 8 of 16 numbers, and from one of 500 towns."""
    effects, rng = np.random.default_rng(0).normal(size=500), np.random.default_rng(seed)
    X, town = rng.normal(size=(n_rows, 16)), (500 * rng.random(n_rows) ** 3).astype(int)
    margin = np.tanh(X[:, :4] * X[:, 4:8]).sum(axis=1) + np.abs(X[:, 0]) + effects[town] / 2
    names = pd.Categorical.from_codes(town, [f"town {at}" for at in range(500)])
    table = pd.DataFrame(X, copy=False).add_prefix("x").assign(town=names)
    return table, (margin + rng.logistic(0, 0.3, n_rows) > 0.8).astype(int)


def ours(X: pd.DataFrame, y: np.ndarray, seconds: float):
    selector = RisingModelSelector(time_budget=seconds, scoring="neg_log_loss", random_state=0)
    return selector.fit(X, y)


def by_hand(X: pd.DataFrame, y: np.ndarray, seconds: float):
    """It stops early on a tenth of the rows, or when the time is over."""
    deadline, cut = time.perf_counter() + seconds, min(len(y) // 10, N_TEST)

    def watch_clock(state):
        if time.perf_counter() > deadline:
            raise lightgbm.callback.EarlyStopException(
                state.iteration, state.evaluation_result_list
            )

    model = lightgbm.LGBMClassifier(n_estimators=10**5, num_leaves=63, n_jobs=1, verbose=-1)
    callbacks = [lightgbm.early_stopping(50, verbose=False), watch_clock]
    return model.fit(X[cut:], y[cut:], eval_set=[(X[:cut], y[:cut])], callbacks=callbacks)


def measure(method, n_rows: int, seconds: float) -> dict[str, float]:
    """The peak is that of the whole process, so each run needs its own."""
    X, y = make_table(n_rows, 1)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        began = time.perf_counter()
        model = method(X, y, seconds)
        found = {"took": time.perf_counter() - began}
        found["peak MB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # on Linux
        X_test, y_test = make_table(N_TEST, 2)
        return found | {"log loss": log_loss(y_test, model.predict_proba(X_test))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000, 3_000_000])
    parser.add_argument("--seconds", type=float, nargs="+", default=[10, 40])
    args, runs = parser.parse_args(), {}
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for n_rows, seconds, method in itertools.product(args.rows, args.seconds, (ours, by_hand)):
            run = pool.submit(measure, method, n_rows, seconds).result()
            runs[n_rows, seconds, method.__name__] = run
    print(pd.DataFrame(runs).T.unstack().round(4).to_string())


if __name__ == "__main__":
    main()
