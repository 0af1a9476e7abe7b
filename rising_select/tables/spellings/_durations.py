"""Durations and times of day: "1:02:03", "59:30", "1:45 PM", "2 days 02:30:00", "1h 20m"."""

import datetime
import re
from dataclasses import dataclass, field, replace
from math import nan
from typing import Any, Self

import numpy as np
import pandas as pd

from rising_select.tables.spellings._amounts import BARE, Amounts
from rising_select.tables.spellings._base import (
    LONGEST,
    Cells,
    Quantity,
    Span,
    Unclear,
    is_nearer,
)
from rising_select.tables.spellings._units import factor, unit_name

_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) ?(?:days?|d),? ?\+?)?(?P<minus>-)?(?P<first>\d+)(?::(?P<second>[0-5]\d))?"
    r"(?::(?P<third>[0-5]\d))?(?P<part>[.,]\d+)?(?: ?(?P<half>[ap])\.?m\.?)?",
    re.IGNORECASE,
)
_ISO = re.compile(r"P(?:(\d+)D)?T(?=\d)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?")
_DAY = 86_400
#: In seconds. pandas holds no longer one.
_LONGEST_DURATION = 9e12
_SAMPLE = 2000


@dataclass(frozen=True)
class Durations(Quantity):
    """A time of day is the duration since midnight."""

    noun, missing = "duration", np.timedelta64("NaT", "us")

    #: The seconds in the first field of "12:30": 3600 or 60. None if `fit` saw no such value.
    first: int | None = None
    #: In minutes.
    span: Span = field(default_factory=Span)
    #: Whether nothing in `fit` showed `first`.
    is_guess: bool = False
    #: Whether its seconds have decimals, so that "59.8" is a time too.
    has_decimals: bool = False

    @property
    def remark(self) -> str:
        if not self.is_guess:
            return ""
        return "as h:mm" if self.first == 3600 else "as m:ss"

    @classmethod
    def share_of(cls, values: list[Any]) -> float:
        return float(np.isfinite(_seconds(values, _have_decimals(values))[0]).mean())

    def fitted_to_type(self, column: pd.Series) -> Self | None:
        values = self.read_typed(column.iloc[:: len(column) // _SAMPLE + 1])
        if values is None:
            return None
        return replace(self, span=Span.of(values / np.timedelta64(1, "m")))

    def fitted_to(self, cells: Cells) -> tuple[Self, str | None]:
        has_decimals = _have_decimals(cells.sample(_SAMPLE))
        seconds, is_open = _seconds(cells.sample(_SAMPLE), has_decimals)
        sure, by_hours = Span.of(seconds[~is_open] / 60), Span.of(seconds[is_open] / 60)
        if not is_open.any():
            return replace(self, span=sure, has_decimals=has_decimals), None
        if np.isnan(sure.middle):  # Either way, the values keep their order.
            are_hours = np.abs(seconds[is_open]).max() <= _DAY
        elif (
            by_hours.high < 3600 and sure.low >= 60 and (by_hours.high > 1440 or sure.middle < 180)
        ):
            are_hours = False  # Hours are written only once there are any.
        else:
            are_hours = not is_nearer(by_hours.middle / 60, by_hours.middle, sure.middle)
        span = Span.of(np.where(is_open & (not are_hours), seconds / 60, seconds) / 60)
        is_guess = bool(np.isnan(sure.middle))
        return type(self)(3600 if are_hours else 60, span, is_guess, has_decimals), None

    def read_typed(self, column: pd.Series) -> np.ndarray | None:
        if column.dtype.kind != "m":
            return None
        return column.astype("timedelta64[us]").to_numpy()

    def parse(self, values: list[Any]) -> np.ndarray:
        seconds, is_open = _seconds(values, self.has_decimals)
        if self.first is None:
            are_hours = self.span.allows(seconds / 60)
            counts_hours = self.span.is_whole or self.span.middle >= 180
            are_minutes = self.span.allows(seconds / 3600) & ~(are_hours & counts_hours)
            is_unsettled = is_open & (are_hours == are_minutes) & (seconds != 0)
        else:
            are_minutes = np.full(len(values), self.first == 60)
            is_like = (self.span.low / 2 <= seconds / 60) & (seconds / 60 <= 2 * self.span.high)
            is_unsettled = self.is_guess & ~is_open & (seconds > 0) & ~is_like
        if is_unsettled.any():
            why = "and nothing shows whether '12:30' has hours or minutes. Write all as h:mm:ss"
            raise Unclear(values[is_unsettled.argmax()], why)
        seconds = np.where(is_open & are_minutes, seconds / 60, seconds)
        seconds[np.abs(seconds) > _LONGEST_DURATION] = nan
        micros = np.rint(np.nan_to_num(seconds) * 1e6).astype("timedelta64[us]")
        return np.where(np.isnan(seconds), self.missing, micros)


def sure_seconds(values: list[Any]) -> np.ndarray:
    seconds, is_open = _seconds(values, False)
    return np.where(is_open, nan, seconds)


def _have_decimals(values: list[Any]) -> bool:
    return any(
        isinstance(each, str) and re.search(r":\d\d[.,]\d", each[:LONGEST]) for each in values
    )


def _seconds(values: list[Any], takes_bare: bool) -> tuple[np.ndarray, np.ndarray]:
    """With "12:30" as hours and minutes; and whether a value is like that."""
    read = np.array([_on_a_clock(value) for value in values], float).reshape(-1, 2)
    seconds, rest = read[:, 0], np.flatnonzero(np.isnan(read[:, 0]))
    amounts = Amounts.of([values[at] for at in rest])
    numbers = np.where(amounts.is_open, nan, amounts.read_with("."))
    for mark, at in amounts.places.items():
        if takes_bare and mark == BARE:
            bare = amounts.point[at]
            seconds[rest[at]] = np.where(bare < 60, bare, nan)
        elif not mark.currency:
            seconds[rest[at]] = numbers[at] * (factor(unit_name(mark.unit), "s", ()) or nan)
    return seconds, read[:, 1] > 0


def _on_a_clock(value: Any) -> tuple[float, bool]:
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return pd.Timedelta(value).total_seconds(), False
    text = str(value) if isinstance(value, datetime.time) else value
    if not isinstance(text, str) or len(text) > LONGEST:
        return nan, False
    if iso := _ISO.fullmatch(text):
        return float(np.dot([float(each) for each in iso.groups("0")], [_DAY, 3600, 60, 1])), False
    clock = _CLOCK.fullmatch(text)
    if clock is None or not (clock["second"] or (clock["half"] and not clock["part"])):
        return nan, False
    first, second, third = (int(clock[name] or 0) for name in ("first", "second", "third"))
    if clock["half"]:
        if first > 12:
            return nan, False
        first = first % 12 + 12 * (clock["half"] in "pP")
    seconds: float = 3600 * first + 60 * second + third
    if clock["part"]:  # Only seconds have decimals.
        seconds = (seconds if clock["third"] else seconds / 60) + float("." + clock["part"][1:])
    is_open = not any(clock[name] for name in ("days", "third", "part", "half"))
    return int(clock["days"] or 0) * _DAY + (-seconds if clock["minus"] else seconds), is_open
