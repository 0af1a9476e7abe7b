"""What the fast paths of forests, bagging and gradient boosting share."""

from typing import Any

import numpy as np

from rising_select.learners._base import Fold
from rising_select.learners.generic._ensembles import EnsembleLearner
from rising_select.learners.scikit_learn._arrays import Arrays, arrays, class_codes


class CheckedEnsembleLearner(EnsembleLearner):
    """Trains on arrays that were checked once, and keeps a running total of its predictions."""

    form = "trees"

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        self._total: Any = None
        self._n_counted = 0

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_total": None, "_n_counted": 0}

    @classmethod
    def accepts_fit_params(cls, estimator: Any, fit_params: dict[str, Any]) -> bool:
        return fit_params.keys() <= {"sample_weight"}

    @property
    def _arrays(self) -> Arrays:
        return arrays(self.fold, self.estimator, self.form)

    @property
    def _encodes(self) -> bool:
        by_label = isinstance(getattr(self.estimator, "class_weight", None), dict | list)
        return isinstance(self.fold.classes, np.ndarray) and not by_label

    def _grow(self) -> None:
        y = class_codes(self.fold) if self._encodes else self.fold.y
        self.estimator.fit(self._arrays.X, y, **self.fold.fit_params)

    def _copy(self) -> Any:
        model = super()._copy()
        vars(model).update(self._arrays.names)
        if self._encodes:
            model.classes_ = self.fold.classes
        return model
