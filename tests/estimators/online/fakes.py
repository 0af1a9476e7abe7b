import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from rising_select import OnlineRisingSelector


class Recorder(RegressorMixin, BaseEstimator):
    """Predicts `error` whatever it is shown, and logs the first column of what it is given."""

    def __init__(self, error=0.0, fails_after=np.inf, how="fit"):
        self.error = error
        self.fails_after = fails_after
        self.how = how

    def _broken(self, how):
        return self.how == how and len(getattr(self, "seen_", ())) >= self.fails_after

    def partial_fit(self, X, y, sample_weight=None):
        if self._broken("fit"):
            raise RuntimeError("worn out")
        if self._broken("interrupt"):
            self.fails_after = np.inf
            raise KeyboardInterrupt
        self.seen_ = [*getattr(self, "seen_", ()), *np.asarray(X)[:, 0].tolist()]
        self.weights_ = sample_weight
        return self

    def predict(self, X):
        assert not set(np.asarray(X)[:, 0].tolist()) & set(self.seen_), "scored after training"
        if self._broken("predict"):
            raise RuntimeError("worn out")
        return np.full(len(X), np.nan if self._broken("nan") else self.error)


def one_each(estimators, **options):
    """A selector that trains one candidate on each batch."""
    return OnlineRisingSelector(estimators, extra_updates=0, **options)


def flipping(n_batches, flipped=lambda batch: 0.0, *, rows=20, seed=0):
    """Batches labelled by the sign of a column, the other way round with the chance `flipped`."""
    rng = np.random.default_rng(seed)
    Xs = rng.normal(size=(n_batches, rows, 3))
    return [(X, (X[:, 0] > 0) ^ (rng.random(rows) < flipped(n))) for n, X in enumerate(Xs)]


def numbered(stop, start=0):
    """One-row batches that carry their number, with a target of zero."""
    return [(np.array([[float(row)]]), np.zeros(1)) for row in range(start, stop)]


def cut(X, y, size):
    return [(X[at : at + size], y[at : at + size]) for at in range(0, len(y), size)]
