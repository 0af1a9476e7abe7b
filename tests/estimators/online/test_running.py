import pickle

import numpy as np
import pytest
from sklearn import metrics
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier

from rising_select import OnlineRisingSelector

RNG = np.random.default_rng(0)
X = RNG.normal(size=(30_000, 2))
IS_RARE = X[:, 0] + RNG.normal(size=len(X)) > 1.5
WORDS, AMOUNTS = np.where(IS_RARE, "yes", "no"), X[:, 0] + RNG.standard_t(4, len(X))
WEIGHTS = RNG.uniform(0, 2, len(X))
F1 = metrics.make_scorer(metrics.f1_score, pos_label="yes")
BRIER = metrics.make_scorer(
    metrics.brier_score_loss,
    greater_is_better=False,
    response_method="predict_proba",
    pos_label="yes",
)


def served(scoring, y):
    """A selector whose predictions never change, and its model."""
    model = (LinearRegression() if y is AMOUNTS else LogisticRegression()).fit(X[:99], y[:99])
    selector = OnlineRisingSelector([FrozenEstimator(model)], scoring=scoring)
    return selector.partial_fit(X[:99], y[:99], classes=np.unique(y)), model


@pytest.mark.parametrize(
    ("scoring", "y"),
    [
        *((each, WORDS) for each in (F1, BRIER, "roc_auc", "neg_log_loss", "matthews_corrcoef")),
        *((each, AMOUNTS) for each in ("r2", "neg_root_mean_squared_error")),
    ],
)
@pytest.mark.parametrize(("size", "is_late"), [(1, False), (7, True), (150, True), (300, False)])
def test_the_running_score_is_that_of_the_rows(scoring, y, size, is_late):
    selector, model = served(scoring, y)
    if is_late:
        selector.predict(X[:300], ids=range(300))
    for rows in np.split(np.argsort(y[:300]), range(size, 300, size)):
        selector.partial_fit(X[rows], y[rows], None, WEIGHTS[rows], ids=rows if is_late else None)
    expected = metrics.get_scorer(scoring)(model, X[:300], y[:300], sample_weight=WEIGHTS[:300])
    assert selector.running_score_ == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scoring", "y", "error"),
    [
        (F1, WORDS, 1e-9),
        (BRIER, WORDS, 1e-9),
        ("roc_auc", WORDS, 0.001),
        ("r2", AMOUNTS, 0.02),
        ("neg_root_mean_squared_error", AMOUNTS, 0.02),
    ],
)
@pytest.mark.filterwarnings("ignore:The scorer had no value")
def test_a_long_stream_is_scored_in_memory_that_does_not_grow(scoring, y, error):
    selector, model = served(scoring, y)
    for rows in np.split(np.argsort(y), 60):
        selector.partial_fit(X[rows], y[rows])
    expected = metrics.get_scorer(scoring)(model, X, y)
    assert selector.running_score_ == pytest.approx(expected, abs=error)
    assert len(pickle.dumps(selector._stream.running)) < 250_000


def test_margins_and_probabilities_are_ranked_on_one_scale():
    pool = [GaussianNB(), SGDClassifier(learning_rate="constant", eta0=0.01)]
    selector = OnlineRisingSelector(pool, scoring="roc_auc", batch_size=50, random_state=0)
    assert selector.fit(X[:3000], IS_RARE[:3000]).running_score_ > 0.8
    assert selector.cv_results_["status"] == ["running"] * 2


def test_rows_of_one_class_have_no_running_auc():
    selector, _ = served("roc_auc", WORDS)
    assert np.isnan(selector.partial_fit(X[IS_RARE][:5], ["yes"] * 5).running_score_)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_several_labels_a_row():
    Y, said = (X[:700] > 0).astype(int), []
    selector = OnlineRisingSelector([MLPClassifier((3,))], scoring="f1_micro", random_state=0)
    selector.partial_fit(X[:5], Y[:5], classes=range(2))
    for rows in np.split(np.arange(700), 100):
        said.extend(selector.predict(X[rows]))
        selector.partial_fit(X[rows], Y[rows])
    assert selector.running_score_ == pytest.approx(metrics.f1_score(Y, said, average="micro"))
    assert len(selector.history_["score"]) == 20


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_prediction_that_failed_costs_only_its_own_rows():
    selector = OnlineRisingSelector([GaussianNB()], scoring="roc_auc").fit(X[:999], WORDS[:999])
    before = selector.running_score_
    selector.predict([[1e200, 0.0]], ids=[0])
    assert selector.partial_fit(X[:1], WORDS[:1], ids=[0]).running_score_ == before > 0.8
