"""Numbers saved as text: "1,234.5", "1.234,5", "$12", "(3)", "45 kg", "yes"."""

import re
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add, methodcaller, mul
from typing import Self

import numpy as np
import pandas as pd
from toolz import compose_left, identity, juxt

from rising_select.estimators.portfolio.reading._spelling import (
    NO_VALUE,
    TRIM,
    Function,
    Rewrite,
    Spelling,
    rewriting,
)

_SIGN = r"[A-Z]{0,2}\$|[€£¥₹₩₽]"
_MAGNITUDES = {"[kK]": 3, "M": 6, "B|bn": 9}
#: A currency before the digits, or a short unit after them.
_MARK = (
    rf"^[-+(−]?({_SIGN}|[A-Za-z]{{1,3}}\.?(?= [-\d]))"
    rf"|^[^a-zA-Z]*\d\s*(?!(?:{'|'.join(_MAGNITUDES)})$)"
    rf"({_SIGN}|%|(?:°|[^\W\d_])(?:[^\W\d_]|[/. ]){{0,9}}[23²³]?)\)?$"
)
_SAMPLE = 300
#: Infinities count as missing: infinity times 0 is NaN.
FINITE = compose_left(juxt(identity, partial(mul, 0)), partial(reduce, add))


@dataclass(frozen=True)
class Numbers(Spelling):
    noun = "number"

    decimal: str = "."
    #: The currency or unit that the values carry.
    mark: str = ""
    #: Whether the user has said what the decimal sign is.
    is_declared: bool = False

    @property
    def kind(self) -> str:
        return self.noun if self.decimal == "." else "number with decimal comma"

    def is_clean(self, column: pd.Series) -> bool:
        return pd.api.types.is_numeric_dtype(column.dtype)

    def fitted_to(self, texts: pd.Series) -> tuple[Self, str | None]:
        marks = texts.iloc[:: len(texts) // _SAMPLE + 1].str.extract(_MARK).stack().dropna()
        is_marked = 2 * len(marks) > min(len(texts), _SAMPLE / 2)
        own = replace(self, mark=marks.mode().iloc[0] if is_marked else "")
        other = replace(own, decimal=",."[own.decimal == ","])
        parted = texts[texts.str.contains(r"[.,]\d")]
        if parted.empty:
            return own, None
        lost, lost_otherwise = len(own.unreadable(parted)), len(other.unreadable(parted))
        if lost != lost_otherwise:
            return (own if lost < lost_otherwise else other), None
        if lost or self != Numbers():  # Neither reads it, or the choice was made before.
            return own, None
        # Every value is like "1,234", or like "1.234". Beside "950", that is a thousand and more.
        if (len(parted) < len(texts)) == ("," in parted.iloc[0]):
            return own, None
        return own, (
            f"{parted.iloc[0]!r} is read as {own.parser(strict=False)(parted).iloc[0]:g}. If the "
            "comma is its decimal sign, give it the kind 'number with decimal comma'"
        )

    def doubt_after(self, earlier: Self) -> str | None:
        marks = {self.mark, earlier.mark}
        if len(marks) == 1 or ("" in marks and "%" not in marks):
            return None
        now, before = (repr(each.mark) if each.mark else "no unit" for each in (self, earlier))
        return f"it has {now} now and had {before} in fit, and is not rescaled. Use one unit"

    def parser(self, *, strict: bool) -> Function:
        convert = partial(pd.to_numeric, errors="raise" if strict else "coerce")
        return compose_left(*self.cleaners(), convert, methodcaller("astype", float), FINITE)

    def cleaners(self) -> list[Function]:
        """They leave what `float` can read, in a column or in a table of them."""
        return [*rewriting(self._rewrites()), methodcaller("fillna", np.nan)]

    def _rewrites(self) -> list[Rewrite]:
        decimal = re.escape(self.decimal)
        group = rf"[{',.'[self.decimal == ',']}'’\s]"
        grouped = rf"[-+]?[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}}({decimal}\d*)?(e\d)?"
        return [
            TRIM,
            *([(rf"\s*{re.escape(self.mark)}\s*", "")] if self.mark else []),
            (r"(?i)^(true|yes|y)$", "1"),
            (r"(?i)^(false|no|n)$", "0"),
            (r"(?<=\d)[.,]-$", ""),
            *((rf"(?<=\d) ?({word})$", f"e{power}") for word, power in _MAGNITUDES.items()),
            (r"^\((.+)\)$|^−(.+)$|^([^-]+)-$", r"-\1\2\3"),
            # A separator out of place spoils the value, or "12,5" would come out as 125.
            (rf"^(?=.*{group}\d)(?!{grouped}$).*", r"\g<0>?"),
            (rf"{group}(?=\d.*(?<!\?)$)", ""),
            *([(",", ".")] if self.decimal == "," else []),
            (NO_VALUE, np.nan),
        ]
