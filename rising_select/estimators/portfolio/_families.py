"""The portfolio's models: a strong first setting for each, and the space around it."""

import importlib
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from scipy.stats import loguniform, uniform
from sklearn import ensemble, feature_selection, linear_model

from rising_select import models
from rising_select._utils._clone import clone
from rising_select._utils._inspect import libraries_of
from rising_select.estimators.portfolio._features import Features, Steps
from rising_select.estimators.portfolio._objectives import Space, aimed, first_aim, logarithmic_aim
from rising_select.estimators.portfolio._shape import Shape
from rising_select.tables.encoding._encoder import category_names

#: A booster grows a tree for each class in each round. Beyond so many, it gets nowhere in time.
_MOST_CLASSES_TO_BOOST = 100
_MOST_CLASSES_FOR_CATBOOST = 8
_FOREST_BYTES = 80_000_000
#: With skewed labels, these also race on a logarithmic scale.
_ALSO_IN_LOGS = ("lightgbm", "linear", "mlp", "kernel")


class Family(NamedTuple):
    name: str
    steps: Steps
    model: Any
    #: By parameter of the model.
    space: Space


def families(shape: Shape, features: Features) -> list[Family]:
    """Each trains for the shape's loss, and keeps its constraints."""
    found = _all_kinds(shape, features)
    if shape.signs:
        found = list(filter(None, (_monotonic(each, shape, features) for each in found)))
    aim, in_logs, ready = first_aim(shape), logarithmic_aim(shape), []
    for name, steps, model, space in found:
        ready.append(Family(name, steps, *aimed(clone(model), space, aim, shape)))
        if in_logs and name in _ALSO_IN_LOGS:
            ready.append(Family(f"{name}-log", steps, *aimed(model, space, in_logs, shape)))
    return ready


def _all_kinds(shape: Shape, features: Features) -> list[Family]:
    """Those that are most likely to count quickly first, since time may not reach the last."""
    trees, scaled = features.for_trees(), features.for_network()
    if shape.is_wide:
        trees = scaled = [*scaled, *_selection(shape)]
    boosts = shape.n_trees <= _MOST_CLASSES_TO_BOOST
    boosts_views = boosts and not shape.is_wide
    pairs = features.with_pairs() if boosts_views and not shape.is_large else None
    indicators = features.with_indicators() if boosts_views else None
    boosts_all = boosts and shape.is_wide and not shape.is_large
    solves = not shape.is_large and not shape.is_sparse
    near = features.with_neighbours() if boosts_views and solves and not shape.signs else None
    found = [
        Family("lightgbm", trees, *_lightgbm(shape)) if boosts else None,
        Family("linear", features.for_linear(), *_linear(shape, features.has_words)),
        Family("linear-selected", scaled, *_linear(shape)) if shape.is_wide else None,
        Family("mlp", scaled, *_network(shape)),
        Family("kernel", scaled, *_kernel(shape)) if solves else None,
        Family("lightgbm-pairs", pairs, *_on_many_features(shape)) if pairs else None,
        Family("lightgbm-indicators", indicators, *_lightgbm(shape)) if indicators else None,
        Family("extra-trees", trees, *_forest(shape)),
        Family("lightgbm-neighbours", near, *_with_random_cuts(shape, 1.0)) if near else None,
        Family("lightgbm-random", trees, *_with_random_cuts(shape, 2.0)) if boosts else None,
        Family("mlp-smooth", scaled, *_smooth_network(shape)) if solves else None,
        _catboost(shape, (trees, 0) if shape.is_wide else features.for_catboost()),
        Family("lightgbm-all", features.for_trees(), *_lightgbm(shape)) if boosts_all else None,
    ]
    present = [each for each in found if each is not None]
    if shape.is_sparse:
        present.sort(key=lambda each: not each.name.startswith("linear"))
    return present


def _monotonic(family: Family, shape: Shape, features: Features) -> Family | None:
    """None if its model cannot keep the constraints."""
    steps, setting = family.steps, "monotone_constraints"
    if family.name == "extra-trees":  # It takes no gaps along with constraints.
        steps, setting = features.for_trees(fills_gaps=True), "monotonic_cst"
    elif "lightgbm" not in libraries_of(family.model):
        return None
    steps, width = features.of_fixed_width(steps)
    signs = [*shape.signs, *[0] * (width - len(shape.signs))]
    return family._replace(steps=steps, model=family.model.set_params(**{setting: signs}))


def _selection(shape: Shape) -> Steps:
    test = feature_selection.f_classif if shape.classifies else feature_selection.f_regression
    percentile = 100 * shape.n_selected / shape.n_columns
    return [
        ("varying", feature_selection.VarianceThreshold()),
        ("select", feature_selection.SelectPercentile(test, percentile=percentile)),
    ]


def _rate(shape: Shape) -> float:
    """Small steps where rounds are cheap."""
    return round(float(np.clip(0.05 * (shape.work / 10_000) ** 0.25, 0.03, 0.15)), 3)


def _rates(shape: Shape) -> Any:
    return loguniform(_rate(shape) / 3, _rate(shape) * 2)


def _rounds(shape: Shape) -> int:
    return int(np.clip(round(shape.n_rows / 5, -2), 500, 2000))


