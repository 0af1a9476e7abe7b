"""A column of numbers, and which sign is its decimal one."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rising_select.tables.spellings._amounts import Amounts
from rising_select.tables.spellings._base import (
    Cells,
    Quantity,
    Span,
    Unclear,
    are_whole,
    shown,
)
from rising_select.tables.spellings._measure import Measure

SAMPLE = 2000
_OTHER = {".": ",", ",": "."}
_KINDS = "the kind 'number' or 'number with decimal comma' in column_kinds"
_THREE_DECIMALS = re.compile(r",\d{3}(?!\d)")


@dataclass(frozen=True)
class Numbers(Quantity):
    noun, missing = "number", np.nan

    #: None if `fit` saw neither sign.
    decimal: str | None = None
    measure: Measure = field(default_factory=Measure)
    span: Span = field(default_factory=Span)
    #: Whether nothing in `fit` showed `decimal`.
    is_guess: bool = False
    #: The values with the other decimal sign that `fit` saw.
    n_typos: int = 0

    @property
    def kind(self) -> str:
        return "number with decimal comma" if self.decimal == "," else self.noun

    @property
    def remark(self) -> str:
        mark = self.measure.unit or self.measure.currency
        return mark and f"in {mark}"

    @classmethod
    def share_of(cls, values: list[Any]) -> float:
        amounts = Amounts.of(values)
        measure = Measure.of(amounts.read_with("."), amounts.places)
        known = (len(at) for mark, at in amounts.places.items() if measure.knows(mark))
        return sum(known) / len(values)

    def fitted_to_type(self, column: pd.Series) -> Self | None:
        values = _floats(column.iloc[:: len(column) // SAMPLE + 1])
        if values is None:
            return None
        if self.decimal != "." and _has_lost_thousands(values):
            raise _lost_thousands(values)
        return replace(self, span=Span.of(values))

    def fitted_to(self, cells: Cells) -> tuple[Self, str | None]:
        values = cells.sample(SAMPLE)
        amounts, doubt = Amounts.of(values), None
        spelling = self
        if self.decimal is None:
            spelling, doubt = self._with_decimal(amounts, values)
            spelling = replace(
                spelling, n_typos=spelling.n_typos * len(cells.values) // len(values)
            )
        numbers = amounts.read_with(spelling.decimal or ".")
        measure = Measure.of(numbers, amounts.places)
        span = measure.own_span(numbers, amounts.places)
        return replace(spelling, measure=measure, span=span), doubt

    def _with_decimal(self, amounts: Amounts, values: list[Any]) -> tuple[Self, str | None]:
        decimal = _likelier_sign(amounts, values)
        if decimal is None:
            return self, None
        n_for, n_against = (int(amounts.needs(sign).sum()) for sign in (decimal, _OTHER[decimal]))
        spelling = replace(self, decimal=decimal, n_typos=n_against)
        if not amounts.is_open.any():
            return spelling, None
        first = amounts.is_open.argmax()
        if min(n_for, n_against) > max(2, (n_for + n_against) / 10):
            why = "among numbers with either decimal sign. Write them all with one"
            raise Unclear(values[first], why)
        has_small = _are_small(amounts).any()
        is_grouped = decimal not in values[first]
        if n_for or (is_grouped and has_small):
            return spelling, None
        spelling = replace(spelling, is_guess=True)
        if not is_grouped and not has_small:
            return spelling, None
        return spelling, (
            f"{shown(values[first])} is read as {amounts.read_with(decimal)[first]:g}, since no "
            f"value shows the decimal sign. To settle it, give it {_KINDS}"
        )

    def read_typed(self, column: pd.Series) -> np.ndarray | None:
        values = _floats(column)
        if values is None or not np.isfinite(values).any():
            return values
        self.measure.check_bare(values, self.span, values[np.isfinite(values).argmax()])
        if self.decimal == "," and self.span.is_whole:
            thousands = np.round(1000 * values, 6)
            is_lost = ~are_whole(values) & (np.abs(values) < 1000) & self.span.allows(thousands)
            if is_lost.any():
                raise _lost_thousands(values[is_lost])
        return values

    def parse(self, values: list[Any]) -> np.ndarray:
        amounts = Amounts.of(values)
        if self.decimal is None:
            numbers = self._by_size(amounts, values)
        else:
            self._check_sign(self.decimal, amounts, values)
            numbers = amounts.read_with(self.decimal)
        numbers = self.measure.converted(numbers, amounts.places, self.span, values)
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def _by_size(self, amounts: Amounts, values: list[Any]) -> np.ndarray:
        """Of two meanings, "1,250" has the one that suits the sizes in `fit`."""
        is_open = amounts.is_open
        by_point, by_comma = self.span.allows(amounts.point), self.span.allows(amounts.comma)
        is_unsettled = is_open & (by_point == by_comma)
        # Programs write "1.250", so that needs no more proof.
        has_comma = np.abs(amounts.comma) < np.abs(amounts.point)
        if is_unsettled.any() and _likelier_sign(amounts, values) != ",":
            is_unsettled &= has_comma
        if is_unsettled.any():
            why = f"which has two meanings, and fit saw no such spelling. Fit with {_KINDS}"
            raise Unclear(values[is_unsettled.argmax()], why)
        return np.where(is_open & by_comma & ~by_point, amounts.comma, amounts.read_with("."))

    def _check_sign(self, decimal: str, amounts: Amounts, values: list[Any]) -> None:
        """Cells with the other sign cast doubt on those with two meanings, and on a guess."""
        against = amounts.needs(_OTHER[decimal])
        in_doubt = amounts.read_with(decimal)[amounts.is_open]
        if against.sum() <= self.n_typos or not (self.is_guess or in_doubt.size):
            return
        if against.sum() == 1 and not self.is_guess and self.span.allows(in_doubt).all():
            return
        if _likelier_sign(amounts, values) != decimal:
            raise Unclear(
                values[against.argmax()],
                f"but values such as '1{decimal}250' are read as 1.25. Write it in one way, or "
                f"fit with {_KINDS}",
            )


def _likelier_sign(amounts: Amounts, values: list[Any]) -> str | None:
    """Cells with one meaning vote, and so, more weakly, do those like "1,250".

    If those were decimals, every tenth would lack its last 0. Beside "950", all would need to.
    """
    n_small, n_open = int(_are_small(amounts).sum()), int(amounts.is_open.sum())
    n_dotted = int((np.abs(amounts.point) < np.abs(amounts.comma)).sum())
    n_point, with_comma = int(amounts.needs(".").sum()), np.flatnonzero(amounts.needs(","))
    for_point, for_comma = float(n_point), float(len(with_comma))
    if n_small > len(with_comma):
        for_point += (n_open - n_dotted) / 10
    elif not any(_THREE_DECIMALS.search(values[at]) for at in with_comma):  # as in "0,125"
        for_point += (n_open - n_dotted) / 30
    if n_small > n_point + 1 and n_dotted >= 5:
        for_comma += n_dotted / 10
    if not (for_point or for_comma or n_open):
        return None
    return "," if for_comma > for_point else "."


def _are_small(amounts: Amounts) -> np.ndarray:
    return (amounts.point == amounts.comma) & (amounts.point != 0) & (np.abs(amounts.point) < 1000)


def _floats(column: pd.Series) -> np.ndarray | None:
    if column.dtype.kind == "c":
        raise Unclear(column.iloc[0], "but Complex data not supported. Give its two parts")
    if not pd.api.types.is_numeric_dtype(column.dtype):
        return None
    values = column.to_numpy(float, na_value=np.nan)
    return np.where(np.isinf(values), np.nan, values)


def _has_lost_thousands(values: np.ndarray) -> bool:
    """Whether 1.234 stands beside 950, as when pandas has taken a separator for a decimal point."""
    sizes = np.unique(np.abs(values[np.isfinite(values) & (values != 0)]))
    whole, parted = sizes[are_whole(sizes)], sizes[~are_whole(sizes)]
    if len(parted) < 10 or (whole >= 100).sum() < 5 or sizes[0] < 1 or sizes[-1] >= 1000:
        return False
    has_three = are_whole(np.round(1000 * parted, 6)).all()
    needs_three = (~are_whole(np.round(100 * parted, 6))).mean() > 0.7
    return bool(has_three and needs_three and np.median(whole) > 3 * np.median(parted))


def _lost_thousands(values: np.ndarray) -> Unclear:
    return Unclear(
        values[np.isfinite(values) & ~are_whole(values)][0],
        "whose point seems to separate thousands. Load the table with thousands='.', or if it is "
        "a decimal point, give the column the kind 'number' in column_kinds",
    )
