"""The labels of the portfolio, read with the same care as its columns."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from numbers import Number
from typing import Any, Self

import narwhals
import numpy as np
import pandas as pd
from scipy import sparse

from rising_select.estimators.inputs._task import is_categorical
from rising_select.estimators.portfolio._task import guess_task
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

#: These abbreviate words, so their letter case means nothing.
_INITIALS = {"y", "n", "t", "f", "m", "no", "ok", "ja", "si"}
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
class Target:
    """How y is read, in `fit` and afterwards."""

    #: None until the evidence has been weighed.
    task: str | None
    #: If it holds numbers, dates or durations.
    spelling: Spelling | None = None
    #: Each class by the ways that it was written in `fit`, and by their `_key`.
    classes: dict[str, Any] = field(default_factory=dict)
    #: For `summary()`.
    note: str = ""
    #: Of several outputs, how those are read that are not plain numbers.
    outputs: "tuple[Target | None, ...]" = ()

    @classmethod
    def of(cls, outputs: pd.DataFrame, task: str | None, tell: Tell) -> Self:
        """What y alone shows."""
        column = outputs.iloc[:, 0]
        if any(dtype.kind == "c" for dtype in outputs.dtypes):
            raise ValueError("Complex data not supported. Give y as its real and imaginary parts.")
        if task is None and (is_categorical(column) or column.dtype.kind == "b"):
            task = "classifier"
        if outputs.shape[1] > 1:
            each = [
                cls.of(outputs.iloc[:, [at]], task, tell) if dtype.kind in "OmM" else None
                for at, dtype in enumerate(outputs.dtypes)
            ]
            return cls(task, outputs=tuple(each))
        spelling = None if task == "classifier" else _spelling_of(column, task, tell)
        return cls(task if spelling else "classifier", spelling)

    def values(self, outputs: pd.DataFrame, name: str = "y") -> np.ndarray:
        """Quantities as floats, and classes as they are to be learnt. NaN is no label."""
        column = outputs.iloc[:, 0]
        if outputs.shape[1] > 1:
            readers = dict(enumerate(self.outputs))
            return np.column_stack(
                [
                    reader.values(each.to_frame(), name)
                    if (reader := readers.get(at))
                    else _plain(each)
                    for at, (_, each) in enumerate(outputs.items())
                ]
            )
        if self.spelling is None:
            return self._labels(column)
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

    def decided(self, outputs: pd.DataFrame, table: Any, tell: Tell) -> "Target":
        """With its task and its classes. Each row has a label."""
        column, values, task, why = outputs.iloc[:, 0], self.values(outputs), self.task, ""
        noun = self.spelling.noun if self.spelling else ""
        if task is None and values.dtype.kind not in "iuf":
            task = "classifier"
        elif task is None and outputs.shape[1] > 1:
            are_few = all(
                len(np.unique(each)) <= min(FEW_VALUES, len(each) // 2) for each in values.T
            )
            task = "classifier" if are_few and are_whole(values).all() else "regressor"
        elif task is None and noun != "number":
            are_few = column.dtype.kind not in "mM" and len(np.unique(values)) <= 5
            task = "classifier" if are_few else "regressor"
        elif task is None:
            is_text = _plain(column).dtype == object and isinstance(column.iloc[0], str)
            task, why = guess_task(values, table, is_text=is_text)
        what = "classified" if task == "classifier" else "regressed"
        note = why and f"y is {what}, since {why} (task changes it)."
        if task == "regressor":
            unit = _UNITS.get(noun) or (self.spelling and self.spelling.remark)
            return replace(self, task=task, note=note or (unit and f"y is regressed {unit}.") or "")
        target = Target(task, note=note)
        _check_classes(target.values(outputs))
        if outputs.shape[1] > 1:
            return replace(target, outputs=Target.of(outputs, task, tell).outputs)
        return replace(target, classes=_classes(column, tell))

    def _labels(self, column: pd.Series) -> np.ndarray:
        values = _plain(column)
        are_strings = any(isinstance(each, str) for each in self.classes.values())
        if values.dtype != object and not are_strings:
            return values
        cells = Cells.of(pd.Series(values, dtype=object))
        known = self.classes or _classes(column, lambda doubt: None)
        written = list(map(str, cells.values))
        is_blank = _blanks(cells, are_declared=is_categorical(column))
        if self.classes:
            is_blank = [
                blank and _key(text) not in known
                for text, blank in zip(written, is_blank, strict=True)
            ]
        labels = [
            np.nan if blank else known.get(text, known.get(_key(text), text))
            for text, blank in zip(written, is_blank, strict=True)
        ]
        return _plain(pd.Series(cells.by_row(np.array(labels, object), np.nan), dtype=object))


def _plain(column: pd.Series) -> np.ndarray:
    """In numpy's own types, which scikit-learn keeps and does not refuse."""
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return column.to_numpy()
    values = column.astype(object).to_numpy()
    if pd.api.types.infer_dtype(values) in (
        "boolean",
        "integer",
        "floating",
        "mixed-integer-float",
    ):
        is_missing = pd.isna(values)
        if is_missing.any():
            return np.where(is_missing, np.nan, values).astype(float)
        return np.array(values.tolist())
    return values


