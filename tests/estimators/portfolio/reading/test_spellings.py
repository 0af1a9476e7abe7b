"""Each spelling is read by `Table`, as the selector does, and by the winner's own first step."""

import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rising_select.estimators.portfolio.reading._table import Table

RNG = np.random.default_rng(0)
AMOUNTS = pd.Series(RNG.uniform(-3000, 2e6, 60).round(1) * RNG.choice([1, 0], 60, p=[0.9, 0.1]))
AMOUNTS[:3] = -1234.5, 12.5, 950.0
DAYS = pd.Series(pd.Timestamp("1995-01-01") + pd.to_timedelta(RNG.integers(0, 9000, 60), "D"))
MOMENTS = DAYS + pd.to_timedelta(RNG.integers(0, 1440, 60), "min")


def learn(values, kind=None):
    frame = pd.DataFrame({"c": values})
    return Table.of(frame, np.arange(len(frame)) % 2, kind and {"c": kind})[0]


def by_selector(table, values):
    return by_winner(table, table.read(pd.DataFrame({"c": values}))["c"])


def by_winner(table, values):
    step = pickle.loads(pickle.dumps(table.step()))
    return step.fit_transform(pd.DataFrame({"c": values}))["c"].tolist()


def swap(text):
    return text.translate(str.maketrans(".,", ",."))


NUMBERS = {
    "plain": str,
    "padded": "  {} ".format,
    "scientific": "{:.9e}".format,
    "thousands": "{:,.1f}".format,
    "decimal comma": lambda x: swap(str(x)),
    "german": lambda x: swap(f"{x:,.2f}"),
    "french": lambda x: f"{x:,.1f}".replace(",", "\u202f").replace(".", ","),
    "swiss": lambda x: f"{x:,.1f}".replace(",", "'"),
    "dollars": "${:,.2f}".format,
    "euros": lambda x: swap(f"{x:,.2f} €"),
    "accounting": lambda x: f"(${-x:,.1f})" if x < 0 else f"${x:,.1f}",
    "minus sign": lambda x: str(x).replace("-", "−"),
    "unit": "{} kg".format,
    "compound unit": "{} mg/dL".format,
    "area": "{} m2".format,
    "degrees": "{}°".format,
    "currency code": "Rs. {:,.1f}".format,
    "decimals": lambda x: decimal.Decimal(str(x)),
    "some as text": lambda x: f"{x:,.1f}" if x > 1e6 else x,
}


@pytest.mark.parametrize("spell", NUMBERS.values(), ids=NUMBERS)
def test_numbers_as_text_are_the_clean_ones(spell):
    spelt, clean = AMOUNTS.map(spell), AMOUNTS.tolist()
    table = learn(spelt)
    assert by_winner(table, spelt) == by_winner(table, AMOUNTS) == clean
    assert by_selector(table, spelt) == by_selector(table, AMOUNTS) == clean
    assert by_selector(learn(AMOUNTS), spelt) == clean
    assert by_selector(table, spelt.astype("category")) == clean
    assert [by_selector(table, [value])[0] for value in spelt[:3]] == clean[:3]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(-(10**11), 10**11), min_size=2, max_size=5, unique=True), st.data())
def test_any_amounts_survive_any_spelling(cents, data):
    name = data.draw(st.sampled_from(["thousands", "german", "french", "swiss", "euros"]))
    amounts = pd.Series(cents) / 10
    spelt = amounts.map(NUMBERS[name])
    assert by_selector(learn(spelt), spelt) == amounts.tolist()


@pytest.mark.parametrize("hole", ["?", "", " ", "N/A", "null", "-", "Unknown", None, pd.NA])
def test_a_sign_for_no_value_is_missing(hole):
    holed = pd.Series([hole, *AMOUNTS[1:].map(str)], dtype=object)
    for table in learn(holed), learn(AMOUNTS):
        np.testing.assert_equal(by_winner(table, holed), [np.nan, *AMOUNTS[1:]])
    holed = pd.Series([hole, *DAYS[1:].dt.strftime("%d.%m.%Y")], dtype=object)
    assert pd.isna(by_winner(learn(holed), holed)).tolist() == [True] + [False] * 59


@pytest.mark.parametrize("words", [("False", "True"), ("no", "YES"), ("N", "Y"), (False, True)])
def test_truth_values_are_numbers(words):
    spelt = pd.Series([*words, None], dtype=object)
    np.testing.assert_equal(by_winner(learn(spelt), spelt), [0, 1, np.nan])
    np.testing.assert_equal(by_selector(learn([True, False]), spelt), [0, 1, np.nan])


