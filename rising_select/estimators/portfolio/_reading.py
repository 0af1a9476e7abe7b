"""The portfolio's data: its rows that are examples, with their cells and labels read once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rising_select._utils._rows import take, take_params
from rising_select._utils._text import count, listed
from rising_select._utils._warnings import warn
from rising_select.estimators.inputs._data import Data, check_data
from rising_select.estimators.portfolio import _rows
from rising_select.estimators.portfolio._target import Target, as_outputs
from rising_select.estimators.portfolio._totals import are_totals
from rising_select.tables._deciding import decide
from rising_select.tables._frames import as_frame
from rising_select.tables._layout import Layout, marked_as_read
from rising_select.tables.spellings._base import shown


@dataclass(frozen=True, eq=False)
class _Reading:
    layout: Any
    target: Target
    table: Any
    labels: np.ndarray
    doubts: list[str]


def read_new(data: Data, task: str | None, kinds: Any) -> tuple[Layout, Target, Data]:
    """Decide how X and y are read. The data has the table that was read as `converted`."""

    def read(X: Any, outputs: pd.DataFrame) -> _Reading:
        doubts: list[str] = []
        target = Target.of(outputs, task, doubts.append)
        labels = target.values(outputs)
        named = pd.DataFrame(labels, columns=outputs.columns, dtype=labels.dtype)
        layout, table = decide(X, named, kinds, doubts.append)
        return _Reading(layout, target, table, labels, doubts)

    X = _as_table(data.X)
    if not sparse.issparse(X):
        _rows.check_header(X)
    reading, outputs, data = _read(data, X, read, "y")
    target, labels = reading.target.decided(outputs, reading.labels, reading.table, warn)
    data = _with_labels(data, labels)
    return reading.layout, target, _with_validation(data, reading.layout, target)


def read_again(
    data: Data, layout: Layout | None, target: Target | None, task: str | None, name: str = "y"
) -> Data:
    """Read other rows as those of `fit` were. What was not kept of that is decided afresh."""

    def read(X: Any, outputs: pd.DataFrame) -> _Reading:
        doubts: list[str] = []
        own = target or Target.of(outputs, task, doubts.append)
        table = layout.read(X, doubts.append) if layout else X
        return _Reading(layout, own, table, own.values(outputs, name), doubts)

    reading, _, data = _read(data, _as_table(data.X), read, name)
    return _with_validation(_with_labels(data, reading.labels), layout, reading.target)


def _as_table(X: Any) -> Any:
    return X if sparse.issparse(X) else as_frame(X)


def _read(
    data: Data, X: Any, read: Callable[[Any, pd.DataFrame], _Reading], name: str
) -> tuple[_Reading, pd.DataFrame, Data]:
    """`X` is that of the data, as a frame or a sparse matrix."""
    outputs = as_outputs(data.y)
    is_kept, notes = np.ones(data.n_rows, bool), []
    if sparse.issparse(X):
        reading = read(X, outputs)
    else:
        whole = X, outputs
        is_kept = ~(_rows.are_empty(X, outputs) | _rows.are_headers(X))
        if not is_kept.any():
            raise ValueError(f"Input {name} contains NaN or None, and X is empty too.")
        X, outputs = _kept(is_kept, *whole)
        reading = read(X, outputs)
        is_total = are_totals(X, reading.table, reading.labels)
        if is_total.any():
            totals = np.flatnonzero(is_kept)[is_total]
            is_kept[totals] = False
            X, outputs = _kept(is_kept, *whole)
            reading = read(X, outputs)
            which = listed([str(row) for row in totals], 5)
            notes.append(f"Rows that hold a total of others are left out: {which}.")
    _check_labels(reading, outputs, np.flatnonzero(is_kept), name)
    for doubt in (*notes, *reading.doubts):
        warn(doubt)
    if not is_kept.all():
        rows = np.flatnonzero(is_kept)
        if n_empty := data.n_rows - len(rows) - is_total.sum():
            notes.append(f"{count(n_empty, 'row')} with no values, or with the header, left out.")
        params = take_params(data.params, rows, data.n_rows)
        data = replace(data, X=take(data.X, rows), params=params, n_rows=len(rows), is_kept=is_kept)
    data = replace(data, converted=marked_as_read(reading.table), notes=notes)
    return reading, outputs, replace(data, unread=_unread(X, reading.layout))


def _unread(X: Any, layout: Layout | None) -> pd.DataFrame | None:
    """A date that the user has dropped still tells the order of the rows."""
    dropped = layout.of_kind("drop") if layout else []
    names = {str(each.name) for each in dropped if each.why_dropped == "as asked"}
    if not names or sparse.issparse(X):
        return None
    return X.loc[:, [str(name) in names for name in X.columns]]


def _kept(is_kept: np.ndarray, *frames: pd.DataFrame) -> list[pd.DataFrame]:
    """A left-out row may have made objects of a column's numbers."""
    return list(frames) if is_kept.all() else [each[is_kept].infer_objects() for each in frames]


def _check_labels(reading: _Reading, outputs: pd.DataFrame, rows: np.ndarray, name: str) -> None:
    is_missing = pd.isna(reading.labels).reshape(len(rows), -1)
    if not is_missing.any():
        return
    at, output = np.argwhere(is_missing)[0]
    cell = outputs.iloc[at, output]
    what = f"{shown(cell)}, which is NaN" if isinstance(cell, str) else "NaN, None or infinity"
    raise ValueError(
        f"Input {name} contains {what}, in row {rows[at]}. Drop the rows without a label, such as "
        "notes and totals under the table. If it is a class, give it another name."
    )


def _with_labels(data: Data, labels: np.ndarray) -> Data:
    """Checked as a whole. y keeps its container if nothing in it has changed."""
    y: Any = labels
    if data.is_kept is None and isinstance(data.y, np.ndarray | pd.Series | pd.DataFrame):
        given = np.asarray(data.y)
        is_plain = isinstance(getattr(data.y, "dtype", given.dtype), np.dtype)
        if (
            is_plain
            and given.dtype.kind in (labels.dtype.kind, "U")
            and np.array_equal(given, labels)
        ):
            y = data.y
    return replace(data, y=y, params=check_data(data.X, y, data.params).params)


def _with_validation(data: Data, layout: Layout | None, target: Target) -> Data:
    if data.X_val is None:
        return data
    given = check_data(
        data.X_val, data.y_val, {"sample_weight": data.sample_weight_val}, is_raw=True
    )
    read = read_again(given, layout, target, target.task, "y_val")
    weights = read.params.get("sample_weight")
    return replace(
        data,
        X_val=read.X,
        y_val=read.y,
        sample_weight_val=weights,
        converted_val=read.converted,
        is_kept_val=read.is_kept,
    )
