"""Forests and bagging, whose prediction is the mean of their members' votes."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.ensemble import BaggingClassifier, BaggingRegressor

from rising_select._utils import _compat
from rising_select._utils._inspect import is_stock, may_write_input
from rising_select._utils._rows import encode
from rising_select.learners._base import Fold, Profile, Sizing
from rising_select.learners.generic._ensembles import FORESTS, EnsembleLearner
from rising_select.learners.scikit_learn._ensembles import CheckedEnsembleLearner

#: Under a time budget, it has converged when all further members would take less than this share
#: off its squared error. That is judged from no fewer than `FEWEST_MEMBERS`.
FLAT_GAIN = 0.005
FEWEST_MEMBERS = 30


class ForestLearner(CheckedEnsembleLearner):
    """Scores only the members that are new since the last unit."""

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        self._squares = 0.0

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        return is_stock(estimator, FORESTS) and super().supports(estimator)

    @classmethod
    def declare(cls, estimator: Any, sizing: Sizing, fit_params: dict[str, Any]) -> Profile:
        is_bulky = isinstance(estimator, FORESTS) and not estimator.oob_score
        return replace(super().declare(estimator, sizing, fit_params), _is_bulky=is_bulky)

    def __getstate__(self) -> dict[str, Any]:
        has_forgotten = None in getattr(self.estimator, "estimators_", ())
        return dict(vars(self)) if has_forgotten else super().__getstate__()

    def step(self) -> None:
        super().step()
        timed = self.fold.sizing.time_budget is not None and self.fold.X_val is not None
        if timed and self.estimator.n_estimators >= FEWEST_MEMBERS and not self.converged:
            self.converged = not isinstance(self.fold.classes, list) and self._is_flat()
        if self.fold._is_only_scored and not isinstance(self.fold.classes, list):
            self._mean_vote()
            self.estimator.estimators_ = [None] * self._n_counted  # `fit` only counts them.

    def _grow(self) -> None:
        model = self.estimator
        if not self._unit or not isinstance(model, FORESTS):
            return super()._grow()
        # The first unit has checked the settings and the labels.
        is_plain = self._encodes and model.class_weight is None
        labels = _compat.labels_trusted(model, model.n_classes_) if is_plain else nullcontext()
        with config_context(skip_parameter_validation=True), labels:
            return super()._grow()

    def _is_flat(self) -> bool:
        """The mean of n votes errs by their variance over n more than that of endless votes."""
        fold, size, mean = self.fold, self.estimator.n_estimators, self._mean_vote()
        if fold.classes is None:
            truth = np.asarray(fold.y_val, dtype=float).reshape(mean.shape)
        else:
            codes = fold.shared(
                "codes of y_val", lambda: encode(fold.y_val, np.array(fold.classes))
            )
            truth = codes[:, None] == np.arange(len(fold.classes))
        variance = self._squares / size - np.vdot(mean, mean)
        gain = variance * (1 / size - 1 / self._sizes[-1])
        return bool(gain <= FLAT_GAIN * np.sum((mean - truth) ** 2))

    def _mean_vote(self) -> np.ndarray:
        size = len(self.estimator.estimators_)
        for member in range(self._n_counted, size):
            vote = self._vote(member)
            if not member:
                self._total, self._squares = np.zeros(vote.shape, np.result_type(vote, 1.0)), 0.0
            self._total += vote
            if self.fold.sizing.time_budget is not None:
                self._squares += float(np.vdot(vote, vote))
        self._n_counted = size
        return self._total / size

    def predict_validation(self, method: str) -> Any:
        classes = self.fold.classes
        if isinstance(classes, list) or method not in ("predict", "predict_proba"):
            return None
        mean = self._mean_vote()
        return mean if classes is None or method != "predict" else classes[mean.argmax(axis=1)]

    def _vote(self, member: int) -> np.ndarray:
        tree = self.estimator.estimators_[member]
        predict = tree.predict if self.fold.classes is None else tree.predict_proba
        return predict(self._arrays.X_val, check_input=False)


class BaggingLearner(ForestLearner):
    form = "as given"

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        stock = is_stock(estimator, (BaggingClassifier, BaggingRegressor))
        in_place = may_write_input(estimator)
        return stock and not in_place and EnsembleLearner.supports(estimator)

    def _vote(self, member: int) -> np.ndarray:
        model = self.estimator.estimators_[member]
        X = self._arrays.X_val[:, self.estimator.estimators_features_[member]]
        if self.fold.classes is None:
            return model.predict(X)
        vote = np.zeros((X.shape[0], len(self.fold.classes)))
        if hasattr(model, "predict_proba"):
            vote[:, model.classes_] = model.predict_proba(X)
        else:
            vote[np.arange(len(vote)), model.predict(X)] = 1
        return vote
