"""The portfolio's models: a strong first setting for each, and the space around it."""

import importlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import loguniform, uniform
from sklearn import ensemble, feature_selection, linear_model, neural_network, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from rising_select.estimators.portfolio._features import NumberFeatures, Steps
from rising_select.estimators.portfolio._shape import Shape
from rising_select.models._calibrated import CalibratedClassifier

Space = dict[str, Any]
#: A booster grows a tree for each class in each round. Beyond so many, it gets nowhere in time.
_MOST_CLASSES_TO_BOOST = 100
#: A kernel method takes time as the square of the rows.
_MOST_KERNEL_ROWS = 5000
_FOREST_BYTES = 2**27


class Family(NamedTuple):
    name: str
    steps: Steps
    model: Any
    #: By parameter of the model.
    space: Space


def families(shape: Shape, features: NumberFeatures) -> list[Family]:
    """Those most likely to win quickly first."""
    trees, scaled = features.for_trees(), features.for_network()
    plain = [Family("linear", features.for_linear(), *_linear(shape))]
    if shape.is_wide:
        trees = scaled = [*scaled, *_selection(shape)]
        plain.append(Family("linear-selected", scaled, *_linear(shape)))
    plain.append(Family("mlp", scaled, *_network(shape)))
    boosters = (
        [] if shape.n_trees > _MOST_CLASSES_TO_BOOST else [*_boosters(shape, features, trees)]
    )
    rest = [Family("extra-trees", trees, *_forest(shape))]
    if (
        100 <= shape.n_rows <= _MOST_KERNEL_ROWS
        and shape.class_sizes.min(initial=99) >= 15
        and shape.n_trees <= 30
    ):
        rest.append(Family("kernel", scaled, *_kernel(shape)))
    n_first = 0 if shape.is_sparse else 1 if shape.is_wide else 3 if shape.n_trees == 1 else 2
    found = [*boosters[:n_first], *plain, *boosters[n_first:], *rest]
    if not shape.has_odd_scale:
        return found
    return [Family(*each[:2], *_on_scaled_targets(each.model, each.space, shape)) for each in found]


def _selection(shape: Shape) -> Steps:
    test = feature_selection.f_classif if shape.classifies else feature_selection.f_regression
    percentile = 100 * shape.n_selected / shape.n_columns
    return [
        ("varying", feature_selection.VarianceThreshold()),
        ("select", feature_selection.SelectPercentile(test, percentile=percentile)),
    ]


def _boosters(shape: Shape, features: NumberFeatures, trees: Steps) -> Iterator[Family]:
    if lightgbm := _installed("lightgbm"):
        yield Family("lightgbm", trees, *_lightgbm(lightgbm, shape))
        views = {"indicators": features.with_indicators, "pairs": features.with_pairs}
        for name, view in views.items():
            if not shape.is_wide and (steps := view()):
                yield Family(f"lightgbm-{name}", steps, *_lightgbm(lightgbm, shape))
        yield Family("lightgbm-random", trees, *_lightgbm(lightgbm, shape, random_cuts=True))
    else:
        if not shape.is_sparse:
            yield Family("hist-boosting", trees, *_hist_boosting(shape))
        if not shape.is_wide and (steps := features.with_pairs()):
            yield Family("hist-boosting-pairs", steps, *_hist_boosting(shape))
        labels = np.unique(shape.y)  # XGBoost takes none but 0, 1, 2, ...
        is_numbered = labels.dtype.kind in "iu" and np.array_equal(labels, range(len(labels)))
        if (is_numbered or not shape.classifies) and (xgboost := _installed("xgboost")):
            yield Family("xgboost", trees, *_xgboost(xgboost, shape))
    if shape.n_trees <= 8 and not shape.is_sparse and (catboost := _installed("catboost")):
        yield Family("catboost", trees, *_catboost(catboost, shape))
    if lightgbm and shape.is_wide and not shape.is_large:
        yield Family("lightgbm-all", features.for_trees(), *_lightgbm(lightgbm, shape))


def _rate(shape: Shape) -> float:
    """Small steps where rounds are cheap."""
    return round(float(np.clip(0.05 * (shape.work / 10_000) ** 0.25, 0.03, 0.15)), 3)


def _rates(shape: Shape) -> Any:
    return loguniform(_rate(shape) / 3, _rate(shape) * 2)


def _rounds(shape: Shape) -> int:
    return int(np.clip(round(shape.n_rows / 5, -2), 500, 2000))


def _lightgbm(module: Any, shape: Shape, *, random_cuts: bool = False) -> tuple[Any, Space]:
    leaves = [4, 8, 16, 31, 63, 127, 255]
    model = _make(
        module,
        "LGBM",
        shape,
        n_estimators=_rounds(shape),
        learning_rate=_rate(shape) * (2 if random_cuts else 1),
        num_leaves=16 if shape.n_rows < 3000 else 31,
        min_child_samples=10 if shape.n_rows >= 1000 else 5 if shape.n_rows >= 100 else 1,
        colsample_bytree=0.8 if random_cuts or shape.n_columns < 5 else 0.5,
        subsample=0.8 if shape.n_rows >= 100 else 1.0,
        subsample_freq=1,
        reg_lambda=1.0,
        extra_trees=random_cuts,
        max_bin=63 if shape.n_columns > 100 else 255,
        feature_pre_filter=False,  # so that all leaf sizes share one binning
        force_row_wise=not shape.is_large,  # quicker, but each candidate holds its own bins
        verbose=-1,
    )
    return model, {
        "learning_rate": _rates(shape),
        "num_leaves": [each for each in leaves if each <= max(shape.n_rows / 30, 31)],
        "min_child_samples": [1, 2, 5, 10, 20, 40, 80],
        "colsample_bytree": uniform(0.2, 0.8),
        "subsample": uniform(0.6, 0.4),
        "reg_lambda": loguniform(0.03, 30),
    }


