"""Probabilities for a classifier that has only scores."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from rising_select._utils._pipeline import SplitsRows
from rising_select.tables._inner_splits import inner_splits

_FOLDS = 3


class CalibratedClassifier(SplitsRows, MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """A logistic regression on a classifier's scores for rows that it did not train on.

    Unlike `CalibratedClassifierCV`, its inner folds can keep `groups` together and follow `times`.
    """

    def __init__(self, estimator: Any, *, random_state: Any = None) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, times: Any = None
    ) -> Self:
        """Train on all rows, and calibrate on the inner folds."""
        X, y = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        weights = None if sample_weight is None else np.asarray(sample_weight)
        check_consistent_length(y, weights, groups, times)

        def fitted(estimator: Any, X: Any, rows: np.ndarray) -> Any:
            given = None if weights is None else weights[rows]
            return clone(estimator).fit(X[rows], codes[rows], sample_weight=given)

        rows = np.arange(len(y))
        self.estimator_ = fitted(self.estimator, X, rows)
        scores = np.full((len(y), self._scores(self.estimator_, X[:1]).shape[1]), np.nan)
        options = {"groups": groups, "times": times, "random_state": self.random_state}
        n_folds = _FOLDS if times is None else 2
        for train, held in inner_splits(len(y), n_folds, classes=codes, **options):
            if len(np.unique(codes[train])) == len(self.classes_):
                scores[held] = self._scores(fitted(self.estimator, X, train), X[held])
        scored = rows[~np.isnan(scores[:, 0])]
        if len(np.unique(codes[scored])) < len(self.classes_):  # A class is too rare to hold out.
            scores, scored = self._scores(self.estimator_, X), rows
        self.calibrator_ = fitted(LogisticRegression(max_iter=300), scores, scored)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The chance of each class."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        return self.calibrator_.predict_proba(self._scores(self.estimator_, X))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    @staticmethod
    def _scores(estimator: Any, X: Any) -> np.ndarray:
        return estimator.decision_function(X).reshape(X.shape[0], -1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
