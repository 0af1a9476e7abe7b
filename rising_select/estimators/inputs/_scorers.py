"""Turning `scoring` and `refit` into scorers and the metric that steers."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import accuracy_score, get_scorer, get_scorer_names, r2_score

from rising_select._utils._compat import METRIC_SCORER, is_on_labels, metric_of, scorer_parts
from rising_select._utils._inspect import takes
from rising_select._utils._pipeline import unwrap
from rising_select.estimators.inputs._candidates import Named

Scorers = dict[str, Callable[..., Any] | None]
_TASKS_BY_MODULE: dict[Any, str] = {
    accuracy_score.__module__: "classifier",
    r2_score.__module__: "regressor",
}


def resolve_scorers(scoring: Any) -> Scorers:
    """Scorers by metric. A lone one is called "score", and None is the estimator's own."""
    if not is_multimetric(scoring):
        return {"score": None if scoring is None else _scorer(scoring)}
    if not scoring or not all(isinstance(name, str) for name in scoring):
        raise ValueError(
            f"Several metrics take a list of scorer names or a dict by name, got {scoring!r}."
        )
    if isinstance(scoring, Mapping):
        return {name: _scorer(scorer) for name, scorer in scoring.items()}
    return {name: _scorer(name) for name in (sorted(scoring) if type(scoring) is set else scoring)}


def is_multimetric(scoring: Any) -> bool:
    return isinstance(scoring, list | tuple | set | Mapping)


def steering_metric(scoring: Any, refit: Any) -> str:
    if not (isinstance(refit, bool | np.bool_ | str) or callable(refit)):
        raise ValueError(
            f"refit must be True, False, the name of a metric or a callable, got {refit!r}."
        )
    if is_multimetric(scoring):
        if callable(refit):
            return next(iter(resolve_scorers(scoring)))
        if refit not in scoring:
            raise ValueError(
                f"With several metrics, refit must name the one that steers the race: one of "
                f"{list(scoring)}, got {refit!r}."
            )
        return str(refit)
    # Only its first call shows whether a callable returns several metrics.
    return refit if callable(scoring) and isinstance(refit, str) else "score"


def metric_name(workload: Any, scoring: Any, estimator: Any) -> str:
    """What a reader would call the steering metric; "score" if nothing says."""
    if workload.metric != "score" or isinstance(scoring, str):
        return scoring if isinstance(scoring, str) else workload.metric
    if (scorer := workload.scorers["score"]) is None:
        owner = getattr(getattr(unwrap(estimator).last, "score", None), "__module__", None)
        by_task = {"classifier": "accuracy", "regressor": "r2"}.get(workload.task or "", "score")
        return by_task if owner in ("sklearn.base", "catboost.core") else "score"
    name = getattr(metric_of(scorer), "__name__", "<lambda>").removesuffix("_score")
    is_loss = isinstance(scorer, METRIC_SCORER) and "greater_is_better=False" in repr(scorer)
    return "score" if name == "<lambda>" else f"neg_{name}" if is_loss else name


def sees_only_predictions(scoring: Any) -> bool:
    return all(s is None or isinstance(s, METRIC_SCORER) for s in resolve_scorers(scoring).values())


def reads_usual_methods(scorer: Any) -> bool:
    """Whether `predict` and `predict_proba` are all that it needs of a model."""
    parts = scorer_parts(scorer)
    return scorer is None or bool(parts and {"predict", "predict_proba"} & set(parts.methods[-1:]))


def task_of_scoring(scoring: Any) -> str | None:
    """The task that all known metrics of `scoring` are for. A bad one is refused in `fit`."""
    try:
        scorers = resolve_scorers(scoring).values()
    except ValueError:
        return None
    tasks = set()
    for scorer in (each for each in scorers if isinstance(each, METRIC_SCORER)):
        module = getattr(metric_of(scorer), "__module__", None)
        tasks.add(_TASKS_BY_MODULE.get(module) if is_on_labels(scorer) else "classifier")
    tasks.discard(None)
    # Errors in numbers also make sense for ordered classes, but not the other way round.
    return "classifier" if "classifier" in tasks else next(iter(tasks), None)


def check_own_scores(named: Named) -> None:
    if missing := [name for name, estimator in named if not hasattr(estimator, "score")]:
        raise ValueError(f"These candidates have no score method: {missing}. Give scoring.")


def takes_weights(function: Callable[..., Any]) -> bool:
    """Whether a method or a scorer can be given `sample_weight`."""
    # A scorer object takes any keyword, so its metric has to be asked.
    return takes(metric_of(function), ["sample_weight"])


def weighted_stand_in(estimator: Any) -> Callable[..., Any] | None:
    """The same metric as an own `score` that may not be given weights, or a column of labels."""
    step = unwrap(estimator).last
    is_catboosts = getattr(getattr(step, "score", None), "__module__", None) == "catboost.core"
    # Routing does not reach the `score` of this wrapper.
    if not is_catboosts and type(step) is not TransformedTargetRegressor:
        return None
    return get_scorer("accuracy" if hasattr(step, "predict_proba") else "r2")


def _scorer(scoring: Any) -> Callable[..., Any]:
    if callable(scoring):
        module = getattr(scoring, "__module__", None) or ""
        if inspect.isfunction(scoring) and module.startswith("sklearn.metrics."):
            raise ValueError(
                f"scoring is the metric {scoring.__name__}, but a scorer takes (estimator, X, y). "
                "Wrap it in sklearn.metrics.make_scorer."
            )
        return scoring
    if not isinstance(scoring, str) or scoring not in get_scorer_names():
        raise ValueError(
            f"Unknown scoring {scoring!r}. Give a callable, or a scorer name from "
            "sklearn.metrics.get_scorer_names()."
        )
    return get_scorer(scoring)
