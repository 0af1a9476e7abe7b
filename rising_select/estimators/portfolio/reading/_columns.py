"""What a column holds: numbers, dates, durations, categories, free text, or nothing of use."""

import re
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from toolz import compose_left

from rising_select._utils._text import one_line
from rising_select.estimators.portfolio.reading._dates import Dates, Durations
from rising_select.estimators.portfolio.reading._numbers import Numbers
from rising_select.estimators.portfolio.reading._spelling import (
    NO_VALUE,
    Function,
    Spelling,
    distinct_texts,
)

#: Chinese and Japanese have no spaces, so each of their characters counts as a word.
WORD = r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+"
_SPELLINGS: dict[str, Spelling] = {
    each.kind: each
    for each in (
        Numbers(is_declared=True),
        Numbers(",", is_declared=True),
        *map(Dates, (None, "month", "day", "year")),
        Durations(),
    )
}
KINDS = (*_SPELLINGS, "category", "text", "drop")
#: A spelling must read this share of the distinct values. From half of them on, the user is told.
_READABLE = 0.9
#: With no more distinct values than this, categories lose little, whatever the values are.
_FEW_VALUES = 30
_MOSTLY_DISTINCT = 0.95
_WORDS_OF_TEXT = 1.8
_SAMPLE = 100
_ID_NAME = r"(?i:(^|[\W_])(id|idx|index|key|uid|row|serial)$|^unnamed: 0$)|[a-z](Id|ID)$"


@dataclass(frozen=True)
class Column:
    """How one column is read."""

    name: Any
    #: "number", "date", "duration", "category", "text" or "drop".
    noun: str
    spelling: Spelling | None = None
    #: For `summary()`: why it is dropped, or what was stripped from it.
    remark: str = ""
    #: False if it had values that cannot be read, which then count as missing later on too.
    is_strict: bool = True
    n_distinct: int = 0
    #: Whether its strings recur, so that a text also serves as a category.
    recurs: bool = False
    keeps_case: bool = False

    @property
    def kind(self) -> str:
        return self.noun if self.spelling is None else self.spelling.kind

    def parser(self) -> Function:
        if self.spelling is not None:
            return self.spelling.parser(strict=self.is_strict)
        tidy = compose_left(
            partial(re.compile(r"\s+").sub, " "),
            str.strip,
            partial(re.compile(NO_VALUE.replace("|missing|unknown", "")).sub, ""),
            # One missing code makes pandas load 1 as 1.0, and "007" as 7.
            partial(re.compile(r"^0*(\d+)(\.0+)?$").sub, r"\1"),
            *([] if self.keeps_case else [str.casefold]),
        )
        return compose_left(
            methodcaller("astype", "string"),
            methodcaller("fillna", ""),
            methodcaller("astype", "category"),  # so that each distinct value is tidied once
            methodcaller("map", tidy),
            methodcaller("astype", object),
        )


class Reading(NamedTuple):
    column: Column
    #: What the user should know.
    doubts: tuple[str, ...] = ()
    #: The values as numbers, dates or durations, unless they need no converting.
    converted: pd.Series | None = None


def read_column(name: Any, values: pd.Series, kind: str | None) -> Reading:
    """Read a column as `kind`, or as what it seems to be."""
    if kind == "drop":
        return Reading(Column(name, "drop", remark="as asked"))
    if values.isna().all():
        return Reading(Column(name, "drop", remark="no values"))
    if kind is None and Numbers().is_clean(values) and _may_be_days(values):
        kind = "date"
    for spelling in [_SPELLINGS.get(kind)] if kind else (Numbers(), Dates(), Durations()):
        if spelling is not None and spelling.is_clean(values):
            return Reading(Column(name, spelling.noun, spelling), (), as_plain_numbers(values))
    if (texts := distinct_texts(values)).empty:
        return Reading(Column(name, "drop", remark="no values"))
    if kind in ("category", "text"):
        return Reading(_strings(name, values, texts, kind))
    spelling, share = (_SPELLINGS[kind], 1.0) if kind else _likeliest(values, texts)
    if share >= _READABLE:
        return read_spelt(name, spelling, values, texts)
    doubts: tuple[str, ...] = ()
    if share >= 0.5 and len(texts) > _FEW_VALUES:
        odd = _examples(spelling.fitted_to(texts)[0].unreadable(_sample(texts)))
        doubts = (
            f"it is not read as {spelling.noun}s, because of values such as {odd}. To count "
            f"those as missing, give it the kind {spelling.noun!r}",
        )
    return Reading(_strings(name, values, texts, None), doubts)


