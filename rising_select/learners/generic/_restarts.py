"""Iterative models that cannot be continued exactly: each unit is a plain fit, and a longer one."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from rising_select._utils._clone import clone
from rising_select._utils._inspect import inherits, is_count, is_sklearn, settings_of
from rising_select._utils._isolation import guarded
from rising_select.learners._base import Costs, Fold, Learner, Profile, Sizing
from rising_select.learners._slices import WARM_UP_SIZE, splits_epochs, tripling_ends
from rising_select.learners.generic._samples import SingleFitLearner, fit_rows
from rising_select.learners.scikit_learn._settings import is_safe

EPOCH_SETTINGS = ("max_iter", "max_epochs", "n_epochs", "epochs", "n_iter")


def core_of(estimator: Any) -> tuple[str, Any]:
    """The estimator inside wrappers such as OneVsRestClassifier, and its parameter prefix."""
    prefix = ""
    while inherits(estimator, "partial_fit") and hasattr(estimator, "estimator"):
        prefix, estimator = f"{prefix}estimator__", estimator.estimator
    return prefix, estimator


class RestartLearner(SingleFitLearner):
    """Fits a new clone at about three times the last size, until one stops by itself."""

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        self._template = estimator
        self._sizes = self._plan(estimator, fold.sizing)
        self._unit = 0

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        return is_count(cls._size_setting(estimator)[1])

    @classmethod
    def declare(cls, estimator: Any, sizing: Sizing, fit_params: dict[str, Any]) -> Profile:
        return Profile(n_units=len(cls._plan(estimator, sizing)), starts_afresh=True, warms_up=True)

    def step(self) -> None:
        with guarded(ConvergenceWarning):
            fitted = self._fit_or_in_full(self._template, self.fold, self._sizes[self._unit :])
        self.estimator, size = fitted
        self._unit = self._sizes.index(size) + 1
        self.converged = self._unit == len(self._sizes) or self._stopped_before(size)

    @classmethod
    def refit(cls, estimator: Any, fold: Fold, n_units: int) -> Any:
        sizes = cls._plan(estimator, fold.sizing)
        sizes = sizes[min(n_units, len(sizes)) - 1 :]
        with guarded(*([ConvergenceWarning] if len(sizes) > 1 else [])):
            return cls._fit_or_in_full(estimator, fold, sizes)[0]

    @classmethod
    def shrink_for_warm_up(cls, estimator: Any) -> None:
        name, total = cls._size_setting(estimator)
        estimator.set_params(**{name: min(total, WARM_UP_SIZE)})

    def trained_size(self) -> dict[str, int]:
        return {self._size_setting(self._template)[0]: self._sizes[self._unit - 1]}

    def estimate_costs(self) -> Costs:
        last, *coming = self._sizes[self._unit - 1 :]
        return Costs(training=coming[0] / last if coming else 1.0, refit=1.0)

    @classmethod
    def _plan(cls, estimator: Any, sizing: Sizing) -> Sequence[int]:
        return tripling_ends(cls._size_setting(estimator)[1], sizing)

    @classmethod
    def _fit_or_in_full(cls, estimator: Any, fold: Fold, sizes: Sequence[int]) -> tuple[Any, int]:
        """A model of the first size, or of the last if a setting or callback refuses less."""
        if len(sizes) > 1:
            with suppress(ValueError):
                return cls._fit(estimator, fold, sizes[0]), sizes[0]
        return cls._fit(estimator, fold, sizes[-1]), sizes[-1]

    @classmethod
    def _size_setting(cls, estimator: Any) -> tuple[str, Any]:
        prefix, core = core_of(estimator)
        settings = settings_of(core)
        names = (name for name in (*EPOCH_SETTINGS, "n_estimators") if is_count(settings.get(name)))
        name = next(names, "")
        return prefix + name, settings.get(name)

    @classmethod
    def _fit(cls, estimator: Any, fold: Fold, size: int) -> Any:
        name = cls._size_setting(estimator)[0]
        return fit_rows(clone(estimator).set_params(**{name: size}), fold)

    def _stopped_before(self, size: int) -> bool:
        model = self.estimator
        parts = getattr(model, "estimators_", [model]) if core_of(model)[0] else [model]
        # NeighborhoodComponentsAnalysis counts from 0.
        return all(np.max(getattr(part, "n_iter_", size)) + 1 < size for part in parts)


class ContinuingLearner(Learner):
    """Goes on by `partial_fit` or `warm_start`, where the settings are known to be safe."""

    #: What trains its estimators under any other settings.
    restarting: ClassVar[type[Learner]] = RestartLearner

    @classmethod
    def is_safe(cls, estimator: Any, sizing: Sizing, fit_params: dict[str, Any]) -> bool:
        is_sklearns_fit = is_sklearn(getattr(estimator, "fit", None))
        if is_sklearns_fit and fit_params.keys() - {"sample_weight", "classes"}:
            return False
        return is_safe(estimator, in_batches=splits_epochs(sizing))
