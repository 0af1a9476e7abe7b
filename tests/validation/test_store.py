import tempfile
import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

from rising_select import RisingModelSelector
from rising_select.validation import _blend, _store
from rising_select.validation._store import N_LEADERS, Predictions, Store


def predictions(score, n_rows=5):
    by_method = {"predict": np.full(n_rows, float(score))}
    return Predictions(unit=1, score=score, by_method=by_method, explain_score=True)


def test_it_keeps_the_leaders_and_those_that_are_wanted():
    store = Store()
    store.wanted = [0]
    for index in range(30):
        store.put(index, predictions(index))
    store.put(29, predictions(40))
    assert list(store.units()) == [*range(29, 28 - N_LEADERS, -1), 0]
    assert store[29].by_method["predict"].tolist() == [40] * 5


def test_a_million_rows_of_many_candidates_stay_within_the_cap(monkeypatch):
    monkeypatch.setattr(_store, "MOST_BYTES", 2**25)
    store, n_rows = Store(), 10**6
    store.wanted = range(16)
    tracemalloc.start()
    try:
        for index in store.wanted:
            store.put(index, predictions(index, n_rows))
        assert [store[index].by_method["predict"][-1] for index in store.wanted] == [*range(16)]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        store.close()
    assert peak < 2**25 + 2.1 * 8 * n_rows


def fit():
    candidates = [Ridge(300), KNeighborsRegressor(3), KNeighborsRegressor(9)]
    selector = RisingModelSelector(candidates, ensemble=True, cv=3, random_state=0)
    return selector.fit(*make_regression(300, 6, noise=30, random_state=0))


def test_a_race_is_the_same_with_all_of_them_on_disk(monkeypatch):
    roomy = fit().cv_results_
    monkeypatch.setattr(_store, "MOST_BYTES", 0)
    tight = fit().cv_results_
    assert np.count_nonzero(roomy["weight"]) > 1
    for column in ("weight", "noise"):
        assert tight[column].tolist() == roomy[column].tolist()


def test_a_full_disk_costs_only_the_ensemble(monkeypatch):
    monkeypatch.setattr(_store, "MOST_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", "/no/such/folder")
    with pytest.warns(UserWarning, match="temporary folder"):
        selector = fit()
    assert selector.ensemble_ is selector.best_estimator_


def test_weights_from_a_sample_of_the_rows_are_about_the_same(monkeypatch):
    whole = fit()
    monkeypatch.setattr(_blend, "MOST_VALUES", 200)
    assert fit()._ensemble_score == pytest.approx(whole._ensemble_score, abs=0.01)
