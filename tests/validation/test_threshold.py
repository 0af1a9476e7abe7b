import pickle

import numpy as np
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB

from rising_select import RisingModelSelector, RisingSearchCV

X, Y = make_classification(900, 6, weights=[0.92], class_sep=0.6, random_state=1)
LABELS = np.where(Y, "alarm", "fine")  # The rarer class sorts first.
VALIDATION = {"X_val": X[800:], "y_val": Y[800:]}


@pytest.mark.parametrize(
    "scoring",
    [
        *(None, "f1", "f1_macro", "balanced_accuracy", "matthews_corrcoef"),
        metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label=0),
    ],
)
@pytest.mark.parametrize(
    "model", [LogisticRegression(), RidgeClassifier()], ids=["proba", "margin"]
)
def test_no_other_threshold_validates_better(scoring, model):
    weights = 1 + np.arange(100) % 3
    selector = RisingModelSelector([model], scoring=scoring, tune_threshold=True, max_units=1)
    selector.fit(X[:800], Y[:800], **VALIDATION, sample_weight_val=weights)
    winner, scorer = selector.best_estimator_, metrics.get_scorer(scoring or "accuracy")
    assert winner.threshold == selector.cv_results_["threshold"][0]
    assert selector.score(X[800:], Y[800:], sample_weight=weights) == pytest.approx(
        selector.best_score_
    )
    inner = winner.estimator_
    cuts = (
        inner.predict_proba(X[800:])[:, 1]
        if hasattr(inner, "predict_proba")
        else inner.decision_function(X[800:])
    )
    for cut in np.sort(cuts)[-30:]:
        score = scorer(winner.set_params(threshold=cut), X[800:], Y[800:], sample_weight=weights)
        assert score <= selector.best_score_ + 1e-12


def test_a_metric_without_a_formula_is_tried_at_some_thresholds():
    def best(scoring, **options):
        selector = RisingModelSelector([GaussianNB()], scoring=scoring, n_slices=1, **options)
        return selector.fit(X[:400], Y[:400], X_val=X[400:], y_val=Y[400:]).best_score_

    f1 = best("f1", tune_threshold=True)
    assert best("jaccard", tune_threshold=True) == pytest.approx(f1 / (2 - f1))
    assert best("jaccard") < f1 / (2 - f1)


def test_folds_share_one_threshold_which_a_checkpoint_keeps(tmp_path):
    options = {"scoring": {"f1": "f1", "own": lambda m, X, y: metrics.f1_score(y, m.predict(X))}}
    options |= {"refit": "f1", "cv": 3, "tune_threshold": True, "checkpoint": tmp_path}
    search = RisingSearchCV(GaussianNB(), {"var_smoothing": [1e-9, 1]}, **options).fit(X, Y)
    results, winner = search.cv_results_, search.best_estimator_
    np.testing.assert_allclose(results["mean_test_f1"], results["mean_test_own"])
    assert type(winner) is FixedThresholdClassifier
    assert b"rising_select" not in pickle.dumps(winner)
    assert clone(winner).fit(X, Y).predict(X).tolist() == search.predict(X).tolist()
    assert clone(search).fit(X, Y).best_estimator_.threshold == winner.threshold
    with pytest.raises(ValueError, match="tune_threshold differs"):
        search.set_params(tune_threshold=False).fit(X, Y)


@pytest.mark.filterwarnings("ignore:The budget ran out")
@pytest.mark.parametrize("ensemble", [False, True])
def test_the_portfolio_tunes_by_itself_and_takes_the_rarer_label(ensemble):
    selector = RisingModelSelector(
        budget=1, scoring="f1", cv=0.4, ensemble=ensemble, random_state=0
    )
    tuned = selector.fit(X[:600], LABELS[:600]).score(X[600:], LABELS[600:])
    assert tuned == metrics.f1_score(LABELS[600:], selector.predict(X[600:]), pos_label="alarm")
    assert "The positive class is 'alarm'" in selector.summary()
    assert "It predicts 'fine' from a threshold" in selector.summary()
    selector.set_params(tune_threshold=False, ensemble=False).fit(X[:600], LABELS[:600])
    assert tuned > selector.score(X[600:], LABELS[600:])


@pytest.mark.filterwarnings("ignore:The budget ran out", "ignore:Precision is ill-defined")
@pytest.mark.parametrize(
    ("estimators", "scoring"),
    [([GaussianNB()], "f1"), (None, "accuracy"), (None, "recall"), (None, "roc_auc")],
)
def test_auto_leaves_the_rest_alone(estimators, scoring):
    selector = RisingModelSelector(estimators, budget=1, scoring=scoring, cv=0.2).fit(X, Y)
    assert not isinstance(selector.best_estimator_, FixedThresholdClassifier)


@pytest.mark.parametrize("scoring", ["f1", "precision", "average_precision", "neg_brier_score"])
def test_string_labels_score_as_their_numbers(scoring):
    def best(y):
        selector = RisingModelSelector([GaussianNB()], scoring=scoring, n_slices=1)
        return selector.fit(X[:600], y[:600], X_val=X[600:], y_val=y[600:]).best_score_

    assert best(LABELS) == pytest.approx(best(Y))


@pytest.mark.parametrize(
    ("asked", "scoring", "y", "message"),
    [
        (True, "roc_auc", Y, "needs a metric on labels"),
        (True, "f1_macro", np.arange(900) % 3, "two classes"),
        ("yes", "f1", Y, "must be True, False or 'auto'"),
    ],
)
def test_a_threshold_that_cannot_be_tuned_is_refused(asked, scoring, y, message):
    with pytest.raises(ValueError, match=message):
        RisingModelSelector([GaussianNB()], scoring=scoring, tune_threshold=asked).fit(X, y)
