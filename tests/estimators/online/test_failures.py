from contextlib import nullcontext, suppress
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from river.neighbors import KNNClassifier, LazySearch
from sklearn.exceptions import FitFailedWarning
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, SGDClassifier, SGDRegressor
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from rising_select import OnlineRisingSelector, Race
from tests.estimators.online.fakes import Recorder, cut, flipping, numbered, one_each


@pytest.mark.parametrize("how", ["fit", "predict", "nan"])
@pytest.mark.parametrize("options", [{}, {"train_all": True}, {"scoring": "neg_max_error"}])
def test_the_leader_fails_and_another_takes_its_batch(how, options):
    pool = {"frail": Recorder(1, fails_after=10, how=how), "sound": Recorder(2)}
    selector = OnlineRisingSelector(pool, **options)
    with pytest.warns(FitFailedWarning, match="retired:\n- 'frail'") as caught:
        selector.fit_stream(numbered(30))
    assert len(caught) == 1
    assert selector.best_name_ == "sound"
    assert selector.cv_results_["rank_test_score"].tolist() == [2, 1]
    assert {row for model in selector.estimators_ for row in model.seen_} == set(range(30))


def with_a_tolerant_weakling(**options):
    imputer = FrozenEstimator(SimpleImputer().fit(np.zeros((1, 3))))
    weak = make_pipeline(imputer, BernoulliNB(binarize=1.0))
    pool = {"sgd": SGDClassifier(), "bayes": GaussianNB(), "weak": weak}
    return OnlineRisingSelector(pool, random_state=0, **options)


@pytest.mark.parametrize("bad", [[0], [1], [40], [59], range(30, 40)], ids=str)
@pytest.mark.parametrize(
    "options", [{}, {"extra_updates": 0}, {"train_all": True}, {"scoring": "f1"}], ids=str
)
@pytest.mark.filterwarnings("ignore:These candidates could not take")
def test_missing_cells_retire_nobody(bad, options):
    batches = flipping(60)
    for number in bad:
        batches[number][0][3, 1] = np.nan
    selector = with_a_tolerant_weakling(**options).fit_stream(batches)
    assert selector.best_name_ != "weak"
    assert selector.score(*flipping(1, rows=500, seed=1)[0]) > 0.9
    assert selector.cv_results_["status"] == ["running"] * 3
    assert selector.n_batches_ == 60


def test_while_bad_batches_last_a_learner_that_takes_them_serves():
    batches = flipping(90)
    for X, _ in batches[20:]:
        X[0, 0] = np.nan
    selector = with_a_tolerant_weakling(train_all=True)
    with pytest.warns(FitFailedWarning, match="could not take batch") as caught:
        selector.fit_stream(batches)
    assert selector.best_name_ == "weak"
    assert selector.cv_results_["status"] == ["failed", "failed", "running"]
    assert len(caught) == 2  # at the first and the tenth
    assert selector.cv_results_["n_skipped"].tolist() == [10, 10, 0]
    assert "NaN" in selector.summary()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_batch_that_overflows_a_learner_leaves_it_as_it_was():
    selector = OnlineRisingSelector(
        [SGDClassifier(), BernoulliNB(binarize=1.0)], train_all=True, random_state=0
    )
    before = selector.fit_stream(flipping(30)).best_estimator_.coef_.copy()
    X, y = flipping(1, lambda batch: 0.5, seed=1)[0]
    with pytest.warns(FitFailedWarning, match="could not take batch 31.*\n.*overflow"):
        selector.partial_fit(np.sign(X) * 1e308, y)
    np.testing.assert_array_equal(selector.best_estimator_.coef_, before)


def sloped(n_batches):
    rng = np.random.default_rng(0)
    return [(X, X @ [3, -2] + rng.normal(0, 0.1, 16)) for X in rng.normal(size=(n_batches, 16, 2))]


@pytest.mark.parametrize("part", [0, 1], ids=["X", "y"])
@pytest.mark.parametrize(
    ("place", "extra_updates"), [(1, "auto"), (7, "auto"), (60, "auto"), (60, 0)]
)
def test_a_learner_that_a_wild_cell_spoils_goes_back_to_before_it(place, part, extra_updates):
    batches = sloped(100)
    batches[place][part].flat[0] = 999_999
    pool = [SGDRegressor(), SGDRegressor(loss="huber", eta0=1e-3)]
    selector = OnlineRisingSelector(pool, extra_updates=extra_updates, random_state=0)
    assert selector.fit_stream(batches).score(*sloped(101)[-1]) > 0.98


