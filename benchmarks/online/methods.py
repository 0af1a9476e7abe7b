"""Our selector and river's. Each run returns its running accuracy and its number of updates."""

import itertools
import math
from functools import partial

import numpy as np
from river import bandit, base, metrics, model_selection
from sklearn.base import clone

from rising_select import OnlineRisingSelector


class BatchModel(base.Classifier):
    """A scikit-learn learner as river sees it: each of its examples is one of our batches."""

    def __init__(self, model, classes):
        self.model, self.classes, self.n_updates = clone(model), classes, 0

    def learn_one(self, x, y):
        self.model.partial_fit(x, y, classes=self.classes)
        self.n_updates += 1

    def predict_one(self, x):
        return self.model.predict(x) if hasattr(self.model, "classes_") else None


class BatchAccuracy(metrics.Accuracy):
    """Mean accuracy by batch. Old batches fade, as the learners have improved since."""

    def __init__(self):
        super().__init__()
        self.n, self.mean = 0, 0.0

    def update(self, y_true, y_pred, w=1.0):
        if y_pred is not None:
            self.n += 1
            self.mean += max(1 / self.n, 0.1) * (np.mean(y_true == y_pred) - self.mean)

    def get(self):
        return self.mean


def running_accuracy(predict, learn, batches):
    """The share of rows predicted right before they were learned from."""
    learn(*batches[0])
    right = []
    for X, y in batches[1:]:
        right.append(predict(X) == y)
        learn(X, y)
    return np.concatenate(right).mean()


def alone(model, batches, classes):
    model = clone(model)
    return running_accuracy(model.predict, partial(model.partial_fit, classes=classes), batches)


def ours(models, batches, classes, seed):
    selector = OnlineRisingSelector(models, random_state=seed)
    learn = partial(selector.partial_fit, classes=classes)
    return running_accuracy(selector.predict, learn, batches), selector.n_updates_


def afterwards(models, first, rest, classes, seed):
    """Our running accuracy on the `rest` of a stream."""
    selector = OnlineRisingSelector(models, random_state=seed)
    for X, y in first[:-1]:
        selector.partial_fit(X, y, classes)
    return running_accuracy(selector.predict, selector.partial_fit, first[-1:] + rest)


def _run_river(select, models, batches, classes):
    wrapped = [BatchModel(model, classes) for model in models]
    selector = select(wrapped, BatchAccuracy())
    accuracy = running_accuracy(
        lambda X: selector.best_model.predict_one(X), selector.learn_one, batches
    )
    return accuracy, sum(model.n_updates for model in wrapped)


def river_bandit(models, batches, classes, seed, n_updates, *, policy):
    """A burn-in, which trains every learner, brings its updates up to `n_updates`."""
    burn_in = max(math.ceil((n_updates - len(batches)) / (len(models) - 1)), 2)
    select = partial(model_selection.BanditClassifier, policy=policy(burn_in=burn_in, seed=seed))
    return _run_river(select, models, batches, classes)


def river_halving(models, batches, classes, seed, n_updates):
    """With the smallest budget under which it makes `n_updates`."""
    budget = next(
        budget
        for budget in itertools.count(2 * len(models) * math.ceil(math.log2(len(models))))
        if _halving_updates(len(models), budget, len(batches)) >= n_updates
        or budget > len(models) ** 2 * len(batches)
    )
    select = partial(model_selection.SuccessiveHalvingClassifier, budget=budget)
    return _run_river(select, models, batches, classes)


def _halving_updates(n_models, budget, n_batches):
    """river ends a rung when the stream reaches batch `budget / (models left * rungs)`."""
    n_rungs, left, done, n_updates = math.ceil(math.log2(n_models)), n_models, 0, 0
    while left > 1:
        end = min(budget // (left * n_rungs), n_batches)
        n_updates, done, left = n_updates + left * (end - done), end, math.ceil(left / 2)
    return n_updates + n_batches - done


RIVALS = {
    "river greedy": partial(
        river_bandit, policy=partial(bandit.EpsilonGreedy, epsilon=0.1, decay=0.001)
    ),
    "river UCB": partial(river_bandit, policy=partial(bandit.UCB, delta=0.1)),
    "river halving": river_halving,
}
