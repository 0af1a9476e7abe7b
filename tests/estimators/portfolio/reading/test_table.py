import datetime
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rising_select.estimators.portfolio.reading._table import Table

N = 60
MIXED = np.arange(N) % 2
WORDS = np.random.default_rng(0).choice(["red", "fox", "old", "sea", "map", "tin"], (N, 4))


def kinds(X, y=MIXED, **given):
    table = Table.of(pd.DataFrame(X), y, given)[0]
    return {each.name: each.remark if each.noun == "drop" else each.kind for each in table.columns}


def test_what_is_of_no_use_is_dropped():
    X = {
        "empty": None,
        "blank": "?",
        "same": 3,
        "sometimes": [3, None] * (N // 2),
        "code": [f"row{i}" for i in range(N)],
        "token": [str(uuid.UUID(int=7**i % 2**128)) for i in range(50, 50 + N)],
        "customerId": np.arange(N)[::-1] * 3,
        "shop_id": np.arange(N) % 5,
        "day": np.arange(N),
        "price_index": np.arange(N)[::-1],
        "size": pd.Categorical(np.arange(N) / 7),
        "note": [" ".join(row) for row in WORDS],
    }
    assert kinds(X) == {
        **dict.fromkeys(["empty", "blank"], "no values"),
        **dict.fromkeys(["code", "token", "customerId"], "an identifier"),
        **dict.fromkeys(["sometimes", "shop_id", "day", "price_index", "size"], "number"),
        "same": "one value",
        "note": "text",
    }
    assert kinds(X, np.sort(MIXED))["day"] == "an identifier"
    given = {"customerId": "number", "shop_id": "category", "code": "text"}
    assert kinds(X, **given, note="drop").items() >= (given | {"note": "as asked"}).items()


def test_one_column_is_always_kept():
    assert kinds({"id": np.arange(N), "same": 1}) == {"id": "number", "same": "one value"}
    with pytest.raises(ValueError, match="no column with any value"):
        kinds({"empty": [None] * N})


@pytest.mark.parametrize(
    ("given", "message"),
    [({"b": "text"}, "names 'b'"), ({"a": "words"}, r"column_kinds\['a'\]"), (["a"], "a dict")],
)
def test_bad_kinds_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        Table.of(pd.DataFrame({"a": MIXED}), MIXED, given)


ROWS = [[1.5, "a", datetime.date(2020, 1, 31)], [None, None, None], [3.0, "b", None]]
NAMED = pd.DataFrame(ROWS, columns=["x", "y", "z"])


@pytest.mark.parametrize(
    "containers",
    [
        [ROWS, np.array(ROWS, dtype=object), pd.DataFrame(ROWS, index=[7, 7, 2])],
        [NAMED, NAMED[["z", "x", "y"]], pl.from_pandas(NAMED), pa.Table.from_pandas(NAMED)],
    ],
    ids=["unnamed", "named"],
)
def test_every_container_is_read_alike(containers):
    first = {1.5, "a", pd.Timestamp("2020-01-31", tz="UTC")}
    for fitted_on in containers:
        table = Table.of(fitted_on, np.arange(3), None)[0]
        step = table.step().fit(fitted_on)
        for X in containers:
            assert set(step.transform(X).iloc[0]) == first
        for X in containers:
            assert set(step.transform(table.read(X)).iloc[0]) == first


def test_columns_go_by_name():
    X = pd.DataFrame({2019: [1, 2], 2020: [3, 4], "id": None})
    table = Table.of(X, np.arange(2), None)[0]
    later = pd.DataFrame({"2020": [3, 4], "more": 0, "2019": [1, 2]})
    assert table.step().transform(table.read(later)).to_numpy().tolist() == [[1, 3], [2, 4]]
    with pytest.raises(ValueError, match=r"lacks columns .*2019"):
        table.read(X[[2020]])
    with pytest.raises(ValueError, match="X has 2 features"):
        table.read(np.ones((2, 2)))
    with pytest.raises(ValueError, match="several columns named 2019"):
        table.read(X[[2019, 2019, 2020]])


def test_the_users_table_is_left_alone():
    X = pd.DataFrame({"a": ["1", "2"], "b": ["2020-01-01", "2021-01-01"]})
    before = X.copy(deep=True)
    Table.of(X, np.arange(2), None)[0].read(X)
    pd.testing.assert_frame_equal(X, before)
