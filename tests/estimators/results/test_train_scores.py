"""`return_train_score`."""

from functools import partial

import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRanker
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.metrics import f1_score, ndcg_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from rising_select import RisingModelSelector, RisingSearchCV, make_portfolio

X, Y = make_classification(150, 5, weights=[0.7], flip_y=0.3, random_state=0)
WEIGHTS = np.random.default_rng(0).uniform(0.1, 3, 150)
TRAIN, HELD = np.arange(100), np.arange(100, 150)
STEPPED = {
    "forest": RandomForestClassifier(6, max_depth=3),
    "booster": LGBMClassifier(n_estimators=6, min_child_samples=5, verbose=-1),
    "histogram": HistGradientBoostingClassifier(max_iter=6),
    "sgd": make_pipeline(StandardScaler(), SGDClassifier(loss="log_loss", max_iter=4)),
    "network": MLPClassifier((4,), max_iter=4),
}


def selector(candidates, **options):
    return RisingModelSelector(
        candidates, **{"return_train_score": True, "n_slices": 3, "random_state": 0} | options
    )


def train_columns(results):
    return {name: column for name, column in results.items() if "_train_" in name}


def assert_as_in_grid_search(estimator, data, **options):
    options |= {"param_grid": {}, "cv": KFold(3), "return_train_score": True}
    ours, theirs = (
        train_columns(kind(estimator, **options).fit(*data).cv_results_)
        for kind in (partial(RisingSearchCV, n_slices=1), GridSearchCV)
    )
    assert ours.keys() == theirs.keys()
    for name, column in theirs.items():
        np.testing.assert_allclose(ours[name], column, atol=1e-9)


def test_several_metrics_are_as_in_grid_search():
    scoring = {"auc": "roc_auc", "f1": "f1", "own": lambda model, X, y: model.score(X, y)}
    assert_as_in_grid_search(GaussianNB(), (X, Y), scoring=scoring, refit="auc")


@pytest.mark.parametrize(
    ("estimator", "data"),
    [
        (TransformedTargetRegressor(Ridge(), transformer=StandardScaler()), (X, X[:, 0] ** 2)),
        (SVC(kernel="precomputed"), (X @ X.T, Y)),
        (KMeans(2, random_state=0), (X,)),
    ],
)
def test_own_scores_are_as_in_grid_search(estimator, data):
    assert_as_in_grid_search(estimator, data)


def test_the_rows_go_through_transform_and_not_fit_transform():
    rows, pipeline = X.round(1), make_pipeline(TargetEncoder(), GaussianNB())
    found = selector([pipeline], cv=[(TRAIN, HELD)], refit=False).fit(rows, Y)
    expected = found.score(rows[TRAIN], Y[TRAIN])
    assert found.cv_results_["mean_train_score"][0] == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:These candidates take no sample_weight")  # an older MLP
@pytest.mark.parametrize("name", STEPPED)
def test_they_are_of_the_best_unit_and_weighted(name):
    found = selector([STEPPED[name]], cv=[(TRAIN, HELD)], refit=False, scoring="neg_log_loss")
    found.fit(X, Y, sample_weight=WEIGHTS)
    expected = found.score(X[TRAIN], Y[TRAIN], sample_weight=WEIGHTS[TRAIN])
    assert found.cv_results_["split0_train_score"][0] == pytest.approx(expected)


def test_with_validation_rows_they_are_of_X_by_its_weights_and_the_threshold():
    found = selector([LogisticRegression()], scoring="f1", tune_threshold=True)
    held = {"X_val": X[HELD], "y_val": Y[HELD], "sample_weight_val": WEIGHTS[HELD]}
    found.fit(X[TRAIN], Y[TRAIN], sample_weight=WEIGHTS[TRAIN], **held)
    assert found.cv_results_["threshold"][0] != 0.5
    expected = f1_score(Y[TRAIN], found.predict(X[TRAIN]), sample_weight=WEIGHTS[TRAIN])
    assert found.cv_results_["mean_train_score"][0] == pytest.approx(expected)


def test_a_ranker_is_scored_on_its_training_queries():
    found = selector([LGBMRanker(n_estimators=3, min_child_samples=5, verbose=-1)])
    found.fit(X[TRAIN], Y[TRAIN], group=[25] * 4, X_val=X[HELD], y_val=Y[HELD], group_val=[50])
    expected = ndcg_score(Y[TRAIN].reshape(4, -1), found.predict(X[TRAIN]).reshape(4, -1))
    assert found.cv_results_["mean_train_score"][0] == pytest.approx(expected)


@pytest.mark.parametrize("candidates", ["own", "portfolio"])
def test_they_change_no_decision(candidates):
    if candidates == "portfolio":  # Its forests forget the trees of all folds but the first.
        portfolio = make_portfolio(X, Y)
        candidates = {name: portfolio[name] for name in ("extra-trees", "linear")}
        on = selector(candidates, cv=3, budget=6, n_slices=20, ensemble=True)
    else:
        on = selector(STEPPED, cv=3, budget=13, scoring="neg_log_loss")
    off = clone(on).set_params(return_train_score=False).fit(X, Y)
    on.fit(X, Y)
    for column in ("candidate", "score"):
        np.testing.assert_array_equal(on.history_[column], off.history_[column])
    np.testing.assert_array_equal(on.predict_proba(X), off.predict_proba(X))
    assert np.isfinite(on.cv_results_["split2_train_score"]).all()
    assert not train_columns(off.cv_results_)


def test_workers_and_a_resumed_race_give_the_same(tmp_path):
    candidates = {name: STEPPED[name] for name in ("forest", "sgd")}
    expected = train_columns(selector(candidates, cv=2).fit(X, Y).cv_results_)
    selector(candidates, cv=2, budget=5, checkpoint=tmp_path).fit(X, Y)
    # The second resumes a race that has ended, and so reads all from the folder.
    for options in ({"checkpoint": tmp_path}, {"checkpoint": tmp_path}, {"n_jobs": 2}):
        found = selector(candidates, cv=2, **options).fit(X, Y)
        np.testing.assert_equal(train_columns(found.cv_results_), expected)


def test_units_from_before_they_were_asked_for_have_none():
    found = selector([GaussianNB()], return_train_score=False, warm_start=True).fit(X, Y)
    with pytest.warns(UserWarning, match="a fit without return_train_score"):
        found.set_params(return_train_score=True).fit(X, Y)
    assert np.isnan(found.cv_results_["mean_train_score"]).all()


def test_a_failed_candidate_has_nan():
    found = selector([GaussianNB(), DecisionTreeClassifier(max_depth=-1)], cv=2, error_score=0)
    with pytest.warns(FitFailedWarning):
        found.fit(X, Y)
    for column in train_columns(found.cv_results_).values():
        assert np.isnan(column).tolist() == [False, True]


def test_a_scorer_that_fails_on_the_training_rows_ends_no_candidate():
    def on_few_rows(model, X, y):
        if len(X) > 50:
            raise ValueError("too many rows")
        return model.score(X, y)

    found = selector([GaussianNB()], scoring=on_few_rows)
    with pytest.warns(UserWarning, match="train scores of 1 candidate(?s:.*)too many rows"):
        found.fit(X, Y)
    assert found.cv_results_["status"].tolist() == ["finished"]
    with pytest.raises(ValueError, match="too many rows"):
        found.set_params(error_score="raise").fit(X, Y)


def test_it_must_be_a_flag():
    with pytest.raises(ValueError, match="return_train_score must be True or False"):
        selector([GaussianNB()], return_train_score="yes").fit(X, Y)
