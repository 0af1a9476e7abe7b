"""Any table as a pandas one, and its columns by the names that `fit` saw."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals
import numpy as np
import pandas as pd
from scipy import sparse

from rising_select.tables.spellings._base import plain

_OF_AN_ARRAY = "positions in an array"


def as_frame(X: Any) -> pd.DataFrame:
    """An array's columns are named by their positions."""
    if isinstance(X, pd.DataFrame):
        frame = X
    elif narwhals.dependencies.is_into_dataframe(X):
        frame = narwhals.from_native(X).to_pandas()
    elif _has_named_rows(X):
        frame = pd.DataFrame(X if isinstance(X, np.ndarray) else list(X))
    else:
        return _from_array(X)
    if not isinstance(frame.columns, pd.RangeIndex):
        name, count = next(iter(Counter(map(str, frame.columns)).most_common(1)), ("", 0))
        if count > 1:
            raise ValueError(f"X has several columns named {name!r}. Give each its own name.")
    views = [dtype for dtype in set(frame.dtypes) if "_view" in dtype.name]
    if views:  # pandas holds these types of Arrow's, and can do nothing with them.
        frame = frame.copy(deep=False)
        for at in np.flatnonzero([dtype in views for dtype in frame.dtypes]):
            frame.isetitem(at, pd.Series(list(frame.iloc[:, at].array), frame.index, dtype=object))
    return frame


def _has_named_rows(X: Any) -> bool:
    if isinstance(X, np.ndarray):
        return X.dtype.names is not None
    if not isinstance(X, list | tuple) or not X:
        return False
    return all(isinstance(row, Mapping | pd.Series) or hasattr(row, "_fields") for row in X)


def _from_array(X: Any) -> pd.DataFrame:
    if sparse.issparse(X):
        X = X.toarray()
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(object), np.nan)
    rows = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if rows.ndim != 2:
        raise ValueError(
            f"X must be a table with rows and columns, or a list of records, got shape "
            f"{rows.shape}. Reshape your data, or give estimators that take it."
        )
    places = pd.RangeIndex(rows.shape[1], name=_OF_AN_ARRAY)
    if rows.dtype.kind in "OSU":
        return pd.DataFrame(rows.astype(object), columns=places, dtype=object).infer_objects()
    return pd.DataFrame(rows, columns=places, copy=False)


def is_unnamed(names: Sequence[Any]) -> bool:
    return all(isinstance(name, int) and name == at for at, name in enumerate(names))


def positions_in(frame: pd.DataFrame, names: Sequence[Any], used: np.ndarray) -> np.ndarray:
    """Where the `used` ones among the columns of `fit` are now."""
    now = frame.columns.tolist()
    if now == list(names):
        return used
    # A CSV file turns the name 2020 into "2020", and people add spaces and capitals.
    exact = {str(name): at for at, name in enumerate(now)}
    found = [exact.get(str(names[at])) for at in used]
    if None in found:
        counts, own = Counter(map(_loose, now)), Counter(map(_loose, names))
        loose = {key: at for at, key in enumerate(map(_loose, now)) if counts[key] == own[key] == 1}
        found = [exact.get(str(names[at]), loose.get(_loose(names[at]))) for at in used]
    if is_unnamed(now) or (is_unnamed(names) and None in found):
        if len(now) != len(names):
            raise ValueError(
                f"X has {len(now)} features, but TableReader is expecting {len(names)} features "
                "as input. Columns without names are matched by their positions."
            )
        if None in found or frame.columns.name == _OF_AN_ARRAY:
            return used
    lacking = [names[at] for at, place in zip(used, found, strict=True) if place is None]
    if lacking:
        raise ValueError(f"X lacks columns that it had in fit: {lacking[:10]}.")
    return np.array(found)


def _loose(name: Any) -> str:
    return plain(str(name)).casefold()
