"""One candidate on a stream."""

import copy
import math
from typing import Any, Self

import numpy as np
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor

from rising_select._utils._inspect import is_frozen, takes
from rising_select._utils._pipeline import unwrap
from rising_select._utils._warnings import filters_kept
from rising_select.estimators.inputs._candidates import seeded_clone
from rising_select.estimators.inputs._scorers import takes_weights
from rising_select.estimators.online._batches import Batch
from rising_select.estimators.online.learners._copies import Copies, Copy
from rising_select.estimators.online.learners._river import RiverModel
from rising_select.estimators.online.learners._transformers import (
    NeedsAllRows,
    advance,
    check_can_stream,
)
from rising_select.learners.generic._restarts import core_of

_KEPT_LOSSES = _KEPT_ROWS = 100
_NETWORKS = MLPClassifier, MLPRegressor


class StreamLearner:
    """A seeded copy of a candidate, and how it has fared."""

    def __init__(self, name: str, estimator: Any, seed: int, sample: Batch) -> None:
        self.name = name
        self.use(seeded_clone(estimator, seed), age=0)
        self.copies = Copies()
        self.n_batches = self.n_restarts = 0
        self.has_moved = False  # whether it has learned since its last score
        self.level, self.n_levels = math.nan, 0  # its recent mean score, since the last change
        self.n_skipped = self.n_misses = 0  # batches that it failed on: in all, and in a row
        self.error: str | None = None
        self.retry_at: float | None = None  # while it is set aside; inf once it is retired
        self.sound_rows: Batch | None = None  # from the first batch that it took
        self.takes_weights = True
        if not self.is_frozen:  # Or it is scored beside the others, and never learns.
            self._prepare(self._last)
        try:
            check_can_stream(self._transformers, sample)
        except NeedsAllRows as error:
            raise ValueError(f"Candidate {name!r}: {error}") from None

    def use(self, model: Any, age: int) -> None:
        """`age` is the number of batches that the model has learned."""
        steps = unwrap(model)
        self.model, self.age, self._is_saved = model, age, False
        self._transformers, self._last = steps.transformers, steps.last
        self.is_frozen = is_frozen(steps.last)

    def _prepare(self, last: Any) -> None:
        if type(last) is RiverModel:
            raise ValueError(
                f"Candidate {self.name!r} is one of river's models, but neither a classifier nor a "
                "regressor, so its predictions cannot be scored."
            )
        _forbid_overwriting(self.model)
        if is_frozen(core_of(last)[1]):
            raise ValueError(
                f"Candidate {self.name!r} would train the frozen model inside it. Freeze the "
                "whole fitted estimator instead."
            )
        if getattr(last, "early_stopping", None) is True:
            last.set_params(early_stopping=False)  # partial_fit refuses it
        if not hasattr(last, "partial_fit"):
            raise ValueError(
                f"Candidate {self.name!r} cannot learn from a stream: {last!r} has no partial_fit. "
                "Leave it out, or use RisingModelSelector."
            )
        is_river = isinstance(last, RiverModel)
        self.takes_weights = last.takes_weights if is_river else takes_weights(last.partial_fit)

    @property
    def status(self) -> str:
        if self.error is not None:
            return "failed"
        return "running" if self.n_batches else "untried"

    @property
    def is_retired(self) -> bool:
        return self.retry_at == math.inf

    def is_due(self, batch: int) -> bool:
        """Whether it was set aside, and should be offered this batch."""
        return self.retry_at is not None and self.retry_at <= batch

    def with_model(self, model: Any, age: int) -> Self:
        other = copy.copy(self)
        other.use(model, age)
        return other

    @property
    def can_change(self) -> bool:
        return self.age > 0 and not (self.is_frozen or self.is_retired)

    def save(self, noise: float, n_calm: int, batch: int) -> None:
        latest = self.copies.latest
        model = latest.model if latest and self._is_saved else copy.deepcopy(self.model)
        self._is_saved = True
        self.copies.latest = Copy(model, self.age, noise, self.level, n_calm, batch)

    def replace(self, winner: Copy, batch: int) -> None:
        """Go on with another model. In a trial, the one that gives way can win again."""
        for each in self.copies.all():
            each.lead = 0.0
        if winner is self.copies.fresh:
            self.copies.fresh = Copy(self.model, self.age, winner.noise, trial=winner.trial)
        self.use(winner.model if winner.trial else copy.deepcopy(winner.model), winner.age)
        self.n_restarts, self.n_levels, winner.batch = self.n_restarts + 1, 0, batch

    def record(self, score: float) -> None:
        self.has_moved = False
        self.n_levels += 1
        so_far = self.level if self.n_levels > 1 else score
        self.level = so_far + 4 / (self.n_levels + 3) * (score - so_far)

    def learn(self, batch: Batch, classes: Any) -> None:
        if self.age:
            self._update(batch, {})
        else:
            with filters_kept():  # A library may add filters when it is first used.
                self._update(batch, _class_params(self._last, classes))
        self.n_batches += 1
        self.age, self._is_saved = self.age + 1, False
        self.n_misses, self.error, self.retry_at = 0, None, None
        if self.sound_rows is None:
            self.sound_rows = batch.take(np.arange(min(batch.n_rows, _KEPT_ROWS)))

    def _update(self, batch: Batch, params: dict[str, Any]) -> None:
        (X, y, weights), last = batch, self._last
        if self._transformers:
            X = advance(self._transformers, X, y, first=not self.age)
        if self.is_frozen:
            return
        if weights is not None:
            params["sample_weight"] = weights
        n_losses = len(getattr(last, "loss_curve_", ()))
        last.partial_fit(*((X,) if y is None else (X, y)), **params)
        if (n_losses or not self.age) and isinstance(last, _NETWORKS):
            if len(last.loss_curve_) == n_losses:
                raise KeyboardInterrupt  # an MLP swallows it, and logs no loss
            del last.loss_curve_[:-_KEPT_LOSSES]  # or it grows with every batch


def _forbid_overwriting(model: Any) -> None:
    """A batch is used more than once, so no step may transform it in place."""
    params = model.get_params(deep=True)
    if keys := [key for key, value in params.items() if key.endswith("__copy") and value is False]:
        model.set_params(**dict.fromkeys(keys, True))


def _class_params(estimator: Any, classes: Any) -> dict[str, Any]:
    if classes is None or is_frozen(estimator) or not takes(estimator.partial_fit, ["classes"]):
        return {}
    if isinstance(classes, list) and not isinstance(estimator, MultiOutputClassifier):
        return {"classes": np.arange(len(classes))}  # multilabel learners number the columns
    return {"classes": classes}
