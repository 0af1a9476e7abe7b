"""What a candidate's model takes to store and to run, as it grows."""

import math
import time
from typing import Any

import numpy as np

from rising_select._utils._pickling import count_bytes
from rising_select._utils._rows import count_rows, take
from rising_select.learners._base import Learner

#: A model that trains on is measured again when it has grown by this factor.
_GROWTH = 4
_TIMED_ROWS = 1000


class Footprint:
    """Measures a model now and then. In between, an ensemble's figures follow its members."""

    def __init__(self) -> None:
        self._size = self._measured_at = 0
        self._bytes = self._bytes_per_member = 0.0
        self._seconds: float | None = None

    def follow(self, learner: Learner, n_units: int) -> bool:
        """Note how far the model has grown, and say whether to measure it again."""
        adds_members = getattr(learner, "adds_members", False)
        is_new = getattr(learner, "starts_afresh", False)
        self._size = max(learner.trained_size().values()) if adds_members else n_units
        return is_new or self._size >= _GROWTH * self._measured_at

    def measure(self, learner: Learner) -> None:
        size, adds_members = self._size, getattr(learner, "adds_members", False)
        try:
            model = getattr(learner, "bare_model", learner.model)()
            n_bytes = getattr(learner, "model_bytes", lambda: None)() or count_bytes(model)
            # Scoring an ensemble runs only its new members, which says little of all of them.
            self._seconds = _time_predictions(model, learner) if adds_members else None
        except Exception:  # Scoring says what is wrong with the model, if anything is.
            n_bytes = self._seconds = math.nan  # type: ignore[assignment]
        if adds_members and size > self._measured_at:
            self._bytes_per_member = (n_bytes - self._bytes) / (size - self._measured_at)
        self._bytes, self._measured_at = n_bytes, size

    def n_bytes(self) -> float:
        return self._bytes + self._bytes_per_member * (self._size - self._measured_at)

    def scoring_seconds(self, as_raced: float) -> float:
        if self._seconds is None:
            return as_raced
        return self._seconds * self._size / self._measured_at


def _time_predictions(model: Any, learner: Learner) -> float | None:
    if not hasattr(model, "predict"):
        return None
    n_rows = count_rows(X := learner.fold.X_val)
    n_timed = min(n_rows, getattr(learner, "timed_rows", _TIMED_ROWS))
    rows = take(X, np.arange(n_timed))
    began = time.perf_counter()
    model.predict(rows)
    return (time.perf_counter() - began) * n_rows / n_timed
