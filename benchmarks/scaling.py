"""How time and peak memory grow with the rows, and memory with the number of candidates.

python -m benchmarks.scaling [--rows 100000 1000000] [--families NAME ...]

Each figure comes from a process of its own. Memory is read from Linux's /proc.
"""

import argparse
import multiprocessing
import re
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.stepping import build, installed, trainers_of

N_COLUMNS = 20
N_UNITS = 5
#: Settings that make a unit one round, tree or epoch, and keep the models small.
SMALL: dict[str, dict[str, Any]] = {
    "lightgbm": {"n_estimators": 50},
    "xgboost": {"n_estimators": 50},
    "catboost": {"iterations": 50},
    "hist-boosting": {"max_iter": 50},
    "forest": {"n_estimators": 50, "max_depth": 4},
    "sgd": {},
    "mlp": {},
}


def megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1024


def race(family: str, X: np.ndarray, y: np.ndarray, n_candidates: int, n_units: int) -> None:
    """Give each candidate some scored units, in turns, and keep all of them alive."""
    estimators = [build(family, X, y, seed) for seed in range(n_candidates)]
    trainers = trainers_of([each.set_params(**SMALL[family]) for each in estimators], X, y, seed=0)
    for _ in range(n_units):
        for trainer in trainers:
            trainer.step(np.inf)


def measure(family: str, n_rows: int, n_candidates: int, n_units: int) -> tuple[float, float]:
    """CPU seconds, and the peak megabytes beyond the libraries and the user's own data."""
    warnings.simplefilter("ignore")
    X = np.random.default_rng(0).normal(size=(n_rows, N_COLUMNS))
    y = (X[:, 0] * X[:, 1] + X[:, 2] > 0).astype(int)
    race(family, X[:500], y[:500], 1, 2)  # loads all that is imported on first use
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, started = megabytes("VmRSS"), time.process_time()
    with threadpool_limits(1):
        race(family, X, y, n_candidates, n_units)
    return time.process_time() - started, megabytes("VmHWM") - before


def isolated(*args: Any) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *args).result()


def report_rows(families: list[str], small: int, large: int) -> None:
    print(f"One candidate, {N_UNITS} units, {small:,} and {large:,} rows × {N_COLUMNS} columns\n")
    print("| Family | Seconds | Growth | Peak MB | Growth |\n|---|---:|---:|---:|---:|")
    for family in families:
        (t0, m0), (t1, m1) = (isolated(family, n_rows, 1, N_UNITS) for n_rows in (small, large))
        times, peaks = f"{t0:.2f} → {t1:.2f} | {t1 / t0:.1f}×", f"{m0:.0f} → {m1:.0f}"
        print(f"| {family} | {times} | {peaks} | {m1 / m0:.1f}× |", flush=True)


def report_candidates(families: list[str], n_rows: int, n_candidates: int) -> None:
    data = n_rows * N_COLUMNS * 8 / 2**20
    print(f"\nOne unit each on {n_rows:,} rows. One copy of the data is {data:.0f} MB\n")
    print(f"| Family | Peak MB, 1 candidate | {n_candidates} candidates | Each further one |")
    print("|---|---:|---:|---:|")
    for family in families:
        one, many = (isolated(family, n_rows, count, 1)[1] for count in (1, n_candidates))
        further = (many - one) / (n_candidates - 1)
        print(f"| {family} | {one:.0f} | {many:.0f} | {further:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs=2, default=[100_000, 1_000_000])
    parser.add_argument("--candidates", type=int, default=100, help="at least 2")
    parser.add_argument("--families", nargs="+", choices=SMALL, default=list(SMALL))
    args = parser.parse_args()
    if args.candidates < 2:
        parser.error("--candidates must be at least 2")
    families = installed(args.families)
    report_rows(families, *args.rows)
    report_candidates(families, args.rows[0], args.candidates)


if __name__ == "__main__":
    main()
