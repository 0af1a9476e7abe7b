"""Cloning that also works for CatBoost.

Its `get_params` returns copies, so scikit-learn refuses to clone it when any parameter is a list
or a dict, as `cat_features` is.
"""

from typing import Any

import sklearn.base

from rising_select._utils._inspect import is_estimator


def clone(estimator: Any) -> Any:
    """`sklearn.base.clone`, for CatBoost models too, alone or inside other estimators."""
    try:
        return sklearn.base.clone(estimator)
    except RuntimeError:
        if not _holds_catboost(estimator):
            raise
    return _rebuild(estimator)


def is_catboost(value: Any) -> bool:
    return any(cls.__module__ == "catboost.core" for cls in type(value).__mro__)


def _holds_catboost(value: Any) -> bool:
    if is_estimator(value):
        return is_catboost(value) or _holds_catboost(value.get_params(deep=False))
    if isinstance(value, dict):
        value = list(value.values())
    return isinstance(value, list | tuple) and any(map(_holds_catboost, value))


def _rebuild(value: Any) -> Any:
    if not _holds_catboost(value):
        return sklearn.base.clone(value, safe=False)
    if isinstance(value, dict):
        return {key: _rebuild(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_rebuild, value))
    return type(value)(**_rebuild(value.get_params(deep=False)))
