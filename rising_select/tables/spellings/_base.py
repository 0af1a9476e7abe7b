"""What the spellings of numbers, dates, durations and categories share."""

import unicodedata
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from rising_select._utils._text import one_line

#: No number, date or duration is longer, so no pattern ever sees a long cell.
LONGEST = 80
#: With no more distinct values than this, categories lose little, whatever the values are.
FEW_VALUES = 30
#: These stand for no value wherever they are, in any letter case.
BLANKS = frozenset(
    {"", "?", "n/a", "#n/a", "n.a.", "nan", "null", "<na>", "\\n", "(blank)", "(null)"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
#: These do so among numbers, dates and durations. They can be categories.
_NO_QUANTITY = BLANKS | {"na", "#na", "-nan", "nat", "nil", "none", "missing", "unknown"}
_NO_QUANTITY |= {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\u00ad"))
#: A later value may be so many times larger or smaller than all that `fit` saw.
_SLACK = 10


class Unclear(ValueError):
    """A cell that cannot be read without a guess. Its column's reader adds the name."""

    def __init__(self, cell: Any, why: str) -> None:
        super().__init__(f"has {shown(cell)}, {why}")


def shown(cell: Any) -> str:
    return repr(one_line(cell, 40))


def plain(text: str) -> str:
    """In one Unicode form, with single spaces and none at its ends."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_INVISIBLE))
    return " ".join(text.rstrip("\0").split())


def is_no_quantity(value: Any) -> bool:
    return isinstance(value, str) and (value.lower() in _NO_QUANTITY or not value.strip("-–—?._*"))


@dataclass(frozen=True, eq=False)
class Cells:
    """A column as its distinct values, so that each is read once."""

    #: Strings are `plain`, so two of them may be equal.
    values: list[Any]
    #: Each row's place in `values`, or -1 if it has none.
    codes: np.ndarray

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        try:
            codes, distinct = pd.factorize(column)
        except (TypeError, NotImplementedError):  # Lists and dicts have no hash.
            cells = pd.Series(list(column.array), dtype=object)
            codes, distinct = pd.factorize(cells.map(str, na_action="ignore"))
        return cls([_decoded(value) for value in distinct.tolist()], codes)

    def quantities(self) -> "Cells":
        """Without the words and signs for no value."""
        is_kept = np.array([not is_no_quantity(value) for value in self.values], dtype=bool)
        if is_kept.all():
            return self
        places = np.append(np.where(is_kept, is_kept.cumsum() - 1, -1), -1)
        return Cells([self.values[at] for at in np.flatnonzero(is_kept)], places[self.codes])

    def sample(self, most: int) -> list[Any]:
        return [self.values[at] for at in self.sampled(most)]

    def sampled(self, most: int) -> np.ndarray:
        """Places in `values`. A stride could fall in step with the table."""
        if len(self.values) <= most:
            return np.arange(len(self.values))
        return np.sort(np.random.default_rng(0).choice(len(self.values), most, replace=False))

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def by_row(self, by_value: np.ndarray, missing: Any) -> np.ndarray:
        return np.append(by_value, np.array([missing], dtype=by_value.dtype))[self.codes]


def _decoded(value: Any) -> Any:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return plain(value) if isinstance(value, str) else value


class Span(NamedTuple):
    """The sizes of a column's values other than 0. They tell what a later cell can mean."""

    low: float = 0.0
    middle: float = np.nan
    high: float = np.inf
    is_whole: bool = False

    @classmethod
    def of(cls, values: np.ndarray) -> "Span":
        return cls.from_row(spans_of(values[:, None])[0])

    @classmethod
    def from_row(cls, row: np.ndarray) -> "Span":
        low, middle, high, is_whole = row.tolist()
        return cls() if np.isnan(middle) else cls(low, middle, high, bool(is_whole))

    def reaches(self, values: np.ndarray) -> np.ndarray:
        sizes = np.abs(values)
        return (sizes == 0) | ((self.low / _SLACK <= sizes) & (sizes <= self.high * _SLACK))

    def allows(self, values: np.ndarray) -> np.ndarray:
        return self.reaches(values) & (are_whole(values) | (not self.is_whole))


def spans_of(table: np.ndarray) -> np.ndarray:
    """The fields of a `Span` for each column."""
    has_size = np.isfinite(table) & (table != 0)
    sizes = np.sort(np.where(has_size, np.abs(table), np.nan), axis=0)
    sizes = np.vstack([sizes, np.full(table.shape[1], np.nan)])
    counts, columns = has_size.sum(axis=0), np.arange(table.shape[1])
    is_whole = (are_whole(table) | ~has_size).all(axis=0)
    return np.column_stack(
        [sizes[0], sizes[counts // 2, columns], sizes[counts - 1, columns], is_whole]
    )


def are_whole(values: np.ndarray) -> np.ndarray:
    return values == np.rint(values)


def is_nearer(first: float, second: float, goal: float) -> bool:
    """Whether the first is fewer times larger or smaller than `goal`, all being above 0."""
    return abs(np.log(first / goal)) < abs(np.log(second / goal))


class Spelling(ABC):
    """A cell's value follows from the cell and from this alone. Its batch can only refuse it."""

    noun: ClassVar[str]
    missing: ClassVar[Any]

    @property
    def kind(self) -> str:
        """As `summary()` shows it, and as `column_kinds` takes it."""
        return self.noun

    @property
    def remark(self) -> str:
        """What `summary()` adds."""
        return ""

    @abstractmethod
    def read_typed(self, column: pd.Series) -> np.ndarray | None:
        """The values of a column whose type leaves nothing to parse; None for any other."""

    @abstractmethod
    def parse(self, values: list[Any]) -> np.ndarray:
        """What cannot be read is missing. A cell with two meanings raises `Unclear`."""

    def as_column(self, values: np.ndarray) -> pd.Series:
        return pd.Series(values, dtype=values.dtype, copy=False)


class Quantity(Spelling):
    """A spelling of numbers, dates or durations, which `fit` works out from a column."""

    @classmethod
    @abstractmethod
    def share_of(cls, values: list[Any]) -> float:
        """How many of the values have its form."""

    @abstractmethod
    def fitted_to_type(self, column: pd.Series) -> Self | None:
        """For a column that `read_typed` takes; None for any other."""

    @abstractmethod
    def fitted_to(self, cells: Cells) -> tuple[Self, str | None]:
        """By the weight of the cells' evidence, unless it was declared; and what is in doubt."""
