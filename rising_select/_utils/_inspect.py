"""Questions about an estimator that are safe to ask of any object, with any settings."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from numbers import Integral
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from rising_select._utils._compat import lightgbm_settings

REQUIRED = inspect.Parameter.empty
SEEDED_LIBRARIES = ("sklearn", "lightgbm", "xgboost", "catboost")
_RANKERS = {"lightgbm": "LGBMRanker", "xgboost": "XGBRanker", "catboost": "CatBoostRanker"}


def tags_of(estimator: Any) -> Tags:
    """The estimator's tags, or neutral ones if it predates them or its settings break them."""
    try:
        return estimator.__sklearn_tags__()
    except Exception:
        tags = BaseEstimator().__sklearn_tags__()
        tags.estimator_type = getattr(estimator, "_estimator_type", None)
        return tags


def task_of(estimator: Any) -> str | None:
    """The task that it solves, as scikit-learn names it: "classifier", "regressor" or another."""
    return tags_of(estimator).estimator_type


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def is_frozen(estimator: Any) -> bool:
    """Whether it is its own clone, as a FrozenEstimator is, and so still the user's object."""
    method = getattr(type(estimator), "__sklearn_clone__", BaseEstimator.__sklearn_clone__)
    return method is not BaseEstimator.__sklearn_clone__ and method(estimator) is estimator


def is_skorch(value: Any) -> bool:
    return any(cls.__module__ == "skorch.net" for cls in type(value).__mro__)


def libraries_of(estimator: Any) -> set[str]:
    return {cls.__module__.partition(".")[0] for cls in type(estimator).__mro__}


def ranker_library(estimator: Any) -> str | None:
    """The library whose ranker it is or extends, if any."""
    names = ((cls.__module__.partition(".")[0], cls.__name__) for cls in type(estimator).__mro__)
    return next((library for library, name in names if _RANKERS.get(library) == name), None)


def is_pairwise(estimator: Any) -> bool:
    """Whether the columns of its X stand for training rows, as in a precomputed kernel."""
    return bool(tags_of(estimator).input_tags.pairwise)


def settings_of(estimator: Any, *, deep: bool = False) -> dict[str, Any]:
    quick = lightgbm_settings(estimator)
    if quick is not None and not (deep and any(map(is_estimator, quick.values()))):
        return quick
    return estimator.get_params(deep=deep) if hasattr(estimator, "get_params") else {}


def is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0


def is_sklearn(thing: Any) -> bool:
    """Whether a class or function is scikit-learn's own."""
    return (getattr(thing, "__module__", None) or "").startswith("sklearn.")


def inherits(estimator: Any, method: str) -> bool:
    """Whether scikit-learn's own `method`, and so its limits, are somewhere in the class."""
    return any(is_sklearn(cls) and method in vars(cls) for cls in type(estimator).__mro__)


def is_stock(estimator: Any, families: type | tuple[type, ...]) -> bool:
    """Whether it belongs to `families` and replaces none of the methods that it inherits.

    A fast path skips those methods, so it would silently ignore a subclass's changes.
    """
    if not isinstance(estimator, families):
        return False
    lineage = type(estimator).__mro__[:-1]
    inherited = {name for cls in lineage if is_sklearn(cls) for name in vars(cls)}
    replaced = {
        name
        for cls in lineage
        if not is_sklearn(cls)
        for name, value in vars(cls).items()
        if name in inherited and hasattr(value, "__get__")
    }
    return all(name.startswith(("__", "set_")) or name == "score" for name in replaced)


def takes(method: Callable[..., Any], names: Iterable[str]) -> bool:
    """Whether `method` can be called with all these keywords."""
    parameters = inspect.signature(method).parameters
    open_ended = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    return open_ended or all(name in parameters for name in names)


def works_in_place(estimator: Any) -> bool:
    """Whether it, or an estimator inside it, was told not to copy its input."""
    return any(
        value is False and name.rpartition("__")[2] in ("copy", "copy_X", "copy_x")
        for name, value in settings_of(estimator, deep=True).items()
    )


def may_write_input(estimator: Any) -> bool:
    """Whether its `fit` cannot be trusted to leave the data as it was."""
    parts = [estimator, *settings_of(estimator, deep=True).values()]
    foreign = any(
        (hasattr(part, "fit") and not is_sklearn(type(part))) or inspect.isfunction(part)
        for part in parts
    )
    return foreign or works_in_place(estimator)


def may_draw_globally(estimator: Any) -> bool:
    """Whether it holds code or settings that might use a global random generator."""
    for name, value in {"": estimator, **settings_of(estimator, deep=True)}.items():
        library = type(value).__module__.partition(".")[0]
        # TargetEncoder shuffles without a seed while its own is "deprecated".
        unseeded = name.endswith("random_state") and (value is None or isinstance(value, str))
        unknown = hasattr(value, "fit") and library not in SEEDED_LIBRARIES
        if unseeded or unknown or inspect.isfunction(value) or hasattr(value, "get_n_splits"):
            return True
    return False


def is_river(value: Any) -> bool:
    return any(cls.__module__ == "river.base.base" for cls in type(value).__mro__)


def river_steps(model: Any) -> list[Any]:
    """The steps of a pipeline, or the model alone."""
    steps = getattr(model, "steps", None)
    if not isinstance(steps, Mapping):
        return [model]
    return [inner for step in steps.values() for inner in river_steps(step)]


@lru_cache(maxsize=256)
def defaults_of(kind: Any) -> dict[str, Any]:
    """The constructor's arguments, with their defaults or `REQUIRED`."""
    try:
        parameters = list(inspect.signature(kind.__init__).parameters.values())[1:]
    except (TypeError, ValueError):
        return {}
    return {each.name: each.default for each in parameters}
