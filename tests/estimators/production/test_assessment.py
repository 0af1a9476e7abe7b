"""What a selector says of its own model, checked on rows that it never saw."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import ExtraTreeClassifier

from rising_select import RisingModelSelector, RisingSearchCV, make_portfolio

pytestmark = pytest.mark.filterwarnings("ignore:The budget ran out", "ignore:.*still improving")
RNG, N = np.random.default_rng(0), 4000
X = RNG.normal(size=(N, 3))
AMOUNTS = X[:, 0] + np.exp(X[:, 1]) * RNG.normal(size=N) / 2
CLASSES = np.where(AMOUNTS > 0.8, "high", "low")


def fit(candidates, X, y, **options):
    return RisingModelSelector(candidates, **{"n_slices": 1, "random_state": 0} | options).fit(X, y)


def test_on_noise_the_best_of_many_is_expected_to_be_no_better_than_chance():
    searches = []
    for seed in range(30):
        space = {"random_state": range(25)}
        search = RisingSearchCV(ExtraTreeClassifier(), space, n_candidates=25, n_slices=1)
        search.set_params(scoring="roc_auc", random_state=seed)
        searches.append(search.fit(X[:400], RNG.integers(0, 2, 400)))
    assert np.mean([each.best_score_ for each in searches]) > 0.58
    assert np.mean([each.expected_score_.value for each in searches]) == pytest.approx(
        0.5, abs=0.03
    )
    assert sum("nothing was learnt" in each.summary() for each in searches) >= 27


def test_a_real_model_is_expected_to_score_what_it_does():
    selector = fit([LogisticRegression(), DummyClassifier()], X[:1000], CLASSES[:1000], cv=5)
    value, low, high = selector.expected_score_
    assert selector.baseline_score_ < low < selector.score(X[1000:], CLASSES[1000:]) < high
    assert (value, high - low) == pytest.approx((selector.best_score_, 0.04), abs=0.01)
    first, second = selector.summary().splitlines()[:2]
    assert first.startswith("Expected accuracy")
    assert f"{value:.4f}" in first
    assert f"{selector.baseline_score_:.4f}, so the model has learnt something" in second
    assert first in selector._repr_html_()


def test_a_perfect_score_on_few_rows_is_doubted():
    selector = fit([LogisticRegression()], *(each[:100] for each in load_iris(return_X_y=True)))
    value, low, high = selector.expected_score_
    assert (value, high) == (1, 1)
    assert 0.8 < low < 0.95


@pytest.mark.parametrize(
    ("scoring", "dummy"),
    [
        ("accuracy", DummyClassifier()),
        ("neg_log_loss", DummyClassifier()),
        ("roc_auc", DummyClassifier()),
        ("f1", DummyClassifier(strategy="constant", constant=True)),
        ("r2", DummyRegressor()),
        ("neg_mean_absolute_error", DummyRegressor(strategy="median")),
        (
            metrics.make_scorer(metrics.mean_pinball_loss, alpha=0.9, greater_is_better=False),
            DummyRegressor(strategy="quantile", quantile=0.9),
        ),
    ],
)
def test_the_baseline_is_the_best_constant(scoring, dummy):
    classifies = isinstance(dummy, DummyClassifier)
    y, model = (AMOUNTS > 0.8, LogisticRegression()) if classifies else (AMOUNTS, Ridge())
    selector = RisingModelSelector([model], scoring=scoring)
    selector.fit(X[:100], y[:100], X_val=X[100:], y_val=y[100:])
    expected = metrics.get_scorer(scoring)(dummy.fit(X[100:], y[100:]), X[100:], y[100:])
    assert selector.baseline_score_ == pytest.approx(expected, rel=1e-4, abs=1e-9)


def test_without_labels_there_is_no_baseline():
    selector = fit([KMeans(2, n_init=1)], X[:200], None)
    assert np.isnan(selector.baseline_score_)
    assert "baseline" not in selector.summary()


@pytest.mark.parametrize(
    ("model", "y", "scoring", "method"),
    [
        (Ridge(), AMOUNTS, None, "predict"),
        (Ridge(), AMOUNTS, lambda model, X, y: model.score(X, y), "predict"),
        (LogisticRegression(), CLASSES, None, "predict"),
        (LogisticRegression(), CLASSES, "neg_log_loss", "predict_proba"),
    ],
)
def test_out_of_fold_predictions_are_scikit_learns(model, y, scoring, method):
    cv = KFold(3, shuffle=True, random_state=0)
    found = fit([model], X, y, cv=cv, scoring=scoring).out_of_fold_
    assert found["row"].tolist() == list(range(N))
    expected = cross_val_predict(model, X, y, cv=cv, method=method)
    assert found[method].tolist() == pytest.approx(expected, abs=1e-6)


def test_the_ensembles_predictions_name_the_users_rows():
    table, y = pd.DataFrame(X[:300].copy()), pd.Series(CLASSES[:300].copy())
    table.iloc[[0, 7]], y.iloc[[0, 7]] = np.nan, None
    selector = fit(None, table, y, budget=3, cv=0.5, n_slices=16)
    found = selector.out_of_fold_
    assert not {0, 7} & set(found["row"])
    assert np.mean(found["predict"] == y[found["row"]]) == selector._ensemble_score > 0.75
    assert (selector.classes_[found["predict_proba"].argmax(axis=1)] == found["predict"]).all()


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.DataFrame, "portfolio"])
def test_intervals_cover_and_follow_the_noise(form):
    candidates, rows = [Ridge()], X
    if form == "portfolio":
        candidates, rows = None, pd.DataFrame(X[:, ::2]).assign(b=X[:, 1].round().astype(str))
        rows["b"] = "grade " + rows["b"].str.replace("-", "minus ")
    else:
        rows = form(X)
    selector = fit(candidates, rows[:2000], AMOUNTS[:2000], cv=3, budget=2)
    for coverage in (0.5, 0.9):
        low, high = selector.predict_interval(rows[2000:], coverage=coverage).T
        is_inside = (low <= AMOUNTS[2000:]) & (AMOUNTS[2000:] <= high)
        assert is_inside.mean() == pytest.approx(coverage, abs=0.05)
    widths, noise = high - low, X[2000:, 1]
    assert widths[noise > 1].mean() > 3 * widths[noise < -1].mean()
    assert selector.predict_interval(rows[2000:2001])[0] == pytest.approx([low[0], high[0]])


def test_intervals_of_amounts_stay_above_zero_and_follow_the_weights():
    y, is_light = np.abs(AMOUNTS), X[:, 2] > 0
    selector = RisingModelSelector([Ridge()], cv=3, random_state=0)
    selector.fit(X, y + 100 * is_light, sample_weight=1.0 - is_light)
    low, high = selector.predict_interval(X).T
    assert low.min() == 0
    assert high.max() < 50


@pytest.mark.parametrize(
    ("y", "coverage", "message"),
    [
        *((AMOUNTS, each, "coverage must be a share") for each in (90, 0, 1, "0.9", np.nan)),
        (AMOUNTS, 0.999, "more than the 20 validation rows"),
        (X[:, :2], 0.9, "one quantity"),
    ],
)
def test_an_interval_that_cannot_be_given_is_refused(y, coverage, message):
    with pytest.raises(ValueError, match=message):
        fit([Ridge()], X[:100], y[:100]).predict_interval(X, coverage)


def test_a_classifier_offers_no_interval():
    assert not hasattr(fit([LogisticRegression()], X, CLASSES), "predict_interval")


@pytest.mark.parametrize("kind", ["own", "quantities", "labels"])
@pytest.mark.parametrize("cv", [0.3, 3])
def test_an_ensemble_of_several_outputs(kind, cv):
    y = np.column_stack([X[:, 0], 1000 * np.abs(X[:, 1])]) + RNG.normal(size=(N, 2)) / 3
    y = (y > [0, 700]).astype(int) if kind == "labels" else y
    candidates = [Ridge(), KNeighborsRegressor()] if kind == "own" else None
    selector = fit(candidates, X[:400], y[:400], budget=12, cv=cv, ensemble=True, n_slices=32)
    assert selector.predict(X).shape == y.shape
    assert selector.score(X[400:], y[400:]) > 0.75
    assert selector.out_of_fold_["predict"].shape[1] == 2
    members, weights = selector.ensemble_.estimators_, selector.cv_results_["weight"]
    if kind != "labels":
        shares = -np.sort(-weights[weights > 0])
        expected = np.average([each.predict(X) for each in members], axis=0, weights=shares)
        np.testing.assert_allclose(selector.predict(X), expected, atol=1e-3)
    if kind != "own":
        assert clone(selector.ensemble_).fit(X[:400], y[:400]).score(X, y) > 0.75


@pytest.mark.parametrize("tie", ["groups", "repeats"])
def test_intervals_cover_where_validation_rows_are_tied(tie):
    if tie == "groups":
        groups = np.arange(N) // 20
        rows = RNG.normal(size=(N // 20, 3))[groups] + X / 100
        y, cv, params = RNG.normal(size=N // 20)[groups], GroupKFold(5), {"groups": groups}
    else:
        rows, y, cv, params = X[:300], RNG.normal(size=300), RepeatedKFold(random_state=0), {}
    selector = RisingModelSelector([Ridge()], cv=cv, n_slices=1).fit(rows, y, **params)
    low, high = selector.predict_interval(RNG.normal(size=(N, 3))).T
    assert np.mean(stats.norm.cdf(high) - stats.norm.cdf(low)) > 0.84


@pytest.mark.parametrize(
    "options", [{"scoring": "f1_macro"}, {"scoring": "balanced_accuracy", "tune_threshold": True}]
)
def test_neither_guessing_nor_a_lucky_threshold_counts_as_learning(options):
    fits = (
        fit([LogisticRegression()], X[:300], RNG.random(300) < 0.5, **options) for _ in range(20)
    )
    assert sum("nothing was learnt" in each.summary() for each in fits) >= 17


def test_a_perfect_baseline_gives_no_verdict():
    assert "learnt" not in fit([LogisticRegression()], X, AMOUNTS > 0, scoring="recall").summary()


class Unusual(Ridge):
    def __init__(self, respond=None):
        super().__init__()
        self.respond = respond

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.respond(X)

    def score(self, X, y):
        return 0.5


@pytest.mark.parametrize(
    ("respond", "y"),
    [
        (lambda X: (X[:, 0], X[:, 1]), AMOUNTS),
        (lambda X: 1 / 0, AMOUNTS),
        (lambda X: X[:, 0], CLASSES),
    ],
)
def test_a_model_that_cannot_be_assessed_is_still_delivered(respond, y):
    selector = fit([Ridge()], X, AMOUNTS).set_params(estimators=[Unusual(respond)]).fit(X, y)
    assert selector.best_score_ == selector.expected_score_.value == 0.5
    assert selector._intervals is None


def test_a_label_that_a_forest_never_saw_has_no_chance():
    y = np.column_stack([X[:300, 0] > 0, np.arange(300) == 5]).astype(int)
    forest = {"trees": make_portfolio(X[:300], y)["extra-trees"]}
    cv = [(np.arange(100, 300), np.arange(100))]
    selector = fit(forest, X[:300], y, budget=1, cv=cv, refit=False)
    for chances in selector.predict_proba(X), selector.out_of_fold_["predict_proba"]:
        assert chances.max(axis=0) == pytest.approx([1, 0], abs=0.02)
    assert metrics.get_scorer("roc_auc")(selector, X[:300], y) == pytest.approx(0.75, abs=0.01)
