"""Two objectives, live: a booster's validation error against its leaves, at equal steps.

    python -m benchmarks.front [FOLDER] [--steps 250] [--seeds 3]

Optuna cannot prune such a study, so its trials train in full, or for 30% of the steps. A method is
credited with each pair that it saw. Regret is the share of the area under the front of all methods
that it misses, between the fewest and most leaves on a log scale, and below the median error.
"""

import argparse
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import optuna

from benchmarks.optuna_curves import print_cells
from benchmarks.search.problem import N_STEPS, SPACES, Problem
from benchmarks.search.training import Training, suggest
from benchmarks.tables import load_tables
from rising_select import RisingSampler, optimize

Pairs = list[tuple[float, float]]
RIVALS = {
    "TPE": optuna.samplers.TPESampler,
    "NSGA-II": lambda seed: optuna.samplers.NSGAIISampler(population_size=10, seed=seed),
}


def run_all(training: Training, budget: int, seed: int) -> dict[str, Pairs]:
    """By method, the error and the log of the leaves after each step."""
    seen: dict[str, Pairs] = defaultdict(list)

    def steps(trial: optuna.Trial) -> Iterator[tuple[float, float]]:
        settings, pairs = suggest(trial, "lightgbm"), seen[trial.study.study_name]
        for score, _ in training.boost(settings):
            pairs.append((-score, math.log(settings["num_leaves"])))
            yield pairs[-1]

    def study(name: str, sampler: optuna.samplers.BaseSampler) -> optuna.Study:
        return optuna.create_study(study_name=name, sampler=sampler, directions=["minimize"] * 2)

    optimize(study("optimize", RisingSampler(seed)), steps, budget=budget, max_steps=N_STEPS)
    for (name, sampler), share in itertools.product(RIVALS.items(), (0.3, 1)):
        length = int(share * N_STEPS)
        study(f"{name}, {share:.0%}", sampler(seed=seed)).optimize(
            lambda trial, length=length: min(itertools.islice(steps(trial), length)),
            n_trials=math.ceil(budget / length),
        )
    return {name: pairs[:budget] for name, pairs in seen.items()}


def area(pairs: Pairs, worst_error: float) -> float:
    errors, sizes = np.array(sorted(pairs, key=lambda pair: pair[1])).T
    widths = np.diff(sizes, append=math.log(SPACES["lightgbm"]["num_leaves"][1]))
    return float((worst_error - np.minimum.accumulate(errors)).clip(0) @ widths)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", help="CSV files with a column 'target'")
    parser.add_argument("--tables", nargs="+", help="some of their names")
    parser.add_argument("--steps", type=int, default=250)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args(argv)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    cells: dict = defaultdict(lambda: defaultdict(list))
    tables = [t for t in load_tables(args.folder, 5000) if t.name in (args.tables or [t.name])]
    for table, seed in itertools.product(tables, range(args.seeds)):
        found = run_all(Training(Problem.of(table, seed), "lightgbm"), args.steps, seed)
        together = list(itertools.chain(*found.values()))
        worst = float(np.median([error for error, _ in together]))
        for name, pairs in found.items():
            cells[table.name, args.steps][name].append(
                1 - area(pairs, worst) / area(together, worst)
            )
    print_cells(cells, "optimize")


if __name__ == "__main__":
    main()
