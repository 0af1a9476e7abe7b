"""Dates and durations saved as text: "31/01/2020", "Jun 12 1998", "2020Q1", "1 days 02:30:00"."""

from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Self

import numpy as np
import pandas as pd
from toolz import compose_left

from rising_select.estimators.portfolio.reading._spelling import (
    NO_VALUE,
    TRIM,
    Function,
    Rewrite,
    Spelling,
    rewriting,
)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
#: Three numbers whose order is not plain. "1.2.10" is rather a version.
_TRIPLE = r"^(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)(\d\d?)[-/. ](\d\d?)[-/. ](\d{4}|\d\d)(?![\d.])"
#: What may be given to pandas, which would also make a date of "March" or "12".
_WHOLE_DATE = (
    r"(?i)^\d{4}([-/.]\d\d?[-/.]\d\d?(?![\d.])|-\d\d$|[01]\d[0-3]\d(t|$))"
    rf"|^(?=.*(?<![a-z]){_MONTH})(?=.*(?<!\d)[12]\d{{3}}(?!\d))"
)
_SHORT_YEAR = rf"(?i)^(\d\d?[- /]?{_MONTH}[- /]?|{_MONTH} \d\d?,? |{_MONTH}-)(\d\d)(?![\d:])"
_DURATION = r"^-?(\d+ days?,? ?\+?)?(\d+:\d\d(:\d\d(\.\d+)?)?)?$"
#: Year, month and day among the groups of `_TRIPLE`.
_ORDERS = {"month": (3, 1, 2), "day": (3, 2, 1), "year": (1, 2, 3)}
_AS_TEXT = methodcaller("astype", "string")


@dataclass(frozen=True)
class Dates(Spelling):
    noun = "date"

    #: What comes first in "01/02/03". With None, such a value cannot be read.
    first: str | None = None
    #: Periods, and numbers such as 20200131, are read as they print.
    as_printed: bool = False

    @property
    def kind(self) -> str:
        return self.noun if self.first is None else f"date with {self.first} first"

    def is_clean(self, column: pd.Series) -> bool:
        return pd.api.types.is_datetime64_any_dtype(column.dtype)

    def fitted_to(self, texts: pd.Series) -> tuple[Self, str | None]:
        triples = texts.str.extract(_TRIPLE).dropna().set_axis([1, 2, 3], axis=1).astype(int)
        years = pd.concat([triples[3], texts.str.extract(_SHORT_YEAR)[1].dropna().astype(int)])
        doubt = None
        if years.between(35, 49).any():
            doubt = "years from '00 to '49 are read as 2000 to 2049. If not so, write them in full"
        if triples.empty:
            return self, doubt
        fits = {
            first: (triples[month].between(1, 12) & triples[day].between(1, 31)).sum()
            for first, (_, month, day) in _ORDERS.items()
        }
        possible = [first for first in fits if fits[first] == max(fits.values())]
        if self.first in possible:
            return self, doubt
        example = texts[triples.index[0]]
        first = "day" if "day" in possible and example.count(".") == 2 else possible[0]
        if {"day", "month"} <= set(possible):
            other = "day" if first == "month" else "month"
            doubt = (
                f"{example!r} is read with the {first} first, since no value shows the order. If "
                f"that is wrong, give it the kind 'date with {other} first'"
            )
        return replace(self, first=first), doubt

    def parser(self, *, strict: bool) -> Function:
        errors = "raise" if strict else "coerce"
        return compose_left(
            *([_AS_TEXT] if self.as_printed else []),
            *rewriting(self._rewrites()),
            partial(pd.to_datetime, format="mixed", utc=True, errors=errors),
        )

    def _rewrites(self) -> list[Rewrite]:
        rewrites = [TRIM, (NO_VALUE, np.nan), (r"^(\d{8})\.0$|^([\d-]{10})/[\d-]{10}$", r"\1\2")]
        if self.first is not None:
            rewrites.append((_TRIPLE, r"\g<{}>-\g<{}>-\g<{}>".format(*_ORDERS[self.first])))
            rewrites += [(r"^(?=[0-4]\d-\d\d?-\d)", "20"), (r"^(?=[5-9]\d-\d\d?-\d)", "19")]
        return [
            *rewrites,
            (_SHORT_YEAR, r"\1 '\2"),
            (r"[-/]? '(?=[0-4]\d)", " 20"),
            (r"[-/]? '(?=[5-9]\d)", " 19"),
            (r"^(\d\d?)[-/](\d{4})$", r"\2-0\1"),
            (r"^(\d{4})-0?(\d\d)$", r"\1-\2"),
            (r"(?i)^(q[1-4])[- ]?(\d{4})$", r"\2\1"),
            *((rf"(?i)^(\d{{4}})[- ]?q{n + 1}$", rf"\1-{3 * n + 1:02}") for n in range(4)),
            # Spoil what pandas would complete by guessing, or mend by swapping month and day.
            (rf"(?i)^(?!{_WHOLE_DATE[4:]})|^(?=\d{{4}}[-/.](1[3-9]|[2-9]\d))", "?"),
        ]


@dataclass(frozen=True)
class Durations(Spelling):
    """Times of day are durations since midnight."""

    noun = "duration"

    def is_clean(self, column: pd.Series) -> bool:
        return pd.api.types.is_timedelta64_dtype(column.dtype)

    def fitted_to(self, texts: pd.Series) -> tuple[Self, str | None]:
        return self, None

    def parser(self, *, strict: bool) -> Function:
        rewrites = [
            TRIM,
            (NO_VALUE, np.nan),
            (rf"^(?!{_DURATION})", "?"),
            (r"^\d+:\d\d$", r"\g<0>:00"),
        ]
        convert = partial(pd.to_timedelta, errors="raise" if strict else "coerce")
        return compose_left(_AS_TEXT, *rewriting(rewrites), convert)
