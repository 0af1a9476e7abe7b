"""The settings that a search lists before its race: a whole grid, or random draws."""

import sys
from collections.abc import Hashable
from typing import Any

from sklearn.model_selection import ParameterGrid, ParameterSampler

from rising_select.estimators.inputs._lineup import Settings, Tuned
from rising_select.samplers._dimensions import Dimension, identity
from rising_select.samplers._optuna import from_optuna
from rising_select.samplers._random import distinct_draws
from rising_select.samplers._space import branches_of, given_branches


def check_grid(param_grid: Any) -> list[dict[str, Any]]:
    """`param_grid` as a list of dicts of lists, which no warning takes for ranges."""
    branches = given_branches(param_grid, "param_grid")
    for branch in branches:
        for name, values in branch.items():
            if hasattr(values, "rvs") or from_optuna(values) is not values:
                raise TypeError(
                    f"param_grid takes lists of values, but {name!r} is a distribution. List "
                    "its values, or give the space as param_distributions."
                )
    ParameterGrid(branches)  # It refuses what GridSearchCV does.
    return [{name: _listed(values) for name, values in branch.items()} for branch in branches]


def _listed(values: Any) -> Any:
    return list(values) if isinstance(values, tuple) else values


def from_grid(tuned: Tuned, count: int, seed: int) -> list[Settings]:
    """Each setting once, in `GridSearchCV`'s order; or some at random, if `count` is too few."""
    if count < tuned.space.size:
        return distinct_draws(tuned.space, count, seed)
    distinct: dict[Hashable, Settings] = {}
    for settings in ParameterGrid(tuned.given.param_distributions):
        distinct.setdefault(identity(settings), settings)
    return list(distinct.values())


def from_distributions(tuned: Tuned, count: int, seed: int) -> list[Settings]:
    """As `RandomizedSearchCV` draws them, wherever it can."""
    branches = branches_of(tuned.given.param_distributions)
    entries = [values for branch in branches for values in branch.values()]
    if any(isinstance(values, Dimension) for values in entries):
        return distinct_draws(tuned.space, count, seed)
    if not any(hasattr(values, "rvs") for values in entries):
        if tuned.space.size > sys.maxsize:  # scikit-learn numbers the settings of lists.
            return distinct_draws(tuned.space, count, seed)
        count = min(count, len(ParameterGrid(branches)))
    return list(ParameterSampler(branches, count, random_state=seed))