def _spelling_of(column: pd.Series, task: str | None, tell: Tell) -> Spelling | None:
    """None if the labels are names."""
    if pd.api.types.is_numeric_dtype(column.dtype):
        return Numbers(".")
    if task is None and pd.api.types.infer_dtype(column) == "boolean":
        return None
    cells = Cells.of(column).quantities()
    texts = [each for each in cells.sample(1000) if isinstance(each, str)]
    is_few = len(cells.values) <= FEW_VALUES
    if task is None and texts:
        has_digits = any(re.search(r"\d", text) for text in texts)
        is_padded = any(re.fullmatch(r"0\d+(\.\d*)?", text) for text in texts)
        has_names = len(Cells.of(column).values) > len(cells.values) and is_few
        if is_padded or has_names or not has_digits:
            return None
    doubts: list[str] = []
    try:
        read = read_column("y", column.astype(object).infer_objects(), None, None, doubts.append)
    except Unclear as error:
        if task is None and is_few:
            return None
        raise ValueError(f"y {_for_labels(error)}.") from None
    if read.column.noun in ("number", "date", "duration"):
        if task is None and is_few and read.column.strays:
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


def _for_labels(message: Any) -> str:
    """`column_kinds` is no remedy for y."""
    return re.sub(r"\. [^.]*column_kinds\.?$", ". Convert y to numbers", str(message))


def _key(text: str) -> str:
    return re.sub(r"(?<=^\d)\.0+$|(?<=\d\d)\.0+$", "", text.casefold())


def _blanks(cells: Cells, *, are_declared: bool) -> list[bool]:
    """Some words for no value can be classes: "NA" among regions, or "-" among signs."""
    written = list(map(str, cells.values))
    keys, blanks = [each.casefold() for each in written], set(BLANKS)
    others = [each for each in written if each.casefold() not in {*BLANKS, "na"}]
    are_codes = all(each.isupper() and len(each) <= 5 for each in others)
    if not are_declared and len(set(keys)) > 2:
        blanks |= (
            {"missing"} if are_codes and {"yes", "true"}.isdisjoint(keys) else {"missing", "na"}
        )
        blanks |= set() if "+" in keys else {"-", "--", "–", "—", "."}
    return [key in blanks for key in keys]


def _classes(column: pd.Series, tell: Tell) -> dict[str, Any]:
    """Labels that differ only in letter case or spaces become their commonest form."""
    values = _plain(column)
    if values.dtype != object:
        return {_key(str(each)): each for each in pd.unique(values).tolist()}
    cells = Cells.of(pd.Series(values, dtype=object))
    forms: dict[str, Counter[str]] = defaultdict(Counter)
    for value, size in zip(cells.values, cells.counts().tolist(), strict=True):
        if not isinstance(value, str | Number) and not hasattr(value, "isoformat"):
            raise ValueError(
                f"Unknown label type: y holds {shown(value)}, but labels must be strings, numbers "
                "or booleans. Convert them, as with astype(str)."
            )
        forms[_key(str(value))][str(value)] += size
    as_given = dict(zip(cells.values, pd.unique(values[cells.codes >= 0]), strict=False))
    keys, classes = forms.keys() - BLANKS, {}
    are_codes = all(len(key) <= 2 for key in keys) and not keys <= _INITIALS
    for key, sizes in forms.items():
        commonest = max(sorted(sizes), key=sizes.__getitem__)
        classes[key] = commonest if len(sizes) > 1 else as_given.get(commonest, commonest)
        if not are_codes or not key[:1].isalpha():
            continue
        apart = [form for form in sizes if 10 * sizes[form] >= sizes[commonest]]
        if len(apart) > 1:
            classes |= {form: form for form in apart}
            tell(
                f"y has the classes {' and '.join(map(shown, apart))}. If they are one, merge them."
            )
    return classes


def _check_classes(labels: np.ndarray) -> None:
    if labels.dtype.kind == "f" and (fractions := labels[labels % 1 != 0]).size:
        raise ValueError(
            f"Unknown label type: the task or the scoring asks for classes, but y is "
            f"continuous, with values such as {fractions[0]:g}. For a quantity, choose a metric "
            "such as 'r2'."
        )
