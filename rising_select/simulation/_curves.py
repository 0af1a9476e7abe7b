"""Turn functions and recorded curves into one table of expected rewards."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from rising_select._utils._checks import check_count


def tabulate(curves: Any, horizon: int | None) -> np.ndarray:
    """A read-only arms × horizon array, whose column n - 1 holds each curve's value at n."""
    if isinstance(curves, str | Mapping) or not isinstance(curves, Iterable):
        raise ValueError(f"curves must be a list with one curve per arm, got {curves!r}.")
    if hasattr(curves, "__array__"):
        curves = np.asarray(curves)  # a DataFrame would iterate over its column names
    curves = [c if callable(c) else _checked(arm, c) for arm, c in enumerate(curves)]
    if not curves:
        raise ValueError("curves is empty. Give one function or recorded curve per arm.")
    if horizon is None:
        if all(map(callable, curves)):
            raise ValueError("Curves that are functions have no end, so give horizon.")
        horizon = max(len(curve) for curve in curves if not callable(curve))
    horizon = check_count("horizon", horizon)
    means = np.array([_row(arm, curve, horizon) for arm, curve in enumerate(curves)])
    means.flags.writeable = False
    return means


def _row(arm: int, curve: Any, horizon: int) -> np.ndarray:
    if callable(curve):
        return _checked(arm, [curve(n) for n in range(1, horizon + 1)])
    return np.pad(curve[:horizon], (0, max(0, horizon - len(curve))), mode="edge")


def _checked(arm: int, values: Any) -> np.ndarray:
    problem = f"Curve {arm} must be a function of n that gives one number, or a list of numbers."
    try:
        row = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(problem) from error
    if row.ndim != 1 or not len(row):
        raise ValueError(f"{problem} Its values have the shape {row.shape}.")
    if len(bad := np.flatnonzero(~np.isfinite(row))):
        raise ValueError(
            f"Curve {arm} is {row[bad[0]]} at n={bad[0] + 1}. Regret needs finite values: "
            "replace that one, or end the curve before it."
        )
    return row
