"""Turning a raw table into numbers for the portfolio.

Every step is built from scikit-learn, numpy, pandas and the standard library, hence the method
callers in place of functions of our own: the winner must unpickle without this package.
"""

import re
from datetime import date
from functools import partial
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)

Steps = list[tuple[str, Any]]
MOST_INDICATORS = 32
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")


class Preprocessing:
    """The steps that prepare one table for trees, and for models that need scaled inputs."""

    def __init__(self, X: Any, *, encode_by_target: str | None) -> None:
        self.sparse = sparse.issparse(X)
        self._target_type = encode_by_target
        self._opening: Steps = []
        self._columns: dict[str, list[int]] = {}
        if not self.sparse and not _is_numeric_array(X):
            self._opening = _to_pandas(X)
            table = self._opening[0][1].func(X) if self._opening else X
            for index in range(table.shape[1]):
                if (column := table.iloc[:, index]).notna().any():
                    self._columns.setdefault(_kind(column), []).append(index)
            if not self._columns:
                raise ValueError(f"X, of shape {table.shape}, has no column with any value.")
            # By name where there are names, so that their order does not matter in predict.
            names = list(table.columns)
            self._keys = names if all(isinstance(n, str) for n in names) else range(len(names))

    def for_trees(self) -> Steps:
        if self.sparse:
            return [("encode", FunctionTransformer(methodcaller("astype", np.float32)))]
        if self._target_type:
            rank = TargetEncoder(target_type=self._target_type)
        else:
            rank = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        # One column that orders a category's values serves trees better than indicators alone.
        return self._steps(make_union(rank, _indicators(8)))

    def for_scaled(self) -> Steps:
        if self.sparse:
            return [("scale", MaxAbsScaler())]
        impute = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        encode = _indicators(MOST_INDICATORS)
        return [*self._steps(encode), ("impute", impute), ("scale", StandardScaler())]

    def _steps(self, encode_categories: Any) -> Steps:
        finite = partial(np.nan_to_num, nan=np.nan, posinf=np.nan, neginf=np.nan)
        if not self._columns:
            return [("encode", _chain(partial(np.asarray, dtype=float), finite))]
        parts = [
            (kind, _encoder(kind, encode_categories), [self._keys[index] for index in columns])
            for kind, columns in self._columns.items()
        ]
        encode = ColumnTransformer(parts, sparse_threshold=0)
        return [*self._opening, ("encode", encode), ("finite", FunctionTransformer(finite))]


def _is_numeric_array(X: Any) -> bool:
    if hasattr(X, "columns"):
        return False
    array = np.asarray(X)
    if array.ndim != 2:
        raise ValueError(
            f"The built-in portfolio takes a table with rows and columns, got shape {array.shape}. "
            "Reshape your data, or give estimators that take it."
        )
    if not array.shape[1]:
        raise ValueError(
            f"X has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    return array.dtype.kind in "biuf"


def _to_pandas(X: Any) -> Steps:
    try:
        import pandas as pd
    except ImportError:
        raise ImportError("The portfolio needs pandas for a table that is not an array.") from None
    if isinstance(X, pd.DataFrame):
        return []
    convert = methodcaller("to_pandas") if hasattr(X, "to_pandas") else pd.DataFrame
    return [("table", FunctionTransformer(convert))]


def _kind(column: Any) -> str:
    from pandas.api import types

    if types.is_datetime64_any_dtype(column):
        return "dates"
    if types.is_timedelta64_dtype(column):
        return "durations"
    if types.is_numeric_dtype(column):
        return "numbers"
    if column.dtype.name == "category":
        return "categories"
    present = column.dropna()
    if types.infer_dtype(present) in ("integer", "floating", "mixed-integer-float", "decimal"):
        return "numbers"
    sample = present.iloc[:: len(present) // 200 + 1]
    dates = [isinstance(value, date) or _ISO_DATE.fullmatch(str(value)) for value in sample]
    return "dates" if dates and all(dates) else "categories"


def _encoder(kind: str, encode_categories: Any) -> Any:
    import pandas as pd

    floats = methodcaller("to_numpy", dtype=float, na_value=np.nan)
    days = methodcaller("div", pd.Timedelta(days=1))
    if kind == "numbers":
        return _chain(floats)
    if kind == "durations":
        return _chain(days, floats)
    if kind == "categories":
        text = methodcaller("to_numpy", dtype=object, na_value="")
        return make_pipeline(_chain(methodcaller("astype", "string"), text), encode_categories)
    parse = methodcaller("apply", pd.to_datetime, errors="coerce", utc=True, format="ISO8601")
    since_epoch = _chain(methodcaller("sub", pd.Timestamp(0, tz="UTC")), days, floats)
    calendar = [
        _chain(methodcaller("apply", attrgetter(f"dt.{field}")), floats)
        for field in ("month", "day", "day_of_week", "hour")
    ]
    return make_pipeline(FunctionTransformer(parse), make_union(since_epoch, *calendar))


def _indicators(most: int) -> OneHotEncoder:
    return OneHotEncoder(handle_unknown="ignore", max_categories=most, sparse_output=False)


def _chain(*functions: Any) -> Pipeline:
    return make_pipeline(*map(FunctionTransformer, functions))
