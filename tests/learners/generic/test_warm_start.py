import numpy as np
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, LogisticRegression, RidgeClassifier

from rising_select.learners._base import Sizing
from rising_select.learners._slices import slice_ends
from tests.learners.support import (
    N_ROWS,
    TRAIN,
    VALIDATION,
    classes,
    moved,
    numbers,
    train,
    trainer,
)


def response(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.RandomForestClassifier(class_weight={"a": 2, "b": 1, "c": 1}),
        ensemble.RandomForestRegressor(random_state=np.random.RandomState(0)),
        ensemble.BaggingClassifier(RidgeClassifier(), max_features=0.5),
        ensemble.GradientBoostingClassifier(subsample=0.5, max_features=2),
        ensemble.GradientBoostingRegressor(loss="quantile", n_iter_no_change=50),
    ],
)
def test_an_ensemble_equals_one_plain_fit_of_its_parameters(estimator, container):
    X, y = classes() if is_classifier(estimator) else numbers()
    X, weights = container(X), np.linspace(0.5, 2, N_ROWS)
    estimator = clone(estimator).set_params(n_estimators=8)
    if estimator.random_state is None:
        estimator.set_params(random_state=0)
    candidate = trainer(estimator, X, y, n_slices=4, fit_params={"sample_weight": weights})
    score = train(candidate, 3)[-1]
    candidate.step(np.inf)
    for model, rows in [
        (candidate.best_models()[0], TRAIN),
        (candidate.refit(3), np.arange(N_ROWS)),
    ]:
        assert (model.n_estimators, len(model.estimators_), model.warm_start) == (6, 6, False)
        plain = clone(model).set_params(random_state=clone(estimator).random_state)
        plain.fit(X[rows], y[rows], sample_weight=weights[rows])
        np.testing.assert_array_equal(response(model, X), response(plain, X))
    assert candidate.best_models()[0].score(X[VALIDATION], y[VALIDATION]) == score


@pytest.mark.parametrize("family", [ensemble.RandomForestClassifier, ensemble.BaggingClassifier])
def test_out_of_bag_results_are_those_of_a_plain_fit(family):
    X, y = classes()
    estimator = family(n_estimators=40, oob_score=True, random_state=0)
    candidate = trainer(estimator, X, y, n_slices=4)
    train(candidate)
    model, plain = candidate.best_models()[0], clone(estimator).fit(X[TRAIN], y[TRAIN])
    assert model.oob_score_ == plain.oob_score_
    assert model.classes_.tolist() == ["a", "b", "c"]


def test_bagging_remembers_the_rows_of_every_member():
    X, y = numbers()
    estimator = ensemble.BaggingRegressor(n_estimators=4, random_state=0)
    candidate = trainer(estimator, X, y)
    train(candidate)
    plain = clone(estimator).fit(X[TRAIN], y[TRAIN])
    np.testing.assert_equal(
        candidate.best_models()[0].estimators_samples_, plain.estimators_samples_
    )


def test_gradient_boosting_stops_by_its_own_patience():
    estimator = ensemble.GradientBoostingRegressor(n_estimators=100, n_iter_no_change=4, tol=0.5)
    assert len(train(trainer(estimator, *numbers()))) < 15


def test_under_a_time_budget_a_forest_stops_when_more_trees_would_hardly_help():
    forest = ensemble.RandomForestRegressor(100, max_depth=1, random_state=0)
    lengths = [
        len(train(trainer(forest, *numbers(), n_slices=10, time_budget=seconds)))
        for seconds in (60, None)
    ]
    assert 3 <= lengths[0] < lengths[1] == 10


def test_first_slices_are_smaller_the_more_work_a_round_is():
    X, y = np.zeros((10_000, 100)), np.arange(10_000)
    booster = ensemble.HistGradientBoostingClassifier()
    splits = [(y, y)]
    firsts = [
        slice_ends(
            1000, trainer(booster, X, y % k, splits=splits, time_budget=15).folds.workload.sizing
        )[0]
        for k in (2, 10, 50)
    ]
    assert firsts == [20, 3, 1]