def read_spelt(name: Any, usual: Spelling, values: pd.Series, texts: pd.Series) -> Reading:
    """Convert a column whose distinct `texts` are known to be of the same sort as `usual`."""
    spelling, doubt = usual.fitted_to(texts)
    if isinstance(spelling, Dates):
        spelling = replace(spelling, as_printed=not pd.api.types.is_string_dtype(values.dtype))
    converted, odd = spelling.convert(values)
    if 2 * len(odd) > len(texts) > 2:
        raise ValueError(
            f"Column {name!r} should hold {spelling.noun}s, but has values such as "
            f"{_examples(odd)}. Convert it, or give it another kind in column_kinds."
        )
    doubts = [doubt] if doubt else []
    if not odd.empty:
        doubts.append(
            f"values such as {_examples(odd)} are no {spelling.noun}s, and count as missing"
        )
    remark = f"in {spelling.mark}" if isinstance(spelling, Numbers) and spelling.mark else ""
    column = Column(name, spelling.noun, spelling, remark, is_strict=odd.empty)
    return Reading(column, tuple(doubts), converted)


def as_plain_numbers(values: pd.Series) -> pd.Series | None:
    """Booleans and pandas' own kinds of number as floats, which the steps take in one block."""
    is_plain = isinstance(values.dtype, np.dtype) and values.dtype.kind != "b"
    if is_plain or not Numbers().is_clean(values):
        return None
    return pd.Series(values.to_numpy(float, na_value=np.nan), index=values.index)


def is_identifier(name: Any, numbers: pd.Series, *, labels_are_sorted: bool) -> bool:
    """Whole numbers that only tell rows apart: by their name, or since they count sorted rows."""
    is_named = isinstance(name, str) and re.search(_ID_NAME, name) is not None
    if len(numbers) <= _FEW_VALUES or not (is_named or labels_are_sorted):
        return False
    if not is_named:
        return bool((numbers.diff().iloc[1:] == 1).all())
    return numbers.is_unique and bool((numbers % 1 == 0).all())


def _may_be_days(numbers: pd.Series) -> bool:
    """Whether all are like 20200131."""
    if numbers.dtype.kind not in "iuf" or not 19000101 <= numbers.min() <= numbers.max() < 21e6:
        return False
    return Dates().unreadable(distinct_texts(numbers)).empty


def _likeliest(values: pd.Series, texts: pd.Series) -> tuple[Spelling, float]:
    """The spelling that reads most of the values, and that share of them."""
    sample = _sample(texts)
    # Whoever makes categories of numbers means codes.
    spellings = (Dates(), Durations(), *([] if values.dtype == "category" else [Numbers()]))
    if 2 * sample.str.count(r"(?i)\d.*|^(true|false|yes|no)$").sum() < len(sample):
        return spellings[0], 0.0
    lost = [len(each.fitted_to(sample)[0].unreadable(sample)) for each in spellings]
    return spellings[lost.index(min(lost))], 1 - min(lost) / len(sample)


def _strings(name: Any, values: pd.Series, texts: pd.Series, kind: str | None) -> Column:
    twins = texts[texts.str.casefold().duplicated(keep=False)]
    column = Column(
        name,
        "category",
        n_distinct=len(texts),
        recurs=len(texts) <= max(_MOSTLY_DISTINCT * values.count(), _FEW_VALUES),
        # "Aa" and "aa" are rather two codes than two ways to write one.
        keeps_case=not twins.empty and twins.str.len().max() <= 2,
    )
    words = _sample(texts).str.count(r"[\u3040-\u9fff]|\b[^\W\d_]{2,}\b")
    if kind == "text" or (not kind and len(texts) > _FEW_VALUES and words.mean() >= _WORDS_OF_TEXT):
        return replace(column, noun="text")
    if kind or column.recurs:
        return replace(column, recurs=True)
    return Column(name, "drop", remark="an identifier")


def _sample(texts: pd.Series) -> pd.Series:
    return texts.iloc[:: len(texts) // _SAMPLE + 1]


def _examples(texts: pd.Series) -> str:
    return " and ".join(repr(one_line(text, 40)) for text in texts.iloc[:2])
