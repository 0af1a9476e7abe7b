"""What each further LightGBM candidate costs a race, beyond its boosting rounds.

python -m benchmarks.starting [--data FOLDER --table adult] [--rows 1000]
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import lightgbm
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from benchmarks.stepping import build, cpu_seconds, load
from rising_select import RisingModelSelector

FEW, MANY = 10, 110


def draw(X: np.ndarray, y: np.ndarray, count: int, seed: int) -> list[Any]:
    """Candidates that differ as a search's do, and can share their bins."""
    rng = np.random.default_rng(seed)
    return [
        build("lightgbm", X, y, seed, most=100).set_params(
            learning_rate=10 ** rng.uniform(-2, -0.5),
            num_leaves=int(rng.integers(8, 64)),
            reg_lambda=10 ** rng.uniform(-3, 1),
        )
        for _ in range(count)
    ]


@contextmanager
def timed(method: str, seconds: list[float], n_rows: int) -> Iterator[None]:
    """Note the CPU seconds of each call of a method of `Booster` on the training rows."""
    usual = getattr(lightgbm.Booster, method)

    def call(booster: Any, *args: Any, **kwargs: Any) -> Any:
        started = time.process_time()
        result = usual(booster, *args, **kwargs)
        rows = getattr(booster, "train_set", None)
        if rows is not None and rows.num_data() > n_rows // 2:  # not a trial fit on a few
            seconds.append(time.process_time() - started)
        return result

    with mock.patch.object(lightgbm.Booster, method, call):
        yield


def beyond_rounds(candidates: list[Any], X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """CPU seconds of one scored unit each, less the rounds: all, LightGBM's set-up and the rest."""
    rounds: list[float] = []
    setup: list[float] = []
    selector = RisingModelSelector(
        candidates, budget=len(candidates), scheduler="round-robin", refit=False, random_state=seed
    )
    with timed("update", rounds, len(y)), timed("__init__", setup, len(y)):
        total = cpu_seconds(selector.fit, X, y) - sum(rounds)
    return np.array([total, sum(setup), total - sum(setup)])


def measure(X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    few, many = (beyond_rounds(draw(X, y, count, seed), X, y, seed) for count in (FEW, MANY))
    return (many - few) / (MANY - FEW)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a folder of tables; by default, synthetic rows")
    parser.add_argument("--table", default="adult")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rows", type=int, help="a sample of so many; by default, all")
    args = parser.parse_args()
    X, y = load(args.data, args.table)
    rows = np.sort(np.random.default_rng(0).permutation(len(y))[: args.rows])
    X, y = X[rows], y[rows]
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        beyond_rounds(draw(X, y, 2, 0), X, y, 0)  # loads all that is imported on first use
        runs = [1000 * measure(X, y, seed) for seed in range(args.seeds)]
    total, setup, rest = np.median(runs, axis=0)
    print(f"Each further candidate costs {total:.1f} ms")
    print(f"{setup:.1f} ms to create its lightgbm.Booster, and {rest:.1f} ms for the rest")


if __name__ == "__main__":
    main()
