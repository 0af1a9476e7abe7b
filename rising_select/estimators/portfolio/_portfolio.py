"""The spaces that race when the user gives no candidates."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from rising_select._utils._checks import check_choice
from rising_select._utils._inspect import tags_of
from rising_select.estimators._space import Origin, PortfolioSpace
from rising_select.estimators.inputs._data import Data, check_data
from rising_select.estimators.inputs._routing import fit_takes_weights, routing_enabled
from rising_select.estimators.inputs._task import DECLARED
from rising_select.estimators.portfolio._families import families
from rising_select.estimators.portfolio._features import (
    NumberFeatures,
    SparseFeatures,
    TableFeatures,
)
from rising_select.estimators.portfolio._reading import read_new
from rising_select.estimators.portfolio._shape import Shape


def make_portfolio(
    X: Any, y: Any, *, task: str = "auto", column_kinds: Any = None
) -> dict[str, Any]:
    """The candidates that `RisingModelSelector()` would race on this table, to read or edit.

    Parameters
    ----------
    X, y
        As `fit` takes them. Nothing is trained.
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" goes by `X` and `y`, where a selector also goes by its `scoring`.
    column_kinds : dict, optional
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
    declared = DECLARED[check_choice("task", task, DECLARED)]
    return build_portfolio(check_data(X, y, {}, is_raw=True), declared, column_kinds)[0]


def build_portfolio(data: Data, task: str | None, kinds: Any) -> tuple[dict[str, Any], Data]:
    """The spaces, and the data as it was read for all of them."""
    layout, target, data = read_new(data, task, kinds)
    assert target.task is not None
    is_weighted = "sample_weight" in data.params
    shape = Shape(target.task, np.asarray(data.y), len(layout.used), layout.is_sparse, is_weighted)
    if layout.is_sparse:
        features: NumberFeatures = SparseFeatures(shape, layout, data.converted)
    elif layout.of_kind("date", "duration", "category", "text"):
        features = TableFeatures(shape, layout, data.converted)
    else:
        features = NumberFeatures(shape, layout, data.converted)
    origin = Origin(layout, shape.folds_per_second, target)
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
