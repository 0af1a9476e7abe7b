import decimal
import io
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rising_select.tables import TableReader
from tests.tables.reading import AMOUNTS, DAYS, PRICES, as_read, learn, read, swap

GROUPED = PRICES.map("{:,}".format).tolist()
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
    reader = learn(spelt)
    assert as_read(spelt) == read(reader, AMOUNTS) == read(learn(AMOUNTS), spelt) == clean
    assert read(reader, spelt.astype("category")) == clean
    assert [read(reader, [value])[0] for value in spelt[:3]] == clean[:3]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(-(10**11), 10**11), min_size=2, max_size=5, unique=True), st.data())
def test_any_amounts_survive_any_spelling(tenths, data):
    name = data.draw(st.sampled_from(["thousands", "german", "french", "swiss", "euros"]))
    amounts = pd.Series(tenths) / 10
    assert as_read(amounts.map(NUMBERS[name])) == amounts.tolist()


@pytest.mark.parametrize(
    "hole", ["?", "", " ", "N/A", "-", "Unknown", "#DIV/0!", "inf", None, pd.NA]
)
def test_a_sign_for_no_value_is_missing(hole):
    holed = pd.Series([hole, *AMOUNTS[1:].map(str)], dtype=object)
    for reader in learn(holed), learn(AMOUNTS):
        np.testing.assert_equal(read(reader, holed), [np.nan, *AMOUNTS[1:]])


@pytest.mark.parametrize("words", [("False", "True"), ("no", "YES"), ("N", "Y"), (False, True)])
def test_truth_values_are_numbers(words):
    spelt = pd.Series([*words, None], dtype=object)
    np.testing.assert_equal(as_read(spelt), [0, 1, np.nan])
    np.testing.assert_equal(read(learn([True, False]), spelt), [0, 1, np.nan])


@pytest.mark.parametrize("kind", [None, "number"])
@pytest.mark.parametrize("typos", [["12,50"], ["12,50", "3,5", "4.000,00"]])
def test_typos_do_not_outweigh_a_column(typos, kind):
    assert as_read([*GROUPED, *typos], kind)[:300] == PRICES.tolist()
    german = [swap(each) for each in [*GROUPED, *typos]]
    assert as_read(german, kind and "number with decimal comma")[:300] == PRICES.tolist()


@pytest.mark.parametrize("kind", [None, "number"])
@pytest.mark.parametrize("typo", ["12,50", "01,250", "1234,567"])
@pytest.mark.parametrize("prices", [[1250, 2500, 500, 10_000] * 60, range(100, 1050, 3), PRICES])
def test_one_typo_never_decides(prices, typo, kind):
    assert as_read([*map("{:,}".format, prices), typo], kind)[:-1] == list(prices)


@pytest.mark.parametrize("beside", [["-1", "-999"], ["1,5"], ["100", "120", "150", "0.125"]])
def test_a_few_other_cells_make_no_thousands_of_decimals(beside):
    values = np.arange(1001, 4000, 10) / 1000
    with warnings.catch_warnings(action="ignore"):
        assert as_read([*map("{:.3f}".format, values), *beside])[:300] == values.tolist()
    spelt = ["500 g", "600 g", "750 g", *map("{:.3f} kg".format, values)]
    assert as_read(spelt)[3:] == values.tolist()
    assert as_read([*values, 100, 120, 150, 200, 250])[:300] == values.tolist()


@pytest.mark.parametrize("form", ["{:.3f}", "{:g}"])
def test_three_decimals_are_no_thousands(form):
    values = np.random.default_rng(0).uniform(0.5, 50, 300).round(3)
    assert as_read([form.format(each) for each in values]) == values.tolist()
    assert as_read([swap(form.format(each)) for each in values]) == values.tolist()


