"""Cloning that also works for CatBoost, and is quick for LightGBM.

CatBoost's `get_params` returns copies, so scikit-learn refuses to clone it when any parameter is
a list or a dict, as `cat_features` is.
"""

import copy
from collections.abc import Callable
from functools import cache
from typing import Any

import sklearn.base
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from rising_select._utils._compat import lightgbm_settings
from rising_select._utils._inspect import is_estimator, is_sklearn


def clone(estimator: Any) -> Any:
    """`sklearn.base.clone`, also for CatBoost and for wrappers of a model that is fitted."""
    # Without any state besides its settings, a LightGBM model is quicker built than cloned.
    settings, kind = lightgbm_settings(estimator), estimator.__class__
    if settings is not None and vars(estimator).keys() <= settings.keys() | _fresh(kind):
        return kind(**{k: _copy(value) for k, value in settings.items()})
    try:
        fresh = sklearn.base.clone(estimator)
    except RuntimeError:
        if not _holds(estimator, is_catboost):
            raise
        fresh = _rebuild(estimator)
    return _with_fitted_parts(fresh, estimator, are_kept=False)


def _with_fitted_parts(fresh: Any, original: Any, *, are_kept: bool) -> Any:
    """A clone, with copies of the fitted models that its `fit` may use as they are."""
    if isinstance(original, list | tuple) and type(fresh) in (list, tuple):
        pairs = zip(fresh, original, strict=False)
        return type(fresh)(_with_fitted_parts(*pair, are_kept=are_kept) for pair in pairs)
    if fresh is original or not is_estimator(original) or not hasattr(original, "__dict__"):
        return fresh
    if are_kept and _is_fitted(original):
        return copy.deepcopy(original)
    settings = vars(original)
    for name, value in vars(fresh).items():
        if name in settings and _holds(value, is_estimator):
            kept = _uses_fitted_parts(original)
            vars(fresh)[name] = _with_fitted_parts(value, settings[name], are_kept=kept)
    return fresh


def _uses_fitted_parts(wrapper: Any) -> bool:
    """scikit-learn's say so. Any other may, unless it fitted them or could train them further."""
    if is_sklearn(getattr(wrapper, "fit", None)) or isinstance(wrapper, Pipeline):
        cv = getattr(wrapper, "cv", None)
        return getattr(wrapper, "prefit", False) is True or (isinstance(cv, str) and cv == "prefit")
    settings = wrapper.get_params(deep=True)
    is_warm = any(name.endswith("warm_start") and value is True for name, value in settings.items())
    can_go_on = any(hasattr(each, "partial_fit") for each in (wrapper, *settings.values()))
    return not (is_warm or can_go_on or _is_fitted(wrapper))


def _is_fitted(estimator: Any) -> bool:
    if is_catboost(estimator):
        return bool(estimator.is_fitted())
    try:
        check_is_fitted(estimator)
    except (AttributeError, TypeError, ValueError):
        return False
    return True


@cache
def _fresh(kind: Any) -> frozenset[str]:
    return frozenset(vars(kind()))


def _copy(value: Any) -> Any:
    is_plain = isinstance(value, str | int | float | None)
    return value if is_plain else sklearn.base.clone(value, safe=False)


def is_catboost(value: Any) -> bool:
    return any(cls.__module__ == "catboost.core" for cls in type(value).__mro__)


def _holds(value: Any, is_sought: Callable[[Any], bool]) -> bool:
    if is_estimator(value):
        return is_sought(value) or _holds(value.get_params(deep=False), is_sought)
    if isinstance(value, dict):
        value = list(value.values())
    return isinstance(value, list | tuple) and any(_holds(each, is_sought) for each in value)


def _rebuild(value: Any) -> Any:
    if not _holds(value, is_catboost):
        return sklearn.base.clone(value, safe=False)
    if isinstance(value, dict):
        return {key: _rebuild(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_rebuild, value))
    return type(value)(**_rebuild(value.get_params(deep=False)))
