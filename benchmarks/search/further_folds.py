"""Test error of a LightGBM search whose close leaders meet on further folds, over that of none.

python -m benchmarks.search.further_folds [FOLDER] [--rows 2000] [--seconds 6] [--seeds 3]
"""

import argparse
import dataclasses
import itertools

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.search.problem import Problem, ours
from benchmarks.tables import Table, load_tables

#: Giving `cv` leaves the choice to that holdout, which is as large as the default one.
HOLDOUT_ALONE = {"cv": 0.2}


def log_ratio(table: Table, seed: int, n_rows: int, seconds: float) -> float:
    problem = Problem.of(table, seed)
    problem = dataclasses.replace(problem, X=problem.X[:n_rows], y=problem.y[:n_rows])
    with threadpool_limits(1):
        searches = [ours(problem, "lightgbm", seconds, **each) for each in ({}, HOLDOUT_ALONE)]
    with_folds, without = (max(problem.error(search), 1e-4) for search in searches)
    return np.log(with_folds / without)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", help="CSV files with a column 'target'")
    parser.add_argument("--rows", type=int, default=2000, help="the most rows to search on")
    parser.add_argument("--seconds", type=float, default=6.0)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args(argv)

    runs = itertools.product(load_tables(args.folder), range(args.seeds))
    logs = pd.Series({(t.name, s): log_ratio(t, s, args.rows, args.seconds) for t, s in runs})
    print(np.exp(logs.groupby(level=0).mean()).round(3).to_string())
    print(f"\nError ratio {np.exp(logs.mean()):.3f}, standard error {logs.sem():.3f}")


if __name__ == "__main__":
    main()
