"""Taking a Pipeline apart into transformers and a last step, and putting it together again."""

import copy
from dataclasses import dataclass
from typing import Any

from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from rising_select._utils._clone import clone
from rising_select._utils._pipeline import is_skipped, trained_step
from rising_select._utils._rows import take_params
from rising_select.learners._files import files_apart
from rising_select.training._targets import TargetStep, regressor_params

#: Keyword arguments by method name.
Routed = dict[str, dict[str, Any]]
METHODS = ("fit", "fit_transform", "transform")


@dataclass(frozen=True)
class Parts:
    """A candidate's transformers, each with its fit parameters, and its last step with its own."""

    transformers: list[tuple[Any, Routed]]
    last: Any
    fit_params: dict[str, Any]


def take_apart(estimator: Any, fit_params: dict[str, Any]) -> Parts:
    """Split an estimator, and hand each part the fit parameters that `fit` would."""
    transformers: list[tuple[Any, Routed]] = []
    unwrapped = trained_step(estimator)
    for wrapper in unwrapped.wrappers:
        if isinstance(wrapper, Pipeline):
            routed = _route(wrapper, fit_params)
            *head, (last_name, _) = wrapper.steps
            transformers += [(step, routed[name]) for name, step in head if not is_skipped(step)]
            fit_params = routed[last_name]["fit"]
        else:
            transformers.append((TargetStep.of(wrapper), {}))
            fit_params = regressor_params(wrapper, fit_params)
    return Parts(transformers, unwrapped.last, fit_params)


def _route(pipeline: Pipeline, params: dict[str, Any]) -> dict[str, Routed]:
    routed: dict[str, Routed] = {name: {m: {} for m in METHODS} for name, _ in pipeline.steps}
    if params and get_config()["enable_metadata_routing"]:
        for name, methods in process_routing(pipeline, "fit", **params).items():
            routed[name] = {method: dict(methods.get(method, {})) for method in METHODS}
        return routed
    for key, value in params.items():
        name, _, param = key.partition("__")
        if not param or name not in routed:
            raise ValueError(
                f"The Pipeline cannot place the fit parameter {key!r}. "
                f"Name it as step__parameter, with a step among {list(routed)}."
            )
        routed[name]["fit"][param] = routed[name]["fit_transform"][param] = value
    return routed


def fit_transformers(
    steps: list[tuple[Any, Routed]], X: Any, y: Any, rows: Any, n_rows: int
) -> tuple[list[Any], Any, Any]:
    """Fitted clones of the transformers, and X and y after them. X is `rows` of `n_rows`."""
    fitted = []
    for template, routed in steps:
        step = clone(template)
        params = {method: take_params(given, rows, n_rows) for method, given in routed.items()}
        with files_apart(step, may_write=False):
            if isinstance(step, TargetStep):
                y = step.fit_targets(y)
            elif hasattr(step, "fit_transform"):
                X = step.fit_transform(X, y, **params["fit_transform"])
            else:
                X = step.fit(X, y, **params["fit"]).transform(X, **params["transform"])
        fitted.append(step)
    return fitted, X, y


def transform(transformers: list[Any], X: Any) -> Any:
    for step in transformers:
        X = step.transform(X)
    return X


def transform_targets(transformers: list[Any], y: Any) -> Any:
    for step in transformers:
        if isinstance(step, TargetStep):
            y = step.transform_targets(y)
    return y


def put_together(template: Any, transformers: list[Any], last: Any) -> Any:
    """An estimator shaped like `template`, made of fitted parts."""
    fitted = list(transformers)
    for wrapper in reversed(trained_step(template).wrappers):
        if not isinstance(wrapper, Pipeline):
            last = fitted.pop().wrap(last)
            continue
        *head, (last_name, _) = wrapper.steps
        steps = [(name, step if is_skipped(step) else fitted.pop()) for name, step in head[::-1]]
        pipeline = copy.copy(wrapper)
        pipeline.steps = [*steps[::-1], (last_name, last)]
        last = pipeline
    return last
