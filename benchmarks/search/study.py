"""Test error of `optimize` with RisingSampler over that of the better Optuna study.

    python -m benchmarks.search.study [FOLDER] [--seconds 15] [--seeds 3] [--jobs 2]

All methods run one training, with LightGBM or a PyTorch network: "ours" as a generator, and the
rest as a plain objective. Each is credited with the model of the best step that it reported in
time, also in a pruned trial. Nothing is refitted.
"""

import copy
import time
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import optuna
import torch
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits

from benchmarks.search.command import KEY, run
from benchmarks.search.problem import N_STEPS, ROUNDS_PER_STEP, Problem
from benchmarks.search.training import Training, rival_study, suggest
from benchmarks.tables import Table
from rising_select import RisingSampler, optimize


class Objective(Training):
    """Keeps the best model of any step that ends before the deadline."""

    def __init__(self, problem: Problem, space: str, seconds: float) -> None:
        super().__init__(problem, space)
        self.best_score, self.deadline = -np.inf, time.monotonic() + seconds
        self.predict: Callable[[np.ndarray], np.ndarray] | None = None

    def __call__(self, trial: optuna.Trial) -> Iterator[float]:
        if self.space == "lightgbm":
            steps = self.boost(suggest(trial, "lightgbm"))
        else:
            steps = self.train_network(suggest(trial, "mlp"), trial.number)
        for step, (score, model) in enumerate(steps, start=1):
            if score > self.best_score and (time.monotonic() < self.deadline or not self.predict):
                self.best_score, self.predict = score, self.keep(model, step)
            yield score

    def pruned(self, trial: optuna.Trial) -> float:
        """The same training, as a plain objective."""
        best = -np.inf
        for step, score in enumerate(self(trial), start=1):
            best = max(best, score)
            trial.report(score, step)
            if time.monotonic() > self.deadline:
                trial.study.stop()
                break
            if step < N_STEPS and trial.should_prune():
                raise optuna.TrialPruned
        return best

    def train_network(self, settings: dict[str, Any], number: int) -> Iterator[tuple[float, Any]]:
        torch.manual_seed(1000 * self.problem.seed + number)
        shuffler = torch.Generator().manual_seed(torch.initial_seed())
        classify, X = self.problem.classify, torch.tensor(self.X, dtype=torch.float32)
        y = torch.tensor(self.y) if classify else torch.tensor(self.y[:, None], dtype=torch.float32)
        widths = X.shape[1], *settings["hidden_layer_sizes"], int(y.max()) + 1 if classify else 1
        layers = [m for pair in pairwise(widths) for m in (torch.nn.Linear(*pair), torch.nn.ReLU())]
        network = torch.nn.Sequential(*layers[:-1])
        rates = {"lr": settings["learning_rate_init"], "weight_decay": settings["alpha"]}
        optimizer = torch.optim.AdamW(network.parameters(), **rates, fused=True)
        loss = torch.nn.CrossEntropyLoss() if classify else torch.nn.MSELoss()
        for _ in range(N_STEPS):
            for rows in torch.randperm(len(X), generator=shuffler).split(settings["batch_size"]):
                optimizer.zero_grad()
                loss(network(X[rows]), y[rows]).backward()
                optimizer.step()
            yield self.score(_outputs(network, self.X_val), self.y_val), network

    def keep(self, model: Any, step: int) -> Callable[[np.ndarray], np.ndarray]:
        if self.space == "lightgbm":
            return lambda X: model.predict(X, num_iteration=step * ROUNDS_PER_STEP)
        network = copy.deepcopy(model)
        return lambda X: _outputs(network, X)

    def score(self, outputs: np.ndarray, y: np.ndarray) -> float:
        if not self.problem.classify:
            return r2_score(y, outputs) if np.isfinite(outputs).all() else np.nan
        return float(np.mean((outputs.argmax(axis=1) if outputs.ndim > 1 else outputs > 0.5) == y))


def _outputs(network: torch.nn.Module, X: np.ndarray) -> np.ndarray:
    with torch.no_grad():
        return network(torch.tensor(X, dtype=torch.float32)).numpy()


def measure(
    table: Table, space: str, seed: int, method: str, budget: float
) -> list[dict[str, Any]]:
    problem = Problem.of(table, seed)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.optim.AdamW([torch.zeros(1)])  # The first optimizer imports for seconds.
    with threadpool_limits(1):
        objective, began = Objective(problem, space, budget), time.monotonic()
        study = optuna.create_study(direction="maximize", sampler=RisingSampler(seed))
        if method == "ours":
            optimize(study, objective, timeout=budget, max_steps=N_STEPS)
        elif method == "ours-plain":
            optimize(study, objective.pruned, timeout=budget)
        else:
            study = rival_study(method, seed)
            study.optimize(objective.pruned)
        facts = {"seconds": time.monotonic() - began, "candidates": len(study.trials)}
        error = 1 - objective.score(objective.predict(problem.X_test), problem.y_test)
    row = dict(zip(KEY, (table.name, space, seed, method, budget), strict=True))
    return [row | facts | {"model": "kept", "error": error}]


def main(argv: list[str] | None = None) -> None:
    run(measure, ["lightgbm", "torch"], "study", argv, ours=("ours", "ours-plain"))


if __name__ == "__main__":
    main()
