import numpy as np
import pandas as pd
import pytest
import sklearn.base
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

from rising_select import RisingModelSelector
from rising_select._utils._clone import clone
from rising_select._utils._inspect import settings_of
from rising_select.learners.boosters._lightgbm import LightGBMLearner
from tests.learners.boosters.boosting import (
    WEIGHTS,
    check_interleaved,
    check_steps,
    table,
)
from tests.learners.support import classes, numbers, train, trainer, trainers

lightgbm = pytest.importorskip("lightgbm")
# scikit-learn 1.6 warns about the column names that LightGBM makes up for an array.
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

SAMPLED = {"subsample": 0.5, "subsample_freq": 2, "colsample_bytree": 0.6}


def classifier(kind=lightgbm.LGBMClassifier, **params):
    defaults = {"n_estimators": 12, "min_child_samples": 5, "random_state": 0}
    return kind(**defaults | {"n_jobs": 1, "verbose": -1} | params)


def regressor(**params):
    return classifier(lightgbm.LGBMRegressor, **params)


def squared_error(y, raw, weight):
    return (raw - y) * weight, weight


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "params",
    [
        {},
        SAMPLED,
        {"data_sample_strategy": "goss", "learning_rate": 0.5},
        {"extra_trees": True, "feature_fraction_bynode": 0.5},
        {"class_weight": {"a": 3, "b": 1}},
        {"random_state": np.random.RandomState(0), **SAMPLED},
        {"min_child_samples": 500},
    ],
)
def test_units_add_up_to_a_plain_fit(params, n_classes):
    assert check_steps(classifier(**params), *classes(n_classes)).n_estimators == 6


@pytest.mark.parametrize(
    "params",
    [SAMPLED, {"objective": "poisson"}, {"objective": "l1"}, {"reg_sqrt": True}, {"max_bin": 7}],
)
def test_regression(params):
    X, y = numbers()
    check_steps(regressor(**params), X, abs(y), fit_params={"sample_weight": WEIGHTS})


def test_custom_objective():
    check_steps(
        regressor(objective=squared_error), *numbers(), fit_params={"sample_weight": WEIGHTS}
    )


@pytest.mark.parametrize("scoring", [None, "roc_auc", "f1", lambda m, X, y: m.n_estimators])
def test_scorers_on_categories_and_missing_values(scoring):
    model = check_steps(classifier(min_data_per_group=5, cat_smooth=1), *table(), scoring=scoring)
    assert model.feature_importances_[-1] > 0
    assert list(model.feature_names_in_)[-1] == "colour"


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_matrix, np.ndarray.tolist])
def test_containers(container):
    X, y = classes()
    check_steps(classifier(), container(X.clip(0)), y)


def test_categories_named_in_fit():
    X, y = classes()
    check_steps(classifier(), abs(X).round(), y, fit_params={"categorical_feature": [0, 1]})


def test_categories_of_validation_rows_are_matched_by_name():
    X, y = table()
    X_val = X.assign(colour=pd.Categorical(X["colour"].astype(object).replace("blue", "azure")))
    stepped = trainer(classifier(), X, y, splits=[], X_val=X_val, y_val=y)
    assert train(stepped)[-1] == stepped.best_models()[0].score(X_val, y)


def test_a_rare_class_late_in_many_rows_is_known():
    X = np.random.default_rng(0).normal(size=(400, 2))
    y = np.append(X[:-1, 0] > 0, 2)
    stepped = trainer(classifier(), X, y, splits=[], X_val=X, y_val=y)
    train(stepped, 1)
    assert stepped.best_models()[0].predict_proba(X).shape == (400, 3)


def test_an_alias_of_the_size_counts_and_is_updated():
    model = check_steps(classifier(num_iterations=8), *classes())
    assert model.get_params()["num_iterations"] == model.n_estimators == model.n_estimators_ == 4


class Shifted(lightgbm.LGBMRegressor):
    def predict(self, X):
        return super().predict(X) + 1


@pytest.mark.parametrize(
    "estimator",
    [
        regressor(boosting_type="dart", drop_rate=0.5),
        regressor(boosting_type="rf", **SAMPLED),
        regressor(linear_tree=True),
        classifier(Shifted),
    ],
)
def test_what_cannot_be_continued_is_fitted_afresh(estimator):
    assert check_steps(estimator, *numbers(), live=False).n_estimators == 6


def test_early_stopping_needs_rows_of_its_own():
    X, y = classes()
    estimator = classifier(early_stopping_round=2)
    assert check_steps(estimator, X, y).get_params()["early_stopping_round"] is None

    own_rows = {"eval_X": X[:50], "eval_y": np.unique(y, return_inverse=True)[1][:50]}
    model = check_steps(estimator, X, own_rows["eval_y"].repeat(4), live=False, fit_params=own_rows)
    assert model.get_params()["early_stopping_round"] == 2
    assert model.evals_result_


def test_the_slow_path_ends_at_the_full_size():
    stepped = trainer(regressor(), *numbers(), fit_params={"init_score": WEIGHTS})
    assert len(train(stepped)) == 4
    assert stepped.best_models()[0].n_estimators == stepped.refit(4).n_estimators == 12


