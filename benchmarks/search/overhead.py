"""What an open race costs beside training: deciding and proposing, and memory.

    python -m benchmarks.search.overhead [FOLDER] [--only decisions|share|memory]

Memory is the growth of a fresh process's peak, as Linux reports it.
"""

import argparse
import functools
import multiprocessing
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numpy as np
from lightgbm import LGBMClassifier
from scipy.stats import randint, uniform
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier
from threadpoolctl import threadpool_limits

from benchmarks.search.problem import SPACES, Problem, ours
from benchmarks.tables import load_tables
from rising_select import Race, RisingSearchCV
from rising_select.samplers._model import ModelSampler
from rising_select.samplers._space import Space

DECIDING = {
    Race: ("wants_new_arm", "ask", "tell", "add_arm", "set_time_left"),
    ModelSampler: ("propose", "add", "observe"),
}


def milliseconds_per_unit(n_candidates: int) -> tuple[float, int]:
    """Over an open race on made-up curves, until it has this many candidates; and its units."""
    rng = np.random.default_rng(0)
    sampler = ModelSampler([Space({f"x{i}": uniform() for i in range(6)})], seed=0)
    race, limits, units = Race(1, budget=8 * n_candidates, max_units=50), [], 0
    began = time.process_time()
    while len(limits) < n_candidates and not race.done:
        if not limits or race.wants_new_arm():
            _, point = sampler.propose()
            sampler.add(0, point)
            arm = race.ask(arm=race.add_arm(50) if limits else 0)
            limits.append(1 - np.mean(np.square(np.subtract(point, 0.3))) + rng.normal(0, 0.01))
        else:
            arm = race.ask()
        score = limits[arm] - 0.1 / (race.pulls[arm] + 1) + rng.normal(0, 0.005)
        race.tell(arm, score)
        sampler.observe(arm, score)
        units += 1
    if len(limits) < n_candidates:
        raise RuntimeError(f"The race ended with {len(limits)} candidates.")
    return 1000 * (time.process_time() - began) / units, units


def share_of_a_fit(problem: Problem, space: str, seconds: float) -> tuple[float, int]:
    laps = []

    def timed(method: Any) -> Any:
        @functools.wraps(method)
        def call(*args: Any, **options: Any) -> Any:
            began = time.perf_counter()
            result = method(*args, **options)
            laps.append(time.perf_counter() - began)
            return result

        return call

    with ExitStack() as stack:
        for owner, names in DECIDING.items():
            for name in names:
                stack.enter_context(patch.object(owner, name, timed(getattr(owner, name))))
        began = time.perf_counter()  # a search may end before its time is over
        search = ours(problem, space, seconds)
    return sum(laps) / (time.perf_counter() - began), search.n_units_


def megabytes(family: str, n_candidates: int) -> int:
    """Each candidate gets one unit, and then waits."""
    X, y = make_classification(8000, 20, n_informative=10, n_classes=3, flip_y=0.2, random_state=0)
    estimator, space = {
        "forests": (ExtraTreesClassifier(50), {"max_features": uniform(0.05, 0.1)}),
        "lightgbm": (LGBMClassifier(n_estimators=50, verbose=-1), {"num_leaves": randint(8, 128)}),
    }[family]
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        RisingSearchCV(estimator, space, n_iter=n_candidates, budget=n_candidates).fit(X, y)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", help="CSV files; the smallest table is used")
    parser.add_argument("--only", choices=["decisions", "share", "memory"])
    args = parser.parse_args()
    with threadpool_limits(1):
        if args.only in (None, "decisions"):
            cost, units = milliseconds_per_unit(1000)
            print(f"1,000 candidates, {units:,} units: {cost:.2f} ms a unit")
        if args.only in (None, "share"):
            table = min(load_tables(args.folder), key=lambda table: len(table.y))
            for space in SPACES:
                share, units = share_of_a_fit(Problem.of(table, 0), space, 15.0)
                print(f"{space} on {table.name}, {units:,} units within 15 s: {share:.1%}")
    for family in ("forests", "lightgbm") if args.only in (None, "memory") else ():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print(f"5,000 waiting {family}: {pool.submit(megabytes, family, 5000).result():,} MB")


if __name__ == "__main__":
    main()
