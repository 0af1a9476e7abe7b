"""The portfolio's ensembles. They read and encode a table once for all their members."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn import get_config
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.utils import Bunch, Tags
from sklearn.utils.validation import check_is_fitted

from rising_select._utils._clone import clone
from rising_select._utils._pipeline import unwrap
from rising_select.models._serving import responses

#: Added to each chance, so that no member can rule a class out.
_LEAST_CHANCE = 1e-3


def logs_of(chances: np.ndarray) -> np.ndarray:
    return np.log(np.add(chances, _LEAST_CHANCE, dtype=float))


def pooled(members: Iterable[np.ndarray], weights: Any, sharpness: float, offsets: Any) -> Any:
    """From each member's chances, which are taken one at a time."""
    logs = sum(weight * logs_of(each) for each, weight in zip(members, weights, strict=True))
    return softmax(sharpness * logs / np.sum(weights) + offsets, axis=1)


class _Pool:
    estimators: Any
    weights: Any
    n_jobs, verbose = None, False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the members afresh. Their weights and the calibration stay as they are."""
        fitted = {}
        for name, member in self.estimators:
            prefix = "" if get_config()["enable_metadata_routing"] else unwrap(member).prefix
            params = {} if sample_weight is None else {f"{prefix}sample_weight": sample_weight}
            fitted[name] = clone(member).fit(X, y, **params)
        return self._holding(fitted)

    def _holding(self, fitted: dict[str, Any]) -> Self:
        self.estimators_, self.named_estimators_ = list(fitted.values()), Bunch(**fitted)
        if hasattr(self.estimators_[0], "feature_names_in_"):
            self.feature_names_in_ = self.estimators_[0].feature_names_in_
        return self

    def _of_members(self, X: Any, method: str) -> list[np.ndarray]:
        """A member that is a bag of folds is taken apart, so that each fold can share its steps."""
        check_is_fitted(self)
        bags = [each.estimators_ if _is_bag(each) else [each] for each in self.estimators_]
        owners = [place for place, bag in enumerate(bags) for _ in bag]
        sums: list[dict[Any, np.ndarray]] = [{} for _ in bags]
        for at, rows, values in responses([each for bag in bags for each in bag], X, method):
            by_start = sums[owners[at]]
            by_start[rows.start] = np.add(by_start.get(rows.start, 0.0), values, dtype=float)
        return [np.vstack([*s.values()]) / len(bag) for s, bag in zip(sums, bags, strict=True)]

    def _shares(self) -> np.ndarray:
        weights = np.ones(len(self.estimators_)) if self.weights is None else self.weights
        return np.divide(weights, np.sum(weights))

    def _mean(self, members: list[np.ndarray]) -> Any:
        return sum(share * each for share, each in zip(self._shares(), members, strict=True))


def _is_bag(model: Any) -> Any:
    if type(model) is PooledRegressor:
        return model.weights is None and np.all(model.factor == 1) and np.all(model.offset == 0)
    return type(model) is PooledClassifier and model.weights is model.sharpness is None


class PooledClassifier(_Pool, VotingClassifier):
    """A weighted mean of probabilities, which is geometric and calibrated if it has a `sharpness`.

    Parameters
    ----------
    estimators, weights
        As in `VotingClassifier`.
    sharpness : float, optional
        Multiplies the mean logarithm.
    offsets : float or array, default=0.0
        Added to that, for each class.
    favour : float or array, default=1.0
        `predict` multiplies each class's probability by this, for metrics that prize rare ones.
    is_multilabel : bool, default=False
        Whether each row has a 0 or 1 for several labels, each of which gets a probability.
    """

    voting, flatten_transform = "soft", True

    def __init__(
        self,
        estimators: Any,
        *,
        weights: Any = None,
        sharpness: float | None = None,
        offsets: Any = 0.0,
        favour: Any = 1.0,
        is_multilabel: bool = False,
    ) -> None:
        self.estimators = estimators
        self.weights = weights
        self.sharpness = sharpness
        self.offsets = offsets
        self.favour = favour
        self.is_multilabel = is_multilabel

    def _holding(self, fitted: dict[str, Any]) -> Self:
        classes = next(iter(fitted.values())).classes_
        self.classes_ = [np.arange(2)] * len(classes) if self.is_multilabel else classes
        return super()._holding(fitted)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The chance of each class."""
        members = self._of_members(X, "predict_proba")
        if self.sharpness is None:
            return self._mean(members)
        return pooled(members, self._shares(), self.sharpness, self.offsets)

    def predict(self, X: Any) -> np.ndarray:
        """The class with the largest probability times `favour`."""
        chances = self.predict_proba(X)
        if self.is_multilabel:
            return (chances > 0.5).astype(int)
        return self.classes_[(chances * self.favour).argmax(axis=1)]


class PooledRegressor(_Pool, VotingRegressor):
    """A weighted mean of predictions, for one output or several.

    Parameters
    ----------
    estimators, weights
        As in `VotingRegressor`.
    factor, offset : float or array, default=1.0 and 0.0
        The mean is multiplied by the one, and the other is added. They suit it to a quantile, or to
        percentage errors.
    """

    def __init__(
        self, estimators: Any, *, weights: Any = None, factor: Any = 1.0, offset: Any = 0.0
    ) -> None:
        self.estimators = estimators
        self.weights = weights
        self.factor = factor
        self.offset = offset

    def predict(self, X: Any) -> np.ndarray:
        """A value for each row, or for each row and output."""
        values = self.factor * self._mean(self._of_members(X, "predict")) + self.offset
        return values[:, 0] if values.shape[1] == 1 else values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
