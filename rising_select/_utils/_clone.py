"""Cloning that also works for CatBoost, and is quick for LightGBM.

CatBoost's `get_params` returns copies, so scikit-learn refuses to clone it when any parameter is
a list or a dict, as `cat_features` is.
"""

from functools import cache
from typing import Any

import sklearn.base

from rising_select._utils._compat import lightgbm_settings
from rising_select._utils._inspect import is_estimator


def clone(estimator: Any) -> Any:
    """`sklearn.base.clone`, for CatBoost models too, alone or inside other estimators."""
    # Without any state besides its settings, a LightGBM model is quicker built than cloned.
    settings = lightgbm_settings(estimator)
    if settings is not None and vars(estimator).keys() <= settings.keys() | _fresh(
        estimator.__class__
    ):
        return type(estimator)(**{k: _copy(value) for k, value in settings.items()})
    try:
        return sklearn.base.clone(estimator)
    except RuntimeError:
        if not _holds_catboost(estimator):
            raise
    return _rebuild(estimator)


@cache
def _fresh(kind: Any) -> frozenset[str]:
    return frozenset(vars(kind()))


def _copy(value: Any) -> Any:
    is_plain = isinstance(value, str | int | float | None)
    return value if is_plain else sklearn.base.clone(value, safe=False)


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
