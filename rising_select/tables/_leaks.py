"""Columns that would give the labels away: identifiers, row counters and the label itself."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rising_select.tables._column import Column
from rising_select.tables.spellings._base import FEW_VALUES, are_whole

_ID_NAME = re.compile(
    r"(^| )(id|uid|uuid|guid)$|^id |^(idx|index|key|serial|unnamed 0|level 0|no|nr)$"
    r"|^(row|line|record|serial|seq|s|sl|sr) ?(no|nr|num|number|index)?$(?<!^s)"
)
_TIME_NAME = re.compile(
    r"(^| )(year|quarter|month|week|day|date|hour|minute|time|timestamp|period)$|^t$"
)
#: An identifier's values have no more rows than this on average. One with more is a category.
_ROWS_PER_ID = 5


def _words(name: Any) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)[-100:])
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def is_named_as_id(name: Any) -> bool:
    return name == "#" or _ID_NAME.search(_words(name)) is not None


def is_named_as_time(name: Any) -> bool:
    return _TIME_NAME.search(_words(name)) is not None


@dataclass(frozen=True, eq=False)
class Label:
    """One output of y. Quantities are floats."""

    values: np.ndarray
    name: Any

    @cached_property
    def codes(self) -> np.ndarray:
        """In the order of the values, and -1 where there is none."""
        return pd.factorize(self.values, sort=self.values.dtype != object)[0]

    @cached_property
    def recurs(self) -> bool:
        return bool(_ROWS_PER_ID * (self.codes.max() + 1) <= len(self.codes))

    @cached_property
    def is_sorted(self) -> bool:
        steps = np.diff(self.codes)
        n_up, n_down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        is_in_blocks = self.recurs and n_up + n_down <= 2 * self.codes.max()
        return bool(is_in_blocks or 20 * min(n_up, n_down) < max(n_up, n_down))

    @cached_property
    def takes_turns(self) -> bool:
        """Then a column can match it by the table's design alone."""
        n_classes = self.codes.max() + 1
        return self.recurs and np.array_equal(self.codes[n_classes:], self.codes[:-n_classes])

    def may_be_among(self, sample: np.ndarray, rows: slice) -> np.ndarray:
        """For each column of these rows, a quick look."""
        codes = pd.factorize(self.values[rows], sort=self.values.dtype != object)[0]
        order = np.argsort(codes)
        steps = np.diff(sample[order[codes[order] >= 0]], axis=0)
        is_tie = np.diff(codes[order[codes[order] >= 0]]) == 0
        is_monotone = ~(steps > 0).any(axis=0) | ~(steps < 0).any(axis=0)
        return ~(np.abs(steps[is_tie]) > 0).any(axis=0) & (is_monotone | (is_tie.mean() > 0.5))

    def is_in(self, name: Any, values: np.ndarray) -> bool:
        """Whether the column is this label: as it is, in another coding, or logged."""
        if values.dtype.kind == "m":
            values = values / np.timedelta64(1, "s")
        if len(values) > 10_000 and not Label(self.values[:5000], None)._may_be(values[:5000]):
            return False
        has_both = pd.notna(values) & (self.codes >= 0)
        if has_both.sum() <= max(FEW_VALUES, len(values) / 2):
            return False
        column, labels = values[has_both], self.values[has_both]
        is_named = self.name is not None and _words(name) == _words(self.name)
        if self.recurs:
            own, codes = pd.factorize(column)[0], pd.factorize(labels)[0]
            is_varied = len(codes) - np.bincount(codes).max() >= _ROWS_PER_ID
            is_telling = is_named or not self.takes_turns
            return is_varied and is_telling and np.array_equal(own, codes)
        if column.dtype.kind != "f" or labels.dtype.kind != "f":
            return False
        with np.errstate(all="ignore"):
            forms = (column, np.log(column), np.log1p(column), np.log10(column))
        spread = 1e-5 * labels.std()
        if any(np.allclose(form, labels, rtol=0, atol=spread) for form in forms):
            return True
        steps = np.diff(labels[np.argsort(column)])
        return is_named and bool((steps >= 0).all() or (steps <= 0).all())

    def _may_be(self, values: np.ndarray) -> bool:
        numbers = values if values.dtype.kind == "f" else pd.factorize(values)[0].astype(float)
        numbers = np.where(pd.isna(values), np.nan, numbers)
        return bool(self.may_be_among(numbers[:, None], slice(None))[0])


def id_kind(column: Column, values: np.ndarray, labels: list[Label]) -> str | None:
    """ "drop" if it only tells rows apart, and "category" if its numbers name things that recur."""
    is_named = is_named_as_id(column.name)
    if column.noun == "category" and is_named:
        n_values = column.n_distinct
        return "drop" if _is_thin(n_values, int(pd.notna(values).sum())) else None
    if column.noun != "number":
        return None
    numbers = values[~np.isnan(values)]
    if len(numbers) <= FEW_VALUES or not are_whole(numbers).all():
        return None
    if not is_named and _ROWS_PER_ID * (np.ptp(numbers) + 1) < len(numbers):
        return None
    distinct = np.unique(numbers)
    if not _is_thin(len(distinct), len(numbers)):
        return "category" if is_named and len(distinct) > FEW_VALUES else None
    if is_named:
        return "drop"
    if is_named_as_time(column.name) or 1700 < distinct[0] < distinct[-1] < 2100:
        return None
    return "drop" if _counts_rows(numbers, distinct, labels) else None


def _is_thin(n_values: int, n_rows: int) -> bool:
    return n_values > FEW_VALUES and _ROWS_PER_ID * n_values >= n_rows


def _counts_rows(numbers: np.ndarray, distinct: np.ndarray, labels: list[Label]) -> bool:
    gaps = np.diff(distinct)
    n_neighbours = int((gaps == gaps.min()).sum())
    # A quantity hits a value twice half as often as it hits two neighbours. A counter does not.
    if n_neighbours >= FEW_VALUES and 8 * (len(numbers) - len(distinct)) <= n_neighbours:
        return True
    steps = np.diff(numbers)
    n_up, n_down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if 20 * min(n_up, n_down) > max(n_up, n_down):
        return False
    # Sorted ages and percentages have no gaps either, but few values, and of uneven counts.
    is_endless = len(distinct) > 101 or len(set(np.diff(np.flatnonzero(steps)))) == 1
    is_dense = n_neighbours >= 0.95 * len(gaps)
    return (is_dense and is_endless) or any(label.is_sorted for label in labels)
