import datetime

import numpy as np
import pandas as pd
import pytest

from tests.tables.reading import DAYS, MOMENTS, as_read, learn, read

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


def naive(dates):
    return [each.replace(tzinfo=None) for each in dates]


@pytest.mark.parametrize("form", [each for each in DATES if "PDT" not in each])
def test_dates_as_text_are_the_clean_ones(form):
    dates = MOMENTS if "%M" in form else DAYS
    spelt, clean = dates.dt.strftime(form), dates.tolist()
    reader = learn(spelt)
    for later in spelt, spelt.str.upper(), dates:
        assert naive(read(reader, later)) == naive(as_read(spelt)) == clean
    assert naive(read(reader, [value])[0] for value in spelt[:6]) == clean[:6]


@pytest.mark.parametrize(
    "spelt",
    [
        *(
            "3. Mai 2020",
            "3 mai 2020",
            "Sonntag, 3. Mai 2020",
            "3 de mayo de 2020",
            "May 3rd, 2020",
        ),
        *(
            "Sun May 3 00:00:00 2020",
            "20200503T000000",
            "03.05.2020",
            "3 May '20",
            "12 AM 3 May 2020",
        ),
    ],
)
def test_a_later_date_with_one_meaning_gets_it(spelt):
    assert read(learn(DAYS), [spelt]) == [pd.Timestamp("2020-05-03")]


@pytest.mark.parametrize(
    ("spell", "unit"),
    [
        (lambda days: days.dt.date, "D"),
        (lambda days: days.dt.date.astype("date32[pyarrow]"), "D"),
        (lambda days: days.astype("timestamp[s][pyarrow]"), "D"),
        (lambda days: days.dt.strftime("%Y%m%d").astype(float), "D"),
        (lambda days: days.dt.strftime("%Y-%m-%d").astype("category"), "D"),
        (lambda days: days.dt.strftime("%G-W%V"), "W"),
        (lambda days: days.dt.to_period("Q").astype(str), "Q"),
        (lambda days: days.dt.to_period("W").astype(str), "W"),
        *((lambda days, unit=unit: days.dt.to_period(unit), unit) for unit in "DWMQ"),
        *((lambda d, f=f: d.dt.strftime(f), "M") for f in ("%Y-%m", "%m/%Y", "%b %Y", "%b-%y")),
    ],
)
def test_other_kinds_of_date(spell, unit):
    starts = DAYS.dt.to_period(unit).dt.start_time.tolist()
    assert as_read(spell(DAYS)) == read(learn(DAYS), spell(DAYS)) == starts


def test_one_date_in_the_other_order_changes_no_other():
    spelt = [*DAYS.dt.strftime("%d/%m/%Y"), "12/25/2001"]
    assert as_read(spelt) == [*DAYS, pd.Timestamp("2001-12-25")]
    later = ["02/11/2021", "12/25/2021"]
    assert read(learn(spelt), later) == pd.to_datetime(["2021-11-02", "2021-12-25"]).tolist()


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (DAYS, ["01/02/2020"]),
        (DAYS.dt.strftime("%d/%m/%Y"), DAYS.dt.strftime("%m/%d/%Y")),
        (DAYS, [43000]),
        (DAYS, DAYS.astype("int64")),
        (MOMENTS.dt.tz_localize("Asia/Tokyo"), MOMENTS),
        (MOMENTS, MOMENTS.dt.tz_localize("Asia/Tokyo")),
        (MOMENTS, ["2020-01-31 10:00+09:00"]),
        (MOMENTS.dt.strftime("%F %R IST"), ["2020-01-31 10:00 EST"]),
    ],
)
def test_a_later_date_in_doubt_is_refused(first, later):
    with pytest.raises(ValueError, match=r"Column 'c' has '.+', "):
        read(learn(first), later)


@pytest.mark.parametrize(
    ("kind", "meant"),
    [
        ("date with day first", ["2003-02-01", "2003-01-02"]),
        ("date with month first", ["2003-01-02", "2003-02-01"]),
        ("date with year first", ["2001-02-03", "2002-01-03"]),
    ],
)
def test_an_order_that_nothing_shows_must_be_declared(kind, meant):
    spelt = ["01/02/03", "02/01/03"]
    with pytest.raises(ValueError, match=r"Column 'c' .* in column_kinds"):
        learn(spelt)
    assert as_read(spelt, kind) == read(learn(DAYS, kind), spelt) == pd.to_datetime(meant).tolist()


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
def test_the_first_of_each_month_is_a_guess_that_keeps_the_order(form):
    months = pd.Series(pd.date_range("2019", periods=30, freq="MS"))
    with pytest.warns(UserWarning, match=r"Column 'c': .* in column_kinds"):
        assert as_read(months.dt.strftime(form)) == months.tolist()


