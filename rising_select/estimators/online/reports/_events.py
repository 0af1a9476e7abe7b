"""A stream as callbacks see it."""

import math
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from rising_select._record import UnitEvent
from rising_select.callbacks._base import ChangeEvent, RetireEvent
from rising_select.callbacks._monitor import Monitor
from rising_select.callbacks._stopping import StopWhenNoImprovement
from rising_select.estimators.online._stream import Change, Stream
from rising_select.estimators.online.learners._failures import Failures


class Reporter:
    """One run of callbacks: from `on_start`, over any number of batches, to `on_end`."""

    def __init__(self, callbacks: list[Any], stream: Stream) -> None:
        self.stream, self.monitor = stream, Monitor(callbacks)
        patient = (each for each in callbacks if isinstance(each, StopWhenNoImprovement))
        self._scores = _RecentScores(
            sum(learner.n_batches for learner in stream.learners),
            self._leading_score(),
            kept=1 + max((each.patience for each in patient), default=0),
        )
        self._units = [learner.n_batches for learner in stream.learners]
        self._started = time.monotonic()

    def start(self) -> None:
        names = [learner.name for learner in self.stream.learners]
        limits: dict[str, Any] = {"budget": None, "time_budget": None}
        self.monitor.start(self._leader, names, self._scores, started=self._started, **limits)

    def _leader(self) -> int | None:
        return self.stream.contest.best if self.stream.n_batches else None

    def report(
        self,
        seconds: dict[int, float],
        scores: dict[int, float],
        failures: Failures,
        change: Change | None,
    ) -> None:
        learners, elapsed = self.stream.learners, time.monotonic() - self._started
        for arm in seconds:
            self._scores.append(self._leading_score())
            self._units[arm] += 1
            event = UnitEvent(
                candidate=arm,
                name=learners[arm].name,
                unit=self._units[arm],
                score=scores.get(arm, math.nan),
                seconds=seconds[arm],
                elapsed=elapsed,
            )
            self.monitor.unit(event)
        for arm in (arm for arm in failures if learners[arm].is_retired):
            name, error = learners[arm].name, learners[arm].error
            self.monitor.retire(RetireEvent(candidate=arm, name=name, status="failed", error=error))
        if change is not None:
            self._scores.forget()
            self.monitor.change(ChangeEvent(batch=change.batch, cause=change.cause))

    def _leading_score(self) -> float | None:
        """None at first, or a lucky batch or two would meet any target."""
        level = self.stream.learners[self.stream.contest.best].level
        return None if self.stream.contest.is_opening or math.isnan(level) else level


class _RecentScores(Sequence[float | None]):
    """The leader's score after 0, 1, 2... units. Only the last few are kept; the rest are None."""

    def __init__(self, n_units: int, score: float | None, *, kept: int) -> None:
        self._length, self._last = n_units + 1, deque([score], maxlen=kept)

    def append(self, score: float | None) -> None:
        self._length += 1
        self._last.append(score)

    def forget(self) -> None:
        self._last.clear()

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        back = range(-self._length, 0)[index]
        return self._last[back] if -back <= len(self._last) else None
