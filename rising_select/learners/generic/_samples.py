"""Estimators with no incremental mode: fitted afresh on nested samples, or just once."""

import math
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import BaseEnsemble
from sklearn.exceptions import ConvergenceWarning

from rising_select._utils._clone import clone
from rising_select._utils._inspect import is_pairwise, may_write_input
from rising_select._utils._isolation import ctrl_c_raised, guarded
from rising_select._utils._rows import count_rows, sample_order, take, take_params
from rising_select.learners._base import Costs, Fold, Learner, Profile, Sizing, as_it_is
from rising_select.learners._files import files_apart
from rising_select.learners._slices import WARM_UP_SIZE, sample_shares

#: Fitting time is taken to grow as rows to this power: kernel methods are the slow case.
KERNEL_POWER, OTHER_POWER = 2.0, 1.15


def fit_rows(estimator: Any, fold: Fold, rows: np.ndarray | None = None) -> Any:
    """Call `fit` on some rows of the fold, or all, without letting it write to them."""
    X, y, params = fold.X, fold.y, fold.fit_params
    if rows is not None or may_write_input(estimator):
        X, y, params = take(X, rows), take(y, rows), take_params(params, rows, count_rows(X))
    # SGD trains in the array that it is given as its start.
    params = params | {name: take(params[name], None) for name in params if name.endswith("_init")}
    with files_apart(estimator, may_write=fold._may_write_files), ctrl_c_raised():
        estimator.fit(*((X,) if y is None else (X, y)), **for_any_size(params))
    return estimator


def for_any_size(fit_params: dict[str, Any]) -> dict[str, Any]:
    """Without CatBoost's snapshots, and with LightGBM's schedules open to fewer rounds."""
    params = {k: v for k, v in fit_params.items() if k.rpartition("__")[2] != "save_snapshot"}
    lightgbm = sys.modules.get("lightgbm")
    if lightgbm is None or not isinstance(params.get("callbacks"), list):
        return params

    def opened(callback: Any) -> Any:
        if type(callback) is not type(lightgbm.reset_parameter()):
            return callback
        lists = {k: v.__getitem__ for k, v in callback.kwargs.items() if isinstance(v, list)}
        return lightgbm.reset_parameter(**callback.kwargs | lists)

    return params | {"callbacks": [opened(callback) for callback in params["callbacks"]]}


def sample_rows(fold: Fold, share: float) -> np.ndarray | None:
    """A share of the rows, in their given order; None for all. Larger shares hold smaller ones."""
    n_rows = count_rows(fold.X)
    if share >= 1:
        return None
    order, least = fold.shared(
        ("sample order", fold.classes is None),
        lambda: sample_order(n_rows, fold.y, fold.classes, fold.seed),
    )
    size = max(least, math.ceil(share * n_rows))
    return np.sort(order[:size]) if size < n_rows else None


class SingleFitLearner(Learner):
    """One unit: a plain fit."""

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        return True

    @classmethod
    def declare(cls, estimator: Any, sizing: Sizing, fit_params: dict[str, Any]) -> Profile:
        return Profile(n_units=1, starts_afresh=True)

    def step(self) -> None:
        fit_rows(self.estimator, self.fold)
        self.converged = True

    @classmethod
    def refit(cls, estimator: Any, fold: Fold, n_units: int) -> Any:
        return fit_rows(estimator, fold)

    def keep_model(self) -> Callable[[], Any]:
        return partial(as_it_is, self.estimator)  # It is never trained again.


class SampleLearner(SingleFitLearner):
    """Each unit fits a new clone on a larger sample, and the last on all rows."""

    skips_unscorable_units = True  # the sample may be too small to predict from

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        self._template = estimator
        self._shares = list(sample_shares(fold.sizing))
        self._share = 0.0
        self._n_rows = 0
        kernel = hasattr(estimator, "kernel") or hasattr(estimator, "n_neighbors")
        self._power = KERNEL_POWER if kernel else OTHER_POWER

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        # A model of a sample would need other columns of a precomputed kernel.
        return not is_pairwise(estimator)

    @classmethod
    def declare(cls, estimator: Any, sizing: Sizing, fit_params: dict[str, Any]) -> Profile:
        return Profile(n_units=len(sample_shares(sizing)), starts_afresh=True)

    def step(self) -> None:
        while self._shares:
            self._share = self._shares.pop(0)
            rows = sample_rows(self.fold, self._share)
            if rows is None:
                break
            if len(rows) > self._n_rows and self._try_sample(rows):
                return
        self._share = 1.0
        self.estimator = fit_rows(clone(self._template), self.fold)
        self.converged = True

    def _try_sample(self, rows: np.ndarray) -> bool:
        """Errors and warnings may be due to the sample's size, so only those of all rows count."""
        try:
            with guarded(Warning):
                self.estimator = fit_rows(clone(self._template), self.fold, rows)
        except Exception as error:
            if type(error).__name__ == "InvalidParameterError":
                raise
            return False
        self._n_rows = len(rows)
        return True

    def estimate_costs(self) -> Costs:
        growth = self._shares[0] / self._share if self._shares else 1.0
        return Costs(
            training=growth**self._power,
            # Kernel and neighbour methods compare each row with the sample.
            scoring=growth if self._power == KERNEL_POWER else 1.0,
            refit=self._share**-self._power,
        )


class WarmUpLearner(SampleLearner):
    """Small fits on small samples, so that a short time budget has a model to return."""

    skips_unscorable_units = False

    def __init__(self, estimator: Any, fold: Fold, shares: tuple[float, ...]) -> None:
        super().__init__(estimator, fold)
        self._shares = list(shares)

    def step(self) -> None:
        self._share = self._shares.pop(0)
        rows = sample_rows(self.fold, self._share)
        if rows is None or not self._try_sample(rows):
            with guarded(ConvergenceWarning):
                self.estimator = fit_rows(clone(self._template), self.fold)

    def estimate_costs(self) -> Costs:
        costs = super().estimate_costs()
        if self._shares:
            return costs
        # After the last sample comes one tree or iteration on all rows. Outside scikit-learn's
        # plain ensembles, binning or checking those rows costs as much as up to four more.
        members = 1 if isinstance(self.estimator, BaseEnsemble) else 5
        return replace(costs, training=self._share**-self._power * members / WARM_UP_SIZE)
