"""Test error of RisingSearchCV over that of the better Optuna study, at equal seconds.

    python -m benchmarks.search [FOLDER] [--seconds 15] [--longer 60] [--seeds 3] [--jobs 2]

Each run has one thread. Results are appended to --out, and those found there are not run again.
"""

import argparse
import itertools
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks.search.problem import SPACES, Problem, ours
from benchmarks.search.rival import PRUNERS, Rival
from benchmarks.tables import Table, load_tables

KEY = ["table", "space", "seed", "method", "budget"]


def measure(
    table: Table, space: str, seed: int, method: str, budget: float
) -> list[dict[str, Any]]:
    problem = Problem.of(table, seed)
    with threadpool_limits(1):
        began = time.monotonic()
        if method == "ours":
            search = ours(problem, space, budget)
            models, tried = {"refitted": search}, len(search.cv_results_["name"])
        else:
            rival = Rival(problem, space, budget)
            models, tried = rival.run(method), rival.n_trials
        facts = {"seconds": time.monotonic() - began, "candidates": tried}
        run = dict(zip(KEY, (table.name, space, seed, method, budget), strict=True)) | facts
        return [run | {"model": how, "error": problem.error(each)} for how, each in models.items()]


def report(rows: pd.DataFrame, seconds: float) -> None:
    """Geometric means over seeds. A space's rival is its best pruner and model over all tables."""
    logs = rows.assign(error=np.log(rows["error"].clip(lower=1e-4)))
    ratios = []
    for space, own in logs.groupby("space"):
        runs = own.pivot_table("error", ["table", "seed"], ["method", "budget", "model"])
        rivals = runs.drop(columns="ours", level=0).mean()
        mine, rival = runs["ours", seconds, "refitted"], runs[rivals.idxmin()]
        table = {"ours": mine, "rival": rival, "ratio": mine - rival}
        for budget in {column[1] for column in runs} - {seconds}:
            table[f"{budget:g} s over {seconds:g} s"] = runs["ours", budget, "refitted"] - mine
        means = pd.DataFrame(table).groupby("table").mean()
        means.loc["all"] = means.mean()
        print(f"\n{space}, against {rivals.idxmin()[0]} ({rivals.idxmin()[2]})")
        print(np.exp(means).round(4).to_string())
        print("rivals:", {f"{m} {how}": round(np.exp(e), 4) for (m, _, how), e in rivals.items()})
        ratios.append(mine - rival)
    both = pd.concat(ratios)
    print(f"\nError ratio {np.exp(both.mean()):.3f}, standard error {both.sem():.3f}")
    spent = rows.groupby(["method", "budget"])
    print(spent.agg({"seconds": ["mean", "max"], "candidates": "median"}).round(1).to_string())


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", help="CSV files with a column 'target'")
    parser.add_argument("--seconds", type=float, default=15.0)
    parser.add_argument("--longer", type=float, help="also run ours with this budget")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="runs at once; give each a core")
    parser.add_argument("--out", type=Path, default=Path("bench-results/search.jsonl"))
    args = parser.parse_args(argv)

    args.out.parent.mkdir(parents=True, exist_ok=True)
    args.out.touch()
    rows = [json.loads(line) for line in args.out.read_text().splitlines()]
    done = {tuple(row[key] for key in KEY) for row in rows}
    methods = [(method, args.seconds) for method in ("ours", *PRUNERS)]
    methods += [("ours", args.longer)] if args.longer else []
    grid = itertools.product(range(args.seeds), load_tables(args.folder), SPACES, methods)
    calls = [
        delayed(measure)(table, space, seed, *method)
        for seed, table, space, method in grid
        if (table.name, space, seed, *method) not in done
    ]
    for found in Parallel(args.jobs, return_as="generator_unordered", batch_size=1)(calls):
        rows += found
        with args.out.open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in found)
    report(
        pd.DataFrame([row for row in rows if (row["method"], row["budget"]) in methods]),
        args.seconds,
    )


if __name__ == "__main__":
    main()
