"""Which learner trains which estimator."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from inspect import isabstract
from typing import Any, TypeVar

from rising_select.learners._base import Learner
from rising_select.learners.boosters._lightgbm_log import log_level_kept

L = TypeVar("L", bound=type[Learner])

#: (library, module, class), asked in order. A module is imported only for an estimator that
#: inherits from its library; None stands for any estimator.
BUILT_IN: list[tuple[str | None, str, str]] = [
    ("lightgbm", "boosters._lightgbm", "LightGBMLearner"),
    ("xgboost", "boosters._xgboost", "XGBoostLearner"),
    ("catboost", "boosters._catboost", "CatBoostLearner"),
    ("sklearn", "boosters._hist_boosting", "HistBoostingLearner"),
    ("skorch", "generic._skorch", "SkorchLearner"),
    ("sklearn", "scikit_learn._mlp", "MLPLearner"),
    ("sklearn", "scikit_learn._sgd", "SGDLearner"),
    ("sklearn", "scikit_learn._forests", "ForestLearner"),
    ("sklearn", "scikit_learn._forests", "BaggingLearner"),
    ("sklearn", "scikit_learn._gradient_boosting", "GradientBoostingLearner"),
    (None, "generic._partial_fit", "PartialFitLearner"),
    (None, "generic._ensembles", "EnsembleLearner"),
    (None, "generic._iterations", "IterationLearner"),
    (None, "generic._samples", "SampleLearner"),
    (None, "generic._samples", "SingleFitLearner"),
]

_registered: list[type[Learner]] = []


def register_learner(learner: L) -> L:
    """Have `learner` train the estimators that it supports, in every later fit.

    The learner registered last is asked first, and all are asked before the built-in ones.

    Parameters
    ----------
    learner : subclass of Learner
        The class itself, not an instance.

    Returns
    -------
    learner : subclass of Learner
        The same class, so that this works as a decorator.
    """
    if not (isinstance(learner, type) and issubclass(learner, Learner)):
        raise TypeError(f"register_learner takes a subclass of Learner, got {learner!r}.")
    if isabstract(learner):
        missing = ", ".join(sorted(learner.__abstractmethods__))
        raise TypeError(f"{learner.__name__} cannot be registered until it defines {missing}.")
    _registered[:] = [learner, *(other for other in _registered if other is not learner)]
    return learner


def learner_for(estimator: Any, fit_params: dict[str, Any]) -> type[Learner]:
    """The first learner that can train `estimator`, which is a candidate's last step."""
    for learner in _registered:
        if learner.supports(estimator) and learner.accepts_fit_params(estimator, fit_params):
            return learner
    return next(each for each in _built_in(estimator) if _fits(each, estimator, fit_params))


def global_state_kept(learner: type[Learner]) -> AbstractContextManager[None]:
    """Surrounds a whole race, to put back what a library's training leaves changed."""
    return log_level_kept() if getattr(learner, "library", None) == "lightgbm" else nullcontext()


def _built_in(estimator: Any) -> Iterator[type[Learner]]:
    libraries = {cls.__module__.partition(".")[0] for cls in type(estimator).__mro__}
    for library, module, name in BUILT_IN:
        if library is None or library in libraries:
            yield getattr(import_module(f"{__package__}.{module}"), name)


def _fits(learner: type[Learner], estimator: Any, fit_params: dict[str, Any]) -> bool:
    try:
        return learner.supports(estimator) and learner.accepts_fit_params(estimator, fit_params)
    except Exception:  # Bad settings are left to a plain fit, whose error names them.
        return False
