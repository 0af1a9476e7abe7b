"""The spaces that race when the user gives no candidates."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.multiclass import is_multilabel
from sklearn.utils.validation import has_fit_parameter

from rising_select._utils._checks import check_choice
from rising_select._utils._inspect import tags_of
from rising_select.estimators._space import Origin, PortfolioSpace
from rising_select.estimators.inputs._data import Data, check_data
from rising_select.estimators.inputs._routing import fit_takes_weights, routing_enabled
from rising_select.estimators.inputs._scorers import resolve_scorers, task_of_scoring
from rising_select.estimators.inputs._task import DECLARED
from rising_select.estimators.portfolio._families import families
from rising_select.estimators.portfolio._features import Features
from rising_select.estimators.portfolio._monotonic import by_feature, signs_of
from rising_select.estimators.portfolio._reading import read_new
from rising_select.estimators.portfolio._shape import Shape
from rising_select.models import NetworkClassifier
from rising_select.validation._loss import Loss


def make_portfolio(
    X: Any,
    y: Any,
    *,
    task: str = "auto",
    scoring: Any = None,
    column_kinds: Any = None,
    monotonic_cst: Any = None,
) -> dict[str, Any]:
    """The candidates that `RisingModelSelector()` would race on this table, to read or edit.

    Parameters
    ----------
    X, y
        As `fit` takes them. Nothing is trained.
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" goes by `scoring`, and else by `X` and `y`.
    scoring : str or callable, optional
        The one metric that the models are to train for. Give the selector the same.
    column_kinds, monotonic_cst : dict, optional
        As in `RisingModelSelector`.

    Returns
    -------
    dict of SearchSpace
        By name. Each `estimator` is a Pipeline from the raw table to its step "model".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from rising_select import RisingModelSelector
    >>> X, y = load_iris(return_X_y=True)
    >>> portfolio = make_portfolio(X, y)
    >>> portfolio["linear"].estimator[-1]
    LogisticRegression(C=0.3, max_iter=200)
    >>> chosen = {name: portfolio[name] for name in ("linear", "extra-trees")}
    >>> RisingModelSelector(chosen, budget=10, random_state=0).fit(X, y).score(X, y) > 0.9
    True
    """
    declared = DECLARED[check_choice("task", task, DECLARED)] or task_of_scoring(scoring)
    scorer, *others = resolve_scorers(scoring).values()
    if others:
        raise ValueError(f"scoring must be the one metric that steers, got {scoring!r}.")
    data = check_data(X, y, {}, is_raw=True)
    return build_portfolio(data, declared, scorer, column_kinds, monotonic_cst)[0]


def build_portfolio(
    data: Data, task: str | None, scorer: Any, kinds: Any, monotonic_cst: Any
) -> tuple[dict[str, Any], Data]:
    """The spaces, and the data as it was read for all of them."""
    layout, target, data = read_new(data, task, kinds)
    assert target.task is not None
    y = np.asarray(data.y)
    loss = Loss.of(scorer) if target.task == "regressor" else Loss()
    if needed := loss.refusal(y):
        raise ValueError(
            f"scoring={scorer!r} needs {needed}, but y runs from {y.min():g} to {y.max():g}."
        )
    signs = signs_of(monotonic_cst, layout, y, target.task)
    shape = Shape(
        target.task,
        y,
        len(layout.used),
        is_sparse=layout.is_sparse,
        is_weighted="sample_weight" in data.params,
        loss=loss,
        signs=tuple(by_feature(signs, layout)) if signs else (),
    )
    features = Features(shape, layout, data.converted, apart=list(signs))
    origin = Origin(layout, shape.folds_per_second, target, shape.enough_to_score)
    spaces = {}
    for family in families(shape, features):
        if _suits(family.model, shape):
            pipeline = Pipeline([*family.steps, ("model", family.model)])
            if routing_enabled():
                _request_weights(pipeline)
            space = {f"model__{name}": values for name, values in family.space.items()}
            if (select := dict(family.steps).get("select")) is not None:
                space["select__percentile"] = [select.percentile * n for n in (0.25, 1, 4)]
            spaces[family.name] = PortfolioSpace(pipeline, space, origin)
    return spaces, data


def _suits(model: Any, shape: Shape) -> bool:
    if shape.is_multi_output and not tags_of(model).target_tags.multi_output:
        return False
    has_outputs_of_classes = (
        shape.is_multi_output and shape.classifies and not is_multilabel(shape.y)
    )
    if has_outputs_of_classes and isinstance(model, NetworkClassifier):
        return False
    if not shape.is_weighted:
        return True
    inner = getattr(model, "regressor", model)
    return fit_takes_weights(inner) and (hasattr(inner, "set_fit_request") or not routing_enabled())


def _request_weights(pipeline: Pipeline) -> None:
    """Under metadata routing, send weights to the model alone, as happens without it."""
    model = pipeline[-1]
    model = getattr(model, "regressor", model)
    trained = [model, *model.get_params().values()]
    for part in pipeline.get_params().values():
        if hasattr(part, "set_fit_request") and has_fit_parameter(part, "sample_weight"):
            part.set_fit_request(sample_weight=any(part is each for each in trained))
    if hasattr(pipeline[-1], "set_score_request"):
        pipeline[-1].set_score_request(sample_weight=True)
