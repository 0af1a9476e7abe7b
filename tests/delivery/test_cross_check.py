"""Close leaders meet on further folds. These races end long before their time does."""

import pickle
from functools import cache

import numpy as np
import pytest
from joblib import parallel_config
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.neural_network import MLPRegressor

from rising_select import RisingModelSelector
from tests.execution.support import ctrl_c_after

N = 400
RNG = np.random.default_rng(0)
Y, ERRORS = RNG.normal(size=N), RNG.normal(size=(N, 2))
FITS = []


class Column(RegressorMixin, BaseEstimator):
    """Predicts one of the columns; after its first epoch, `then`. The last has the row's number."""

    def __init__(self, column=0, then=None, max_iter=1, on_fit=None):
        self.column, self.then, self.max_iter, self.on_fit = column, then, max_iter, on_fit

    def partial_fit(self, X, y):
        self.n_epochs_ = getattr(self, "n_epochs_", 0) + 1
        FITS.append(X[:, -1].astype(int))
        if self.on_fit:
            self.on_fit(X)
        return self

    def fit(self, X, y):
        for _ in range(self.max_iter):
            self.partial_fit(X, y)
        return self

    def predict(self, X):
        return X[:, self.column if self.then is None or self.n_epochs_ == 1 else self.then]


@cache
def holdout():
    selector = RisingModelSelector([DummyRegressor()], random_state=0)
    return selector.fit(np.arange(N)[:, None], Y).out_of_fold_["row"]


def table():
    """Column 0 is a little better on the holdout, and 1 far better elsewhere. 2 is useless."""
    errors = ERRORS * [0.6, 0.3]
    errors[holdout()] = ERRORS[holdout()] / ERRORS[holdout()].std(axis=0) * [0.39, 0.4]
    return np.column_stack([Y[:, None] + errors, -Y, np.arange(N)])


def race(**options):
    candidates = {"lucky": Column(0), "sound": Column(1), "poor": Column(2)}
    usual = {"estimators": candidates, "time_budget": 600, "random_state": 0}
    return RisingModelSelector(**usual | options)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_lucky_leader_loses_on_further_folds(n_jobs):
    with parallel_config("threading"):
        selector = race(n_jobs=n_jobs).fit(table(), Y)
    results = selector.cv_results_
    assert results["mean_test_score"].argmax() == 0
    assert selector.best_name_ == "sound"
    assert selector.best_estimator_.column == 1
    assert results["rank_test_score"].tolist() == [2, 1, 3]
    assert selector.best_score_ == results["mean_test_score"][1]
    assert np.isnan(results["cross_check_score"]).tolist() == [False, False, True]
    assert results["cross_check_score"][1] == pytest.approx(0.9, abs=0.03)
    assert selector.out_of_fold_["predict"] == pytest.approx(table()[holdout(), 1])
    assert "2 leaders apart, so they met on 5 further folds" in selector.summary()
    assert pickle.loads(pickle.dumps(selector)).summary() == selector.summary()


@pytest.mark.parametrize(
    "options", [{"cv": 0.2}, {"time_budget": None}, {"refit": False}, {"budget": 2}]
)
def test_the_holdout_decides_if_it_was_asked_for_or_units_are_counted(options, recwarn):
    selector = race(**options).fit(table(), Y)
    assert selector.best_name_ == "lucky"
    assert "cross_check_score" not in selector.cv_results_


def test_a_clear_leader_needs_no_further_folds():
    FITS.clear()
    race(estimators=[Column(0), Column(2)]).fit(table(), Y)
    assert len(FITS) == 3


def test_the_folds_choose_the_size_too():
    selector = race(estimators=[Column(0, then=1, max_iter=2), Column(1, then=2, max_iter=2)])
    selector.fit(table(), Y)
    assert selector.cv_results_["best_unit"].tolist() == [1, 1]
    assert selector.best_estimator_.n_epochs_ == 2
    assert selector.predict(table()) == pytest.approx(table()[:, 1])


def test_groups_stay_whole_on_every_fold():
    groups, X = np.arange(N) // 4, np.column_stack([Y[:, None] + ERRORS / 3, np.arange(N)])
    FITS.clear()
    selector = race(estimators=[Column(0), Column(1)]).fit(X, Y, groups=groups)
    assert "cross_check_score" in selector.cv_results_
    assert all(set(np.bincount(groups[rows])) <= {0, 4} for rows in FITS)


@pytest.mark.parametrize("later", [{}, {"time_budget": None}])
def test_going_on_keeps_the_winner_and_trains_no_fold_again(tmp_path, later):
    race(checkpoint=tmp_path).fit(table(), Y)
    FITS.clear()
    assert race(checkpoint=tmp_path, **later).fit(table(), Y).best_name_ == "sound"
    assert not FITS


def test_a_fold_that_fails_costs_only_itself():
    rare = np.setdiff1d(np.arange(N), holdout())[0]

    def refuse(X):
        if rare not in X[:, -1]:
            raise ValueError("not these rows")

    with pytest.warns(UserWarning, match="further folds failed.*not these rows"):
        selector = race(estimators=[Column(0), Column(1, on_fit=refuse)]).fit(table(), Y)
    assert selector.best_index_ == 1
    assert "met on 4 further folds" in selector.summary()


