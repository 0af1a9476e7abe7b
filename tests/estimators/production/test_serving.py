"""A served model: what it computes, what it loads, and how long it may take."""

import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.preprocessing import StandardScaler

from rising_select import RisingModelSelector, make_portfolio
from rising_select.models import _serving
from rising_select.tables.encoding._encoder import TableEncoder
from rising_select.training import _latency

pytestmark = pytest.mark.filterwarnings("ignore:The budget ran out", "ignore:.*still improving")
RNG, N = np.random.default_rng(0), 400
X = pd.DataFrame(RNG.normal(size=(N, 2)), columns=["a", "b"]).assign(
    city=RNG.choice(["Oslo", "Lima", None], N),
    day=RNG.choice(pd.date_range("2020", periods=50).astype(str), N),
    note=[" ".join(row) for row in RNG.choice(["red", "fox", "old", "sea", "map"], (N, 4))],
)
AMOUNTS = np.exp(X["a"] + X["a"] * X["b"] / 3 + RNG.normal(size=N) / 3)


@pytest.mark.parametrize("n_classes", [None, 2, 3])
def test_each_family_answers_in_an_ensemble_as_it_does_alone(n_classes, monkeypatch):
    y = pd.qcut(AMOUNTS, n_classes, labels=False) if n_classes else AMOUNTS
    method, models = "predict_proba" if n_classes else "predict", []
    for space in make_portfolio(X, y).values():
        model = getattr(space.estimator[-1], "regressor", space.estimator[-1])
        sizes = model.get_params().keys() & {"n_estimators", "iterations"}
        is_ours = type(model).__module__.startswith("rising_select")
        model.set_params(**dict.fromkeys({"max_iter"} if is_ours else sizes, 3))
        models.append(space.estimator.fit(X, y))
    monkeypatch.setattr(_serving, "_ROWS_AT_ONCE", 150)
    answers = list(_serving.responses(models, X, method))
    assert len(answers) == 3 * len(models)
    for at, rows, values in answers:
        alone = getattr(models[at], method)(X[rows])
        np.testing.assert_allclose(values, alone.reshape(values.shape), rtol=1e-5, atol=1e-7)


@pytest.fixture(scope="module")
def served():
    families = ["lightgbm", "lightgbm-log", "lightgbm-random", "linear-log", "extra-trees"]
    spaces = {name: each for name, each in make_portfolio(X, AMOUNTS).items() if name in families}
    options = {"budget": 5, "n_slices": 1, "cv": 3, "n_jobs": 2, "random_state": 0}
    with parallel_config("threading"):
        return RisingModelSelector(spaces, **options).fit(X, AMOUNTS)


def test_members_share_their_steps_and_lose_nothing_by_it(served, monkeypatch):
    ensemble = pickle.loads(pickle.dumps(served.ensemble_))
    bags = [getattr(each, "estimators_", [each]) for each in ensemble.estimators_]
    pipelines = [each for bag in bags for each in bag]
    assert len({id(each[0]) for each in pipelines}) == 1
    for bag in bags:
        assert len({id(each[1]) for each in bag}) == len(bag)
    means = [np.mean([each.predict(X) for each in bag], axis=0) for bag in bags]
    calls, usual = [], TableEncoder._encode
    monkeypatch.setattr(TableEncoder, "_encode", lambda *args: calls.append(1) or usual(*args))
    expected = np.average(means, axis=0, weights=ensemble.weights)
    np.testing.assert_allclose(ensemble.predict(X), expected, rtol=1e-6)
    assert len(calls) == len({id(each[1]) for each in pipelines})


