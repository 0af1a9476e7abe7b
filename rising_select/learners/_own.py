"""The estimators of `models/`, whose fit can be taken a few iterations at a time."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

from rising_select._utils._inspect import is_count
from rising_select.learners._base import Costs, Fold, Learner, Profile, Sizing, as_it_is
from rising_select.learners._slices import growing_ends, slice_growth
from rising_select.models._examples import Examples
from rising_select.models._kernel import KernelClassifier, KernelRegressor
from rising_select.models._network import NetworkClassifier, NetworkRegressor

#: A network's unit has at least so many batches.
_FEWEST_BATCHES = 16
#: Each iteration of a Gaussian process takes up to this multiple of the one before it.
_KERNEL_GROWTH = 3.0


class SteppedLearner(Learner):
    """Keeps a `Training` between units. Each unit ends in a whole model."""

    classes: tuple[type, ...]
    is_better_bagged = False

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        self._ends, self._unit = self.ends(estimator.max_iter, fold.sizing), 0
        self._training = estimator._start(self._examples(*estimator._checked(fold.X, fold.y)))

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        return type(estimator) in cls.classes and is_count(estimator.max_iter)

    @classmethod
    def ends(cls, total: int, sizing: Sizing) -> tuple[int, ...]:
        raise NotImplementedError

    @classmethod
    def declare(cls, estimator: Any, sizing: Sizing, fit_params: dict[str, Any]) -> Profile:
        n_units = len(cls.ends(estimator.max_iter, sizing))
        return Profile(n_units=n_units, _is_better_bagged=cls.is_better_bagged)

    @classmethod
    def refit(cls, estimator: Any, fold: Fold, n_units: int) -> Any:
        estimator.set_params(max_iter=cls.ends(estimator.max_iter, fold.sizing)[:n_units][-1])
        return estimator.fit(fold.X, fold.y, **fold.fit_params)

    def step(self) -> None:
        model = self.estimator = copy.copy(self.estimator)
        model.max_iter = self._ends[self._unit]
        model._reach(self._training, self._examples(), model.max_iter)
        self._unit += 1

    def keep_model(self) -> Callable[[], Any]:
        return partial(as_it_is, self.estimator)

    def trained_size(self) -> dict[str, int]:
        return {"max_iter": self.estimator.max_iter}

    def _examples(self, *checked: Any) -> Examples:
        fold, model = self.fold, self.estimator

        def build() -> Examples:
            rows = checked or copy.copy(model)._checked(fold.X, fold.y)
            return model._examples(*rows, **fold.fit_params)

        # The race holds each fit parameter for as long as it runs.
        params = ((name, id(value)) for name, value in fold.fit_params.items())
        return fold.shared(("examples", model._loss(), *params), build)


class NetworkLearner(SteppedLearner):
    classes = (NetworkClassifier, NetworkRegressor)
    is_better_bagged = True

    @classmethod
    def ends(cls, total: int, sizing: Sizing) -> tuple[int, ...]:
        return growing_ends(total, _FEWEST_BATCHES, sizing)

    def estimate_costs(self) -> Costs:
        return Costs(training=slice_growth(self._ends, self._unit))


class KernelLearner(SteppedLearner):
    classes = (KernelClassifier, KernelRegressor)

    @classmethod
    def ends(cls, total: int, sizing: Sizing) -> tuple[int, ...]:
        return tuple(range(1, total + 1))[-sizing.n_slices :]

    def estimate_costs(self) -> Costs:
        # A refit solves once, but takes all the earlier iterations' steps.
        return Costs(training=_KERNEL_GROWTH, scoring=2**0.5, refit=1.4)
