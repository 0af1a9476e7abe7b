"""The time that choosing adds to a row, around the same models of river's."""

import time

import numpy as np
from river import bandit, base, linear_model, metrics, model_selection, optim, preprocessing

from rising_select import OnlineRisingSelector


class Sign(base.Classifier):
    """Nearly free, so that what is measured is the selector."""

    def __init__(self, column=0):
        self.column = column

    def learn_one(self, x, y):
        pass

    def predict_proba_one(self, x):
        return {False: float(x[self.column] <= 0), True: float(x[self.column] > 0)}


def logistic(rate):
    return preprocessing.StandardScaler() | linear_model.LogisticRegression(optim.SGD(rate))


POOLS = {
    "free": lambda: [Sign(column) for column in range(4)],
    "logistic": lambda: [logistic(rate) for rate in (1e-4, 1e-3, 1e-2, 1e-1)],
}


def by_row(model, rows, labels):
    for row, label in zip(rows, labels, strict=True):
        model.predict_one(row)
        model.learn_one(row, label)


def by_batch(selector, batches):
    selector.partial_fit(*batches[0], classes=[False, True])
    for X, y in batches[1:]:
        selector.predict(X)
        selector.partial_fit(X, y)


def report_cost(n_rows):
    """Each predicts a row and then learns it."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 10))
    labels = (X[:, 0] + rng.normal(0, 0.5, n_rows) > 0).tolist()
    rows = [dict(enumerate(row)) for row in X.tolist()]
    policy = bandit.EpsilonGreedy(0.1, decay=0.001, burn_in=20, seed=0)
    for name, pool in POOLS.items():
        theirs = model_selection.BanditClassifier(pool(), metrics.Accuracy(), policy)
        runs = {
            "one model": (by_row, pool()[0], rows, labels),
            "river": (by_row, theirs, rows, labels),
        }
        for size in (1, 100, 10_000):
            batches = [
                (rows[at : at + size], labels[at : at + size]) for at in range(0, n_rows, size)
            ]
            runs[f"ours, {size:,} a batch"] = by_batch, OnlineRisingSelector(pool()), batches
        for method, (run, *given) in runs.items():
            started = time.process_time()
            run(*given)
            print(
                f"{name}, {method}: {(time.process_time() - started) / n_rows * 1e6:.1f} µs a row"
            )