def test_magnitudes_are_no_units():
    assert by_winner(learn(spelt := ["90", "3.3K", "4K", "1,200M"]), spelt) == [
        90,
        3300,
        4e3,
        1.2e9,
    ]


def test_whole_thousands_are_plain_beside_smaller_numbers():
    assert by_winner(learn(spelt := ["950", "1,234", "12,000"]), spelt) == [950, 1234, 12000]
    assert by_winner(learn(spelt := ["950", "1.234.000"]), spelt) == [950, 1234000]
    assert by_winner(learn(spelt := ["950", "12,34,567"]), spelt) == [950, 1234567]


@pytest.mark.parametrize(
    ("spelt", "kind", "meant"),
    [
        (["1,234", "5,678"], "number with decimal comma", [1.234, 5.678]),
        (["1,234", "5,678"], "number", [1234, 5678]),
        (["950", "1.234"], "number with decimal comma", [950, 1234]),
        (["01/02/2020", "03/04/2020"], "date with day first", ["2020-02-01", "2020-04-03"]),
        (["01/02/2020", "03/04/2020"], "date with month first", ["2020-01-02", "2020-03-04"]),
        (["01/02/03", "03/04/05"], "date with year first", ["2001-02-03", "2003-04-05"]),
    ],
)
def test_an_ambiguous_spelling_is_named_until_it_is_settled(spelt, kind, meant):
    with pytest.warns(UserWarning, match="Column 'c': .* in column_kinds"):
        learn(spelt)
    expected = pd.to_datetime(meant, utc=True).tolist() if "date" in kind else meant
    assert by_selector(learn(spelt, kind), spelt) == expected


def test_the_winner_refuses_what_it_would_misread():
    with pytest.raises(ValueError, match="column 'c'"):
        by_winner(learn(AMOUNTS), ["12,5"])
    with pytest.raises(ValueError, match="01/02/2020"):
        by_winner(learn(DAYS), ["01/02/2020"])
    with pytest.raises(ValueError, match="2020-25-01"):
        by_winner(learn(DAYS.dt.strftime("%m/%d/%Y")), ["25/01/2020"])


def test_the_winner_takes_no_numbers_for_dates():
    with pytest.raises(ValueError, match="a number"):
        by_winner(learn(DAYS), [20200302])
    assert pd.isna(by_winner(learn(DAYS), [np.nan])[0])


def test_a_time_zone_on_one_side_is_named():
    zoned = MOMENTS.dt.tz_localize("Asia/Tokyo")
    assert by_selector(learn(zoned), zoned.astype(str)) == by_winner(learn(zoned), zoned)
    for before, now in (zoned, MOMENTS), (MOMENTS, zoned.astype(str)):
        with pytest.warns(UserWarning, match="Column 'c': it has a time zone in only one"):
            by_selector(learn(before), now)


@pytest.mark.parametrize(
    "spelt", [AMOUNTS.abs().map("about {}".format), DAYS.dt.strftime("%d. Mai %Y")]
)
def test_an_unknown_spelling_is_named(spelt):
    with pytest.warns(UserWarning, match="Column 'c': .* in no known spelling"):
        learn(spelt)


def test_another_coding_of_a_category_is_named():
    with pytest.warns(UserWarning, match="Column 'c': .* all new"):
        by_selector(learn(["male", "female"]), ["m", "f"] * 10)


@pytest.mark.parametrize("values", [["*", "**", "***"], ["--", "-", "+"], ["None", None, "Some"]])
def test_labels_that_look_like_no_value_stay_apart(values):
    assert len(set(by_winner(learn(values), values))) == 3


def test_odd_values_are_named():
    odd = pd.Series(["12 to 15", *AMOUNTS[1:].map(str)])
    with pytest.warns(UserWarning, match="Column 'c': values such as '12 to 15'"):
        table = learn(odd)
    np.testing.assert_equal(by_winner(table, odd), [np.nan, *AMOUNTS[1:]])
    with pytest.warns(UserWarning, match="Column 'c': values such as '12 to 15'"):
        by_selector(learn(AMOUNTS), odd)
    with pytest.warns(UserWarning, match="Column 'c': it is not read as numbers"):
        learn([f"{i} {'kg' if i % 4 else 'lb'}" for i in range(50)] * 2)
    with pytest.raises(ValueError, match="Column 'c' should hold numbers"):
        by_selector(learn(AMOUNTS), DAYS)
    with pytest.raises(ValueError, match="Column 'c' should hold dates"):
        by_selector(learn(DAYS), DAYS.astype("int64"))


