"""The labels as the reader sees them: whether a column is one of them, and their order."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rising_select.tables.spellings._base import FEW_VALUES

#: Labels recur if they have so many rows each.
_ROWS_EACH = 5
_CLEAR = 0.3  # a correlation of ranks
#: Why a column is dropped.
LABEL = "the label"


def words_of(name: Any) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)[-100:])
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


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
        return bool(_ROWS_EACH * (self.codes.max() + 1) <= len(self.codes))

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
        return ~(np.abs(steps[is_tie]) > 0).any(axis=0) & (
            is_monotone | (2 * is_tie.sum() > len(is_tie))
        )

    def is_in(self, name: Any, values: np.ndarray) -> bool:
        """Whether the column is this label: as it is, in another coding or unit, or logged."""
        if values.dtype.kind == "m":
            values = values / np.timedelta64(1, "s")
        is_named = self._is_called(name)
        if not is_named and not self._may_be(values[:1000]):
            return False
        is_filled, fewest = pd.notna(values), _ROWS_EACH if is_named else FEW_VALUES
        for rows in self.codes >= 0, is_filled & (self.codes >= 0):  # A gap may be a class.
            if rows.sum() > max(fewest, len(values) / 2) and self._is_coded(values, rows, is_named):
                return True
        if rows.sum() <= max(fewest, len(values) / 2) or self.codes.max() < fewest:
            return False
        if values.dtype.kind != "f" or self.values.dtype.kind != "f":
            return False
        column, labels = values[rows], self.values[rows]
        if is_named and self.codes.max() >= FEW_VALUES and _is_trimmed(column, labels):
            return True
        return any(
            np.allclose(each, labels, 0, 1e-3 * labels.std()) for each in _forms(column, labels)
        )

    def _is_called(self, name: Any) -> bool:
        return self.name is not None and words_of(name) == words_of(self.name)

    def _is_coded(self, values: np.ndarray, rows: np.ndarray, is_named: bool) -> bool:
        if not self.recurs or (self.takes_turns and not is_named):
            return False
        own = pd.factorize(values[rows], use_na_sentinel=False)[0]
        codes = pd.factorize(self.codes[rows])[0]
        n_others = len(codes) - np.bincount(codes).max()
        return n_others >= (1 if is_named else _ROWS_EACH) and np.array_equal(own, codes)

    def is_only_matched(self, name: Any, values: np.ndarray) -> bool:
        """For a column that `is_in` finds: whether it has neither the classes' name nor order.

        It may then be a perfect predictor. An encoder's numbers follow the sorted classes.
        """
        is_named = self._is_called(name)
        rows = self.codes >= 0
        if is_named or pd.isna(values[rows]).any() or not self._is_coded(values, rows, False):
            return False
        firsts = np.unique(self.codes[rows], return_index=True)[1]
        own, theirs = (each[rows][firsts].tolist() for each in (values, self.values))
        return _order(own) != _order(theirs)

    def rises_or_falls_with(self, numbers: np.ndarray) -> bool:
        """Clearly, and not in blocks, as where each class was given its own range of numbers."""
        order = np.argsort(numbers, kind="stable")[: np.count_nonzero(~np.isnan(numbers))]
        codes = self.codes[order]
        if self.is_sorted or np.count_nonzero(np.diff(codes)) < len(codes) / 20:
            return False
        strength = abs(np.corrcoef(codes, np.arange(len(codes)))[0, 1])
        return bool(strength > max(_CLEAR, 4 / np.sqrt(len(codes))))

    def follows_from(self, values: np.ndarray) -> bool:
        """Whether nearly each value has just one label."""
        own = pd.factorize(values)[0]
        pairs = np.unique((own * (self.codes.max() + 2) + self.codes)[own >= 0])
        return len(pairs) <= 1.02 * (own.max() + 1)

    def _may_be(self, values: np.ndarray) -> bool:
        numbers = values if values.dtype.kind == "f" else pd.factorize(values)[0].astype(float)
        numbers = np.where(pd.isna(values), np.nan, numbers)
        return bool(self.may_be_among(numbers[:, None], slice(len(values)))[0])


def _order(classes: list[Any]) -> list[int]:
    """Numbers that are text sort as numbers."""
    numbers = pd.to_numeric(pd.Series(classes, dtype=object), errors="coerce")
    keys = [str(each).casefold() for each in classes] if numbers.hasnans else numbers.tolist()
    return sorted(range(len(keys)), key=keys.__getitem__)


def _is_trimmed(column: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the labels are the column, rounded or capped."""
    is_monotone = (np.diff(labels[np.lexsort((labels, column))]) >= 0).all()
    return bool(is_monotone and np.median(np.abs(labels - column)) < 0.05 * labels.std())


def _forms(column: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """What people make of a label before they train. Any other factor may be a law."""
    with np.errstate(all="ignore"):
        unit = 10 ** np.rint(np.log10(labels.std() / column.std()))
        centred = column - column.mean()
        return [
            *(unit * column, -column, np.log(column), np.log1p(column), np.log10(column)),
            np.sqrt(column),
            *(centred / column.std(), centred / column.std(ddof=1)),
            (column - column.min()) / np.ptp(column),
        ]