@pytest.mark.parametrize(
    ("spelt", "meant"),
    [
        (["950", "1,234", "12,000"], [950, 1234, 12000]),
        (["950", "1.234.000"], [950, 1234000]),
        (["950", "12,34,567"], [950, 1234567]),
        (["1.234,5", 1.125, 7], [1234.5, 1.125, 7]),
        ([" $ -   ", " $ 1,200.50 ", "$(3)", "12.50-"], [0, 1200.5, -3, -12.5]),
        (["12,-", "3,50", "１２"], [12, 3.5, 12]),
        (["90", "3.3K", "4k", "1,200M"], [90, 3300, 4e3, 1.2e9]),
        (["900k", "1.5m", "2b", "3 million"], [9e5, 1.5e6, 2e9, 3e6]),
        (["$1.5m", "USD 20", "3bn $"], [1.5e6, 20, 3e9]),
        (["1.5M", "2.5M"], [1.5e6, 2.5e6]),
        (["950000", "1.5m", "2m"], [9.5e5, 1.5e6, 2e6]),
        (["1.7", "1.5m", "2m"], [1.7, 1.5, 2]),
        (["2 kg", "500g", "3 KG", "1 lb"], [2, 0.5, 3, 0.45359237]),
        (["2 m", "50 cm", "3m", "1 km"], [2, 0.5, 3, 1000]),
        (["2m", "30s", "3m", "1h"], [2, 0.5, 3, 60]),
        (["6m", "2y", "3m", "1m"], [6, 24, 3, 1]),
        (["1h 2m 3s", "4 min 5 sec", "1 day, 1 hour"], [3723, 245, 90000]),
        (["5'11\"", "6' 1", "5 ft 2 in"], [180.34, 185.42, 157.48]),
        (["45p", "£3.85", "£1"], [0.45, 3.85, 1]),
        (["50 cents", "5¢", "$1.20"], [0.5, 0.05, 1.2]),
        (["1h30", "2h05"], [5400, 7500]),
        (["1 item", "8 items"], [1, 8]),
        (["1.5万", "9000"], [15000, 9000]),
        (["$1,470/mo", "$2k/mo", "USD $900/mo"], [1470, 2000, 900]),
        (["~12", "13"], [12, 13]),
        (["2 Wh", "3 Wh", "5 mWh", "1 MWh"], [2, 3, 0.005, 1e6]),
        (["512 MB", "1.5 GB", "2GB"], [0.512, 1.5, 2]),
        (["1.5Kg (3.3 lb)", "2Kg (4.4 lb)"], [1.5, 2]),
    ],
)
def test_quantities_are_converted(spelt, meant):
    assert as_read(pd.Series(spelt, dtype=object)) == pytest.approx(meant)


@pytest.mark.parametrize(
    "forms",
    [("${}", "€{}"), ("{} kg", "{} l"), ("{} °C", "{} °F"), ("{} kg", "{}000"), ("{}%", "0.{}")],
)
def test_quantities_that_do_not_convert_are_refused(forms):
    with pytest.raises(ValueError, match=r"Column 'c' has .* one unit"):
        learn([forms[at % 2].format(at) for at in range(10, 100)])


@pytest.mark.parametrize(
    ("spelt", "kind", "meant"),
    [
        (["1,234", "5,678"], "number with decimal comma", [1.234, 5.678]),
        (["1,234", "5,678"], "number", [1234, 5678]),
        (["950", "1.234"], "number with decimal comma", [950, 1234]),
    ],
)
def test_a_guess_is_named_until_it_is_settled(spelt, kind, meant):
    with pytest.warns(UserWarning, match=r"Column 'c': .* in column_kinds"):
        guessed = learn(spelt)
    with pytest.raises(ValueError, match="Column 'c' has '12,5'"):
        read(guessed, ["12,5"])
    assert as_read(spelt, kind) == meant


def test_a_column_with_both_decimal_signs_is_refused():
    with pytest.raises(ValueError, match="Column 'c' has '1,250', among"):
        learn(["1,250", *(f"{n}{'.,'[n % 2]}5" for n in range(50))])


