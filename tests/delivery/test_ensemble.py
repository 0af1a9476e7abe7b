import pickle

import numpy as np
import pytest
from joblib import parallel_config
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier, VotingClassifier, VotingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from rising_select import RisingModelSelector, RisingSearchCV, SearchSpace
from rising_select.callbacks import Callback

X, CODES = make_classification(400, 8, n_informative=6, n_classes=3, flip_y=0.1, random_state=0)
Y = np.array(["a", "b", "c"])[CODES]
ROWS = np.random.default_rng(0).normal(size=(400, 3))


def varied(**options):
    candidates = {
        "boost": SearchSpace(LGBMClassifier(n_estimators=30, verbose=-1), {"num_leaves": [3, 9]}),
        "net": MLPClassifier((20,), max_iter=30, learning_rate_init=0.02),
        "trees": ExtraTreesClassifier(20, min_samples_leaf=3),
        "weights": GaussianNB(),
    }
    usual = {"budget": 40, "n_slices": 6, "scoring": "neg_log_loss", "error_score": "raise"}
    return RisingModelSelector(candidates, ensemble=True, random_state=0, **usual | options)


def of_column(index):
    return make_pipeline(ColumnTransformer([("one", "passthrough", [index])]), LinearRegression())


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
@pytest.mark.parametrize("cv", [None, 3])
def test_models_that_err_apart_share_the_weight(scoring, cv):
    candidates, y = [of_column(0), of_column(1), of_column(2)], ROWS[:, 0] + ROWS[:, 1]
    selector = RisingModelSelector(
        candidates, ensemble=True, scoring=scoring, cv=cv, random_state=0
    )
    selector.fit(ROWS, y)
    np.testing.assert_allclose(selector.cv_results_["weight"], [0.5, 0.5, 0], atol=0.15)
    assert type(selector.ensemble_) is VotingRegressor
    # Its members have seen all rows.
    plain = clone(selector.ensemble_).fit(ROWS, y)
    np.testing.assert_allclose(selector.predict(ROWS), plain.predict(ROWS))


def test_the_ensemble_is_plain_and_predicts_for_the_selector():
    selector = varied().fit(X, Y)
    ensemble, weights = selector.ensemble_, selector.cv_results_["weight"]
    assert type(ensemble) is VotingClassifier
    assert b"rising_select" not in pickle.dumps(ensemble)
    assert sorted(ensemble.weights) == sorted(weights[weights > 0])
    assert len(ensemble.weights) > 1
    assert weights.sum() == pytest.approx(1)
    mean = np.average([each.predict_proba(X) for each in ensemble.estimators_], 0, ensemble.weights)
    np.testing.assert_allclose(selector.predict_proba(X), mean)
    assert selector.predict(X).tolist() == selector.classes_[mean.argmax(axis=1)].tolist()
    assert any(each is selector.best_estimator_ for each in ensemble.estimators_)
    assert f"an ensemble of {len(ensemble.weights)} models" in selector.summary()
    assert not hasattr(selector.set_params(ensemble=False).fit(X, Y), "ensemble_")


@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy", "roc_auc"])
def test_it_validates_as_stated_and_no_worse_than_the_winner(scoring):
    y, weights = Y == "a" if scoring == "roc_auc" else Y, 1 + np.arange(150) % 3
    selector = varied(scoring=scoring)
    selector.fit(X[:250], y[:250], X_val=X[250:], y_val=y[250:], sample_weight_val=weights)
    score = selector.score(X[250:], y[250:], sample_weight=weights)
    assert score == pytest.approx(selector._ensemble_score)
    assert score >= selector.best_score_ - 1e-9


@pytest.mark.parametrize("where", ["folder", "memory"])
def test_a_resumed_race_ends_in_the_same_ensemble(where, tmp_path):
    class Stop(Callback):
        def on_unit(self, event, progress):
            return progress.n_units == 22

    kept = {"checkpoint": tmp_path} if where == "folder" else {"warm_start": True}
    selector = varied(callbacks=[Stop()], **kept).fit(X, Y)
    assert selector.n_units_ == 22
    whole, resumed = varied().fit(X, Y), selector.set_params(callbacks=None).fit(X, Y)
    assert resumed.cv_results_["weight"].tolist() == whole.cv_results_["weight"].tolist()
    np.testing.assert_allclose(resumed.predict_proba(X), whole.predict_proba(X))


def test_a_finished_race_can_be_given_an_ensemble():
    candidates = [GaussianNB(), ExtraTreesClassifier(10, max_depth=5)]
    selector = RisingModelSelector(
        candidates, scoring="neg_log_loss", warm_start=True, random_state=0
    )
    selector.set_params(budget=100).fit(X, Y)
    assert len(selector.set_params(ensemble=True).fit(X, Y).ensemble_.estimators_) > 1


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_a_fold_may_lack_a_class():
    y = np.where(np.arange(400) < 2, "d", Y)
    assert varied(cv=3, budget=15).fit(X, y).ensemble_.classes_.tolist() == ["a", "b", "c", "d"]


def test_processes_and_threads_agree():
    with parallel_config("threading"):
        threads = varied(n_jobs=2).fit(X, Y)
    processes = varied(n_jobs=2).fit(X, Y)
    assert len(processes.ensemble_.estimators_) > 1
    np.testing.assert_allclose(processes.predict_proba(X), threads.predict_proba(X), atol=1e-6)


def test_a_search_under_a_time_budget():
    space = {"max_features": [1, 2], "min_samples_leaf": [2, 4, 8]}
    search = RisingSearchCV(
        DecisionTreeRegressor(), space, ensemble=True, time_budget=60, random_state=0
    )
    assert len(search.fit(ROWS, ROWS.sum(axis=1)).ensemble_.estimators_) > 1


def test_a_winner_without_probabilities_stands_alone():
    candidates = [RidgeClassifier(), LogisticRegression(C=1e-9)]
    selector = RisingModelSelector(candidates, ensemble=True).fit(ROWS, ROWS[:, 0] > 0.5)
    assert selector.ensemble_ is selector.best_estimator_
    assert selector.cv_results_["weight"].tolist() == [1, 0]


def test_a_scorer_that_looks_inside_the_model_is_explained():
    selector = varied(scoring=lambda model, X, y: -model.n_features_in_, error_score=np.nan)
    with pytest.warns(UserWarning, match="ensemble_ is the winner alone"):
        selector.fit(X, Y)
    assert selector.ensemble_ is selector.best_estimator_


@pytest.mark.parametrize(
    ("candidate", "y", "options", "message"),
    [
        (RidgeClassifier(), Y, {}, "no candidate has predict_proba"),
        (GaussianNB(), X[:, :2] > 0, {}, "only for the portfolio"),
        (GaussianNB(), Y, {"cv": 2, "refit": False}, "needs refit=True"),
        (GaussianNB(), Y, {"ensemble": "yes"}, "ensemble must be True, False or 'auto'"),
    ],
)
def test_what_cannot_be_blended_is_refused(candidate, y, options, message):
    with pytest.raises(ValueError, match=message):
        RisingModelSelector([candidate], **{"ensemble": True} | options).fit(X, y)
