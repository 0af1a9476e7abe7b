"""Whole tables as people save them give the clean table's model."""

import io
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import KFold, PredefinedSplit

from rising_select import RisingModelSelector
from rising_select.estimators.portfolio._totals import are_totals

pytestmark = pytest.mark.filterwarnings("ignore:The budget ran out", "ignore:.*still improving")
RNG, N = np.random.default_rng(0), 220
CLEAN = pd.DataFrame(
    {
        "city": RNG.choice(["Oslo", "São Paulo", "Lima"], N),
        "price": RNG.uniform(5, 9000, N).round(2),
        "units": RNG.integers(1, 3000, N),
        "day": pd.Timestamp("2015-01-01") + pd.to_timedelta(RNG.integers(0, 3000, N), "D"),
        "wait": pd.to_timedelta(RNG.integers(1, 1440, N), "min"),
        "member": RNG.random(N) < 0.5,
    }
)
Y = (
    CLEAN["price"] / 90 + 40 * (CLEAN["city"] == "Lima") + CLEAN["day"].dt.month + RNG.random(N)
).round(2)


def german(number, form):
    return form.format(number).translate(str.maketrans(".,", ",."))


def dated(form):
    return lambda day: day.strftime(form)


SPELLINGS = {
    "city": [str.upper, " {} ".format, lambda name: name.replace("ã", "a\u0303")],
    "price": [str, "${:,.2f}".format, lambda each: german(each, "{:,.2f} €"), "{:.6e}".format],
    "units": [str, "{:,}".format, lambda each: german(each, "{:,}"), "{} pcs".format, float],
    "day": [*map(dated, ["%d/%m/%Y", "%m/%d/%y", "%d-%b-%Y", "%Y%m%d"]), lambda day: day.date()],
    "wait": [str, lambda wait: (pd.Timestamp(0) + wait).strftime("%I:%M %p")],
    "member": [int, lambda flag: "Yes" if flag else "no", lambda flag: str(flag).upper()],
}
respellings = st.fixed_dictionaries(
    {name: st.sampled_from(each) for name, each in SPELLINGS.items()}
)


def fit(X, y, cv=0.2, **params):
    options = {"budget": 5, "n_slices": 16, "error_score": "raise", "random_state": 0}
    return RisingModelSelector(cv=cv, **options).fit(X, y, **params)


@cache
def usual():
    return fit(CLEAN, Y).predict(CLEAN)


def respelt(spellings):
    return pd.DataFrame({name: CLEAN[name].map(spellings[name]) for name in CLEAN})


@settings(max_examples=6, deadline=None, derandomize=True, phases=[Phase.generate])
@given(respellings, st.lists(st.integers(0, N - 1), min_size=1, max_size=30))
def test_a_respelt_table_gives_the_same_predictions_in_any_batch(spellings, rows):
    X = respelt(spellings)
    selector = fit(X, Y)
    exported = pickle.loads(pickle.dumps(selector.ensemble_))
    for model in selector, exported:
        for table in X, CLEAN:
            np.testing.assert_allclose(model.predict(table), usual())
        np.testing.assert_allclose(model.predict(X.iloc[rows]), usual()[rows])
        np.testing.assert_allclose(
            model.predict(X.iloc[rows[:1]].to_dict("records")), usual()[rows[0]]
        )


def test_every_family_predicts_a_row_alone_as_in_its_batch():
    X = respelt({name: each[1] for name, each in SPELLINGS.items()})
    X["note"] = [" ".join(row) for row in RNG.choice(["red", "fox", "old", "sea"], (N, 4))]
    X = X.mask(RNG.random(X.shape) < 0.05)
    options = {"budget": 11, "cv": 0.2, "n_slices": 16, "max_units": 1, "random_state": 0}
    selector = RisingModelSelector(**options).fit(X, Y)
    rows = [*np.flatnonzero(X.isna().any(axis=1))[:3], 0]
    for name in [each for each in selector.cv_results_["name"] if each.endswith("-0")]:
        model = selector.fit_candidate(name, X, Y)
        alone = [model.predict(X.iloc[[row]])[0] for row in rows]
        np.testing.assert_allclose(alone, model.predict(X)[rows], rtol=1e-4, err_msg=name)


def test_the_winner_takes_its_own_settings_and_trains_again_on_the_raw_table():
    X = respelt({name: each[1] for name, each in SPELLINGS.items()})
    selector = fit(X, Y)
    again = clone(selector.best_estimator_).set_params(**selector.best_params_)
    assert again.fit(X, Y).score(X, Y) > 0.9


LINES = CLEAN.assign(y=Y).to_csv(index=False).splitlines()
SUMS = f"{CLEAN['price'].sum():.2f},{CLEAN['units'].sum()},,,,{Y.sum():.2f}"
MEANS = f"{CLEAN['price'].mean():.2f},{CLEAN['units'].mean():.2f},,,,{Y.mean():.2f}"
EMPTY = ",,,,,,"


def load(lines, **options):
    table = pd.read_csv(io.StringIO("\r\n".join(lines)), **options)
    return table.iloc[:, :-1], table.iloc[:, -1]


@pytest.mark.parametrize(
    "lines",
    [
        [*LINES[:50], EMPTY, " , ,,,,,", *LINES[50:], EMPTY],
        [*LINES[:50], LINES[0], *LINES[50:]],
    ],
    ids=["empty rows", "a second header"],
)
def test_rows_without_values_change_nothing(lines):
    selector = fit(*load(lines))
    np.testing.assert_allclose(selector.predict(CLEAN), usual())
    assert selector.score(*load(lines)) == pytest.approx(selector.score(CLEAN, Y))
    assert "left out" in selector.summary()


