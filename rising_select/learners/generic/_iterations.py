"""Solvers that go on under `warm_start`, where `max_iter` counts the iterations of one call."""

import copy
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, LogisticRegression

from rising_select._utils._inspect import inherits, is_count, is_pairwise, settings_of
from rising_select._utils._isolation import guarded, overridden
from rising_select.learners._base import Costs, Fold, Profile, Sizing
from rising_select.learners._slices import WARM_UP_SIZE, slice_ends, slice_growth, tripling_ends
from rising_select.learners.generic._restarts import ContinuingLearner
from rising_select.learners.generic._samples import fit_rows


def _ends(estimator: Any, sizing: Sizing) -> tuple[int, ...]:
    total = int(estimator.max_iter)
    if not inherits(estimator, "fit") or isinstance(estimator, ElasticNet):
        return slice_ends(total, sizing)
    return tripling_ends(total, sizing)  # Each call has set-up to repeat.


class IterationLearner(ContinuingLearner):
    """Calls `fit` again for a slice of `max_iter`, until the solver stops by itself."""

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        self._ends = _ends(estimator, fold.sizing)
        self._unit = 0
        self._n_iter: Any = 0

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        settings = settings_of(estimator)
        if "warm_start" not in settings or not is_count(settings.get("max_iter")):
            return False
        if isinstance(estimator, LogisticRegression) and estimator.solver == "liblinear":
            return False  # It ignores warm_start.
        # Stochastic solvers would restart their schedules.
        stochastic = inherits(estimator, "fit") and hasattr(estimator, "partial_fit")
        restarts = settings.get("n_init", 1) != 1  # warm_start would skip the other starts.
        return not (
            (stochastic and settings.get("solver") != "lbfgs") or restarts or is_pairwise(estimator)
        )

    @classmethod
    def declare(cls, estimator: Any, sizing: Sizing, fit_params: dict[str, Any]) -> Profile:
        return Profile(n_units=len(_ends(estimator, sizing)), warms_up=True)

    @classmethod
    def refit(cls, estimator: Any, fold: Fold, n_units: int) -> Any:
        total = _ends(estimator, fold.sizing)[:n_units][-1]
        with guarded(*([ConvergenceWarning] if total < estimator.max_iter else [])):
            return fit_rows(estimator.set_params(max_iter=total), fold)

    @classmethod
    def shrink_for_warm_up(cls, estimator: Any) -> None:
        estimator.set_params(max_iter=min(estimator.max_iter, WARM_UP_SIZE))

    def step(self) -> None:
        model, total = self.estimator, self._ends[self._unit]
        size = total - (self._ends[self._unit - 1] if self._unit else 0)
        with overridden(model, warm_start=True, max_iter=size), guarded(ConvergenceWarning):
            fit_rows(model, self.fold)
        model.max_iter = total
        self._unit += 1
        self.converged = self._unit == len(self._ends)
        if inherits(model, "fit") and getattr(model, "n_iter_", None) is not None:
            self.converged |= bool(np.max(model.n_iter_) < size)
            self._n_iter = np.add(self._n_iter, model.n_iter_)
            is_array = isinstance(model.n_iter_, np.ndarray)
            model.n_iter_ = copy.copy(self._n_iter) if is_array else self._n_iter.tolist()

    def trained_size(self) -> dict[str, int]:
        return {"max_iter": self._ends[self._unit - 1]}

    def estimate_costs(self) -> Costs:
        return Costs(training=slice_growth(self._ends, self._unit))
