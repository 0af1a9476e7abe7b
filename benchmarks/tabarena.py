"""Test error of the built-in portfolio on given folds, beside published errors for the same rows.

    python -m benchmarks.tabarena [FOLDER] --run ensemble round-robin --seconds 20

FOLDER has a CSV file for each table, with the label in `target` and each row's test fold in `fold`,
and `published.csv`, with the columns table, task, method and error, for fold 0. Each run is a file
under --out, and is not run again.
"""

import argparse
import json
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.raw_tables import error_of, ours, task_of
from benchmarks.tables import Table, load_tables

METHODS: dict[str, dict[str, Any]] = {
    "ensemble": {"ensemble": True},
    "round-robin": {"ensemble": True, "scheduler": "round-robin"},
    "one-model": {"ensemble": False},
}
REFERENCE = "AutoGluon 1.4 (best, 4h)"
SHOWN = 12


def measure(method: str, table: Table, task: str, fold: int, seconds: float) -> dict[str, float]:
    X, y = table.X.copy(), table.y
    is_test = (X.pop("fold") if "fold" in X else np.arange(len(X)) % 3) == fold
    began = time.perf_counter()
    ready = ours(task, X[~is_test], y[~is_test], seconds, fold, **METHODS[method])
    result = {"seconds": time.perf_counter() - began}
    predict, size = ready()
    began = time.perf_counter()
    predicted = predict(X[is_test])
    result |= {"predict_seconds": time.perf_counter() - began, "megabytes": size / 1e6}
    return result | {"error": float(error_of(task, y[is_test], np.unique(y[~is_test]), predicted))}


def geometric_mean(ratios: pd.DataFrame) -> pd.Series:
    return np.exp(np.log(ratios).mean())


def report(runs: pd.DataFrame, published: pd.DataFrame | None, reference: str) -> None:
    errors = runs.pivot_table("error", "table", "method")
    if published is None:
        print(f"Test error\n{errors.to_string()}\n")
    else:
        theirs = published.pivot_table("error", "table", "method").loc[errors.index].dropna(axis=1)
        if reference not in theirs:
            raise SystemExit(f"published.csv lacks errors of {reference!r} for these tables.")
        ratios = errors.join(theirs).div(theirs[reference], axis=0)
        own = ratios[errors.columns].copy()
        own.loc["all"] = geometric_mean(own)
        print(f"Error over that of {reference}\n{own.round(3).to_string()}\n")
        print(f"{geometric_mean(ratios).nsmallest(SHOWN).round(3).to_string()}\n")
    costs = {"seconds": "max", "predict_seconds": "median", "megabytes": "median"}
    print(runs.groupby("method").agg(costs).round(2).to_string())


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--run", nargs="+", choices=list(METHODS), default=["ensemble"])
    parser.add_argument("--seconds", type=float, default=20.0)
    parser.add_argument("--fold", type=int, default=0, help="only 0 has published errors")
    parser.add_argument("--reference", default=REFERENCE)
    parser.add_argument("--out", type=Path, default=Path("bench-results/tabarena"))
    args = parser.parse_args(argv)

    published, tasks, runs = None, {}, []
    if args.folder is not None:
        published = pd.read_csv(args.folder / "published.csv")
        tasks = published.groupby("table")["task"].first().to_dict()
    for table in load_tables(args.folder, without=["published"]):
        task = tasks.get(table.name) or task_of(table.y)
        for method in args.run:
            path = args.out / method / f"{table.name}-{args.seconds:g}s-{args.fold}.json"
            if not path.exists():
                with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
                    result = measure(method, table, task, args.fold, args.seconds)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(json.dumps(result))
            runs.append({"method": method, "table": table.name} | json.loads(path.read_text()))
    report(pd.DataFrame(runs), published if args.fold == 0 else None, args.reference)


if __name__ == "__main__":
    main()
