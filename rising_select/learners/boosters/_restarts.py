"""Boosters that cannot be kept live, and all rankers: plain fits at doubling sizes."""

from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from rising_select._utils._inspect import is_count, libraries_of, ranker_library, settings_of
from rising_select._utils._rows import count_rows, take, take_params
from rising_select.learners._base import Costs, Fold, Profile, Sizing
from rising_select.learners._slices import doubling
from rising_select.learners.boosters._tools import given
from rising_select.learners.generic._restarts import RestartLearner

#: The fit parameters that hold each row's query. The libraries' `group` holds sizes in its place.
QUERY_NAMES = {"lightgbm": ("group",), "xgboost": ("qid", "group"), "catboost": ("group_id",)}
#: (library, module, class) of the learners that keep a booster live.
LIVE = [
    ("lightgbm", "boosters._lightgbm", "LightGBMLearner"),
    ("xgboost", "boosters._xgboost", "XGBoostLearner"),
    ("catboost", "boosters._catboost", "CatBoostLearner"),
    ("sklearn", "boosters._hist_boosting", "HistBoostingLearner"),
]


class RestartedBooster(RestartLearner):
    """A ranker takes a query for each row under any of `QUERY_NAMES`, and fits on whole queries."""

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        family, params = family_of(estimator), settings_of(estimator)
        if family is None:
            return False
        # A subclass with a constructor of its own may have no size to set.
        is_stock = type(estimator) in family.classes() or ranker_library(estimator) is not None
        return bool(is_stock or given(params, family.size_names)) and is_count(
            family.full_size(params)
        )

    @classmethod
    def declare(cls, estimator: Any, sizing: Sizing, fit_params: dict[str, Any]) -> Profile:
        takes_samples = ranker_library(estimator) is None
        return replace(super().declare(estimator, sizing, fit_params), warms_up=takes_samples)

    @classmethod
    def shrink_for_warm_up(cls, estimator: Any) -> None:
        family_of(estimator).shrink_for_warm_up(estimator)

    def trained_size(self) -> dict[str, int]:
        names = family_of(self._template).size_names_in(settings_of(self._template))
        return dict.fromkeys(names, self._sizes[self._unit - 1])

    def estimate_costs(self) -> Costs:
        costs = super().estimate_costs()
        return replace(costs, scoring=costs.training)

    @classmethod
    def _plan(cls, estimator: Any, sizing: Sizing) -> list[int]:
        return doubling(family_of(estimator).plan(settings_of(estimator), sizing))

    @classmethod
    def _fit(cls, estimator: Any, fold: Fold, size: int) -> Any:
        fold = _by_query(estimator, fold) if ranker_library(estimator) else fold
        return family_of(estimator).plain_fit(estimator, fold, size)

    def _stopped_before(self, size: int) -> bool:
        return False


def family_of(estimator: Any) -> Any:
    """The live learner of its library, which knows how to size and fit it; None if no booster."""
    for library, module, name in LIVE:
        if library in libraries_of(estimator):
            family = getattr(import_module(f"rising_select.learners.{module}"), name)
            if isinstance(estimator, family.classes()) or ranker_library(estimator) == library:
                return family
    return None


def _by_query(estimator: Any, fold: Fold) -> Fold:
    """The fold with each query's rows side by side, and its arguments in the library's form."""
    library, X, y, params = ranker_library(estimator), fold.X, fold.y, dict(fold.fit_params)
    name = next((name for name in QUERY_NAMES[str(library)] if name in params), None)
    in_table = library == "xgboost" and "qid" in getattr(X, "columns", ())
    if name is None and not in_table:
        return fold  # Its own `fit` says whether it can do without.
    queries = np.asarray(X["qid"] if in_table else params[str(name)])
    if (queries[1:] < queries[:-1]).any():
        order = np.argsort(queries, kind="stable")
        params = take_params(params, order, count_rows(X))
        X, y, queries = take(X, order), take(y, order), queries[order]
    _, firsts, sizes = np.unique(queries, return_index=True, return_counts=True)
    if in_table:
        params.pop(str(name), None)
    elif name == "group":
        params["group"] = sizes
    if library == "xgboost" and (weights := params.get("sample_weight")) is not None:
        params["sample_weight"] = np.asarray(weights)[firsts]
        if not np.array_equal(np.repeat(params["sample_weight"], sizes), weights):
            raise ValueError("XGBRanker takes one sample_weight for each query, not for each row.")
    return replace(fold, X=X, y=y, fit_params=params)
