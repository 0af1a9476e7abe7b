"""What each further LightGBM candidate costs a race, beyond its boosting rounds.

python -m benchmarks.starting [--data FOLDER --table adult]
"""

import argparse
import statistics
import time
import warnings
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


def beyond_rounds(candidates: list[Any], X: np.ndarray, y: np.ndarray, seed: int) -> float:
    """CPU seconds of a fit that gives each candidate one scored unit, less its rounds."""
    update, in_rounds = lightgbm.Booster.update, []

    def timed(booster: Any, *args: Any, **kwargs: Any) -> Any:
        started = time.process_time()
        result = update(booster, *args, **kwargs)
        if booster.train_set.num_data() > len(y) // 2:  # not a trial fit on a few rows
            in_rounds.append(time.process_time() - started)
        return result

    selector = RisingModelSelector(
        candidates, budget=len(candidates), scheduler="round-robin", refit=False, random_state=seed
    )
    with mock.patch.object(lightgbm.Booster, "update", timed):
        return cpu_seconds(selector.fit, X, y) - sum(in_rounds)


def measure(X: np.ndarray, y: np.ndarray, seed: int) -> float:
    few, many = (beyond_rounds(draw(X, y, count, seed), X, y, seed) for count in (FEW, MANY))
    return (many - few) / (MANY - FEW)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a folder of tables; by default, synthetic rows")
    parser.add_argument("--table", default="adult")
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    X, y = load(args.data, args.table)
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        beyond_rounds(draw(X, y, 2, 0), X, y, 0)  # loads all that is imported on first use
        runs = [1000 * measure(X, y, seed) for seed in range(args.seeds)]
    spread = f"{min(runs):.1f}–{max(runs):.1f}"
    print(f"Each further candidate costs {statistics.median(runs):.1f} ms ({spread})")


if __name__ == "__main__":
    main()
