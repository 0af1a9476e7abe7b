"""A small Gaussian process on features, which knows nothing of spaces or races.

    k(a, b) = signal · exp(-Σ weight_j · distance_j(a, b)) + 1

A distance is |a - b| in an ordered column, and 1/2 between different categories. Unlike a
smooth kernel, this one can follow a cliff, such as the learning rate at which training diverges.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

_CATEGORY_DISTANCE = 0.5
_TOTAL_WEIGHT = 2.0  # a priori, shared among the columns
_NOISE = 0.2  # a priori, for targets with a variance of about 1
_WEIGHT_DOUBT = 1.5  # the standard deviation of a weight's logarithm, a priori
_MOST_WEIGHT = 4.0  # beyond it, the model learns a cluster of leaders by heart and nothing else
_FIT_STEPS = 10


@dataclass(frozen=True)
class Kernel:
    """How alike two settings' targets are. `ordered` and `weights` have an entry per column."""

    ordered: np.ndarray
    weights: np.ndarray
    signal: float
    noise: float

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        weights = np.where(self.ordered, self.weights, 0.0)
        distance = cdist(a * weights, b * weights, "cityblock")
        for column in np.flatnonzero(~self.ordered):
            differ = a[:, column, None] != b[:, column]
            distance += _CATEGORY_DISTANCE * self.weights[column] * differ
        return self.signal * np.exp(-distance) + 1


def fit_kernel(features: np.ndarray, targets: np.ndarray, ordered: np.ndarray) -> Kernel:
    """The most probable kernel, as far as a few steps from the prior find it."""
    count, width = features.shape
    gaps = np.abs(features[:, None] - features).reshape(-1, width)
    gaps[:, ~ordered] = _CATEGORY_DISTANCE * (gaps[:, ~ordered] > 0)
    start = np.log([_TOTAL_WEIGHT / width] * width + [1.0, _NOISE])  # weights, signal, noise
    doubt = np.array([_WEIGHT_DOUBT] * width + [1.0, 1.0])

    def loss_and_gradient(logs: np.ndarray) -> tuple[float, np.ndarray]:
        weights, (signal, noise) = np.exp(logs[:-2]), np.exp(logs[-2:])
        shared = signal * np.exp(-gaps @ weights).reshape(count, count)
        whiten = _whitener(shared + 1, noise)
        inverse = whiten.T @ whiten
        pull = inverse @ targets
        slope = (inverse - np.outer(pull, pull)) / 2  # of the loss, by each covariance
        by_shared = (slope * shared).ravel()
        gradient = [*(-weights * (by_shared @ gaps)), by_shared.sum(), noise * slope.trace()]
        surprise = (logs - start) / doubt
        loss = (targets @ pull + surprise @ surprise) / 2 - np.log(whiten.diagonal()).sum()
        return loss, gradient + surprise / doubt

    highest = np.append(np.full(width, np.log(_MOST_WEIGHT)), start[-2:] + 3)
    found = minimize(
        loss_and_gradient,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=np.column_stack([start - 3 * doubt, highest]),
        options={"maxfun": _FIT_STEPS, "ftol": 1e-3},
    )
    values = np.exp(found.x)
    return Kernel(ordered, values[:-2], values[-2], values[-1])


def predict(
    kernel: Kernel, features: np.ndarray, targets: np.ndarray, queries: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation of the target at each query, without its noise.

    Rows of `features` beyond the targets are pending. They leave the mean as it is, and lower
    the deviation near them as their targets will.
    """
    count = len(targets)
    whiten = _whitener(kernel(features, features), kernel.noise)
    links = kernel(queries, features) @ whiten.T
    variance = kernel.signal + 1 - np.einsum("ij,ij->i", links, links)
    mean = links[:, :count] @ (whiten[:count, :count] @ targets)
    return mean, np.sqrt(np.maximum(variance, 0))


def _whitener(covariance: np.ndarray, noise: float) -> np.ndarray:
    """The inverse of the Cholesky factor. The noise's lower bound keeps it well defined."""
    factor, _ = dpotrf(covariance + noise * np.eye(len(covariance)), lower=True)
    return dtrtri(factor, lower=True)[0]
