"""An ensemble as a fitted estimator of scikit-learn's own."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Bunch

from rising_select._utils._clone import clone
from rising_select.training._targets import TargetStep


def vote(models: dict[str, Any], weights: list[float], *, y_is_column: bool) -> Any:
    """The weighted mean of fitted models. A clone of it trains them afresh."""
    first = next(iter(models.values()))
    if y_is_column and not is_classifier(first):
        models = {name: _flattened(model) for name, model in models.items()}
    named = [(_allowed(name), clone(model)) for name, model in models.items()]
    if is_classifier(first):
        voter = VotingClassifier(named, voting="soft", weights=weights)
        voter.le_ = LabelEncoder().fit(first.classes_)
        voter.classes_ = voter.le_.classes_
    else:
        voter = VotingRegressor(named, weights=weights)
    voter.estimators_ = list(models.values())
    voter.named_estimators_ = Bunch(**{_allowed(name): model for name, model in models.items()})
    if hasattr(first, "feature_names_in_"):
        voter.feature_names_in_ = first.feature_names_in_
    return voter


def _flattened(regressor: Any) -> Any:
    """It predicts a vector where the regressor gives a column, which a voter cannot average."""
    step = TargetStep.of(TransformedTargetRegressor())
    step.fit_targets(np.zeros(2))
    return step.wrap(regressor)


def _allowed(name: str) -> str:
    return f"{name}-model" if name in VotingClassifier([]).get_params() else name