def test_a_served_selector_loads_none_of_the_race(served, tmp_path):
    (tmp_path / "served").write_bytes(pickle.dumps((served, X[:1])))
    program = (
        "import pickle, sys; model, row = pickle.load(open(sys.argv[1], 'rb'));"
        "model.predict(row), model.predict_interval(row); print(*sys.modules)"
    )
    command = [sys.executable, "-c", program, tmp_path / "served"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    ours = {name.split(".")[1] for name in loaded if name.startswith("rising_select.")}
    of_the_race = {
        "race",
        "schedulers",
        "samplers",
        "learners",
        "training",
        "execution",
        "delivery",
    }
    assert "models" in ours
    assert not ours & of_the_race
    assert "optuna" not in loaded


CLOCK = SimpleNamespace(now=0.0)


class Timed(RegressorMixin, BaseEstimator):
    """Each epoch brings it nearer to the first column, and adds `pace` to a made-up clock."""

    def __init__(self, pace=0.0, bias=0.0, max_iter=8):
        self.pace, self.bias, self.max_iter = pace, bias, max_iter

    def fit(self, X, y):
        self.n_iter_ = self.max_iter
        return self

    def partial_fit(self, X, y):
        self.n_iter_ = getattr(self, "n_iter_", 0) + 1
        return self

    def predict(self, X):
        CLOCK.now += self.pace * self.n_iter_
        return X[:, 0] * (1 - 0.5**self.n_iter_) + self.bias


@pytest.fixture
def timed(monkeypatch):
    monkeypatch.setattr(_latency, "time", SimpleNamespace(perf_counter=lambda: CLOCK.now))
    rows = X[["a"]].to_numpy()

    def fit(candidates, **options):
        selector = RisingModelSelector(candidates, **{"cv": 3, "random_state": 0} | options)
        selector.fit(rows, X["a"])
        began = CLOCK.now
        selector.predict(rows[:1])
        return selector, CLOCK.now - began

    return fit


def test_the_winner_is_the_best_that_keeps_to_the_limit(timed, tmp_path):
    candidates = {"slow": Timed(9), "growing": Timed(0.2), "quick": Timed(0, bias=0.5)}
    for _ in range(2):  # The second resumes the first.
        selector, seconds = timed(candidates, max_latency=1, checkpoint=tmp_path)
        assert (selector.best_name_, seconds) == ("growing", pytest.approx(0.8))
        assert selector.cv_results_["status"].tolist() == ["too slow", "too slow", "finished"]
        assert selector.cv_results_["n_units"][:2].tolist() == [1, 5]
    assert "too slow: over max_latency" in selector.summary()
    with pytest.raises(ValueError, match="max_latency differs"):
        timed(candidates, max_latency=2, checkpoint=tmp_path)


@pytest.mark.parametrize(("limit", "names"), [(None, {"a", "b"}), (1.2, {"a"})])
def test_an_ensemble_sheds_members_to_keep_to_it(timed, limit, names):
    candidates = {"a": Timed(0.08, bias=0.1), "b": Timed(0.1, bias=-0.2)}
    selector, seconds = timed(candidates, max_latency=limit, ensemble=True)
    assert set(selector.ensemble_.named_estimators_) == names
    assert seconds < (limit or np.inf)


@pytest.mark.parametrize("options", [{}, {"ensemble": True}, {"time_budget": 60}])
def test_where_none_keeps_to_it_the_quickest_is_delivered(timed, options):
    with pytest.warns(UserWarning, match="max_latency=1.*quickest, 'b'.*takes 2 s"):
        selector, seconds = timed({"a": Timed(3), "b": Timed(2, 0.1)}, max_latency=1, **options)
    assert (selector.best_name_, seconds) == ("b", pytest.approx(2))
    assert selector.predict_interval(X[["a"]].to_numpy()).shape == (N, 2)


@pytest.mark.parametrize(
    ("candidate", "limit"), [(Timed(), 0), (Timed(), "1 ms"), (StandardScaler(), 1)]
)
def test_a_bad_limit_is_refused(timed, candidate, limit):
    with pytest.raises(ValueError, match="max_latency"):
        timed([candidate], max_latency=limit, scoring="r2")
