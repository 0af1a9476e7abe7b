"""The default ensemble of the portfolio: bags, pooled probabilities, and who gets the units."""

import pickle
import re

import numpy as np
import pytest
from joblib import parallel_config
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score, make_scorer
from sklearn.model_selection import KFold, RepeatedKFold, TimeSeriesSplit

from rising_select import RisingModelSelector, SearchSpace, make_portfolio
from rising_select.callbacks import Callback
from rising_select.delivery import _members
from rising_select.training._candidate_trainer import Trainer

pytestmark = pytest.mark.filterwarnings("ignore:The budget ran out", "ignore:.*still improving")
X, CODES = make_classification(2400, 8, n_informative=6, n_classes=3, flip_y=0.1, random_state=0)
Y = np.array(["a", "b", "c"])[CODES]
ROWS, AMOUNTS = make_friedman1(300, 6, noise=1, random_state=0)


def fit(X=X[:400], y=Y[:400], **options):
    usual = {"budget": 24, "error_score": "raise", "random_state": 0}
    return RisingModelSelector(**usual | options).fit(X, y)


@pytest.fixture(scope="module")
def default():
    return fit()


def test_the_default_is_a_calibrated_ensemble(default):
    assert isinstance(default.ensemble_, VotingClassifier)
    assert default.cv_results_["weight"].sum() == pytest.approx(1)
    assert np.count_nonzero(default.cv_results_["weight"]) > 1
    blend = default.predict_proba(X[400:])
    assert blend.max(axis=1).mean() == pytest.approx(default.score(X[400:], Y[400:]), abs=0.04)


def test_the_ensemble_is_served_without_the_race(default):
    blob = pickle.dumps(default.ensemble_)
    assert set(re.findall(rb"rising_select\.(\w+)", blob)) == {b"tables", b"models"}
    np.testing.assert_array_equal(pickle.loads(blob).predict(X[:50]), default.predict(X[:50]))
    afresh = clone(default.ensemble_).fit(X[:400], Y[:400])
    assert np.mean(afresh.predict(X[400:]) == default.predict(X[400:])) > 0.9


def test_a_timid_member_is_calibrated():
    timid = make_portfolio(X, Y)["linear"]
    timid.estimator.set_params(model__C=2e-3)
    selector = fit(X[:1400], Y[:1400], estimators={"timid": timid}, budget=1)
    accuracy = selector.score(X[1400:], Y[1400:])
    single = selector.best_estimator_.predict_proba(X[1400:]).max(axis=1).mean()
    assert single + 0.03 < selector.predict_proba(X[1400:]).max(axis=1).mean() < accuracy + 0.03


@pytest.mark.parametrize(
    ("cv", "n_models"),
    [(None, 5), (RepeatedKFold(n_splits=3, n_repeats=2), 6), (TimeSeriesSplit(3), 0), (0.2, 0)],
)
def test_a_booster_is_bagged_where_the_folds_cover_the_rows(cv, n_models):
    booster = {"boost": make_portfolio(ROWS, AMOUNTS)["lightgbm"]}
    selector = fit(ROWS, AMOUNTS, estimators=booster, cv=cv, budget=3)
    (member,) = selector.ensemble_.estimators_
    assert len(getattr(member, "estimators_", ())) == n_models
    assert isinstance(selector.best_estimator_[-1], LGBMRegressor)


def test_without_a_refit_the_members_are_the_models_that_were_validated():
    candidates = [Ridge(), LGBMRegressor(n_estimators=20, verbose=-1)]
    options = {"cv": KFold(3), "refit": False, "ensemble": True}
    selector = fit(ROWS, AMOUNTS, estimators=candidates, **options)
    assert b"rising_select" not in pickle.dumps(selector.ensemble_)
    for name, bag in selector.ensemble_.named_estimators_.items():
        assert type(bag) is VotingRegressor
        folds = zip(bag.estimators_, KFold(3).split(ROWS), strict=True)
        score = np.mean([model.score(ROWS[held], AMOUNTS[held]) for model, (_, held) in folds])
        place = selector.cv_results_["name"].tolist().index(name)
        assert score == pytest.approx(selector.cv_results_["mean_test_score"][place])


@pytest.mark.parametrize(
    ("y", "options"),
    [
        (Y[:400], {"ensemble": False}),
        (Y[:400], {"estimators": [LGBMClassifier(verbose=-1)]}),
        (Y[:400], {"refit": lambda results: 0}),
        (Y[:400], {"scoring": lambda model, X, y: -model.n_features_in_}),
        (
            np.column_stack([Y, np.arange(len(Y)) % 3])[:400],
            {"scoring": make_scorer(lambda y, predicted: np.mean(y == predicted))},
        ),
    ],
    ids=["asked", "own", "chosen", "any scorer", "two outputs of classes"],
)
def test_where_auto_gives_one_model(y, options):
    assert not hasattr(fit(y=y, budget=2, **options), "ensemble_")


@pytest.mark.parametrize("n_rows", [400, 40])
def test_a_small_table_with_time_to_spare_gets_ten_folds(n_rows):
    linear = {"linear": make_portfolio(X[:n_rows], Y[:n_rows])["linear"]}
    selector = fit(X[:n_rows], Y[:n_rows], estimators=linear, budget=1, time_budget=600)
    assert selector.n_splits_ == 10


