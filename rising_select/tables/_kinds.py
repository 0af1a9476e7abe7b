"""What a column holds: numbers, dates, durations, categories or free text."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rising_select.tables._column import Column, Tell, named
from rising_select.tables._identifiers import IDENTIFIER
from rising_select.tables.spellings._base import (
    FEW_VALUES,
    LONGEST,
    Cells,
    Quantity,
    Unclear,
)
from rising_select.tables.spellings._categories import Categories, Texts
from rising_select.tables.spellings._dates import Dates
from rising_select.tables.spellings._durations import Durations
from rising_select.tables.spellings._numbers import Numbers

#: Chinese and Japanese have no spaces, so each of their characters counts as a word.
WORD = r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+"
_DECLARED: dict[str, Quantity] = {
    each.kind: each
    for each in (
        *map(Numbers, (".", ",")),
        *map(Dates, (None, "month", "day", "year")),
        Durations(),
    )
}
KINDS = (*_DECLARED, "category", "text", "drop")
#: A spelling must read this share of the distinct values, or half if they would be dropped.
_READABLE = 0.9
_MOSTLY_DISTINCT = 0.95
_WORDS_OF_TEXT = 1.8
_SAMPLE, _LONGEST_SAMPLED = 100, 2000
_MOST_STRAYS = 1000
_LETTERS = re.compile(r"[\u3040-\u9fff]|\b[^\W\d_]{2,}\b")
#: A number that stands apart from what is around it, a time of day, or a year beside a day.
_MAY_BE_SPELT = re.compile(
    r"(\D{0,12} |\W{1,3})?\d[\d,]*[.,]\d+(\W\D{0,12})?|\d+ \D{1,12}"
    r"|[^/]{0,24}(?<![:\w])\d\d?:\d\d(:\d\d)?[^:]{0,16}|\d\d?\W+\D{3,12}(19|20)\d\d"
)
#: Such values have no more ways to begin and end, where names and addresses have many.
_MOST_FORMS = 12


class Read(NamedTuple):
    column: Column
    #: By row; None if it is dropped.
    values: np.ndarray | None = None


def read_column(
    name: Any, column: pd.Series, kind: str | None, y: np.ndarray | None, tell: Tell
) -> Read:
    """Read a column as `kind`, or as what it seems to be."""
    if kind == "drop":
        return Read(Column(name, None, "as asked"))
    if kind is None and _holds_days(column):
        kind = "date"
    declared = _DECLARED.get(kind or "")
    for spelling in (declared,) if kind else (Numbers(), Dates(), Durations()):
        typed = spelling and spelling.fitted_to_type(column)
        if typed:
            return Read(Column(name, typed), typed.read_typed(column))
    cells = Cells.of(column)
    filled = cells.quantities()
    if not filled.values and len(set(cells.values)) <= 1:
        return Read(Column(name, None, "no values"))
    if declared:
        return _as_quantities(name, declared, column, filled, tell)
    if kind or not filled.values:
        return _as_strings(name, cells, kind, y)
    return _as_it_seems(name, column, cells, filled, y, tell)


def _as_it_seems(
    name: Any, column: pd.Series, cells: Cells, filled: Cells, y: np.ndarray | None, tell: Tell
) -> Read:
    sample, is_few = filled.sample(_SAMPLE), len(filled.values) <= FEW_VALUES
    recurs = _recurs(len(filled.values), filled)
    # Whoever makes categories of numbers means codes.
    are_codes = isinstance(column.dtype, pd.CategoricalDtype) and recurs
    spelling, share = _likeliest(
        sample, [Dates(), *([] if are_codes else [Numbers()]), Durations()]
    )
    odd = (
        [each for each in sample if not spelling.share_of([each])]
        if 0.5 <= share < _READABLE
        else []
    )
    are_words = not any(re.search(r"\d", str(each)[:LONGEST]) for each in odd)
    if share >= _READABLE or (odd and not recurs and are_words):
        try:
            return _as_quantities(name, spelling, column, filled, tell)
        except Unclear:
            if share >= _READABLE and not (is_few and isinstance(spelling, Numbers)):
                raise
    doubt = None
    if not is_few and not are_codes and _may_be_spelt(sample):
        why = "which is in no known spelling of numbers, dates or durations. Convert the column"
        doubt = Unclear(
            (odd or sample)[0], f"{why}, or give it a kind such as 'text' in column_kinds"
        )
        if not recurs:
            raise doubt
    elif not is_few and odd:
        remedy = f"To count those as missing, give it the kind {spelling.noun!r} in column_kinds"
        doubt = Unclear(odd[0], f"so it is not read as {spelling.noun}s. {remedy}")
    if doubt:
        tell(str(named(name, doubt)))
    return _as_strings(name, cells, None, y)


def _likeliest(sample: list[Any], spellings: list[Quantity]) -> tuple[Quantity, float]:
    """The spelling that reads most of the values, and that share of them."""
    best, most = spellings[0], 0.0
    for spelling in spellings:
        share = spelling.share_of(sample) if most < 1 else 0.0
        if share > most:
            best, most = spelling, share
    return best, most


def _as_quantities(
    name: Any, spelling: Quantity, column: pd.Series, cells: Cells, tell: Tell
) -> Read:
    spelling, doubt = spelling.fitted_to(cells)
    read = Column(name, spelling)
    values, strays = read.quantities(column, cells, tell)
    if doubt:
        tell(f"Column {name!r}: {doubt}.")
    return Read(replace(read, strays=frozenset(strays[:_MOST_STRAYS])), values)


def _as_strings(name: Any, cells: Cells, kind: str | None, y: np.ndarray | None) -> Read:
    spelling = Categories.of(cells, y)
    tidy = spelling.parse(cells.values)
    is_filled = pd.notna(tidy)
    n_distinct = len(set(tidy[is_filled]))
    recurs = _recurs(n_distinct, cells)
    sample = [each[:_LONGEST_SAMPLED] for each in tidy[is_filled][:: len(tidy) // _SAMPLE + 1]]
    n_words = sum(len(_LETTERS.findall(each)) for each in sample)
    is_wordy = n_distinct > FEW_VALUES and n_words >= _WORDS_OF_TEXT * len(sample)
    if kind == "text" or (kind is None and is_wordy):
        texts = Texts(spelling.cased, spelling.keeps_none)
        n_words = len(set(re.findall(WORD, " ".join(sample))))
        column = Column(name, texts, n_distinct=n_distinct, recurs=recurs, n_words=n_words)
        return Read(column, cells.by_row(np.where(is_filled, tidy, ""), ""))
    if kind is None and not recurs:
        return Read(Column(name, None, IDENTIFIER))
    spelling = spelling if kind else spelling.closed_to(tidy, cells)
    column = Column(name, spelling, n_distinct=n_distinct, recurs=True)
    return Read(column, cells.by_row(tidy, np.nan))


def _recurs(n_distinct: int, cells: Cells) -> bool:
    return n_distinct <= max(_MOSTLY_DISTINCT * np.count_nonzero(cells.codes >= 0), FEW_VALUES)


def _may_be_spelt(sample: list[Any]) -> bool:
    texts = [str(each)[: LONGEST + 1] for each in sample]
    like = [each for each in texts if len(each) <= LONGEST and _MAY_BE_SPELT.fullmatch(each)]
    forms = {re.sub(r"[\d.,]+", "0", each) for each in like}
    return len(like) >= _READABLE * len(texts) and len(forms) <= _MOST_FORMS


def _holds_days(column: pd.Series) -> bool:
    """Whether all its numbers are like 20200131."""
    if column.dtype.kind not in "iuf":
        return False
    if (column.iloc[:_SAMPLE].to_numpy(float, na_value=np.nan) < 19e6).any():
        return False
    numbers = column.to_numpy(float, na_value=np.nan)
    if np.isnan(numbers).all():
        return False
    if not 19e6 <= np.nanmin(numbers) <= np.nanmax(numbers) < 21e6:
        return False
    cells = Cells.of(column)
    return Dates.share_of(cells.sample(_SAMPLE)) == 1 and Dates.share_of(cells.values) == 1


def dates_in(column: pd.Series) -> np.ndarray | None:
    """Its values if they are dates whose order is beyond doubt."""
    if column.dtype.kind in "OU":
        head = Cells.of(column.iloc[:: len(column) // _SAMPLE + 1]).quantities().values
        if not head or Dates.share_of(head[:10]) < 0.5:
            return None
    elif column.dtype.kind != "M" and not _holds_days(column):
        return None
    try:
        read = read_column(column.name, column, None, None, lambda doubt: None)
    except Unclear:
        return None
    return read.values if read.column.noun == "date" else None
