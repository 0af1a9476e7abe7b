"""Training by steps, as an expert writes it for Optuna: data binned once, and live models."""

from collections.abc import Iterator
from typing import Any

import lightgbm
import numpy as np
import optuna
from sklearn.model_selection import train_test_split

from benchmarks.search.problem import N_STEPS, ROUNDS_PER_STEP, SPACES, Problem

PRUNERS = {
    "tpe-halving": lambda: optuna.pruners.SuccessiveHalvingPruner(1, 3),
    "tpe-hyperband": lambda: optuna.pruners.HyperbandPruner(1, N_STEPS),
}
HOLDOUT = 0.2


def rival_study(pruner: str, seed: int) -> optuna.Study:
    return optuna.create_study(
        study_name="rival",  # Hyperband draws its brackets from the name
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=PRUNERS[pruner](),
    )


class Training:
    """Each method yields the validation score and the live model after every step."""

    def __init__(self, problem: Problem, space: str) -> None:
        self.problem, self.space = problem, space
        self.X, self.X_val, self.y, self.y_val = train_test_split(
            problem.X,
            problem.y,
            test_size=HOLDOUT,
            random_state=problem.seed,
            stratify=problem.y if problem.classify else None,
        )
        if space == "lightgbm":
            options = {"feature_pre_filter": False, "num_threads": 1, "verbose": -1}
            self.train = lightgbm.Dataset(self.X, self.y, params=options).construct()
            self.valid = self.train.create_valid(self.X_val, self.y_val, params=options).construct()

    def boost(self, settings: dict[str, Any]) -> Iterator[tuple[float, Any]]:
        n_classes = len(np.unique(self.y)) if self.problem.classify else 0
        task = {0: ("regression", "l2"), 2: ("binary", "binary_error")}
        objective, metric = task.get(n_classes, ("multiclass", "multi_error"))
        params = settings | self.train.params | {"objective": objective, "metric": metric}
        params |= {"num_class": n_classes if n_classes > 2 else 1, "subsample_freq": 1}
        booster = lightgbm.Booster(params | {"seed": self.problem.seed}, self.train)
        booster.add_valid(self.valid, "valid")
        for _ in range(N_STEPS):
            for _ in range(ROUNDS_PER_STEP):
                booster.update()
            yield -booster.eval_valid()[0][2], booster

    def descend(self, settings: dict[str, Any]) -> Iterator[tuple[float, Any]]:
        # A generator, since an integer seed would repeat one shuffle in every epoch.
        rng = np.random.RandomState(self.problem.seed)
        network = self.problem.estimator("mlp").set_params(**settings, random_state=rng)
        classes = {"classes": np.unique(self.y)} if self.problem.classify else {}
        for _ in range(N_STEPS):
            network.partial_fit(self.X, self.y, **classes)
            yield network.score(self.X_val, self.y_val), network


def suggest(trial: optuna.Trial, space: str) -> dict[str, Any]:
    return {name: _suggest(trial, name, values) for name, values in SPACES[space].items()}


def _suggest(trial: optuna.Trial, name: str, values: Any) -> Any:
    if isinstance(values, list):
        return values[trial.suggest_categorical(name, range(len(values)))]
    low, high, log = values
    return (trial.suggest_int if isinstance(low, int) else trial.suggest_float)(
        name, low, high, log=log
    )
