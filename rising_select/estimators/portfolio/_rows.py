"""Rows that are no examples: empty ones, totals, and headers."""

import re
from typing import Any

import numpy as np
import pandas as pd

from rising_select.tables._frames import is_unnamed
from rising_select.tables.spellings._base import Cells, plain, shown

_TOTAL = re.compile(
    r"(grand |sub ?-?)?(totals?|totale|totaal|sum|summe|gesamt\w*|suma|somme|average|mean|avg)\b"
    r".{0,30}|.{0,30}\b(sub ?-?)?totals?:?|overall|all|合计|合計|总计|總計|小计|小計|합계|итого:?",
    re.IGNORECASE,
)
#: Totals are looked for in so many columns, and headers in so many rows.
_MOST_COLUMNS, _TOP = 50, 10


def check_header(frame: pd.DataFrame) -> None:
    """Refuse a table whose names or columns were not found when it was loaded."""
    names = frame.columns.tolist()
    separator = re.search(r"[;\t|]", str(names[0])) if len(names) == 1 else None
    if separator and all(separator[0] in str(cell) for cell in frame.iloc[:_TOP, 0].dropna()):
        raise ValueError(
            f"X has the one column {shown(names[0])}, so its file seems to have another "
            f"separator. Load it with sep={separator[0]!r}."
        )
    n_blank = sum(isinstance(name, str) and name.startswith("Unnamed: ") for name in names)
    if 2 * n_blank < len(names) and not is_unnamed(names):
        return
    if any(
        dtype.kind != "O" and frame.iloc[:, at].count() for at, dtype in enumerate(frame.dtypes)
    ):
        return
    top = frame.iloc[:1000].dropna(axis=1, how="all")
    full = np.flatnonzero(top.iloc[:_TOP].notna().all(axis=1))
    if full.size and top.shape[1] and _names_columns(top.iloc[full[0] :], is_titled=n_blank > 0):
        cells = ", ".join(map(shown, top.iloc[full[0], :3]))
        cause = "a title was read as its header" if n_blank else "it was loaded with no header"
        raise ValueError(
            f"Row {full[0]} of X holds the names of its columns ({cells}), so {cause}. Load it "
            "with that row as the header, as with header= or skiprows= in pandas.read_csv."
        )


def _names_columns(rows: pd.DataFrame, *, is_titled: bool) -> bool:
    """Whether the first row has words that never recur, above numbers or categories."""
    first, rest = rows.iloc[0], rows.iloc[1:].astype(str)
    if len(rest) < _TOP or not all(isinstance(cell, str) for cell in first):
        return False
    if (rest == first).any(axis=None) or not first.is_unique:
        return False
    is_number = r"\W{0,3}\d"
    are_words = ~first.astype(str).str.match(is_number).to_numpy(bool)
    has_numbers = np.array(
        [rest.iloc[:, at].str.match(is_number).mean() > 0.9 for at in range(len(first))]
    )
    if is_titled:
        return bool(
            are_words.any() and (has_numbers.any() or (2 * rest.nunique() < len(rest)).any())
        )
    return bool(are_words.all() and has_numbers.sum() >= 2)


def are_empty(frame: pd.DataFrame, labels: pd.DataFrame) -> np.ndarray:
    is_empty = _are_blank(labels)
    if is_empty.any():
        is_empty[is_empty] = _are_blank(frame[is_empty])
    return is_empty


def _are_blank(frame: pd.DataFrame) -> np.ndarray:
    is_blank = np.ones(len(frame), bool)
    for _, column in frame.items():
        if column.dtype.kind in "OU":
            cells = Cells.of(column)
            is_blank &= cells.by_row(np.array([each == "" for each in cells.values], bool), True)
        else:
            is_blank &= column.isna().to_numpy()
        if not is_blank.any():
            break
    return is_blank


