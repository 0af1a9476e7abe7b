"""How long a model takes to predict one row."""

import statistics
import time
from dataclasses import dataclass
from typing import Any

from rising_select._utils._isolation import guarded

#: A model is chosen by this share of the limit, since timings vary and its refit is larger.
_MARGIN = 0.85
_REPEATS = 5


@dataclass(frozen=True, eq=False)
class Latency:
    limit: float
    #: As the user gave it.
    row: Any

    def excess(self, model: Any, row: Any = None) -> float | None:
        """Its seconds, if they are too many to choose it."""
        seconds = self.measure(model, row)
        return seconds if seconds > _MARGIN * self.limit else None

    def measure(self, model: Any, row: Any = None) -> float:
        """The median of a few calls. A pause makes a call slow, but nothing makes one quick."""
        timings: list[float] = []
        with guarded(Warning):
            while len(timings) < _REPEATS:
                began = time.perf_counter()
                model.predict(self.row if row is None else row)
                timings.append(time.perf_counter() - began)
                is_hopeless = len(timings) > 2 and min(timings) > 2 * self.limit
                if timings[-1] < self.limit / 2 or is_hopeless:
                    return min(timings)
        return statistics.median(timings)
