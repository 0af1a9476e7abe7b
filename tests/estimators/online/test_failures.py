import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, SGDClassifier, SGDRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rising_select import OnlineRisingSelector
from tests.estimators.online.fakes import Recorder, cut, numbered


@pytest.mark.parametrize("how", ["fit", "predict", "nan"])
@pytest.mark.parametrize("options", [{}, {"train_all": True}, {"scoring": "neg_max_error"}])
def test_the_leader_fails_and_another_takes_its_batch(how, options):
    pool = {"frail": Recorder(1, fails_after=10, how=how), "sound": Recorder(2)}
    selector = OnlineRisingSelector(pool, **options)
    with pytest.warns(FitFailedWarning, match="'frail'") as caught:
        selector.fit_stream(numbered(30))
    assert len(caught) == 1
    assert selector.best_name_ == "sound"
    assert selector.cv_results_["rank_test_score"].tolist() == [2, 1]
    assert selector.history_["batch"].tolist() == list(range(2 if selector.train_all else 3, 31))
    assert {row for model in selector.estimators_ for row in model.seen_} == set(range(30))


def test_a_failure_while_rows_are_pooled():
    selector = OnlineRisingSelector([Recorder(fails_after=5), Recorder()], scoring="r2")
    with pytest.warns(FitFailedWarning, match="worn out"):
        selector.fit_stream(numbered(40))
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
    selector = OnlineRisingSelector(pair).partial_fit(X, y, classes=[0, 1, 2])
    with pytest.raises(ValueError, match="the first batch had"):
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
    selector = OnlineRisingSelector([Recorder(fails_after=3, how="interrupt"), Recorder(1)])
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
