"""A table that has been read, as plain arrays. An ensemble's encoders all share one."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rising_select.tables._kinds import WORD

DATE_PARTS = ("seconds", "year", "month", "day", "hour", "weekday", "day of year")
_CELLS_AT_ONCE, _FEWEST_ROWS = 2**19, 2**11
#: A missing text is a word too.
_find_words = re.compile(f"{WORD}|^$").findall


class Values(NamedTuple):
    """A column as its distinct values, among which None stands for a missing one."""

    distinct: list[Any]
    #: Each row's place in those.
    codes: np.ndarray

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.distinct))

    def looked_up(self, known: dict[Any, int], other: int = -1) -> np.ndarray:
        """By row."""
        return np.array([known.get(value, other) for value in self.distinct], int)[self.codes]


class Table:
    """Its numbers are the columns that are `own_numbers`, and then the parts of each date."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.n_rows = len(frame)
        self._values: dict[Any, Values] = {}
        self._words: dict[tuple[Any, bool], list[Counter[str]]] = {}
        names, kinds = frame.columns.tolist(), [dtype.kind for dtype in frame.dtypes.tolist()]
        places = [at for at, kind in enumerate(kinds) if kind not in "OM"]
        self.own_numbers = [names[at] for at in places]
        self.dates = [name for name, kind in zip(names, kinds, strict=True) if kind == "M"]
        self._columns: dict[Any, np.ndarray] = {}
        if len(places) == len(names) and "m" not in kinds:
            self._numbers: Any = frame.to_numpy(float).T
            return
        self._columns = {name: _plain(column) for name, column in frame.items()}
        self._numbers = [self._columns[name] for name in self.own_numbers]
        self._numbers += [part for name in self.dates for part in _parts_of(self._columns[name])]

    def numbers(self, rows: slice) -> np.ndarray:
        """Those of some rows, since a copy of all may be large. It is not to be written to."""
        if not isinstance(self._numbers, list):
            return self._numbers.T[rows]
        columns = [each[rows] for each in self._numbers]
        return np.array(columns, float).reshape(len(columns), len(range(self.n_rows)[rows])).T

    def date_parts(self) -> Sequence[np.ndarray]:
        return self._numbers[len(self.own_numbers) :]

    def values(self, name: Any) -> Values:
        if name not in self._values:
            column = self._columns.get(name)
            if column is None:
                column = self._numbers[self.own_numbers.index(name)]
            self._values[name] = _factorized(column)
        return self._values[name]

    def words(self, name: Any, *, pairs: bool) -> list[Counter[str]]:
        """Those of each distinct text, and with `pairs`, each two that follow each other."""
        if (name, pairs) not in self._words:
            texts = [_find_words((text or "").lower()) for text in self.values(name).distinct]
            if pairs:
                texts = [[*words, *map(" ".join, pairwise(words))] for words in texts]
            self._words[name, pairs] = list(map(Counter, texts))
        return self._words[name, pairs]


def _plain(column: pd.Series) -> np.ndarray:
    """Durations in seconds, and dates in UTC."""
    if column.dtype.kind == "M":
        return column.to_numpy("datetime64[us]")
    values = column.to_numpy()
    return values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values


def _parts_of(moments: np.ndarray) -> np.ndarray:
    """A row for each of `DATE_PARTS`."""
    years, months, days = (moments.astype(f"datetime64[{unit}]") for unit in "YMD")
    parts = np.array(
        [
            moments.astype(np.int64) / 1e6,
            years.astype(np.int64) + 1970,
            (months - years).astype(np.int64) + 1,
            (days - months).astype(np.int64) + 1,
            (moments - days).astype("timedelta64[h]").astype(np.int64),
            (days.astype(np.int64) + 3) % 7 + 1,
            (days - years).astype(np.int64) + 1,
        ]
    )
    parts[:, np.isnat(moments)] = np.nan
    return parts


def _factorized(column: np.ndarray) -> Values:
    codes, distinct = np.zeros(1, int), column
    if len(column) != 1:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
    distinct = distinct.astype(object)
    distinct[pd.isna(distinct)] = None
    return Values(distinct.tolist(), codes)


def in_batches(n_rows: int, n_columns: int) -> list[slice]:
    """Of rows, so that what is worked out on the way to the features stays small."""
    size = max(_CELLS_AT_ONCE // max(n_columns, 1), _FEWEST_ROWS)
    return [slice(start, start + size) for start in range(0, max(n_rows, 1), size)]