@pytest.mark.parametrize(
    "lines",
    [
        [*LINES, EMPTY, f"Total,{SUMS}"],
        [*LINES, f",{SUMS}"],
        [LINES[0], f"All shops,{SUMS}", *LINES[1:]],
        [*LINES, f"Grand total:,{SUMS}", f"Average,{MEANS}"],
        [*LINES, f"Total,{SUMS.rpartition(',')[0]},"],
        [*LINES, f",,,,,,{Y.sum():.2f}"],
        [*LINES, f"Total,{SUMS}", f"Average,{MEANS}", f"Count,{N},{N},,,,{N}"],
    ],
    ids=["named", "bare", "on top", "with a mean", "with no label", "of the label", "a footer"],
)
def test_a_total_row_is_left_out_and_named(lines):
    with pytest.warns(UserWarning, match="Rows that hold a total of others are left out: \\d"):
        selector = fit(*load(lines))
    np.testing.assert_allclose(selector.predict(CLEAN), usual())


@pytest.mark.parametrize("word", [" Total", ""])
def test_subtotals_are_left_out(word):
    table = CLEAN[["city", "price"]].assign(y=Y).sort_values("city")
    sums = table.groupby("city", as_index=False).sum().assign(city=lambda t: t["city"] + word)
    whole = pd.concat([table, sums]).sort_values("city", kind="stable")
    with pytest.warns(UserWarning, match="total of others"):
        selector = fit(whole[["city", "price"]], whole["y"])
    assert selector.best_score_ == fit(table[["city", "price"]], table["y"]).best_score_


def test_a_large_row_or_a_category_named_total_stays():
    X = CLEAN.assign(city=CLEAN["city"].mask(CLEAN["price"] > 8500, "Total"))
    X.loc[N - 1, "units"] = 10**7
    assert "left out" not in fit(X, Y).summary()
    is_lost = RNG.random(N) < 0.2
    X = CLEAN[["price"]].assign(damage=np.where(is_lost, "Total Loss", "Minor"))
    assert "left out" not in fit(X, Y + 9000 * is_lost).summary()


@pytest.mark.parametrize("most", [2, 3, 10])
def test_small_counts_do_not_add_up_by_chance(most):
    for seed in range(100):
        rng = np.random.default_rng(seed)
        counts = pd.DataFrame(rng.integers(0, most, (rng.integers(11, 60), 5)) / 1)
        assert not are_totals(counts, counts, counts[0].to_numpy()).any()


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (["Sales 2024,,,,,,", *LINES], {}, "Row 0 of X holds the names .* a title"),
        (["Sales,,,,,,", "by shop,,,,,,", EMPTY, *LINES], {}, "Row 2 of X .* a title"),
        (["Report,Q1,,Printed by,Ann,,", *LINES], {}, "Row 0 of X .* a title"),
        (["Sales,,,,,,,", *CLEAN.assign(y=Y).to_csv().splitlines()], {}, "Row 0 of X .* a title"),
        (["Sales", *LINES], {}, "skiprows=1"),
        (["sep=,", *LINES], {}, "skiprows=1"),
        (LINES, {"header": None}, "Row 0 of X holds the names .* no header"),
        ([line.replace(",", ";", 5) for line in LINES], {}, "sep=';'"),
        ([*LINES, "Source: shops,,,,,,"], {}, f"in row {N}"),
    ],
)
def test_a_table_that_was_loaded_wrongly_is_refused(lines, options, message):
    with pytest.raises(ValueError, match=message):
        fit(*load(lines, **options))


def test_what_belongs_to_the_rows_follows_them():
    rows = [*range(100), -1, *range(100, N), -2]
    X, y, weights = CLEAN.reindex(rows), Y.reindex(rows), pd.Series(1 + RNG.random(N))
    folds = pd.Series(np.arange(N) % 2)
    clean = fit(CLEAN, Y, PredefinedSplit(folds), sample_weight=weights).best_score_
    predefined = PredefinedSplit(folds.reindex(rows, fill_value=0))
    for cv in predefined, list(predefined.split()):
        assert fit(X, y, cv, sample_weight=weights.reindex(rows)).best_score_ == clean
    assert fit(X, y, KFold(2)).best_score_ == fit(CLEAN, Y, KFold(2)).best_score_
    validated = fit(CLEAN, Y, None, X_val=X, y_val=y)
    assert validated.best_score_ == pytest.approx(validated.best_estimator_.score(CLEAN, Y))


def test_a_bare_total_is_found_after_a_split():
    X, y = load([*LINES, f",,{CLEAN['units'].sum()},,,,{Y.sum():.2f}"])
    rows = [*range(0, 100), N, *range(150, N)]
    with pytest.warns(UserWarning, match="total of others are left out: 100"):
        fit(X.iloc[rows], y.iloc[rows])


def test_one_huge_label_in_an_ordinary_row_is_no_total():
    table, labels = CLEAN[["city"]].copy(), Y.to_numpy().copy()
    labels[40] = 0.8 * labels.sum()
    assert not are_totals(table, table, labels).any()
    table.loc[40, "city"] = None
    assert np.flatnonzero(are_totals(table, table, labels)).tolist() == [40]
