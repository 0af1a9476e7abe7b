"""What a column holds: numbers, dates, durations, categories, free text, or nothing of use."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rising_select._utils._text import one_line
from rising_select.estimators.portfolio.reading._dates import Dates, Durations
from rising_select.estimators.portfolio.reading._labels import FEW_VALUES, Labels
from rising_select.estimators.portfolio.reading._numbers import Numbers
from rising_select.estimators.portfolio.reading._spelling import (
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
_MOSTLY_DISTINCT = 0.95
_WORDS_OF_TEXT = 1.8
_SAMPLE = 100
_ID_NAME = r"(?i:(^|[\W_])(id|uid)$|^(idx|index|key|row|serial|unnamed: 0)$)|[a-z](Id|ID)$"
#: A short value with one decimal number, a time of day, or a year beside a day.
_MAY_BE_SPELT = (
    r"^(\D{0,12}\d[\d.,]*[.,]\d+\D{0,12}|.{0,24}\d:\d\d.{0,16}|\d\d?\W+\D{3,12}(19|20)\d\d)$"
)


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
    labels: Labels = field(default_factory=Labels)
    #: Distinct words in a sample of a text.
    n_words: int = 0

    @property
    def kind(self) -> str:
        return self.noun if self.spelling is None else self.spelling.kind

    def parser(self) -> Function:
        if self.spelling is not None:
            return self.spelling.parser(strict=self.is_strict)
        return self.labels.parser()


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
    if not values.count():
        return Reading(Column(name, "drop", remark="no values"))
    if kind is None and Numbers().is_clean(values) and _may_be_days(values):
        kind = "date"
    for spelling in [_SPELLINGS.get(kind)] if kind else (Numbers(), Dates(), Durations()):
        if spelling is not None and spelling.is_clean(values):
            return Reading(
                Column(name, spelling.noun, spelling.of_clean(values)), (), as_plain_numbers(values)
            )
    if (texts := distinct_texts(values)).empty:
        is_blank = values.astype("string").nunique() == 1
        blank = Column(name, "drop", remark="no values")
        return Reading(blank if is_blank else _strings(name, values, texts, None))
    if kind in ("category", "text"):
        return Reading(_strings(name, values, texts, kind))
    spelling, share = (_SPELLINGS[kind], 1.0) if kind else _likeliest(values, texts)
    if share >= _READABLE:
        return read_spelt(name, spelling, values, texts)
    doubts: tuple[str, ...] = ()
    if share >= 0.5 and len(texts) > FEW_VALUES:
        odd = _examples(spelling.fitted_to(texts)[0].unreadable(_sample(texts)))
        doubts = (
            f"it is not read as {spelling.noun}s, because of values such as {odd}. To count "
            f"those as missing, give it the kind {spelling.noun!r}",
        )
    elif len(texts) > FEW_VALUES and _sample(texts).str.match(_MAY_BE_SPELT).mean() >= _READABLE:
        doubts = (
            f"values such as {_examples(texts)} are in no known spelling of numbers or dates. If "
            "they are such, convert the column",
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
    if len(numbers) <= FEW_VALUES or not (is_named or labels_are_sorted):
        return False
    if not is_named:
        return bool((numbers.diff().iloc[1:] == 1).all()) and not 1700 < numbers.iloc[0] < 2100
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
    are_codes = values.dtype == "category" and _recurs(values, texts)
    spellings = (Dates(), Durations(), *([] if are_codes else [Numbers()]))
    if 2 * sample.str.count(r"(?i)\d.*|^(true|false|yes|no|y|n)$").sum() < len(sample):
        return spellings[0], 0.0
    lost = [len(each.fitted_to(sample)[0].unreadable(sample)) for each in spellings]
    return spellings[lost.index(min(lost))], 1 - min(lost) / len(sample)


def _strings(name: Any, values: pd.Series, texts: pd.Series, kind: str | None) -> Column:
    labels, sample = Labels.of(values, texts), _sample(texts)
    column = Column(
        name, "category", n_distinct=len(texts), labels=labels, recurs=_recurs(values, texts)
    )
    words = sample.str.count(r"[\u3040-\u9fff]|\b[^\W\d_]{2,}\b")
    if kind == "text" or (not kind and len(texts) > FEW_VALUES and words.mean() >= _WORDS_OF_TEXT):
        n_words = len(set(re.findall(WORD, " ".join(sample).casefold())))
        return replace(column, noun="text", n_words=n_words)
    if kind or column.recurs:
        return replace(column, recurs=True)
    return Column(name, "drop", remark="an identifier")


def _recurs(values: pd.Series, texts: pd.Series) -> bool:
    return len(texts) <= max(_MOSTLY_DISTINCT * values.count(), FEW_VALUES)


def _sample(texts: pd.Series) -> pd.Series:
    return texts.iloc[:: len(texts) // _SAMPLE + 1]


def _examples(texts: pd.Series) -> str:
    return " and ".join(repr(one_line(text, 40)) for text in texts.iloc[:2])
