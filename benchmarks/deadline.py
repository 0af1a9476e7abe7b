"""Whether a short time budget on many rows gives a usable model on time.

python -m benchmarks.deadline [--rows 1000000] [--budgets 2 5] [--families NAME ...]
"""

import argparse
import statistics
import time
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import stepping
from benchmarks.scaling import make_rows
from rising_select import RisingModelSelector

PORTFOLIO = "portfolio"
N_CANDIDATES = 3
N_TEST_ROWS = 10_000


def measure(
    family: str, X: np.ndarray, y: np.ndarray, budget: float, seed: int
) -> tuple[float, float]:
    """Seconds on the wall that `fit` takes, refit included, and the accuracy on fresh rows."""
    X_test, y_test = stepping.as_taken_by(family, *make_rows(N_TEST_ROWS, seed=1))
    candidates = None
    if family != PORTFOLIO:
        seeds = range(N_CANDIDATES * seed, N_CANDIDATES * (seed + 1))
        candidates = [stepping.build(family, X, y, each) for each in seeds]
    selector = RisingModelSelector(candidates, time_budget=budget, random_state=seed)
    started = time.perf_counter()
    selector.fit(X, y)
    return time.perf_counter() - started, np.mean(selector.predict(X_test) == y_test)


def main() -> None:
    names = [*stepping.FAMILIES, PORTFOLIO]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--budgets", type=float, nargs="+", default=[2, 5], help="in seconds")
    parser.add_argument("--families", nargs="+", choices=names, default=names)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = make_rows(args.rows)

    print("| Candidates |" + "".join(f" Longest of {b:g} s | Accuracy |" for b in args.budgets))
    print("|---|" + "---:|---:|" * len(args.budgets))
    for family in args.families:
        if family != PORTFOLIO and not stepping.installed([family]):
            continue
        X, y = stepping.as_taken_by(family, *rows)
        measure(family, X[:2000], y[:2000], 0.5, 0)  # loads what is imported on first use
        cells = []
        for budget in args.budgets:
            with threadpool_limits(1):
                runs = [measure(family, X, y, budget, seed) for seed in range(args.seeds)]
            seconds, accuracies = zip(*runs, strict=True)
            cells.append(f"{max(seconds):.2f} | {statistics.median(accuracies):.3f}")
        print(f"| {family} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
