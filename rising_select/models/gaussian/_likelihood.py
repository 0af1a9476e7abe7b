"""Learning the Gaussian process's metric and kernel, by marginal likelihood on batches of rows."""

import numpy as np

from rising_select.models._examples import Examples
from rising_select.models.gaussian._covariance import Covariance
from rising_select.models.gaussian._metric import Metric

_RATE, _MOMENTUM, _MEMORY = 0.15, 0.8, 0.95
#: The logarithms of the first `Covariance`.
_FIRST = (0.0, -2.0, -1.5, 1.0)
#: How strongly a number's pieces are held at their first lengths, and their share of the rate.
_STIFFNESS, _BENDING = 3.0, 0.4
#: A batch of neighbours is drawn from a sample of up to so many times its size.
_MOST_ZOOM = 64


class Ascent:
    """Adam, with a running average. `pooling` pulls the columns' scales towards each other."""

    def __init__(self, examples: Examples, pooling: float, rng: np.random.Generator) -> None:
        self._first = first = Metric.first(examples.X, examples.numbers)
        self._columns = slice(len(first.scales))
        self._pieces = slice(len(first.scales), -len(_FIRST))
        self._logs = np.append(np.zeros(first.scales.size + first.lengths.size), _FIRST)
        self._average = self._logs.copy()
        self._momentum, self._squares = np.zeros((2, len(self._logs)))
        self._pooling, self._rng, self._n_steps = pooling, rng, 0

    def result(self) -> tuple[Metric, Covariance]:
        return self._at(self._average)

    def step(self, examples: Examples, targets: np.ndarray, size: int) -> None:
        self._n_steps = t = self._n_steps + 1
        gradient = self._gradient(examples, targets, size)
        self._momentum += (1 - _MOMENTUM) * (gradient - self._momentum)
        self._squares += (1 - _MEMORY) * (gradient**2 - self._squares)
        spread = np.sqrt(self._squares / (1 - _MEMORY**t)) + 1e-3
        step = _RATE / np.sqrt(1 + t / 20) * self._momentum / (1 - _MOMENTUM**t) / spread
        step[self._pieces] *= _BENDING
        self._logs -= step
        self._average += (self._logs - self._average) * min(5 / t, 1)

    def _at(self, logs: np.ndarray) -> tuple[Metric, Covariance]:
        metric = self._first.stretched(logs[self._columns], logs[self._pieces])
        return metric, Covariance(*np.exp(logs[-len(_FIRST) :]).tolist())

    def _gradient(self, examples: Examples, targets: np.ndarray, size: int) -> np.ndarray:
        metric, covariance = self._at(self._logs)
        rows = self._batch(examples.X, metric.scales, size)
        X = examples.X[rows]
        points = metric.points(X)
        by_point, by_log = covariance.gradient(points, targets[rows], examples.weights[rows])
        gradient = np.append(metric.gradient(X, points, by_point), by_log)
        share, scales = len(rows) / len(examples), self._logs[self._columns]
        gradient[self._columns] += share * self._pooling * (scales - scales.mean())
        gradient[self._pieces] += share * _STIFFNESS * self._logs[self._pieces]
        return gradient

    def _batch(self, X: np.ndarray, scales: np.ndarray, size: int) -> np.ndarray:
        """Every other one is of neighbours, since rows drawn at random show no fine detail."""
        zoom = _MOST_ZOOM ** self._rng.random() if self._n_steps % 2 and len(X) > 3 * size else 1
        rows = self._rng.choice(len(X), min(int(size * zoom), len(X)), replace=False)
        offsets = X[rows] - X[rows[0]]
        nearness = np.square(offsets, out=offsets) @ np.square(scales, dtype=np.float32)
        return rows[np.argsort(nearness)[:size]]
