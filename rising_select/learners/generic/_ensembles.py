"""Ensembles that grow under `warm_start`, where `n_estimators` is the total so far."""

import copy
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import (
    BaseEnsemble,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

from rising_select._utils import _compat
from rising_select._utils._clone import clone
from rising_select._utils._inspect import is_count, settings_of
from rising_select._utils._isolation import guarded, overridden
from rising_select._utils._pickling import count_bytes
from rising_select.learners._base import Costs, Fold, Profile, Sizing
from rising_select.learners._slices import WARM_UP_SIZE, slice_ends, slice_growth
from rising_select.learners.generic._restarts import ContinuingLearner
from rising_select.learners.generic._samples import fit_rows

FORESTS = (RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor)
#: An exact tree, in rounds of histogram boosting.
TREE_COST = 10


def _sizes(estimator: Any, sizing: Sizing) -> tuple[int, ...]:
    # Only boosting grows a tree for each class.
    boosts = hasattr(estimator, "learning_rate")
    cost = TREE_COST if boosts else TREE_COST / sizing.n_outputs
    return slice_ends(int(estimator.n_estimators), sizing, cost)


class EnsembleLearner(ContinuingLearner):
    """Raises `n_estimators` by a slice and calls `fit` again."""

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(self._raced(estimator), fold)
        self._sizes = _sizes(estimator, fold.sizing)
        self._unit = 0
        self._bag_seeds: np.ndarray | None = None

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        settings = settings_of(estimator)
        return "warm_start" in settings and is_count(settings.get("n_estimators"))

    @classmethod
    def declare(cls, estimator: Any, sizing: Sizing, fit_params: dict[str, Any]) -> Profile:
        sizes = _sizes(estimator, sizing)
        return Profile(n_units=len(sizes), members=sizes, warms_up=True)

    @classmethod
    def refit(cls, estimator: Any, fold: Fold, n_units: int) -> Any:
        size = _sizes(estimator, fold.sizing)[:n_units][-1]
        with guarded():
            if size < estimator.n_estimators:
                warnings.filterwarnings("ignore", "Some inputs do not have OOB")
                warnings.filterwarnings("ignore", "invalid value", RuntimeWarning)
            return fit_rows(cls._raced(estimator).set_params(n_estimators=size), fold)

    @classmethod
    def _raced(cls, estimator: Any) -> Any:
        """Boosting would take a second holdout to stop by; the race's own takes its place."""
        patience = getattr(estimator, "n_iter_no_change", None)
        if isinstance(estimator, BaseEnsemble) and is_count(patience):
            estimator.set_params(n_iter_no_change=None)
        return estimator

    @classmethod
    def shrink_for_warm_up(cls, estimator: Any) -> None:
        cls._raced(estimator).set_params(n_estimators=min(estimator.n_estimators, WARM_UP_SIZE))

    def step(self) -> None:
        model = self.estimator
        model.n_estimators = self._sizes[self._unit]
        stand_ins: dict[str, Any] = {"warm_start": True}
        if isinstance(model, BaseEnsemble):
            if isinstance(model.random_state, np.random.RandomState):
                # Each call draws the seeds of all members from the start.
                stand_ins["random_state"] = copy.deepcopy(model.random_state)
            if getattr(model, "oob_score", False) and model.bootstrap:
                stand_ins["oob_score"] = False
        with overridden(model, **stand_ins), guarded():
            warnings.filterwarnings("ignore", "class_weight presets")  # The rows never change.
            self._grow()
        if isinstance(model, BaseEnsemble):
            self._bag_seeds = _compat.keep_bag_seeds(model, self._bag_seeds)
        self._unit += 1
        self.converged = self._unit == len(self._sizes)

    def _grow(self) -> None:
        fit_rows(self.estimator, self.fold)

    def model(self) -> Any:
        return self.keep_model()() if isinstance(self.estimator, BaseEnsemble) else self.estimator

    def weigh_model(self) -> tuple[Any, int]:
        """Without out-of-bag results, which take a fit to add."""
        model = self._copy() if isinstance(self.estimator, BaseEnsemble) else self.estimator
        return model, count_bytes(model)

    def trained_size(self) -> dict[str, int]:
        return {"n_estimators": self._sizes[self._unit - 1]}

    def keep_model(self) -> Callable[[], Any]:
        return partial(self._with_out_of_bag, self._copy())

    def _copy(self) -> Any:
        if not isinstance(self.estimator, BaseEnsemble):
            return copy.deepcopy(self.estimator)
        # Members never change once trained, so a snapshot shares them.
        model = copy.copy(self.estimator)
        for name, value in vars(model).items():
            if isinstance(value, list | np.random.RandomState):
                vars(model)[name] = copy.copy(value)
        return model

    def _with_out_of_bag(self, snapshot: Any) -> Any:
        if not isinstance(snapshot, BaseEnsemble) or not getattr(snapshot, "oob_score", False):
            return snapshot
        # Out-of-bag scores are left out of the units. A forest adds them without new trees.
        model = copy.copy(snapshot) if isinstance(snapshot, FORESTS) else clone(snapshot)
        warm_start = isinstance(snapshot, FORESTS)
        with guarded(UserWarning, RuntimeWarning), overridden(model, warm_start=warm_start):
            return fit_rows(model, self.fold)

    def estimate_costs(self) -> Costs:
        growth = slice_growth(self._sizes, self._unit)
        return Costs(training=growth, scoring=growth)
