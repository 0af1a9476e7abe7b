"""Quantities in the form that a model trains on, for a TransformedTargetRegressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from rising_select._utils._checks import check_choice

_FORMS = ("standard", "relative", "positive", "log", "log1p")
#: A logarithm may be predicted beyond those of `fit` by this share of their range.
_REACH = 0.25
#: Of the mean, the least that "positive" predicts, unless a label above 0 was less.
_LEAST_SHARE = 0.01
#: Of the largest label, the most that it predicts. A log link can explode on an unusual row.
_MOST_BEYOND = 1.5


class LabelScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Rescale labels, and keep the predictions that come back where a metric can score them.

    Parameters
    ----------
    form : {"standard", "relative", "positive", "log", "log1p"}, default="standard"
        "standard" gives a mean of 0 and a variance of 1. "relative" divides by a small label, so
        that nearly all exceed 1. "positive" divides by the mean, and predicts above 0. "log" takes
        logarithms, after adding a small label if any is 0, and "log1p" after adding 1.
    """

    def __init__(self, form: str = "standard") -> None:
        self.form = form

    def fit(self, X: Any, y: Any = None) -> Self:
        """`X` has a column for each output."""
        form, labels = check_choice("form", self.form, _FORMS), validate_data(self, X, dtype=float)
        sizes, least = np.abs(labels[labels != 0]), labels.min()
        sizes = sizes if sizes.size else np.ones(1)
        self.shift_: Any = 0.0
        self.scale_: Any = 1.0
        self.limits_ = -np.inf, np.inf
        if form == "standard":
            spread = (labels / sizes.max()).std(axis=0) * sizes.max()  # Squares could overflow.
            self.shift_, self.scale_ = -labels.mean(axis=0), np.where(spread > 0, spread, 1.0)
        elif form == "relative":
            self.scale_ = np.quantile(sizes, 0.01)
        elif form == "positive":
            self.scale_ = np.abs(labels).mean() or 1.0
            self.limits_ = (
                min(_LEAST_SHARE, sizes.min() / self.scale_),
                _MOST_BEYOND * sizes.max() / self.scale_,
            )
        else:
            self.shift_ = 1.0 if form == "log1p" else np.quantile(sizes, 0.1) * (least <= 0)
            if least + self.shift_ <= 0:
                raise ValueError(f"Labels such as {least:g} have no logarithm.")
            # Logarithms that hardly differ would be lost in 32 bits.
            low, high = np.log([least + self.shift_, labels.max() + self.shift_])
            self.centre_, self.scale_ = (low + high) / 2, min(high - low, 1.0) or 1.0
            reach = (0.5 + _REACH) * (high - low) / self.scale_
            self.limits_, self.lowest_ = (-reach, reach), 0.0 if least >= 0 else -np.inf
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The labels as the model gets them."""
        check_is_fitted(self)
        shifted = validate_data(self, X, dtype=float, reset=False) + self.shift_
        if self.form.startswith("log"):
            shifted = np.log(np.maximum(shifted, np.finfo(float).tiny)) - self.centre_
        return shifted / self.scale_

    def inverse_transform(self, X: Any) -> np.ndarray:
        """A model's predictions, in the labels' own units."""
        values = np.asarray(X, float).clip(*self.limits_) * self.scale_
        if self.form.startswith("log"):
            return np.maximum(np.exp(values + self.centre_) - self.shift_, self.lowest_)
        return values - self.shift_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.form.startswith("log")
        return tags
