import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from rising_select import RisingModelSelector
from tests.learners.boosters.boosting import (
    WEIGHTS,
    check_interleaved,
    check_steps,
    codes,
    table,
)
from tests.learners.support import classes, numbers, train, trainer

xgboost = pytest.importorskip("xgboost")

SAMPLED = {"subsample": 0.6, "colsample_bytree": 0.7, "colsample_bynode": 0.7}


def classifier(kind=xgboost.XGBClassifier, **params):
    return kind(**{"n_estimators": 12, "max_depth": 3, "n_jobs": 1, "random_state": 0} | params)


def regressor(**params):
    return classifier(xgboost.XGBRegressor, **params)


def squared_error(y, margin, sample_weight=1.0):
    return (margin - y) * sample_weight, np.ones_like(margin) * sample_weight


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "params",
    [
        {},
        SAMPLED,
        {"tree_method": "exact", "subsample": 0.6, "colsample_bytree": 0.7},
        {"num_parallel_tree": 2, **SAMPLED},
        {"feature_weights": np.arange(1.0, 7), "colsample_bylevel": 0.5},
        {"grow_policy": "lossguide", "max_leaves": 4, "eval_metric": ["auc"]},
    ],
)
def test_units_add_up_to_a_plain_fit(params, n_classes):
    fit_params = {"sample_weight": WEIGHTS}
    model = check_steps(classifier(**params), *codes(n_classes), fit_params=fit_params)
    assert model.n_estimators == model.get_booster().num_boosted_rounds() == 6


@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
def test_softmax(scoring):
    check_steps(classifier(objective="multi:softmax"), *codes(), scoring=scoring)


@pytest.mark.parametrize(
    "objective", ["reg:squarederror", "reg:absoluteerror", "count:poisson", squared_error]
)
def test_regression(objective):
    X, y = numbers()
    check_steps(regressor(objective=objective), X, abs(y), fit_params={"sample_weight": WEIGHTS})


@pytest.mark.parametrize("strategy", ["one_output_per_tree", "multi_output_tree"])
def test_several_outputs(strategy):
    X, y = numbers(3)
    check_steps(regressor(multi_strategy=strategy), X, y)
    check_steps(classifier(multi_strategy=strategy), X, (y > 0) * 1, scoring="f1_macro")


@pytest.mark.parametrize("scoring", [None, "roc_auc", lambda m, X, y: m.n_estimators])
def test_scorers_on_categories_and_missing_values(scoring):
    model = check_steps(classifier(enable_categorical=True), *table(), scoring=scoring)
    assert model.feature_importances_[-1] > 0
    assert list(model.feature_names_in_)[-1] == "colour"


def test_categories_of_validation_rows_are_read_as_the_model_reads_them():
    X, y = table()
    X_val = X.assign(colour=pd.Categorical(X["colour"].astype(object).replace("blue", "red")))
    X, X_val = (
        f.assign(colour=f["colour"].cat.rename_categories("é{}".format)) for f in (X, X_val)
    )
    stepped = trainer(classifier(enable_categorical=True), X, y, splits=[], X_val=X_val, y_val=y)
    score = train(stepped, 5)[-1]
    assert stepped.best_models()[0].score(X_val, y) == score
    stepped.step(np.inf)
    assert stepped.best_models()[0].score(X_val, y) == score


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_matrix, np.ndarray.tolist])
def test_containers(container):
    X, y = codes()
    check_steps(classifier(), container(X.clip(0)), y)


def test_string_labels_are_refused_as_in_a_plain_fit():
    with pytest.raises(ValueError, match="Invalid classes"):
        train(trainer(classifier(), *classes()))


@pytest.mark.parametrize(
    "estimator",
    [
        regressor(booster="dart", rate_drop=0.3),
        regressor(booster="gblinear", max_depth=None),
        regressor(tree_method="approx"),
        classifier(xgboost.XGBRFRegressor),
    ],
)
def test_what_cannot_be_continued_is_fitted_afresh(estimator):
    assert check_steps(estimator, *numbers(), live=False).n_estimators == 6


def test_early_stopping_needs_rows_of_its_own():
    X, y = codes()
    estimator = classifier(early_stopping_rounds=2)
    assert check_steps(estimator, X, y).early_stopping_rounds is None

    own_rows = {"eval_set": [(X[:50], y[:50])], "verbose": False}
    assert check_steps(estimator, X, y, live=False, fit_params=own_rows).early_stopping_rounds == 2


def test_interleaved_boosters_keep_their_own_samples_and_share_bins():
    settings = [{}, {"random_state": 1, "max_bin": 256}, {"max_bin": 8}, {"missing": 0.0}]
    X, y = codes(2)
    learners = check_interleaved([classifier(**SAMPLED, **s) for s in settings], X.clip(0), y)
    bins = [learner._train for learner in learners]
    assert [bins.index(each) for each in bins] == [0, 0, 2, 3]


def test_the_default_size_is_resolved_and_the_refit_matches_the_race():
    X, y = codes(2)
    stepped = trainer(classifier(n_estimators=None, **SAMPLED), X, y)
    train(stepped, 3)
    refitted = stepped.refit(3)
    plain = classifier(n_estimators=6, seed_per_iteration=True, **SAMPLED)
    assert refitted.get_params() == stepped.best_models()[0].get_params() == plain.get_params()
    assert_array_equal(refitted.predict_proba(X), plain.fit(X, y).predict_proba(X))


def test_best_params_leaves_out_inherited_defaults():
    selector = RisingModelSelector([xgboost.XGBClassifier(n_estimators=2, n_jobs=1)])
    assert selector.fit(np.arange(20)[:, None], np.arange(20) % 2).best_params_ == {
        "n_estimators": 2,
        "n_jobs": 1,
    }
