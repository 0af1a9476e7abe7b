"""The models of 0.1.0's portfolio."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from rising_select._utils._inspect import tags_of
from rising_select.estimators.inputs._candidates import Named
from rising_select.estimators.inputs._data import Data
from rising_select.estimators.inputs._routing import fit_takes_weights, routing_enabled
from rising_select.estimators.inputs._task import task_of_labels
from rising_select.estimators.portfolio._families import installed
from rising_select.estimators.portfolio._portfolio import request_weights
from rising_select.estimators.portfolio.released._preprocessing import Preprocessing


@dataclass(frozen=True)
class _Target:
    task: str
    values: np.ndarray

    @property
    def classify(self) -> bool:
        return self.task == "classifier"

    def pick(self, module: Any, stem: str, **settings: Any) -> Any:
        return getattr(module, stem + self.task.title())(**settings)

    @property
    def suits_xgboost(self) -> bool:
        """XGBoost takes no labels but 0, 1, 2, ..."""
        if not self.classify:
            return True
        classes = np.unique(self.values)
        return classes.dtype.kind in "iu" and np.array_equal(classes, np.arange(len(classes)))

    @property
    def encoder_type(self) -> str | None:
        """How categories can be encoded by the target: it takes enough rows for inner folds."""
        if self.values.ndim > 1 or len(self.values) < 200:
            return None
        if not self.classify:
            return "continuous"
        counts = np.unique(self.values, return_counts=True)[1]
        return "binary" if len(counts) == 2 and counts.min() >= 20 else None


def released_portfolio(data: Data, task: str | None) -> Named:
    """Pipelines from the raw table to a model, those most likely to win quickly first."""
    if data.y is None:
        raise ValueError(
            "The built-in portfolio requires y to be passed, but the target y is None. Give "
            "estimators for an unsupervised task."
        )
    y = np.asarray(data.y)
    target = _Target(task or task_of_labels(data.y), y)
    preprocessing = Preprocessing(data.X, encode_by_target=target.encoder_type)
    models = [
        *((name, preprocessing.for_trees(), model) for name, model in _trees(target).items()),
        *((name, preprocessing.for_scaled(), model) for name, model in _scaled(target).items()),
    ]
    named = [
        (name, Pipeline([*steps, ("model", model)]))
        for name, steps, model in models
        if _suits(model, data, y, preprocessing.sparse)
    ]
    if routing_enabled():
        for _, pipeline in named:
            request_weights(pipeline)
    return named


def _trees(target: _Target) -> dict[str, Any]:
    models = {}
    small = len(target.values) < 2000
    leaf = 5 if small else 20
    if lightgbm := installed("lightgbm"):
        for name, leaves, rate, columns in [
            ("lightgbm", 31, 0.1, 0.7),
            ("lightgbm-shallow", 8, 0.1, 0.5),
            ("lightgbm-deep", 127, 0.05, 0.6),
        ]:
            models[name] = target.pick(
                lightgbm,
                "LGBM",
                n_estimators=1000,
                num_leaves=leaves,
                learning_rate=rate,
                colsample_bytree=columns,
                min_child_samples=leaf,
                reg_lambda=1.0,
                verbose=-1,
            )
    models["extra-trees"] = target.pick(ensemble, "ExtraTrees", n_estimators=300, max_features=0.5)
    models["hist-boosting"] = target.pick(
        ensemble, "HistGradientBoosting", max_iter=500, max_features=0.5, min_samples_leaf=leaf
    )
    if target.suits_xgboost and (xgboost := installed("xgboost")):
        models["xgboost"] = target.pick(
            xgboost, "XGB", n_estimators=1000, max_depth=5, learning_rate=0.1, colsample_bytree=0.7
        )
    if catboost := installed("catboost"):
        models["catboost"] = target.pick(
            catboost,
            "CatBoost",
            iterations=1000,
            learning_rate=0.1,
            verbose=0,
            allow_writing_files=False,
        )
    models["random-forest"] = target.pick(ensemble, "RandomForest", n_estimators=300)
    return models


def _scaled(target: _Target) -> dict[str, Any]:
    mlp = target.pick(neural_network, "MLP", hidden_layer_sizes=(256, 128), alpha=1e-3)
    if target.classify:
        return {"mlp": mlp, "linear": linear_model.LogisticRegression(max_iter=200)}
    return {
        "mlp": TransformedTargetRegressor(mlp, transformer=StandardScaler()),
        "linear": linear_model.Ridge(),
    }


def _suits(model: Any, data: Data, y: np.ndarray, sparse: bool) -> bool:
    tags = tags_of(model)
    if y.ndim > 1 and y.shape[1] > 1 and not tags.target_tags.multi_output:
        return False
    if sparse and not tags.input_tags.sparse:
        return False
    if "sample_weight" not in data.params:
        return True
    inner = getattr(model, "regressor", model)
    return fit_takes_weights(inner) and (hasattr(inner, "set_fit_request") or not routing_enabled())