def are_headers(frame: pd.DataFrame) -> np.ndarray:
    """They come again where files were joined, and turn every column into text."""
    is_header = np.full(len(frame), frame.shape[1] > 1)
    if any(dtype.kind not in "OU" for dtype in frame.dtypes):
        return is_header & False
    for name, column in frame.items():
        cells = Cells.of(column[is_header])
        is_name = np.array([each == plain(str(name)) for each in cells.values], bool)
        is_header[is_header] = cells.by_row(is_name, False)
        if not is_header.any():
            break
    return is_header


def are_totals(frame: pd.DataFrame, table: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """`table` is the frame as it was read. Such a row adds others up, or says so and stands out."""
    places = np.flatnonzero([dtype.kind == "f" for dtype in table.dtypes])
    places = places[:: len(places) // _MOST_COLUMNS + 1]
    columns = [table.iloc[:, at].to_numpy() for at in places]
    if labels.dtype.kind == "f":
        columns += list(labels.reshape(len(table), -1).T[:_MOST_COLUMNS])
    is_total = np.zeros(len(table), bool)
    if len(table) <= _TOP or not columns:
        return is_total
    filled = [np.nan_to_num(each) for each in columns]
    largest = np.array([np.abs(each).argmax() for each in filled])
    sums, ends = np.array([each.sum() for each in filled]), {0, len(table) - 2, len(table) - 1}
    for row in sorted({*largest.tolist(), *ends}):
        for at in _worded(frame.iloc[row]):
            cells = Cells.of(frame.iloc[:, at])
            is_worded = cells.by_row(np.array(list(map(_is_total, cells.values)), bool), False)
            is_category = 3 * is_worded.sum() > len(is_worded)
            if not is_category and _stand_out(columns, is_worded):
                is_total |= is_worded
        is_total[row] |= _adds_up(filled, sums, row, is_at_end=row in ends)
    return is_total


def _worded(row: pd.Series) -> list[int]:
    return [at for at, cell in enumerate(row) if isinstance(cell, str) and _is_total(plain(cell))]


def _is_total(cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) < 60 and _TOTAL.fullmatch(cell) is not None


def _stand_out(columns: list[np.ndarray], is_worded: np.ndarray) -> bool:
    """Whether the worded rows hold the others' sum or mean, or are beyond them in most columns."""
    n_filled = n_beyond = 0
    for column in columns:
        own, others = (each[~np.isnan(each)] for each in (column[is_worded], column[~is_worded]))
        if not own.size or len(others) < _TOP or not np.ptp(others):
            continue
        n_filled += 1
        is_mean = len(own) <= 2 and np.isclose(own, others.mean(), rtol=1e-3, atol=0).any()
        is_sum = np.isclose([own.sum(), own.sum() / 2, *own[-2:]], others.sum(), rtol=1e-3, atol=0)
        is_far = (
            np.abs(own).min() > 3 * np.abs(others).mean()
            and np.abs(own).max() > np.abs(others).max()
        )
        n_beyond += bool(is_mean or (is_sum.any() and others.sum()) or is_far)
    return n_beyond > 0 and 2 * n_beyond >= n_filled


def _adds_up(columns: list[np.ndarray], sums: np.ndarray, row: int, *, is_at_end: bool) -> bool:
    own = np.array([each[row] for each in columns])
    with np.errstate(all="ignore"):
        ratios = (own / (sums - own))[own != 0]
    is_sum = np.abs(ratios - 1) < 1e-3
    is_exact = is_at_end and (np.abs(ratios - 1) < 1e-6).any()
    # After a split, the total is of more rows than are left, by one factor.
    is_of_more = len(ratios) >= 3 and 1 <= ratios.min() <= ratios.max() < min(1.2 * ratios.min(), 3)
    if not (is_exact or is_of_more or (is_sum.any() and 2 * is_sum.sum() >= len(ratios))):
        return False
    for at in np.flatnonzero(own)[is_sum | is_of_more]:
        sizes = np.abs(np.delete(columns[at], row))
        if np.count_nonzero(sizes) >= _TOP and abs(own[at]) > 2 * sizes.max():
            return True
    return False
