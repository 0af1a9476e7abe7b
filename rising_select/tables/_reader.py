"""The first step of each Pipeline of the portfolio."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rising_select._utils._warnings import warn
from rising_select.tables._deciding import decide
from rising_select.tables._layout import Layout


class TableReader(TransformerMixin, BaseEstimator):
    """Turn a table as it was saved into a pandas table of clean columns.

    `fit` decides each column's kind and spelling, and drops the columns that are of no use or
    would give `y` away. After that, a cell's value depends on that cell alone. Numbers come out
    as floats, dates and durations in pandas' types, and categories and texts as tidy strings. A
    sparse matrix stays one.

    Parameters
    ----------
    column_kinds : dict, optional
        As in `RisingModelSelector`.
    layout : object, optional
        For the portfolio alone, whose readers thus read each fold and each later table alike.
        Leave it as it is.

    Attributes
    ----------
    kinds_ : dict
        Each column's kind, in the words of `column_kinds`.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame(
    ...     {
    ...         "price": ["1.250,50 €", "n/a", "80 €"],
    ...         "weight": ["2 kg", "500 g", "1.5 kg"],
    ...         "day": ["31/01/2024", "01/02/2024", "15/02/2024"],
    ...         "city": ["Oslo", "OSLO ", "Lima"],
    ...     }
    ... )
    >>> TableReader().fit_transform(table)
        price  weight        day  city
    0  1250.5     2.0 2024-01-31  oslo
    1     NaN     0.5 2024-02-01  oslo
    2    80.0     1.5 2024-02-15  lima
    """

    def __init__(self, column_kinds: Any = None, *, layout: Layout | None = None) -> None:
        self.column_kinds = column_kinds
        self.layout = layout

    def fit(self, X: Any, y: Any = None) -> Self:
        """Decide how each column is read."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Decide how each column is read, and read it."""
        return self._fit(X, y)

    def _fit(self, X: Any, y: Any) -> Any:
        if self.layout is None:
            self._layout, table = decide(X, y, self.column_kinds, warn)
        elif self.column_kinds is None:
            self._layout, table = self.layout, self.layout.read(X)
        else:
            raise ValueError(
                "This reader has a layout, which settles all kinds. Give column_kinds to "
                "RisingModelSelector or make_portfolio."
            )
        names = self._layout.names
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        return table

    def transform(self, X: Any) -> Any:
        """Read a table. Its columns are matched by name, or by position if they have none."""
        check_is_fitted(self)
        return self._layout.read(X)

    @property
    def kinds_(self) -> dict[Any, str]:
        return {name: self._layout.column(at).kind for at, name in enumerate(self._layout.names)}

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that are kept."""
        check_is_fitted(self)
        return self._layout.names_out.to_numpy(copy=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags
