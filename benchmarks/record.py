"""Record learning curves for `benchmarks.replay`, with a test score and a time for each step.

python -m benchmarks.record OUT [--tables FOLDER] [--pools mlp boosters mixed] [--steps 200]
"""

import argparse
import itertools
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, make_scorer, r2_score
from threadpoolctl import threadpool_limits

from benchmarks.head_to_head.problem import POOLS, Problem, make_problem
from benchmarks.tables import load_tables
from rising_select import RisingModelSelector


def scorers(problem: Problem) -> dict:
    """The held rows are the validation rows, and then the test rows."""
    metric, cut = accuracy_score if problem.classes else r2_score, len(problem.split[1])
    return {
        "valid": make_scorer(lambda y, predicted: metric(y[:cut], predicted[:cut])),
        "test": make_scorer(lambda y, predicted: metric(y[cut:], predicted[cut:])),
    }


def record(problem: Problem, steps: int) -> dict[str, np.ndarray]:
    """Candidates that fail or end early are left out."""
    for model in problem.candidates:
        if hasattr(model, "n_estimators"):
            model.set_params(n_estimators=max(model.n_estimators, 2 * steps))
        else:
            model.set_params(max_iter=steps, n_iter_no_change=steps)
    (train, valid), scoring = problem.split, scorers(problem)
    selector = RisingModelSelector(
        problem.candidates,
        scoring=scoring,
        refit="valid",
        scheduler="round-robin",
        budget=steps * len(problem.candidates),
        n_slices=steps,
        random_state=problem.seed,
    ).fit(
        problem.X[train],
        problem.y[train],
        X_val=np.vstack([problem.X[valid], problem.X_test]),
        y_val=np.concatenate([problem.y[valid], problem.y_test]),
    )
    history = pd.DataFrame(selector.history_).rename(columns=lambda name: name.split("_", 1)[-1])
    curves = history.pivot(index="candidate", columns="unit", values=[*scoring, "seconds"]).dropna()
    return {name: curves[name].to_numpy(float) for name in [*scoring, "seconds"]}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="tasks found here are not recorded again")
    parser.add_argument("--tables", help="CSV files with a column 'target'; default: bundled data")
    parser.add_argument("--pools", nargs="+", choices=POOLS, default=list(POOLS))
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--candidates", type=int, default=48)
    parser.add_argument("--rows", type=int, default=3000, help="the most to train and validate on")
    args = parser.parse_args(argv)
    for table, pool in itertools.product(load_tables(args.tables, args.rows * 2), args.pools):
        path = args.out / f"{pool}-{args.steps}" / f"{table.name}.npz"
        if path.exists():
            continue
        seed = zlib.crc32(table.name.encode())
        problem = make_problem(table, pool, seed, rows=args.rows, size=args.candidates)
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            curves = record(problem, args.steps)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(path, **curves)
        print(path, curves["valid"].shape, f"{curves['seconds'].sum():.0f} s", flush=True)


if __name__ == "__main__":
    main()
