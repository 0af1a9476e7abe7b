"""What proposing a trial's settings costs, beside TPE.

    python -m benchmarks.proposals

CPU time to ask for a trial and suggest eight parameters, in an in-memory study of this many trials
that the same sampler has been running. Each trial reports three steps.
"""

import time

import numpy as np
import optuna

from rising_select import RisingSampler

SIZES, TIMED = (100, 1000), 50


def milliseconds(sampler: optuna.samplers.BaseSampler) -> list[float]:
    """The mean over the `TIMED` proposals that follow each size."""
    study, times = optuna.create_study(sampler=sampler), []
    for _ in range(max(SIZES) + TIMED):
        began = time.process_time()
        trial = study.ask()
        point = [trial.suggest_float(f"x{i}", 0, 1) for i in range(5)]
        point.append(trial.suggest_float("rate", 1e-4, 1, log=True))
        point.append(trial.suggest_int("depth", 1, 12) / 12)
        point.append(trial.suggest_categorical("kind", ["a", "b", "c"]) == "b")
        times.append(1000 * (time.process_time() - began))
        loss = float(np.square(np.subtract(point, 0.3)).sum())
        for step in (1, 2, 3):
            trial.report(loss + 1 / step, step)
        study.tell(trial, loss + 1 / 3)
    return [float(np.mean(times[size : size + TIMED])) for size in SIZES]


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    ours, theirs = (
        np.mean([milliseconds(kind(seed=seed)) for seed in range(3)], axis=0)
        for kind in (RisingSampler, optuna.samplers.TPESampler)
    )
    print("| Trials | RisingSampler, ms | TPESampler, ms | Ratio |\n|---|---|---|---|")
    for size, mine, rival in zip(SIZES, ours, theirs, strict=True):
        print(f"| {size:,} | {mine:.2f} | {rival:.2f} | {mine / rival:.2f} |")


if __name__ == "__main__":
    main()
