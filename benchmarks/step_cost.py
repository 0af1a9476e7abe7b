"""What a step and a trial cost under `optimize`, beside TPE with successive halving.

    python -m benchmarks.step_cost [--trials 40]

The objective trains nothing, so all the time is the tuner's and the storage's.
"""

import argparse
import tempfile
import time
from pathlib import Path

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend

from rising_select import RisingSampler, optimize

STORAGES = {
    "In memory": lambda path: None,
    "Journal": lambda path: JournalStorage(JournalFileBackend(str(path))),
    "SQLite": lambda path: f"sqlite:///{path}",
}


def milliseconds(is_ours: bool, storage: str, n_trials: int, length: int) -> float:
    """For each step that was taken."""

    def objective(trial: optuna.Trial) -> float:
        level = sum(trial.suggest_float(f"x{index}", 0, 1) for index in range(6))
        for step in range(length):
            trial.report(loss := level + 1 / (step + 1), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return loss

    with tempfile.TemporaryDirectory() as folder:
        study = optuna.create_study(
            storage=STORAGES[storage](Path(folder, "study")),
            sampler=(RisingSampler if is_ours else optuna.samplers.TPESampler)(seed=0),
            pruner=optuna.pruners.SuccessiveHalvingPruner(1, 3),
        )
        began = time.perf_counter()
        if is_ours:
            optimize(study, objective, n_trials=n_trials)
        else:
            study.optimize(objective, n_trials=n_trials)
        seconds = time.perf_counter() - began
        return 1000 * seconds / sum(len(trial.intermediate_values) for trial in study.trials)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--lengths", type=int, nargs="+", default=[50, 400])
    args = parser.parse_args(argv)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    print(
        "| Storage | Steps of a training | optimize, ms | study.optimize, ms |\n|---|---|---|---|"
    )
    for storage in STORAGES:
        for length in args.lengths:
            ours, theirs = (
                milliseconds(each, storage, args.trials, length) for each in (True, False)
            )
            print(f"| {storage} | {length} | {ours:.2f} | {theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
