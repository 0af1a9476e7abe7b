"""Numbers that survive as 32-bit floats, which trees and networks turn them into."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from rising_select.tables.spellings._base import spans_of

_LARGEST = 1e30
_SAMPLE = 1000


class RangeScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Shift and scale only the columns that are tiny, huge or far from 0, and cap all at 1e30."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the columns that need it."""
        X = self._checked(X, reset=True)
        self.centre_, self.scale_ = shift_and_scale(X[:: len(X) // _SAMPLE + 1])
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The columns as an array."""
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        if self.centre_.any() or (self.scale_ != 1).any():
            X = (X - self.centre_) / self.scale_
        return X.clip(-_LARGEST, _LARGEST)

    def _checked(self, X: Any, *, reset: bool) -> np.ndarray:
        """The reader has matched the names, and checking thousands of them again is slow."""
        X = X.to_numpy() if hasattr(X, "iloc") else X
        return validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=reset)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def shift_and_scale(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column; 0 and 1 where a float32 tells its values apart as they are."""
    n_filled = np.count_nonzero(~np.isnan(sample), axis=0)
    centre = np.nan_to_num(np.sort(sample, axis=0)[n_filled // 2, np.arange(sample.shape[1])])
    spread = spans_of(sample - centre)[:, 1]
    is_odd = (spread < 1e-3) | (spread > 1e12) | (np.abs(centre) > 1e3 * spread)
    return np.where(is_odd, centre, 0.0), np.where(is_odd, spread, 1.0)


def same_names(step: Any, names: Any) -> Any:
    """For a FunctionTransformer. Its "one-to-one" breaks the HTML of an ensemble that holds it."""
    if names is None:
        raise NotFittedError("The names of the features are not known before fit.")
    return names
