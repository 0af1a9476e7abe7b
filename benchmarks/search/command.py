"""Runs every method on every table, space and seed, and compares their test errors."""

import argparse
import itertools
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.search.training import PRUNERS
from benchmarks.tables import load_tables

KEY = ["table", "space", "seed", "method", "budget"]
Measure = Callable[..., list[dict[str, Any]]]


def report(rows: pd.DataFrame, seconds: float, ours: str) -> None:
    """Geometric means over seeds. A space's rival is its best pruner and model over all tables."""
    logs = rows.assign(error=np.log(rows["error"].clip(lower=1e-4)))
    ratios = []
    for space, own in logs.groupby("space"):
        runs = own.pivot_table("error", ["table", "seed"], ["method", "budget", "model"])
        rivals = runs[list(PRUNERS)].mean()
        mine, rival = runs[ours, seconds].iloc[:, 0], runs[rivals.idxmin()]
        table = {"ours": mine, "rival": rival, "ratio": mine - rival}
        for budget in {column[1] for column in runs if column[0] == ours} - {seconds}:
            table[f"{budget:g} s over {seconds:g} s"] = runs[ours, budget].iloc[:, 0] - mine
        means = pd.DataFrame(table).groupby("table").mean()
        means.loc["all"] = means.mean()
        print(f"\n{space}, {ours} against {rivals.idxmin()[0]} ({rivals.idxmin()[2]})")
        print(np.exp(means).round(4).to_string())
        print("rivals:", {f"{m} {how}": round(np.exp(e), 4) for (m, _, how), e in rivals.items()})
        print(f"standard error {(mine - rival).sem():.3f}")
        ratios.append(mine - rival)
    both = pd.concat(ratios)
    print(f"\nError ratio {np.exp(both.mean()):.3f}, standard error {both.sem():.3f}")


def run(
    measure: Measure,
    spaces: list[str],
    name: str,
    argv: list[str] | None,
    ours: Sequence[str] = ("ours",),
) -> None:
    parser = argparse.ArgumentParser(description="Test error over the better Optuna study's.")
    parser.add_argument("folder", nargs="?", help="CSV files with a column 'target'")
    parser.add_argument("--seconds", type=float, default=15.0)
    parser.add_argument("--longer", type=float, help="also run ours with this budget")
    parser.add_argument("--spaces", nargs="+", choices=spaces, default=spaces)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="runs at once; give each a core")
    parser.add_argument("--out", type=Path, default=Path(f"bench-results/{name}.jsonl"))
    args = parser.parse_args(argv)

    args.out.parent.mkdir(parents=True, exist_ok=True)
    args.out.touch()
    rows = [json.loads(line) for line in args.out.read_text().splitlines()]
    done = {tuple(row[key] for key in KEY) for row in rows}
    methods = [(method, args.seconds) for method in (*ours, *PRUNERS)]
    methods += [("ours", args.longer)] if args.longer else []
    grid = itertools.product(range(args.seeds), load_tables(args.folder), args.spaces, methods)
    calls = [
        delayed(measure)(table, space, seed, *method)
        for seed, table, space, method in grid
        if (table.name, space, seed, *method) not in done
    ]
    for found in Parallel(args.jobs, return_as="generator_unordered", batch_size=1)(calls):
        rows += found
        with args.out.open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in found)
    results = pd.DataFrame([row for row in rows if (row["method"], row["budget"]) in methods])
    results = results[results["space"].isin(args.spaces)]
    for method in ours:
        report(results, args.seconds, method)
    spent = results.groupby(["method", "budget"])
    print(spent.agg({"seconds": ["mean", "max"], "candidates": "median"}).round(1).to_string())
