"""Rows that add others up, as spreadsheets put them under a table and under its parts."""

import re
from typing import Any

import numpy as np
import pandas as pd

from rising_select.tables.spellings._base import Cells, plain

_WORD = re.compile(
    r"(grand |sub ?-?)?(totals?|totale|totaal|sum|summe|gesamt\w*|suma|somme|average|mean|avg)\b"
    r".{0,30}|.{0,30}(\b(sub ?-?)?totals?|\bergebnis|zwischensumme):?"
    r"|(overall|all|count|min|max|median|合计|合計|总计|總計|小计|小計|합계|итого):?",
    re.IGNORECASE,
)
#: Totals are looked for in so many columns. Blocks take longer, and get fewer.
_MOST_COLUMNS, _MOST_FOR_BLOCKS = 50, 6
#: A sum of fewer values may be chance.
_FEWEST = 10
#: So many rows may follow the last total, such as a mean and a count.
_FOOTER = 5
_ROUNDING = 1e-3
#: A row that is only near the sum must be so many times the next largest.
_FAR = 10


def are_totals(frame: pd.DataFrame, table: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """`table` is the frame as it was read."""
    places = np.flatnonzero([dtype.kind == "f" for dtype in table.dtypes])
    places = places[:: len(places) // _MOST_COLUMNS + 1]
    columns = [table.iloc[:, at].to_numpy() for at in places]
    if labels.dtype.kind == "f":
        columns[:0] = labels.reshape(len(table), -1).T[:_MOST_COLUMNS]
    is_total = np.zeros(len(table), bool)
    if len(table) <= _FEWEST or not columns:
        return is_total
    filled = [each if np.isfinite(each).all() else np.nan_to_num(each) for each in columns]
    for column in filled[:_MOST_FOR_BLOCKS]:
        is_total[_ends_of_blocks(column)] = True
    largest = [int(np.abs(each).argmax()) for each in filled]
    sums, ends = np.array([each.sum() for each in filled]), {0, len(table) - 2, len(table) - 1}
    worded = set()
    for row in sorted({*largest, *ends}):
        worded |= {at for at, cell in enumerate(frame.iloc[row]) if _is_word(cell)}
        is_described = any(isinstance(cell, str) and cell for cell in table.iloc[row])
        is_total[row] |= _adds_up(
            filled, sums, row, is_at_end=row in ends, is_described=is_described
        )
    for at in worded:
        is_total |= _worded_totals(Cells.of(frame.iloc[:, at]), columns)
    return is_total


def _ends_of_blocks(column: np.ndarray) -> list[int]:
    """Rows that each add up those since the last, if such go on to the end; and the footer."""
    before = np.cumsum(column) - column
    # Row i ends a block from row j if column[i] == before[i] - before[j].
    rest, slack = before - column, _ROUNDING / 10 * np.abs(column)
    ends, start, n_added, reach = [], 0, 0, len(column)
    while start < len(column) - 1:
        near = slice(start + 1, start + 1 + reach)
        is_end = (np.abs(rest[near] - before[start]) <= slack[near]) & (column[near] != 0)
        if not is_end.any():
            if start + reach >= len(column):
                break
            reach *= 4
            continue
        end = start + 1 + int(is_end.argmax())
        sizes = np.abs(column[start:end])
        if abs(column[end]) > sizes.max():
            n_added += int(np.count_nonzero(sizes))
        ends.append(end)
        start, reach = end + 1, 4 * (end + 1 - start)
        if len(ends) > _FEWEST and n_added < 2 * len(ends):
            return []
    if len(column) - start > _FOOTER or n_added < max(_FEWEST, 2.5 * len(ends)):
        return []
    return [*ends, *range(start, len(column))]


def _is_word(cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) < 60 and _WORD.fullmatch(plain(cell)) is not None


def _worded_totals(cells: Cells, columns: list[np.ndarray]) -> np.ndarray:
    """The rows with such a word, if in most columns they hold the others' sum or mean.

    After a split some rows are gone, so being far beyond the rest will do for a word that no
    category could be.
    """
    is_word = np.array(list(map(_is_word, cells.values)), bool)
    is_worded, counts = cells.by_row(is_word, False), cells.counts()
    may_be_category = any(
        counts[at] > 1 and not re.search("sub|zwischen|小", cells.values[at], re.IGNORECASE)
        for at in np.flatnonzero(is_word)
    )
    n_filled = n_telling = 0
    for column in columns:
        own, others = (each[~np.isnan(each)] for each in (column[is_worded], column[~is_worded]))
        if not own.size or len(others) < _FEWEST or not np.ptp(others):
            continue
        is_sum = np.isclose([own.sum(), own.sum() / 2, own.max()], others.sum(), _ROUNDING, 0).any()
        is_mean = len(own) <= _FOOTER and np.isclose(own, others.mean(), _ROUNDING, 0).any()
        is_far = not may_be_category and np.abs(own).max() > 2 * np.abs(others).max()
        n_filled += 1
        n_telling += bool((is_sum and others.sum()) or is_mean or is_far)
    return is_worded & (0 < n_filled <= 2 * n_telling)


def _adds_up(
    columns: list[np.ndarray], sums: np.ndarray, row: int, *, is_at_end: bool, is_described: bool
) -> bool:
    """Whether it is the sum of all other rows. One that `is_described` has a category or text."""
    own = np.array([each[row] for each in columns])
    with np.errstate(all="ignore"):
        ratios = (own / (sums - own))[own != 0]
    is_sum = np.abs(ratios - 1) < _ROUNDING
    is_exact = is_at_end and (np.abs(ratios - 1) < 1e-6).any()
    is_most = is_exact or (is_sum.any() and 2 * is_sum.sum() >= len(ratios))
    # After a split or an edit, the total is of other rows than those that are there.
    is_near = (ratios > 0.5) & (ratios < 3)
    is_outlier = is_described and is_near.sum() == 1
    if not is_most and (is_outlier or 2 * is_near.sum() <= len(ratios)):
        return False
    for at in np.flatnonzero(own)[is_sum if is_most else is_near]:
        sizes = np.abs(np.delete(columns[at], row))
        if (
            np.count_nonzero(sizes) >= _FEWEST
            and abs(own[at]) > (2 if is_most else _FAR) * sizes.max()
        ):
            return True
    return False
