"""The fields of many dates at once."""

import datetime
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from rising_select.tables.spellings._base import LONGEST
from rising_select.tables.spellings._date_forms import Form, form_of

#: Where the year, the month and the day are in `Moments.fields`, for a date such as 01/02/03.
ORDERS = {"month": (0, 2, 1), "day": (0, 1, 2), "year": (2, 1, 0)}
NO_DAY = np.datetime64("NaT", "D")
_ZEROS = str.maketrans("123456789", "000000000")


@dataclass(frozen=True, eq=False)
class Moments:
    #: Year, month and day, with the day first where that is open. All 0 for what is no date.
    fields: np.ndarray
    is_open: np.ndarray
    has_short_year: np.ndarray
    #: Since midnight, less any offset from UTC.
    micros: np.ndarray
    #: Where each zone's times are. It is "" for none, and "+" for an offset other than 0.
    zones: dict[str, list[int]]

    @classmethod
    def of(cls, values: list[Any]) -> Self:
        texts, by_shape = [_text(value) for value in values], defaultdict(list)
        for place, text in enumerate(texts):
            by_shape[text.translate(_ZEROS)].append(place)
        n = len(texts)
        fields, micros = np.zeros((n, 3), np.int64), np.zeros(n, np.int64)
        moments = cls(fields, np.zeros(n, bool), np.zeros(n, bool), micros, defaultdict(list))
        for shape, places in by_shape.items():
            form = form_of(shape)
            if form is not None:
                letters = np.array([texts[place] for place in places], dtype=f"U{len(shape)}")
                moments._fill(
                    form, np.array(places), letters.view(np.uint32).reshape(len(places), -1)
                )
        return moments

    def _fill(self, form: Form, at: np.ndarray, letters: np.ndarray) -> None:
        read: dict[str, Any] = defaultdict(int, month=form.month, day=1)
        for name, (start, end) in form.spans.items():
            digits = letters[:, start : min(end, start + 6)].astype(np.int64) - ord("0")
            width = 6 if name == "part" else digits.shape[1]
            read[name] = digits @ 10 ** np.arange(width - 1, -1, -1)[: digits.shape[1]]
        if "quarter" in form.spans:
            read["month"] = 3 * read["quarter"] - 2
        if "week" in form.spans:
            read |= _monday(read["year"], read["week"])
        hour, is_time = read["hour"], (read["minute"] < 60) & (read["second"] <= 60)
        is_time &= hour <= (12 if form.half else 24)
        if form.half:
            hour = hour % 12 + 12 * (form.half == "p")
        offset = (60 * read["zone_hour"] + read["zone_minute"]) * (-1 if form.zone == "-" else 1)
        seconds = 60 * (60 * hour + read["minute"] - offset) + read["second"]
        self.micros[at] = 10**6 * seconds + read["part"]
        for place, name in enumerate(("year", "month", "day")):
            self.fields[at, place] = read[name] * is_time
        self.is_open[at] = form.is_open
        self.has_short_year[at] = form.spans["year"][1] - form.spans["year"][0] == 2
        if form.zone in ("+", "-"):
            self.zones["+"] += at[offset != 0].tolist()
            self.zones["utc"] += at[offset == 0].tolist()
        else:
            self.zones[form.zone] += at.tolist()

    def years(self, order: str) -> np.ndarray:
        """As they are written."""
        return np.where(self._follows(order), self.fields[:, ORDERS[order][0]], self.fields[:, 0])

    def days(self, order: str, last_year: int) -> np.ndarray:
        """NaT where that order gives no date. No short year is later than `last_year`."""
        year, month, day = np.where(
            self._follows(order), self.fields.T[list(ORDERS[order])], self.fields.T
        )
        year = np.where(self.has_short_year, last_year - (last_year - year) % 100, year)
        months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (day - 1)
        is_date = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
        is_date &= (year >= 1000) & ((year < 2300) | (year == 9999))  # 9999 stands for never.
        return np.where(is_date & (self._follows(order) | ~self.is_open), days, NO_DAY)

    def _follows(self, order: str) -> np.ndarray:
        return self.is_open & self.has_short_year if order == "year" else self.is_open


def _monday(year: np.ndarray, week: np.ndarray) -> dict[str, np.ndarray]:
    """Of an ISO week. The first holds 4 January."""
    fourth = (year - 1970).astype("datetime64[Y]").astype("datetime64[D]") + 3
    day = np.busday_offset(fourth, week - 1, roll="backward", weekmask="Mon")
    month = day.astype("datetime64[M]")
    number = month.astype(int)
    is_week = (week >= 1) & (week <= 53)
    return {
        "year": 1970 + number // 12,
        "month": is_week * (1 + number % 12),
        "day": 1 + (day - month).astype(int),
    }


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value.lower().removesuffix(".0") if len(value) <= LONGEST else ""
    if isinstance(value, pd.Period):
        value = value.start_time
    if isinstance(value, datetime.date):
        return value.isoformat().lower()
    return _text(str(value))
