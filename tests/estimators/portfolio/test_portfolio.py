import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline

from rising_select import RisingModelSelector
from rising_select.estimators.inputs._task import task_of_labels
from rising_select.estimators.portfolio._preprocessing import Preprocessing


def fit(X, y, task="auto", **params):
    """Every candidate trains one unit, and any failure is raised."""
    options = {"max_units": 1, "n_slices": 200, "error_score": "raise", "random_state": 0}
    return RisingModelSelector(task=task, **options).fit(X, y, **params)


@pytest.fixture
def table():
    rng, n = np.random.default_rng(0), 240
    days = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D"))
    table = pd.DataFrame(
        {
            "number": rng.normal(size=n),
            "nullable": pd.array(rng.integers(0, 9, n), dtype="Int64"),
            "flag": rng.random(n) < 0.5,
            "text": rng.choice(["red", "green", "blue"], n),
            "mixed": pd.Series(rng.choice(np.array([1, "a", 2.5], dtype=object), n)),
            "category": pd.Categorical(rng.integers(0, 3, n)),
            "id": [f"row{i}" for i in range(n)],
            "date": days,
            "zoned": days.dt.tz_localize("Asia/Tokyo"),
            "written": days.dt.strftime("%Y-%m-%d"),
            "wait": days - days.min(),
            "empty": np.nan,
        }
    )
    table.loc[3, "number"] = np.inf
    holes = [name for name in table if name != "flag"]
    table.loc[::11, holes] = None
    return table


def test_a_raw_table_is_classified(table):
    y = np.where(table["text"] == "red", "yes", "no")
    selector = fit(table, y)
    assert is_classifier(selector)
    assert selector.score(table, y) == 1
    assert selector.feature_names_in_.tolist() == list(table)
    assert {"lightgbm", "catboost", "mlp", "extra-trees"} <= set(selector.cv_results_["name"])
    assert b"rising_select" not in pickle.dumps(selector.best_estimator_)

    unseen = table.assign(text="purple", category=pd.Categorical([7] * len(table)), mixed=None)
    assert selector.predict_proba(unseen).shape == (len(table), 2)


def test_dates_inform_a_regression(table):
    table = table.dropna(subset="written")[["written", "text"]]
    y = pd.to_datetime(table["written"]).dt.day_of_week + 0.5
    selector = fit(table, y)
    assert is_regressor(selector)
    assert "xgboost" in selector.cv_results_["name"]
    assert selector.best_score_ > 0.9


def test_task_overrides_the_guess(data):
    assert is_classifier(RisingModelSelector(task="classification"))
    selector = fit(*data, task="regression")
    assert is_regressor(selector)
    assert not hasattr(selector, "predict_proba")


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (["a", "b", "c"], "classifier"),
        ([True, False], "classifier"),
        ([0.0, 1.0, 2.0] * 5, "classifier"),
        ([0.5, 1.0] * 5, "regressor"),
        (list(range(100)), "regressor"),
        (np.array([0.5, 1, 2], dtype=object), "regressor"),
    ],
)
def test_the_task_is_inferred(y, expected):
    assert task_of_labels(np.asarray(y)) == expected


def test_sparse_and_multi_output_data_get_the_models_that_take_them(data):
    X = data[0]
    selector = fit(sparse.csr_matrix(X), X[:, :2])
    assert selector.predict(sparse.csr_matrix(X)).shape == (200, 2)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_portfolio(routing):
    X, y = np.random.default_rng(0).normal(size=(100, 2)), np.arange(100) % 2
    with config_context(enable_metadata_routing=routing):
        selector = fit(X, y, sample_weight=1 + 999 * y)
    assert selector.predict(X).mean() > 0.9 < selector.best_score_


ROWS = [[1.5, "a", datetime.date(2020, 1, 31)], [None, None, None], [3.0, "b", None]]


@pytest.mark.parametrize(
    "X",
    [ROWS, np.array(ROWS, dtype=object), pd.DataFrame(ROWS), pl.DataFrame(ROWS, orient="row")],
    ids=["lists", "objects", "pandas", "polars"],
)
def test_every_container_is_encoded_alike(X):
    encoded = Pipeline(Preprocessing(X, encode_by_target=None).for_trees()).fit_transform(X)
    number, rank, indicators, date = [1.5], [1], [0, 1, 0], [18292, 1, 31, 4, 0]
    assert encoded[0].tolist() == number + rank + indicators + date


def test_the_portfolio_needs_a_target_and_a_table():
    with pytest.raises(ValueError, match="requires y"):
        RisingModelSelector().fit([[1], [2]])
    with pytest.raises(ValueError, match="rows and columns"):
        RisingModelSelector().fit(["a text", "another"], [0, 1])
