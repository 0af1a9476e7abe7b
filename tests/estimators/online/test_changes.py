import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import SGDClassifier, SGDRegressor
from sklearn.naive_bayes import BernoulliNB, GaussianNB

from rising_select import OnlineRisingSelector
from rising_select.estimators.online._changes import FallDetector
from tests.estimators.online.fakes import flipping

POOL = {"steady": GaussianNB(), "nimble": SGDClassifier(learning_rate="constant", eta0=0.5)}
FLIPPED = flipping(1, lambda batch: 1, rows=500, seed=9)[0]


def first_alarm(values):
    detector = FallDetector()
    return next((n for n, value in enumerate(values) if detector.observe(value)), None)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-12, 0), (1e9, -1e12)])
def test_a_fall_is_noticed_on_its_third_batch_at_any_scale(scale, shift):
    values = np.random.default_rng(0).normal(size=200) - 20 * (np.arange(200) >= 150)
    assert first_alarm(scale * values + shift) == 152


def test_a_small_fall_is_noticed_in_the_end():
    values = np.random.default_rng(0).normal(size=6000) - 0.4 * (np.arange(6000) >= 5000)
    assert 5000 < first_alarm(values) < 5400


@pytest.mark.parametrize(
    "values",
    [
        np.ones(500),
        1 - 1 / np.arange(1, 500),
        np.random.default_rng(0).normal(size=20_000),
        -np.random.default_rng(0).chisquare(16, size=3000),
        np.r_[np.random.default_rng(0).normal(size=100), -1e200, -1e200, np.zeros(100)],
    ],
    ids=["constant", "rising", "noise", "squared errors", "two wild batches"],
)
def test_no_alarm(values):
    assert first_alarm(values) is None


def test_a_wild_batch_does_not_hide_a_later_fall():
    values = np.random.default_rng(0).normal(size=200) - 20 * (np.arange(200) >= 150)
    values[100] = -1e200
    assert first_alarm(values) == 152


@pytest.mark.parametrize(
    "options",
    [{}, {"train_all": True}, {"extra_updates": 0}, {"scoring": "f1"}, {"scheduler": "red-ucb"}],
    ids=str,
)
def test_the_race_reopens_when_the_labels_change_their_meaning(options):
    batches = flipping(160, lambda batch: batch >= 100)
    selector = OnlineRisingSelector(POOL, random_state=0, **options).fit_stream(batches)
    assert 103 <= selector.changes_["batch"][0] <= 108
    assert selector.changes_["cause"][0] == "scores"
    assert selector.score(*FLIPPED) > 0.9


@pytest.mark.parametrize(
    ("rows", "scoring", "at", "within"), [(2000, None, 10, 3), (1, "f1", 600, 130)]
)
def test_an_early_change(rows, scoring, at, within):
    batches = flipping(at + within, lambda batch: 0.9 if batch >= at else 0.1, rows=rows)
    selector = OnlineRisingSelector([GaussianNB()], scoring=scoring).fit_stream(batches)
    assert selector.changes_["cause"].tolist() == ["scores"]


def test_a_fall_is_noticed_after_the_losses_of_a_spoiled_model():
    values = np.random.default_rng(0).normal(-10, 1, 100) - 20 * (np.arange(100) >= 50)
    values[:2] = -1e30
    assert first_alarm(values) == 52


def test_a_learner_that_cannot_forget_starts_afresh():
    batches = flipping(130, lambda batch: batch >= 100)
    selector = OnlineRisingSelector([GaussianNB()]).fit_stream(batches)
    assert selector.score(*FLIPPED) > 0.95
    assert selector.cv_results_["n_restarts"].tolist() == [1]
    assert selector.best_estimator_.class_count_.sum() == 27 * 20
    stuck = clone(selector).set_params(detect_changes=False).fit_stream(batches)
    assert stuck.score(*FLIPPED) < 0.1
    assert not len(stuck.changes_["batch"])


