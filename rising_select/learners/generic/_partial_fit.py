"""Estimators with `partial_fit`: a unit is an epoch or a batch."""

import copy
import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight

from rising_select._utils._clone import clone
from rising_select._utils._inspect import (
    inherits,
    is_count,
    is_frozen,
    is_pairwise,
    is_sklearn,
    settings_of,
    takes,
)
from rising_select._utils._isolation import guarded, overridden
from rising_select._utils._rows import count_rows, find_classes, take, take_params
from rising_select.learners._base import Costs, Fold, Profile, Sizing
from rising_select.learners._slices import count_epoch_units, epoch_ends
from rising_select.learners.generic._restarts import EPOCH_SETTINGS, ContinuingLearner, core_of
from rising_select.learners.generic._samples import fit_rows


def _epoch_setting(estimator: Any) -> tuple[str | None, Any]:
    prefix, core = core_of(estimator)
    settings = settings_of(core)
    name = next((name for name in EPOCH_SETTINGS if settings.get(name) is not None), None)
    if name is None:
        own = getattr(core, "max_iter", None)
        return None, own if is_count(own) else math.inf
    return prefix + name, settings[name]


def _bypasses_fit(estimator: Any) -> bool:
    """Whether a subclass has changed `fit` but left scikit-learn's `partial_fit` as it was."""
    return is_sklearn(estimator.partial_fit) and not is_sklearn(estimator.fit)


