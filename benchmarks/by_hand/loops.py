"""The ways in whose training is the user's own. It costs nothing here, except on a stream."""

import heapq
from collections.abc import Iterator
from functools import partial

import numpy as np
import optuna
from sklearn.base import clone
from sklearn.linear_model import SGDClassifier

from benchmarks.by_hand.selectors import Pair, numbers
from rising_select import OnlineRisingSelector, Race, RisingPruner, optimize

STEPS = 30
#: In a study and in a race.
BUDGETS = {"tiny": 100, "small": 500, "large": 3000}
BATCH_ROWS = {"tiny": 10, "small": 2, "large": 100}


def studies(size: str, seed: int) -> Iterator[Pair]:
    """Each study takes the same number of steps, with TPE as its sampler."""

    def run(start, pruner=None) -> None:
        taken = [0]

        def objective(trial):
            limit = -((trial.suggest_float("x", 0, 1) - 0.3) ** 2)
            pace = trial.suggest_float("pace", 0.1, 1)
            for step in range(1, STEPS + 1):
                trial.report(score := limit - 1 / (1 + pace * step), step)
                taken[0] += 1
                if trial.should_prune():
                    raise optuna.TrialPruned
            return score

        sampler = optuna.samplers.TPESampler(seed=seed)
        study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
        start(study, objective, lambda study, _: taken[0] >= BUDGETS[size] and study.stop())

    def plain(study, objective, stop):
        study.optimize(objective, callbacks=[stop])

    def paused(study, objective, stop):
        optimize(study, objective, budget=BUDGETS[size], max_steps=STEPS)

    by_hand = partial(run, plain, optuna.pruners.SuccessiveHalvingPruner(1, 3))
    yield "optimize", partial(run, paused), by_hand
    yield "pruner", lambda: run(plain, RisingPruner(max_steps=STEPS)), by_hand


def stream(size: str, seed: int) -> Iterator[Pair]:
    X, y = numbers(size, seed)
    n_batches = len(y) // BATCH_ROWS[size]
    batches = list(zip(np.split(X, n_batches), np.split(y, n_batches), strict=True))
    models = [SGDClassifier(alpha=alpha) for alpha in (1e-5, 1e-4, 1e-3, 1e-2)]

    def ours():
        selector = OnlineRisingSelector(models, random_state=seed).partial_fit(*batches[0], [0, 1])
        for rows, labels in batches[1:]:
            selector.predict(rows)
            selector.partial_fit(rows, labels)

    def by_hand():
        copies = [clone(each).partial_fit(*batches[0], [0, 1]) for each in models]
        hits = np.zeros(len(copies))
        for rows, labels in batches[1:]:
            hits = 0.99 * hits + [np.mean(each.predict(rows) == labels) for each in copies]
            for each in copies:
                each.partial_fit(rows, labels)

    yield "predict and learn", ours, by_hand


def race(size: str, seed: int) -> Iterator[Pair]:
    budget = BUDGETS[size]
    limits = np.random.default_rng(seed).random(budget // 10).tolist()

    def ours():
        race, units = Race(len(limits), budget=budget, max_units=STEPS), [0] * len(limits)
        while (arm := race.ask()) is not None:
            units[arm] += 1
            race.tell(arm, limits[arm] - 1 / units[arm])

    def by_hand():
        waiting = [(-np.inf, arm, 0) for arm in range(len(limits))]
        for _ in range(budget):
            _, arm, units = heapq.heappop(waiting)
            if units + 1 < STEPS:
                heapq.heappush(waiting, (1 / (units + 1) - limits[arm], arm, units + 1))

    yield "ask and tell", ours, by_hand


CASES = {"study": studies, "stream": stream, "race": race}
