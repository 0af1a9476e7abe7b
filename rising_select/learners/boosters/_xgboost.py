"""XGBoost: a live `Booster` on matrices that candidates share."""

import copy
import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import is_classifier

from rising_select._utils._digest import exact_digest
from rising_select.learners.boosters._base import BoostingLearner
from rising_select.learners.boosters._settings import XGBOOST
from rising_select.learners.boosters._tools import Params, fit_shell, given

_SAMPLING = ("subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode")


class XGBoostLearner(BoostingLearner):
    """Steps `XGBClassifier` and `XGBRegressor`."""

    library = "xgboost"
    class_names = ("XGBClassifier", "XGBRegressor")
    size_names = ("n_estimators",)
    safe = XGBOOST
    live_fit_params = frozenset({"sample_weight", "verbose"})

    @classmethod
    def _settings(cls, params: Params, fit_params: Params) -> Params:
        if given(fit_params, ["eval_set"]):
            return {}
        return dict.fromkeys(given(params, ["early_stopping_rounds"]))

    @classmethod
    def _sized(cls, estimator: Any, fit_params: Params, size: int) -> Any:
        model = super()._sized(estimator, fit_params, size)
        samples = any(share != 1 for share in given(model.get_params(), _SAMPLING).values())
        if samples and cls.supports(estimator) and cls.accepts_fit_params(estimator, fit_params):
            # Live boosters draw from one generator, and would disturb each other's samples.
            model.set_params(seed_per_iteration=True)
        return model

    def _start(self) -> None:
        import xgboost

        one_round = partial(self._sized, self.estimator, self.fold.fit_params, 1)
        self._shell = shell = fit_shell(one_round, self.fold, xgboost.core.XGBoostError)
        params = shell.get_xgb_params() | {"eval_metric": None}
        n_classes = shell.n_classes_ if is_classifier(shell) else 0
        self._objective = None
        if callable(shell.objective):
            self._objective = _native_objective(shell.objective)
            params["objective"] = _stand_in_objective(n_classes)
        if n_classes > 2:
            params["num_class"] = n_classes
        self._train, self._valid = self._matrices()
        self._booster = xgboost.Booster(params, [self._train])
        # Bins, sums, gradients and row indices, and a histogram for each node that is split.
        n_trees = n_classes if n_classes > 2 else 1
        per_row = 60 + 24 * n_trees + self._train.num_col()
        depth = 6 if params["max_depth"] is None else params["max_depth"] or 10
        n_nodes = min(2**depth, params["max_leaves"] or 1024)
        n_bins = 0 if params["tree_method"] == "exact" else len(self._train.get_quantile_cut()[1])
        self._working_bytes = per_row * self._train.num_row() + 16 * n_nodes * n_bins
        self._round_bytes = n_trees * (1000 + 120 * n_nodes)

    def _add_rounds(self, start: int, stop: int) -> None:
        import xgboost

        with xgboost.config_context(verbosity=self.estimator.verbosity):
            for iteration in range(start, stop):
                self._booster.update(self._train, iteration, fobj=self._objective)

    def predict_validation(self, method: str) -> Any:
        if not hasattr(self.estimator, method):
            return None
        # The booster remembers its sums for this matrix, and runs only the new trees.
        if self._shell.objective == "multi:softmax" and is_classifier(self._shell):
            margins = self._booster.predict(self._valid, output_margin=True)
            return margins.argmax(axis=1) if method == "predict" else softmax(margins, axis=1)
        outputs = self._booster.predict(self._valid)
        if not is_classifier(self._shell):
            return outputs
        if method == "predict":
            many = outputs.ndim == 2 and self._shell.n_classes_ != 2
            return outputs.argmax(axis=1) if many else (outputs > 0.5).astype(int)
        return outputs if outputs.ndim == 2 else np.column_stack((1.0 - outputs, outputs))

    def _model_at(self, size: int) -> Any:
        model = copy.deepcopy(self._shell)
        model.get_booster().load_model(_first_rounds(self._booster, size))
        model.n_estimators = size
        return model

    def _matrices(self) -> tuple[Any, Any]:
        import xgboost

        fold, params = self.fold, self.estimator.get_params()
        columns = given(params, ("missing", "enable_categorical", "feature_types"))
        training = columns | given(params, ["feature_weights"])
        training["weight"] = fold.fit_params.get("sample_weight")
        matrix = xgboost.DMatrix
        if params["tree_method"] != "exact":
            matrix, training["max_bin"] = xgboost.QuantileDMatrix, params["max_bin"] or 256
        train = fold.shared(
            ("xgboost", exact_digest(training)),
            lambda: matrix(fold.X, fold.y, nthread=params["n_jobs"], **training),
        )
        if fold.X_val is None:
            return train, None
        return train, fold.shared(
            ("xgboost validation", exact_digest(columns)),
            lambda: xgboost.DMatrix(fold.X_val, nthread=params["n_jobs"], **columns),
        )


def _first_rounds(booster: Any, size: int) -> bytearray:
    if size == booster.num_boosted_rounds():
        return booster.save_raw()
    if "c" not in (booster.feature_types or ()):
        return booster[:size].save_raw()
    # A slice forgets the categories' names, and would read other frames' codes as its own.
    whole, part = (json.loads(each.save_raw("json")) for each in (booster, booster[:size]))
    source, target = (each["learner"]["gradient_booster"]["model"] for each in (whole, part))
    target.update(given(source, ["cats"]))
    return bytearray(json.dumps(part, ensure_ascii=False).encode())


def _stand_in_objective(n_classes: int) -> str:
    """The built-in objective whose link XGBoost's estimators use with a custom one."""
    if n_classes == 0:
        return "reg:squarederror"
    return "multi:softprob" if n_classes > 2 else "binary:logistic"


def _native_objective(objective: Callable[..., Any]) -> Callable[..., Any]:
    def gradients(margins: np.ndarray, data: Any) -> Any:
        weight = data.get_weight()
        extra = {"sample_weight": weight} if weight.size else {}
        return objective(data.get_label(), margins, **extra)

    return gradients
