"""Running accuracy on streams that drift or not, beside river's selectors; and long streams.

python -m benchmarks.online [FOLDER | --river] [--drifts NAME ...] [--seeds 3]
python -m benchmarks.online [FOLDER | --river] --disturbed
python -m benchmarks.online --cost 1000000
python -m benchmarks.online --length 1000000
"""

import argparse
import itertools
import sys
import warnings

import numpy as np
import pandas as pd
import sklearn

from benchmarks.online.cost import report_cost
from benchmarks.online.length import report_length
from benchmarks.online.methods import RIVALS, afterwards, alone, ours
from benchmarks.online.streams import (
    DISTURBANCES,
    DRIFTS,
    POOLS,
    disturbed,
    make_stream,
    river_tables,
    seeded,
)
from benchmarks.tables import load_tables


def compare(models, batches, classes, seed):
    """A row for each method. The rivals get as many updates as our default made."""
    singles = [alone(model, batches, classes) for model in models]
    runs = {"ours": ours(models, batches, classes, seed)}
    for name, rival in RIVALS.items():
        runs[name] = rival(models, batches, classes, seed, runs["ours"][1])
    average, best = np.mean(singles), max(singles)
    return [
        {
            "method": name,
            "points": 100 * (accuracy - best),
            "share": (accuracy - average) / (best - average),
            "updates": n_updates / len(batches),
        }
        for name, (accuracy, n_updates) in runs.items()
    ]


def disturb(models, batches, classes, seed):
    """A row for each disturbance, with the points of accuracy that it costs afterwards."""
    cut = len(batches) // 10 * 6
    calm = afterwards(models, batches[:cut], batches[cut:], classes, seed)
    for kind in DISTURBANCES:
        first = disturbed(batches, classes, kind, seed)
        accuracy = afterwards(models, first, batches[cut:], classes, seed)
        yield {"method": kind, "points": 100 * (accuracy - calm)}


def measure(args):
    tables = river_tables() if args.river else load_tables(args.folder)
    tables = [table for table in tables if table.task == "classification"]
    drifts = ["none"] if args.disturbed else args.drifts
    for seed, table, drift in itertools.product(range(args.seeds), tables, drifts):
        stream = make_stream(table, drift, args.batches, seed, shuffle=not args.river)
        for pool, models in POOLS.items():
            given = seeded(models, seed), *stream, seed
            rows = list(disturb(*given) if args.disturbed else compare(*given))
            where = {"seed": seed, "table": table.name, "drift": drift, "pool": pool}
            print(*where.values(), np.round([row["points"] for row in rows], 1), file=sys.stderr)
            yield from (where | row for row in rows)


def report(runs):
    def show(title, rows, value, by, how="mean"):
        table = rows.pivot_table(value, by, "method", how, sort=False)
        print(f"\n{title}\n{table.round(2).to_string()}")

    cells = runs.groupby(["drift", "table", "pool", "method"], sort=False).mean().reset_index()
    rival = "the best single learner" if "updates" in runs else "the undisturbed stream"
    show(f"Points of accuracy above {rival}", runs, "points", "drift")
    show("The same in the worst table and pool", cells, "points", "drift", "min")
    if "updates" not in runs:
        return
    show("Updates a batch", runs, "updates", "drift")
    if len(still := runs[runs["drift"] == "none"]):
        title = "Without drift: the share of the way from the average learner to the best"
        show(title, still, "share", ["table", "pool"])
        show("Its mean", still, "share", "drift")
        show("Its lowest in a single run", still, "share", "drift", "min")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", help="CSV files with a column 'target'")
    parser.add_argument("--drifts", nargs="+", choices=DRIFTS, default=list(DRIFTS))
    parser.add_argument("--batches", type=int, default=500)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--river", action="store_true", help="river's streams, in their order")
    parser.add_argument("--disturbed", action="store_true", help="late and bad labels instead")
    parser.add_argument("--cost", type=int, metavar="ROWS", help="the time for a row instead")
    parser.add_argument("--length", type=int, metavar="BATCHES", help="time and memory instead")
    parser.add_argument("--train-all", action="store_true", help="with --length")
    args = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)  # GaussianNB, on a class not yet seen
    if args.cost:
        report_cost(args.cost)
        return
    if args.length:
        report_length(args.length, args.train_all)
        return
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        report(pd.DataFrame(measure(args)))
