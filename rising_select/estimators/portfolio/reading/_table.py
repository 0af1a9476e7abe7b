"""A table's columns as `fit` read them, and the same reading of later tables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from operator import add, itemgetter, methodcaller
from typing import Any, Self

import narwhals
import numpy as np
import pandas as pd
from sklearn.preprocessing import FunctionTransformer
from toolz import compose_left, groupby, juxt

from rising_select._utils._checks import check_choice
from rising_select._utils._warnings import warn
from rising_select.estimators.portfolio.reading._columns import (
    KINDS,
    Column,
    as_plain_numbers,
    is_identifier,
    read_column,
    read_spelt,
)
from rising_select.estimators.portfolio.reading._numbers import FINITE, Numbers
from rising_select.estimators.portfolio.reading._spelling import Function, distinct_texts

_MOST_NAMED = 300


@dataclass(frozen=True)
class Table:
    """How each column is read."""

    columns: tuple[Column, ...]

    @classmethod
    def of(cls, X: Any, y: np.ndarray, kinds: Any) -> tuple[Self, pd.DataFrame]:
        """The reading of X, and X with its numbers and dates converted."""
        frame = _as_frame(X)
        kinds = _checked_kinds(kinds, frame)
        if len({isinstance(name, str) for name in frame}) > 1:  # which scikit-learn refuses
            frame, kinds = frame.rename(columns=str), {str(k): v for k, v in kinds.items()}
        # Few changes of label from one row to the next, where chance would give many.
        changes = int(np.sum(y[1:] != y[:-1])) if y.ndim == 1 else len(y)
        is_sorted = 10 * changes < len(y) and changes < len(pd.unique(y)) and frame.shape[1] > 1
        columns, converted = [], {}
        for name, values in frame.items():
            column, doubts, clean = read_column(name, values, kinds.get(name))
            if clean is not None:
                values = converted[name] = clean
            if name not in kinds and (why := _why_useless(column, values, is_sorted)):
                column, doubts = Column(name, "drop", remark=why), ()
            warn_of_doubts(name, doubts)
            columns.append(column)
        if all(column.noun == "drop" for column in columns):
            columns = _keeping_something(frame, columns)
        return cls(tuple(columns)), _replaced(frame, converted)

    def read(self, X: Any) -> pd.DataFrame:
        """A later table with its numbers and dates converted, however it spells them."""
        frame, converted = self._aligned(X), dict[Any, Any]()
        for column in self.used():
            name, usual, values = column.name, column.spelling, frame[column.name]
            if usual is None:
                warn_of_doubts(name, filter(None, [column.labels.doubt_about(values)]))
                continue
            if not usual.is_clean(values):
                now, doubts, converted[name] = read_spelt(
                    name, usual, values, distinct_texts(values)
                )
                spelling: Any = now.spelling
                warn_of_doubts(name, doubts)
            else:
                spelling = type(usual)().of_clean(values)
                if (plain := as_plain_numbers(values)) is not None:
                    converted[name] = plain
            if (doubt := spelling.doubt_after(usual)) and converted.get(name, values).notna().any():
                warn_of_doubts(name, [doubt])
        return _replaced(frame, converted)

    def used(self, *nouns: str) -> list[Column]:
        """The columns of these kinds, or all that are not dropped."""
        return [c for c in self.columns if (c.noun in nouns if nouns else c.noun != "drop")]

    def step(self) -> FunctionTransformer:
        """A transformer to clean columns. It takes clean ones, and the spellings that fit saw."""
        parts, names = list[Function](), list[str]()
        # Numbers go in blocks, since there may be thousands of columns.
        for spelling, block in groupby(_block, self.used()).items():
            if spelling is None:
                parts += [compose_left(itemgetter(each.name), each.parser()) for each in block]
            else:
                parts.append(_block_parser(spelling, [each.name for each in block]))
            names += [str(each.name) for each in block]
        opening: list[Function] = [pd.DataFrame]
        if all(isinstance(each.name, str) for each in self.columns):
            opening = [narwhals.from_native, methodcaller("to_pandas")]
        read = compose_left(
            *opening,
            methodcaller("reset_index", drop=True),
            juxt(parts),
            partial(pd.concat, axis=1),
            methodcaller("set_axis", names, axis=1),
        )
        return FunctionTransformer(read, feature_names_out=always(names))

    def _aligned(self, X: Any) -> pd.DataFrame:
        """X under the names of fit. A CSV file turns the name 2020 into "2020"."""
        frame, names = _as_frame(X), [column.name for column in self.columns]
        own = {str(name): name for name in names}
        named = frame.rename(columns=lambda name: own.get(str(name), name))
        if not (lacking := [each.name for each in self.used() if each.name not in named]):
            return named
        if hasattr(X, "columns") and names != list(range(len(names))):
            raise ValueError(f"X lacks columns that it had in fit: {lacking[:10]}.")
        if frame.shape[1] != len(names):
            raise ValueError(
                f"X has {frame.shape[1]} features, but RisingModelSelector is expecting "
                f"{len(names)} features as input."
            )
        return frame.set_axis(names, axis=1)


def always(names: list[str]) -> Any:
    """A function that gives `names` for any arguments, which `juxt()` turns into ()."""
    return compose_left(juxt(), partial(add, tuple(names)))


def _block(column: Column) -> Numbers | None:
    return column.spelling if isinstance(column.spelling, Numbers) and column.is_strict else None


def _block_parser(spelling: Numbers, names: list[Any]) -> Function:
    # Given a type by column, pandas names the one that it cannot convert, but takes its time.
    floats = dict.fromkeys(names, float) if len(names) <= _MOST_NAMED else float
    return compose_left(
        itemgetter(names),
        methodcaller("to_numpy"),  # Before pandas 3.1, its `na_value` fails on whole numbers.
        partial(pd.DataFrame, columns=names),
        methodcaller("mask", pd.isna),
        *spelling.cleaners(),
        methodcaller("astype", floats),
        FINITE,
    )


def _as_frame(X: Any) -> pd.DataFrame:
    if not hasattr(X, "columns") and not narwhals.dependencies.is_into_dataframe(X):
        if (rows := np.asarray(X, dtype=object)).ndim != 2:
            raise ValueError(
                f"The built-in portfolio takes a table with rows and columns, got shape "
                f"{rows.shape}. Reshape your data, or give estimators that take it."
            )
        return pd.DataFrame(rows).infer_objects()
    frame = X if isinstance(X, pd.DataFrame) else narwhals.from_native(X).to_pandas()
    if (twice := frame.columns[frame.columns.map(str).duplicated()]).size:
        raise ValueError(f"X has several columns named {twice[0]!r}. Give each its own name.")
    return frame


def _checked_kinds(kinds: Any, frame: pd.DataFrame) -> Mapping[Any, str]:
    if not isinstance(kinds := {} if kinds is None else kinds, Mapping):
        raise ValueError(f"column_kinds must be a dict from column to kind, got {kinds!r}.")
    for name, kind in kinds.items():
        if name not in frame:
            raise ValueError(f"column_kinds names {name!r}, which is not a column of X.")
        check_choice(f"column_kinds[{name!r}]", kind, KINDS)
    return kinds


def _why_useless(column: Column, values: pd.Series, labels_are_sorted: bool) -> str | None:
    if column.noun == "drop":
        return None
    if column.spelling is None:
        return "one value" if values.astype("string").nunique(dropna=False) == 1 else None
    if values.iloc[:20].nunique(dropna=False) == 1 == values.nunique(dropna=False):
        return "one value"
    if column.noun == "number":
        is_id = is_identifier(column.name, values, labels_are_sorted=labels_are_sorted)
        return "an identifier" if is_id else None
    return None


def _keeping_something(frame: pd.DataFrame, columns: list[Column]) -> list[Column]:
    """A model needs a column, if only to learn the labels' mean."""
    for index, column in enumerate(columns):
        if column.remark not in ("no values", "as asked"):
            kind = "number" if Numbers().is_clean(frame[column.name]) else "category"
            columns[index] = read_column(column.name, frame[column.name], kind).column
            return columns
    raise ValueError(f"X, of shape {frame.shape}, has no column with any value to learn from.")


def _replaced(frame: pd.DataFrame, converted: dict[Any, pd.Series]) -> pd.DataFrame:
    if not converted:
        return frame
    columns = {name: converted.get(name, values).array for name, values in frame.items()}
    return pd.DataFrame(columns, index=frame.index, copy=False)


def warn_of_doubts(name: Any, doubts: Iterable[str]) -> None:
    for doubt in doubts:
        remedy = " in column_kinds" if "give it the kind" in doubt else ""
        warn(f"Column {name!r}: {doubt}{remedy}.")
