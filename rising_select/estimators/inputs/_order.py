"""Noticing rows that are in the order of time, which a random split would mix up."""

from typing import Any, NamedTuple

import narwhals
import numpy as np

#: At least this share of the changes of date go one way. A table of several shops starts anew.
_ONE_WAY = 0.8
_FEWEST_STEPS = 10
#: The least correlation of dates with their rows' positions, for a split by position.
_IN_ORDER = 0.9


class Timeline(NamedTuple):
    column: Any
    #: For each row. One without a date has that of the row before it.
    times: np.ndarray
    #: False for numbers that only a name such as "year" marks as times.
    is_dated: bool


def timelines(X: Any) -> list[Timeline]:
    """The columns of a table that tell the time."""
    if not narwhals.dependencies.is_into_dataframe(X):
        return []
    # These import pandas, which arrays do not need.
    import pandas as pd

    from rising_select.tables._identifiers import is_named_as_time
    from rising_select.tables._kinds import dates_in
    from rising_select.tables.spellings._date_forms import MONTHS

    frame = X if isinstance(X, pd.DataFrame) else _as_pandas(X)
    columns = []
    for at, (name, dtype) in enumerate(frame.dtypes.items()):
        if dtype.kind not in "bfc" or is_named_as_time(name):
            columns.append((name, frame.iloc[:, at]))
    if frame.index.dtype.kind == "M" or isinstance(frame.index, pd.PeriodIndex):
        columns.append((frame.index.name or "the index", frame.index.to_series()))
    found = {}
    for name, column in columns:
        dates = dates_in(column)
        if dates is not None:
            found[name] = np.where(np.isnat(dates), np.nan, dates.view(np.int64)), True
        elif column.dtype.kind in "OU" and str(name).lower() == "month":
            months = column.astype(object).map(lambda each: MONTHS.get(str(each).strip().lower()))
            found[name] = months.to_numpy(float, na_value=np.nan), False
        elif column.dtype.kind in "iuf" and is_named_as_time(name):
            times = column.to_numpy(float, na_value=np.nan)
            if _are_unix_times(times):
                found[name] = times, True
            elif not np.nan_to_num(times % 1).any() or str(name).lower() in ("t", "time", "year"):
                found[name] = times, False
    found |= _from_fields(found)
    return [
        Timeline(name, pd.Series(times).ffill().bfill().to_numpy(), is_dated)
        for name, (times, is_dated) in found.items()
        if 2 * np.isfinite(times).sum() > len(times)
    ]


def _are_unix_times(times: np.ndarray) -> bool:
    """In seconds, or in thousandths of them and so on, from 1990 to 2100."""
    filled = times[np.isfinite(times)]
    if not filled.size or filled.min() <= 0:
        return False
    return any(
        6e8 < filled.min() / unit <= filled.max() / unit < 4e9 for unit in (1, 1e3, 1e6, 1e9)
    )


def _from_fields(found: dict[Any, tuple[np.ndarray, bool]]) -> dict[Any, tuple[np.ndarray, bool]]:
    """One date from columns such as year, month and day."""
    by_field = {str(name).lower(): name for name, (_, is_dated) in found.items() if not is_dated}
    names = [by_field[field] for field in ("year", "month", "week", "day") if field in by_field]
    names = [name for name in names if np.isfinite(found[name][0]).any()]
    if len(names) < 2:
        return {}
    times = [found[name][0] / 400**place for place, name in enumerate(names)]
    return {", ".join(names): (np.sum(times, axis=0), True)}


def _as_pandas(X: Any) -> Any:
    """Column by column, which needs no pyarrow."""
    import pandas as pd

    frame = narwhals.from_native(X, eager_only=True)
    return pd.DataFrame({name: frame.get_column(name).to_numpy() for name in frame.columns})


def followed(lines: list[Timeline]) -> Timeline | None:
    """The one that the rows are most nearly in the order of, forwards or backwards."""
    best, most = None, 0.0
    for line in lines:
        steps = np.diff(line.times)
        forward, back = int((steps > 0).sum()), int((steps < 0).sum())
        n_steps = forward + back
        share = max(forward, back) / max(n_steps, 1)
        # Chance gives a few steps one way, but never a few long runs of equal dates.
        is_in_runs = share == 1 and (2 if line.is_dated else 4) <= n_steps < len(steps) / 5
        is_ordered = share >= _ONE_WAY and abs(forward - back) >= _FEWEST_STEPS
        is_ordered &= line.is_dated or share == 1  # Months and hours come round again.
        is_followed = is_ordered or is_in_runs or _is_panel(line, forward, back)
        if is_followed and share + line.is_dated > most:
            best, most = line, share + line.is_dated
    return best


def _is_panel(line: Timeline, forward: int, back: int) -> bool:
    """Whether each shop or country has a run of nearly all the dates or years."""
    from rising_select.tables._identifiers import could_be_years

    are_years = could_be_years(line.times.min(), line.times.max())
    if not (line.is_dated or are_years) or abs(forward - back) < _FEWEST_STEPS:
        return False
    n_runs, n_times = min(forward, back) + 1, len(np.unique(line.times))
    return n_times > 2 and max(forward, back) + n_runs >= _ONE_WAY * n_runs * n_times


def check_in_order(cv: Any, lines: list[Timeline]) -> None:
    """For a splitter that takes the rows' positions for their times."""
    dated = [line for line in lines if line.is_dated and np.ptp(line.times)]
    for line in dated:
        ranks = np.sort(line.times).searchsorted(line.times)
        is_sorted = (np.diff(ranks) >= 0).all()
        if is_sorted or np.corrcoef(ranks, np.arange(len(ranks)))[0, 1] >= _IN_ORDER:
            return
    if dated and followed([line for line in lines if not line.is_dated]) is None:
        raise ValueError(
            f"cv is a {type(cv).__name__}, but the rows are not in the order of the dates in "
            f"{dated[0].column!r}, so models would train on the future. Sort the rows from old to "
            "new. If they are in order by another clock, give cv=list(cv.split(X))."
        )
