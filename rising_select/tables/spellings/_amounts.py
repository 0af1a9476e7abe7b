"""What a cell can mean as a number: "1,234.5", "1.234,5", "($12)", "45 kg", "1h 20m", "yes"."""

import re
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from math import nan
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from rising_select.tables.spellings import _units
from rising_select.tables.spellings._base import LONGEST

_TRUTHS = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
_DIGITS = r"\d(?:[\d.,]|['’ ](?=\d{3}))*|(?<![^\W\d])[.,]\d+"
_PARTS = re.compile(rf"(\D*?)({_DIGITS})([eE][-+]?\d{{1,3}})?(.*)")
#: A separator out of place spoils a reading, or "12,5" would come out as 125.
_GROUPED = r"[1-9]\d{{0,2}}(?:[{0}'’ ]\d{{2,3}})*[{0}'’ ]\d{{3}}"
_WITH_POINT = re.compile(rf"(?:\d*|{_GROUPED.format(',')})(?:\.\d*)?")
_WITH_COMMA = re.compile(rf"(?:\d*|{_GROUPED.format('.')})(?:,\d*)?")
_TO_POINT = str.maketrans("", "", ",'’ ")
_FROM_COMMA = str.maketrans(",", ".", ".'’ ")
_UNIT = re.compile(r"[%‰¢'\"′]+|(?:[°/]|[^\W\d_])(?:[^\W\d_]|[/. ]){0,11}[23]?")
_TERM = re.compile(r"(\d+(?:\.\d+)?) ?([^\W\d_]+|['\"′]+)(?:,? and |,? ?)")
_RESTATED = re.compile(r"(?<=[a-zA-Z]) \([\d.,]+ ?[a-zA-Z]+\)$")


class Mark(NamedTuple):
    """What stands around the digits."""

    currency: str = ""
    #: As it is written.
    unit: str = ""
    #: Whether it had a scale such as "k", which is in the amount already.
    is_scaled: bool = False


BARE = Mark()
_NO_AMOUNT = nan, nan, BARE


@dataclass(frozen=True, eq=False)
class Amounts:
    """Each cell's value if the point is its decimal sign, and if the comma is; or NaN."""

    point: np.ndarray
    comma: np.ndarray
    #: Where each mark is.
    places: dict[Mark, list[int]]

    @classmethod
    def of(cls, values: list[Any]) -> Self:
        points, commas, places = [], [], defaultdict(list)
        for place, value in enumerate(values):
            point, comma, mark = _amount(value)
            points.append(point)
            commas.append(comma)
            if point == point or comma == comma:
                places[mark].append(place)
        return cls(np.array(points, float), np.array(commas, float), dict(places))

    @property
    def is_open(self) -> np.ndarray:
        """Whether it has two meanings."""
        return (self.point < self.comma) | (self.point > self.comma)

    def needs(self, decimal: str) -> np.ndarray:
        """Whether it can be read with this decimal sign alone."""
        own, other = (self.point, self.comma) if decimal == "." else (self.comma, self.point)
        return ~np.isnan(own) & np.isnan(other)

    def read_with(self, decimal: str) -> np.ndarray:
        """A cell with one meaning gets that."""
        own, other = (self.point, self.comma) if decimal == "." else (self.comma, self.point)
        return np.where(np.isnan(own), other, own)


def _amount(value: Any) -> tuple[float, float, Mark]:
    if not isinstance(value, str):
        is_huge = isinstance(value, int) and value.bit_length() > 1000
        is_number = isinstance(value, Real | Decimal | np.bool_) and not is_huge
        return (float(value), float(value), BARE) if is_number else _NO_AMOUNT
    if len(value) > LONGEST:
        return _NO_AMOUNT
    if value.isdecimal():
        return float(value), float(value), BARE
    parts = _PARTS.fullmatch(value)
    if parts is None:
        return _without_digits(value)
    before, digits, power, after = parts.groups("")
    if digits[-1] in ".," and after.startswith("-"):  # "12,-" is a round price.
        after = after[1:]
    if after.endswith(")"):
        after = _RESTATED.sub("", after)
    around = _around(before, after)
    if around is None:
        return _sum(value)
    scale, mark = around
    point = comma = nan
    if _WITH_POINT.fullmatch(digits) and not (power and "," in digits):
        point = scale * float(digits.translate(_TO_POINT) + power)
    if _WITH_COMMA.fullmatch(digits) and not (power and "." in digits):
        comma = scale * float(digits.translate(_FROM_COMMA) + power)
    return point, comma, mark


def _without_digits(text: str) -> tuple[float, float, Mark]:
    if text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()], _TRUTHS[text.lower()], BARE
    currency = _units.CURRENCIES.get(text.strip("-–— ").lower())
    if currency and any(dash in text for dash in "-–—"):  # Accountants write 0 as "$ -".
        return 0.0, 0.0, Mark(currency)
    return _NO_AMOUNT


@lru_cache(1024)
def _around(before: str, after: str) -> tuple[float, Mark] | None:
    """The sign times the scale, and the mark; None if this cannot stand around a number."""
    if before.count("(") != after.count(")"):
        return None
    is_apart = before.rstrip("(-−–+").endswith(" ")
    is_negative = any(sign in before for sign in "(-−–") or after.endswith("-")
    prefix = before.strip("(+-−–~≈ ").rstrip(".").lower()
    if prefix[:3] in _units.CURRENCIES and prefix[3:].strip() in _units.CURRENCIES:  # "USD $"
        prefix = prefix[:3]
    suffix = after.removesuffix("-").replace(")", "").strip()
    currency = _units.CURRENCIES.get(prefix, prefix)
    is_word = prefix.isalpha() and len(prefix) <= 3 and is_apart
    if prefix and prefix not in _units.CURRENCIES and not is_word:
        return None
    words = re.sub(r"(?<=[a-zA-Z])(?=[€£¥₹])|(?<=^[kK])(?=/)|(?<=^[千万億亿])", " ", suffix).split()
    if words and not currency and words[-1].lower().rstrip(".") in _units.CURRENCIES:
        currency = _units.CURRENCIES[words.pop().lower().rstrip(".")]
    scales = _units.SCALES | _units.SHORT_SCALES if currency else _units.SCALES
    scale = scales.get(words[0].lower().rstrip(".")) if words else None
    unit = " ".join(words[1:] if scale else words)
    if unit and not _UNIT.fullmatch(unit):
        return None
    size = scale or 1.0
    return -size if is_negative else size, Mark(currency, unit, scale is not None)


def _sum(text: str) -> tuple[float, float, Mark]:
    """Of several units, as in "1h 20m" and 5'11"."""
    unsigned = text.removeprefix("-")
    if re.fullmatch(r"\d' ?\d\d?", unsigned):
        unsigned += '"'
    if re.fullmatch(r"\d+ ?[hH] ?\d\d", unsigned):
        unsigned += "min"
    if _TERM.sub("", unsigned):
        return _NO_AMOUNT
    terms = [(float(amount), _units.unit_name(unit)) for amount, unit in _TERM.findall(unsigned)]
    found = _units.total(terms)
    if found is None:
        return _NO_AMOUNT
    amount = -found[0] if text.startswith("-") else found[0]
    return amount, amount, Mark(unit=found[1])
