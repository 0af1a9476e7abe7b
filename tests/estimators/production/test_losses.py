"""The metric chooses what the portfolio trains for, and constraints what it may predict."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse
from sklearn import config_context, metrics
from sklearn.base import clone

from rising_select import RisingModelSelector, make_portfolio
from rising_select.models import KernelRegressor, NetworkRegressor
from rising_select.validation._loss import Loss

pytestmark = pytest.mark.filterwarnings("ignore:The budget ran out", "ignore:.*still improving")
RNG, N = np.random.default_rng(0), 1500
X = pd.DataFrame(RNG.normal(size=(N, 2)), columns=["a", "b"]).assign(city=RNG.choice([*"pq"], N))
MEAN = np.exp(X["a"] + 0.5 * (X["city"] == "p")).to_numpy()
AMOUNTS, COUNTS = RNG.gamma(4, MEAN / 4), RNG.poisson(MEAN / 2)


def scorer(metric, **options):
    return metrics.make_scorer(metric, greater_is_better=False, **options)


def fit(y, X=X, **options):
    usual = {"budget": 15, "n_slices": 1, "max_units": 1, "cv": 0.3, "error_score": "raise"}
    return RisingModelSelector(**usual | options, random_state=0).fit(X[:500], y[:500])


SCORERS = {
    "quantile": (scorer(metrics.mean_pinball_loss, alpha=0.9), AMOUNTS),
    "absolute": (scorer(metrics.mean_absolute_error), AMOUNTS),
    "percentage": (scorer(metrics.mean_absolute_percentage_error), AMOUNTS / 1000),
    "log": (scorer(metrics.mean_squared_log_error), COUNTS),
    "poisson": (scorer(metrics.mean_poisson_deviance), COUNTS),
    "gamma": (scorer(metrics.mean_gamma_deviance), 1e12 * AMOUNTS),
    "tweedie": (scorer(metrics.mean_tweedie_deviance, power=1.4), COUNTS),
}


@pytest.mark.parametrize("name", SCORERS)
def test_a_loss_is_its_metric_and_knows_its_best_constant(name):
    scoring, y = SCORERS[name]
    loss, weights = Loss.of(scoring), RNG.random(N)

    def by_metric(predicted):
        return scoring._score_func(y, predicted, sample_weight=weights, **scoring._kwargs)

    predicted = y.mean() * MEAN
    ours = np.average(loss.by_row(y, predicted), weights=weights)
    is_half = loss.kind == "deviance" or name == "absolute"
    assert ours * (2 if is_half else 1) == pytest.approx(by_metric(predicted))
    best = optimize.minimize_scalar(
        lambda share: by_metric(np.full(N, share * y.mean())), bounds=(1e-3, 9)
    )
    assert by_metric(np.full(N, loss.best_constant(y, weights))) <= best.fun * (1 + 1e-9)


@pytest.mark.parametrize("name", SCORERS)
def test_the_portfolio_comes_near_the_best_prediction_for_its_metric(name):
    scoring, y = SCORERS[name]
    selector, loss = fit(y, scoring=scoring, n_slices=4), Loss.of(scoring)
    factors = np.geomspace(0.2, 5, 50) * y.mean() / MEAN.mean()
    least = min(loss.by_row(y[500:], factor * MEAN[500:]).mean() for factor in factors)
    predicted = selector.predict(X[500:])
    assert loss.by_row(y[500:], predicted).mean() < (1.5 if name == "quantile" else 1.3) * least
    if name == "quantile":
        assert np.mean(y[500:] <= predicted) == pytest.approx(0.9, abs=0.05)
    if loss.kind in ("log", "deviance"):
        far = selector.predict(X.assign(a=1e6 * X["a"]))
        assert np.isfinite(scoring._score_func(y, far, **scoring._kwargs))


@pytest.mark.parametrize("kind", [NetworkRegressor, KernelRegressor])
def test_our_models_predict_a_quantile_of_rows_that_repeat(kind):
    rows, y = (np.arange(N) % 2)[:, None], RNG.normal(size=N)
    model = kind(loss="quantile", quantile=0.9, random_state=0).fit(rows, y)
    assert model.predict(rows[:2]) == pytest.approx([1.28, 1.28], abs=0.2)


def test_skewed_labels_race_in_both_forms():
    assert {"lightgbm", "lightgbm-log", "linear-log"} <= make_portfolio(X, AMOUNTS).keys()
    assert "lightgbm-log" not in make_portfolio(X, np.log(AMOUNTS) + 10)
    results = fit(MEAN, budget=4).cv_results_
    scores = dict(zip(results["name"], results["mean_test_score"], strict=True))
    assert scores["linear-log-0"] > 0.95 > scores["linear-0"]


@pytest.mark.parametrize(
    ("scoring", "y", "needed"),
    [
        ("neg_root_mean_squared_log_error", AMOUNTS - 2, "labels above -1"),
        ("neg_mean_gamma_deviance", COUNTS, "labels above 0"),
        ("neg_mean_poisson_deviance", AMOUNTS - 1, "not negative"),
    ],
)
def test_labels_that_the_metric_refuses_are_refused_first(scoring, y, needed):
    with pytest.raises(ValueError, match=f"scoring.*needs .*{needed}"):
        fit(y, scoring=scoring)


@pytest.mark.parametrize(
    ("classifies", "scoring"), [(True, None), (False, None), (False, "neg_mean_absolute_error")]
)
def test_every_member_keeps_the_constraints(classifies, scoring):
    table = X.assign(a=X["a"].round(1).mask(X["b"] > 1.5), note=RNG.choice([*"uvwxyz"], N))
    table = table[["city", "b", "note", "a"]]
    y = X["a"] + np.sin(4 * X["a"]) - X["b"] + RNG.normal(size=N)
    signs = {"a": 1, "b": -1}
    options = {"monotonic_cst": signs, "scoring": scoring, "budget": 6, "cv": 3, "n_slices": 8}
    y = (y > 0) if classifies else np.exp(y / 2)
    selector = fit(y, table, **options)
    assert selector.best_score_ > selector.baseline_score_
    names = [name for name in selector.cv_results_["name"] if name.endswith("-0")]
    assert {"extra-trees-0", "lightgbm-pairs-0", "lightgbm-indicators-0"} < set(names)
    models = [selector, *(selector.fit_candidate(name, table[:300], y[:300]) for name in names)]
    for column, sign in signs.items():
        grid = table.iloc[np.repeat(np.arange(20), 41)]
        grid = grid.assign(**{column: np.tile(np.linspace(-2, 2, 41), 20)})
        for model in models:
            values = model.predict_proba(grid)[:, 1] if classifies else model.predict(grid)
            steps = sign * np.diff(values.reshape(20, 41))
            assert steps.min() > -1e-9
            assert steps.max() > 0


@pytest.mark.parametrize(
    ("signs", "given", "message"),
    [
        ([1, 0], {}, "must be a dict"),
        ({"a": 2}, {}, "must be a dict"),
        ({"age": 1}, {}, "'age', which is no column"),
        ({"city": 1}, {}, "'city', which is read as a category"),
        ({"a": 1}, {"y": np.arange(N) % 3}, "two classes"),
        ({0: 1}, {"X": sparse.csr_matrix(X[["a", "b"]])}, "sparse"),
        ({"a": 1}, {"estimators": [KernelRegressor()]}, "built-in portfolio"),
    ],
)
def test_bad_constraints_are_refused(signs, given, message):
    with pytest.raises(ValueError, match=f"monotonic_cst.*{message}"):
        fit(**{"y": AMOUNTS} | given, monotonic_cst=signs)


def test_a_clone_of_the_ensemble_trains_with_weights():
    selector = fit(AMOUNTS, cv=3, budget=4)
    again = clone(selector.ensemble_).fit(X, AMOUNTS, sample_weight=1.0 * (X["b"] > 0))
    assert again.score(X, AMOUNTS) > 0.5


@pytest.mark.parametrize("case", ["constrained", "several outputs"])
def test_a_quantile_is_still_predicted(case):
    y = X[["a", "b"]] * [1, 50] + RNG.normal(size=(N, 2)) * [1, 50]
    options = {"scoring": SCORERS["quantile"][0], "budget": 1, "cv": 0.5}
    if case == "constrained":
        y, options = y["b"], options | {"monotonic_cst": {"b": 1}, "ensemble": False}
        options |= {"n_slices": 20, "max_units": None, "budget": 40}
    shares = np.mean(y.to_numpy() <= fit(y, **options).predict(X), axis=0)
    assert np.all((shares > 0.8) & (shares < 0.95))


def test_mostly_zero_counts_have_a_baseline():
    selector = fit(RNG.poisson(MEAN / 8), scoring="neg_mean_poisson_deviance", budget=2)
    assert -1 < selector.baseline_score_ < -0.5


def test_a_model_of_transformed_labels_is_scored_with_routed_weights():
    weights = RNG.random(N)
    with config_context(enable_metadata_routing=True):
        selector = fit(1e-9 * AMOUNTS, ensemble=False, budget=1)
        found = selector.score(X, 1e-9 * AMOUNTS, sample_weight=weights)
    assert found == metrics.r2_score(1e-9 * AMOUNTS, selector.predict(X), sample_weight=weights)


def test_fitting_the_winner_again_leaves_the_ensemble_alone():
    selector = fit(AMOUNTS, budget=4)
    before = selector.predict(X)
    selector.best_estimator_.fit(X[:300], AMOUNTS[::5])
    np.testing.assert_array_equal(selector.predict(X), before)
