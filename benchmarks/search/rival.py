"""An Optuna study that refits its winner within the time, as our search does."""

import copy
import time
import warnings
from typing import Any

import numpy as np
import optuna

from benchmarks.search.problem import N_STEPS, ROUNDS_PER_STEP, Problem
from benchmarks.search.training import HOLDOUT, Training, rival_study, suggest


class Rival(Training):
    """Every reported step can win, also one of a trial that is pruned or runs out of time."""

    def __init__(self, problem: Problem, space: str, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds
        super().__init__(problem, space)
        self.best_score, self.refit_seconds = -np.inf, 0.0

    def run(self, pruner: str) -> dict[str, Any]:
        """The winner refitted on all rows, and for a network also as it was at its best epoch."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study = rival_study(pruner, self.problem.seed)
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
        settings = suggest(trial, self.space)
        steps = self.boost(settings) if self.space == "lightgbm" else self.descend(settings)
        began, best = time.monotonic(), -np.inf
        for step, (score, model) in enumerate(steps, start=1):
            best, spent = max(best, score), time.monotonic() - began
            refit_seconds = spent / (1 - HOLDOUT)
            in_time = time.monotonic() + refit_seconds < self.deadline
            if score > self.best_score and (in_time or self.best_score == -np.inf):
                self.best_score, self.best_settings, self.best_step = score, settings, step
                self.best_network = copy.deepcopy(model) if self.space == "mlp" else None
                self.refit_seconds = refit_seconds
            trial.report(score, step)
            if time.monotonic() + spent / step + self.refit_seconds > self.deadline:
                trial.study.stop()
                break
            if not in_time:  # it could no longer be refitted
                break
            if step < N_STEPS and trial.should_prune():
                raise optuna.TrialPruned
        return best