@pytest.mark.parametrize(("before", "now"), [("{}%", None), (None, "{}%"), ("{} kg", "{} lb")])
def test_another_unit_is_named(before, now):
    first, later = (AMOUNTS.map(form.format) if form else AMOUNTS for form in (before, now))
    with pytest.warns(UserWarning, match="Column 'c': it has .* is not rescaled"):
        by_selector(learn(first), later)


DATES = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"),
    *("%m/%d/%y", "%d.%m.%y", "%b %d %Y", "%B %d, %Y", "%d %B %Y", "%d-%b-%y", "%d%b%Y"),
    *("%A, %B %d, %Y", "%Y-%m-%d %I:%M %p", "%Y-%m-%dT%H:%M:%S.%fZ", "%d/%m/%Y %H:%M"),
    *(
        "%m/%d/%y %I:%M:%S %p",
        "%Y%m%d %H:%M",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%Y年%m月%d日",
        "%d. %m. %Y",
        "%Y-%m-%d %H:%M:%S PDT",
        "%a, %d %b %Y %H:%M:%S +0000",
        " %Y-%m-%d %H:%M:%S+00:00 ",
    ),
]


@pytest.mark.parametrize("form", DATES)
def test_dates_as_text_are_the_clean_ones(form):
    dates = MOMENTS if "%M" in form else DAYS
    spelt, clean = dates.dt.strftime(form), dates.dt.tz_localize("UTC").tolist()
    table = learn(spelt)
    assert by_winner(table, spelt) == by_winner(table, dates) == clean
    assert by_selector(learn(dates), spelt.str.upper()) == clean
    assert by_selector(table, DAYS.dt.strftime("%d/%m/%Y")) == by_winner(table, DAYS)
    assert [by_selector(table, [value])[0] for value in spelt[:6]] == clean[:6]


@pytest.mark.parametrize(
    ("spell", "unit"),
    [
        (lambda days: days.dt.date, "D"),
        (lambda days: days.dt.strftime("%Y%m%d").astype(float), "D"),
        (lambda days: days.dt.strftime("%Y-%m-%d").astype("category"), "D"),
        *((lambda days, unit=unit: days.dt.to_period(unit), unit) for unit in "DWMQ"),
        *(
            (lambda d, f=f: d.dt.strftime(f), "M")
            for f in ("%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%b-%y")
        ),
    ],
)
def test_other_kinds_of_date(spell, unit):
    starts = DAYS.dt.to_period(unit).dt.start_time.dt.tz_localize("UTC").tolist()
    assert by_winner(learn(spell(DAYS)), spell(DAYS)) == starts
    assert by_selector(learn(DAYS), spell(DAYS)) == starts


@pytest.mark.parametrize("form", ["%m/%d/%Y %I:%M %p", "%a, %d %b %Y %H:%M:%S +0000"])
def test_many_dates_are_read_by_one_format_or_one_by_one(form):
    dates = pd.Series(pd.date_range("2005-08-08 08:08", periods=600, freq="1517min", tz="UTC"))
    spelt = dates.dt.strftime(form).mask(dates.index == 7, str(dates[7]))
    assert by_selector(learn(spelt), spelt) == dates.tolist()


def test_durations_and_times_of_day():
    waits = MOMENTS - DAYS
    for spelt in (
        waits,
        waits.astype(str),
        *map(MOMENTS.dt.strftime, ["%H:%M", "%I:%M %p"]),
        MOMENTS.dt.time,
    ):
        assert by_winner(learn(spelt), spelt) == by_selector(learn(waits), spelt) == waits.tolist()


@pytest.mark.parametrize(
    "values",
    [
        ["1.2.10", "1.3.11", "2.1.12"],
        ["March", "May", "June"],
        ["1", "2", "3+"],
        ["N12", "N13", "N14"],
        ["1-2", "3-4", "5-6"],
        pd.Categorical([1, 2, 3]),
    ],
)
def test_codes_stay_categories(values):
    assert learn(values).columns[0].kind == "category"


def test_categories_are_the_same_however_they_were_loaded():
    table = learn(pd.Categorical([1, 2, 7]))
    assert by_winner(table, [1.0, np.nan, 7.0]) == by_winner(table, ["1", "?", "007"])
    assert by_winner(table, [-2.0, 1.5, True]) == by_winner(table, ["-2", "1.50", 1])
    table = learn(["New York", "Oslo", "OSLO"])
    assert by_winner(table, [" new  york", "Oslo", datetime.date(2020, 1, 2)])[:2] == [
        "new york",
        "oslo",
    ]
    assert len(set(by_winner(learn(genes := ["AA", "Aa", "aa"]), genes))) == 3
