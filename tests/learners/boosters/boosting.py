"""What every booster must do, as checks that the tests of each library call."""

import pickle

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring

from rising_select._utils._clone import clone
from rising_select._utils._rows import take, take_params
from tests.learners.support import (
    N_ROWS,
    TRAIN,
    VALIDATION,
    classes,
    trainer,
    trainers,
)

WEIGHTS = np.random.default_rng(0).uniform(0.1, 3, N_ROWS)


def codes(n_classes=3):
    X, y = classes(n_classes)
    return X, np.unique(y, return_inverse=True)[1]


def table():
    """Missing numbers, and a category that decides the label, one level only in validation."""
    X, y = codes(2)
    frame = pd.DataFrame(X).add_prefix("x")
    frame.loc[::7, "x0"] = np.nan
    frame.loc[VALIDATION[::5], "x1"] = np.nan
    colour = np.array(["red", "green", "blue", "grey"], dtype=object)[np.arange(N_ROWS) % 4]
    colour[VALIDATION[::3]] = "rare"
    return frame.assign(colour=pd.Categorical(colour)), (
        (colour == "green") | (y == 1) & (colour != "red")
    ) * 1


def response(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def plain_fit(model, X, y, fit_params=None):
    params = take_params(fit_params or {}, TRAIN, N_ROWS)
    return clone(model).fit(take(X, TRAIN), take(y, TRAIN), **params)


def check_steps(estimator, X, y, *, live=True, scoring="auto", fit_params=None):
    """Keep the model of unit 2, train on, and compare it and its score with a plain fit's."""
    if scoring == "auto":
        scoring = "neg_log_loss" if is_classifier(estimator) else "r2"
    stepped = trainer(estimator, X, y, scoring=scoring, fit_params=fit_params, n_slices=4)
    stepped.step(np.inf)
    score = stepped.step(-np.inf).score
    stepped.step(np.inf)
    assert stepped.candidate.profile.starts_afresh != live

    model = pickle.loads(pickle.dumps(stepped.best_models()[0]))
    plain = plain_fit(model, X, y, fit_params)
    X_val, y_val = take(X, VALIDATION), take(y, VALIDATION)
    assert type(model) is type(estimator)
    assert_array_equal(response(model, X_val), response(plain, X_val))
    assert_array_equal(model.predict(X_val), plain.predict(X_val))
    assert score == check_scoring(plain, scoring)(plain, X_val, y_val)
    return model


def check_interleaved(estimators, X, y):
    """Take turns on shared data, compare each with a plain fit, and return the learners."""
    rivals = trainers(estimators, X, y, n_slices=3)
    for _ in range(3):
        for each in rivals:
            each.step(-np.inf)
    for each in rivals:
        model = each.best_models()[0]
        assert_array_equal(response(model, X), response(plain_fit(model, X, y), X))
    return [each._by_fold[0].learner for each in rivals]
