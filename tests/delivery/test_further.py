import numpy as np
import pytest
from joblib import parallel_config
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.datasets import make_friedman1
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from rising_select import RisingModelSelector
from rising_select._record import UnitEvent
from rising_select.delivery._further import further_refits, reach
from rising_select.learners.boosters._base import BoostingLearner
from rising_select.learners.generic._ensembles import EnsembleLearner
from tests.execution.support import ROWS, After, fit, refit

SIZES = np.arange(10, 21)
#: Called with the number of members that a fit adds. A clone would copy it, were it a setting.
WORK = []


class Grower(RegressorMixin, BaseEstimator):
    """An ensemble whose error is least with `peak` members."""

    def __init__(self, n_estimators=100, *, peak=10**6, warm_start=False):
        self.n_estimators, self.peak, self.warm_start = n_estimators, peak, warm_start

    def fit(self, X, y):
        had = getattr(self, "size_", 0) if self.warm_start else 0
        WORK[-1]((self.n_estimators - had) * len(X) / len(ROWS[0]))
        self.size_, self.rows_ = self.n_estimators, len(X)
        return self

    def predict(self, X):
        return X[:, 0] / 2 + np.log(self.size_ / self.peak)


@pytest.fixture(autouse=True)
def members_take_time(clock):
    WORK.append(lambda members: clock.spend(100 * members)(None))
    yield
    WORK.clear()


def events(scores):
    times = [{"seconds": 1.0, "refit_seconds": 5.0 + 2 * n} for n in range(1, len(scores) + 1)]
    return [
        UnitEvent(candidate=0, name="a", unit=n, score=score, size={"trees": 10 * n}, **time)
        for n, (score, time) in enumerate(zip(scores, times, strict=True), 1)
    ]


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0.5), (1e200, -3)])
@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        (np.log(SIZES), 3),
        (-(np.log(SIZES / 25) ** 2), 1.25**2),
        (-(np.log(SIZES / 18) ** 2), 1),
        (np.zeros(11), 1),
        (np.array([9, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0.1]), 1),
    ],
)
def test_the_reach_follows_the_shape_of_the_curve(scores, expected, scale, shift):
    assert reach(SIZES, scale * scores + shift) == pytest.approx(expected, rel=1e-4)


def test_further_refits_end_at_the_reach_and_pay_their_set_up_once():
    refits = further_refits(range(10, 501, 10), events(np.log([1, 2, 3, 4])))
    assert [each.unit for each in refits] == list(range(5, 13))
    assert refits[-1] == (12, {"trees": 120}, pytest.approx(29))


@pytest.mark.parametrize(("warm_up_score", "smallest"), [(0, 7), (9, 11)])
def test_a_further_refit_is_never_smaller_than_a_warm_up_that_won(warm_up_score, smallest):
    refits = further_refits((0, *range(3, 99)), events([warm_up_score, *np.log([3, 4, 5, 6])]))
    assert [each.size["trees"] for each in refits] == list(range(smallest, 19))


@pytest.mark.parametrize(
    ("members", "scores"),
    [
        (range(10, 501, 10), [1, 2, 3]),
        (range(10, 41, 10), [1, 2, 3, 4]),
        ((0, 0, *range(10, 501, 10)), [1, 2, 3, 4, 5]),
        (range(10, 501, 10), [9, 0, 1, 2, 3, 4, 5, 6]),
        (range(10, 501, 10), [0.8, 0.78, 0.79, 0.77]),
        ((), [1, 2, 3, 4]),
    ],
    ids=["short", "finished", "mostly warm-up", "best long ago", "best at first", "no members"],
)
def test_curves_that_vouch_for_nothing(members, scores):
    assert further_refits(members, events(scores)) == []


def test_a_rising_winner_is_refitted_beyond_the_race_and_on_time(clock):
    selector = fit([Grower(1000)], time_budget=100_000)
    raced = selector.cv_results_["best_size"][0]["n_estimators"]
    model = selector.best_estimator_
    assert raced < model.size_
    assert (selector.best_size_, model.rows_) == ({"n_estimators": model.size_}, len(ROWS[0]))
    assert 85_000 < clock.used() <= 100_000
    assert f"refit went on to n_estimators={model.size_}." in selector.summary()


def rivals(**settings):
    return [Grower(1000, **settings), *(Grower(1000, peak=10**7 + i) for i in range(20))]


