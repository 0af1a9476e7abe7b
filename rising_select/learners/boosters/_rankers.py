"""The boosters' rankers: plain fits at doubling sizes, each on whole queries."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from rising_select._utils._inspect import is_count, ranker_library
from rising_select._utils._rows import count_rows, take, take_params
from rising_select.learners._base import Costs, Fold, Learner, Sizing, as_it_is
from rising_select.learners._slices import doubling, slice_ends
from rising_select.learners.boosters._base import BoostingLearner

#: The fit parameters that hold each row's query. The libraries' `group` holds sizes in its place.
QUERY_NAMES = {"lightgbm": ("group",), "xgboost": ("qid", "group"), "catboost": ("group_id",)}
_FAMILIES = {
    "lightgbm": "LightGBMLearner",
    "xgboost": "XGBoostLearner",
    "catboost": "CatBoostLearner",
}


class RankerLearner(Learner):
    """Takes a query for each row under any of `QUERY_NAMES`, and gives `fit` what it expects."""

    starts_afresh = True

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        self._template = estimator
        self._sizes = _sizes(estimator, fold.sizing)
        self._unit = 0

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        return ranker_library(estimator) is not None and is_count(_full_size(estimator))

    @classmethod
    def count_units(cls, estimator: Any, sizing: Sizing) -> int:
        return len(_sizes(estimator, sizing))

    def step(self) -> None:
        self._unit += 1
        self.estimator = self.refit(self._template, self.fold, self._unit)

    @classmethod
    def refit(cls, estimator: Any, fold: Fold, n_units: int) -> Any:
        size = _sizes(estimator, fold.sizing)[:n_units][-1]
        return _family(estimator)._plain_fit(estimator, _by_query(estimator, fold), size)

    def trained_size(self) -> dict[str, int]:
        names = _family(self._template)._size_names_in(self._template.get_params(deep=False))
        return dict.fromkeys(names, self._sizes[self._unit - 1])

    def keep_model(self) -> Callable[[], Any]:
        return partial(as_it_is, self.estimator)  # It is never trained again.

    def estimate_costs(self) -> Costs:
        last, *coming = self._sizes[self._unit - 1 :]
        growth = coming[0] / last if coming else 1.0
        return Costs(training=growth, scoring=growth, refit=1.0)


def _family(estimator: Any) -> type[BoostingLearner]:
    library = str(ranker_library(estimator))
    return getattr(import_module(f"{__package__}._{library}"), _FAMILIES[library])


def _full_size(estimator: Any) -> Any:
    return _family(estimator)._full_size(estimator.get_params(deep=False))


def _sizes(estimator: Any, sizing: Sizing) -> list[int]:
    return doubling(slice_ends(int(_full_size(estimator)), sizing, _family(estimator).round_cost))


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