def test_folds_that_all_fail_leave_the_choice_to_the_holdout():
    def refuse(X):
        if len(X) < N and holdout()[0] in X[:, -1]:
            raise ValueError("not these rows")

    with pytest.warns(UserWarning, match="further folds failed.*not these rows"):
        selector = race(estimators=[Column(0), Column(1, on_fit=refuse)]).fit(table(), Y)
    assert selector.best_index_ == 0


@pytest.mark.parametrize("seconds_a_unit", [0.1, 1.5])
def test_time_is_held_back_only_for_folds_that_fit(clock, seconds_a_unit):
    class Slow(Column):
        def partial_fit(self, X, y):
            clock.spend(seconds_a_unit)(self)
            return super().partial_fit(X, y)

    candidates = [Slow(column, max_iter=2) for column in [0, 1] + [2] * 200]
    with pytest.warns(UserWarning, match="never tried"):
        selector = race(estimators=candidates, time_budget=20).fit(table(), Y)
    assert selector.best_index_ == (seconds_a_unit < 1)
    assert 14 < clock.used() <= 21


BOOSTERS = [LGBMRegressor(n_estimators=30, reg_lambda=each, verbose=-1) for each in (0, 0.1)]
NETWORKS = [MLPRegressor(max_iter=20, learning_rate_init=each) for each in (0.1, 0.11)]


@pytest.mark.parametrize("candidates", [BOOSTERS, NETWORKS])
def test_real_models_on_processes_give_the_scores_of_one_worker(candidates):
    X = table()[:, :2]
    one, two = (race(estimators=candidates, n_jobs=n_jobs).fit(X, Y) for n_jobs in (1, 2))
    assert two.predict(X) == pytest.approx(one.predict(X))
    np.testing.assert_allclose(*(each.cv_results_["cross_check_score"] for each in (one, two)))


def test_ctrl_c_in_a_later_fit_loses_no_winner():
    candidates = [Column(column, max_iter=9) for column in range(3)]
    selector = race(estimators=candidates, max_units=2, warm_start=True).fit(table(), Y)
    with pytest.raises(KeyboardInterrupt):
        selector.set_params(max_units=4, callbacks=ctrl_c_after(1)).fit(table(), Y)
    assert (selector.best_index_, selector.best_estimator_.column) == (1, 1)
    assert selector.refit_time_ > 0


def test_the_expected_score_is_that_of_all_folds():
    selector = race().fit(table(), Y)
    checked = selector.cv_results_["cross_check_score"][1]
    assert selector.best_score_ < checked - 0.03 < selector.expected_score_.value <= checked


def test_copies_of_the_leader_do_not_keep_its_rival_out():
    selector = race(estimators=[Column(0)] * 12 + [Column(1)]).fit(table(), Y)
    assert selector.best_index_ == 12
    assert np.isfinite(selector.cv_results_["cross_check_score"]).sum() == 2


def test_leaders_that_have_trained_on_meet_again():
    """Column 2 is like 1 on the holdout, and better elsewhere."""
    X = table()
    X[:, 2] = Y + (X[:, 1] - Y) * np.where(np.isin(X[:, -1], holdout()), 1, 0.5)
    candidates = [Column(0, max_iter=2), Column(1, then=2, max_iter=2)]
    selector = race(estimators=candidates, warm_start=True, max_units=1).fit(X, Y)
    assert selector.predict(X) == pytest.approx(X[:, 1])
    assert selector.set_params(max_units=2).fit(X, Y).predict(X) == pytest.approx(X[:, 2])


def test_a_winner_that_is_kept_keeps_its_size_and_its_expected_score():
    X = table()
    X[:, 2] = Y + (X[:, 1] - Y) * 0.999
    candidates = [Column(0, max_iter=2), Column(1, then=2, max_iter=2)]
    selector = race(estimators=candidates, warm_start=True, max_units=1).fit(X, Y)
    size, expected = selector.best_size_, selector.expected_score_
    selector.set_params(max_units=2, time_budget=None).fit(X, Y)
    assert selector.best_estimator_.n_epochs_ == 1
    assert selector.best_size_ == size != selector.cv_results_["best_size"][1]
    assert selector.expected_score_ == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("way", ["warm_start", "checkpoint"])
def test_a_winner_far_down_the_holdout_keeps_its_intervals(tmp_path, way):
    X, rng = table(), np.random.default_rng(0)
    rivals = np.repeat([X[:, 0]], 12, axis=0)
    for each in rivals:
        each[holdout()] = Y[holdout()] + rng.permutation((X[:, 0] - Y)[holdout()])
    X = np.column_stack([X[:, 1], *rivals, X[:, -1]])
    stored = {way: True if way == "warm_start" else tmp_path}
    selector = race(estimators=[Column(each) for each in range(13)], **stored).fit(X, Y)
    assert selector.best_index_ == 0
    before = selector.predict_interval(X)
    assert selector.set_params(time_budget=None).fit(X, Y).best_index_ == 0
    np.testing.assert_allclose(selector.predict_interval(X), before)
