"""What a candidate's model takes to store and to run, as it grows."""

import math
import time
from typing import Any

import numpy as np

from rising_select._utils._rows import count_rows, take
from rising_select.learners._base import Learner, Profile

#: A model that trains on is measured again when it has grown by this factor.
_GROWTH = 4


class Footprint:
    """Measures a model now and then. In between, an ensemble's figures follow its members."""

    def __init__(self) -> None:
        self._size = self._measured_at = 0
        self._bytes = self._bytes_per_member = 0.0
        self._seconds: float | None = None

    def follow(self, profile: Profile, unit: int) -> bool:
        """Note how far the model has grown, and say whether to measure it again."""
        self._size = profile.members[unit - 1] if profile.members else max(unit, 1)
        return profile.starts_afresh or self._size >= _GROWTH * self._measured_at

    def measure(self, profile: Profile, learner: Learner) -> None:
        size, adds_members = self._size, bool(profile.members)
        self._seconds = None
        try:
            model, n_bytes = learner.weigh_model()
            # Scoring an ensemble runs only its new members, which says little of all of them.
            if adds_members:
                self._seconds = _time_predictions(model, learner.fold.X_val, profile._timed_rows)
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


def _time_predictions(model: Any, X: Any, most_rows: int) -> float | None:
    if not hasattr(model, "predict"):
        return None
    n_rows = count_rows(X)
    n_timed = min(n_rows, most_rows)
    rows = take(X, np.arange(n_timed))
    began = time.perf_counter()
    model.predict(rows)
    return (time.perf_counter() - began) * n_rows / n_timed
