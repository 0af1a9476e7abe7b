import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rising_select import RisingModelSelector
from rising_select._utils._clone import clone
from tests.learners.boosters.boosting import (
    WEIGHTS,
    check_interleaved,
    check_steps,
    plain_fit,
    table,
)
from tests.learners.support import VALIDATION, classes, numbers, train, trainer

catboost = pytest.importorskip("catboost")

QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}


def classifier(kind=catboost.CatBoostClassifier, **params):
    return kind(**{"iterations": 12, "depth": 3, **QUIET} | params)


def regressor(**params):
    return classifier(catboost.CatBoostRegressor, **params)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"bootstrap_type": "Bernoulli", "subsample": 0.6, "rsm": 0.6, "random_state": 3},
        {"boosting_type": "Ordered"},
        {"grow_policy": "Lossguide", "max_bin": 8, "eta": 0.2},
        {"auto_class_weights": "Balanced", "use_best_model": True},
        {"ignored_features": [1], "early_stopping_rounds": 2},
    ],
)
def test_units_add_up_to_a_plain_fit(params, n_classes):
    fit_params = {"sample_weight": WEIGHTS}
    model = check_steps(classifier(**params), *classes(n_classes), fit_params=fit_params)
    assert model.get_params()["iterations"] == model.get_all_params()["iterations"] == 6
    assert model.tree_count_ == 6


def test_class_weights_that_reorder_the_classes():
    check_steps(classifier(class_weights={"c": 1, "a": 3, "b": 2}), *classes(), scoring=None)
    for n_classes, weights in ((2, {"b": 2, "a": 1}), (3, {"c": 1, "a": 3, "b": 2})):
        X, y = classes(n_classes)
        raced = trainer(classifier(class_weights=weights), X, y, scoring="neg_log_loss")
        score, model = train(raced, 2)[-1], raced.best_models()[0]
        chances = model.predict_proba(X[VALIDATION])[:, np.argsort(model.classes_)]
        assert model.classes_.tolist() == list(weights)
        assert score == pytest.approx(-log_loss(y[VALIDATION], chances))


@pytest.mark.parametrize("loss", ["RMSE", "MAE", "Poisson", "MultiRMSE", "RMSEWithUncertainty"])
def test_regression(loss):
    X, y = numbers(2 if loss == "MultiRMSE" else 1)
    check_steps(regressor(loss_function=loss), X, abs(y), scoring=None)


@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_scorers_on_categories_and_missing_values(scoring):
    X, y = table()
    model = check_steps(classifier(cat_features=["colour"]), X, y, scoring=scoring)
    assert_array_equal(model.feature_importances_, plain_fit(model, X, y).feature_importances_)
    assert model.feature_importances_[-1] > 0


def test_one_hot_categories_named_in_fit():
    check_steps(classifier(one_hot_max_size=9), *table(), fit_params={"cat_features": ["colour"]})


@pytest.mark.parametrize("container", [sparse.csr_matrix, np.ndarray.tolist])
def test_containers(container):
    X, y = classes()
    check_steps(classifier(), container(X.clip(0)), y)


def test_defaults_that_depend_on_the_size_are_those_of_the_full_size():
    X, y = table()
    estimator = classifier(iterations=200, cat_features=["colour"])
    stepped = trainer(estimator, X, y)
    train(stepped, 3)
    expected = plain_fit(estimator, X, y).predict_proba(X, ntree_end=12)
    model = stepped.best_models()[0]
    assert_array_equal(model.predict_proba(X), expected)
    assert_array_equal(plain_fit(model, X, y).predict_proba(X), expected)
    expected = clone(estimator).fit(X, y).predict_proba(X, ntree_end=12)
    assert_array_equal(stepped.refit(3).predict_proba(X), expected)


@pytest.mark.parametrize(
    "params", [{"langevin": True}, {"monotone_constraints": {0: 1}}, {"boost_from_average": True}]
)
def test_what_cannot_be_continued_is_fitted_afresh(params):
    assert check_steps(regressor(**params), *numbers(), live=False).tree_count_ == 6


def test_bins_from_a_sample_of_many_rows_are_those_of_a_plain_fit():
    X = np.random.default_rng(0).normal(size=(201_000, 1))
    y = np.sin(X[:, 0])
    stepped = trainer(regressor(iterations=2), X, y, splits=[], X_val=X[:99], y_val=y[:99])
    train(stepped)
    model = stepped.best_models()[0]
    assert_array_equal(model.predict(X[:99]), clone(model).fit(X, y).predict(X[:99]))


def test_interleaved_models_share_a_pool_only_with_equal_bins():
    settings = [{}, {"random_seed": 1, "depth": 2}, {"border_count": 5}]
    learners = check_interleaved([classifier(**s) for s in settings], *classes(2))
    pools = [id(learner._pool()) for learner in learners]
    assert [pools.index(each) for each in pools] == [0, 0, 2]


@pytest.mark.parametrize("params", [{}, {"langevin": True}])
def test_defaults_print_and_write_nothing(params, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    estimator = catboost.CatBoostClassifier(n_estimators=4, depth=2, learning_rate=0.1, **params)
    stepped = trainer(estimator, *classes())
    train(stepped, 2)
    for model in (stepped.best_models()[0], stepped.refit(2)):
        assert model.get_params() == estimator.get_params() | {"n_estimators": 2}
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


def test_list_parameters_can_be_cloned_inside_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), classifier(ignored_features=[1])).fit(*classes())
    fresh = clone(pipeline)
    assert fresh[-1].get_params() == pipeline[-1].get_params()
    assert not fresh[-1].is_fitted()
    assert not hasattr(fresh[0], "mean_")


@pytest.mark.parametrize(("kind", "make"), [("Classifier", classes), ("Regressor", numbers)])
def test_a_selector_scores_its_winner_with_weights_as_the_race_did(kind, make):
    (X, y), model = make(), getattr(catboost, f"CatBoost{kind}")(iterations=2, depth=2)
    selector = RisingModelSelector([make_pipeline(StandardScaler(), model)])
    selector.fit(X[::2], y[::2], X_val=X, y_val=y, sample_weight_val=WEIGHTS)
    assert selector.score(X, y, sample_weight=WEIGHTS) == selector.best_score_


@pytest.mark.parametrize("refit", [False, True])
def test_the_winner_counts_its_columns(refit):
    X, y = classes()
    X = np.column_stack([X, np.zeros(len(X))])
    model = catboost.CatBoostClassifier(iterations=2, depth=1)
    selector = RisingModelSelector([model], refit=refit).fit(X, y)
    assert selector.best_estimator_.n_features_in_ == X.shape[1]
    assert pickle.loads(pickle.dumps(selector)).n_features_in_ == X.shape[1]


def test_the_seed_of_the_fit_is_used_unless_one_is_given():
    def seed_used(seed, **params):
        model = catboost.CatBoostClassifier(iterations=1, depth=1, **params)
        selector = RisingModelSelector([make_pipeline(model)], random_state=seed)
        return selector.fit(*classes()).best_estimator_[-1].random_seed_

    assert seed_used(0) == seed_used(0) != seed_used(1)
    assert seed_used(0, random_seed=5) == seed_used(0, random_state=5) == 5


@pytest.mark.parametrize("n_classes", [2, 3])
def test_labels_from_running_sums_are_those_of_the_model(n_classes):
    X, y = classes(n_classes)
    stepped = trainer(classifier(), X, y, scoring="accuracy", n_slices=4)
    for _ in range(4):
        score = train(stepped, 1)[0]
        assert score == stepped.best_models()[0].score(X[VALIDATION], y[VALIDATION])