def test_a_slow_change_reopens_the_race_again_when_the_scores_recover():
    batches = flipping(400, lambda batch: (batch - 100) / 200)
    selector = OnlineRisingSelector(POOL, random_state=0).fit_stream(batches)
    assert selector.changes_["batch"][0] < 200 < selector.changes_["batch"][-1]
    assert selector.score(*FLIPPED) > 0.95


def test_a_still_stream_has_no_change_and_few_extra_updates():
    selector = OnlineRisingSelector(POOL, random_state=0).fit_stream(flipping(400, lambda n: 0.1))
    assert not len(selector.changes_["batch"])
    assert selector.n_updates_ <= 400 + 2 * 20 + 400 / 20


@pytest.mark.parametrize(
    "container",
    [np.array, np.ndarray.tolist, sparse.csr_matrix, pd.DataFrame, pl.DataFrame],
    ids=["array", "list", "sparse", "pandas", "polars"],
)
def test_inputs_that_move_reopen_the_race_and_a_sound_model_is_kept(container):
    batches = [
        (container(X + np.array([0, 0, 1.5]) * (number >= 60)), y)
        for number, (X, y) in enumerate(flipping(80))
    ]
    model = SGDClassifier(learning_rate="constant", eta0=0.01)
    selector = OnlineRisingSelector([model], random_state=0).fit_stream(batches)
    assert selector.changes_["cause"].tolist() == ["inputs"]
    assert 60 < selector.changes_["batch"][0] <= 64
    assert selector.best_estimator_.t_ == 80 * 20 + 1


def test_a_column_that_counts_the_rows_is_no_change():
    batches = [
        (np.c_[X, np.arange(20) + 20 * number], y) for number, (X, y) in enumerate(flipping(300))
    ]
    assert (
        "inputs" not in OnlineRisingSelector([GaussianNB()]).fit_stream(batches).changes_["cause"]
    )


def test_a_regressor_on_single_rows():
    X = np.random.default_rng(0).normal(size=(900, 2))
    y = X[:, 0] * np.where(np.arange(900) < 600, 3, -3)
    pool = [SGDRegressor(eta0=0.05, power_t=0.5), SGDRegressor(eta0=0.3, power_t=0.7)]
    selector = OnlineRisingSelector(pool, batch_size=1, random_state=0).fit(X, y)
    assert 600 < selector.changes_["batch"][0] < 620
    assert selector.score(X[600:], y[600:]) > 0.9


def test_a_frozen_model_serves_again_when_its_meaning_returns():
    frozen = FrozenEstimator(GaussianNB().fit(*flipping(1, rows=5000, seed=9)[0]))
    rough = BernoulliNB(binarize=0.5)
    selector = OnlineRisingSelector({"rough": rough, "frozen": frozen}, random_state=0)
    batches = flipping(140, lambda batch: 50 <= batch < 100)
    served = [selector.partial_fit(*batch, classes=[False, True]).best_name_ for batch in batches]
    assert [served[49], served[99], served[139]] == ["frozen", "rough", "frozen"]


def test_a_pickle_at_every_batch_changes_nothing():
    batches = flipping(60, lambda batch: batch >= 40)
    whole = OnlineRisingSelector(POOL, random_state=0).fit_stream(batches)
    looped = clone(whole)
    for batch in batches:
        looped = pickle.loads(pickle.dumps(looped.partial_fit(*batch, classes=[False, True])))
        assert np.isfinite(looped.best_score_) or looped.n_batches_ == 1
    assert looped.summary() == whole.summary()
    assert "Batch 43: " in whole.summary()


def test_changes_leave_nothing_behind():
    selector = OnlineRisingSelector([GaussianNB()], max_history=3)
    batches = flipping(630, lambda batch: batch // 30 % 2)
    early = len(pickle.dumps(selector.fit_stream(batches[:330])))
    assert len(pickle.dumps(selector.fit_stream(batches[330:], reset=False))) < early + 50
    assert selector.changes_["batch"].tolist()[-2:] == [571, 601]


def test_rounding_is_no_noise():
    detector = FallDetector()
    for _ in range(9):
        detector.observe(0.875, n_rows=8)
    assert detector.noise == 0
