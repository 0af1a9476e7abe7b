import datetime
import subprocess
import sys
import uuid
from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from rising_select.tables import TableReader
from rising_select.tables.encoding._encoder import TableEncoder
from rising_select.tables.encoding._label_scaler import LabelScaler

N = 200
RNG = np.random.default_rng(0)
NOISE, CLASSES = RNG.normal(size=N), RNG.integers(0, 2, N)


@parametrize_with_checks([TableReader(), TableEncoder(), LabelScaler()])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def fate(column, y=CLASSES, name="c", **kinds):
    reader = TableReader(kinds or None).fit(pd.DataFrame({name: column, "z": NOISE}), y)
    return reader._layout.column(0).remark or reader.kinds_[name]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([None] * N, "no values"),
        (["?"] * N, "no values"),
        ([3] * N, "one value"),
        (["Oslo", "OSLO"] * (N // 2), "one value"),
        ([3, None] * (N // 2), "number"),
        ([f"row{i}" for i in range(N)], "an identifier"),
        ([str(uuid.UUID(int=7**i % 2**128)) for i in range(50, 50 + N)], "an identifier"),
        (pd.Categorical(np.arange(N) / 7), "number"),
        ([" ".join(row) for row in RNG.choice(["red", "fox", "old", "sea"], (N, 4))], "text"),
    ],
)
def test_what_is_of_no_use_is_dropped(column, expected):
    assert fate(column) == expected


COUNTERS = {
    "plain": np.arange(N),
    "backwards": np.arange(N)[::-1],
    "in tens": 1000 + 10 * np.arange(N),
    "with gaps": np.sort(RNG.choice(3 * N, N, replace=False)),
    "shuffled": RNG.permutation(2 * N)[:N],
    "with repeats": np.sort(np.r_[np.arange(N - 9), RNG.integers(0, N - 9, 9)]),
    "thrice each": np.arange(N) // 3,
    "twice each, shuffled": RNG.permutation(N + 9)[:N] // 2,
    "with holes": np.where(np.arange(N) % 17, np.arange(N), np.nan),
    "as text": [f"{n:,}" for n in range(900, 900 + N)],
}


@pytest.mark.parametrize("counter", COUNTERS.values(), ids=COUNTERS)
def test_a_counter_is_dropped_unless_it_is_declared(counter):
    with pytest.warns(UserWarning, match="Column 'c' is dropped, since it seems to count"):
        assert fate(counter) == "a row counter"
    assert fate(counter, c="number") == "number"


def test_whole_numbers_that_measure_something_stay():
    prices = np.sort(RNG.integers(200, 90_000, N))
    for column in prices, np.sort(RNG.integers(18, 60, N)), RNG.integers(0, 300, N):
        assert fate(column) == "number"
    assert fate(np.arange(N), name="day") == fate(1820 + np.arange(N)) == "number"
    assert fate(np.arange(N) // 4 * 10) == fate(RNG.integers(0, 300, N), name="NO") == "number"
    with pytest.warns(UserWarning, match="seems to count"):
        assert fate(prices, y=np.sort(CLASSES)) == "a row counter"


@pytest.mark.parametrize("name", ["No.", "#", "customer_no", "PassengerNumber", "order_id"])
def test_a_loose_name_needs_distinct_values_or_one_label_for_each(name):
    assert fate(RNG.integers(0, 10**9, N), name=name) == "an identifier"
    ids = RNG.permutation(N) // 6
    assert fate(ids, y=ids > 15, name=name) == "an identifier"
    assert fate(ids, name=name) != "an identifier"


@pytest.mark.parametrize("name", ["id", "customerId", "Order ID", "Unnamed: 0"])
def test_a_name_can_mark_an_identifier(name):
    ids = RNG.integers(0, 10**9, N // 2).repeat(2)
    assert fate(ids, name=name) == fate([f"c{each}" for each in ids], name=name) == "an identifier"
    assert fate(ids, name="paid") == "number"
    assert fate(RNG.permutation(np.arange(N) % 35), name=name) == "category"


PRICE = RNG.lognormal(size=N)


@pytest.mark.parametrize(
    ("column", "y"),
    [
        (CLASSES, CLASSES),
        (np.where(CLASSES, "stayed", "left"), CLASSES),
        (np.where(CLASSES, "left", "stayed"), pd.Series(CLASSES, name="c")),
        (np.where(CLASSES, "Yes", "no"), np.where(CLASSES, "Yes", "no")),
        (1 - CLASSES, np.where(CLASSES, "left", "stayed")),
        (np.where(np.arange(N) % 9, CLASSES, np.nan), CLASSES),
        (PRICE, PRICE),
        ([f"${each:.9f}" for each in PRICE], PRICE),
        (PRICE, np.log1p(PRICE)),
        (PRICE, PRICE / 1000),
        (PRICE, (PRICE - PRICE.mean()) / PRICE.std()),
        (PRICE, pd.Series(PRICE.clip(max=2), name="c")),
        (np.where(CLASSES, "yes", None), CLASSES),
        (PRICE, pd.Series(PRICE / 1000, name="C")),
        (PRICE, np.column_stack([NOISE[::-1], PRICE])),
    ],
)
def test_the_label_among_the_columns_is_dropped_by_name(column, y):
    with pytest.warns(UserWarning, match="Column 'c' is dropped, since it is the label"):
        assert fate(column, y) == "the label"


def test_a_column_that_only_predicts_well_stays():
    assert (
        fate(PRICE, pd.Series(PRICE > 1, name="c"))
        == fate(PRICE, pd.Series(2 * PRICE, name="c"))
        == "number"
    )
    with pytest.warns(UserWarning, match="Column 'c' matches the classes one to one"):
        assert fate(np.where(CLASSES, "a", "b"), CLASSES) == "category"
    assert fate(CLASSES, CLASSES, c="category") == "category"


def test_one_column_is_always_kept():
    reader = TableReader().fit(pd.DataFrame({"id": np.arange(N), "same": 1}))
    assert reader.kinds_ == {"id": "number", "same": "drop"}
    with pytest.raises(ValueError, match="no column with any value"):
        TableReader().fit(pd.DataFrame({"empty": [None] * N}))


@pytest.mark.parametrize(
    ("given", "message"),
    [({"b": "text"}, "names 'b'"), ({"a": "words"}, r"column_kinds\['a'\]"), (["a"], "a dict")],
)
def test_bad_kinds_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        TableReader(given).fit(pd.DataFrame({"a": CLASSES}))


ROWS = [[1.5, "a", datetime.date(2020, 1, 31)], [None, None, None], [3.0, "b", None]]
NAMED = pd.DataFrame(ROWS, columns=["x", "y", "z"])
CONTAINERS = [
    ROWS,
    np.array(ROWS, dtype=object),
    pd.DataFrame(ROWS, index=[7, 7, 2]),
    NAMED,
    pl.from_pandas(NAMED),
    pa.Table.from_pandas(NAMED),
    pa.Table.from_pandas(NAMED).to_pandas(types_mapper=pd.ArrowDtype),
    NAMED.convert_dtypes(),
    NAMED.to_dict("records"),
    NAMED.to_records(index=False),
    [namedtuple("Row", "x y z")(*row) for row in ROWS],
]


@pytest.mark.parametrize("fitted_on", CONTAINERS, ids=lambda X: type(X).__name__)
def test_every_container_is_read_alike(fitted_on):
    reader = TableReader().fit(fitted_on)
    for X in CONTAINERS:
        table = reader.transform(X)
        assert table.iloc[0].tolist() == [1.5, "a", pd.Timestamp("2020-01-31")]
        assert table.iloc[1].isna().all()


def test_columns_go_by_name():
    X = pd.DataFrame({2019: [1, 2], ("a", 1): [3, 4], "Net pay": [5, 6], "id": None})
    reader = TableReader().fit(X)
    later = pd.DataFrame({"\ufeffNET PAY ": [5, 6], ("a", 1): [3, 4], "more": 0, "2019": [1, 2]})
    pd.testing.assert_frame_equal(reader.transform(later), reader.transform(X))
    assert reader.get_feature_names_out().tolist() == ["2019", "('a', 1)", "Net pay"]
    with pytest.raises(ValueError, match=r"lacks columns .*2019"):
        reader.transform(X[["Net pay"]])
    with pytest.raises(ValueError, match="several columns named '2019'"):
        reader.transform(X[[2019, 2019]])


def test_an_array_goes_by_position_whatever_the_names_were():
    X = pd.DataFrame(RNG.normal(size=(9, 3)), columns=[2, 0, 1])
    reader = TableReader().fit(X)
    for later in X.to_numpy(), X[[0, 1, 2]]:
        np.testing.assert_array_equal(reader.transform(later), X)


@pytest.mark.parametrize("names", [None, list("abc")])
@pytest.mark.parametrize("width", [2, 4])
def test_columns_without_names_must_be_as_many(names, width):
    reader = TableReader().fit(pd.DataFrame(RNG.normal(size=(9, 3)), columns=names))
    for X in np.ones((2, width)), pd.DataFrame(np.ones((2, width))):
        with pytest.raises(ValueError, match=f"X has {width} features"):
            reader.transform(X)


def test_the_users_table_is_left_alone():
    X = pd.DataFrame({"a": ["1", "2"], "b": ["2020-01-01", "2021-01-01"], "c": [1.0, np.inf]})
    before = X.copy(deep=True)
    assert TableReader().fit_transform(X)["c"].isna().tolist() == [False, True]
    pd.testing.assert_frame_equal(X, before)


def test_a_layout_leaves_nothing_to_decide():
    layout = TableReader().fit(pd.DataFrame({"c": ["1,5", "2,25"]}))._layout
    reader = clone(TableReader(layout=layout))
    assert reader.fit_transform(pd.DataFrame({"c": ["1,250"]}))["c"].tolist() == [1.25]
    with pytest.raises(ValueError, match="has a layout"):
        reader.set_params(column_kinds={"c": "text"}).fit(pd.DataFrame({"c": ["1"]}))


def test_long_cells_are_only_text():
    cells = ["1" * 10**5, "1," * 10**5, " " * 10**5 + "x", "a b " * 10**5, "1:" * 10**5]
    assert TableReader().fit(pd.DataFrame({"c": cells})).kinds_ == {"c": "category"}


def test_a_served_reader_loads_nothing_of_the_race():
    script = "import sys; from rising_select import models, tables; print(*sys.modules.values())"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "rising_select.tables._reader" in loaded
    assert not any(name in loaded for name in ("optuna", "select/estimators", "select/execution"))


@pytest.mark.parametrize("name", ["order_no", "Invoice"])
def test_serials_that_repeat_are_identifiers(name):
    assert fate([f"INV-{row // 3}" for row in range(N)], name=name) == "an identifier"
    assert fate([f"shop {row // 6}" for row in range(N)], name="shop") == "category"


@pytest.mark.parametrize("classifies", [False, True])
def test_a_number_that_the_labels_rise_with_is_never_dropped_silently(classifies):
    def labels(column):
        noisy = column / column.std() + np.random.default_rng(0).normal(size=N)
        return noisy > np.median(noisy) if classifies else noisy

    speeds, doses = np.random.default_rng(1).integers(1000, 90_000, N), np.arange(N) // 4
    with pytest.warns(UserWarning, match="though the labels rise or fall with it. To keep"):
        assert fate(speeds, y=labels(speeds), name="reynolds_number") == "named as an identifier"
    assert fate(doses, y=labels(doses), name="dose") == "number"
    assert fate(speeds, y=speeds > 40_000, name="case_number") == "an identifier"
    assert fate(speeds, y=labels(speeds), name="case_id") == "an identifier"
