"""Noticing rows that are in the order of time, which a random split would mix up."""

from numbers import Integral, Real
from typing import Any

import narwhals
import numpy as np
from sklearn.model_selection import BaseShuffleSplit, RepeatedKFold, RepeatedStratifiedKFold

from rising_select._utils._warnings import warn
from rising_select.estimators.inputs._data import Data

#: Dates must change this often, and nearly always in one direction.
_FEWEST_STEPS = 10
_ONE_WAY = 0.95


def warn_of_date_order(cv: Any, data: Data) -> None:
    if data.X_val is not None or "groups" in data.params or not _is_random(cv):
        return
    for name, dates in _date_columns(data.X if data.converted is None else data.converted):
        steps = np.diff(dates).astype(np.int64)
        forward, back = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        if max(forward, back) >= max(_ONE_WAY * (forward + back), _FEWEST_STEPS):
            order = "" if forward > back else "sort the rows from old to new and "
            warn(
                f"The rows are in the order of the dates in {name!r}, but are split at random, so "
                f"models are scored with knowledge of later rows. To predict the future, {order}"
                "give cv=TimeSeriesSplit(). If time does not matter, shuffle the rows."
            )
            return


def _is_random(cv: Any) -> bool:
    if cv is None or isinstance(cv, BaseShuffleSplit | RepeatedKFold | RepeatedStratifiedKFold):
        return True
    is_share = isinstance(cv, Real) and not isinstance(cv, Integral)
    return is_share or bool(getattr(cv, "shuffle", False))


def _date_columns(X: Any) -> list[tuple[Any, np.ndarray]]:
    try:
        frame = narwhals.from_native(X, eager_only=True)
    except (TypeError, ValueError):  # no table, or one with two columns of a name
        return []
    dated = [
        name for name, kind in frame.schema.items() if kind in (narwhals.Datetime, narwhals.Date)
    ]
    return [
        (name, frame.get_column(name).drop_nulls().to_numpy().astype("datetime64[ms]"))
        for name in dated
    ]
