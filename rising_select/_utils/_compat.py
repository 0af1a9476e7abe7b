"""Other libraries' private names, for a measured gain or an old version, and checked before use.

Where a check fails, the caller takes the public path. HistGradientBoosting needs so many that it
has a module of its own, beside its learner.
"""

import copy
import functools
import inspect
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics

from rising_select._utils._isolation import overridden


class ScorerParts(NamedTuple):
    """What `make_scorer` was given."""

    metric: Callable[..., Any]
    sign: int
    options: dict[str, Any]
    methods: tuple[str, ...]


METRIC_SCORER = type(metrics.get_scorer("accuracy"))


def scorer_parts(scorer: Any) -> ScorerParts | None:
    """Of one of scikit-learn's scorer objects, found by their types and its repr, not by name."""
    return _read_scorer(scorer) if type(scorer) is METRIC_SCORER else None


@functools.lru_cache(maxsize=16)
def _read_scorer(scorer: Any) -> ScorerParts:
    named = re.search(r"response_method=('\w+'|[(\[].*?[)\]])", shown := repr(scorer))
    methods = tuple(re.findall(r"\w+", named[1])) if named else ()
    sign = -1 if "greater_is_better=False" in shown else 1
    return ScorerParts(metric_of(scorer), sign, _options_of(scorer), methods)


def metric_of(scorer: Any) -> Any:
    """The function that a scorer object wraps; else `scorer` itself."""
    held = vars(scorer).values() if isinstance(scorer, METRIC_SCORER) else ()
    return next(filter(callable, held), scorer)


def is_on_labels(scorer: Any) -> bool:
    parts = scorer_parts(scorer)
    return parts is not None and parts.methods == ("predict",)


def with_option(scorer: Any, **options: Any) -> Any:
    """A copy of a scorer object that gives its metric these keywords too."""
    changed = copy.deepcopy(scorer)
    _options_of(changed).update(options)
    return changed


def _options_of(scorer: Any) -> dict[str, Any]:
    return next(value for value in vars(scorer).values() if type(value) is dict)


@functools.cache
def _keywords(owner: Any, name: str) -> tuple[str, ...] | None:
    """The parameters of a function of a class or module; None if it is gone."""
    if not hasattr(owner, name):
        return None
    return tuple(p for p in inspect.signature(getattr(owner, name)).parameters if p != "self")


def population_size(sampler: Any) -> int:
    """Of one of Optuna's genetic samplers, or else 0. Early 4.x versions had no public name."""
    return getattr(sampler, "population_size", None) or getattr(sampler, "_population_size", 0)


# LightGBM.


def lightgbm_settings(model: Any) -> dict[str, Any] | None:
    """`get_params(deep=False)` of a stock model, which would inspect two signatures each time."""
    kind = model.__class__
    if kind.__module__ != "lightgbm.sklearn" or (names := _lightgbm_names(kind)) is None:
        return None
    return {name: getattr(model, name) for name in names} | model._other_params


@functools.cache
def _lightgbm_names(kind: Any) -> tuple[str, ...] | None:
    names, probe = tuple(kind().get_params()), kind(max_bin=7).set_params(num_leaves=3)
    extra = getattr(probe, "_other_params", None)
    if not isinstance(extra, dict):
        return None
    read = {name: getattr(probe, name, None) for name in names} | extra
    return names if list(read.items()) == list(probe.get_params().items()) else None


# Networks.


def network_pass(model: Any, X: Any, y: Any, params: dict[str, Any]) -> bool:
    """`partial_fit` of a started network on checked rows and encoded targets, if that can be."""
    kind = model.__class__
    is_incremental = "incremental" in (_keywords(kind, "_fit") or ())
    if not is_incremental or not _keywords(kind, "_validate_input"):
        return False
    with overridden(model, _validate_input=lambda *_, **__: (X, y)):
        model._fit(X, y, incremental=True, **params)
    return True


def network_output(model: Any, X: Any) -> np.ndarray | None:
    """The last layer's activations for checked rows."""
    if _keywords(model.__class__, "_forward_pass_fast") != ("X", "check_input"):
        return None
    return model._forward_pass_fast(X, check_input=False)


def network_gives_up(model: Any) -> bool:
    """Whether a stalled network stops. An adaptive rate is lowered instead, until it is tiny."""
    trigger = getattr(getattr(model, "_optimizer", None), "trigger_stopping", None)
    if trigger is None:
        return not (model.solver == "sgd" and model.learning_rate == "adaptive")
    return bool(trigger("", verbose=False))


def network_generator(model: Any) -> np.random.RandomState | None:
    """The generator from which a network drew its last shuffle."""
    held = (value for name, value in vars(model).items() if name != "random_state")
    return next((value for value in held if isinstance(value, np.random.RandomState)), None)


