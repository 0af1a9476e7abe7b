import numpy as np
import pytest
from sklearn.exceptions import FitFailedWarning, UndefinedMetricWarning
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import log_loss, make_scorer, max_error, roc_auc_score

from rising_select import OnlineRisingSelector
from tests.estimators.online.fakes import Recorder, numbered, one_each

BARE_LOG_LOSS = make_scorer(log_loss, greater_is_better=False, response_method="predict_proba")
BARE_AUC = make_scorer(roc_auc_score, response_method="decision_function")


@pytest.mark.parametrize(
    "scoring", ["neg_log_loss", "roc_auc", "f1", "balanced_accuracy", BARE_LOG_LOSS, BARE_AUC]
)
def test_any_scorer_on_batches_of_one_row(blobs, pair, scoring):
    X, y = blobs[0][:140], blobs[1][:140] == 0
    selector = OnlineRisingSelector(pair, scoring=scoring, batch_size=1, random_state=0).fit(X, y)
    assert selector.best_name_ == "strong"
    assert selector.cv_results_["n_units"][1] == 140
    assert np.isfinite(selector.cv_results_["mean_test_score"]).all()


def test_pooled_rows_get_a_whole_opening_within_the_allowance():
    selector = OnlineRisingSelector([Recorder(n) for n in range(4)], scoring="r2", batch_size=4)
    selector.fit(np.arange(324.0)[:, None], np.arange(324) % 2)
    assert np.bincount(selector.history_["candidate"]).min() >= 9


def test_log_loss_needs_no_pooling_when_classes_are_absent(blobs, pair):
    selector = one_each(pair, scoring="neg_log_loss", batch_size=1)
    assert len(selector.fit(blobs[0][:12], blobs[1][:12]).history_["score"]) == 10


def test_pooled_rows_are_scored_by_the_model_from_before_them():
    # A Recorder fails if it is asked about a row that it has learned.
    selector = one_each([Recorder(2), Recorder(1)], scoring="r2", batch_size=1)
    history = selector.fit(np.arange(66.0)[:, None], np.arange(66) % 2).history_
    assert history["batch"].tolist() == [34, 66]
    assert history["score"].tolist() == [-9, -1]


@pytest.mark.parametrize(
    "options", [{}, {"extra_updates": 0}, {"warm_up": 50}, {"train_all": True}]
)
def test_no_learner_is_scored_on_pooled_rows_that_it_has_learned(options):
    pool = [Recorder(2), Recorder(1), Recorder(3)]
    selector = OnlineRisingSelector(pool, scoring="r2", batch_size=4, **options)
    selector.fit(np.arange(400.0)[:, None], np.arange(400) % 2)
    assert selector.cv_results_["status"] == ["running"] * 3
    assert selector.best_index_ == 1


def test_the_default_score_is_weighted_accuracy(blobs, pair):
    X, y = blobs
    weights = np.arange(100.0)
    selector = OnlineRisingSelector([pair["weak"]]).partial_fit(X[:5], y[:5], classes=[0, 1, 2])
    expected = selector.best_estimator_.score(X[200:], y[200:], sample_weight=weights)
    selector.partial_fit(X[200:], y[200:], sample_weight=weights)
    assert selector.running_score_ == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scoring", "expected"),
    [
        (None, -(1 + 3 * 9) / 4),
        ("neg_mean_absolute_error", -(1 + 3 * 3) / 4),
        (make_scorer(max_error, greater_is_better=False), -3),
    ],
)
def test_weights_reach_the_learner_and_a_scorer_that_takes_them(scoring, expected):
    selector = OnlineRisingSelector([Recorder()], scoring=scoring).fit_stream(numbered(1))
    selector.partial_fit([[1], [2]], [1, 3], sample_weight=[1, 3])
    selector.partial_fit([[3]], [9], sample_weight=[0])
    assert selector.history_["score"].tolist() == [expected]
    assert selector.best_estimator_.weights_.tolist() == [1, 3]


def test_a_scorer_that_stays_undefined_warns_and_retires_nobody(blobs, pair):
    selector = OnlineRisingSelector(pair, scoring="roc_auc")
    with pytest.warns(UndefinedMetricWarning, match="no value on 2400 rows") as caught:
        selector.fit_stream([(blobs[0], np.zeros(300))] * 20, classes=[0, 1])
    assert len(caught) == 1
    assert selector.cv_results_["status"] == ["running"] * 2


def test_a_scorer_that_does_not_suit_the_task_is_an_error(blobs, pair):
    with pytest.raises(ValueError, match="Target is multiclass"):
        OnlineRisingSelector(pair, scoring="f1").fit(*blobs)


def test_a_candidate_that_the_scorer_cannot_use_is_retired(blobs, pair):
    selector = OnlineRisingSelector(pair | {"hinge": SGDClassifier()}, scoring="neg_log_loss")
    with pytest.warns(FitFailedWarning, match="'hinge'.*predict_proba"):
        selector.fit(*blobs)
    assert selector.cv_results_["status"] == ["running", "running", "failed"]
