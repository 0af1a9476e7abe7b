"""Sums, differences, products and ratios of columns, which a tree could only approximate."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from rising_select._utils._checks import generator_for

_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_LARGEST = 1e30
_SAMPLE = 5000


class Arithmetic(TransformerMixin, BaseEstimator):
    """Add up to `n_features` columns, each an operation on a random pair of numbers.

    A column with only two values is left out of the pairs. A ratio to 0 is missing.
    """

    def __init__(self, n_features: int = 100, *, random_state: Any = None) -> None:
        self.n_features = n_features
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Draw the pairs."""
        X = self._checked(X, reset=True)
        sample = X[:: len(X) // _SAMPLE + 1]
        low, high = np.fmin.reduce(sample), np.fmax.reduce(sample)
        numbers = np.flatnonzero(((low < sample) & (sample < high)).any(axis=0))
        pairs = numbers[np.column_stack(np.triu_indices(len(numbers), 1))]
        rng = generator_for(self.random_state, X if y is None else y)
        n_possible = len(_OPERATIONS) * len(pairs)
        drawn = np.sort(rng.choice(n_possible, min(self.n_features, n_possible), replace=False))
        self.pairs_ = {
            sign: pairs[drawn[drawn % len(_OPERATIONS) == place] // len(_OPERATIONS)].T
            for place, sign in enumerate(_OPERATIONS)
        }
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The columns, and then those that are added, as 32-bit floats."""
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        with np.errstate(all="ignore"):
            added = [
                _OPERATIONS[sign](X[:, left], X[:, right]).astype(np.float32)
                for sign, (left, right) in self.pairs_.items()
            ]
            table = np.hstack([X, *added], dtype=np.float32)
        table[np.abs(table) > _LARGEST] = np.nan
        return table

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Such as "price / area"."""
        check_is_fitted(self)
        own = getattr(self, "feature_names_in_", [f"x{n}" for n in range(self.n_features_in_)])
        own = own if input_features is None else input_features
        added = [
            f"{own[left]} {sign} {own[right]}"
            for sign, pairs in self.pairs_.items()
            for left, right in pairs.T
        ]
        return np.array([*own, *added], object)

    def _checked(self, X: Any, *, reset: bool) -> np.ndarray:
        return validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=reset)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
