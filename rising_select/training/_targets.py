"""A TransformedTargetRegressor's work on y as a preprocessing step, so its regressor can race."""

import copy
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.metadata_routing import process_routing

from rising_select._utils._clone import clone


def regressor_params(estimator: Any, params: dict[str, Any]) -> dict[str, Any]:
    if params and get_config()["enable_metadata_routing"]:
        return dict(process_routing(estimator, "fit", **params)["regressor"]["fit"])
    return params


class _Echo(RegressorMixin, BaseEstimator):
    """Learns nothing, and predicts what it is given."""

    def fit(self, X: Any, y: Any) -> "_Echo":
        self.y_ = y
        return self

    def predict(self, X: Any) -> Any:
        return X


class TargetStep(BaseEstimator):
    """Holds the wrapper with an echo in place of its regressor. X passes through unchanged."""

    def __init__(self, wrapper: Any) -> None:
        self.wrapper = wrapper

    @classmethod
    def of(cls, wrapper: Any) -> "TargetStep":
        return cls(copy.copy(wrapper).set_params(regressor=_Echo()))

    def fit_targets(self, y: Any) -> Any:
        return vars(self.wrapper.fit(None, y).regressor_).pop("y_")

    def transform(self, X: Any) -> Any:
        return X

    def transform_targets(self, y: Any) -> Any:
        y = np.asarray(y, dtype=float)
        transformed = np.asarray(self.wrapper.transformer_.transform(y.reshape(len(y), -1)))
        return transformed.ravel() if y.ndim == 1 and transformed.size == y.size else transformed

    def invert(self, predictions: Any) -> Any:
        return self.wrapper.predict(predictions)

    def wrap(self, regressor: Any) -> Any:
        """The fitted wrapper around a fitted regressor."""
        wrapper = copy.copy(self.wrapper)
        wrapper.regressor, wrapper.regressor_ = clone(regressor), regressor
        if hasattr(regressor, "feature_names_in_"):
            wrapper.feature_names_in_ = regressor.feature_names_in_
        return wrapper
