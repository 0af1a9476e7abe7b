"""An ensemble as a fitted voting estimator."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Bunch

from rising_select._utils._clone import clone
from rising_select.models._pooled import PooledClassifier
from rising_select.training._targets import TargetStep


def vote(models: dict[str, Any], weights: Any, *, y_is_column: bool, **options: Any) -> Any:
    """The weighted mean of fitted models. A clone of it trains them afresh.

    With `options` it is a `PooledClassifier`, which takes them.
    """
    first = next(iter(models.values()))
    if y_is_column and not is_classifier(first):
        models = {name: _flattened(model) for name, model in models.items()}
    named = [(_allowed(name), _unfitted(model)) for name, model in models.items()]
    if is_classifier(first):
        kind = PooledClassifier if options else partial(VotingClassifier, voting="soft")
        voter = kind(named, weights=weights, **options)
        voter.le_ = LabelEncoder().fit(first.classes_)
        voter.classes_ = voter.le_.classes_
    else:
        voter = VotingRegressor(named, weights=weights)
    voter.estimators_ = list(models.values())
    voter.named_estimators_ = Bunch(**{_allowed(name): model for name, model in models.items()})
    if hasattr(first, "feature_names_in_"):
        voter.feature_names_in_ = first.feature_names_in_
    return voter


def _unfitted(model: Any) -> Any:
    """A bag's parameters are clones already."""
    if type(model) in (VotingClassifier, VotingRegressor):
        return type(model)(**model.get_params(deep=False))
    return clone(model)


def _flattened(regressor: Any) -> Any:
    """It predicts a vector where the regressor gives a column, which a voter cannot average."""
    step = TargetStep.of(TransformedTargetRegressor())
    step.fit_targets(np.zeros(2))
    return step.wrap(regressor)


def _allowed(name: str) -> str:
    return f"{name}-model" if name in VotingClassifier([]).get_params() else name
