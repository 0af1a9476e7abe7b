"""What every way of delivering promises, and that a new one needs nothing below it to change."""

import threading

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import SGDRegressor
from sklearn.model_selection import KFold

from rising_select import RisingModelSelector
from rising_select.delivery import _choice
from rising_select.delivery._base import Delivery, Model
from rising_select.delivery._voting import vote
from rising_select.execution.parallel._pool import ParallelPool
from rising_select.training._workload import Keep

X = np.random.default_rng(0).normal(size=(100, 4))
Y = X.mean(axis=1)
#: Called in each fit on all rows.
ON_REFIT = []


class Folds(Delivery):
    """The mean of the fold models."""

    name, keep = "folds", Keep(every_fold=True)

    def model_of(self, candidate):
        models = self.race.pool.deliver("best_models", self.race.job(candidate))
        bag = vote({str(i): each for i, each in enumerate(models)}, None, Y, is_ours=False)
        unit = self.race.best(candidate).unit
        return Model(way=self.name, candidate=candidate, unit=unit, estimator=bag)


@pytest.mark.parametrize("options", [{}, {"n_jobs": 2}, {"ensemble": True}, {"warm_start": True}])
def test_a_new_way_is_one_small_class(options, monkeypatch):
    monkeypatch.setattr(_choice, "Refit", lambda **_: Folds())
    candidates = [SGDRegressor(max_iter=9), ExtraTreesRegressor(5)]
    selector = RisingModelSelector(candidates, cv=KFold(3), random_state=0, **options)
    with parallel_config("threading"):
        selector.fit(X, Y).fit(X, Y)
    models = selector.best_estimator_.estimators_
    folds = zip(models, KFold(3).split(X), strict=True)
    scores = [model.score(X[held], Y[held]) for model, (_, held) in folds]
    assert np.mean(scores) == pytest.approx(selector.best_score_)
    assert selector.score(X, Y) > 0.8


class OneColumn(RegressorMixin, BaseEstimator):
    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        if len(X) == len(Y):
            ON_REFIT[-1](self)
        self.n_rows_ = len(X)
        return self

    def predict(self, X):
        return X[:, self.column]


@pytest.mark.filterwarnings("ignore:Resuming a race")
@pytest.mark.parametrize("where", ["folder", "memory"])
@pytest.mark.parametrize("ensemble", [False, True])
def test_a_short_top_up_loses_nothing_that_was_delivered(ensemble, where, clock, tmp_path):
    ON_REFIT[:] = [clock.spend(1_000)]
    kept = {"checkpoint": tmp_path} if where == "folder" else {"warm_start": True}
    candidates = [OneColumn(column) for column in range(4)]
    selector = RisingModelSelector(candidates, ensemble=ensemble, random_state=0, **kept)
    before, used = selector.set_params(time_budget=10**6).fit(X, Y).predict(X), clock.used()
    assert (selector.score(X, Y) > 0.9) == ensemble
    # `fit` reads the real clock, so what was spent is added.
    selector.set_params(time_budget=used + 10).fit(X, Y)
    np.testing.assert_array_equal(selector.predict(X), before)
    assert (clock.used(), selector.best_estimator_.n_rows_) == (used, len(Y))


def test_an_ensemble_whose_stored_predictions_are_lost_makes_them_again(tmp_path):
    candidates = [
        SGDRegressor(max_iter=9),
        ExtraTreesRegressor(9),
        ExtraTreesRegressor(9, max_depth=3),
    ]
    selector = RisingModelSelector(candidates, ensemble=True, checkpoint=tmp_path, random_state=0)
    y = 4 * Y + np.sign(X[:, 0] * X[:, 1])
    before = selector.fit(X, y).cv_results_
    for path in [*tmp_path.glob("*.predictions"), tmp_path / "rising-select.delivered"]:
        path.write_bytes(path.read_bytes()[:-9])
    after = selector.fit(X, y).cv_results_
    assert np.count_nonzero(before["weight"]) > 1
    for column in ("weight", "noise"):
        assert after[column].tolist() == before[column].tolist()


def test_workers_refit_the_members_side_by_side(monkeypatch):
    batches, usual = [], ParallelPool.deliver_all

    def noted(pool, how, jobs, patience):
        batches.append((how, len(jobs)))
        return usual(pool, how, jobs, patience)

    monkeypatch.setattr(ParallelPool, "deliver_all", noted)
    refitted = []
    ON_REFIT[:] = [lambda model: refitted.append(threading.get_ident())]
    selector = RisingModelSelector([OneColumn(0), OneColumn(1)], ensemble=True, n_jobs=2)
    with parallel_config("threading"):
        selector.fit(X, Y)
    assert [each.n_rows_ for each in selector.ensemble_.estimators_] == [len(Y)] * 2
    assert batches == [("refit", 2)]
    assert len(refitted) == len(set(refitted)) == 2
