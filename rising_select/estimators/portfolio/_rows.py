"""Rows that are no examples: empty ones, and headers."""

import re

import numpy as np
import pandas as pd

from rising_select.tables._frames import is_unnamed
from rising_select.tables.spellings._base import Cells, is_no_quantity, plain, shown

#: A header is looked for in so many rows and columns.
_TOP, _MOST_COLUMNS = 10, 50
_NUMBER = re.compile(r"\W{0,3}\d")


def check_header(frame: pd.DataFrame) -> None:
    """Refuse a table whose names or columns were not found when it was loaded."""
    names = frame.columns.tolist()
    if (not names and frame.index.nlevels > 1) or names[:1] == ["sep="]:
        raise ValueError(
            "X has its values in its index, as when the first line of a file is a title or says "
            "'sep='. Load it with skiprows=1 in pandas.read_csv."
        )
    separator = re.search(r"[;\t|]", str(names[0])) if len(names) == 1 else None
    if separator and all(separator[0] in str(cell) for cell in frame.iloc[:_TOP, 0].dropna()):
        raise ValueError(
            f"X has the one column {shown(names[0])}, so its file seems to have another "
            f"separator. Load it with sep={separator[0]!r}."
        )
    is_text = np.array([dtype.kind in "OU" for dtype in frame.dtypes], bool)
    if 2 * is_text.sum() <= len(names):
        return
    top = frame.iloc[:1000].loc[:, is_text].dropna(axis=1, how="all")
    full = np.flatnonzero(top.iloc[:_TOP].notna().mean(axis=1) >= 0.75)
    n_blank = sum(isinstance(name, str) and name.startswith("Unnamed: ") for name in names)
    if full.size and _names_columns(top.iloc[full[0] :], is_titled=2 * n_blank >= len(names)):
        cells = ", ".join(map(shown, top.iloc[full[0]].dropna()[:3]))
        cause = (
            "it was loaded with no header"
            if is_unnamed(names)
            else "a title was read as its header, or that has two rows"
        )
        raise ValueError(
            f"Row {full[0]} of X holds the names of its columns ({cells}), so {cause}. Load it "
            "with one row as the header, as with header= or skiprows= in pandas.read_csv."
        )


def _names_columns(rows: pd.DataFrame, *, is_titled: bool) -> bool:
    """Whether the first row has words that never recur, above numbers or categories."""
    first, columns = rows.iloc[0], np.flatnonzero(rows.iloc[0].notna())[:_MOST_COLUMNS]
    names = first.iloc[columns].tolist()
    if len(rows) <= _TOP or not all(isinstance(name, str) for name in names):
        return False
    n_words = sum(not _NUMBER.match(name) for name in names)
    if len(set(names)) < len(names) or n_words < (1 if is_titled else len(names)):
        return False
    n_numbers = n_categories = 0
    for name, at in zip(names, columns, strict=True):
        below = [str(cell) for cell in rows.iloc[1:, at].dropna()]
        if name in below or is_no_quantity(plain(name)):
            return False
        n_numbers += sum(bool(_NUMBER.match(cell)) for cell in below) > 0.9 * len(below)
        n_categories += 2 * len(set(below)) < len(below)
    return n_numbers + n_categories > 0 if is_titled else n_numbers >= 2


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
