"""An ensemble as a fitted estimator: scikit-learn's for the user's candidates, and else ours."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor, VotingClassifier, VotingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Bunch

from rising_select._utils._clone import clone
from rising_select._utils._rows import count_columns
from rising_select.models._pooled import PooledClassifier, PooledRegressor
from rising_select.training._targets import TargetStep

_MEANS = VotingClassifier, VotingRegressor, PooledClassifier, PooledRegressor


def vote(models: dict[str, Any], weights: Any, y: Any, *, is_ours: bool, **options: Any) -> Any:
    """The weighted mean of fitted models. A clone of it trains them afresh.

    If it `is_ours`, it is one of `models/_pooled.py`, which takes the `options`.
    """
    models = {_allowed(name): model for name, model in models.items()}
    first, n_outputs = next(iter(models.values())), count_columns(y)
    if np.ndim(y) == 2 and n_outputs == 1 and not is_classifier(first) and not is_ours:
        models = {name: _flattened(model) for name, model in models.items()}
    named = [(name, _unfitted(model)) for name, model in models.items()]
    if is_ours and is_classifier(first):
        voter = PooledClassifier(named, weights=weights, is_multilabel=n_outputs > 1, **options)
        return voter._holding(models)
    if is_ours:
        return PooledRegressor(named, weights=weights, **options)._holding(models)
    if is_classifier(first):
        voter = VotingClassifier(named, voting="soft", weights=weights)
        voter.le_ = LabelEncoder().fit(first.classes_)
        voter.classes_ = voter.le_.classes_
    elif n_outputs == 1:
        voter = VotingRegressor(named, weights=weights)
    else:
        voter = _stacked(named, np.ones(len(named)) if weights is None else weights, n_outputs)
    voter.estimators_, voter.named_estimators_ = list(models.values()), Bunch(**models)
    if hasattr(first, "feature_names_in_"):
        voter.feature_names_in_ = first.feature_names_in_
    return voter


def _stacked(named: list[tuple[str, Any]], weights: Any, n_outputs: int) -> Any:
    """A VotingRegressor cannot average several outputs, but a linear last step can."""
    voter, last = StackingRegressor(named), LinearRegression()
    last.coef_ = np.kron(np.divide(weights, np.sum(weights)), np.eye(n_outputs))
    last.intercept_, last.n_features_in_ = 0.0, last.coef_.shape[1]
    voter.final_estimator_, voter.stack_method_ = last, ["predict"] * len(named)
    return voter


def _unfitted(model: Any) -> Any:
    """A bag's parameters are clones already."""
    return type(model)(**model.get_params(deep=False)) if type(model) in _MEANS else clone(model)


def _flattened(regressor: Any) -> Any:
    """It predicts a vector where the regressor gives a column, which a voter cannot average."""
    step = TargetStep.of(TransformedTargetRegressor())
    step.fit_targets(np.zeros(2))
    return step.wrap(regressor)


def _allowed(name: str) -> str:
    kinds = (*_MEANS, StackingRegressor)
    return f"{name}-model" if any(name in kind([]).get_params() for kind in kinds) else name
