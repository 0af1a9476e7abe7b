"""What the spellings of numbers, dates, durations and labels share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from operator import methodcaller
from typing import Any, ClassVar, Self

import pandas as pd

Function = Callable[[Any], Any]
#: A regular expression, and what replaces it.
Rewrite = tuple[str, Any]

#: Matches a trimmed cell that stands for no value.
NO_VALUE = r"(?i)^([-–—?._*]*|#?n/?a|n\.a\.|-?nan|nat|<na>|null|\\n|nil|none|missing|unknown)$"
TRIM: Rewrite = r"^\s+|\s+$", ""


def rewriting(rewrites: Iterable[Rewrite]) -> list[Function]:
    """Functions that rewrite the strings of a column or table, and cost nothing on other types."""
    return [methodcaller("replace", pattern, new, regex=True) for pattern, new in rewrites]


def distinct_texts(column: pd.Series) -> pd.Series:
    """The column's distinct values as trimmed strings, without those that stand for none."""
    # As objects, since Arrow's strings would take another dialect of regular expressions.
    texts = pd.Series(column.dropna().astype("string").unique(), dtype=object).str.strip()
    return texts[texts.str.count(NO_VALUE) == 0].drop_duplicates()


class Spelling(ABC):
    """How the values of one column are written."""

    noun: ClassVar[str]

    @property
    def kind(self) -> str:
        """As `summary()` shows it, and as `column_kinds` takes it."""
        return self.noun

    @abstractmethod
    def is_clean(self, column: pd.Series) -> bool:
        """Whether the column's type leaves nothing to read."""

    @abstractmethod
    def fitted_to(self, texts: pd.Series) -> tuple[Self, str | None]:
        """The spelling of these texts, which is this one where they leave a choice; and a doubt."""

    @abstractmethod
    def parser(self, *, strict: bool) -> Function:
        """Converts a column. What it cannot read is an error if `strict`, and else missing."""

    def of_clean(self, column: pd.Series) -> Self:
        """What is left to say of a clean column."""
        return self

    def doubt_after(self, earlier: Self) -> str | None:
        """Why values in this spelling may not mean what those in the earlier one did."""
        return None

    def unreadable(self, texts: pd.Series) -> pd.Series:
        return texts[self._parse(texts).isna()]

    def _parse(self, texts: pd.Series) -> pd.Series:
        return self.parser(strict=False)(texts)

    def convert(self, column: pd.Series) -> tuple[pd.Series, pd.Series]:
        """The converted column, and its unreadable texts. Each distinct value is parsed once."""
        codes, distinct = pd.factorize(column.astype("string"))
        texts = pd.Series(distinct, dtype=object)
        parsed = self._parse(texts)
        converted = pd.Series(parsed.array.take(codes, allow_fill=True), index=column.index)
        return converted, distinct_texts(texts[parsed.isna()])
