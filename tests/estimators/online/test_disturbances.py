import copy
import pickle
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import SGDClassifier, SGDRegressor
from sklearn.naive_bayes import GaussianNB, MultinomialNB

from rising_select import OnlineRisingSelector
from tests.estimators.online.fakes import cut

POOLS = {
    "bayes": [GaussianNB()],
    "sgd": [SGDClassifier(loss="log_loss", learning_rate="constant", eta0=0.01)],
}
POOLS["both"] = POOLS["bayes"] + POOLS["sgd"]


def drawn(n_rows, shares=(0.5, 0.5), seed=0):
    rng = np.random.default_rng(seed)
    y = rng.choice(len(shares), n_rows, p=shares)
    return rng.normal(size=(n_rows, 6)) + 2 * np.eye(6)[y], y


def started(pool, shares=(0.5, 0.5), **options):
    selector = OnlineRisingSelector(POOLS[pool], batch_size=50, random_state=0, **options)
    return selector.fit(*drawn(2000, shares))


def feed(selector, X, y, size, ids=None):
    for rows in np.split(np.arange(len(y)), range(size, len(y), size)):
        selector.partial_fit(X[rows], y[rows], ids=None if ids is None else ids[rows])
    return selector


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    pool=st.sampled_from(list(POOLS)),
    shares=st.sampled_from([(0.5, 0.5), (0.85, 0.15), (0.4, 0.3, 0.3)]),
    size=st.sampled_from([3, 20, 150]),
    is_sorted=st.booleans(),
    burst=st.sampled_from([None, "outage", "shifted", "shuffled"]),
    seed=st.integers(1, 99),
)
def test_a_disturbed_stream_ends_as_the_undisturbed_one(pool, shares, size, is_sorted, burst, seed):
    calm = started(pool, shares)
    disturbed, (X, y) = copy.deepcopy(calm), drawn(600, shares, seed)
    right = disturbed.predict(X, ids=range(600)) == y
    before = disturbed.running_score_ * 1950
    order = np.argsort(-y, kind="stable") if is_sorted else np.arange(600)
    feed(disturbed, X[order], y[order], size, ids=order)
    assert disturbed.running_score_ == pytest.approx((before + right.sum()) / 2550)
    if burst:
        rows, labels = drawn(450, shares, seed + 100)
        wrong = {"outage": 0 * labels, "shifted": (labels + 1) % len(shares), "shuffled": y[:450]}
        feed(disturbed, rows, wrong[burst], size)
    later, test = drawn(900, shares, seed + 200), drawn(5000, shares, seed + 300)
    feed(feed(calm, X, y, 50), *later, 50)
    assert feed(disturbed, *later, 50).score(*test) > calm.score(*test) - 0.01


@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize("size", [1, 20, 500])
@pytest.mark.parametrize("labels", ["sorted", "outage"])
def test_the_model_is_whole_throughout_a_run_of_one_class(pool, size, labels):
    selector, (X, y), test = started(pool), drawn(1000, seed=1), drawn(3000, seed=2)
    before, order = selector.score(*test), np.argsort(y, kind="stable")
    X, y = (X[order], y[order]) if labels == "sorted" else (X, 0 * y)
    for half in (slice(0, 500), slice(500, None)):
        assert feed(selector, X[half], y[half], size).score(*test) > before - 0.01


def test_rows_that_waited_are_learned_in_the_end():
    selector, (X, y) = started("bayes"), drawn(600, seed=1)
    feed(selector, X[y == 1], y[y == 1], 20)
    assert f"Waiting for labels of the other classes: {y.sum()} rows." in selector.summary()
    selector = feed(pickle.loads(pickle.dumps(selector)), X[y == 0], y[y == 0], 20)
    assert feed(selector, *drawn(200, seed=2), 20).best_estimator_.class_count_.sum() == 2800


