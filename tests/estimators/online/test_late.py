import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import SGDClassifier, SGDRegressor
from sklearn.metrics import f1_score, log_loss, roc_auc_score
from sklearn.naive_bayes import GaussianNB

from rising_select import OnlineRisingSelector
from tests.estimators.online.fakes import flipping

POOL = [GaussianNB(), SGDClassifier(loss="log_loss", learning_rate="constant", eta0=0.1)]
X, Y = flipping(1, lambda batch: 0.1, rows=400)[0]


def started(pool=POOL, **options):
    selector = OnlineRisingSelector(pool, random_state=0, **options)
    return selector.partial_fit(X[:5], Y[:5], classes=[False, True])


def test_the_running_score_is_that_of_the_predictions_as_they_were_made():
    batches, delay = flipping(80, lambda batch: batch >= 40), 10
    selector, right = OnlineRisingSelector(POOL, random_state=0), []
    for now, (X, y) in enumerate(batches):
        if now >= delay:
            ids = [(now - delay, row) for row in range(20)]
            selector.partial_fit(*batches[now - delay], classes=[False, True], ids=ids)
            right.append(selector.predict(X, ids=[(now, row) for row in range(20)]) == y)
            selector = pickle.loads(pickle.dumps(selector))
    assert selector.running_score_ == pytest.approx(np.mean(right[:-delay]))
    assert selector.n_waiting_ == delay * 20
    assert selector.changes_["batch"].tolist() == [43]
    assert "Waiting for a label: 200 predictions." in selector.summary()


def test_labels_come_in_any_order_and_grouping():
    selector, names = started(), pd.Index([f"order-{row}" for row in range(400)])
    predicted = selector.predict(X, ids=names)
    for rows in np.array_split(np.random.default_rng(0).permutation(400), 17):
        selector.partial_fit(X[rows], Y[rows], ids=names[rows].to_numpy(str))
    assert selector.running_score_ == pytest.approx(np.mean(predicted == Y))
    assert selector.score(X, Y) > selector.running_score_
    assert selector.n_waiting_ == 0


@pytest.mark.parametrize(
    ("scoring", "metric"),
    [
        ("neg_log_loss", lambda y, chances: -log_loss(y, chances)),
        ("roc_auc", roc_auc_score),
        ("f1", lambda y, chances: f1_score(y, chances > 0.5)),
    ],
)
def test_any_scorer_reads_the_stored_answers(scoring, metric):
    selector = started(scoring=scoring)
    chances = selector.predict_proba(X[32:64], ids=range(32))[:, 1]
    for row in range(32):
        selector.partial_fit(X[[32 + row]], Y[[32 + row]], ids=[row])
    assert selector.running_score_ == pytest.approx(metric(Y[32:64], chances))


def test_a_regressor_with_weights():
    selector = OnlineRisingSelector([SGDRegressor()]).partial_fit(X[:5], X[:5, 0])
    errors = selector.predict(X[5:7], ids=[5, 6]) - X[5:7, 0]
    selector.partial_fit(X[7:], X[7:, 0], ids=range(7, 400))
    assert np.isnan(selector.running_score_)  # nothing was predicted for those
    selector.partial_fit(X[5:7], X[5:7, 0], sample_weight=[1, 3], ids=[5, 6])
    assert selector.running_score_ == pytest.approx(-np.average(errors**2, weights=[1, 3]))


def test_the_oldest_predictions_make_room():
    selector = started(max_waiting=30)
    with pytest.warns(UserWarning, match="Over 30 predictions wait"):
        predicted = selector.predict(X[:50], ids=range(50))
    selector.partial_fit(X[:50], Y[:50], ids=range(50))
    assert selector.running_score_ == pytest.approx(np.mean(predicted[20:] == Y[20:50]))


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([0], "2 rows, but ids has 1"),
        ([0, 0], "repeated or missing"),
        ([0, np.nan], "repeated or missing"),
        ([0, pd.NA], "repeated or missing"),
        (["0", "1"], "can never match"),
        (pd.date_range("2020", periods=2), "can never match"),
        ([[0], [1]], "numbers, strings or tuples"),
        ("01", "one id for each row"),
    ],
)
def test_bad_ids_lose_nothing(ids, message):
    selector = started()
    selector.predict(X[:2], ids=[0, 1])
    with pytest.raises(ValueError, match=message):
        selector.partial_fit(X[:2], Y[:2], ids=ids)
    assert (selector.n_batches_, selector.n_waiting_) == (1, 2)


def test_predictions_outlast_a_refused_batch():
    selector = started()
    selector.predict(X[:2], ids=[0, 1])
    with pytest.raises(ValueError, match="NaN"):
        selector.partial_fit(X[:2] * np.nan, Y[:2], ids=[0, 1])
    assert selector.n_waiting_ == 2


def test_a_scorer_that_looks_inside_the_model_says_so():
    selector = started([GaussianNB()], scoring=lambda model, X, y: model.theta_.sum())
    selector.predict(X[:2], ids=[0, 1])
    selector.partial_fit(X[:2], Y[:2], ids=[0, 1])
    with pytest.warns(UserWarning, match="could not use the stored predictions.*theta_"):
        assert np.isnan(selector.running_score_)