@pytest.mark.parametrize(
    ("first", "later", "meant"),
    [
        (GROUPED, ["4300,00", "1.200,5"], [4300, 1200.5]),
        (GROUPED, ["4,300", "12,50", "5,100", "700", "800"], [4300, 12.5, 5100, 700, 800]),
        (PRICES, ["4,300", "4.300", "$700"], [4300, 4300, 700]),
        (PRICES / 1000, ["4,300", "4.300"], [4.3, 4.3]),
        (PRICES * 1000, ["1.5m", "900k"], [1.5e6, 9e5]),
        (PRICES.map("{} min".format), ["1:30:00", "2h 1m"], [90, 121]),
        (PRICES / 9000, ["45%"], [0.45]),
        (PRICES / 90, ["45%"], [45]),
        ((PRICES / 1000).map("{:.2f} kg".format), ["500 g", "2 lb", "3"], [0.5, 0.90718474, 3]),
        ((PRICES / 1000).map("{:.2f}m".format), ["50 cm"], [0.5]),
        ((PRICES / 1000).map("{:.2f}m".format), ["900k"], [0.9]),
    ],
)
def test_a_later_cell_with_one_meaning_gets_it(first, later, meant):
    reader = learn(first)
    assert (
        read(reader, later) == [read(reader, [cell])[0] for cell in later] == pytest.approx(meant)
    )


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (AMOUNTS, ["1,250"]),
        (GROUPED, ["1,250", "12,5", "3,75"]),
        (PRICES.map("${}".format), ["€12"]),
        (PRICES.map("{} kg".format), ["12 km"]),
        ((PRICES / 1000).map("{:.2f} kg".format), PRICES),
        ((PRICES // 90).map("{}%".format), PRICES / 9000),
        (PRICES / 1000, ["5000 g"]),
        (PRICES, ["500 kg", "600 g"]),
        (PRICES, DAYS),
        (GROUPED, [swap(each) for each in GROUPED]),
        ((PRICES / 1000).map("{:.2f} kg".format), ["2.5", "3", "2500"]),
        (["4.300", "950,50", "120"], [4.3]),
        (PRICES, ["low", "high", "middle"]),
        ([swap(each) for each in GROUPED], [4.3, 950.0]),
    ],
)
def test_a_later_cell_or_column_in_doubt_is_refused(first, later):
    with pytest.raises(ValueError, match=r"Column 'c' has '.+', "):
        read(learn(first), later)


def test_stray_words_are_missing_and_named_once():
    odd = ["12 to 15", *AMOUNTS[1:].map(str)]
    with pytest.warns(UserWarning, match="Column 'c': values such as '12 to 15'"):
        reader = learn(odd)
    np.testing.assert_equal(read(reader, odd), [np.nan, *AMOUNTS[1:]])
    np.testing.assert_equal(read(reader, odd[:1] * 50), [np.nan] * 50)
    with pytest.warns(UserWarning, match="Column 'c': values such as 'TBD'"):
        np.testing.assert_equal(read(reader, ["TBD"]), [np.nan])


def test_a_rare_unit_is_not_dropped_from_its_cell():
    with pytest.warns(UserWarning, match="'1200 ft'"):
        assert np.isnan(as_read(["1200 ft", *PRICES.map(str)])[0])


def test_an_unknown_spelling_is_not_dropped_as_an_identifier():
    with pytest.raises(ValueError, match=r"Column 'c' .* in no known spelling"):
        learn(AMOUNTS.abs().drop_duplicates().map("about {}".format))
    with pytest.raises(ValueError, match=r"Column 'c' .* in no known spelling"):
        learn([f"{n}.50 {'CD'[n % 2]}R" for n in range(100)])
    for form in "A{}.4", "INV-2020.{}", "scan{}.1.png":
        X = pd.DataFrame({"c": list(map(form.format, range(100))), "z": PRICES[:100]})
        assert TableReader().fit(X).kinds_["c"] == "drop"


def test_thousands_that_pandas_took_for_decimals_are_refused():
    saved = "c;d\n" + "\n".join(f"{swap(each)};1" for each in GROUPED)
    loaded = pd.read_csv(io.StringIO(saved), sep=";")["c"]
    with pytest.raises(ValueError, match=r"Column 'c' .* thousands='\.'"):
        learn(loaded)
    assert as_read(loaded, "number") == loaded.tolist()


def test_a_bound_lies_just_beyond_its_limit():
    plain = [f"{each:.1f} kg" for each in np.linspace(0.5, 100, 60)]
    *_, low, at_most, high, grams = as_read([*plain, "<0.5 kg", "≤ 2 kg", ">100 kg", "<500 g"])
    assert 0.49 < low == grams < 0.5
    assert at_most == 2
    assert 100 < high < 101


def test_bounds_alone_are_categories():
    assert as_read(["<=50K", ">50K"] * 20)[:2] == ["<=50k", ">50k"]


def test_a_bound_with_two_meanings_is_missing():
    with pytest.warns(UserWarning, match="count as missing"):
        reader = learn([f"{each:.1f}" for each in np.linspace(0.1, 60, 300)] + [">1,000"] * 5)
    assert np.isnan(read(reader, [">1,000"])[0])
