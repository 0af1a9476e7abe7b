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
from rising_select.tables.spellings._durations import sure_seconds
from rising_select.tables.spellings._measure import Measure
from rising_select.tables.spellings._units import UNITS, factor

SAMPLE = 2000
_OTHER = {".": ",", ",": "."}
_KINDS = "the kind 'number' or 'number with decimal comma' in column_kinds"
_THREE_DIGITS = re.compile(r"[.,]\d{3}\D*$")
_TYPO_SHARE = 0.03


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
        n_bare = sum(len(at) for mark, at in amounts.places.items() if not mark.unit)
        # An unknown word on only some of the numbers may be a scale.
        n_in_doubt = n_bare if measure.unit and measure.unit not in UNITS else 0
        return (sum(known) - n_in_doubt) / len(values)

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
            n_rows = cells.counts()[cells.sampled(SAMPLE)]
            spelling, doubt = self._with_decimal(amounts, values, n_rows)
            n_typos = spelling.n_typos * len(cells.values) // len(values)
            spelling = replace(spelling, n_typos=n_typos)
        numbers = amounts.read_with(spelling.decimal or ".")
        measure = Measure.of(numbers, amounts.places)
        span = measure.own_span(numbers, amounts.places)
        return replace(spelling, measure=measure, span=span), doubt

    def _with_decimal(
        self, amounts: Amounts, values: list[Any], n_rows: np.ndarray
    ) -> tuple[Self, str | None]:
        decimal = _likelier_sign(amounts, values, n_rows)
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
        has_small = _count_hundreds(amounts) > 0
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
        if self.decimal == ",":
            thousands = np.round(1000 * values, 6)
            is_lost = ~are_whole(values) & ~self.span.allows(values) & are_whole(thousands)
            is_lost &= (thousands >= 1000) & (thousands < 1e6) & self.span.allows(thousands)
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
        if self.decimal is not None:
            self._check_sizes(self.decimal, amounts, numbers, values)
        if per_second := factor("second", self.measure.unit, self.measure.seen):
            unread = np.flatnonzero(np.isnan(numbers))
            numbers[unread] = per_second * sure_seconds([values[at] for at in unread])
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def _by_size(self, amounts: Amounts, values: list[Any]) -> np.ndarray:
        """Of two meanings, "1,250" has the one that suits the sizes in `fit`."""
        is_open = amounts.is_open
        by_point, by_comma = self.span.allows(amounts.point), self.span.allows(amounts.comma)
        is_unsettled = is_open & (by_point == by_comma)
        # Programs write "1.250", so that needs no more proof.
        has_comma = np.abs(amounts.comma) < np.abs(amounts.point)
        if is_unsettled.any() and _likelier_sign(amounts, values, np.ones(len(values))) != ",":
            is_unsettled &= has_comma
        if is_unsettled.any():
            why = f"which has two meanings, and fit saw no such spelling. Fit with {_KINDS}"
            raise Unclear(values[is_unsettled.argmax()], why)
        return np.where(is_open & by_comma & ~by_point, amounts.comma, amounts.read_with("."))

    def _check_sizes(
        self, decimal: str, amounts: Amounts, numbers: np.ndarray, values: list[Any]
    ) -> None:
        """Most cells with two meanings must not suit the sizes in `fit` by the other alone."""
        at = np.flatnonzero(amounts.is_open)
        ratios = amounts.read_with(_OTHER[decimal])[at] / amounts.read_with(decimal)[at]
        is_belied = self.span.reaches(numbers[at] * ratios) & ~self.span.reaches(numbers[at])
        if 2 * is_belied.sum() > len(at):
            first = at[is_belied.argmax()]
            why = f"which would be {numbers[first]:g}, unlike any value in fit. Write it as in fit"
            raise Unclear(values[first], why)

    def _check_sign(self, decimal: str, amounts: Amounts, values: list[Any]) -> None:
        """Cells with the other sign cast doubt on those with two meanings, and on a guess."""
        against = amounts.needs(_OTHER[decimal])
        in_doubt = amounts.read_with(decimal)[amounts.is_open]
        if against.sum() <= self.n_typos or not (self.is_guess or in_doubt.size):
            return
        if against.sum() == 1 and not self.is_guess and self.span.allows(in_doubt).all():
            return
        if _likelier_sign(amounts, values, np.ones(len(values))) != decimal:
            raise Unclear(
                values[against.argmax()],
                f"but values such as '1{decimal}250' are read as 1.25. Write it in one way, or "
                f"fit with {_KINDS}",
            )


def _likelier_sign(amounts: Amounts, values: list[Any], n_rows: np.ndarray) -> str | None:
    """Cells with one meaning decide, unless they are few enough to be typos.

    Those like "1,250" then do. Were they decimals, every tenth would lack its last 0, and they
    would hardly stand beside whole hundreds.
    """
    n_needing = {sign: n_rows[amounts.needs(sign)].sum() for sign in ".,"}
    n_open = n_rows[amounts.is_open].sum()
    if not n_open:
        return max(n_needing, key=n_needing.__getitem__) if any(n_needing.values()) else None
    is_dotted = 2 * n_rows[np.abs(amounts.point) < np.abs(amounts.comma)].sum() > n_open
    n_hundreds = _count_hundreds(amounts)
    are_grouped = n_hundreds >= 3 and n_open >= 5 if is_dotted else n_hundreds > 0
    usual = "," if is_dotted and are_grouped else "."
    n_against = n_needing[_OTHER[usual]]
    if n_against <= n_needing[usual]:
        return usual
    are_few = n_against <= max(1, _TYPO_SHARE * n_rows.sum())
    are_few &= n_open > (1 if are_grouped else 20) * n_against
    # "0,125" and "1.250.000" are no slips of the finger.
    against = np.flatnonzero(amounts.needs(_OTHER[usual]))[:SAMPLE]
    are_meant = any(_THREE_DIGITS.search(values[at]) for at in against)
    are_typos = are_few and (not are_meant or (are_grouped and not is_dotted))
    return usual if are_typos else _OTHER[usual]


def _count_hundreds(amounts: Amounts) -> int:
    """The distinct values from 100 to 999 that have the unit of one with two meanings."""
    sizes, is_open = np.abs(amounts.point), amounts.is_open
    is_hundreds = (amounts.point == amounts.comma) & (sizes >= 100) & (sizes < 1000)
    return sum(is_hundreds[at].sum() for at in amounts.places.values() if is_open[at].any())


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
    if whole[-1] < 800 or parted[0] > 1.5:  # They would run up to 1,000, and on from there.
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
