"""Categories and texts, made the same however they were saved and loaded."""

import datetime
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import stats

from rising_select.tables.spellings._base import BLANKS, FEW_VALUES, LONGEST, Cells, Spelling

_TRUTHS = {"true": "1", "false": "0"}
_NUMERAL = re.compile(r"(-?)(\d+)(?:\.(\d*))?")
#: Letter case may tell codes of so many characters apart.
_CODE_LENGTH = 2
_MOST_CLOSED = 10


@dataclass(frozen=True)
class Categories(Spelling):
    noun = "category"
    missing: ClassVar[Any] = np.nan

    #: The codes that only their letter case or their zeros tell apart.
    cased: frozenset[str] = frozenset()
    #: Whether "None" and "NA" are categories, as they are beside values that are really missing.
    keeps_none: bool = False
    #: All of them, if they are few and were not declared.
    seen: tuple[str, ...] = ()

    @classmethod
    def of(cls, cells: Cells, y: np.ndarray | None) -> Self:
        return cls(_cased(cells, y) | _padded(cells, y), keeps_none=bool((cells.codes < 0).any()))

    def closed_to(self, tidy: np.ndarray, cells: Cells) -> Self:
        """If its few values run through the whole table, later ones should be the same."""
        seen = set(tidy[pd.notna(tidy)])
        if len(seen) > _MOST_CLOSED:
            return self
        for half in np.array_split(cells.codes, 2):
            there = tidy[np.bincount(half + 1, minlength=len(tidy) + 1)[1:] > 0]
            if 4 * len(seen.intersection(there)) < 3 * len(seen):
                return self
        return replace(self, seen=tuple(sorted(seen)))

    def is_recoded(self, now: set[str]) -> bool:
        """For values that are all new. A batch may be of a new shop, or of P11 and P12."""
        stems = ({re.sub(r"\d+", "0", each) for each in side} for side in (now, self.seen))
        return len(now) >= max(2, 0.75 * len(self.seen)) and set.isdisjoint(*stems)

    def read_typed(self, column: pd.Series) -> None:
        return None

    def parse(self, values: list[Any]) -> np.ndarray:
        return np.array([self._tidy(_text(value)) for value in values], dtype=object)

    def _tidy(self, text: str) -> Any:
        if text in self.cased:
            return text
        text = text.casefold()
        if text in BLANKS or (text in ("none", "na") and not self.keeps_none):
            return self.missing
        # One missing code makes pandas load 1 as 1.0, and it loads "007" as 7.
        if len(text) <= LONGEST and (numeral := _NUMERAL.fullmatch(text)):
            sign, whole, decimals = numeral.groups("")
            return f"{sign}{whole.lstrip('0') or 0}.{decimals.rstrip('0')}".removesuffix(".")
        return _TRUTHS.get(text, text)


@dataclass(frozen=True)
class Texts(Categories):
    noun, missing = "text", ""


def _text(value: Any) -> str:
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def _cased(cells: Cells, y: np.ndarray | None) -> frozenset[str]:
    """Short twins stay apart if some are like "Aa", or if their labels differ."""
    forms = defaultdict(set)
    for value in cells.values:
        if isinstance(value, str) and len(value) <= _CODE_LENGTH:
            forms[value.casefold()].add(value)
    twins = [each for each in forms.values() if len(each) > 1]
    cased = frozenset().union(*twins)
    is_mixed = any(not (code.islower() or code.isupper()) for code in cased)
    has_words = any(len(str(value)) > _CODE_LENGTH + 1 for value in cells.sample(100))
    if not cased or (is_mixed and not has_words) or y is None:
        return cased
    return cased if _differ_in_labels(cells, y, twins) else frozenset()


def _padded(cells: Cells, y: np.ndarray | None) -> frozenset[str]:
    """Versions such as "3.1" and "3.10" stay apart if their labels differ, or are unknown."""
    forms = defaultdict(set)
    for value in cells.values:
        if isinstance(value, str) and len(value) <= LONGEST and _NUMERAL.fullmatch(value):
            forms[Categories()._tidy(value)].add(value)
    twins = [each for each in forms.values() if len(each) > 1]
    if y is None:
        return frozenset().union(*(each for each in twins if all("." in form for form in each)))
    are_apart = twins and _differ_in_labels(cells, y, twins)
    return frozenset().union(*twins) if are_apart else frozenset()


def _differ_in_labels(cells: Cells, y: np.ndarray, twins: list[set[str]]) -> bool:
    written = cells.by_row(np.array(list(map(str, cells.values)), dtype=object), "")
    return min(_chance_of_labels(written, y, each) for each in twins[:FEW_VALUES]) < 1e-4


def _chance_of_labels(written: np.ndarray, y: np.ndarray, twins: set[str]) -> float:
    """That they would differ so much between the twins, if those were one category."""
    is_twin = pd.Series(written).isin(twins).to_numpy() & pd.notna(y)
    labels = y[is_twin]
    if labels.dtype.kind == "f" and len(np.unique(labels)) > FEW_VALUES:
        labels = labels > np.median(labels)
    counts = pd.crosstab(written[is_twin], labels).to_numpy()
    return stats.chi2_contingency(counts).pvalue if min(counts.shape) > 1 else 1.0
