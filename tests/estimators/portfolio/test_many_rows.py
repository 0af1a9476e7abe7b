import itertools
import re

import lightgbm
import numpy as np
import pandas as pd
import pytest

from rising_select import RisingModelSelector, make_portfolio

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200_000, 3)), columns=[*"abc"])
Y = np.sin(3 * X.a * X.b) + RNG.normal(0, 0.1, len(X))


@pytest.fixture(scope="module")
def two_families():
    return {
        name: each for name, each in make_portfolio(X, Y).items() if name in ("lightgbm", "linear")
    }


@pytest.fixture
def race(two_families, clock, monkeypatch):
    """Only binning and rounds of boosting take time."""

    def costing(owner, name, seconds):
        method = getattr(owner, name)

        def slowed(self, *args, **params):
            booster = method(self, *args, **params)
            if self.train_set is not None and self.train_set.num_data() > 100_000:
                clock.spend(next(seconds, 0))(self)
            return booster

        monkeypatch.setattr(owner, name, slowed)

    def run(set_up, **options):
        costing(lightgbm.Booster, "add_valid", iter([set_up]))
        costing(lightgbm.Booster, "update", itertools.repeat(0.06))
        return RisingModelSelector(two_families, time_budget=10, random_state=0, **options).fit(
            X, Y
        )

    return run


@pytest.mark.filterwarnings("ignore:The budget ran out")
def test_a_booster_that_needs_all_the_time_gets_it_and_is_not_refitted(race, clock):
    selector = race(set_up=3)
    assert not selector.history_["candidate"][: selector.cv_results_["n_units"][0]].any()
    assert selector.best_estimator_[-1].n_estimators >= 80
    assert not hasattr(selector, "refit_time_")
    assert clock.used() <= 10.5
    assert "Validation: 30,000 of 200,000 rows" in selector.summary()


def test_where_starts_are_cheap_the_others_get_theirs_after_a_third_of_the_time(race):
    history = race(set_up=0).history_
    assert 3 < history["elapsed"][(history["candidate"] > 0).argmax()] < 6


def test_a_rare_class_keeps_the_usual_holdout():
    labels = (X.a + X.c > 3).astype(int)
    linear = {"linear": make_portfolio(X, labels)["linear"]}
    selector = RisingModelSelector(linear, budget=1, refit=False).fit(X, labels)
    assert "Validation: 40,000 of 200,000 rows" in selector.summary()


def test_a_short_budget_trains_on_a_sample_unless_the_rows_are_in_time_order(clock):
    def summary(X, **options):
        linear = {"linear": make_portfolio(X, Y)["linear"]}
        selector = RisingModelSelector(linear, time_budget=3, budget=1, refit=False, **options)
        return selector.fit(X, Y).summary()

    n_rows = re.search(r"leaves time to train on ([\d,]+) of the others", summary(X))[1]
    assert 120_000 < int(n_rows.replace(",", "")) < 135_000
    assert "leaves time" not in summary(X, warm_start=True)
    assert "leaves time" not in summary(
        X.assign(day=pd.date_range("2020", periods=len(X), freq="min"))
    )