class PartialFitLearner(ContinuingLearner):
    """Feeds the rows to `partial_fit`, in a new order each epoch."""

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        self._setting, self._max_epochs = _epoch_setting(estimator)
        self._n_rows = count_rows(fold.X)
        self._epoch = 0  # whole epochs done
        self._unit = 0  # units done in this epoch
        self._fitted_whole = False
        prefix, core = core_of(estimator)
        self._shuffles = bool(getattr(core, "shuffle", True))
        #: Settings that differ while it trains, as `partial_fit` would refuse the user's.
        self._stand_ins: dict[str, Any] = {}
        if inherits(core, "partial_fit"):
            if getattr(core, "early_stopping", None) is True:
                estimator.set_params(**{f"{prefix}early_stopping": False})
            if getattr(estimator, "warm_start", None) is True:
                self._stand_ins["warm_start"] = False
            if getattr(estimator, "class_weight", None) == "balanced":
                self._stand_ins["class_weight"] = fold.shared("balanced", self._balanced_weights)

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        core = core_of(estimator)[1]
        if not hasattr(estimator, "partial_fit") or not hasattr(core, "partial_fit"):
            return False
        setting, epochs = _epoch_setting(estimator)
        if (setting and not is_count(epochs)) or is_pairwise(estimator) or is_frozen(core):
            return False
        if not inherits(core, "partial_fit"):
            return True
        # Without epochs it adds up counts, as naive Bayes does, and must see no row twice.
        one_pass = setting is None or isinstance(core, LatentDirichletAllocation)
        balanced_inside = core is not estimator and getattr(core, "class_weight", 0) == "balanced"
        return not (one_pass or balanced_inside or _bypasses_fit(estimator) or _bypasses_fit(core))

    @classmethod
    def accepts_fit_params(cls, estimator: Any, fit_params: dict[str, Any]) -> bool:
        # With no `fit` to fall back on, the error of `partial_fit` is the one to show.
        return takes(estimator.partial_fit, fit_params) or not hasattr(estimator, "fit")

    @classmethod
    def declare(cls, estimator: Any, sizing: Sizing, fit_params: dict[str, Any]) -> Profile:
        epochs = _epoch_setting(estimator)[1]
        if epochs == math.inf:
            return Profile(n_units=None)
        return Profile(n_units=count_epoch_units(sizing, int(epochs)))

    def step(self) -> None:
        self._step_rows(*self._span())

    def _step_rows(self, start: int, stop: int) -> None:
        with overridden(self.estimator, **self._stand_ins):
            self._train(start, stop)
        self._unit += 1
        if stop == self._n_rows:
            self._epoch, self._unit = self._epoch + 1, 0
            self._end_epoch()
            self.converged = self.converged or self._epoch >= self._max_epochs
        self._last_rows = stop - start

    @classmethod
    def refit(cls, estimator: Any, fold: Fold, n_units: int) -> Any:
        sizing = fold.sizing
        learner = cls(estimator, fold)
        if sizing.batch_size is not None:
            # As many epochs as in the race, where an epoch had fewer batches.
            raced, now = (-(-n // sizing.batch_size) for n in (sizing.n_rows, learner._n_rows))
            n_units = math.ceil(n_units * now / raced)
        for _ in range(n_units):
            learner.step()
            if learner._fitted_whole:
                break
        learner._end_training()
        return learner.keep_model()()

    def _span(self) -> tuple[int, int]:
        """The places in this epoch's order at which the next unit starts and stops."""
        ends = epoch_ends(self.fold.sizing, self._n_rows, first=self._epoch == 0)
        return ends[self._unit - 1] if self._unit else 0, min(ends[self._unit], self._n_rows)

    def _rows(self, start: int, stop: int) -> np.ndarray:
        """Part of this epoch's order.

        Each epoch walks one shared permutation with its own start and stride, so that paused
        candidates hold no array as long as the data.
        """
        places, n_rows, seed = np.arange(start, stop, dtype=np.int64), self._n_rows, self.fold.seed
        if not self._shuffles:
            return places
        order = self.fold.shared("order", lambda: np.random.default_rng(seed).permutation(n_rows))
        offset, stride = np.random.default_rng([seed, self._epoch]).integers(n_rows, size=2)
        while math.gcd(stride, n_rows) != 1:
            stride += 1
        return order[(offset + stride * places) % n_rows]

    def _train(self, start: int, stop: int) -> None:
        try:
            self._partial_fit(self._rows(start, stop))
        except Exception:
            if self._epoch or self._unit or not is_sklearn(self.estimator.partial_fit):
                raise
            # Some of scikit-learn's refuse data that `fit` takes, such as several labels a row.
            self._fitted_whole = True
        if self._fitted_whole:
            vars(self.estimator).update(vars(fit_rows(clone(self.estimator), self.fold)))
            self.converged = True

    def _partial_fit(self, rows: np.ndarray) -> None:
        fold = self.fold
        params = take_params(fold.fit_params, rows, self._n_rows)
        data = [take(part, rows) for part in (fold.X, fold.y) if part is not None]
        if fold.y is not None and "classes" in self._keywords():
            params.setdefault("classes", self._classes())
        with guarded(ConvergenceWarning):
            self.estimator.partial_fit(*data, **params)

    def _keywords(self) -> set[str]:
        method = self.estimator.partial_fit
        if self.fold.classes is not None and takes(method, ["classes"]):
            return {"classes"}
        return set(inspect.signature(method).parameters)

    def _classes(self) -> Any:
        fold = self.fold
        classes = fold.classes
        if classes is None:
            classes = fold.shared("classes", lambda: find_classes(fold.y))
        model = self.estimator
        by_output = hasattr(model, "estimator") or not inherits(model, "partial_fit")
        # A multilabel network names its labels by column.
        return np.arange(len(classes)) if isinstance(classes, list) and not by_output else classes

    def _balanced_weights(self) -> dict[Any, float]:
        classes = np.asarray(self.fold.classes)
        weights = compute_class_weight("balanced", classes=classes, y=np.ravel(self.fold.y))
        return dict(zip(classes.tolist(), weights.tolist(), strict=True))

    def _end_epoch(self) -> None:
        """A place to apply the estimator's own stopping rule."""

    def _end_training(self) -> None:
        """Called when a refit has had its last unit."""

    def model(self) -> Any:
        model = self.estimator
        if is_sklearn(type(model)) and isinstance(getattr(model, "estimators_", None), list):
            # These wrappers pass on what their parts have learnt only in `fit`.
            if hasattr(model.estimators_[0], "feature_names_in_"):
                model.feature_names_in_ = model.estimators_[0].feature_names_in_
            if isinstance(self.fold.classes, list) and not hasattr(model, "classes_"):
                model.classes_ = self.fold.classes
        return model

    def trained_size(self) -> dict[str, int]:
        if self._setting is None or self._fitted_whole:
            return {}
        return {self._setting: self._epoch + (self._unit > 0)}

    def keep_model(self) -> Callable[[], Any]:
        return partial(self._finish, copy.deepcopy(self.model()), self._epoch + (self._unit > 0))

    def _finish(self, kept: Any, epochs: int) -> Any:
        """A copy of a kept model, whose parameters and counts say what was trained."""
        model = copy.deepcopy(kept)
        if self._fitted_whole:
            return model
        if self._setting is not None:
            model.set_params(**{self._setting: epochs})
        if hasattr(model, "n_iter_") and inherits(model, "partial_fit"):
            model.n_iter_ = epochs
        return model

    def estimate_costs(self) -> Costs:
        start, stop = self._span()
        return Costs(training=(stop - start) / self._last_rows)
