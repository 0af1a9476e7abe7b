import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import get_scorer_names, roc_auc_score
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB

from rising_select import RisingModelSelector

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:The least populated"
)
X, y = make_classification(200, 6, n_informative=4, n_classes=3, random_state=0)
METRICS = {
    *("roc_auc_ovr", "roc_auc_ovo", "roc_auc_ovr_weighted", "roc_auc_ovo_weighted"),
    *("neg_log_loss", "average_precision", "top_k_accuracy", "d2_log_loss_score"),
}
if "d2_brier_score" in get_scorer_names():  # Older versions have none for several classes.
    METRICS |= {"neg_brier_score", "d2_brier_score"}


def with_rare(n_rows, *, binary=False):
    labels = np.array(list("aaa" if binary else "acd"))[y]
    labels[:n_rows] = "b"
    return labels


def race(labels, scoring, **options):
    candidates = [LogisticRegression(max_iter=9), GaussianNB()]
    selector = RisingModelSelector(candidates, scoring=scoring, error_score="raise", **options)
    return selector.set_params(random_state=0).fit(X, labels)


@pytest.mark.parametrize("options", [{}, {"cv": KFold(3)}, {"ensemble": True}])
@pytest.mark.parametrize("scoring", sorted(METRICS & set(get_scorer_names())))
def test_a_class_that_a_fold_lacks_fails_no_candidate(scoring, options):
    assert np.isfinite(race(with_rare(2), scoring, **options).cv_results_["mean_test_score"]).all()


@pytest.mark.parametrize("scoring", ["top_k_accuracy", "average_precision"])
def test_decision_functions_too(scoring):
    selector = RisingModelSelector([RidgeClassifier()], scoring=scoring, cv=KFold(3))
    assert selector.fit(X, with_rare(2)).best_score_ > 0.5


def test_auc_is_the_mean_over_the_classes_that_are_there():
    labels = with_rare(1)
    selector = RisingModelSelector([GaussianNB()], scoring="roc_auc_ovr")
    selector.fit(X[:150], labels[:150], X_val=X[150:], y_val=labels[150:])
    chances = selector.predict_proba(X[150:])
    each = [roc_auc_score(labels[150:] == c, chances[:, "abcd".index(c)]) for c in "acd"]
    assert selector.best_score_ == pytest.approx(np.mean(each))


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision"])
def test_a_holdout_takes_one_of_two_positive_rows(scoring):
    scores = race(with_rare(2, binary=True), scoring).history_["score"]
    assert scores.min() > 0
    assert len(set(scores)) > 1


def test_folds_without_a_positive_row_are_left_out():
    with pytest.warns(UserWarning, match="2 of the 5 folds are left out"):
        assert race(with_rare(3, binary=True), "roc_auc", cv=5).n_splits_ == 3


def test_a_single_positive_row_is_trained_on_and_the_user_is_told():
    with pytest.warns(UserWarning, match="single class.*arbitrary"):
        assert race(with_rare(1, binary=True), "roc_auc").classes_.tolist() == ["a", "b"]