def test_time_is_held_back_for_it(clock):
    selector = fit(rivals(), time_budget=150_000)
    assert selector.best_size_["n_estimators"] > 1.5 * 20 * selector.cv_results_["n_units"][0]
    assert clock.used() <= 150_000


@pytest.mark.parametrize(
    "options",
    [
        {"budget": 10},
        {"refit": False},
        {"refit": lambda results: 0},
        {"ensemble": True},
        {"callbacks": [After(10, lambda: True)]},
    ],
    ids=lambda options: next(iter(options)),
)
def test_the_refit_stays_at_the_best_unit(options):
    selector = fit([Grower(1000)], time_budget=60_000, **options)
    assert selector.best_estimator_.size_ == 20 * selector.n_units_ < 1000
    assert "went on" not in selector.summary()


def test_a_winner_past_its_peak_stays_there():
    assert fit([Grower(1000, peak=200)], time_budget=60_000).best_estimator_.size_ == 200


@pytest.mark.parametrize("more_units", [0, 2])
def test_going_on_under_a_unit_budget_keeps_the_longer_refit(more_units):
    selector = fit(rivals(), time_budget=150_000, warm_start=True)
    size = selector.best_size_
    refit(selector.set_params(time_budget=None, budget=selector.n_units_ + more_units))
    assert selector.best_size_ == size == {"n_estimators": selector.best_estimator_.size_}
    assert size != selector.cv_results_["best_size"][0]


def test_a_race_that_began_under_a_unit_budget_goes_further_too(clock):
    selector = fit([Grower(1000)], budget=5, warm_start=True)
    # `fit` reads the real clock, so what was spent is added.
    refit(selector.set_params(time_budget=clock.used() + 50_000, budget=None))
    assert selector.best_estimator_.size_ > 20 * selector.n_units_


def test_a_failure_leaves_the_refit_at_the_best_unit():
    def work(members, usual=WORK[-1]):
        if members > 600:
            raise MemoryError("too many")
        usual(members)

    WORK.append(work)
    with pytest.warns(UserWarning, match="refit of 'grower-1' at .*too many"):
        selector = fit(rivals(), time_budget=150_000)
    model = selector.best_estimator_
    assert (model.size_, model.rows_) == (20 * selector.cv_results_["n_units"][0], len(ROWS[0]))
    assert selector.best_size_ == {"n_estimators": model.size_}


def test_no_more_budget_is_asked_for_a_winner_that_was_refitted_in_full():
    selector = RisingModelSelector(rivals(), time_budget=80_000, max_units=14).fit(*ROWS)
    assert selector.best_estimator_.size_ == 280 > 20 * selector.cv_results_["n_units"][0]
    assert "higher limit" in selector.summary()


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    ("booster", "size"),
    [
        (LGBMRegressor(learning_rate=0.01, verbose=-1), "n_estimators"),
        (HistGradientBoostingRegressor(learning_rate=0.01), "max_iter"),
        (GradientBoostingRegressor(learning_rate=0.01), "n_estimators"),
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_the_longer_model_is_a_plain_fit_of_its_settings(booster, size, n_jobs, clock, monkeypatch):
    for family in (BoostingLearner, EnsembleLearner):

        def step(learner, usual=family.step):
            clock.spend(1_000)(None)
            usual(learner)

        monkeypatch.setattr(family, "step", step)
    X, y = make_friedman1(200, random_state=0)
    candidate = Pipeline([("scale", StandardScaler()), ("boost", booster)])
    with parallel_config("threading"):
        selector = fit([candidate], (X, y), time_budget=60_000, n_jobs=n_jobs)
    model, raced = selector.best_estimator_, selector.cv_results_["best_size"][0]
    assert selector.best_size_ == {f"boost__{size}": getattr(model[-1], size)}
    assert getattr(model[-1], size) > raced[f"boost__{size}"]
    np.testing.assert_allclose(model.predict(X), clone(model).fit(X, y).predict(X))


def test_holding_time_for_a_warm_ups_refit_leaves_room_to_train_on_all_rows(clock):
    X = np.linspace(0, 1, 150_000)[:, None]
    WORK.append(lambda work: clock.spend(0.55 * work * len(ROWS[0]) / 120_000)(None))
    selector = fit([Grower(1000)], (X, X[:, 0]), time_budget=20, scoring=lambda m, *_: m.rows_)
    on_samples, on_all_rows = np.split(selector.history_["seconds"], [2])
    assert on_samples == pytest.approx([5.5 / 64, 5.5 / 16])
    assert on_all_rows[0] == pytest.approx(0.55)
    assert clock.used() <= 20
