"""Checking the data of one fit before anything trains on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite, indexable

from rising_select._utils._rows import count_rows


@dataclass(frozen=True)
class Data:
    """Inputs whose rows can be indexed and whose lengths agree."""

    X: Any
    y: Any
    params: dict[str, Any]
    n_rows: int
    #: `n_features_in_` and `feature_names_in_`, as far as X has them.
    columns: dict[str, Any]
    X_val: Any = None
    y_val: Any = None
    sample_weight_val: Any = None
    #: X and X_val as the portfolio has read them.
    converted: Any = None
    converted_val: Any = None
    #: The columns of X that `column_kinds` has dropped.
    unread: Any = None
    #: For each row that the user gave, if the portfolio has left some out; and why it has.
    is_kept: np.ndarray | None = None
    is_kept_val: np.ndarray | None = None
    notes: Sequence[str] = ()
    #: In a race among rankers, the `Queries` of the rows.
    queries: Any = None

    @property
    def table(self) -> Any:
        """X as the portfolio has read it, if it has."""
        return self.X if self.converted is None else self.converted

    def as_read(self) -> "Data":
        return replace(self, X=self.converted, X_val=self.converted_val)


def check_data(
    X: Any,
    y: Any,
    params: dict[str, Any],
    X_val: Any = None,
    y_val: Any = None,
    weights_val: Any = None,
    *,
    is_raw: bool = False,
) -> Data:
    """With `is_raw`, labels and weights may have gaps, which the portfolio's reading sees to."""
    params = {key: value for key, value in params.items() if value is not None}
    by_row = {name: params[name] for name in ("sample_weight", "groups") if name in params}
    rows, n_rows = _aligned(is_raw, X=X, y=y, **by_row)
    X, y = rows.pop("X"), rows.pop("y")
    data = Data(X, y, params | rows, n_rows, _columns(X))
    if X_val is None:
        if y_val is not None or weights_val is not None:
            raise ValueError("y_val and sample_weight_val need X_val.")
        return data
    if (y is None) != (y_val is None):
        raise ValueError("With X_val, give both y and y_val, or neither.")
    shape, shape_val = getattr(X, "shape", ())[1:], getattr(X_val, "shape", ())[1:]
    if shape and shape_val and shape != shape_val:
        raise ValueError(f"X has {shape[0]} columns, but X_val has {shape_val[0]}.")
    checked, _ = _aligned(is_raw, X_val=X_val, y_val=y_val, sample_weight_val=weights_val)
    return replace(data, **checked)


def _columns(X: Any) -> dict[str, Any]:
    shape: tuple[int, ...] = getattr(X, "shape", ())
    names = list(getattr(X, "columns", ()))
    found: dict[str, Any] = {"n_features_in_": shape[1]} if len(shape) == 2 else {}
    if names and all(isinstance(name, str) for name in names):
        found["feature_names_in_"] = np.array(names, dtype=object)
    return found


def _aligned(is_raw: bool, **arrays: Any) -> tuple[dict[str, Any], int]:
    """The arrays, checked against the first, and their number of rows."""
    first, n_rows = next(iter(arrays)), 0
    checked: dict[str, Any] = dict.fromkeys(arrays)
    for name, array in arrays.items():
        if array is None and name != first:
            continue
        sized = hasattr(array, "__len__") or hasattr(array, "__array__")
        if not sized or np.isscalar(array) or type(array) in (dict, set):
            raise ValueError(f"{name} must be an array, a list or a table, got {array!r}.")
        checked[name] = array = indexable(array)[0]
        if name == first:
            n_rows = count_rows(array)
        elif count_rows(array) != n_rows:
            raise ValueError(
                f"Found inconsistent numbers of samples: {first} has "
                f"{n_rows} rows, but {name} has {count_rows(array)}."
            )
        if name in ("y", "y_val") and not is_raw:
            _check_target(name, array)
        if name.startswith("sample_weight") and not is_raw:
            checked[name] = _weights(name, array)
    if not n_rows:
        raise ValueError(f"{first} has 0 samples.")
    return checked, n_rows


def _check_target(name: str, y: Any) -> None:
    if sparse.issparse(y) or _is_ragged(y):
        return
    values = np.asarray(y)
    if values.dtype.kind in "SU" and not isinstance(y, np.ndarray):
        values = np.asarray(y, dtype=object)  # or NaN among strings would be "nan"
    if values.dtype.kind == "f":
        assert_all_finite(values, input_name=name)
    has_none = values.dtype == object and any(map(is_missing, values.flat))
    if has_none or np.ma.is_masked(y) or (values.dtype.kind in "mM" and np.isnat(values).any()):
        raise ValueError(f"Input {name} contains NaN or None. Drop the rows without a label.")


def _is_ragged(y: Any) -> bool:
    return isinstance(y, list | tuple) and len({np.shape(row) for row in y if _is_row(row)}) > 1


def _is_row(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def is_missing(value: Any) -> bool:
    nan = isinstance(value, Number) and value != value
    return nan or value is None or type(value).__name__ in ("NAType", "NaTType")


def _weights(name: str, weights: Any) -> np.ndarray:
    weights = np.asarray(weights, dtype=float)
    if weights.ndim != 1 or not np.isfinite(weights).all():
        raise ValueError(f"{name} must hold one finite number for each row.")
    return weights