def _lightgbm(shape: Shape, pace: float = 1.0, **settings: Any) -> tuple[Any, Space]:
    leaves = [4, 8, 16, 31, 63, 127, 255]
    model = _make(
        lightgbm,
        "LGBM",
        shape,
        n_estimators=_rounds(shape),
        learning_rate=round(pace * _rate(shape), 3),
        num_leaves=16 if shape.n_rows < 3000 else 31,
        min_child_samples=10 if shape.n_rows >= 1000 else 5 if shape.n_rows >= 100 else 1,
        colsample_bytree=0.8 if shape.n_columns < 5 else 0.5,
        subsample=0.8 if shape.n_rows >= 100 else 1.0,
        subsample_freq=1,
        reg_lambda=1.0,
        max_bin=63 if shape.n_columns > 100 else 255,
        feature_pre_filter=False,  # so that all leaf sizes share one binning
        force_row_wise=not shape.is_large,  # quicker, but each candidate holds its own bins
        verbose=-1,
    ).set_params(**_on_many_rows(shape) | settings)
    return model, {
        "learning_rate": _rates(shape),
        "num_leaves": [each for each in leaves if each <= max(shape.n_rows / 30, 31)],
        "min_child_samples": [1, 2, 5, 10, 20, 40, 80],
        "colsample_bytree": uniform(0.2, 0.8),
        "subsample": uniform(0.6, 0.4),
        "reg_lambda": loguniform(0.03, 30),
    }


def _on_many_rows(shape: Shape) -> dict[str, Any]:
    """Time is short there, and overfitting is far off."""
    if shape.n_rows <= 100_000 or shape.is_wide:
        return {}
    return {
        "num_leaves": 63 if shape.n_rows < 200_000 else 127,
        "colsample_bytree": 0.8,
        "subsample": 1.0,
        "subsample_for_bin": 50_000,
    }


def _with_random_cuts(shape: Shape, pace: float) -> tuple[Any, Space]:
    return _lightgbm(shape, pace, colsample_bytree=0.8, extra_trees=True)


def _on_many_features(shape: Shape) -> tuple[Any, Space]:
    """Most generated features are noise, which small trees with random cuts overfit least."""
    settings = {"num_leaves": 8 if shape.n_rows < 3000 else 24, "colsample_bytree": 0.3}
    model, space = _lightgbm(
        shape, 1.4, extra_trees=True, max_bin=63, force_row_wise=False, **settings
    )
    return model, space | {"colsample_bytree": uniform(0.1, 0.4), "num_leaves": [4, 8, 16, 24, 48]}


def _catboost(shape: Shape, view: tuple[Steps, int]) -> Family | None:
    if shape.n_trees > _MOST_CLASSES_FOR_CATBOOST or shape.is_sparse:
        return None
    if (catboost := _installed("catboost")) is None:
        return None
    steps, n_categories = view
    model = _make(
        catboost,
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
    space = {
        "learning_rate": loguniform(_rate(shape) / 2, 3 * _rate(shape)),
        "depth": range(4, 9),
        "l2_leaf_reg": loguniform(1, 20),
    }
    if n_categories:
        categories = tuple(category_names(n_categories))  # `clone` fails on a list.
        model.set_params(cat_features=categories, one_hot_max_size=10, max_ctr_complexity=1)
        space["max_ctr_complexity"] = [1, 2, 4]
    return Family("catboost", steps, model, space)


def _forest(shape: Shape) -> tuple[Any, Space]:
    """Its leaves are large enough to keep the model small."""
    n_trees, node_bytes = 100, 64 + 8 * max(len(shape.class_sizes), 1)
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


def _linear(shape: Shape, has_words: bool = False) -> tuple[Any, Space]:
    if shape.classifies:
        # A text's evidence is spread over many rare words, which a strong penalty would silence.
        model = linear_model.LogisticRegression(C=2.0 if has_words else 0.3, max_iter=200)
        return model, {"C": loguniform(0.01, 30)}
    return linear_model.Ridge(alpha=3.0), {"alpha": loguniform(0.1, 300)}


def _network(shape: Shape, **settings: Any) -> tuple[Any, Space]:
    model = _make(models, "Network", shape, max_iter=int(np.clip(shape.n_rows, 2000, 20_000)))
    return model.set_params(**settings), {
        "width": [48, 64, 96, 128, 192],
        "depth": [2, 3, 4],
        "frequency": loguniform(1, 20),
        "learning_rate": loguniform(0.002, 0.012),
        "weight_decay": loguniform(0.03, 1),
    }


def _smooth_network(shape: Shape) -> tuple[Any, Space]:
    return _network(shape, width=64, frequency=1.5, learning_rate=0.004, weight_decay=0.6)


def _kernel(shape: Shape) -> tuple[Any, Space]:
    # Once a batch holds most rows, more iterations only overfit.
    n_iter = int(np.clip(1 + 2 * np.log2(shape.n_rows / 192), 3, 6))
    return _make(models, "Kernel", shape, max_iter=n_iter), {"pooling": [2.0, 12.0, 40.0]}


def _make(module: Any, stem: str, shape: Shape, **settings: Any) -> Any:
    return getattr(module, stem + shape.task.title())(**settings)


def _installed(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except (ImportError, OSError):  # OSError: its compiled library does not load
        return None
