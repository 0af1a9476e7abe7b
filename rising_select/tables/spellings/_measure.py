"""The one unit and currency that a column of numbers is read in."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rising_select.tables.spellings._amounts import Mark
from rising_select.tables.spellings._base import Span, Unclear, is_nearer
from rising_select.tables.spellings._units import (
    CENTS,
    CURRENCIES,
    SHORT_SCALES,
    UNITS,
    factor,
    unit_name,
)

Places = dict[Mark, list[int]]
#: A unit on a smaller share of the values is not the column's.
_STRAY_SHARE = 0.1
_REMEDY = "Write the whole column in one unit"


@dataclass(frozen=True)
class Measure:
    unit: str = ""
    currency: str = ""
    #: All units that `fit` saw.
    seen: tuple[str, ...] = ()
    #: Whether "m" and "b" are millions and billions.
    has_scales: bool = False

    @classmethod
    def of(cls, amounts: np.ndarray, places: Places) -> Self:
        units, currencies = Counter[str](), Counter[str]()
        for mark, at in places.items():
            units[unit_name(mark.unit)] += len(at)
            currencies[mark.currency] += len(at)
        fewest = _STRAY_SHARE * units.total()
        del units[""], currencies[""]
        measure = cls(seen=tuple(sorted(units)), has_scales=_has_scales(amounts, places))
        currency = _commonest(currencies)
        if currency in CURRENCIES or currencies[currency] >= fewest:
            measure = replace(measure, currency=currency)
        if measure.has_scales:
            units = Counter({name: n for name, n in units.items() if name not in SHORT_SCALES})
        if currency in CURRENCIES:
            units = Counter({name: n for name, n in units.items() if name not in CENTS})
        if units.total() >= fewest:
            measure = replace(measure, unit=_commonest(units))
        return measure

    def knows(self, mark: Mark) -> bool:
        """Whether it is a mark of quantities, and not just some letters beside a number."""
        unit = unit_name(mark.unit)
        is_unit = unit in ("", self.unit) or (unit in UNITS and self.unit in {"", *UNITS})
        is_unit |= unit in CENTS and bool(self.currency)
        return is_unit and (mark.currency in CURRENCIES or mark.currency in ("", self.currency))

    def converted(
        self, amounts: np.ndarray, places: Places, span: Span, cells: list[Any]
    ) -> np.ndarray:
        """The amounts in this measure."""
        result, adopted = np.full(len(amounts), np.nan), set()
        for mark, at in places.items():
            if not self._takes_currency(mark.currency, cells[at[0]]):
                continue
            result[at] = amounts[at] * self._factor(mark, amounts[at], span, cells[at[0]])
            unit = unit_name(mark.unit)
            if mark.currency and not self.currency:
                adopted.add(mark.currency)
            if unit in UNITS and unit not in SHORT_SCALES and not self.unit and not self.seen:
                adopted.add(unit)
            if len(adopted) > 1:
                raise Unclear(cells[at[0]], f"beside other units, and had none in fit. {_REMEDY}")
        return result

    def own_span(self, amounts: np.ndarray, places: Places) -> Span:
        """Of the amounts whose size is beyond doubt."""
        sure = [np.array([])]
        for mark, at in places.items():
            size = self._sure_factor(mark)
            if size is not None:
                sure.append(amounts[at] * size)
        return Span.of(np.concatenate(sure))

    def check_bare(self, amounts: np.ndarray, span: Span, cell: Any) -> None:
        """Numbers without a unit are in the column's, unless their size belies that."""
        sizes = np.abs(amounts[np.isfinite(amounts) & (amounts != 0)])
        if not self.unit or not sizes.size:
            return
        middle = float(np.median(sizes))
        may_be_shares = self.unit == "%" and sizes.max() <= max(1, span.high / 50)
        are_shares = may_be_shares and is_nearer(100 * middle, middle, span.middle)
        are_beyond = span.reaches(sizes).mean() < 0.5 or (
            sizes.max() > span.high and not span.reaches(sizes.max())
        )
        are_apart = len(sizes) >= 10 and abs(np.log10(middle / span.middle)) > 2
        if are_shares or are_beyond or are_apart:
            raise Unclear(cell, f"which has no unit, and may not be in {self.unit!r}. {_REMEDY}")

    def _takes_currency(self, currency: str, cell: Any) -> bool:
        if currency in ("", self.currency):
            return True
        if currency in CURRENCIES and (self.currency or self.unit):
            own = self.currency or self.unit
            raise Unclear(cell, f"which cannot be converted to {own!r}. {_REMEDY}")
        return currency in CURRENCIES

    def _sure_factor(self, mark: Mark) -> float | None:
        unit = unit_name(mark.unit)
        if unit == self.unit:
            return 1.0
        if unit in CENTS and self.currency and not self.unit:
            return 0.01
        if self.has_scales and unit in SHORT_SCALES:
            return SHORT_SCALES[unit]
        if mark.is_scaled and not unit and self.unit in SHORT_SCALES:
            return 1 / SHORT_SCALES[self.unit]
        return factor(unit, self.unit, self.seen)

    def _factor(self, mark: Mark, amounts: np.ndarray, span: Span, cell: Any) -> Any:
        unit, sure = unit_name(mark.unit), self._sure_factor(mark)
        if sure is not None:
            return sure
        if not unit:
            self.check_bare(amounts, span, cell)
            return 1.0
        if self.unit and unit in UNITS:
            raise Unclear(cell, f"which cannot be converted to {self.unit!r}. {_REMEDY}")
        if self.unit or self.seen or self.currency:  # Others would take it for their own unit.
            return np.nan
        return _factor_to_bare(unit, amounts, span, cell)


def _factor_to_bare(unit: str, amounts: np.ndarray, span: Span, cell: Any) -> Any:
    """For a column that had no unit in `fit`, the sizes that it had tell what is meant."""
    if unit == "%" and span.high <= 1:
        return 0.01
    fits = span.reaches(amounts)
    if unit in SHORT_SCALES:
        fits_scaled = span.reaches(amounts * SHORT_SCALES[unit]) & (amounts != 0)
        if (fits != fits_scaled).all():
            return np.where(fits, 1.0, SHORT_SCALES[unit])
    elif fits.mean() >= 0.5 and not (unit == "%" and span.middle <= 1):
        return 1.0
    raise Unclear(cell, "but had no unit in fit, and other sizes. Write it as in fit")


def _has_scales(amounts: np.ndarray, places: Places) -> bool:
    written = {mark.unit for mark in places if mark.unit}
    units = set(map(unit_name, written))
    if any(mark.currency in CURRENCIES or (mark.is_scaled and not mark.unit) for mark in places):
        return True
    n_short = sum(len(at) for mark, at in places.items() if unit_name(mark.unit) in ("m", "b"))
    n_marked = sum(len(at) for mark, at in places.items() if mark.unit)
    if not (units & UNITS) <= {"m", "b"} or n_short <= (1 - _STRAY_SHARE) * n_marked:
        return False
    if units >= {"m", "b"}:
        return True
    sizes: dict[bool, list[int]] = {False: [], True: []}
    for mark, at in places.items():
        sizes[bool(mark.unit)] += at
    bare, marked = (Span.of(amounts[at]).middle for at in sizes.values())
    if np.isnan(bare) or np.isnan(marked):
        return not written.isdisjoint("MB")
    return is_nearer(marked * SHORT_SCALES["m"], marked, bare)


def _commonest(counts: Counter[str]) -> str:
    return max(sorted(counts), key=counts.__getitem__, default="")
