"""Columns that only tell rows apart, and whose order can give the labels away."""

import re
from typing import Any

import numpy as np
import pandas as pd

from rising_select.tables._column import Column
from rising_select.tables._label import Label, words_of
from rising_select.tables.spellings._base import FEW_VALUES, are_whole

_ID_NAME = re.compile(r"(^| )(id|uid|uuid|guid)$|^id |^(unnamed|level) 0$")
#: These also name quantities, such as nitric oxide or a copy number.
_LOOSE_ID_NAME = re.compile(r"(^| )(no|nr|num|number|key)$|^(idx|index|row|serial|seq)$")
_TIME_NAME = re.compile(
    r"(^| )(year|quarter|month|week|day|date|hour|minute|time|timestamp|period|ts|epoch)$"
    r"|^t$| at$"
)
#: An identifier's values have no more rows than this on average. One with more is a category.
_ROWS_PER_ID = 5
IDENTIFIER, COUNTER, KEY = "an identifier", "a row counter", "a key"
TELLING_ID = "named as an identifier"


def is_named_as_time(name: Any) -> bool:
    return isinstance(name, str) and _TIME_NAME.search(words_of(name)) is not None


def could_be_years(lowest: float, highest: float) -> bool:
    return 1750 < lowest < highest < 2100


def why_identifier(column: Column, values: np.ndarray, labels: list[Label]) -> str | None:
    """IDENTIFIER or COUNTER if it only tells rows apart, and KEY if its numbers name things."""
    words = words_of(str(column.name).replace("#", " number"))
    is_named, may_be_named = bool(_ID_NAME.search(words)), bool(_LOOSE_ID_NAME.search(words))
    is_number = column.noun == "number"
    if column.noun == "category":
        is_named = is_named or may_be_named or _are_serials(column, values)
    if not is_number and not (column.noun == "category" and is_named):
        return None
    filled = values[pd.notna(values)]
    if len(filled) <= FEW_VALUES or (is_number and not are_whole(filled).all()):
        return None
    may_be_any = is_named or may_be_named or any(label.is_sorted for label in labels)
    if not may_be_any and _ROWS_PER_ID * (np.ptp(filled) + 1) < len(filled):
        return None
    distinct = np.unique(filled) if is_number else range(column.n_distinct)
    if len(distinct) <= FEW_VALUES:
        return None
    is_thin = _ROWS_PER_ID * len(distinct) >= len(filled)
    if is_named and is_thin:
        return IDENTIFIER
    if is_named or may_be_named:
        is_unique = len(distinct) >= 0.9 * len(filled)
        if is_unique or any(label.follows_from(values) for label in labels):
            is_in_doubt = is_number and not is_named and _tells(values, labels)
            return TELLING_ID if is_in_doubt else IDENTIFIER
    if not is_number:
        return None
    if is_named:
        return KEY
    if is_named_as_time(column.name) or could_be_years(distinct[0], distinct[-1]):
        return None
    if 2 * len(distinct) <= len(filled) and _tells(values, labels):  # as the doses of a trial do
        return None
    return COUNTER if _counts_rows(filled, np.asarray(distinct), labels) else None


def _tells(values: np.ndarray, labels: list[Label]) -> bool:
    return any(label.rises_or_falls_with(values) for label in labels)


def _are_serials(column: Column, values: np.ndarray) -> bool:
    """Whether they are like INV-1, INV-1, INV-2: one stem, and a short run of rows for each."""
    if column.n_distinct <= FEW_VALUES or _ROWS_PER_ID * column.n_distinct < len(values):
        return False
    if np.count_nonzero(values[1:] != values[:-1]) > 1.05 * column.n_distinct:
        return False
    stems = {re.sub(r"\d+", "0", str(each)[:100]) for each in values[:: len(values) // 100 + 1]}
    return len(stems) == 1


def _counts_rows(numbers: np.ndarray, distinct: np.ndarray, labels: list[Label]) -> bool:
    gaps = np.diff(distinct)
    n_neighbours = int((gaps == gaps.min()).sum())
    # A quantity hits a value twice half as often as it hits two neighbours. A counter does not.
    if n_neighbours >= FEW_VALUES and 8 * (len(numbers) - len(distinct)) <= n_neighbours:
        return True
    steps = np.diff(numbers)
    n_up, n_down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    is_sorted = 20 * min(n_up, n_down) <= max(n_up, n_down)
    if is_sorted and any(label.is_sorted for label in labels):
        return True
    if (gaps == 1).mean() < 0.95 or _ROWS_PER_ID * len(distinct) < len(numbers):
        return False
    # Ages and percentages have no gaps either, but few values, and uneven numbers of rows.
    sizes = np.bincount(distinct.searchsorted(numbers))
    is_even, is_long = sizes.var() < sizes.mean() / 5, len(distinct) > 101
    return bool(
        (is_long and (is_sorted or is_even)) or (is_sorted and is_even and distinct[0] <= 1)
    )
