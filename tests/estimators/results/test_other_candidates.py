"""Choosing by cost, and getting a model other than the best."""

import pickle
import time

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import fbeta_score, log_loss, make_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from rising_select import RisingModelSelector, RisingSearchCV
from tests.learners.boosters.boosting import codes
from tests.learners.test_contract import optional

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, y = codes(2)
CANDIDATES = {
    "forest": RandomForestClassifier(20),
    "network": MLPClassifier((4,), max_iter=6),
    "bayes": GaussianNB(),
}


def race(candidates=CANDIDATES, **options):
    return RisingModelSelector(candidates, random_state=0, **{"n_slices": 5} | options)


@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestClassifier(60),
        HistGradientBoostingClassifier(max_iter=60),
        optional("lightgbm", "LGBMClassifier", n_estimators=60, verbose=-1),
        optional("xgboost", "XGBClassifier", n_estimators=60),
        make_pipeline(StandardScaler(), KNeighborsClassifier()),
        MLPClassifier((50,), max_iter=20),
    ],
)
def test_model_size_is_about_that_of_the_pickle(estimator):
    estimator = estimator if hasattr(estimator, "fit") else estimator()
    selector = race([estimator], refit=False, n_slices=20, scoring="neg_log_loss").fit(X, y)
    actual = len(pickle.dumps(selector.best_estimator_))
    assert selector.cv_results_["model_size"][0] == pytest.approx(actual, rel=0.3)


def nap(X):
    time.sleep(0.02)
    return X


def test_times_count_the_transformers_and_a_failure_has_none():
    candidates = [make_pipeline(FunctionTransformer(nap), GaussianNB()), LogisticRegression(C=-1)]
    with pytest.warns(Warning, match="failed"):
        results = race(candidates, cv=2).fit(X, y).cv_results_
    for column in ("mean_fit_time", "mean_score_time"):
        assert results[column][0] >= 0.02
        assert np.isnan(results[column][1])
    assert results["within_noise"].tolist() == [True, False]


@pytest.mark.parametrize("options", [{}, {"cv": 2}, {"ensemble": True}, {"n_jobs": 2}])
@pytest.mark.parametrize("index", [0, 1, 2])
def test_refit_chooses_the_winner(index, options):
    selector = race(refit=lambda results: index, **options).fit(X, y)
    name = list(CANDIDATES)[index]
    alone = race({name: CANDIDATES[name]}, cv=selector.cv)
    alone.set_params(max_units=int(selector.cv_results_["best_unit"][index])).fit(X, y)
    assert (selector.best_index_, selector.best_name_) == (index, name)
    assert (selector.best_score_, selector.best_size_) == (alone.best_score_, alone.best_size_)
    np.testing.assert_array_equal(selector.best_estimator_.predict_proba(X), alone.predict_proba(X))
    assert f"\nWinner: {name}" in selector.summary()


def test_the_smallest_model_with_several_metrics_and_given_validation_rows():
    def smallest(results):
        assert {"mean_test_f1", "mean_test_roc_auc", "within_noise"} <= results.keys()
        return np.argmin(results["model_size"])

    selector = race(refit=smallest, scoring=["roc_auc", "f1"])
    selector.fit(X[:150], y[:150], X_val=X[150:], y_val=y[150:])
    assert selector.best_name_ == "bayes"
    assert selector.score(X[150:], y[150:]) == selector.best_score_
    assert "refit chose the winner. forest scores best" in selector.summary()


@pytest.mark.parametrize(
    ("answer", "error"), [("bayes", TypeError), (3, IndexError), (-1, IndexError)]
)
def test_a_bad_choice_is_named_and_loses_nothing(answer, error):
    selector = race(refit=lambda results: answer)
    with pytest.raises(error, match="refit"):
        selector.fit(X, y)
    assert selector.score(X, y) > 0.8


def test_any_candidate_can_be_fitted_after_a_pickle():
    weights = np.linspace(1, 2, len(y))
    selector = pickle.loads(pickle.dumps(race(cv=2).fit(X, y)))
    for index, name in enumerate(CANDIDATES):
        refitted = race(cv=2, refit=lambda _, index=index: index).fit(X, y)
        model = selector.fit_candidate(name, X, y)
        np.testing.assert_array_equal(model.predict_proba(X), refitted.predict_proba(X))
    weighted = selector.fit_candidate(np.int64(2), X, y, sample_weight=weights)
    np.testing.assert_array_equal(weighted.theta_, GaussianNB().fit(X, y, weights).theta_)
    for unknown in ("boost", 3, None):
        with pytest.raises(ValueError, match="no candidate"):
            selector.fit_candidate(unknown, X, y)


def test_a_proposed_candidate_has_its_settings_and_its_threshold():
    search = RisingSearchCV(SGDClassifier(max_iter=3), {"alpha": loguniform(1e-4, 1)}, budget=20)
    results = search.set_params(scoring="f1", tune_threshold=True).fit(X, y).cv_results_
    last = np.flatnonzero(results["best_unit"])[-1]
    model = search.fit_candidate(last, X, y)
    assert model.estimator_.alpha == results["param_alpha"][last]
    assert model.threshold == results["threshold"][last]


def test_a_candidate_of_the_portfolio_takes_the_raw_table():
    kinds = np.where(y, "a", np.resize(["b", "c"], len(y)))
    table = pd.DataFrame({"kind": kinds, "size": X[:, 0].astype(str)})
    selector = RisingModelSelector(budget=10, cv=2, refit=False, random_state=0).fit(table, y)
    assert selector.fit_candidate("linear-0", table, y).score(table, y) == 1


@pytest.mark.parametrize(
    ("scoring", "name"),
    [
        (None, "accuracy"),
        ("roc_auc", "roc_auc"),
        (make_scorer(fbeta_score, beta=2), "fbeta"),
        (make_scorer(log_loss, greater_is_better=False), "neg_log_loss"),
        (lambda model, X, y: 0.5, "score"),
    ],
)
def test_the_summary_names_the_metric(scoring, name):
    headline, board = race([GaussianNB()], scoring=scoring).fit(X, y).summary().split("\n\n")[:2]
    assert f"validation {name} " in headline
    assert board.split()[:3] == ["rank", "candidate", name]
