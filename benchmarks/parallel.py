"""What more workers bring, and what they and checkpoints cost.

python -m benchmarks.parallel speedup       # 20 MLPs, and the portfolio, on 1 and 2 workers
python -m benchmarks.parallel coordinator   # units that one coordinator hands out per second
python -m benchmarks.parallel checkpoint    # what a checkpoint adds to the run time
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import numpy as np
from joblib import parallel_config
from sklearn.base import BaseEstimator
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from rising_select import RisingModelSelector
from rising_select.execution.checkpoint._folder import FolderCheckpoint
from rising_select.execution.parallel._processes import end_idle


class Idle(BaseEstimator):
    """Its units cost nothing, so that all that is timed is handing them out."""

    def __init__(self, level: float = 0.0, max_iter: int = 10**6) -> None:
        self.level, self.max_iter = level, max_iter

    def fit(self, X: Any, y: Any = None) -> "Idle":
        return self.partial_fit(X)

    def partial_fit(self, X: Any, y: Any = None) -> "Idle":
        self.n_calls_ = getattr(self, "n_calls_", 0) + 1
        return self

    def score(self, X: Any, y: Any = None) -> float:
        return self.level - 1 / self.n_calls_


def mlps() -> list[MLPClassifier]:
    shapes = [(64,), (128,), (256,), (128, 64)]
    rates = [3e-4, 1e-3, 3e-3, 1e-2, 3e-2]
    return [MLPClassifier(shape, learning_rate_init=rate) for shape in shapes for rate in rates]


def table(rows: int) -> tuple[np.ndarray, np.ndarray]:
    return make_classification(rows, 100, n_informative=40, n_classes=10, random_state=0)


def timed_fit(candidates: Any, data: tuple[Any, Any], **options: Any) -> tuple[float, Any]:
    began = time.perf_counter()
    selector = RisingModelSelector(candidates, random_state=0, **options).fit(*data)
    return time.perf_counter() - began, selector


def speedup(rows: int, repeats: int) -> None:
    X, y = make_classification(rows // 4, 20, n_informative=10, random_state=0)
    races = {"20 MLPs": (mlps(), table(rows), 240), "portfolio": (None, (X, y), 240)}
    ways = {"1 worker": 1, "2, start-up included": 2, "2, warm": 2}
    print(f"{'':34}{'seconds':>9}{'speed-up':>10}{'in units':>10}{'afterwards':>12}")
    for name, (candidates, data, budget) in races.items():
        runs: dict[str, list[tuple[float, ...]]] = {way: [] for way in ways}
        for _ in range(repeats):
            end_idle()
            for way, n_jobs in ways.items():
                seconds, fitted = timed_fit(candidates, data, budget=budget, n_jobs=n_jobs)
                in_units, raced = fitted.history_["seconds"].sum(), fitted.history_["elapsed"][-1]
                runs[way].append((seconds, in_units, seconds - raced))
        serial = np.median(runs["1 worker"], axis=0)[0]
        for way, results in runs.items():
            seconds, in_units, afterwards = np.median(results, axis=0)
            print(
                f"{name:12}{way:22}{seconds:9.1f}{serial / seconds:10.2f}{in_units:10.1f}"
                f"{afterwards:12.1f}"
            )


def coordinator(units: int) -> None:
    """Counts this process's CPU time, which is the limit once workers have their own cores.

    Dask's scheduler runs in this process, so its time counts too.
    """
    from distributed import Client, LocalCluster

    def measure(label: str, n_units: int, n_jobs: int) -> None:
        candidates = [Idle(level) for level in np.linspace(0, 0.1, 100)]
        data = np.zeros((20, 1)), None
        timed_fit(candidates, data, budget=100, n_jobs=n_jobs, refit=False)  # starts the workers
        began = time.process_time()
        wall, _ = timed_fit(candidates, data, budget=n_units, n_jobs=n_jobs, refit=False)
        cpu = time.process_time() - began
        print(f"{label:22}{n_units / cpu:16.0f}{n_units / wall:16.0f}")

    print(f"{'units per':22}{'CPU second':>16}{'wall second':>16}")
    measure("in process", units, 1)
    measure("loky", units, 2)
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    ways = {
        "Dask": ({}, {}),
        "Dask, relayed": ({"direct_to_workers": False}, {}),
        "Dask, as tasks": ({}, {"priority": 1}),
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        for label, (of_client, of_backend) in ways.items():
            with Client(cluster, **of_client), parallel_config(backend="dask", **of_backend):
                measure(label, units // 5 if of_backend else units, 2)


def checkpoint(rows: int, repeats: int) -> None:
    data = table(rows)
    pools = {
        "20 MLPs": (mlps(), 200),
        "4 forests": ([RandomForestClassifier(min_samples_leaf=n) for n in (1, 2, 4, 8)], 60),
        "4 boosters": ([HistGradientBoostingClassifier(max_depth=n) for n in (2, 3, 4, 6)], 60),
    }
    print(f"{'':12}{'fit':>8}{'storing':>9}{'overhead':>10}")
    for label, (candidates, budget) in pools.items():
        total = 0.0
        with stopwatch(
            FolderCheckpoint, "__init__", "open", "update", "flush", "keep_delivered"
        ) as laps:
            for _ in range(repeats):
                with tempfile.TemporaryDirectory() as folder:
                    options = {"budget": budget, "refit": False, "checkpoint": folder}
                    total += timed_fit(candidates, data, **options)[0]
        storing = sum(laps)
        print(
            f"{label:12}{total / repeats:8.2f}{storing / repeats:9.3f}"
            f"{storing / (total - storing):10.1%}"
        )


@contextmanager
def stopwatch(owner: type, *names: str) -> Iterator[list[float]]:
    """Times each call of these methods. Two whole fits differ by more than what is measured."""
    laps: list[float] = []

    def timed(method: Any) -> Any:
        def call(*args: Any) -> None:
            began = time.perf_counter()
            method(*args)
            laps.append(time.perf_counter() - began)

        return call

    with patch.multiple(owner, **{name: timed(getattr(owner, name)) for name in names}):
        yield laps


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["speedup", "coordinator", "checkpoint"])
    parser.add_argument("--rows", type=int, help="default: 20,000, and 5,000 for checkpoint")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--units", type=int, default=3000, help="for coordinator")
    args = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        if args.what == "speedup":
            speedup(args.rows or 20_000, args.repeats)
        elif args.what == "checkpoint":
            checkpoint(args.rows or 5_000, args.repeats)
        else:
            coordinator(args.units)


if __name__ == "__main__":
    main()
