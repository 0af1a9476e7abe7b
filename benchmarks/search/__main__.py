"""Test error of RisingSearchCV over that of the better Optuna study, at equal seconds.

    python -m benchmarks.search [FOLDER] [--seconds 15] [--longer 60] [--seeds 3] [--jobs 2]

Each run has one thread. Results are appended to --out, and those found there are not run again.
"""

import time
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.search.command import KEY, run
from benchmarks.search.problem import SPACES, Problem, ours
from benchmarks.search.rival import Rival
from benchmarks.tables import Table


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
        row = dict(zip(KEY, (table.name, space, seed, method, budget), strict=True)) | facts
        return [row | {"model": how, "error": problem.error(each)} for how, each in models.items()]


def main(argv: list[str] | None = None) -> None:
    run(measure, list(SPACES), "search", argv)


if __name__ == "__main__":
    main()
