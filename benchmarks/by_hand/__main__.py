"""Seconds of each public call, on a small and a large input, beside code that is written by hand.

python -m benchmarks.by_hand [--only WORD ...] [--sizes small large] [--seeds 3]
"""

import argparse
import itertools
import time
import warnings
from collections.abc import Callable, Iterator
from statistics import median

import matplotlib
import optuna
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.by_hand import loops, selectors

CASES = {**selectors.CASES, **loops.CASES}
#: A quick call is repeated for this long, and its median counts.
_LEAST_SECONDS = 0.2


def seconds_of(call: Callable[[], object]) -> float:
    laps: list[float] = []
    while sum(laps) < _LEAST_SECONDS:
        began = time.perf_counter()
        call()
        laps.append(time.perf_counter() - began)
    return median(laps)


def measure(cases: list[str], sizes: list[str], seeds: int) -> Iterator[dict]:
    for case, size, seed in itertools.product(cases, sizes, range(seeds)):
        for call, ours, by_hand in CASES[case](size, seed):
            row = {"call": f"{case}: {call}", "size": size}
            yield row | {"ours": seconds_of(ours), "by hand": seconds_of(by_hand)}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--sizes", nargs="+", choices=selectors.ROWS, default=["small", "large"])
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args(argv)
    matplotlib.use("agg")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        runs = pd.DataFrame(measure(args.only, args.sizes, args.seeds))
    runs["ratio"] = runs["ours"] / runs["by hand"]
    table = runs.groupby(["call", "size"], sort=False).median().unstack(sort=False)
    print(table.swaplevel(axis=1)[args.sizes].to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
