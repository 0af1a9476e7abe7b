"""Naming, checking and seeding the estimators that users enter."""

import re
from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from rising_select._utils._clone import clone, is_catboost
from rising_select._utils._inspect import defaults_of, is_frozen, is_river, river_steps, settings_of
from rising_select._utils._pipeline import unwrap
from rising_select.estimators._space import SearchSpace

Named = list[tuple[str, Any]]


def name_candidates(estimators: Any, *, reserved: Sequence[str] = (), river: bool = False) -> Named:
    """Turn a list, (name, estimator) pairs or a dict into checked pairs."""
    if isinstance(estimators, Mapping):
        estimators = list(estimators.items())
    if not isinstance(estimators, list | tuple):
        raise ValueError(
            "estimators must be a list of estimators, a list of (name, estimator) pairs or a "
            f"dict, got {estimators!r}."
        )
    if not estimators:
        raise ValueError("estimators is empty. Give at least one candidate.")
    named = _fill_names(estimators)
    for name, estimator in named:
        if not isinstance(name, str) or "__" in name or name in reserved:
            raise ValueError(
                f"{name!r} cannot name a candidate. Use a string without '__' that is not also "
                "the name of an argument."
            )
        if isinstance(estimator, SearchSpace):
            check_estimator(f"The estimator of {name!r}", estimator.estimator)
            _check_numbered_names_are_free(name, named)
        elif not (river and is_river(estimator)):
            check_estimator(f"Candidate {name!r}", estimator)
    if twice := [name for name, count in Counter(n for n, _ in named).items() if count > 1]:
        raise ValueError(f"Candidate names must be unique, but these are duplicates: {twice}.")
    return named


def check_estimator(subject: str, estimator: Any) -> None:
    if isinstance(estimator, type):
        raise ValueError(f"{subject} is a class. Give an instance: {estimator.__name__}().")
    if is_river(estimator):
        raise ValueError(f"{subject} is one of river's models. They race in OnlineRisingSelector.")
    trains = hasattr(estimator, "fit") or hasattr(estimator, "partial_fit")
    if not trains or not hasattr(estimator, "get_params"):
        raise ValueError(
            f"{subject} is not an estimator with fit and get_params methods: {estimator!r}."
        )


def _check_numbered_names_are_free(space: str, named: Named) -> None:
    for name, _ in named:
        if re.fullmatch(rf"{re.escape(space)}-\d+", str(name)):
            raise ValueError(
                f"{name!r} cannot name a candidate, since the SearchSpace {space!r} numbers its "
                "own that way. Give it another name."
            )


def _fill_names(entries: Sequence[Any]) -> Named:
    def is_pair(entry: Any) -> bool:
        return isinstance(entry, list | tuple) and len(entry) == 2

    totals = Counter(entry[0] if is_pair(entry) else family_name(entry) for entry in entries)
    seen: Counter[str] = Counter()
    named = []
    for entry in entries:
        if is_pair(entry):
            named.append((entry[0], entry[1]))
            continue
        name = family_name(entry)
        seen[name] += 1
        named.append((name if totals[name] == 1 else f"{name}-{seen[name]}", entry))
    return named


def family_name(estimator: Any) -> str:
    if isinstance(estimator, SearchSpace):
        return family_name(estimator.estimator)
    last = river_steps(estimator)[-1] if is_river(estimator) else unwrap(estimator).last
    return type(last).__name__.lower()


def seeded_clone(estimator: Any, seed: int) -> Any:
    """A clone with `seed` for every `random_state=None`, nested ones too."""
    copy = clone(estimator)
    if is_frozen(copy):
        return copy
    params = settings_of(copy, deep=True)
    frozen = tuple(f"{key}__" for key, value in params.items() if is_frozen(value))
    unseeded = [
        key
        for key, value in params.items()
        if key.rpartition("__")[2] == "random_state"
        and value is None
        and not key.startswith(frozen)
        # The boosters take an explicit seed under this name too.
        and params.get(key.removesuffix("random_state") + "seed") is None
    ]
    if unseeded:
        copy.set_params(**dict.fromkeys(unseeded, seed))
    # CatBoost lists only the parameters that it was given.
    for part in filter(is_catboost, [copy, *params.values()]):
        if not part.is_fitted() and not part.get_params().keys() & {"random_state", "random_seed"}:
            part.set_params(random_state=seed)
    return copy


def changed_params(estimator: Any) -> dict[str, Any]:
    """The settings that differ from their defaults, keyed as `set_params` takes them."""
    if isinstance(estimator, Pipeline):
        return {
            f"{name}__{key}": value
            for name, step in estimator.steps
            if hasattr(step, "get_params")
            for key, value in changed_params(step).items()
        }
    # XGBoost declares most settings in a parent class.
    defaults = ChainMap(*map(defaults_of, type(estimator).__mro__))
    return {
        key: value
        for key, value in settings_of(estimator).items()
        if not key.startswith("_") and repr(value) != repr(defaults.get(key))
    }


class NamedCandidatesMixin(BaseEstimator):
    """Lets `get_params` and `set_params` reach the candidates in `self.estimators` by name."""

    estimators: Any
    _takes_river = False

    def _named(self) -> Named:
        reserved = list(super().get_params(deep=False))
        return name_candidates(self.estimators, reserved=reserved, river=self._takes_river)

    def _named_if_valid(self) -> Named:
        # scikit-learn expects bad arguments to fail in fit, and not before.
        try:
            return self._named()
        except (TypeError, ValueError):
            return []

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the arguments, and with `deep` each candidate's as `name__parameter`."""
        params = super().get_params(deep=False)
        for name, estimator in self._named_if_valid() if deep else ():
            params[name] = estimator
            settings = {} if is_river(estimator) else estimator.get_params(deep=True)
            params.update({f"{name}__{key}": value for key, value in settings.items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Set arguments, replace a candidate by `name`, or change it by `name__parameter`."""
        if "estimators" in params:
            self.estimators = params.pop("estimators")
        named = dict(self._named_if_valid())
        if replaced := {name: params.pop(name) for name in named if name in params}:
            named |= replaced
            self.estimators = named if isinstance(self.estimators, Mapping) else [*named.items()]
        return super().set_params(**params)
