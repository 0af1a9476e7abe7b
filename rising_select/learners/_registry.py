"""Which learner trains which estimator."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from inspect import isfunction
from typing import Any, TypeVar

from rising_select._utils._inspect import is_frozen, libraries_of
from rising_select._utils._pipeline import trained_step
from rising_select.learners._base import Learner, Sizing, defines
from rising_select.learners.boosters._lightgbm_log import log_level_kept
from rising_select.learners.boosters._restarts import LIVE
from rising_select.learners.generic._restarts import ContinuingLearner
from rising_select.learners.generic._samples import SampleLearner, SingleFitLearner

L = TypeVar("L", bound=type[Learner])

#: (library, module, class), asked in order. A module is imported only for an estimator that
#: inherits from its library; None stands for any estimator.
BUILT_IN: list[tuple[str | None, str, str]] = [
    *LIVE,
    (None, "boosters._restarts", "RestartedBooster"),
    ("rising_select", "_own", "NetworkLearner"),
    ("rising_select", "_own", "KernelLearner"),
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

#: Their models are pretrained, and a fit only shows them the rows. Slices or samples save nothing.
_PRETRAINED = frozenset({"tabicl", "tabpfn", "tabpfn_client", "tabdpt"})

_registered: list[type[Learner]] = []
_WHOLE_EPOCHS = Sizing(n_rows=1, n_columns=1, batch_size=None, n_slices=1, time_budget=None)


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
    missing = set(learner.__abstractmethods__)
    if not defines(learner, "declare") and not defines(learner, "count_units"):
        missing.add("count_units")
    if missing:
        listed = ", ".join(sorted(missing))
        raise TypeError(f"{learner.__name__} cannot be registered until it defines {listed}.")
    _registered[:] = [learner, *(other for other in _registered if other is not learner)]
    return learner


def learner_for(
    estimator: Any, fit_params: dict[str, Any], sizing: Sizing = _WHOLE_EPOCHS
) -> type[Learner]:
    """The first learner that can train `estimator`, which is a candidate's last step."""
    learner = first_learner(estimator, fit_params)
    if not issubclass(learner, ContinuingLearner) or learner.is_safe(estimator, sizing, fit_params):
        return learner
    return learner.restarting if learner.restarting.supports(estimator) else SampleLearner


def first_learner(estimator: Any, fit_params: dict[str, Any]) -> type[Learner]:
    """The same, whether or not its settings are safe."""
    if is_frozen(estimator):
        return SingleFitLearner
    for learner in _registered:
        if fit_params and not _reads_fit_params(learner):
            continue
        if learner.supports(estimator) and learner.accepts_fit_params(estimator, fit_params):
            return learner
    if _PRETRAINED & libraries_of(estimator):
        return SingleFitLearner
    return next(each for each in _built_in(estimator) if _fits(each, estimator, fit_params))


def global_state_kept(estimators: Iterable[Any]) -> AbstractContextManager[None]:
    """Surrounds a whole race, to put back what these candidates' libraries leave changed."""
    uses_lightgbm = any("lightgbm" in libraries_of(trained_step(each).last) for each in estimators)
    return log_level_kept() if uses_lightgbm else nullcontext()


def _reads_fit_params(learner: type[Learner]) -> bool:
    """One that says nothing of them would train as if there were no `sample_weight`."""
    own = [cls for cls in learner.__mro__ if issubclass(cls, Learner) and cls is not Learner]
    is_built_on_ours = any(cls.__module__.startswith(__package__) for cls in own)
    if is_built_on_ours or defines(learner, "accepts_fit_params"):
        return True
    methods = (getattr(each, "__func__", each) for cls in own for each in vars(cls).values())
    return any("fit_params" in each.__code__.co_names for each in methods if isfunction(each))


def _built_in(estimator: Any) -> Iterator[type[Learner]]:
    libraries = libraries_of(estimator)
    for library, module, name in BUILT_IN:
        if library is None or library in libraries:
            yield getattr(import_module(f"{__package__}.{module}"), name)


def _fits(learner: type[Learner], estimator: Any, fit_params: dict[str, Any]) -> bool:
    try:
        return learner.supports(estimator) and learner.accepts_fit_params(estimator, fit_params)
    except Exception:  # Bad settings are left to a plain fit, whose error names them.
        return False
