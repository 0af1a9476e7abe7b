"""Who gets which of `fit`'s keyword arguments, with and without metadata routing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from sklearn import config_context, get_config
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import GroupShuffleSplit
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from rising_select._utils._pipeline import unwrap
from rising_select._utils._rows import count_rows
from rising_select._utils._warnings import warn
from rising_select.estimators.inputs._candidates import Named
from rising_select.estimators.inputs._data import Data
from rising_select.estimators.inputs._scorers import Scorers, takes_weights, weighted_stand_in
from rising_select.learners.generic._partial_fit import PartialFitLearner


@dataclass(frozen=True)
class Routed:
    fit: list[dict[str, Any]]  # by candidate
    score: dict[str, dict[str, Any]]  # by scorer
    #: The same for the rows of X, even where `score` is for those of X_val.
    train_score: dict[str, dict[str, Any]]
    split: dict[str, Any]
    #: The same as `fit`, for a candidate that joins later.
    fit_params_of: Callable[[Any], dict[str, Any]]


def routing_enabled() -> bool:
    return get_config()["enable_metadata_routing"]


def build_router(selector: Any, entrants: list[Any], scorers: Scorers) -> MetadataRouter:
    router = MetadataRouter(owner=type(selector).__name__).add_self_request(selector)
    scores = [("fit", "score"), ("score", "score")]
    own_scores = scores if None in scorers.values() else []
    for index, estimator in enumerate(entrants):
        mapping = _mapping(("fit", "fit"), *own_scores)
        router.add(method_mapping=mapping, **{f"candidate{index}": estimator})
    for name, scorer in scorers.items():
        if scorer is not None:
            router.add(method_mapping=_mapping(*scores), **{f"scorer_{name}": scorer})
    # Our own holdout and folds keep groups together when they are given.
    own_splits = selector.cv is None or isinstance(selector.cv, Real)
    splitter = GroupShuffleSplit() if own_splits else selector.cv
    return router.add(method_mapping=_mapping(("fit", "split")), splitter=splitter)


def weight_requester() -> Any:
    """Stands in for the portfolio in an outer router, which asks before there are candidates."""
    with config_context(enable_metadata_routing=True):
        requester = DummyRegressor().set_fit_request(sample_weight=True)
        return requester.set_score_request(sample_weight=True)


def route_fit(selector: Any, named: Named, scorers: Scorers, data: Data) -> Routed:
    """The built-in portfolio has no entrants that could ask, and goes by name."""
    if routing_enabled() and data.params and selector._entrants():
        routed = _by_request(selector, named, scorers, data.params)
    else:
        routed = _by_name(named, scorers, data.params)
    if data.X_val is None:
        return routed
    # What follows the rows of X does not describe X_val.
    weights = _score_weights(named, scorers, data.sample_weight_val)
    score = {
        name: {k: v for k, v in params.items() if count_rows(v) != data.n_rows} | weights[name]
        for name, params in routed.score.items()
    }
    return replace(routed, score=score)


def route_score(selector: Any, scorer: str, params: dict[str, Any]) -> dict[str, Any]:
    if not (routing_enabled() and params):
        return params
    return _score_params(process_routing(selector, "score", **params), scorer)


def fit_takes_weights(estimator: Any) -> bool:
    step = unwrap(estimator, targets=True).last
    if PartialFitLearner.supports(step) and takes_weights(step.partial_fit):
        return True
    return hasattr(step, "fit") and takes_weights(step.fit)


def _by_request(selector: Any, named: Named, scorers: Scorers, params: dict[str, Any]) -> Routed:
    # A search's entrants come too, since the one step that asks for a value may not be drawn.
    estimators = [estimator for _, estimator in named] + selector._entrants()
    routed = process_routing(build_router(selector, estimators, scorers), "fit", **params)
    fit = [dict(routed[f"candidate{index}"]["fit"]) for index in range(len(named))]
    score = {name: _score_params(routed, name) for name in scorers}

    def fit_params_of(estimator: Any) -> dict[str, Any]:
        return _by_request(selector, [("", estimator)], scorers, params).fit[0]

    return Routed(fit, score, score, dict(routed["splitter"]["split"]), fit_params_of)


def _score_params(routed: Any, scorer: str) -> dict[str, Any]:
    if f"scorer_{scorer}" in routed:
        return dict(routed[f"scorer_{scorer}"]["score"])
    asked = [dict(routed[key]["score"]) for key in routed if key.startswith("candidate")]
    if any(params.keys() != asked[0].keys() for params in asked):
        raise ValueError(
            "The candidates' score methods request different metadata, so their scores cannot "
            "be compared. Make their set_score_request calls agree, or give scoring."
        )
    return asked[0]


def _by_name(named: Named, scorers: Scorers, params: dict[str, Any]) -> Routed:
    params = dict(params)
    split = {"groups": params.pop("groups")} if "groups" in params else {}
    weights = params.pop("sample_weight", None)

    def fit_params_of(estimator: Any) -> dict[str, Any]:
        if weights is None or not fit_takes_weights(estimator):
            return dict(params)
        prefix = "" if routing_enabled() else unwrap(estimator, targets=True).prefix
        return params | {f"{prefix}sample_weight": weights}

    fit = [fit_params_of(estimator) for _, estimator in named]
    if weights is not None and (
        unweighted := [name for name, estimator in named if not fit_takes_weights(estimator)]
    ):
        warn(f"These candidates take no sample_weight, and train without it: {unweighted}.")
    score = _score_weights(named, scorers, weights)
    return Routed(fit, score, score, split, fit_params_of)


def _score_weights(named: Named, scorers: Scorers, weights: Any) -> dict[str, dict[str, Any]]:
    params: dict[str, dict[str, Any]] = {name: {} for name in scorers}
    for name, scorer in scorers.items() if weights is not None else ():
        if scorer is None:
            deaf = [f"The score of {who!r}" for who, each in named if not _scores_weighted(each)]
        else:
            deaf = [] if takes_weights(scorer) else [f"The scorer {scorer!r}"]
        if deaf:
            warn(
                f"{deaf[0]} takes no sample_weight, so validation scores are unweighted. Give a "
                "scoring that takes it."
            )
        else:
            params[name]["sample_weight"] = weights
    return params


def _scores_weighted(estimator: Any) -> bool:
    return takes_weights(unwrap(estimator).last.score) or weighted_stand_in(estimator) is not None


def _mapping(*pairs: tuple[str, str]) -> MethodMapping:
    mapping = MethodMapping()
    for caller, callee in pairs:
        mapping.add(caller=caller, callee=callee)
    return mapping
