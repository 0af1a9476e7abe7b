"""The stated noise, against the spread over many other sets of validation rows."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge, SGDClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rising_select import RisingModelSelector
from rising_select.validation import _validation

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
N = 600
RARE = make_classification(32 * N, 6, n_informative=4, weights=[0.9], flip_y=0.02, random_state=0)
THREE = make_classification(32 * N, 6, n_informative=4, n_classes=3, random_state=0)
NUMBERS = make_friedman1(32 * N, noise=1, random_state=0)
CLASSIFIERS = [LinearDiscriminantAnalysis(), GaussianNB()]


def stated_over_real(scoring, X, y, candidates, **params):
    selector = RisingModelSelector(candidates, scoring=scoring, n_slices=1, random_state=0)
    selector.fit(X[:N], y[:N], X_val=X[N : 2 * N], y_val=y[N : 2 * N], **params)
    models, scorer = [clone(each).fit(X[:N], y[:N]) for each in candidates], get_scorer(scoring)
    sets = np.split(np.arange(2 * N, len(y)), 30)
    leads = [np.subtract(*(scorer(m, X[rows], y[rows]) for m in models)) for rows in sets]
    return selector.cv_results_["noise"].max() / np.std(leads)


@pytest.mark.parametrize(
    ("scoring", "data"),
    [
        *((each, RARE) for each in ("average_precision", "roc_auc", "balanced_accuracy")),
        *((each, THREE) for each in ("accuracy", "neg_log_loss", "f1_macro", "roc_auc_ovr")),
        *((each, NUMBERS) for each in ("r2", "neg_median_absolute_error")),
    ],
)
def test_it_is_that_of_the_metric(scoring, data):
    X, y = data
    if data is THREE:
        y = np.array(["c", "a", "b"])[y]
    candidates = [Ridge(), DecisionTreeRegressor(max_depth=4)] if data is NUMBERS else CLASSIFIERS
    assert 0.55 < stated_over_real(scoring, X, y, candidates) < 1.8


def test_a_sample_of_many_rows_is_scaled_to_all(monkeypatch):
    monkeypatch.setattr(_validation, "_MOST_SAMPLED_ROWS", N // 6)
    assert 0.55 < stated_over_real("accuracy", *THREE, CLASSIFIERS) < 1.8


@pytest.mark.parametrize("cv", [None, 3])
def test_copies_of_a_row_in_one_group_add_no_certainty(cv):
    X, y = (part[:N] for part in THREE)
    selector = RisingModelSelector(CLASSIFIERS, cv=cv, n_slices=1, random_state=0)
    once = selector.fit(X, y, groups=np.arange(N)).cv_results_["noise"].max()
    rows = np.repeat(np.arange(N), 9)
    assert selector.fit(X[rows], y[rows], groups=rows).cv_results_["noise"].max() > 0.6 * once


def test_the_summary_names_those_that_cannot_be_told_apart():
    candidates = {"a": GaussianNB(), "b": GaussianNB(var_smoothing=0.01), "c": DummyClassifier()}
    selector = RisingModelSelector(candidates, random_state=0).fit(*(part[:N] for part in THREE))
    assert selector.cv_results_["within_noise"].tolist() == [True, True, False]
    assert f"told apart from the winner: {'ba'[selector.best_index_]}." in selector.summary()


def test_a_far_rival_has_its_own_noise():
    X, y = (part[:N] for part in THREE)
    candidates = [*CLASSIFIERS, DummyClassifier(), DecisionTreeClassifier()]
    selector = RisingModelSelector(candidates, scoring="neg_log_loss", random_state=0)
    noise = selector.fit(X, y).cv_results_["noise"]
    assert noise[3] > 5 * noise[:3].max()


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_groups_need_not_be_sortable():
    X, y = (part[:N] for part in THREE)
    selector = RisingModelSelector(CLASSIFIERS, cv=KFold(2), n_slices=1)
    selector.fit(X, y, groups=np.resize(np.array(["a", None, 3, *range(9)], object), N))
    assert selector.cv_results_["noise"].max() > 0


def test_an_opaque_scorer_has_only_its_folds_to_go_by():
    X, y = (part[:N] for part in THREE)
    selector = RisingModelSelector(CLASSIFIERS, scoring=lambda m, X, y: m.score(X, y))
    assert "cannot be judged" in selector.set_params(random_state=0).fit(X, y).summary()
    results = selector.set_params(cv=4).fit(X, y).cv_results_
    leads = [np.subtract(*results[f"split{fold}_test_score"]) for fold in range(4)]
    assert results["noise"].max() == pytest.approx(np.std(leads, ddof=1) / 2)


@pytest.mark.parametrize("how", ["checkpoint", "warm_start"])
def test_it_survives_a_resume(how, tmp_path):
    X, y = (part[:N] for part in THREE)
    candidates = [*CLASSIFIERS, SGDClassifier(max_iter=9)]
    whole = RisingModelSelector(candidates, budget=30, scheduler="round-robin", random_state=0)
    parted = clone(whole).set_params(**{how: tmp_path if how == "checkpoint" else True})
    parted.set_params(budget=14).fit(X, y).set_params(budget=30).fit(X, y)
    expected = whole.fit(X, y).cv_results_
    for column in ("noise", "within_noise", "model_size"):
        np.testing.assert_array_equal(parted.cv_results_[column], expected[column])
