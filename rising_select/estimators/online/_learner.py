"""One candidate on a stream."""

import inspect
from typing import Any

import numpy as np
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor

from rising_select._utils._clone import clone
from rising_select._utils._inspect import is_frozen
from rising_select._utils._pipeline import unwrap
from rising_select.estimators.inputs._candidates import seeded_clone
from rising_select.estimators.inputs._scorers import takes_weights
from rising_select.estimators.online._batches import Batch
from rising_select.estimators.online._transformers import (
    NeedsAllRows,
    advance,
    needs_trial,
)
from rising_select.learners.generic._restarts import core_of

_KEPT_LOSSES = 100


class StreamLearner:
    """A seeded copy of a candidate, and how many batches it has learned from."""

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
            _check_transformers(transformers, sample)
        except NeedsAllRows as error:
            raise ValueError(f"Candidate {name!r}: {error}") from None

    def _prepare(self, last: Any) -> None:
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
        self.takes_weights = takes_weights(last.partial_fit)

    @property
    def status(self) -> str:
        if self.error is not None:
            return "failed"
        return "running" if self.n_batches else "untried"

    def learn(self, batch: Batch, classes: Any) -> None:
        steps = unwrap(self.model)
        transformers, last = steps.transformers, steps.last
        first = not self.n_batches
        X = advance(transformers, batch.X, batch.y, first=first)
        if is_frozen(last):
            self.n_batches += 1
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
        self.n_batches += 1


def _forbid_overwriting(model: Any) -> None:
    """A batch is used more than once, so no step may transform it in place."""
    params = model.get_params(deep=True)
    if keys := [key for key, value in params.items() if key.endswith("__copy") and value is False]:
        model.set_params(**dict.fromkeys(keys, True))


def _check_transformers(transformers: list[Any], sample: Batch) -> None:
    if not needs_trial(transformers):
        return
    try:
        advance(
            [t if t is None or isinstance(t, str) else clone(t) for t in transformers],
            sample.X,
            sample.y,
            first=True,
        )
    except NeedsAllRows:
        raise
    except Exception:
        return  # Training meets this again, and reports it as the candidate's failure.


def _class_params(estimator: Any, classes: Any) -> dict[str, Any]:
    parameters = inspect.signature(estimator.partial_fit).parameters.values()
    if classes is None or not any(
        p.name == "classes" or p.kind is p.VAR_KEYWORD for p in parameters
    ):
        return {}
    if isinstance(classes, list) and not isinstance(estimator, MultiOutputClassifier):
        return {"classes": np.arange(len(classes))}  # multilabel learners number the columns
    return {"classes": classes}
