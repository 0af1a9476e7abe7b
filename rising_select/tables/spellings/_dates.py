"""A column of dates: the order of day and month, the century of short years, and the zone."""

import datetime
import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rising_select.tables.spellings import _zones
from rising_select.tables.spellings._base import Cells, Quantity, Unclear, shown
from rising_select.tables.spellings._moments import ORDERS, Moments

_KINDS = "the kind 'date with day first' or 'date with month first' in column_kinds"
#: If so many dates are sorted in one order and not in another, that shows which is meant.
_FEWEST_SORTED = 8
#: Values of `Dates.zone`, beside the name of a zone that we do not know.
NO_ZONE, UTC, ZONED = "", "utc", "+"


@dataclass(frozen=True)
class Dates(Quantity):
    noun, missing = "date", np.datetime64("NaT", "us")

    #: What comes first in "01/02/03"; None if `fit` saw no such value.
    first: str | None = None
    #: The latest year that two digits can stand for.
    last_year: int = 2000
    zone: str = NO_ZONE
    #: Whether nothing in `fit` showed `first`.
    is_guess: bool = False
    #: The values in another order that `fit` saw.
    n_typos: int = 0

    @property
    def kind(self) -> str:
        return self.noun if self.first is None else f"date with {self.first} first"

    @classmethod
    def share_of(cls, values: list[Any]) -> float:
        readings = cls()._readings(Moments.of(values))
        return float(np.any([~np.isnat(days) for days in readings.values()], axis=0).mean())

    def fitted_to_type(self, column: pd.Series) -> Self | None:
        typed = _typed(column)
        if typed is None:
            return None
        times, zone = typed
        ends = pd.Series(times, copy=False).agg(["min", "max"]).dropna().dt.year.to_numpy()
        return replace(self, zone=zone, last_year=_last_year(np.array([], int), ends))

    def fitted_to(self, cells: Cells) -> tuple[Self, str | None]:
        moments, doubt = Moments.of(cells.values), None
        spelling = self
        if self.first is None and moments.is_open.any():
            spelling, doubt = self._with_order(moments, cells.values)
        order = spelling.first or "day"
        years, is_date = moments.years(order), ~np.isnat(moments.days(order, self.last_year))
        is_short = moments.has_short_year
        last_year = _last_year(years[is_date & is_short], years[is_date & ~is_short])
        zones = [zone for zone, at in moments.zones.items() if zone and is_date[at].any()]
        return replace(spelling, last_year=last_year, zone=_common_zone(zones)), doubt

    def _with_order(self, moments: Moments, values: list[Any]) -> tuple[Self, str | None]:
        at = np.flatnonzero(moments.is_open)
        readings = {order: days[at] for order, days in self._readings(moments).items()}
        n_read = {order: int((~np.isnat(days)).sum()) for order, days in readings.items()}
        likely = [order for order in ORDERS if n_read[order] == max(n_read.values())]
        in_order = [order for order in likely if _is_sorted(readings[order])]
        if in_order and len(at) >= _FEWEST_SORTED:
            likely = in_order
        if "year" in likely and (likely == ["year"] or _ends_in_days(moments.fields[at])):
            likely = ["year"]
        elif "day" in likely and _is_dotted(values[at[0]]):
            likely = ["day"]
        first = likely[0]
        spelling = replace(self, first=first)
        is_for, is_against, is_open = spelling._votes(readings)
        n_for, n_against = int(is_for.sum()), int(is_against.sum())
        example = values[at[is_open.argmax()]]
        if is_open.any() and n_against > max(2, (n_for + n_against) / 10):
            raise Unclear(example, "among dates in either order. Write them all in one")
        if likely[:2] != ["month", "day"]:
            return replace(spelling, n_typos=n_against), None
        if not is_open.any():
            return self, None
        by_month, by_day = (np.argsort(readings[each], kind="stable") for each in likely[:2])
        if n_against or (by_month != by_day).any():
            raise Unclear(example, f"and no value shows which field is the day. Give it {_KINDS}")
        if (moments.fields[at, 2] == 1).all():  # the first of each month
            first = "day"
        return replace(self, first=first, is_guess=True), (
            f"{shown(example)} is read with the {first} first, since no value shows which field "
            f"is the day. To settle it, give it {_KINDS}"
        )

    def read_typed(self, column: pd.Series) -> np.ndarray | None:
        typed = _typed(column)
        if typed is None:
            return None
        times, zone = typed
        is_time = ~np.isnat(times)
        if zone == NO_ZONE and self.zone == ZONED:
            is_time &= times != times.astype("datetime64[D]")
        if is_time.any():
            self._check_zone(zone, column.iloc[is_time.argmax()])
        return times

    def parse(self, values: list[Any]) -> np.ndarray:
        moments = Moments.of(values)
        readings = self._readings(moments)
        _, is_against, is_open = votes = self._votes(readings)
        for place in np.flatnonzero(is_open) if self.first is None else ():
            if not _is_dotted(values[place]):
                why = f"which has two meanings, and fit saw no such spelling. Fit with {_KINDS}"
                raise Unclear(values[place], why)
        is_outvoted = self.first and is_against.sum() > max(votes[0].sum(), self.n_typos)
        if is_outvoted and (self.is_guess or is_open.any()):
            why = f"but is read with the {self.first} first. Write it so, or fit with {_KINDS}"
            raise Unclear(values[is_against.argmax()], why)
        days = readings[self.first or "day"]
        for other in readings.values():
            days = np.where(np.isnat(days), other, days)
        times = days.astype("datetime64[us]") + moments.micros.astype("timedelta64[us]")
        for zone, places in moments.zones.items():
            at = np.array(places, int)
            at = at[~np.isnat(days[at]) & (bool(zone) | (moments.micros[at] != 0))]
            if at.size:
                self._check_zone(zone, values[at[0]])
                times[at] = _zones.in_utc(times[at], zone)
        return times

    def as_column(self, values: np.ndarray) -> pd.Series:
        column = super().as_column(values)
        return column.dt.tz_localize("UTC") if self.zone in (UTC, ZONED) else column

    def _readings(self, moments: Moments) -> dict[str, np.ndarray]:
        if not moments.is_open.any():
            return dict.fromkeys(ORDERS, moments.days("day", self.last_year))
        return {order: moments.days(order, self.last_year) for order in ORDERS}

    def _votes(self, readings: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether a value needs our order, whether it needs the other, and whether both fit it."""
        own = readings[self.first or "day"]
        other = readings["month" if self.first in (None, "day") else "day"]
        has_own, has_other = ~np.isnat(own), ~np.isnat(other)
        return has_own & ~has_other, has_other & ~has_own, has_own & has_other & (own != other)

    def _check_zone(self, zone: str, cell: Any) -> None:
        zone = UTC if _zones.is_utc(zone) else ZONED if _zones.is_known(zone) else zone
        if zone == self.zone or {zone, self.zone} in ({UTC, NO_ZONE}, {UTC, ZONED}):
            return
        if {zone, self.zone} <= {NO_ZONE, ZONED}:
            raise Unclear(cell, "but only some of its times have a zone. Give all one, or none")
        raise Unclear(cell, "but a zone of its times is unclear. Write offsets such as +05:30")


def _typed(column: pd.Series) -> tuple[np.ndarray, str] | None:
    """Its times, which are in UTC if they have a zone, and its kind of zone."""
    if column.dtype.kind != "M":
        return None
    zone = getattr(getattr(column.dtype, "pyarrow_dtype", column.dtype), "tz", None)
    if zone is None:
        return column.astype("datetime64[us]").to_numpy(), NO_ZONE
    times = column.dt.tz_convert("UTC").dt.tz_localize(None).astype("datetime64[us]")
    return times.to_numpy(), UTC if str(zone).upper() in ("UTC", "+00:00") else ZONED


def _common_zone(zones: list[str]) -> str:
    """An unknown zone does no harm while it is the only one."""
    if all(map(_zones.is_utc, zones)):
        return UTC if zones else NO_ZONE
    return ZONED if any(map(_zones.is_known, zones)) else zones[0]


def _is_dotted(value: Any) -> bool:
    """Wherever dates are written with dots, the day comes first."""
    return re.search(r"\d\. ?\d\d?\. ?\d", str(value)) is not None


def _ends_in_days(fields: np.ndarray) -> bool:
    """Whether the last field of "21/03/15" takes a month's worth of values, and the first not."""
    last, first = np.unique(fields[:, 0]), np.unique(fields[:, 2])
    is_monthly = np.isin(first, [1, 15, 28, 29, 30, 31]).all()
    return len(last) >= 28 > len(first) and not is_monthly


def _is_sorted(days: np.ndarray) -> bool:
    steps = np.diff(days[~np.isnat(days)].astype(int))
    return bool((steps >= 0).all() or (steps <= 0).all())


def _last_year(short: np.ndarray, full: np.ndarray) -> int:
    """The century turns in the widest gap between the short years that is near the present."""
    # Rounded, so that a stored race does not read its table anew with each new year.
    now = -(-datetime.date.today().year // 5) * 5
    seen, last = np.unique(short), now + 5
    if seen.size:
        cuts = np.array(sorted(range(now - 15, last + 1), key=lambda year: abs(year - now)))
        behind = ((cuts[:, None] - seen) % 100).min(axis=1)
        ahead = ((seen - cuts[:, None] - 1) % 100).min(axis=1)
        best = (behind + ahead).argmax()
        last = min(cuts[best] + ahead[best], last)
    if full.size and full.max() - full.min() < 100 and not seen.size:
        last = min(max(last, full.max()), full.min() + 99)
    return int(last)