def test_a_restarted_learner_is_rid_of_the_scores_of_the_spoiled_one():
    batches = sloped(200)
    batches[100][0][0] = 500  # too small to count as wild, and large enough to do harm
    pool = [SGDRegressor(), SGDRegressor(loss="huber", eta0=1e-3)]
    selector = OnlineRisingSelector(pool, random_state=0).fit_stream(batches)
    assert (selector.best_index_, selector.cv_results_["n_restarts"][0]) == (0, 1)
    assert selector.best_score_ > -0.5


@pytest.mark.parametrize("options", [{"scoring": "f1"}, {"train_all": True}])
@pytest.mark.parametrize("cell", [np.nan, "n/a"])
@pytest.mark.filterwarnings("ignore:These candidates could not take")
def test_a_learner_that_is_not_scored_on_a_bad_batch_is_not_spoiled_by_it(options, cell):
    neighbours = KNNClassifier(engine=LazySearch(window_size=50))
    pool = [make_pipeline(MinMaxScaler(), GaussianNB()), neighbours, GaussianNB()]
    selector = OnlineRisingSelector(pool, **options)
    for number, (X, y) in enumerate(flipping(40, rows=4)):
        table = pd.DataFrame(X, columns=[*"abc"])
        with suppress(ValueError) if number == 21 else nullcontext():
            selector.partial_fit(table.assign(a=cell) if number == 21 else table, y, [False, True])
    assert selector.cv_results_["status"] == ["running"] * 3


def test_ctrl_c_while_the_race_is_told_leaves_no_ask_open(monkeypatch):
    selector = OnlineRisingSelector([Recorder(1), Recorder(2)]).fit_stream(numbered(5))
    with monkeypatch.context() as patched:
        patched.setattr(Race, "tell", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            selector.fit_stream(numbered(6, 5), reset=False)
    assert selector.fit_stream(numbered(9, 6), reset=False).n_updates_ == 18


def test_a_failure_while_rows_are_pooled():
    selector = one_each([Recorder(fails_after=5), Recorder()], scoring="r2")
    with pytest.warns(FitFailedWarning, match="worn out"):
        selector.fit_stream([(X, X[0] % 2) for X, _ in numbered(40)])
    assert selector.history_["candidate"].tolist() == [1]
    assert selector.estimators_[1].seen_ == [1, *range(6, 40)]


def test_bad_settings_show_at_the_first_batch(blobs):
    selector = OnlineRisingSelector({"bad": SGDClassifier(alpha=-1), "good": GaussianNB()})
    with pytest.warns(FitFailedWarning, match="batch 1 .*\n- 'bad'.*alpha"):
        selector.partial_fit(*blobs, classes=[0, 1, 2])
    assert selector.score(*blobs) > 0.9


def test_when_the_last_one_fails_the_error_says_why():
    selector = OnlineRisingSelector({"frail": Recorder(fails_after=3)})
    with pytest.raises(ValueError, match="'frail': RuntimeError: worn out"):
        selector.fit_stream(numbered(9))
    assert selector.n_batches_ == 3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X * np.nan, y), "NaN"),
        (lambda X, y: (X[:, :2], y), "2 features"),
        (lambda X, y: (X[:, :2].tolist(), y), "2 features"),
        (lambda X, y: (X[:0], y[:0]), "0 samples"),
        (lambda X, y: (X, y[1:]), "inconsistent numbers"),
        (lambda X, y: (X, y + 7), "not among the classes"),
        (lambda X, y: (X, y * np.nan), "NaN"),
        (lambda X, y: (X, None), "requires y"),
    ],
)
@pytest.mark.parametrize(
    ("place", "options"), [(0, {}), (1, {"train_all": True}), (4, {"scoring": "f1_macro"})]
)
def test_a_bad_batch_is_refused_and_leaves_no_trace(blobs, spoil, message, place, options):
    if place == 0 and message == "2 features":
        message = None
    pool = [make_pipeline(StandardScaler(), SGDClassifier()), SGDClassifier()]
    batches = cut(blobs[0][:100], blobs[1][:100], 10)
    clean = OnlineRisingSelector(pool, random_state=0, **options).fit_stream(batches)
    selector = OnlineRisingSelector(pool, random_state=0, **options)
    for number, batch in enumerate(batches):
        if number == place and message:
            with pytest.raises(ValueError, match=message):
                selector.partial_fit(*spoil(*batch), classes=[0, 1, 2])
        selector.partial_fit(*batch, classes=[0, 1, 2])
    np.testing.assert_equal(selector.history_, clean.history_)
    np.testing.assert_equal(selector.decision_function(blobs[0]), clean.decision_function(blobs[0]))


