"""The default split, on rows that depend on each other."""

import calendar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from rising_select import RisingModelSelector, make_portfolio
from rising_select.estimators import _plan
from rising_select.tables.encoding._encoder import TableEncoder

pytestmark = pytest.mark.filterwarnings("ignore:The budget ran out", "ignore:.*still improving")
RNG, N = np.random.default_rng(0), 300
ROWS, CLASSES, AMOUNTS = RNG.normal(size=(N, 3)), RNG.integers(0, 2, N), RNG.normal(size=N)
TABLE = pd.DataFrame(ROWS, columns=list("abc")).assign(city=RNG.choice(list("pqrst"), N))
DAYS = pd.Series(pd.date_range("2020", periods=N // 3).repeat(3))


@pytest.fixture
def split(monkeypatch):
    """Fits, and gives the splits that the race used, and its summary."""
    seen, usual = [], _plan.Workload
    monkeypatch.setattr(_plan, "Workload", lambda **parts: seen.append(parts) or usual(**parts))

    def fit(X, y, estimators=None, cv=None, **params):
        selector = RisingModelSelector(estimators, cv=cv, budget=1, random_state=0)
        summary = selector.fit(X, y, **params).summary()
        return seen[-1]["splits"], summary

    return fit


def are_apart(splits, ids):
    return all(set(ids[train]).isdisjoint(ids[held]) for train, held in splits)


CONTAINERS = {
    "array": lambda rows: ROWS[rows],
    "table": lambda rows: TABLE.iloc[rows],
    "polars": lambda rows: pl.from_pandas(TABLE.iloc[rows]),
    "sparse": lambda rows: sparse.csr_matrix(ROWS[rows]),
    "images": lambda rows: ROWS[rows, :, None],
    "texts": lambda rows: [f"text {row}" for row in rows],
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize("cv", [None, 0.3])
def test_copies_stay_on_one_side(split, container, cv):
    rows = RNG.permutation(np.arange(N).repeat(2))
    splits, summary = split(container(rows), CLASSES[rows], [DummyClassifier()], cv)
    assert are_apart(splits, rows)
    assert len(splits[0][1]) == 2 * N * (cv or 0.2)
    assert "copies stay on one side, since 300 rows repeat others" in summary


def test_the_portfolio_finds_copies_behind_their_spelling_and_their_ids(split):
    rows = np.r_[np.arange(N), np.flatnonzero(CLASSES)[:40]]
    X = TABLE.iloc[rows].assign(id=np.arange(len(rows)))
    X.iloc[N:, 3] = X["city"][N:].str.upper()
    splits, _ = split(X, CLASSES[rows])
    assert are_apart(splits, rows)
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(len(rows)))


@pytest.mark.parametrize(("n_distinct", "n_copies"), [(300, 3), (30, 5), (60, 20)])
def test_copies_count_however_many_they_are(split, n_distinct, n_copies):
    rows = np.arange(n_distinct).repeat(n_copies)
    jittered = AMOUNTS[rows] + RNG.normal(0, 0.05, len(rows))
    assert are_apart(split(ROWS[rows], jittered, [DummyRegressor()])[0], rows)
    flipped = CLASSES[rows] ^ (RNG.random(len(rows)) < 0.1 * (n_copies < 10))
    assert are_apart(split(ROWS[rows], flipped, [DummyClassifier()])[0], rows)


@pytest.mark.parametrize("n_values", [2, 8])
def test_rows_that_are_alike_by_chance_are_no_copies(split, n_values):
    X = RNG.integers(0, n_values, (1000, 3))
    for y in X.sum(axis=1) % 2, RNG.integers(0, 2, 1000):
        assert "at random.\n" in split(X, y, [DummyClassifier()])[1]


def test_cases_that_recur_are_no_copies(split):
    model = RNG.integers(0, 60, 600)
    X = pd.DataFrame({"model": np.char.add("m", model.astype(str)), "power": 50 + 3 * model})
    assert "at random.\n" in split(X, CLASSES[model], [DummyClassifier()])[1]


@pytest.mark.parametrize("y", [CLASSES, AMOUNTS, np.arange(N) // 6 % 3])
def test_groups_get_as_many_folds_as_plain_rows(split, y):
    groups = np.char.add("g", (np.arange(N) // 6).astype(str))
    splits, summary = split(TABLE, y, groups=groups)
    assert len(splits) == len(split(TABLE, y)[0]) == 5
    assert are_apart(splits, groups)
    assert {len(held) for _, held in splits} == {N // 5}
    assert "5 folds, at random; each group stays on one side" in summary
    assert len(split(TABLE, y, groups=np.arange(N) % 3)[0]) == 3


@pytest.mark.parametrize("step", [10, 1])
def test_copies_in_different_groups_stay_together_too(split, step):
    rows = np.r_[np.arange(N), RNG.permutation(N)[::step]]
    groups = np.arange(len(rows)) // 3
    splits, _ = split(TABLE.iloc[rows], AMOUNTS[rows], groups=groups)
    assert are_apart(splits, groups)
    assert are_apart(splits, rows)


ORDERS = {
    "ascending": np.arange(N),
    "descending": np.arange(N)[::-1],
    "by shop": np.arange(N).reshape(-1, 3).T.ravel(),
}


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
@pytest.mark.parametrize("estimators", [None, [DummyRegressor()]], ids=["portfolio", "own"])
@pytest.mark.parametrize("form", [None, "%d/%m/%Y"])
def test_rows_in_date_order_are_validated_forwards(split, order, estimators, form):
    days = DAYS[order].to_numpy()
    X = TABLE.assign(day=pd.Series(days).dt.strftime(form) if form else days)
    splits, summary = split(X, AMOUNTS, estimators)
    assert len(splits) == (1 if estimators else 5)
    assert all(days[train].max() < days[held].min() for train, held in splits)
    assert days[splits[0][1]].max() == days.max()
    assert "forwards in time, since the rows are in the order of 'day'" in summary


@pytest.mark.parametrize(
    "X",
    [
        TABLE.assign(year=DAYS.dt.year, month=DAYS.dt.month, day=DAYS.dt.day),
        TABLE.assign(created_at=1.6e9 + np.arange(N) // 3 * 86_400),
        TABLE.assign(
            Year=2000 + np.arange(N) // 120,
            Month=np.resize(calendar.month_name[1:], N // 10).repeat(10),
        ),
        TABLE.set_index(DAYS),
        TABLE.assign(week=(DAYS[0] + 7 * (DAYS - DAYS[0])).dt.strftime("%G-W%V")),
    ],
    ids=["fields", "unix", "month names", "index", "weeks"],
)
def test_other_ways_to_tell_the_time(split, X):
    splits, _ = split(X, AMOUNTS)
    assert all(train.max() < held.min() for train, held in splits)
    with pytest.raises(ValueError, match="not in the order of the dates"):
        split(X.sample(frac=1, random_state=0), AMOUNTS, cv=TimeSeriesSplit(2))


def test_a_dropped_date_still_tells_the_order_and_a_sorted_measure_does_not(split):
    selector = RisingModelSelector(budget=1, column_kinds={"day": "drop"})
    assert "forwards" in selector.fit(TABLE.assign(day=DAYS), AMOUNTS).summary()
    assert "forwards" not in split(TABLE.assign(reaction_time=np.sort(ROWS[:, 0])), AMOUNTS)[1]


def test_the_users_cv_or_shuffled_rows_keep_their_split(split):
    X = TABLE.assign(day=DAYS)
    assert "2 folds, as cv says" in split(X, AMOUNTS, cv=KFold(2, shuffle=True))[1]
    assert "at random.\n" in split(X.sample(frac=1, random_state=0), AMOUNTS)[1]
    assert split(X, AMOUNTS, cv=0.3)[0][0][1].tolist() == list(range(210, N))
    assert "order of 'year'" in split(TABLE.assign(year=2000 + np.arange(N) // 30), AMOUNTS)[1]


def test_classes_that_follow_the_dates_cannot_be_validated_forwards(split):
    splits, summary = split(TABLE.assign(day=DAYS), np.arange(N) >= 280, [DummyClassifier()])
    assert np.ptp((np.arange(N) >= 280)[splits[0][0]] * 1)
    assert "at random; the rows are in the order of 'day', but" in summary


def test_groups_in_date_order_are_whole_and_later(split):
    groups = np.arange(N) // 7
    splits, _ = split(TABLE.assign(day=DAYS), AMOUNTS, groups=groups)
    assert are_apart(splits, groups)
    assert all(DAYS[train].max() < DAYS[held].min() for train, held in splits)
    lasting = np.arange(N) % 20
    splits, _ = split(TABLE.assign(day=DAYS), AMOUNTS, groups=lasting)
    assert are_apart(splits, lasting)
    assert [DAYS[train].max() < DAYS[held].min() for train, held in splits] == [True] * 5


@pytest.mark.parametrize("order", [RNG.permutation(N), *list(ORDERS.values())[1:]])
@pytest.mark.parametrize("estimators", [None, [DummyRegressor()]], ids=["portfolio", "own"])
def test_a_time_split_of_rows_out_of_order_is_refused(split, order, estimators):
    X, cv = TABLE.assign(day=DAYS[order].to_numpy()), TimeSeriesSplit(2)
    with pytest.raises(ValueError, match="not in the order of the dates in 'day'"):
        split(X, AMOUNTS, estimators, cv)
    assert len(split(X, AMOUNTS, estimators, list(cv.split(X)))[0]) == 2
    assert len(split(X.assign(sold=DAYS), AMOUNTS, estimators, cv)[0]) == 2


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize(
    ("X", "cv", "params", "expected"),
    [
        (TABLE, 0.2, {}, set()),
        (TABLE, 0.2, {"groups": np.arange(N) // 3}, {"groups"}),
        (TABLE, GroupKFold(2), {"groups": np.arange(N) // 3}, {"groups"}),
        (TABLE.iloc[np.arange(N) // 2], 0.2, {}, {"groups"}),
        (TABLE.assign(day=DAYS), 0.2, {}, {"times"}),
    ],
    ids=["plain", "groups", "splitter", "copies", "dates"],
)
def test_inner_splits_are_told_of_groups_and_times(
    X, cv, params, expected, routing, is_edited, monkeypatch
):
    told, usual = [], TableEncoder.fit_transform

    def noting(self, X, y=None, groups=None, times=None):
        ties = {"groups": groups, "times": times}
        if len(self.parts) > 2:  # The intervals' own encoder scores no model.
            told.append({name for name, each in ties.items() if each is not None})
        return usual(self, X, y, groups, times)

    monkeypatch.setattr(TableEncoder, "fit_transform", noting)
    y = AMOUNTS[X.index]
    with config_context(enable_metadata_routing=routing):
        estimators = {"trees": make_portfolio(X, y)["extra-trees"]} if is_edited else None
        selector = RisingModelSelector(estimators, cv=cv, budget=1, error_score="raise")
        selector.fit(X, y, **params).fit_candidate(0, X, y, **params)
    assert len(told) >= 3
    assert all(each == expected for each in told)


@pytest.mark.filterwarnings("ignore:The matrix shape is")
def test_a_text_that_begins_late_fails_no_early_fold():
    notes = [f"a note on thing {row}" if row > 260 else None for row in range(N)]
    X = TABLE[["a"]].assign(day=DAYS, note=notes, remark=notes)
    selector = RisingModelSelector(budget=9, max_units=1, error_score="raise", random_state=0)
    assert selector.fit(X, ROWS[:, 0] + AMOUNTS / 9).best_score_ > 0.9
    assert len({name.rpartition("-")[0] for name in selector.history_["name"]}) == 9


@pytest.mark.parametrize("n_years", [4, 25])
@pytest.mark.parametrize("as_dates", [False, True])
def test_a_run_of_years_for_each_country_is_validated_forwards(split, n_years, as_dates):
    years = 1990 + np.arange(N) % n_years
    X = TABLE.assign(year=pd.to_datetime(years.astype(str)) if as_dates else years)
    ((train, held),), _ = split(X, AMOUNTS, [DummyRegressor()])
    assert years[train].max() < years[held].min()
    assert "at random" in split(X.sample(frac=1, random_state=0), AMOUNTS, [DummyRegressor()])[1]


def test_birth_years_that_are_sorted_within_households_are_no_order_of_time(split):
    years = np.sort(np.random.default_rng(0).integers(1930, 2020, (N // 4, 4))).ravel()
    for born in years, pd.to_datetime(years.astype(str)):
        assert "at random" in split(TABLE.assign(birth_year=born), AMOUNTS, [DummyRegressor()])[1]
