"""The course of a whole stream, in memory that does not grow."""

from collections.abc import Iterable, Mapping

import numpy as np

_SPANS = 128


class Trace:
    """Totals over spans of `width` batches. When they run out, neighbours merge."""

    def __init__(self, n_arms: int) -> None:
        self.width, self._n_batches = 1, 0
        # The last column is for whichever candidate served.
        self._sums, self._counts, self._units = np.zeros((3, _SPANS, n_arms + 1))

    def add(
        self, batch: int, scores: Mapping[int, float], served: int | None, trained: Iterable[int]
    ) -> None:
        """Count batch number `batch`, from 1."""
        self._n_batches = batch
        while batch > _SPANS * self.width:
            self.width *= 2
            for totals in (self._sums, self._counts, self._units):
                totals[: _SPANS // 2] = totals[::2] + totals[1::2]
                totals[_SPANS // 2 :] = 0
        span = (batch - 1) // self.width
        for arm, score in scores.items():
            for column in (arm, -1) if arm == served else (arm,):
                self._sums[span, column] += score
                self._counts[span, column] += 1
        for arm in trained:
            self._units[span, arm] += 1

    @property
    def ends(self) -> np.ndarray:
        """The last batch of each span."""
        stops = np.arange(self.width, self._n_batches + self.width, self.width)
        return np.minimum(stops, self._n_batches)

    @property
    def scores(self) -> np.ndarray:
        """Mean scores by span and candidate, and last the served ones; NaN where there is none."""
        with np.errstate(invalid="ignore"):
            return (self._sums / self._counts)[: len(self.ends)]

    @property
    def shares(self) -> np.ndarray:
        """The share of each span's batches that each candidate was trained on."""
        ends = self.ends
        return self._units[: len(ends), :-1] / np.diff(ends, prepend=0)[:, None]