def test_an_untrained_learner_is_not_given_the_wrong_columns(blobs, pair):
    X, y = pd.DataFrame(blobs[0], columns=[*"abcd"]), blobs[1]
    selector = one_each(pair).partial_fit(X, y, classes=[0, 1, 2])
    with pytest.raises(ValueError, match="the first table had"):
        selector.partial_fit(X[[*"dcba"]], y)
    assert selector.cv_results_["status"] == ["running", "untried"]


def test_a_serving_learner_that_cannot_predict_is_retired_out_of_turn():
    pool = {"frail": Recorder(1, fails_after=2, how="predict"), "sound": Recorder(2)}
    selector = OnlineRisingSelector(pool, scheduler="round-robin", budget=9)
    with pytest.warns(FitFailedWarning, match="batch 4 .*\n- 'frail'"):
        selector.fit_stream(numbered(4))
    assert selector.predict([[9]]).tolist() == [2]


def test_a_refused_fit_keeps_the_earlier_one(blobs, pair):
    selector = OnlineRisingSelector(pair).fit(*blobs)
    with pytest.raises(ValueError, match="NaN"):
        selector.fit(blobs[0] * np.nan, blobs[1])
    assert selector.n_batches_ == 38


def test_ctrl_c_leaves_a_stream_that_goes_on():
    selector = one_each([Recorder(fails_after=3, how="interrupt"), Recorder(1)])
    with pytest.raises(KeyboardInterrupt):
        selector.fit_stream(numbered(20))
    selector.fit_stream(numbered(20, selector.n_batches_), reset=False)
    assert selector.cv_results_["n_units"].tolist() == [16, 4]


@pytest.mark.filterwarnings("ignore:Training interrupted")
def test_ctrl_c_inside_a_network_is_not_swallowed(monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    selector = OnlineRisingSelector([MLPRegressor()]).fit_stream(numbered(2))
    monkeypatch.setattr(MLPRegressor, "_backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        selector.fit_stream(numbered(4, 2), reset=False)


def test_classes_are_given_first_and_never_change(blobs, pair):
    selector = OnlineRisingSelector(pair)
    with pytest.raises(ValueError, match="classes must be passed"):
        selector.partial_fit(*blobs)
    selector.partial_fit(*blobs, classes=[0, 1, 2])
    with pytest.raises(ValueError, match="differs from the classes"):
        selector.partial_fit(*blobs, classes=[0, 1, 2, 3])


def test_a_class_that_comes_late(blobs, pair):
    X, y = blobs
    batches = [(X, y % 2)] * 4 + [(X, y)]
    selector = OnlineRisingSelector(pair)
    with pytest.raises(ValueError, match=r"labels \[2\].*classes="):
        selector.fit_stream(iter(batches))
    assert selector.n_batches_ == 4
    assert selector.fit_stream(iter(batches), classes={0, 1, 2}).n_batches_ == 5
    assert selector.fit_stream(batches).classes_.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimators": []}, "empty"),
        ({"estimators": [LogisticRegression()]}, "'logisticregression'.*no partial_fit"),
        ({"estimators": [GaussianNB(), SGDRegressor()]}, "one kind at a time"),
        ({"scheduler": "best"}, "Unknown scheduler"),
        ({"scoring": "good"}, "Unknown scoring"),
        ({"scoring": ["accuracy", "f1"]}, "one scorer"),
        ({"train_all": "yes"}, "train_all"),
        ({"warm_up": -1}, "warm_up"),
        ({"batch_size": 0.5}, "batch_size"),
        ({"extra_updates": 0.5}, "extra_updates"),
        ({"detect_changes": "auto"}, "detect_changes"),
        ({"max_waiting": 0}, "max_waiting"),
        ({"budget": 0}, "budget"),
        ({"max_history": -1}, "max_history"),
    ],
)
def test_bad_arguments(blobs, options, message):
    with pytest.raises(ValueError, match=message):
        OnlineRisingSelector(**{"estimators": [GaussianNB()], **options}).fit(*blobs)


@pytest.mark.parametrize(
    ("batches", "target", "message"),
    [
        ([], None, "nothing to learn"),
        (np.zeros((3, 2)), None, "iterable of batches"),
        ([1, 2], None, "must be \\(X, y\\)"),
        ([pd.DataFrame({"a": [1], "b": [1]})], None, "target="),
        ([pd.DataFrame({"a": [1], "b": [1]})], "c", r"columns \['a', 'b'\]"),
    ],
)
def test_bad_streams(batches, target, message):
    with pytest.raises(ValueError, match=message):
        OnlineRisingSelector([GaussianNB()]).fit_stream(batches, target=target)
