"""An ensemble of classifiers that multiplies their probabilities, where a vote would add them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import VotingClassifier
from sklearn.utils.validation import check_is_fitted

#: Added to each chance, so that no member can rule a class out.
_LEAST_CHANCE = 1e-3


def logs_of(chances: np.ndarray) -> np.ndarray:
    return np.log(np.add(chances, _LEAST_CHANCE, dtype=float))


def pooled(members: Iterable[np.ndarray], weights: Any, sharpness: float, offsets: Any) -> Any:
    """From each member's chances, which are taken one at a time."""
    logs = sum(weight * logs_of(each) for each, weight in zip(members, weights, strict=True))
    return softmax(sharpness * logs / np.sum(weights) + offsets, axis=1)


class PooledClassifier(VotingClassifier):
    """A weighted geometric mean of probabilities, calibrated. `fit` trains only the members.

    Parameters
    ----------
    estimators, weights
        As in `VotingClassifier`.
    sharpness : float, default=1.0
        Multiplies the mean logarithm.
    offsets : float or array, default=0.0
        Added to that, for each class.
    favour : float or array, default=1.0
        `predict` multiplies each class's probability by this, for metrics that prize rare ones.
    """

    voting, n_jobs, flatten_transform, verbose = "soft", None, True, False

    def __init__(
        self,
        estimators: Any,
        *,
        weights: Any = None,
        sharpness: float = 1.0,
        offsets: Any = 0.0,
        favour: Any = 1.0,
    ) -> None:
        self.estimators = estimators
        self.weights = weights
        self.sharpness = sharpness
        self.offsets = offsets
        self.favour = favour

    def predict_proba(self, X: Any) -> np.ndarray:
        """The chance of each class."""
        check_is_fitted(self)
        members = (each.predict_proba(X) for each in self.estimators_)
        weights = np.ones(len(self.estimators_)) if self.weights is None else self.weights
        return pooled(members, weights, self.sharpness, self.offsets)

    def predict(self, X: Any) -> np.ndarray:
        """The class with the largest probability times `favour`."""
        best = (self.predict_proba(X) * self.favour).argmax(axis=1)
        return self.classes_[best]
