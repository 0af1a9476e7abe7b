"""Working out the layout of the table that `fit` is given."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rising_select._utils._checks import check_choice
from rising_select.tables._column import Column, Tell, named
from rising_select.tables._frames import as_frame
from rising_select.tables._identifiers import COUNTER, IDENTIFIER, KEY, TELLING_ID, why_identifier
from rising_select.tables._kinds import KINDS, Read, read_column
from rising_select.tables._label import LABEL, Label
from rising_select.tables._layout import Layout, are_plain
from rising_select.tables.spellings._base import FEW_VALUES, Unclear, spans_of
from rising_select.tables.spellings._numbers import Numbers

_SAMPLE = 1000
_WHY_IT_IS_DROPPED = {
    LABEL: "it is the label itself",
    COUNTER: "it seems to count the rows",
    TELLING_ID: "it is named as an identifier, though the labels rise or fall with it",
}


def decide(X: Any, y: Any, kinds: Any, tell: Tell) -> tuple[Layout, Any]:
    """The layout, and X as that reads it."""
    if sparse.issparse(X):
        if kinds:
            raise ValueError("column_kinds needs a table, but X is a sparse matrix.")
        layout = Layout(range(X.shape[1]), {}, None)
        return layout, layout.read(X)
    frame = as_frame(X)
    if 0 in frame.shape:
        what = "sample(s)" if frame.shape[1] else "feature(s)"
        raise ValueError(f"X has 0 {what} (shape={frame.shape}) while a minimum of 1 is required.")
    names, labels = tuple(frame.columns.tolist()), _labels(y, len(frame))
    declared = _by_position(kinds, names)
    is_plain, rows = are_plain(frame), slice(None, None, len(frame) // _SAMPLE + 1)
    sample = frame.iloc[rows].loc[:, is_plain].to_numpy(float)
    spans = np.full((len(names), 4), np.nan)
    spans[is_plain] = spans_of(sample)
    needs_look = ~is_plain
    needs_look[is_plain] = _may_be_special(sample, spans[is_plain], labels, rows)
    label_names = {label.name for label in labels} - {None}
    needs_look[[*declared, *(at for at, name in enumerate(names) if name in label_names)]] = True

    special, parsed, dropped = {}, {}, {}
    for at in np.flatnonzero(needs_look).tolist():
        read, why = _looked_at(names[at], frame.iloc[:, at], declared.get(at), labels, tell)
        if why:
            special[at], dropped[at] = Column(names[at], None, why), read
        elif read.column.spelling is None or not (is_plain[at] and _is_plain(read.column)):
            special[at], parsed[at] = read
    if sum(each.spelling is None for each in special.values()) == len(names):
        at, read = _last_resort(frame, special, dropped, tell)
        special[at], parsed[at] = read
    for column in special.values():
        if why := _WHY_IT_IS_DROPPED.get(column.why_dropped):
            remedy = "To keep it, give it a kind in column_kinds"
            tell(f"Column {column.name!r} is dropped, since {why}. {remedy}.")
    layout = Layout(names, special, spans)
    columns = {
        at: spelling.as_column(values)
        for at, values in parsed.items()
        if (spelling := special[at].spelling) and values is not None
    }
    return layout, layout.assembled(frame, layout.used, columns)


def _labels(y: Any, n_rows: int) -> list[Label]:
    if y is None or sparse.issparse(y):
        return []
    outputs = pd.DataFrame(y if isinstance(y, pd.Series | pd.DataFrame) else np.asarray(y))
    if len(outputs) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(outputs)}.")
    labels = []
    for name, column in list(outputs.items())[:FEW_VALUES]:
        is_number = pd.api.types.is_numeric_dtype(column.dtype)
        values = column.to_numpy(float if is_number else object, na_value=np.nan)
        labels.append(Label(values, name if isinstance(name, str) else None))
    return labels


def _by_position(kinds: Any, names: tuple[Any, ...]) -> dict[int, str]:
    if kinds is None:
        return {}
    if not isinstance(kinds, Mapping):
        raise ValueError(f"column_kinds must be a dict from column to kind, got {kinds!r}.")
    places = {str(name): at for at, name in enumerate(names)}
    for name, kind in kinds.items():
        if str(name) not in places:
            raise ValueError(f"column_kinds names {name!r}, which is not a column of X.")
        check_choice(f"column_kinds[{name!r}]", kind, KINDS)
    return {places[str(name)]: kind for name, kind in kinds.items()}


def _may_be_special(
    sample: np.ndarray, spans: np.ndarray, labels: list[Label], rows: slice
) -> np.ndarray:
    """Most columns of numbers are cleared at once, by a sample of their rows."""
    low, _, high, is_whole = spans.T
    sample = np.where(np.isinf(sample), np.nan, sample)
    n_distinct = 1 + (np.diff(np.sort(sample, axis=0), axis=0) > 0).sum(axis=0)
    may_be_id_or_day = (is_whole > 0) & ((n_distinct > FEW_VALUES) | (low > 19e6))
    may_have_lost_thousands = (low >= 1) & (high >= 100) & (high < 1000)
    may_be = (n_distinct == 1) | may_be_id_or_day | may_have_lost_thousands
    for label in labels if len(sample) > 2 else ():
        may_be |= label.may_be_among(sample, rows)
    return may_be


def _looked_at(
    name: Any, column: pd.Series, kind: str | None, labels: list[Label], tell: Tell
) -> tuple[Read, str | None]:
    """How it is read, and why it is of no use."""
    y = labels[0].values if labels else None
    try:
        read = read_column(name, column, kind, y, tell)
    except Unclear as error:
        raise named(name, error) from None
    values = read.values
    if values is None:
        return read, None
    if pd.isna(values[:100]).all() and pd.isna(values).all():
        return Read(Column(name, None, "no values")), None
    if kind is not None:
        return read, None
    if (values[:100] == values[0]).all() and (values == values[0]).all():
        return read, "one value"
    for label in labels:
        if not label.is_in(name, values):
            continue
        if not label.is_only_matched(name, values):
            return read, LABEL
        tell(
            f"Column {name!r} matches the classes one to one. If it is not known before the "
            "label is, give it the kind 'drop' in column_kinds."
        )
    why = why_identifier(read.column, values, labels)
    if why == KEY:
        return read_column(name, pd.Series(values), "category", None, tell), None
    return read, why


def _is_plain(column: Column) -> bool:
    return isinstance(column.spelling, Numbers) and column.spelling.decimal is None


def _last_resort(
    frame: pd.DataFrame, special: dict[int, Column], dropped: dict[int, Read], tell: Tell
) -> tuple[int, Read]:
    """A model needs a column, if only to learn the labels' mean."""
    if dropped:
        at = min(dropped, key=lambda at: special[at].why_dropped == LABEL)
        return at, dropped[at]
    for at, column in special.items():
        if column.why_dropped == IDENTIFIER:
            return at, read_column(column.name, frame.iloc[:, at], "category", None, tell)
    raise ValueError(f"X, of shape {frame.shape}, has no column with any value to learn from.")
