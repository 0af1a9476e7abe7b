"""An Optuna study as an expert writes it: data binned once, live models, and a timely refit."""

import copy
import time
import warnings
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


class Rival:
    """Every reported step can win, also one of a trial that is pruned or runs out of time."""

    def __init__(self, problem: Problem, space: str, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds
        self.problem, self.space = problem, space
        self.X, self.X_val, self.y, self.y_val = train_test_split(
            problem.X,
            problem.y,
            test_size=HOLDOUT,
            random_state=problem.seed,
            stratify=problem.y if problem.classify else None,
        )
        self.best_score, self.refit_seconds = -np.inf, 0.0
        if space == "lightgbm":
            options = {"feature_pre_filter": False, "num_threads": 1, "verbose": -1}
            self.train = lightgbm.Dataset(self.X, self.y, params=options).construct()
            self.valid = self.train.create_valid(self.X_val, self.y_val, params=options).construct()

    def run(self, pruner: str) -> dict[str, Any]:
        """The winner refitted on all rows, and for a network also as it was at its best epoch."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study = optuna.create_study(
            study_name="rival",  # Hyperband draws its brackets from the name
            direction="maximize",
            sampler=optuna.samplers.TPESampler(seed=self.problem.seed),
            pruner=PRUNERS[pruner](),
        )
        with warnings.catch_warnings(action="ignore"):
            study.optimize(self.objective, catch=(ValueError,))
            self.n_trials = len(study.trials)
            model = self.problem.estimator(self.space).set_params(**self.best_settings)
            if self.space == "lightgbm":
                model.set_params(n_estimators=self.best_step * ROUNDS_PER_STEP)
            else:
                model.set_params(max_iter=self.best_step, n_iter_no_change=N_STEPS)
            models = {"refitted": model.fit(self.problem.X, self.problem.y)}
        return models | ({"kept": self.best_network} if self.space == "mlp" else {})

    def objective(self, trial: optuna.Trial) -> float:
        settings = {name: _suggest(trial, name, each) for name, each in SPACES[self.space].items()}
        steps = self.boost(settings) if self.space == "lightgbm" else self.descend(settings)
        began, best = time.monotonic(), -np.inf
        for step, (score, model) in enumerate(steps, start=1):
            best, spent = max(best, score), time.monotonic() - began
            refit_seconds = spent / (1 - HOLDOUT)
            in_time = time.monotonic() + refit_seconds < self.deadline
            if score > self.best_score and (in_time or self.best_score == -np.inf):
                self.best_score, self.best_settings, self.best_step = score, settings, step
                self.best_network, self.refit_seconds = copy.deepcopy(model), refit_seconds
            trial.report(score, step)
            if time.monotonic() + spent / step + self.refit_seconds > self.deadline:
                trial.study.stop()
                break
            if not in_time:  # it could no longer be refitted
                break
            if step < N_STEPS and trial.should_prune():
                raise optuna.TrialPruned
        return best

    def boost(self, settings: dict[str, Any]) -> Iterator[tuple[float, None]]:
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
            yield -booster.eval_valid()[0][2], None

    def descend(self, settings: dict[str, Any]) -> Iterator[tuple[float, Any]]:
        # A generator, since an integer seed would repeat one shuffle in every epoch.
        rng = np.random.RandomState(self.problem.seed)
        network = self.problem.estimator("mlp").set_params(**settings, random_state=rng)
        classes = {"classes": np.unique(self.y)} if self.problem.classify else {}
        for _ in range(N_STEPS):
            network.partial_fit(self.X, self.y, **classes)
            yield network.score(self.X_val, self.y_val), network


def _suggest(trial: optuna.Trial, name: str, values: Any) -> Any:
    if isinstance(values, list):
        return values[trial.suggest_categorical(name, range(len(values)))]
    low, high, log = values
    return (trial.suggest_int if isinstance(low, int) else trial.suggest_float)(
        name, low, high, log=log
    )
