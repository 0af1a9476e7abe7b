"""Should a winning network be retrained on all rows, or continued from its best epoch?

    python -m benchmarks.refit [FOLDER] [--seeds N] [--max-rows N] [--epochs N]

Each network races alone on an 80/20 split of the training rows. Its best model is then kept as it
is, retrained, or continued with its weights averaged. Each is scored on a held-out quarter.
"""

import argparse
import copy
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler, scale

from benchmarks.tables import Table, load_tables
from rising_select.learners.scikit_learn._mlp import MLPLearner
from rising_select.training._candidate import Candidate
from rising_select.training._candidate_trainer import Trainer
from rising_select.training._folds import Folds
from rising_select.training._refit import retrain
from rising_select.training._workload import Workload

NETWORKS: list[dict[str, Any]] = [
    {"hidden_layer_sizes": (64,), "learning_rate_init": 1e-3},
    {"hidden_layer_sizes": (64, 32), "learning_rate_init": 5e-3},
    {"hidden_layer_sizes": (64,), "learning_rate_init": 2e-2},
]
SHARES = (0.1, 0.2, 0.4)


def race_alone(workload: Workload, model: Any, epochs: int) -> tuple[Trainer, int]:
    trainer = Trainer(Folds(workload), Candidate.plan(workload, 0, "mlp", model, {}))
    best_score, best_unit = -np.inf, 0
    for unit in range(1, epochs + 1):
        result = trainer.step(best_score)
        if result.score > best_score:
            best_score, best_unit = result.score, unit
        if result.converged:
            break
    return trainer, best_unit


def compare(table: Table, network: dict[str, Any], epochs: int, seed: int) -> list[dict[str, Any]]:
    is_regression = table.task == "regression"
    y = scale(table.y) if is_regression else table.y.to_numpy()
    X, X_test, y, y_test = train_test_split(table.numeric(), y, random_state=seed)
    scaler = StandardScaler().fit(X)
    X, X_test = scaler.transform(X), scaler.transform(X_test)
    family = MLPRegressor if is_regression else MLPClassifier
    split = train_test_split(np.arange(len(y)), test_size=0.2, random_state=seed)
    workload = Workload(
        X=X,
        y=y,
        splits=[tuple(split)],
        scorers={"score": None},
        score_params={},
        seed=seed,
    )
    model = family(**network, max_iter=epochs, random_state=seed)
    trainer, best_unit = race_alone(workload, model, epochs)
    folds, candidate, best = trainer.folds, trainer.candidate, trainer.best_models()[0]
    ways: dict[str, Callable[[], Any]] = {
        "kept": lambda: best,
        "retrained": lambda: retrain(folds, candidate, best_unit),
    }
    for share in SHARES:
        ways[f"continued {share:.0%}"] = lambda share=share: MLPLearner.continue_on_all_rows(
            copy.deepcopy(best), folds.fold(candidate, None), share
        )
    rows = []
    for way, build in ways.items():
        started = time.process_time()
        model = build()
        seconds = time.process_time() - started
        score = model.score(X_test, y_test)
        run = f"{table.name} {network} {seed}"
        rows.append({"table": table.name, "run": run, "way": way, "score": score, "s": seconds})
    return rows


def report(rows: list[dict[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    summary = frame.pivot_table("score", "table", "way", sort=False)
    by_run = frame.pivot_table("score", "run", "way", sort=False)
    gains = by_run.sub(by_run["retrained"], axis=0)
    seconds = frame.groupby("way")["s"].sum()
    summary.loc["mean gain on retraining"] = gains.mean()
    summary.loc["its standard error"] = gains.sem()
    summary.loc["time, retraining = 1"] = seconds / seconds["retrained"]
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", help="CSV files with a column 'target'")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--max-rows", type=int, default=4000)
    parser.add_argument("--epochs", type=int, default=60)
    args = parser.parse_args()
    rows = [
        row
        for table in load_tables(args.folder, args.max_rows)
        for network in NETWORKS
        for seed in range(args.seeds)
        for row in compare(table, network, args.epochs, seed)
    ]
    print(report(rows).round(4).to_string())


if __name__ == "__main__":
    main()
