"""Real rows as a stream whose meaning may change, and the learners that race on it."""

import math

import numpy as np
import pandas as pd
from river import datasets
from sklearn.base import clone
from sklearn.linear_model import Perceptron, SGDClassifier
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from benchmarks.tables import Table

POOLS = {
    "plain": [
        SGDClassifier(),
        SGDClassifier(loss="log_loss", learning_rate="constant", eta0=0.01),
        Perceptron(),
        GaussianNB(),
        MLPClassifier((32,)),
        MLPClassifier((32,), learning_rate_init=0.01),
    ],
    "families": [
        SGDClassifier(loss="log_loss"),
        GaussianNB(),
        BernoulliNB(),
        MLPClassifier((100,)),
        MLPClassifier((50,), learning_rate_init=0.02),
        MLPClassifier((10,), learning_rate_init=0.0003),
    ],
    "step sizes": [
        MLPClassifier((32,), learning_rate_init=rate) for rate in (1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1)
    ],
}

#: The chance that a row has the second meaning, by its place in the stream from 0 to 1.
DRIFTS = {
    "none": np.zeros_like,
    "abrupt": lambda place: place >= 0.5,
    "gradual": lambda place: np.clip((place - 0.35) / 0.3, 0, 1),
    "recurring": lambda place: (place * 4).astype(int) % 2,
    "columns": lambda place: place >= 0.5,
}


DISTURBANCES = ("sorted", "rebatched", "outage", "burst")


def river_tables():
    """The streams of classes that come with river, which need no download."""
    streams = datasets.Phishing(), datasets.Bananas(), datasets.ImageSegments(), datasets.Shuttle()
    for stream in streams:
        rows, labels = zip(*stream, strict=True)
        yield Table(type(stream).__name__, pd.DataFrame(rows), pd.Series(labels).astype(str))


def disturbed(batches, classes, kind, seed):
    """The first 60% of a stream, with a disturbance at its end."""
    rng, tenth = np.random.default_rng(seed), len(batches) // 10
    is_added = kind in ("outage", "burst")
    touched = batches[: math.ceil(0.4 * tenth)] if is_added else batches[5 * tenth : 6 * tenth]
    X, y = map(np.concatenate, zip(*touched, strict=True))
    order = np.argsort(y, kind="stable") if kind == "sorted" else np.arange(len(y))
    cuts = np.array_split(order, len(touched))
    if kind == "rebatched":
        cuts = np.split(order, np.unique(rng.integers(1, len(y), len(touched))))
    y = {"outage": 0 * y, "burst": _all_moved(len(classes), rng)[y]}.get(kind, y)
    return batches[: (5 + is_added) * tenth] + [(X[rows], y[rows]) for rows in cuts]


def make_stream(table, drift, n_batches, seed, *, shuffle=True):
    """In the second meaning every class, or column, takes another's place."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(table.y)) if shuffle else np.arange(len(table.y))
    X = StandardScaler().fit_transform(table.numeric())[order]
    classes, y = np.unique(table.y.to_numpy()[order], return_inverse=True)
    changed = rng.random(len(y)) < DRIFTS[drift](np.arange(len(y)) / len(y))
    if drift == "columns":
        X[changed] = X[changed][:, _all_moved(X.shape[1], rng)]
    else:
        y[changed] = _all_moved(len(classes), rng)[y[changed]]
    cuts = np.array_split(np.arange(len(y)), min(n_batches, len(y)))
    return [(X[rows], y[rows]) for rows in cuts], np.arange(len(classes))


def _all_moved(n, rng):
    cycle = rng.permutation(n)
    return np.roll(cycle, 1)[np.argsort(cycle)]


def seeded(pool, seed):
    models = [clone(model) for model in pool]
    for model in models:
        if "random_state" in model.get_params():
            model.set_params(random_state=seed)
    return models
