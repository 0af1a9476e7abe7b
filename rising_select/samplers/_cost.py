"""What settings cost, and how much that counts against them."""

import numpy as np

_RIDGE = 0.1
_TRAININGS = 4  # settings are cheap while this many full trainings of them fit in the time left


def predict_seconds(
    features: np.ndarray, seconds: np.ndarray, ordered: np.ndarray, queries: np.ndarray
) -> np.ndarray:
    """Seconds at each query, by ridge regression on their logarithm: costs multiply."""
    both = np.concatenate([features, queries])
    columns = [both[:, ordered]]
    columns += [both[:, [j]] == np.unique(features[:, j]) for j in np.flatnonzero(~ordered)]
    design = np.hstack(columns)
    known, asked = np.split(design - design[: len(features)].mean(axis=0), [len(features)])
    logs = np.log(seconds)
    gram = known.T @ known + _RIDGE * np.eye(design.shape[1])
    return np.exp(logs.mean() + asked @ np.linalg.solve(gram, known.T @ logs))


def penalty(training_seconds: np.ndarray, seconds_left: float) -> np.ndarray:
    """Near 0 for what is cheap, and the logarithm of the cost for what cannot be finished."""
    return np.log1p(_TRAININGS * training_seconds / max(seconds_left, 1e-9))