def _hist_boosting(shape: Shape) -> tuple[Any, Space]:
    model = _make(
        ensemble,
        "HistGradientBoosting",
        shape,
        max_iter=_rounds(shape),
        learning_rate=_rate(shape),
        max_leaf_nodes=16 if shape.n_rows < 3000 else 31,
        min_samples_leaf=10 if shape.n_rows >= 100 else 2,
        max_features=0.5,
        l2_regularization=1.0,
    )
    return model, {
        "learning_rate": _rates(shape),
        "max_leaf_nodes": [4, 8, 16, 31, 63, 127],
        "min_samples_leaf": [2, 5, 10, 20, 40, 80],
        "max_features": uniform(0.2, 0.8),
        "l2_regularization": loguniform(0.03, 30),
    }


def _xgboost(module: Any, shape: Shape) -> tuple[Any, Space]:
    settings = {"max_depth": 6, "colsample_bytree": 0.6, "subsample": 0.8, "reg_lambda": 1.0}
    model = _make(
        module, "XGB", shape, n_estimators=_rounds(shape), learning_rate=_rate(shape), **settings
    )
    return model, {
        "learning_rate": _rates(shape),
        "max_depth": range(3, 11),
        "colsample_bytree": uniform(0.2, 0.8),
        "reg_lambda": loguniform(0.03, 30),
    }


def _catboost(module: Any, shape: Shape) -> tuple[Any, Space]:
    model = _make(
        module,
        "CatBoost",
        shape,
        iterations=_rounds(shape),
        learning_rate=round(1.6 * _rate(shape), 3),
        depth=6,
        l2_leaf_reg=3.0,
        rsm=0.3 if shape.n_columns >= 5 else 1.0,
        border_count=64,
        verbose=0,
        allow_writing_files=False,
    )
    return model, {
        "learning_rate": loguniform(_rate(shape) / 2, 3 * _rate(shape)),
        "depth": range(4, 9),
        "l2_leaf_reg": loguniform(1, 20),
    }


def _forest(shape: Shape) -> tuple[Any, Space]:
    """Its leaves are large enough to keep the model small."""
    n_trees, node_bytes = 150, 64 + 8 * max(len(shape.class_sizes), 1)
    least = int(np.ceil(n_trees * shape.n_rows * node_bytes / _FOREST_BYTES))
    model = _make(
        ensemble,
        "ExtraTrees",
        shape,
        n_estimators=n_trees,
        min_samples_leaf=least,
        max_features=0.4 if shape.n_columns <= 100 else "sqrt",
    )
    shares = uniform(0.1, 0.8) if shape.n_columns <= 100 else ["sqrt", 0.1]
    return model, {"min_samples_leaf": [least * n for n in (1, 2, 4, 8)], "max_features": shares}


def _linear(shape: Shape) -> tuple[Any, Space]:
    if shape.classifies:
        return linear_model.LogisticRegression(max_iter=200), {"C": loguniform(0.01, 30)}
    return linear_model.Ridge(alpha=3.0), {"alpha": loguniform(0.1, 300)}


def _network(shape: Shape) -> tuple[Any, Space]:
    model = _make(
        neural_network,
        "MLP",
        shape,
        hidden_layer_sizes=(128, 64) if shape.n_trees < 6 else (256, 128),
        alpha=0.03,
        learning_rate_init=0.002,
        max_iter=100,
    )
    space = {
        "hidden_layer_sizes": [(64, 32), (128, 64), (256, 128), (512,), (256, 256, 128)],
        "alpha": loguniform(1e-3, 1),
        "learning_rate_init": loguniform(5e-4, 6e-3),
    }
    return _on_scaled_targets(model, space, shape)


def _kernel(shape: Shape) -> tuple[Any, Space]:
    if not shape.classifies:
        return _on_scaled_targets(svm.SVR(C=2.0), {"C": loguniform(0.3, 30)}, shape)
    model = CalibratedClassifier(svm.SVC(C=2.0))
    return model, {"estimator__C": loguniform(0.3, 30)}


def _on_scaled_targets(model: Any, space: Space, shape: Shape) -> tuple[Any, Space]:
    if shape.classifies or isinstance(model, TransformedTargetRegressor):
        return model, space
    scaler = StandardScaler()
    if shape.has_odd_scale:  # Predictions in 32 bits could not take the offset back.
        scaler = make_pipeline(scaler, FunctionTransformer(None, np.float64, check_inverse=False))
    scaled = TransformedTargetRegressor(model, transformer=scaler, check_inverse=False)
    return scaled, {f"regressor__{name}": values for name, values in space.items()}


def _make(module: Any, stem: str, shape: Shape, **settings: Any) -> Any:
    return getattr(module, stem + shape.task.title())(**settings)


def _installed(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except (ImportError, OSError):  # OSError: its compiled library does not load
        return None
