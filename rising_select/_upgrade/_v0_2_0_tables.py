"""How release 0.2.0 read a table.

Its Pipelines are kept as they are. They take clean numbers and dates, and tidy strings themselves.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rising_select._utils._warnings import warn
from rising_select.tables._column import Column, Tell
from rising_select.tables._layout import Layout
from rising_select.tables.spellings._amounts import Amounts
from rising_select.tables.spellings._base import Spelling, Unclear
from rising_select.tables.spellings._dates import NO_ZONE, UTC, ZONED, Dates
from rising_select.tables.spellings._durations import Durations
from rising_select.tables.spellings._measure import Measure
from rising_select.tables.spellings._numbers import Numbers
from rising_select.tables.spellings._units import UNITS, unit_name


class Table(Layout):
    def __setstate__(self, state: dict[str, Any]) -> None:
        if "columns" in state:
            columns = [Column(old.name, _spelling(old), old.remark) for old in state["columns"]]
            state = {
                "names": tuple(each.name for each in columns),
                "special": dict(enumerate(columns)),
                "spans": np.full((len(columns), 4), np.nan),
            }
        vars(self).update(state)

    def read(self, X: Any, tell: Tell = warn) -> Any:
        return super().read(X, tell).set_axis([self.names[at] for at in self.used], axis=1)


class AsGiven(Spelling):
    noun = "category"

    def read_typed(self, column: pd.Series) -> np.ndarray:
        return column.astype("string").to_numpy(object, na_value=None)

    def parse(self, values: list[Any]) -> np.ndarray:
        return np.array(values, object)


class TextAsGiven(AsGiven):
    noun = "text"


@dataclass(frozen=True)
class MarkedNumbers(Numbers):
    """It stripped one currency or unit, wherever that stood."""

    mark: str = ""

    @property
    def remark(self) -> str:
        return self.mark and f"in {self.mark}"

    def parse(self, values: list[Any]) -> np.ndarray:
        mark = re.compile(rf"\s*(?<![^\W\d]){re.escape(self.mark)}(?![^\W\d])\s*")
        are_marked = (self.mark and isinstance(each, str) for each in values)
        bare = [
            mark.sub("", each) if has else each
            for each, has in zip(values, are_marked, strict=True)
        ]
        for left, at in Amounts.of(bare).places.items() if self.mark else ():
            if left.currency or unit_name(left.unit) in UNITS - {"m", "b"}:
                raise Unclear(values[at[0]], f"but was in {self.mark!r} in fit. Write it so")
        return super().parse(bare)


@dataclass(frozen=True)
class ClockDates(Dates):
    """It ignored the names of zones."""

    def parse(self, values: list[Any]) -> np.ndarray:
        name = re.compile(r"(?<=[\dM]) [A-Z]{1,2}[SD]?T$")
        return super().parse(
            [name.sub("", each) if isinstance(each, str) else each for each in values]
        )


def _spelling(column: Any) -> Spelling | None:
    old = column.spelling
    if column.noun == "number":
        return MarkedNumbers(old.decimal, Measure(has_scales=True), mark=old.mark)
    if column.noun == "date":
        zone = {"none": NO_ZONE, "UTC": UTC, "other": ZONED}[old.zone]
        return ClockDates(old.first, last_year=2049, zone=zone)
    return {"duration": Durations(3600), "category": AsGiven(), "text": TextAsGiven()}.get(
        column.noun
    )