class Stop(Callback):
    def on_unit(self, event, progress):
        return progress.n_units == 15


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_resumed_portfolio_ends_as_an_unbroken_one(n_jobs, tmp_path):
    options = {"n_slices": 200, "n_jobs": n_jobs}
    with parallel_config("threading"):
        fit(ROWS, AMOUNTS, checkpoint=tmp_path, callbacks=[Stop()], **options)
        resumed, whole = (fit(ROWS, AMOUNTS, checkpoint=at, **options) for at in (tmp_path, None))
    assert resumed.history_["name"].tolist() == whole.history_["name"].tolist()
    np.testing.assert_allclose(resumed.predict(ROWS), whole.predict(ROWS))


class Guess(RegressorMixin, BaseEstimator):
    """Predicts the first column, with an error along another that shrinks as it trains."""

    def __init__(self, column=1, error=1.0, max_iter=40):
        self.column, self.error, self.max_iter = column, error, max_iter

    def fit(self, X, y):
        return self.partial_fit(X, y)

    def partial_fit(self, X, y):
        self.n_ = getattr(self, "n_", 0) + 1
        return self

    def predict(self, X):
        return X[:, 0] + self.error * (1 + 9 / self.n_) * X[:, self.column]


def units_of_guesses(**options):
    rows = np.random.default_rng(0).normal(size=(2000, 3))
    guesses = {"best": Guess(1, 1.0), "alike": Guess(1, 1.3), "apart": Guess(2, 1.6)}
    spaces = {name: SearchSpace(each, {"max_iter": [40]}) for name, each in guesses.items()}
    return fit(rows, rows[:, 0], estimators=spaces, budget=45, **options).cv_results_["n_units"]


def test_a_weak_model_that_errs_apart_gets_more_units_than_a_better_one_that_errs_alike():
    _, alike, apart = units_of_guesses(ensemble=True)
    assert apart > 1.5 * alike
    assert apart > 1.5 * units_of_guesses(ensemble=False)[2]


def test_a_named_scheduler_decides_alone():
    assert units_of_guesses(ensemble=True, scheduler="round-robin").tolist() == [15, 15, 15]


def test_a_race_for_one_model_can_be_given_bags():
    net = {"mlp": make_portfolio(ROWS, AMOUNTS)["mlp"]}
    selector = fit(ROWS, AMOUNTS, estimators=net, ensemble=False, warm_start=True, budget=3)
    (bag,) = selector.set_params(ensemble="auto").fit(ROWS, AMOUNTS).ensemble_.estimators_
    assert len(bag.estimators_) == 5


def test_ctrl_c_in_a_second_call_keeps_the_first_calls_ensemble():
    class Interrupt(Callback):
        def on_unit(self, event, progress):
            raise KeyboardInterrupt

    selector = fit(warm_start=True, budget=14, scoring="neg_log_loss")
    before = selector.predict_proba(X[:20])
    with pytest.raises(KeyboardInterrupt):
        selector.set_params(budget=30, callbacks=[Interrupt()]).fit(X[:400], Y[:400])
    np.testing.assert_array_equal(selector.predict_proba(X[:20]), before)


def test_the_ensemble_shows_in_a_notebook(default):
    assert "PooledClassifier" in default.ensemble_._repr_html_()


def test_rare_classes_are_predicted_where_the_metric_prizes_them():
    X, y = make_classification(
        3000, 8, n_informative=5, n_classes=3, weights=[0.85, 0.1], random_state=0
    )
    linear = {"linear": make_portfolio(X[:1000], y[:1000])["linear"]}
    selector = fit(X[:1000], y[:1000], estimators=linear, budget=4, scoring="balanced_accuracy")
    likeliest = selector.predict_proba(X[1000:]).argmax(axis=1)
    assert selector.score(X[1000:], y[1000:]) > balanced_accuracy_score(y[1000:], likeliest) + 0.05


@pytest.mark.filterwarnings("ignore:Resuming a race")
def test_a_top_up_with_no_time_keeps_every_member():
    selector = fit(warm_start=True, budget=14, time_budget=600)
    before = selector.predict_proba(X[:20])
    selector.set_params(time_budget=1e-3).fit(X[:400], Y[:400])
    np.testing.assert_array_equal(selector.predict_proba(X[:20]), before)


def test_members_stay_in_memory_while_others_can_go(monkeypatch):
    replayed, usual = [], Trainer.replay

    def replay(self, n_units, *best):
        replayed.extend([self.candidate.name] * (n_units > self.n_units))
        usual(self, n_units, *best)

    monkeypatch.setattr(Trainer, "replay", replay)
    monkeypatch.setattr(Trainer, "n_bytes", lambda self: 2**26)
    # Stumps are best, and take the least work for their size.
    space = {"num_leaves": range(20, 60)}
    boosters = {
        "stumps": LGBMRegressor(num_leaves=2, n_estimators=2, learning_rate=1, verbose=-1),
        "deep": SearchSpace(LGBMRegressor(learning_rate=1e-5, verbose=-1), space),
    }
    options = {"cv": 3, "refit": False, "ensemble": True, "n_slices": 1}
    monkeypatch.setattr(_members, "SHORTLIST", 2)
    selector = fit(ROWS, AMOUNTS, estimators=boosters, budget=14, **options)
    assert selector.best_name_ == "stumps"
    assert "stumps" not in replayed
