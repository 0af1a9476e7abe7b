"""The labels of the portfolio, read with the same care as its columns."""

import re
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Self

import narwhals
import numpy as np
import pandas as pd
from scipy import sparse

from rising_select.estimators.inputs._task import is_categorical
from rising_select.estimators.portfolio._classes import Classes, as_classes, classes_of
from rising_select.estimators.portfolio._task import ALWAYS_CLASSES, CLASSES, QUANTITY, guess_task
from rising_select.tables._column import Tell
from rising_select.tables._kinds import read_column
from rising_select.tables.spellings._base import (
    BLANKS,
    FEW_VALUES,
    Cells,
    Spelling,
    Unclear,
    are_whole,
    shown,
)
from rising_select.tables.spellings._numbers import Numbers

_UNITS = {"duration": "in seconds", "date": "in seconds since 1970"}


def as_outputs(y: Any) -> pd.DataFrame:
    """y with a column for each output."""
    if y is None:
        raise ValueError(
            "The built-in portfolio requires y to be passed, but the target y is None. Give "
            "estimators for an unsupervised task."
        )
    if isinstance(y, pd.Series | pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.DataFrame(y)
    if narwhals.dependencies.is_into_series(y):
        series = narwhals.from_native(y, series_only=True)
        return pd.DataFrame(series.to_pandas())
    if sparse.issparse(y):
        y = y.toarray()
    if np.ma.isMaskedArray(y):
        y = np.ma.filled(y.astype(object), np.nan)
    values = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if values.dtype.kind in "OSU":
        return pd.DataFrame(values.astype(object), dtype=object).infer_objects()
    return pd.DataFrame(values)


@dataclass(frozen=True)
class Output:
    """How one column of y is read: as quantities if it has a spelling, and else as classes."""

    spelling: Spelling | None = None
    classes: Classes = field(default_factory=dict)

    def values(self, column: pd.Series, name: str) -> np.ndarray:
        if self.spelling is None:
            return as_classes(column, self.classes)
        try:
            values = self.spelling.read_typed(column)
            if values is None:
                cells = Cells.of(column).quantities()
                values = cells.by_row(self.spelling.parse(cells.values), self.spelling.missing)
        except Unclear as error:
            raise ValueError(f"{name} {_for_labels(error)}.") from None
        if values.dtype.kind == "M":
            values = values - np.datetime64(0, "s")
        return values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values


@dataclass(frozen=True)
class Target:
    """How y is read, in `fit` and afterwards."""

    #: None until the evidence has been weighed.
    task: str | None
    outputs: tuple[Output, ...]
    #: For `summary()`.
    note: str = ""

    @classmethod
    def of(cls, y: pd.DataFrame, task: str | None, tell: Tell) -> Self:
        """What y alone shows."""
        columns = [column for _, column in y.items()]
        if any(each.dtype.kind == "c" for each in columns):
            raise ValueError("Complex data not supported. Give y as its real and imaginary parts.")
        if task is None and all(is_categorical(each) or each.dtype.kind == "b" for each in columns):
            task = CLASSES
        if task != CLASSES:
            spellings = [_spelling_of(each, task, tell) for each in columns]
            if None not in spellings:
                return cls(task, tuple(map(Output, spellings)))
        return cls(CLASSES, (Output(),) * len(columns))

    def values(self, y: pd.DataFrame, name: str = "y") -> np.ndarray:
        """Quantities as floats, and classes as they are to be learnt. NaN is no label."""
        if y.shape[1] != len(self.outputs):
            raise ValueError(
                f"{name} has {y.shape[1]} columns, but had {len(self.outputs)} in fit."
            )
        columns = [each.values(y.iloc[:, at], name) for at, each in enumerate(self.outputs)]
        return np.column_stack(columns) if columns[1:] else columns[0]

    def decided(
        self, y: pd.DataFrame, values: np.ndarray, table: Any, tell: Tell
    ) -> "tuple[Target, np.ndarray]":
        """With its task and its classes, and y as that reads it. `values` are as this one does."""
        task, why = (self.task, "") if self.task else self._guess(y, values, table)
        verb = "classified" if task == CLASSES else "regressed"
        note = f"y is {verb}, since {why} (task changes it)." if why else ""
        if task == CLASSES:
            outputs = tuple(Output(None, classes_of(column, tell)) for _, column in y.items())
            target = Target(task, outputs, note)
            labels = target.values(y)
            _check_classes(labels)
            return target, labels
        spelling = self.outputs[0].spelling
        unit = spelling and _UNITS.get(spelling.noun, spelling.remark)
        if spelling and spelling.noun == "duration" and spelling.remark:
            tell(f"y is read {spelling.remark}. If that is wrong, write it as h:mm:ss.")
        if unit and not self.outputs[1:]:
            note = f"{note} y is regressed {unit}.".strip()
        return Target(task, self.outputs, note), values

    def _guess(self, y: pd.DataFrame, values: np.ndarray, table: Any) -> tuple[str, str]:
        column = y.iloc[:, 0]
        if self.outputs[1:]:
            n_values = max(len(np.unique(each)) for each in values.T)
            are_few = n_values <= max(2, min(FEW_VALUES, len(y) // 2))
            return CLASSES if are_few and are_whole(values).all() else QUANTITY, ""
        if isinstance(self.outputs[0].spelling, Numbers):
            return guess_task(values, table, is_text=isinstance(column.iloc[0], str))
        are_slots = column.dtype.kind not in "mM" and len(np.unique(values)) <= ALWAYS_CLASSES
        return CLASSES if are_slots else QUANTITY, ""


def _spelling_of(column: pd.Series, task: str | None, tell: Tell) -> Spelling | None:
    """None if the labels are names."""
    if pd.api.types.is_numeric_dtype(column.dtype):
        return Numbers(".")
    if task is None and pd.api.types.infer_dtype(column) == "boolean":
        return None
    written = Cells.of(column)
    cells = written.quantities()
    sample = cells.sample(1000)
    texts = [each for each in sample if isinstance(each, str)]
    is_few = len(cells.values) <= FEW_VALUES
    if task is None and texts:
        words = [text for text in texts if not re.search(r"\d", text)]
        has_digits = len(words) < len(sample)
        is_padded = any(re.fullmatch(r"0\d+(\.\d*)?", text) for text in texts)
        has_names = len(written.values) > len(cells.values) and is_few
        if is_padded or not has_digits:
            return None
        _check_for_words(column, written)
        if has_names:
            return None
    doubts: list[str] = []
    try:
        read = read_column("y", column.astype(object).infer_objects(), None, None, doubts.append)
    except Unclear as error:
        if task is None and is_few:
            return None
        raise ValueError(f"y {_for_labels(error)}.") from None
    if read.column.noun in ("number", "date", "duration"):
        assert read.column.spelling is not None
        if task is None and is_few and pd.isna(read.column.spelling.parse(cells.values)).any():
            return None
        for doubt in doubts if not read.column.strays else ():
            tell(_for_labels(doubt.replace("Column 'y'", "y")) + ".")
        return read.column.spelling
    if task is None or not cells.values:
        return None
    raise ValueError(
        f"The task or the scoring asks for a regression, but y holds labels such as "
        f"{shown(cells.values[0])}. For classes, choose a metric such as 'accuracy'."
    )


def _check_for_words(column: pd.Series, cells: Cells) -> None:
    """A word or two among many numbers may be classes, or may stand for no label."""
    is_word = [not re.search(r"\d", str(each)) for each in cells.values]
    numbers = [each for each, word in zip(cells.values, is_word, strict=True) if not word]
    is_blank = all(str(each).casefold() in BLANKS for each in compress(cells.values, is_word))
    is_few = ALWAYS_CLASSES < len(numbers) <= FEW_VALUES
    if not is_blank and sum(is_word) <= 2 and is_few and Numbers.share_of(numbers) == 1:
        row = cells.by_row(np.array(is_word), False).argmax()
        raise ValueError(
            f"y has {shown(column.iloc[row])} among its numbers. If that stands for no label, drop "
            "its rows. If all are classes, give task='classification'."
        )


def _for_labels(message: Any) -> str:
    """`column_kinds` is no remedy for y."""
    return re.sub(r"\. [^.]*column_kinds\.?$", ". Convert y to numbers", str(message))


def _check_classes(labels: np.ndarray) -> None:
    if labels.dtype.kind == "f" and (fractions := labels[labels % 1 != 0]).size:
        raise ValueError(
            f"Unknown label type: the task or the scoring asks for classes, but y is "
            f"continuous, with values such as {fractions[0]:g}. For a quantity, choose a metric "
            "such as 'r2'."
        )