def test_candidates_share_bins_only_where_they_would_make_the_same():
    X, y = classes()
    X[20:, 0] = 0  # too rare to split on with leaves of 30 rows
    settings = [
        {"min_child_samples": 2},
        {"min_child_samples": 6, "random_state": 1},
        {"min_child_samples": 4, "num_leaves": 4},
        {"min_child_samples": 30},
        {"max_bin": 7},
        {"class_weight": {"a": 5}},
        {"subsample_for_bin": 50, "random_state": 1},
        {"subsample_for_bin": 50, "random_state": 2},
    ]
    learners = check_interleaved([classifier(**SAMPLED, **s) for s in settings], X, y)
    bins = [learner._booster.train_set for learner in learners]
    assert [bins.index(each) for each in bins] == [0, 0, 0, 3, 4, 5, 6, 7]


def test_bins_that_drop_no_column_serve_all_smaller_leaves(monkeypatch):
    binned, usual = [], LightGBMLearner._bin
    monkeypatch.setattr(LightGBMLearner, "_bin", lambda *args: binned.append(1) or usual(*args))
    candidates = [classifier(**SAMPLED, min_child_samples=leaf) for leaf in (9, 6, 3, 2)]
    check_interleaved(candidates, *classes())
    assert len(binned) == 1


def test_defaults_are_silent_keep_the_thread_limit_and_come_back_unchanged(capfd):
    estimator = lightgbm.LGBMClassifier(n_estimators=8, random_state=0)
    X, y = classes()
    with threadpool_limits(1):
        stepped = trainer(estimator, X, y, n_slices=4)
        train(stepped, 2)
        best, refitted = stepped.best_models()[0], stepped.refit(2)
    assert capfd.readouterr() == ("", "")
    assert best.booster_.params["num_threads"] == refitted.booster_.params["num_threads"] == 1
    expected = estimator.get_params() | {"n_estimators": 4}
    assert best.get_params() == refitted.get_params() == expected
    plain = lightgbm.LGBMClassifier(**expected | {"n_jobs": 1}).fit(X, y)
    assert_array_equal(refitted.predict_proba(X), plain.predict_proba(X))


@pytest.mark.parametrize(("level", "kinds"), [(2, 3), (1, 2), (0, 1), (-1, 0)])
def test_the_log_level_is_left_as_it_was_found(capfd, level, kinds):
    X, y = classes()
    classifier(verbose=level).fit(X, y)
    capfd.readouterr()
    RisingModelSelector([lightgbm.LGBMClassifier(n_estimators=2)]).fit(X, y)
    assert capfd.readouterr() == ("", "")
    lightgbm.LGBMClassifier(n_estimators=1, n_jobs=1).fit(X, y)
    log = capfd.readouterr().out
    assert sum(kind in log for kind in ("[Warning]", "[Info]", "[Debug]")) == kinds


def test_a_refit_that_diverges_gives_way_to_the_raced_model():
    X, y = load_digits(return_X_y=True)
    wild = classifier(learning_rate=3.0, n_estimators=20, min_child_samples=20, verbose=-1)
    # Thirty rows allow no split, so only the refit can diverge.
    split = [(np.arange(30), np.arange(30, len(y)))]
    selector = RisingModelSelector([wild], cv=split, n_slices=1)
    with pytest.warns(UserWarning, match="refit .* training diverged"):
        selector.fit(X, y)
    assert selector.score(X[30:], y[30:]) == selector.best_score_


@pytest.mark.parametrize("by", ["sample_weight", "class_weight"])
def test_ruling_out_a_class_without_weight_is_no_divergence(by):
    X, y = load_digits(n_class=3, return_X_y=True)
    booster = classifier(class_weight={0: 0, 1: 1, 2: 1} if by == "class_weight" else None)
    weights = {"sample_weight": 1.0 * (y > 0)} if by == "sample_weight" else {}
    selector = RisingModelSelector([booster], n_slices=1).fit(X, y, **weights)
    assert selector.refit_time_ > 0
    assert selector.predict_proba(X)[:, 0].max() < 1e-12


def test_a_further_candidate_starts_without_a_fit_of_its_own(monkeypatch):
    fit, calls = lightgbm.LGBMModel.fit, []
    monkeypatch.setattr(lightgbm.LGBMModel, "fit", lambda *a, **k: calls.append(1) or fit(*a, **k))
    settings = [{}, {"learning_rate": 0.3, "num_leaves": 3}, {"reg_lambda": 5, "max_depth": 2}]
    counts = []
    for each in trainers([classifier(**each) for each in settings], *classes()):
        each.step(np.inf)
        counts.append(len(calls))
    assert counts[0] == counts[-1]


def test_candidates_that_share_a_start_keep_their_own_settings():
    settings = [
        {},
        {"learning_rate": np.float64(0.3), "num_leaves": 3, "min_child_samples": 70},
        {"reg_alpha": 1, "reg_lambda": 5, "max_depth": 2, "min_split_gain": 0.1},
        {"min_child_weight": 2, **SAMPLED},
        {"min_child_samples": 90, "min_data_in_leaf": 3},
        {"min_child_samples": 4, "min_data_in_leaf": 3},
    ]
    check_interleaved([classifier(**each) for each in settings], *classes())


def test_quick_settings_and_clones_are_the_public_ones():
    model = classifier(max_bin=7, class_weight={"a": 2}).set_params(num_leaves=3, eta=0.2)
    model.max_depth = 2
    assert settings_of(model) == model.get_params()
    ours, public = clone(model), sklearn.base.clone(model)
    assert vars(ours) == vars(public)
    assert ours.class_weight is not model.class_weight
    with sklearn.config_context(enable_metadata_routing=True):
        asking = clone(model.set_fit_request(sample_weight=True))
        assert asking.get_metadata_routing().fit.requests["sample_weight"] is True
