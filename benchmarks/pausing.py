"""rising_select.optimize beside Optuna's pruners, at equal steps on recorded curves.

python -m benchmarks.pausing [CURVES] [--repeats N] [--replace]

Both sides are credited with the best score that they report within the budget.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np
import optuna

import rising_select
from benchmarks.optuna_curves import (
    BUDGETS,
    Task,
    add_curve_options,
    load_tasks,
    new_study,
    play,
    print_cells,
)


def best_when_pausing(curves: np.ndarray, budget: int) -> float:
    def objective(trial: optuna.Trial) -> Iterator[float]:
        yield from curves[trial.number].tolist()

    study = new_study()
    rising_select.optimize(study, objective, budget=budget, max_steps=curves.shape[1])
    return study.best_value


def replay(tasks: list[Task], repeats: int, replace: bool) -> None:
    cells = defaultdict(lambda: defaultdict(list))
    for task in tasks:
        for seed in range(repeats):
            curves = task.curves[task.order(seed, replace)]
            for budget in BUDGETS:
                regret = task.regret(best_when_pausing(curves, budget))
                cells[task.corpus, budget]["optimize"].append(regret)
            for factor in (3, 4):
                study = new_study(optuna.pruners.SuccessiveHalvingPruner(1, factor))
                found = list(islice(play(study, curves), max(BUDGETS)))
                for budget in BUDGETS:
                    regret = task.regret(found[budget - 1][1])
                    cells[task.corpus, budget][f"Halving, {factor}"].append(regret)
    print_cells(cells, "optimize")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_curve_options(parser)
    parser.add_argument("--replace", action="store_true", help="draw curves with replacement")
    args = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    replay(load_tasks(args.curves), args.repeats, args.replace)


if __name__ == "__main__":
    main()
