"""Noticing a refit that blew up, which no validation score would show."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from rising_select._utils._rows import encode, take
from rising_select.learners._base import Fold

_ROWS = 200
_RULED_OUT = 1e-12  # a probability that only an overshooting Newton step gives to a training label
_MOST_SHARE = 0.02


def check_not_diverged(model: Any, fold: Fold) -> None:
    """Raise if a LightGBM classifier is sure of a wrong class on many of its training rows."""
    if not is_classifier(model) or callable(model.objective) or len(model.classes_) < 2:
        return
    # A row without weight may be ruled out by right.
    weights = fold.fit_params.get("sample_weight")
    if isinstance(model.class_weight, dict) and not all(model.class_weight.values()):
        return
    y = np.ravel(fold.y)
    rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    rows = np.random.default_rng(0).permutation(rows)[:_ROWS]
    proba = model.predict_proba(take(fold.X, rows))
    of_label = proba[np.arange(len(rows)), encode(y[rows], model.classes_)]
    if (share := np.mean(of_label < _RULED_OUT)) > _MOST_SHARE:
        raise FloatingPointError(
            f"training diverged, and rules out the label of {share:.0%} of its own rows; "
            "raise reg_lambda or lower learning_rate"
        )
