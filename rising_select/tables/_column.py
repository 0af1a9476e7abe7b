"""One column as `fit` decided to read it."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rising_select.tables.spellings._base import Cells, Spelling, Unclear, shown
from rising_select.tables.spellings._categories import Categories

#: So many rows, or so many distinct values, speak for a whole column.
_ENOUGH_ROWS, _ENOUGH_VALUES = 20, 3
_BOUND, _BEYOND = re.compile(r"([<>]=?|[≤≥]) ?(.{1,60})"), {"<": -1, ">": 1}
Tell = Callable[[str], None]


@dataclass(frozen=True)
class Column:
    name: Any
    #: None if it is dropped.
    spelling: Spelling | None
    why_dropped: str = ""
    #: Words among its quantities that `fit` saw, and took for missing.
    strays: frozenset[str] = frozenset()
    n_distinct: int = 0
    #: Whether its strings recur, so that a text also serves as a category.
    recurs: bool = False
    #: Distinct words in a sample of a text.
    n_words: int = 0

    @property
    def noun(self) -> str:
        return "drop" if self.spelling is None else self.spelling.noun

    @property
    def kind(self) -> str:
        return "drop" if self.spelling is None else self.spelling.kind

    @property
    def remark(self) -> str:
        return self.why_dropped if self.spelling is None else self.spelling.remark

    def read(self, column: pd.Series, tell: Tell) -> pd.Series:
        spelling = self.spelling
        assert spelling is not None
        try:
            values = spelling.read_typed(column)
            if values is None and isinstance(spelling, Categories):
                values = self._categories(spelling, Cells.of(column), tell)
            elif values is None:
                values, _ = self.quantities(column, Cells.of(column).quantities(), tell)
        except Unclear as error:
            raise named(self.name, error) from None
        return spelling.as_column(values)

    def quantities(
        self, column: pd.Series, cells: Cells, tell: Tell
    ) -> tuple[np.ndarray, list[str]]:
        """The values by row, and the cells that count as missing since they cannot be read."""
        assert self.spelling is not None
        parsed = self.spelling.parse(cells.values)
        if self.noun == "number":
            self._read_bounds(parsed, cells.values)
        unread = np.flatnonzero(pd.isna(parsed))
        new = [at for at in unread if str(cells.values[at]) not in self.strays]
        odd = [str(cells.values[at]) for at in new]
        if odd:
            counts = cells.counts()
            n_rows, is_typed = counts[new].sum(), column.dtype.kind in "iufbmM"
            is_enough = is_typed or len(odd) >= _ENOUGH_VALUES or n_rows >= _ENOUGH_ROWS
            if is_enough and 2 * n_rows > counts.sum() and 2 * len(odd) > len(parsed):
                remedy = "Convert it, or fit with another kind in column_kinds"
                raise Unclear(odd[0], f"but should hold {self.noun}s. {remedy}")
            examples = " and ".join(map(shown, odd[:2]))
            tell(
                f"Column {self.name!r}: values such as {examples} are no {self.noun}s, and count "
                "as missing."
            )
        return cells.by_row(parsed, self.spelling.missing), odd

    def _read_bounds(self, parsed: np.ndarray, values: list[Any]) -> None:
        """A cell such as "<0.5" lies just beyond its limit, so that a tree can tell them apart."""
        assert self.spelling is not None
        for at in np.flatnonzero(np.isnan(parsed)):
            if bound := _BOUND.fullmatch(str(values[at])):
                with suppress(Unclear):  # It counts as missing, with a warning.
                    (limit,) = self.spelling.parse([bound[2]])
                    parsed[at] = limit + _BEYOND.get(bound[1], 0) * 1e-3 * (abs(limit) or 1)

    def _categories(self, spelling: Categories, cells: Cells, tell: Tell) -> np.ndarray:
        parsed = spelling.parse(cells.values)
        is_filled = pd.notna(parsed)
        now = set(parsed[is_filled])
        is_enough = spelling.seen and cells.counts()[is_filled].sum() >= _ENOUGH_ROWS
        if is_enough and now.isdisjoint(spelling.seen):
            cell = cells.values[is_filled.argmax()]
            cause = f"no value that it had in fit, such as {shown(spelling.seen[-1])}"
            if spelling.is_recoded(now):
                raise Unclear(
                    cell,
                    f"and {cause}. Code it as in fit. If they are new categories, fit with the "
                    "kind 'category' in column_kinds",
                )
            tell(
                f"Column {self.name!r}: its values are all new. It has {shown(cell)}, and {cause}."
            )
        return cells.by_row(parsed, spelling.missing)


def named(name: Any, error: Unclear) -> ValueError:
    return ValueError(f"Column {name!r} {error}.")