@pytest.mark.parametrize(
    ("days", "form"),
    [
        (pd.date_range("2021-03-07", periods=12, freq="W"), "%y-%m-%d"),
        (
            pd.date_range("1999", periods=340, freq="ME")[
                np.random.default_rng(0).permutation(340)
            ],
            "%d/%m/%y",
        ),
        (pd.to_datetime([f"2021-{m}-{d}" for m in (1, 2, 3) for d in (2, 5, 9)]), "%d/%m/%Y"),
    ],
)
def test_the_pattern_of_the_dates_shows_their_order(days, form):
    assert as_read(days.strftime(form)) == days.tolist()


def test_a_column_in_both_orders_is_refused():
    with pytest.raises(ValueError, match=r"Column 'c' .* in either order"):
        learn([*DAYS.dt.strftime("%d/%m/%Y"), *DAYS.dt.strftime("%m/%d/%Y")])


@pytest.mark.parametrize("form", ["%d/%m/%y", "%d-%b-%y", "%y/%m/%d"])
@pytest.mark.parametrize("years_ago", [(97, 20), (85, 78), (45, 0), (4, -4)])
def test_a_short_year_is_never_far_ahead(form, years_ago):
    first, last = (str(datetime.date.today().year - each) for each in years_ago)
    days = pd.Series(pd.date_range(first, last, periods=400)).dt.floor("D")
    assert as_read(days.dt.strftime(form)) == days.tolist()


def test_zones_count():
    zones = ["EST", "PST", "CEST", "UTC", "+05:30", "GMT-3", "Z", "Asia/Tokyo", "ET"]
    zones += ["(PST)", "[Asia/Tokyo]", "(UTC+9)", "Etc/GMT+5", "+0000 UTC"]
    hours = [17, 20, 10, 12, 6.5, 15, 12, 3, 16, 20, 3, 3, 17, 12]
    meant = pd.Timestamp("2020-07-01", tz="UTC") + pd.to_timedelta(hours, "h")
    assert as_read([f"2020-07-01 12:00 {zone}" for zone in zones]) == meant.tolist()
    zoned = MOMENTS.dt.tz_localize("Asia/Tokyo")
    assert read(learn(zoned), zoned.astype(str)) == as_read(zoned) == zoned.tolist()
    with pytest.raises(ValueError, match=r"Column 'c' .* zone"):
        learn(["2020-07-01 12:00 EST", "2020-07-01 12:00 IST"])


def test_durations_and_times_of_day():
    waits = MOMENTS - DAYS
    seconds = waits.dt.total_seconds().astype(int)
    for spelt in (
        waits.astype("duration[s][pyarrow]"),
        waits.astype(str),
        *map(MOMENTS.dt.strftime, ["%H:%M", "%I:%M %p", "PT%HH%MM"]),
        MOMENTS.dt.time,
    ):
        assert as_read(spelt) == read(learn(waits), spelt) == waits.tolist()
    assert (
        read(learn(waits), [f"{s // 3600}h {s % 3600 // 60}m" for s in seconds]) == waits.tolist()
    )


@pytest.mark.parametrize(
    ("spelt", "seconds"),
    [
        (["59:30", "1:02:03", "45:00"], [3570, 3723, 2700]),
        (["13:45", "09:30:15", "1:00"], [49500, 34215, 3600]),
        (["1:02:03", "59:00", "3:00", "2:10", "0:30"], [3723, 3540, 180, 130, 30]),
        (["1:02.5", "0:59.25", "58.5"], [62.5, 59.25, 58.5]),
        (["-1 days +23:00:00", "-0:30:00", "45 min"], [-3600, -1800, 2700]),
    ],
)
def test_clock_times_keep_their_order(spelt, seconds):
    assert as_read(spelt) == pd.to_timedelta(seconds, "s").tolist()


def test_a_guess_at_hours_or_minutes_is_not_mixed_with_a_sure_time():
    reader = learn([f"{minutes}:30" for minutes in range(15, 24)])
    with pytest.raises(ValueError, match="Column 'c' has '1:02:03'"):
        read(reader, ["1:02:03"])


def test_a_date_that_does_not_exist_is_missing():
    with pytest.warns(UserWarning, match="'2021-02-30'"):
        assert as_read(["2021-02-30", *DAYS.astype(str)]) == [pd.NaT, *DAYS]
