"""scikit-learn's GradientBoosting, whose `warm_start` would predict all old trees at each call."""

from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.utils import assert_all_finite

from rising_select._utils import _compat
from rising_select._utils._inspect import is_count, is_stock
from rising_select._utils._rows import encode
from rising_select.learners._base import Fold
from rising_select.learners.scikit_learn._arrays import class_codes, real_targets, weights
from rising_select.learners.scikit_learn._ensembles import CheckedEnsembleLearner


class GradientBoostingLearner(CheckedEnsembleLearner):
    """Keeps the raw predictions for the training and validation rows between units."""

    def __init__(self, estimator: Any, fold: Fold) -> None:
        self._patience = estimator.n_iter_no_change
        super().__init__(estimator, fold)
        self._raw_train: Any = None
        self._best_loss, self._best_size = np.inf, 0

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_raw_train": None}

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        return (
            is_stock(estimator, (GradientBoostingClassifier, GradientBoostingRegressor))
            and _compat.can_add_stages()
            and super().supports(estimator)
        )

    def step(self) -> None:
        super().step()
        if is_count(self._patience) and self._has_stalled():
            self.converged = True

    def _grow(self) -> None:
        model, fold, X = self.estimator, self.fold, self._arrays.X
        if not self._unit:
            super()._grow()
            fold.shared("finite validation rows", lambda: assert_all_finite(self._arrays.X_val))
            return
        if self._raw_train is None:
            self._raw_train = _compat.raw_predict(model, X)
        y = real_targets(fold).ravel() if fold.classes is None else class_codes(fold).astype(float)
        weight = weights(fold, float)
        weight = np.ones(len(y)) if weight is None else weight
        _compat.add_stages(model, X, y, weight, self._raw_train)

    def _raw_val(self) -> np.ndarray:
        model, X_val = self.estimator, self._arrays.X_val
        if self._total is None:
            self._total = _compat.raw_predict(model, X_val)
        else:
            for stage in model.estimators_[self._n_counted :]:
                for column, tree in enumerate(stage):
                    self._total[:, column] += model.learning_rate * tree.tree_.predict(X_val)[:, 0]
        self._n_counted = len(model.estimators_)
        return self._total[:, 0].copy() if self._total.shape[1] == 1 else self._total.copy()

    def predict_validation(self, method: str) -> Any:
        raw, classes = self._raw_val(), self.fold.classes
        if classes is None or method == "decision_function":
            return raw
        if method == "predict":
            return classes[(raw >= 0).astype(np.intp) if raw.ndim == 1 else raw.argmax(axis=1)]
        loss = _compat.loss_of(self.estimator)
        return loss.predict_proba(raw) if method == "predict_proba" else None

    def _has_stalled(self) -> bool:
        """The estimator's `n_iter_no_change` and `tol`, on the race's validation rows."""
        fold, model = self.fold, self.estimator
        if isinstance(fold.classes, np.ndarray):
            y = encode(fold.y_val, fold.classes).astype(float)
            known = y >= 0
        else:
            y = np.asarray(fold.y_val, dtype=float).ravel()
            known = np.isfinite(y)
        loss = _compat.loss_of(model)(y[known], self._raw_val()[known]) if known.any() else np.inf
        if loss < self._best_loss - model.tol:
            self._best_loss, self._best_size = loss, model.n_estimators
        return bool(model.n_estimators - self._best_size >= self._patience)
