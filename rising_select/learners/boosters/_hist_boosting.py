"""scikit-learn's histogram gradient boosting."""

import copy
from typing import Any

from rising_select._utils._digest import exact_digest
from rising_select.learners.boosters import _hist_boosting_internals as internals
from rising_select.learners.boosters._base import BoostingLearner
from rising_select.learners.boosters._tools import Params, given
from rising_select.learners.scikit_learn._settings import is_safe


class HistBoostingLearner(BoostingLearner):
    """Steps `HistGradientBoostingClassifier` and `HistGradientBoostingRegressor`."""

    library = "sklearn.ensemble"
    class_names = ("HistGradientBoostingClassifier", "HistGradientBoostingRegressor")
    size_names = ("max_iter",)

    @classmethod
    def is_safe(cls, estimator: Any, params: Params) -> bool:
        return is_safe(estimator) and internals.work_as_expected()

    @classmethod
    def _settings(cls, params: Params, fit_params: Params) -> Params:
        # Without rows of its own to stop by, early stopping would take a second holdout.
        if "early_stopping" in params and not given(fit_params, ["X_val"]):
            return {"early_stopping": False}
        return {}

    def _start(self) -> None:
        fold = self.fold
        model = self._sized(self.estimator, fold.fit_params, 1).set_params(verbose=0)
        weight = fold.fit_params.get("sample_weight")
        key = exact_digest(internals.binning_key(model, fold.sizing.n_rows, weight))
        bins = fold.shared(
            ("hist boosting", key),
            lambda: internals.Bins(model, fold.X, fold.y, weight, fold.X_val),
        )
        self._live = internals.LiveModel(model, bins, fold.y, weight)
        n_trees, n_rows = fold.sizing.n_outputs, len(bins.train)
        self._working_bytes = (16 + 16 * n_trees) * n_rows + bins.train.nbytes
        n_leaves = model.max_leaf_nodes or n_rows // model.min_samples_leaf
        self._round_bytes = n_trees * (1000 + 112 * n_leaves)

    def _add_rounds(self, start: int, stop: int) -> None:
        self._live.grow(stop)

    def predict_validation(self, method: str) -> Any:
        return self._live.predict_val(method) if hasattr(self.estimator, method) else None

    def _model_at(self, size: int) -> Any:
        shown = self._sized(self.estimator, self.fold.fit_params, size)
        return copy.deepcopy(self._live.prefix(size)).set_params(**shown.get_params(deep=False))
