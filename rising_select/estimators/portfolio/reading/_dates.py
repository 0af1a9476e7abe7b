"""Dates and durations saved as text: "31/01/2020", "Jun 12 1998", "2020Q1", "1 days 02:30:00"."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import and_, methodcaller
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from pandas.tseries.api import guess_datetime_format
from toolz import compose_left, juxt

from rising_select._utils._isolation import guarded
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
_TRIPLE = r"^(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)(\d\d?)[-/. ] ?(\d\d?)[-/. ] ?(\d{4}|\d\d)(?![\d.])"
#: What may be given to pandas, which would also make a date of "March" or "12".
_WHOLE_DATE = (
    r"(?i)^\d{4}([-/.]\d\d?[-/.]\d\d?(?![\d.])|-\d\d$|[01]\d[0-3]\d([t ]|$))"
    rf"|^(?=.*(?<![a-z]){_MONTH})(?=.*(?<!\d)[12]\d{{3}}(?!\d))"
)
_SHORT_YEAR = rf"(?i)^(\d\d?[- /]?{_MONTH}[- /]?|{_MONTH} \d\d?,? |{_MONTH}-)(\d\d)(?![\d:])"
_DURATION = r"^-?(\d+ days?,? ?\+?)?(\d+:\d\d(:\d\d(\.\d+)?)?)?$"
#: Year, month and day among the groups of `_TRIPLE`.
_ORDERS = {"month": (3, 1, 2), "day": (3, 2, 1), "year": (1, 2, 3)}
_OFFSET = r":\d\d(?:\.\d+)? ?(Z|UTC|[-+]\d\d:?\d\d)$"
_CHECKED = 100
_AS_TEXT = methodcaller("astype", "string")
#: Spoils a column of numbers, which pandas would take for nanoseconds since 1970.
_NO_NUMBERS = methodcaller(
    "mask", compose_left(juxt(pd.notna, is_numeric_dtype), partial(reduce, and_)), "a number"
)


@dataclass(frozen=True)
class Dates(Spelling):
    noun = "date"

    #: What comes first in "01/02/03". With None, such a value cannot be read.
    first: str | None = None
    #: Periods, and numbers such as 20200131, are read as they print.
    as_printed: bool = False
    #: "none", "UTC" or "other".
    zone: str = "none"

    @property
    def kind(self) -> str:
        return self.noun if self.first is None else f"date with {self.first} first"

    def is_clean(self, column: pd.Series) -> bool:
        return pd.api.types.is_datetime64_any_dtype(column.dtype)

    def of_clean(self, column: pd.Series) -> Self:
        zone = "none" if column.dt.tz is None else "UTC" if str(column.dt.tz) == "UTC" else "other"
        return replace(self, zone=zone)

    def doubt_after(self, earlier: Self) -> str | None:
        if {self.zone, earlier.zone} != {"none", "other"}:
            return None
        return (
            "it has a time zone in only one of fit and now, and times without one count as UTC. "
            "Give both a zone, or neither"
        )

    def fitted_to(self, texts: pd.Series) -> tuple[Self, str | None]:
        offsets = texts.iloc[:100].str.extract(_OFFSET)[0].dropna()
        zone = (
            "none" if offsets.empty else "other" if offsets.str.contains("[1-9]").any() else "UTC"
        )
        return replace(self, zone=zone)._ordered(texts)

    def _ordered(self, texts: pd.Series) -> tuple[Self, str | None]:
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
            _AS_TEXT if self.as_printed else _NO_NUMBERS,
            *rewriting(self._rewrites()),
            partial(pd.to_datetime, format="mixed", utc=True, errors=errors),
        )

    def _parse(self, texts: pd.Series) -> pd.Series:
        """The same as `parser`, but far quicker for the values that share one format."""
        texts = compose_left(*rewriting(self._rewrites()))(texts)
        if len(texts) < 5 * _CHECKED:
            return _dates(texts, "mixed")
        sample = texts.dropna().iloc[:: len(texts) // _CHECKED]
        with guarded(Warning):
            forms = dict.fromkeys(filter(None, map(guess_datetime_format, sample.iloc[:5])))
        # A guess takes one field for another where their digits are equal.
        meant = _dates(sample, "mixed")
        for form in forms:
            if (read := _dates(sample, form)).count() > _CHECKED / 3 and (read == meant)[
                read.notna()
            ].all():
                parsed = _dates(texts, form)
                return parsed.fillna(_dates(texts[parsed.isna()], "mixed"))
        return _dates(texts, "mixed")

    def _rewrites(self) -> list[Rewrite]:
        rewrites = [
            TRIM,
            (NO_VALUE, np.nan),
            (r"^(\d{8})\.0$|^([\d-]{10})/[\d-]{10}$", r"\1\2"),  # a float, or a week
            (r"^(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]", r"\1-\2-\3"),
            (r"(?<=\D\d{4}):(?=\d\d:)", " "),
            # Such a name may mean several zones, so the time stays as it is on the clock.
            (r"(?<=[\dM]) [A-Z]{1,2}[SD]?T$", ""),
        ]
        if self.first is not None:
            rewrites.append((_TRIPLE, r"\g<{}>-\g<{}>-\g<{}>".format(*_ORDERS[self.first])))
            rewrites += [(r"^(?=[0-4]\d-\d\d?-\d)", "20"), (r"^(?=[5-9]\d-\d\d?-\d)", "19")]
        return [
            *rewrites,
            (_SHORT_YEAR, r"\1 '\2"),
            (r"[-/]? '(?=[0-4]\d)", " 20"),
            (r"[-/]? '(?=[5-9]\d)", " 19"),
            (r"^(\d\d?)[-/](\d{4})$", r"\2-0\1"),
            (r"^(\d{4})[-/]0?(\d\d)$", r"\1-\2"),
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
            (r"(?i)^\d+:\d\d(?= ?[ap]m$|$)", r"\g<0>:00"),
            (r"(?i)^12(?=:.*m$)", "0"),
            (r"(?i)(?<=\d) ?am$", ""),
            *((rf"(?i)^0?{hour}(:\S*\d) ?pm$", rf"{hour + 12}\1") for hour in range(12)),
            (rf"^(?!{_DURATION})", "?"),
        ]
        convert = partial(pd.to_timedelta, errors="raise" if strict else "coerce")
        return compose_left(_AS_TEXT, *rewriting(rewrites), convert)


def _dates(texts: pd.Series, form: str) -> pd.Series:
    return pd.to_datetime(texts, format=form, utc=True, errors="coerce").dt.as_unit("us")
