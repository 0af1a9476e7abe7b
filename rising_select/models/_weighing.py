"""Non-negative weights for a sum of logits, which lean towards a prior."""

import numpy as np
from scipy.optimize import minimize


def weigh_logits(
    logits: np.ndarray, targets: np.ndarray, weights: np.ndarray, prior: np.ndarray, pull: float
) -> tuple[np.ndarray, np.ndarray]:
    """A weight for each model and an offset for each class, with the least log loss.

    `logits` is models × rows × classes, and `targets` has each row's share of each class. The
    penalty, `pull` times the squared distance from `prior` and from no offsets, is added to the
    rows' summed loss.
    """
    n_models, n_rows, n_classes = logits.shape
    flat = np.ascontiguousarray(logits.swapaxes(1, 2), float).reshape(n_models, -1)
    weights = weights / weights.sum()
    hits = np.ascontiguousarray(targets.T * weights)
    start = np.append(prior, np.zeros(n_classes))

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        sums = (values[:n_models] @ flat).reshape(n_classes, n_rows) + values[n_models:, None]
        sums -= sums.max(axis=0)
        chances = np.exp(sums)
        totals = chances.sum(axis=0)
        chances *= weights / totals
        chances -= hits
        away = values - start
        value = weights @ np.log(totals) - np.vdot(sums, hits) + pull / n_rows * away @ away
        gradient = np.append(flat @ chances.ravel(), chances.sum(axis=1))
        return value, gradient + 2 * pull / n_rows * away

    bounds = [(0, None)] * n_models + [(None, None)] * n_classes
    found = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 60}).x
    return found[:n_models], found[n_models:]
