"""The course of a whole stream, in memory that does not grow."""

from collections.abc import Mapping

import numpy as np

_SPANS = 128


class Trace:
    """Totals over spans of `width` batches or more. When they run out, neighbours merge."""

    def __init__(self, n_arms: int) -> None:
        self.width = 1
        self.ends: list[int] = []  # the last batch of each span
        # The last column is for whichever candidate served.
        self._sums, self._counts, self._units = np.zeros((3, _SPANS, n_arms + 1))

    def add(
        self,
        batch: int,
        scores: Mapping[int, float],
        served: int | None,
        learned: Mapping[int, int],
    ) -> None:
        """Count what has happened up to batch number `batch`, from 1."""
        before, last = [0, 0, *self.ends[-2:]][-2:]
        if batch > last and (not self.ends or last - before >= self.width):
            if len(self.ends) == _SPANS:
                self.ends, self.width = self.ends[1::2], -(-2 * last // _SPANS)
                for totals in (self._sums, self._counts, self._units):
                    totals[: _SPANS // 2] = totals[::2] + totals[1::2]
                    totals[_SPANS // 2 :] = 0
            self.ends.append(batch)
        span, self.ends[-1] = len(self.ends) - 1, batch
        for arm, score in scores.items():
            for column in (arm, -1) if arm == served else (arm,):
                self._sums[span, column] += score
                self._counts[span, column] += 1
        for arm, n_batches in learned.items():
            self._units[span, arm] += n_batches

    @property
    def scores(self) -> np.ndarray:
        """Mean scores by span and candidate, and last the served ones; NaN where there is none."""
        with np.errstate(invalid="ignore"):
            return (self._sums / self._counts)[: len(self.ends)]

    @property
    def shares(self) -> np.ndarray:
        """The share of each span's batches that each candidate was trained on."""
        widths = np.diff(self.ends, prepend=0)
        return np.minimum(self._units[: len(widths), :-1] / widths[:, None], 1)
