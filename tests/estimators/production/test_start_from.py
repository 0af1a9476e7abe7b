"""A fit that starts from an earlier race."""

import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from scipy.stats import uniform
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge

from rising_select import RisingModelSelector, RisingSearchCV
from rising_select.callbacks import Callback

pytestmark = pytest.mark.filterwarnings("ignore:The budget ran out", "ignore:.*still improving")
RNG, N = np.random.default_rng(0), 600
X = pd.DataFrame(RNG.normal(size=(N, 3)), columns=[*"abc"])
Y = X["a"] * X["b"] + X["c"] + RNG.normal(size=N) / 5
SPACE = {"num_leaves": [2, 4, 8, 16], "learning_rate": uniform(0.02, 0.3), "max_depth": [None, 4]}


def search(space=SPACE, **options):
    booster = LGBMRegressor(n_estimators=60, verbose=-1, n_jobs=1)
    return RisingSearchCV(booster, space, **{"n_slices": 6, "random_state": 1} | options)


@pytest.fixture(scope="module")
def earlier():
    return pickle.loads(pickle.dumps(search(budget=40, random_state=0).fit(X[:400], Y[:400])))


@pytest.mark.parametrize("options", [{}, {"n_candidates": 3}, {"n_candidates": 1}])
def test_the_earlier_winner_goes_first_and_as_far(earlier, options):
    later = search(budget=8, **options).fit(X, Y, start_from=earlier)
    n_units = earlier.cv_results_["best_unit"][earlier.best_index_]
    assert n_units > 2
    assert later.history_["candidate"][:n_units].tolist() == [0] * n_units
    assert later.cv_results_["params"][0] == earlier.best_params_
    assert len(later.cv_results_["name"]) == options.get("n_candidates") or not options


def test_own_candidates_are_matched_by_name():
    candidates = {"ridge": Ridge(), "trees": ExtraTreesRegressor(20)}
    selector = RisingModelSelector(candidates, random_state=0).fit(X, Y)
    selector.set_params(budget=4).fit(X[:300], Y[:300], start_from=selector)
    assert selector.history_["name"].tolist() == ["trees"] * 4


class Bowl(RegressorMixin, BaseEstimator):
    def __init__(self, u=0.0, v=0.0, w=0.0):
        self.u, self.v, self.w = u, v, w

    def fit(self, X, y):
        self.offset_ = np.linalg.norm([self.u - 0.8, self.v - 0.2, self.w - 0.7])
        return self

    def predict(self, X):
        return X["a"] + self.offset_


def test_the_sampler_goes_on_from_what_was_found_on_other_rows():
    def fit(budget, y, **params):
        options = {"budget": budget, "n_slices": 1, "scoring": "neg_mean_absolute_error"}
        search = RisingSearchCV(
            Bowl(), dict.fromkeys("uvw", uniform()), **options, random_state=budget
        )
        return search.fit(X, y, **params)

    def typical(search):
        return np.median(search.cv_results_["mean_test_score"][1:])

    found = fit(60, X["a"])
    assert typical(fit(8, X["a"] - 5, start_from=found)) > typical(fit(8, X["a"] - 5)) + 0.2


def test_a_value_that_the_space_has_lost_is_left_behind(earlier):
    with pytest.warns(UserWarning, match="start_from.*starts afresh"):
        later = search(SPACE | {"num_leaves": [3]}, budget=3).fit(X, Y, start_from=earlier)
    assert set(later.cv_results_["param_num_leaves"]) == {3}


class Crash(Callback):
    def on_unit(self, event, progress):
        if progress.n_units == 9:
            raise RuntimeError


def test_it_resumes_as_an_unbroken_race(earlier, tmp_path):
    with pytest.raises(RuntimeError):
        search(budget=16, checkpoint=tmp_path, callbacks=Crash()).fit(X, Y, start_from=earlier)
    resumed, whole = (
        search(budget=16, checkpoint=folder).fit(X, Y, start_from=earlier)
        for folder in (tmp_path, None)
    )
    assert resumed.history_["score"].tolist() == whole.history_["score"].tolist()


@pytest.mark.parametrize("change", ["classes", "skew"])
def test_the_portfolios_members_go_first_on_a_changed_table(change):
    options = {"cv": 0.3, "n_slices": 4, "max_units": 1, "random_state": 0}
    labels = [pd.qcut(Y, n, labels=False).astype(str) for n in (2, 3)]
    if change == "skew":
        labels = [Y, 1e-9 * np.exp(Y)]
    first = RisingModelSelector(budget=14, **options).fit(X[:300], labels[0][:300])
    results = pd.DataFrame(first.cv_results_)
    members = results.query("weight > 0").sort_values("weight", ascending=False, kind="stable")
    names = list(dict.fromkeys([first.best_name_, *members["name"]]))
    table = X.drop(columns="c").assign(city=RNG.choice([*"pq"], N))
    later = RisingModelSelector(budget=len(names), error_score="raise", **options)
    later.fit(table, labels[1], start_from=first)
    families = [
        [name.rpartition("-")[0] for name in each] for each in (names, later.history_["name"])
    ]
    assert len(names) > 1
    assert families[0] == families[1]


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ("model.pickle", TypeError, "got str"),
        (Ridge().fit(X, Y), TypeError, "got Ridge"),
        (RisingModelSelector(), NotFittedError, "must be fitted"),
        (RisingModelSelector([LogisticRegression()]).fit(X, Y > 0), ValueError, "is a classifier"),
    ],
)
def test_what_is_no_earlier_race_is_refused(given, error, message):
    with pytest.raises(error, match=f"start_from.*{message}"):
        search(budget=1).fit(X, Y, start_from=given)


def test_a_winner_with_the_estimators_own_settings_carries_over():
    space = [{}, {"learning_rate": [1e-4, 1e-3]}]
    found = search(space, n_candidates=3).fit(X, Y)
    assert found.best_params_ == {}
    assert search(space, budget=2).fit(X, Y, start_from=found).cv_results_["params"] == [{}]
