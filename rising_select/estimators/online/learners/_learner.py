"""One candidate on a stream."""

import copy
import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self

import numpy as np
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor

from rising_select._utils._clone import clone
from rising_select._utils._inspect import is_frozen, takes
from rising_select._utils._pipeline import unwrap
from rising_select._utils._rows import take
from rising_select.estimators.inputs._candidates import seeded_clone
from rising_select.estimators.inputs._scorers import takes_weights
from rising_select.estimators.online._batches import Batch
from rising_select.estimators.online._scoring import Judge, Score
from rising_select.estimators.online.learners._river import RiverModel
from rising_select.estimators.online.learners._transformers import (
    NeedsAllRows,
    advance,
    check_can_stream,
)
from rising_select.learners.generic._restarts import core_of

_KEPT_LOSSES = _KEPT_ROWS = 100
# A fresh copy after a change, or the model from before a wild batch, has this many scores to win.
_TRIAL = 5


class StreamLearner:
    """A seeded copy of a candidate, and how it has fared."""

    age = 0  # the batches that `model` has learned; fewer than `n_batches` after a restart
    level, n_levels = math.nan, 0  # its recent mean score, and the scores since the last change
    margin = 0.0  # the usual size of the model's margins
    n_skipped = n_misses = 0  # batches that it failed on: in all, and in a row
    retry_at: float | None = None  # while it is set aside; inf once it is retired
    sound_rows: Batch | None = None  # from the first batch that it took
    # In a trial: a second model; the challenger's lead, over how many scores of what noise.
    spare: "StreamLearner | None" = None
    n_restarts, _swapped = 0, False
    _lead, _n_leads, _noise, _trial = 0.0, 0, 0.0, 0

    def __init__(self, name: str, estimator: Any, seed: int, sample: Batch) -> None:
        self.name = name
        self.model = seeded_clone(estimator, seed)
        self.n_batches = 0
        self.n_scores = 0  # since it last learned
        self.error: str | None = None
        steps = unwrap(self.model)
        transformers, last = steps.transformers, steps.last
        if is_frozen(last):  # It is scored beside the others, and never learns.
            self.takes_weights = True
        else:
            self._prepare(last)
        try:
            check_can_stream(transformers, sample)
        except NeedsAllRows as error:
            raise ValueError(f"Candidate {name!r}: {error}") from None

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

    def with_model(self, model: Any) -> Self:
        other = copy.copy(self)
        other.model, other.spare = model, None
        return other

    def score(self, judge: Judge, rows: Batch, rivals: Iterable[Any], n_rows: int | None) -> Score:
        """Score the model and its spare. With the `n_rows` of the race, a signal may be smooth."""
        score = judge.smooth(self.model, rows, self.margin, n_rows) if n_rows is not None else None
        if score is None:
            value = judge.score(self.model, rows, rivals)
            score = Score(value, value)
        if self.spare is not None and self.spare.age:
            with suppress(Exception):  # Its training meets a lasting fault again.
                return score._replace(spare=self.spare.score(judge, rows, (), n_rows))
        return score

    def prefers_spare(self, score: Score) -> bool:
        """Weigh a pair of scores, and say whether the two models have changed places.

        The challenger is used while it leads by two standard errors. When the trial ends, the
        model that is not in use is dropped.
        """
        self.margin = score.margin
        if (spare := self.spare) is None or score.spare is None:
            return False
        spare.margin, lead = score.spare.margin, score.spare.signal - score.signal
        self._lead += -lead if self._swapped else lead
        self._n_leads += 1
        if swaps := self._swapped != (self._lead > 2 * self._noise * math.sqrt(self._n_leads)):
            self.swap(spare)
        if self._n_leads >= self._trial:
            self.spare = None
        return swaps

    def swap(self, spare: "StreamLearner") -> None:
        self.n_restarts += -1 if self._swapped else 1
        self._swapped, self.n_scores, self.n_levels = not self._swapped, 0, 0
        self.model, spare.model = spare.model, self.model
        self.age, spare.age = spare.age, self.age
        self.margin, spare.margin = spare.margin, self.margin

    def record(self, score: Score) -> None:
        self.n_scores += 1
        self.n_levels += 1
        so_far = self.level if self.n_levels > 1 else score.value
        self.level = so_far + 4 / (self.n_levels + 3) * (score.value - so_far)

    def reopen(self, noise: float, stretch: int, *, with_spare: bool) -> None:
        """The stream has changed, and scores have had this much `noise`."""
        self.n_scores = self.n_levels = 0
        if with_spare and self.age and not is_frozen(unwrap(self.model).last):
            fresh = self.with_model(clone(self.model))
            fresh.age, fresh.margin = 0, 0.0
            self.start_trial(fresh, noise, stretch)

    def start_trial(self, challenger: "StreamLearner", noise: float, stretch: int) -> None:
        self.spare, self._swapped = challenger, False
        self._lead, self._n_leads, self._noise, self._trial = 0.0, 0, noise, _TRIAL * stretch

    def teach_spare(self, batch: Batch, judge: Judge) -> bool:
        """Train the spare, and say if there was one. One that fails is dropped."""
        if self.spare is None:
            return False
        try:
            self.spare.learn(batch, judge.classes)
        except Exception:
            self.spare = None
        return True

    def learn(self, batch: Batch, classes: Any) -> None:
        self._update(batch, classes)
        self.n_batches += 1
        self.age += 1
        self.n_misses, self.error, self.retry_at = 0, None, None
        if self.sound_rows is None:
            rows = np.arange(min(batch.n_rows, _KEPT_ROWS))
            self.sound_rows = Batch(take(batch.X, rows), take(batch.y, rows))

    def _update(self, batch: Batch, classes: Any) -> None:
        steps = unwrap(self.model)
        transformers, last = steps.transformers, steps.last
        first = not self.age
        X = advance(transformers, batch.X, batch.y, first=first)
        if is_frozen(last):
            return
        params = _class_params(last, classes) if first else {}
        if batch.sample_weight is not None:
            params["sample_weight"] = batch.sample_weight
        n_losses = len(getattr(last, "loss_curve_", ()))
        last.partial_fit(*((X,) if batch.y is None else (X, batch.y)), **params)
        if isinstance(last, MLPClassifier | MLPRegressor):
            if len(last.loss_curve_) == n_losses:
                raise KeyboardInterrupt  # an MLP swallows it, and logs no loss
            del last.loss_curve_[:-_KEPT_LOSSES]  # or it grows with every batch


def _forbid_overwriting(model: Any) -> None:
    """A batch is used more than once, so no step may transform it in place."""
    params = model.get_params(deep=True)
    if keys := [key for key, value in params.items() if key.endswith("__copy") and value is False]:
        model.set_params(**dict.fromkeys(keys, True))


def _class_params(estimator: Any, classes: Any) -> dict[str, Any]:
    if classes is None or not takes(estimator.partial_fit, ["classes"]):
        return {}
    if isinstance(classes, list) and not isinstance(estimator, MultiOutputClassifier):
        return {"classes": np.arange(len(classes))}  # multilabel learners number the columns
    return {"classes": classes}
