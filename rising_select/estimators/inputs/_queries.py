"""The queries of a race among rankers: where they come from, and who is told of them."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rising_select._utils._inspect import ranker_library
from rising_select._utils._pipeline import unwrap
from rising_select._utils._rows import count_rows
from rising_select._utils._warnings import warn
from rising_select.estimators.inputs._routing import Routed, routing_enabled
from rising_select.estimators.inputs._scorers import Scorers
from rising_select.learners.boosters._restarts import QUERY_NAMES
from rising_select.validation._ndcg import NAMES, query_of_each_row
from rising_select.validation.splits._plain import Split


@dataclass(frozen=True)
class Queries:
    """A sortable number for each row."""

    of_X: np.ndarray
    #: Those of X_val if there is one, as far as they were given, and else `of_X`.
    scored: np.ndarray | None
    #: The name under which the user gave them.
    name: str

    def kept_whole(self, splits: list[Split]) -> list[Split]:
        """A query that a split cuts goes to the side of its first row."""
        ids = self.of_X
        if not any(np.intersect1d(ids[train], ids[held]).size for train, held in splits):
            return splits
        firsts = np.unique(ids, return_index=True)[1]
        whole = []
        for train, held in splits:
            validates = np.isin(ids, ids[np.intersect1d(held, firsts)])
            trains = np.isin(ids, ids[train]) & ~validates
            if validates.any() and trains.any():
                whole.append((np.flatnonzero(trains), np.flatnonzero(validates)))
        remedy = "Use a share, a number of folds, or a splitter by groups such as GroupKFold."
        if not whole:
            raise ValueError(f"cv cuts every query in two. {remedy}")
        warn(f"cv cuts queries in two, so each goes where its first row does. {remedy}")
        return whole

    def added_to(self, routed: Routed, estimators: list[Any], scorers: Scorers) -> Routed:
        """Rankers get the queries, and so do scorers that name them."""
        score = _with_queries(routed.score, scorers, self.scored)
        train_score = _with_queries(routed.train_score, scorers, self.of_X)
        if self.scored is None and any(map(_asked, scorers.values())):
            raise ValueError(
                "Scoring a ranker needs the queries of X_val. Give their sizes as group_val, or "
                "one for each row as qid_val."
            )
        fit = [given | self._for(each) for given, each in zip(routed.fit, estimators, strict=True)]
        split = {"groups": self.of_X} | routed.split
        return Routed(
            fit,
            score,
            train_score,
            split,
            lambda each: routed.fit_params_of(each) | self._for(each),
        )

    def _for(self, estimator: Any) -> dict[str, Any]:
        steps = unwrap(estimator)
        if (library := ranker_library(steps.last)) is None:
            return {}
        name = self.name if self.name in QUERY_NAMES[library] else QUERY_NAMES[library][0]
        return {name if routing_enabled() else steps.prefix + name: self.of_X}


def is_ranker(estimator: Any) -> bool:
    return ranker_library(unwrap(estimator).last) is not None


def take_queries(
    entrants: list[Any], X: Any, X_val: Any, params: dict[str, Any]
) -> tuple[Queries | None, dict[str, Any]]:
    """The queries if any entrant is a ranker, and the other fit parameters, all by row."""
    if not any(map(is_ranker, entrants)):
        return None, params
    # A Pipeline's prefix makes no difference, as there is one set of queries.
    given = {key.rpartition("__")[2]: value for key, value in params.items() if value is not None}
    if "pairs" in given and X_val is None:
        raise ValueError(
            "pairs name rows, and cannot follow a split. Give X_val, or leave them out."
        )
    name = next((name for name in NAMES if name in given), "qid")
    ids = query_of_each_row(X, given)
    queries = Queries(ids, ids if X_val is None else None, name)
    is_told = any(f"{each}_val" in given for each in NAMES)
    if X_val is not None and (is_told or "qid" in getattr(X_val, "columns", ())):
        queries = replace(queries, scored=query_of_each_row(X_val, given, "_val"))
    # Beside other queries, `groups` are for the splitter.
    taken = {*NAMES, *(f"{each}_val" for each in NAMES)} - ({"groups"} - {name})
    rest = {key: value for key, value in params.items() if key.rpartition("__")[2] not in taken}
    return queries, {
        key: by_row(value, queries.of_X) if key.endswith("sample_weight") else value
        for key, value in rest.items()
    }


def by_row(weights: Any, queries: np.ndarray | None) -> Any:
    """XGBoost takes a weight for each query."""
    if queries is None or count_rows(weights) in (0, len(queries)):
        return weights
    distinct, codes = np.unique(queries, return_inverse=True)
    return np.asarray(weights)[codes] if count_rows(weights) == len(distinct) else weights


def for_scorer(scorer: Any, X: Any, params: dict[str, Any]) -> dict[str, Any]:
    """Queries given in any form, under the name that the scorer takes."""
    if not (asked := _asked(scorer)) or asked[0] in params or params.keys().isdisjoint(NAMES):
        return params
    rest = {name: value for name, value in params.items() if name not in NAMES}
    return rest | {asked[0]: query_of_each_row(X, params)}


def _with_queries(
    by_scorer: dict[str, dict[str, Any]], scorers: Scorers, queries: np.ndarray | None
) -> dict[str, dict[str, Any]]:
    return {
        metric: params | dict.fromkeys(_asked(scorers[metric]), queries)
        for metric, params in by_scorer.items()
    }


def _asked(scorer: Any) -> list[str]:
    parameters = inspect.signature(scorer).parameters if scorer else ()
    return [name for name in NAMES if name in parameters and name != "group"][:1]
