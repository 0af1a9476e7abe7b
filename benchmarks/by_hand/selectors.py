"""The estimators that fit on a table, and what is done with a fitted one."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.stats import loguniform
from sklearn.calibration import CalibrationDisplay
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, ShuffleSplit
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from rising_select import RisingModelSelector, RisingSearchCV, plotting

#: A name, our way, and the way by hand.
Pair = tuple[str, Callable[[], Any], Callable[[], Any]]
ROWS = {"tiny": 100, "small": 1000, "large": 50_000}
PORTFOLIO_SECONDS = {"tiny": 1, "small": 3, "large": 10}


def numbers(size: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    return make_classification(ROWS[size], 20, n_informative=10, random_state=seed)


def raw_table(size: str, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    X, y = numbers(size, seed)
    shops = {
        f"shop {at}": np.char.add("s", (X[:, at] * 5).astype(int).astype(str)) for at in (0, 1)
    }
    return pd.DataFrame(X[:, 2:]).add_prefix("x").assign(**shops), y


def booster() -> LGBMClassifier:
    return LGBMClassifier(n_jobs=1, verbose=-1)


def selector(size: str, seed: int) -> Iterator[Pair]:
    X, y = numbers(size, seed)
    models = [booster(), ExtraTreesClassifier(30), SGDClassifier(), MLPClassifier(32, max_iter=30)]
    ours = RisingModelSelector(models, random_state=seed)
    holdout = ShuffleSplit(1, test_size=0.2, random_state=seed)
    theirs = GridSearchCV(Pipeline([("model", models[0])]), {"model": models}, cv=holdout)
    yield "fit", partial(ours.fit, X, y), partial(theirs.fit, X, y)
    yield from _fitted(ours, ours.best_estimator_, X)
    yield "summary", ours.summary, lambda: pd.DataFrame(theirs.cv_results_).to_string()
    yield "learning curves", _drawn(plotting.plot_learning_curves, ours), _drawn(_curves, ours)
    with tempfile.TemporaryDirectory() as folder:
        ours.set_params(checkpoint=os.path.join(folder, "race")).fit(X, y)
        joblib.dump(theirs, path := os.path.join(folder, "search"))
        yield "resume", partial(ours.fit, X, y), partial(joblib.load, path)


def search(size: str, seed: int) -> Iterator[Pair]:
    X, y = numbers(size, seed)
    space = {"learning_rate": loguniform(0.02, 0.3), "num_leaves": range(4, 64)}
    ours = RisingSearchCV(booster(), space, n_iter=20, random_state=seed)
    holdout = ShuffleSplit(1, test_size=0.2, random_state=seed)
    theirs = RandomizedSearchCV(booster(), space, n_iter=20, cv=holdout, random_state=seed)
    yield "fit", partial(ours.fit, X, y), partial(theirs.fit, X, y)
    yield "settings plot", _drawn(plotting.plot_settings, ours), _drawn(_settings, theirs)


def portfolio(size: str, seed: int) -> Iterator[Pair]:
    X, y = raw_table(size, seed)
    ours = RisingModelSelector(time_budget=PORTFOLIO_SECONDS[size], random_state=seed)
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    columns = make_column_transformer((codes, ["shop 0", "shop 1"]), remainder="passthrough")
    theirs = make_pipeline(columns, booster())
    yield "fit", partial(ours.fit, X, y), partial(theirs.fit, X, y)
    yield from _fitted(ours, theirs, X)
    yield "model plot", _drawn(plotting.plot_model, ours, X, y), _drawn(_importances, ours, X, y)


def starting(size: str, seed: int) -> Iterator[Pair]:
    """Each in a new interpreter."""

    def run(code: str, *arguments: str) -> Callable[[], Any]:
        return partial(subprocess.run, [sys.executable, "-c", code, *arguments], check=True)

    ours, theirs = "rising_select import RisingSearchCV", "sklearn.model_selection import KFold"
    yield "import", run(f"from {ours}"), run(f"from {theirs}")
    X, y = raw_table(size, seed)
    fitted = RisingModelSelector(time_budget=PORTFOLIO_SECONDS[size], random_state=seed).fit(X, y)
    plain = X.select_dtypes("number")
    serve = "import joblib, sys; model, row = joblib.load(sys.argv[1]); model.predict(row)"
    with tempfile.TemporaryDirectory() as folder:
        joblib.dump((fitted, X[:1]), our_path := os.path.join(folder, "ours"))
        joblib.dump((booster().fit(plain, y), plain[:1]), path := os.path.join(folder, "theirs"))
        yield "load and predict", run(serve, our_path), run(serve, path)


def _fitted(ours: Any, theirs: Any, X: Any) -> Iterator[Pair]:
    def pickled(model: Any) -> Any:
        return pickle.loads(pickle.dumps(model))

    yield "predict one row", partial(ours.predict, X[:1]), partial(theirs.predict, X[:1])
    yield "predict all rows", partial(ours.predict, X), partial(theirs.predict, X)
    yield "pickle and load", partial(pickled, ours), partial(pickled, theirs)


def _drawn(plot: Callable[..., Any], *arguments: Any) -> Callable[[], None]:
    def draw() -> None:
        plot(*arguments)
        plt.gcf().canvas.draw()
        plt.close("all")

    return draw


def _curves(fitted: Any) -> None:
    pd.DataFrame(fitted.history_).pivot(index="unit", columns="name", values="score").plot()


def _settings(fitted: Any) -> None:
    for ax, name in zip(plt.subplots(1, 2)[1], fitted.best_params_, strict=True):
        ax.scatter(fitted.cv_results_[f"param_{name}"], fitted.cv_results_["mean_test_score"])


def _importances(model: Any, X: Any, y: Any) -> None:
    found = permutation_importance(model, X[:500], y[:500], n_repeats=3)
    axes = plt.subplots(1, 3)[1]
    axes[0].barh(X.columns, found.importances_mean)
    ConfusionMatrixDisplay.from_estimator(model, X, y, ax=axes[1])
    CalibrationDisplay.from_estimator(model, X, y, ax=axes[2])


CASES = {"selector": selector, "search": search, "portfolio": portfolio, "starting": starting}
