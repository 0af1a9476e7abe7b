"""Iterative models that cannot be continued exactly: each unit is a plain fit, and a longer one."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from rising_select._utils._clone import clone
from rising_select._utils._inspect import inherits, is_count, is_sklearn, settings_of
from rising_select._utils._isolation import guarded
from rising_select.learners._base import Costs, Fold, Learner, Sizing, as_it_is
from rising_select.learners._safe import ContinuingLearner
from rising_select.learners._slices import WARM_UP_SIZE, tripling_ends
from rising_select.learners.generic._samples import fit_rows
from rising_select.learners.scikit_learn._settings import is_safe

EPOCH_SETTINGS = ("max_iter", "max_epochs", "n_epochs", "epochs", "n_iter")


def core_of(estimator: Any) -> tuple[str, Any]:
    """The estimator inside wrappers such as OneVsRestClassifier, and its parameter prefix."""
    prefix = ""
    while inherits(estimator, "partial_fit") and hasattr(estimator, "estimator"):
        prefix, estimator = f"{prefix}estimator__", estimator.estimator
    return prefix, estimator


class RestartLearner(Learner):
    """Fits a new clone at about three times the last size, until one stops by itself."""

    starts_afresh = True

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        self._template = estimator
        self._sizes = tripling_ends(self._size_setting(estimator)[1], fold.sizing)
        self._unit = 0

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        return is_count(cls._size_setting(estimator)[1])

    @classmethod
    def count_units(cls, estimator: Any, sizing: Sizing) -> int:
        return len(tripling_ends(cls._size_setting(estimator)[1], sizing))

    def step(self) -> None:
        size = self._sizes[self._unit]
        with guarded(ConvergenceWarning):
            self.estimator = self._fit(clone(self._template), self.fold, size)
        self._unit += 1
        self.converged = self._unit == len(self._sizes) or self._stopped_before(size)

    @classmethod
    def refit(cls, estimator: Any, fold: Fold, n_units: int) -> Any:
        total = cls._size_setting(estimator)[1]
        size = tripling_ends(total, fold.sizing)[:n_units][-1]
        with guarded(*([ConvergenceWarning] if size < total else [])):
            return cls._fit(estimator, fold, size)

    @classmethod
    def shrink_for_warm_up(cls, estimator: Any) -> None:
        name, total = cls._size_setting(estimator)
        estimator.set_params(**{name: min(total, WARM_UP_SIZE)})

    def trained_size(self) -> dict[str, int]:
        return {self._size_setting(self._template)[0]: self._sizes[self._unit - 1]}

    def keep_model(self) -> Callable[[], Any]:
        return partial(as_it_is, self.estimator)  # It is never trained again.

    def estimate_costs(self) -> Costs:
        last, *coming = self._sizes[self._unit - 1 :]
        return Costs(training=coming[0] / last if coming else 1.0, refit=1.0)

    @classmethod
    def _size_setting(cls, estimator: Any) -> tuple[str, Any]:
        prefix, core = core_of(estimator)
        settings = settings_of(core)
        names = (name for name in (*EPOCH_SETTINGS, "n_estimators") if is_count(settings.get(name)))
        name = next(names, "")
        return prefix + name, settings.get(name)

    @classmethod
    def _fit(cls, estimator: Any, fold: Fold, size: int) -> Any:
        return fit_rows(estimator.set_params(**{cls._size_setting(estimator)[0]: size}), fold)

    def _stopped_before(self, size: int) -> bool:
        model = self.estimator
        parts = getattr(model, "estimators_", [model]) if core_of(model)[0] else [model]
        # NeighborhoodComponentsAnalysis counts from 0.
        return all(np.max(getattr(part, "n_iter_", size)) + 1 < size for part in parts)


class SklearnStyleLearner(ContinuingLearner):
    """Continues by `partial_fit` or `warm_start`."""

    @classmethod
    def is_safe(cls, estimator: Any, sizing: Sizing) -> bool:
        return is_safe(estimator, sizing)

    @classmethod
    def are_safe(cls, estimator: Any, fit_params: dict[str, Any]) -> bool:
        is_own = is_sklearn(getattr(estimator, "fit", None))
        return not is_own or fit_params.keys() <= {"sample_weight", "classes"}

    @classmethod
    def restarting(cls) -> type[Learner]:
        return RestartLearner
