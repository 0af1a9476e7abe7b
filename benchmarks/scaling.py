"""How time and peak memory grow with the rows, and memory with the number of candidates.

python -m benchmarks.scaling [--rows 100000 1000000] [--units 5] [--families NAME ...]

Each size runs in a process of its own. Memory is read from Linux's /proc.
"""

import argparse
import multiprocessing
import re
import statistics
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer
from threadpoolctl import threadpool_limits

from benchmarks import stepping
from rising_select.training._candidate import Candidate
from rising_select.training._candidate_trainer import Trainer
from rising_select.training._folds import Folds
from rising_select.training._workload import Workload

N_COLUMNS = 20
FAMILIES = ("lightgbm", "xgboost", "catboost", "hist-boosting", "forest", "sgd", "mlp")


def make_rows(n_rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    X = np.random.default_rng(seed).normal(size=(n_rows, N_COLUMNS))
    return X, (X[:, 0] * X[:, 1] + X[:, 2] > 0).astype(int)


def small(family: str, X: np.ndarray, y: np.ndarray, seed: int, size: int) -> Any:
    """A small model, whose unit is one round, tree or epoch."""
    model = stepping.build(family, X, y, seed, most=size)
    return model.set_params(max_depth=4) if family == "forest" else model


def megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1024


def peak_megabytes(function: Callable[..., Any], *args: Any) -> float:
    """Beyond the libraries and the user's own data."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    function(*args)
    return megabytes("VmHWM") - before


def measure_rows(family: str, n_rows: int, n_units: int, n_seeds: int) -> tuple[float, ...]:
    """CPU seconds of a plain fit and of a race, and the peak megabytes of the race."""
    warnings.simplefilter("ignore")
    X, y = make_rows(n_rows)
    stepping.warm_up(family, X, y)
    models = [small(family, X, y, seed, n_units) for seed in range(n_seeds)]
    with threadpool_limits(1):
        peak = peak_megabytes(stepping.race, models[0], X, y, 0, None)
        runs = [stepping.measure(model, X, y, seed) for seed, model in enumerate(models)]
    plain, raced = (statistics.median(column) for column in zip(*runs, strict=True))
    return plain, raced, peak


def keep_alive(family: str, X: np.ndarray, y: np.ndarray, n_candidates: int) -> None:
    """Give each candidate a scored unit, without the race's cap on what they hold."""
    train = stepping.training_rows(X, y, 0)
    workload = Workload(
        task="classifier",
        X=X,
        y=y,
        splits=[(train, np.setdiff1d(np.arange(len(y)), train))],
        scorers={"score": get_scorer(None)},
        score_params={},
    )
    folds, trainers = Folds(workload), []
    for i in range(n_candidates):
        model = small(family, X, y, i, workload.n_slices)
        trainers.append(Trainer(folds, Candidate.plan(workload, i, str(i), model, {})))
        trainers[-1].step(np.inf)


def measure_candidates(family: str, n_rows: int, n_candidates: int) -> float:
    warnings.simplefilter("ignore")
    X, y = make_rows(n_rows)
    stepping.warm_up(family, X, y)
    with threadpool_limits(1):
        return peak_megabytes(keep_alive, family, X, y, n_candidates)


def isolated(function: Callable[..., Any], *args: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def report_rows(families: list[str], sizes: list[int], n_units: int, n_seeds: int) -> None:
    print(f"One candidate, {n_units} units, {sizes[0]:,} and {sizes[1]:,} rows\n")
    print("| Family | Plain fit (s) | Growth | Race (s) | Growth | Peak MB | Growth |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    for family in families:
        few, many = (isolated(measure_rows, family, n, n_units, n_seeds) for n in sizes)
        cells = [
            f"{before:.{digits}f} → {after:.{digits}f} | {after / before:.1f}×"
            for before, after, digits in zip(few, many, (2, 2, 0), strict=True)
        ]
        print(f"| {family} | {' | '.join(cells)} |", flush=True)


def report_candidates(families: list[str], n_rows: int, n_candidates: int) -> None:
    data = n_rows * N_COLUMNS * 8 / 2**20
    print(f"\nOne unit each on {n_rows:,} rows. One copy of the data is {data:.0f} MB\n")
    print(f"| Family | Peak MB, 1 candidate | {n_candidates} candidates | Each further one |")
    print("|---|---:|---:|---:|")
    for family in families:
        one, many = (isolated(measure_candidates, family, n_rows, n) for n in (1, n_candidates))
        further = (many - one) / (n_candidates - 1)
        print(f"| {family} | {one:.0f} | {many:.0f} | {further:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs=2, default=[100_000, 1_000_000])
    parser.add_argument("--candidates", type=int, default=100, help="at least 2")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--units", type=int, choices=range(1, 51), default=5, metavar="1..50")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    if args.candidates < 2:
        parser.error("--candidates must be at least 2")
    families = stepping.installed(args.families)
    report_rows(families, args.rows, args.units, args.seeds)
    report_candidates(families, args.rows[0], args.candidates)


if __name__ == "__main__":
    main()
