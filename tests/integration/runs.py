"""Objectives for `optimize`, and what every run must leave behind."""

import itertools
import math
from collections import Counter

from optuna.trial import TrialState

from rising_select import optimize
from tests.integration.studies import new_study, noisy_curves

CURVES = noisy_curves(400, 10)


def recorded(trial, sign=1):
    for score in CURVES[trial.number].values():
        yield sign * score


def rising(trial, length=10):
    x = trial.suggest_float("x", 0, 1)
    for step in itertools.islice(itertools.count(1), length):
        yield 1 - (x - 0.3) ** 2 - 0.2 / step


def run(objective=rising, study=None, **options):
    study = study or new_study()
    optimize(study, objective, **{"budget": 100, "max_steps": 10} | options)
    return study


def lengths(study):
    return [len(trial.intermediate_values) for trial in study.trials]


def states(study):
    return Counter(trial.state.name for trial in study.trials)


def assert_settled(study):
    """No trial is running, and the best trial holds the best score of those that did not fail."""
    assert not states(study)["RUNNING"]
    kept = study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED])
    scores = [x for trial in kept for x in trial.intermediate_values.values() if math.isfinite(x)]
    best, pick = study.best_trial, max if study.direction.name == "MAXIMIZE" else min
    assert best.value == pick(scores) == best.intermediate_values[best.user_attrs["best_step"]]


class Watched:
    """A callable object that notes the order of steps, and which generators are open."""

    def __init__(self, objective=rising):
        self.objective, self.order, self.open, self.most_open = objective, [], set(), 0
        self.generators = []  # so that garbage collection closes none of them

    def __call__(self, trial):
        self.generators.append(self.steps(trial))
        return self.generators[-1]

    def steps(self, trial):
        self.open.add(trial.number)
        self.most_open = max(self.most_open, len(self.open))
        try:
            for score in self.objective(trial):
                self.order.append(trial.number)
                yield score
        finally:
            self.open.remove(trial.number)
            trial.set_user_attr("cleaned", True)


def acting_at(call, action):
    """`rising`, but for `action(trial)` before the score with this number in the whole study."""
    calls = itertools.count(1)

    def objective(trial):
        for score in rising(trial):
            if next(calls) == call:
                action(trial)
            yield score

    return objective


def failing_at(call, action):
    return Watched(acting_at(call, action))


def throw(error, trial):
    raise error