def note_stalled_epochs(model: Any, count: int) -> None:
    """For a later `partial_fit`. If the name is gone, nothing reads it."""
    model._no_improvement_count = count


# Linear models under SGD.

#: Arguments of the functions behind `partial_fit`, over the supported versions.
_SGD_ARGUMENTS = {
    *("est", "i", "X", "y", "alpha", "C", "loss", "learning_rate", "max_iter", "sample_weight"),
    *("pos_weight", "neg_weight", "validation_mask", "random_state"),
}


def sgd_pass(model: Any, X: Any, y: np.ndarray, weight: np.ndarray) -> bool:
    """`partial_fit` of a started model on checked rows and class codes, if that can be."""
    n_classes = len(getattr(model, "classes_", ()))
    method = {0: "_fit_regressor", 2: "_fit_binary"}.get(n_classes, "_fit_multiclass")
    if (names := _sgd_keywords(model.__class__, method)) is None:
        return False
    values = {**vars(model), "X": X, "y": y, "sample_weight": weight, "C": 1.0, "max_iter": 1}
    if method != "_fit_multiclass" or not _sgd_pass_by_class(model, values):
        getattr(model, method)(**{name: values[name] for name in names})
    return True


def _sgd_keywords(owner: Any, name: str) -> tuple[str, ...] | None:
    names = _keywords(owner, name)
    return names if names and _SGD_ARGUMENTS.issuperset(names) else None


def _sgd_pass_by_class(model: Any, values: dict[str, Any]) -> bool:
    """The plain multiclass case, without a joblib task and a new generator for each class."""
    from sklearn.linear_model import SGDClassifier

    module: Any = inspect.getmodule(SGDClassifier)
    names, n_rows = _sgd_keywords(module, "fit_binary"), len(values["y"])
    weights = getattr(model, "_expanded_class_weight", None)
    if names is None or weights is None or model.n_jobs not in (None, 1):
        return False
    values |= {"est": model, "neg_weight": 1.0, "validation_mask": np.zeros(n_rows, bool)}
    for code, weight in enumerate(weights):
        values |= {"i": code, "pos_weight": weight}
        model.intercept_[code] = module.fit_binary(**{name: values[name] for name in names})[1]
    model.t_ += n_rows
    return True


# Ensembles.

_STAGE_ARGUMENTS = (
    *("X", "y", "raw_predictions", "sample_weight", "random_state"),
    *("X_val", "y_val", "sample_weight_val", "begin_at_stage", "monitor"),
)


@functools.cache
def can_add_stages() -> bool:
    """Whether `raw_predict`, `add_stages` and `loss_of` work on GradientBoosting."""
    from sklearn.ensemble import GradientBoostingClassifier

    model = GradientBoostingClassifier(n_estimators=1, random_state=0).fit(np.eye(2), [0, 1])
    return (
        all(hasattr(model, name) for name in ("_resize_state", "_raw_predict", "_rng", "_loss"))
        and hasattr(model._loss, "predict_proba")
        and _keywords(model.__class__, "_fit_stages") == _STAGE_ARGUMENTS
    )


def raw_predict(model: Any, X: Any) -> np.ndarray:
    return model._raw_predict(X.tocsr() if hasattr(X, "tocsr") else np.ascontiguousarray(X))


def add_stages(model: Any, X: Any, y: np.ndarray, weight: np.ndarray, raw: np.ndarray) -> None:
    """Grow to `n_estimators` from the raw predictions `raw`, which are kept up to date."""
    start = len(model.estimators_)
    model._resize_state()
    model.n_estimators_ = model._fit_stages(
        X, y, raw, weight, model._rng, None, None, None, begin_at_stage=start
    )


def loss_of(model: Any) -> Any:
    return model._loss


def labels_trusted(forest: Any, n_classes: int) -> AbstractContextManager[None]:
    """Spares `fit` sorting the labels, which are codes of all classes and have no weights."""

    def as_they_are(y: np.ndarray, sample_weight: Any = None) -> tuple[np.ndarray, None]:
        forest.classes_, forest.n_classes_ = [np.arange(n_classes)], [n_classes]
        return y, None

    if _keywords(forest.__class__, "_validate_y_class_weight") in (("y",), ("y", "sample_weight")):
        return overridden(forest, _validate_y_class_weight=as_they_are)
    return nullcontext()


def keep_bag_seeds(model: Any, earlier: np.ndarray | None) -> np.ndarray | None:
    """Bagging keeps only its last call's seeds, and then misreports `estimators_samples_`."""
    if earlier is not None:
        model._seeds = np.concatenate([earlier, model._seeds])
    return getattr(model, "_seeds", None)
