"""Run rising-select and its rivals side by side, on one thread, and report score against time."""

import argparse
import contextlib
import importlib
import itertools
import sys
import time
import warnings
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.head_to_head import methods, report
from benchmarks.head_to_head.problem import POOLS, make_problem
from benchmarks.head_to_head.results import OURS, Results, half_time, rivals_to_match, without_stale
from benchmarks.tables import Table, load_tables

LIBRARIES = ("catboost", "dask_ml.model_selection", "flaml", "xgboost")


def parse(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add, pools = parser.add_argument, [*POOLS, "portfolio"]
    add("--tables", help="a folder of CSV files with a column 'target'; default: bundled data")
    add("--curves", help="replay this folder of recorded curves instead of training")
    add("--pools", nargs="+", choices=pools, default=pools)
    add("--rivals", nargs="+", help="only those with one of these words in their name")
    add("--seeds", nargs="+", type=int, default=[0, 1])
    add("--rows", type=int, help="the most rows to search on; default: all, or 300 if bundled")
    add("--candidates", type=int, default=40, help="the size of each pool")
    add("--seconds", type=float, default=5, help="the budget of the portfolio and of FLAML")
    add("--out", type=Path, default=Path("bench-results"), help="runs found here are not repeated")
    args = parser.parse_args(argv)
    args.rows = args.rows or (sys.maxsize if args.tables else 300)
    return args


class Benchmark:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.tables = load_tables(args.tables)
        settings = {name: getattr(args, name) for name in ("rows", "candidates", "seconds")}
        self.results = Results(args.out, settings)

    def run(self, pool: str, table: Table, seed: int, name: str, method: methods.Method) -> None:
        key = (pool, table.name, seed, name)
        if self.results.find(*key):
            return
        problem = make_problem(table, pool, seed, rows=self.args.rows, size=self.args.candidates)
        needs_cluster = method is methods.dask_hyperband
        with methods.dask_client() if needs_cluster else contextlib.nullcontext():
            start, cpu_start = time.perf_counter(), time.process_time()
            model = method(problem)
            seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
        score = problem.test_score(model)
        self.results.add(key, score=score, seconds=seconds, cpu_seconds=cpu_seconds)
        print(f"{pool:10}{table.name:12}{seed:<3}{score:8.4f}{seconds:7.1f} s  {name}", flush=True)

    def run_pool(self, pool: str) -> None:
        cells = list(itertools.product(self.args.seeds, self.tables))
        if pool == "portfolio":
            both = {"flaml": methods.flaml, OURS: methods.ours}
            entrants = {name: partial(run, seconds=self.args.seconds) for name, run in both.items()}
        else:
            entrants = {
                name: method
                for name, method in methods.rivals(pool).items()
                if any(word in name for word in self.args.rivals or [""])
            } | {f"{OURS}, default budget": methods.ours}
        for (seed, table), (name, method) in itertools.product(cells, entrants.items()):
            self.run(pool, table, seed, name, method)
        for rival in rivals_to_match(self.runs(pool)) if pool in POOLS else ():
            seconds = self.runs(pool).set_index(["method", "table", "seed"])["seconds"]
            for seed, table in cells:
                half = seconds[rival, table.name, seed] / 2
                self.run(pool, table, seed, half_time(rival), partial(methods.ours, seconds=half))

    def runs(self, pool: str):
        return self.results.frame(pool, [table.name for table in self.tables], self.args.seeds)


def main(argv: list[str] | None = None) -> None:
    args = parse(argv)
    if args.curves:
        from benchmarks import replay

        return replay.main([args.curves])
    # Loaded first, so that the thread limit covers them and no method pays for an import.
    for library in LIBRARIES:
        with contextlib.suppress(ImportError):
            importlib.import_module(library)
    benchmark = Benchmark(args)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for pool in args.pools:
            benchmark.run_pool(pool)
    pools = {pool: without_stale(benchmark.runs(pool)) for pool in args.pools}
    text = "\n\n".join(report.describe(pool, runs) for pool, runs in pools.items())
    (args.out / "report.md").write_text(text + "\n")
    report.plot(pools, args.out / "score-against-time.png")
    print(f"\n{text}\n\nThe report and the plot are in {args.out}.")
    return None