def test_labels_that_always_come_grouped_still_teach():
    selector = OnlineRisingSelector(POOLS["sgd"], random_state=0).fit(*drawn(60))
    for day in range(1, 8):
        X, y = drawn(400, seed=day)
        selector.predict(X, ids=range(400))
        feed(selector, X[order := np.argsort(y)], y[order], 20, ids=order)
    assert selector.best_estimator_.t_ > 2000
    assert selector.score(*drawn(3000, seed=9)) > 0.91


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("size", [1, 10, 100])
def test_classes_that_come_one_after_another_are_all_known_at_once(size):
    X, y = drawn(900, (1 / 3,) * 3)
    selector = OnlineRisingSelector(POOLS["bayes"])
    for batch in cut(X[order := np.argsort(y)], y[order], size):
        selector.partial_fit(*batch, classes=[0, 1, 2])
    assert selector.score(X, y) > GaussianNB().fit(X, y).score(X, y) - 0.02
    whole = selector.set_params(batch_size=size).fit(X[order], y[order])
    assert whole.best_estimator_.class_count_.sum() == 900


def test_a_class_that_becomes_rare_for_good_holds_nothing_up_for_long():
    selector = feed(started("bayes"), *drawn(4000, (0.99, 0.01), seed=1), 10)
    assert selector.best_estimator_.class_count_.sum() > 5900


def test_one_class_for_good_is_learned_and_does_not_pile_up():
    X, _ = drawn(12_000, seed=1)
    selector = feed(started("sgd"), X, np.zeros(12_000, int), 500)
    assert "Waiting" not in selector.summary()
    assert not selector.predict(X[:100]).any()
    assert feed(selector, *drawn(1000, seed=2), 250).score(*drawn(2000, seed=3)) > 0.9


@pytest.mark.parametrize("options", [{}, {"extra_updates": 0}, {"scoring": "f1_macro"}])
def test_seasons_come_back_with_all_that_they_had_learned(options):
    selector = started("bayes", shares := (1 / 3,) * 3, **options)
    for seed, season in enumerate([1, 2, 0, 1][: 1 if options else 4]):
        X, y = drawn(1500, shares, seed + 1)
        feed(selector, X, (y + season) % 3, 50)
        assert seed < 2 or selector.best_estimator_.class_count_.sum() > 2400
    feed(selector, *drawn(200, shares, seed=8), 50)
    assert selector.best_estimator_.class_count_.sum() > 1800
    assert selector.score(*drawn(2000, shares, seed=9)) > 0.8


def test_a_regressor_comes_back_from_a_burst_of_zeros():
    X = np.random.default_rng(0).normal(size=(2640, 3))
    y = X @ [3, -2, 1] + np.random.default_rng(1).normal(0, 0.3, len(X))
    told = np.where((np.arange(2640) >= 2000) & (np.arange(2640) < 2600), 0, y)
    selector = OnlineRisingSelector([SGDRegressor()], batch_size=20, random_state=0).fit(X, told)
    assert selector.score(X, y) > 0.98


def test_bursts_of_a_new_kind_of_positive_are_learned():
    selector, rng = started("sgd"), np.random.default_rng(1)
    for seed in range(1, 5):
        new_kind = rng.normal(size=(200, 6)) + np.array([2, 0, 0, 0, 0, 4])
        feed(feed(selector, new_kind, np.ones(200, int), 20), *drawn(400, seed=seed), 20)
    assert selector.predict(new_kind).mean() > 0.8
    assert selector.best_estimator_.t_ > 4000


@pytest.mark.parametrize("size", [20, 700])
def test_many_classes_sorted_in_batches_of_any_size(size):
    selector, (X, y) = started("sgd", shares := (1 / 6,) * 6), drawn(2100, shares, 1)
    test, order = drawn(3000, shares, 2), np.argsort(y)
    before = selector.score(*test)
    assert feed(selector, X[order], y[order], size).score(*test) > before - 0.015
    assert feed(selector, *drawn(200, shares, 3), 50).best_estimator_.t_ == 4301


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_change_to_fewer_classes_is_followed():
    selector, (X, y) = started("bayes", (1 / 6,) * 6), drawn(1000, seed=1)
    assert feed(selector, X, 5 - y, 20).score(X, 5 - y) > 0.85