def test_coordinate_descent_trains_exactly_the_iterations_counted():
    X, y = numbers()
    X[:, 1] = X[:, 0] + 0.05 * X[:, 1]
    candidate = trainer(ElasticNet(1e-4, max_iter=50, tol=0), X, y, n_slices=10)
    train(candidate, 3)
    model = candidate.best_models()[0]
    assert (model.max_iter, model.n_iter_, model.warm_start) == (15, 15, False)
    with pytest.warns(ConvergenceWarning):
        plain = clone(model).fit(X[TRAIN], y[TRAIN])
    np.testing.assert_allclose(model.coef_, plain.coef_)


def test_a_solver_that_has_converged_ends_early():
    X, y = classes()
    candidate = trainer(LogisticRegression(max_iter=1000), X, y)
    assert 1 < len(train(candidate)) < candidate.candidate.full_units
    plain = LogisticRegression().fit(X[TRAIN], y[TRAIN])
    np.testing.assert_allclose(candidate.best_models()[0].coef_, plain.coef_, atol=0.01)


class Recorder(BaseEstimator):
    def __init__(self, n_estimators=None, max_iter=None, warm_start=False):
        self.n_estimators, self.max_iter, self.warm_start = n_estimators, max_iter, warm_start

    def fit(self, X, y):
        assert self.warm_start
        self.sizes_ = [*getattr(self, "sizes_", []), self.n_estimators or self.max_iter]
        return self

    def score(self, X, y):
        return 0


@pytest.mark.parametrize(
    ("setting", "sizes"), [("n_estimators", [3, 5, 8, 10]), ("max_iter", [3, 2, 3, 2])]
)
def test_a_size_is_a_total_and_iterations_are_per_call(setting, sizes):
    candidate = trainer(Recorder(**{setting: 10}), *numbers(), n_slices=4)
    train(candidate)
    assert candidate.best_models()[0].sizes_ == sizes


@pytest.mark.parametrize("time_budget", [None, 1])
def test_slices_rise_to_the_total_within_the_limit(time_budget):
    for n_slices in (1, 2, 3, 50):
        sizing = Sizing(
            n_rows=10**6, n_columns=5, batch_size=None, n_slices=n_slices, time_budget=time_budget
        )
        for total in (1, 2, 7, 50, 51, 100, 100_000):
            ends = slice_ends(total, sizing)
            assert (len(ends), ends[-1]) == (min(total, n_slices), total)
            assert np.diff(ends, prepend=0).min() >= 1
            assert time_budget is None or n_slices == 1 or ends[0] == 1


def test_a_forest_warms_up_on_samples_when_one_tree_might_take_too_long():
    n_rows = 100_000
    X = np.arange(n_rows + 10)[:, None] % 3
    splits = [(np.arange(n_rows), np.arange(n_rows, n_rows + 10))]
    forest = ensemble.ExtraTreesRegressor(30, random_state=0)
    candidate = trainer(forest, X, X[:, 0], splits=splits, time_budget=1, n_slices=10)
    assert candidate.candidate.full_units == 10
    trained = []
    for _ in range(3):
        train(candidate, 1)
        candidate = moved(candidate)
        model = candidate.best_models()[0]
        trained.append((model.n_estimators, model.estimators_[0].tree_.n_node_samples[0]))
    assert trained == [(10, 1563), (10, 6250), (1, n_rows)]
    assert [candidate.refit(unit).n_estimators for unit in (2, 3)] == [10, 1]


@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.RandomForestClassifier(max_depth=-3),
        ensemble.RandomForestClassifier(n_estimators=0),
        ensemble.GradientBoostingClassifier(n_iter_no_change="x"),
        LogisticRegression(max_iter="x"),
    ],
)
def test_bad_settings_fail_in_the_first_unit_with_the_estimators_own_error(estimator):
    assert trainer(estimator, *classes()).candidate.full_units >= 1
    with pytest.raises(ValueError, match=f"parameter of {type(estimator).__name__} must be"):
        trainer(estimator, *classes()).step(-np.inf)