def test_fit_learns_a_run_that_looks_like_an_outage():
    X, y = drawn(1500)
    selector = OnlineRisingSelector(POOLS["bayes"], batch_size=20).fit(
        X, y * (np.arange(1500) < 1000)
    )
    assert selector.best_estimator_.class_count_.sum() == 1500


def test_a_bad_cell_among_rows_that_wait_costs_one_batch():
    X, y = drawn(2400)
    selector = OnlineRisingSelector([MultinomialNB()], batch_size=50).fit(X[:2000] + 9, y[:2000])
    order = 2000 + np.argsort(y[2000:])
    X[order[100], 0] = -99
    with pytest.warns(FitFailedWarning, match="rows that had waited were refused.*Negative"):
        feed(feed(selector, X[order] + 9, y[order], 20), X[:200] + 9, y[:200], 20)
    assert selector.best_estimator_.class_count_.sum() == 2580


def test_refused_batches_cost_no_earlier_model_and_no_rows():
    selector, (X, y) = started("bayes"), drawn(1500, seed=1)
    feed(selector, X, 1 - y, 50)
    for start in range(0, 300, 50):
        with pytest.raises(ValueError, match="infinity"):
            selector.partial_fit(X[:2] * np.inf, y[:2])
        selector.partial_fit(X[start : start + 50], 1 - y[start : start + 50])
    assert feed(selector, X[:200], y[:200], 50).best_estimator_.class_count_.sum() > 2000


def test_a_model_comes_back_from_an_outage_beside_a_clock():
    X, y = drawn(6000)
    X, told = np.c_[X, np.arange(6000) / 1e4], y * (np.abs(np.arange(6000) - 2500) > 400)
    selector = OnlineRisingSelector(POOLS["sgd"], batch_size=20, random_state=0)
    assert selector.fit(X[:3000], told[:3000]).score(X[3000:], y[3000:]) > 0.9


def test_four_seasons_all_come_back():
    selector = started("bayes", shares := (0.25,) * 4)
    for seed in range(1, 9):
        X, y = drawn(1000, shares, seed)
        feed(selector, X, (y + seed) % 4, 50)
        assert seed < 4 or selector.best_estimator_.class_count_.sum() > 1500


def test_a_burst_just_after_a_run_of_true_labels():
    selector, (X, y) = feed(started("bayes"), *drawn(4000, seed=3), 20), drawn(600, seed=1)
    feed(feed(selector, X[y == 1][:60], np.ones(60, int), 20), X[:80], y[:80], 20)
    feed(feed(selector, X, 1 - y, 20), X[:60], y[:60], 20)
    assert selector.best_estimator_.class_count_.sum() > 6000


def test_ctrl_c_while_rows_that_waited_are_learned_loses_none(monkeypatch):
    selector, (X, y) = started("bayes"), drawn(600, seed=1)
    feed(selector, X[y == 1], y[y == 1], 20)
    with monkeypatch.context() as patched:
        patched.setattr(GaussianNB, "partial_fit", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            selector.partial_fit(X[y == 0], y[y == 0])
    assert feed(selector, X[:50], y[:50], 50).best_estimator_.class_count_.sum() == 2650


def test_rows_that_wait_can_be_learned_at_any_time_and_may_have_no_weight():
    selector, (X, y) = started("bayes"), drawn(400, seed=1)
    weights = np.arange(2) == 0
    selector.fit_stream(
        [(*each, weights) for each in cut(X[y == 1][:100], [1] * 100, 2)], reset=False
    )
    assert selector.best_estimator_.class_count_.sum() < 2020
    assert selector.fit_stream([], reset=False).best_estimator_.class_count_.sum() == 2050


def test_an_outage_does_not_silence_a_rare_class():
    X, y = drawn(6000, (0.9, 0.1))
    model = SGDClassifier(loss="log_loss", learning_rate="constant", eta0=0.1)
    selector = OnlineRisingSelector([model], scoring="recall", batch_size=20, random_state=0)
    before = selector.fit(X[:3000], y[:3000]).score(X, y)
    assert feed(selector, X[3000:4000], 0 * y[:1000], 20).score(X, y) > before - 0.1
