"""The one object through which the loop reports its race."""

import logging
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from rising_select._utils._checks import check_options
from rising_select.callbacks._base import ChangeEvent, Progress, RetireEvent, UnitEvent
from rising_select.callbacks._display import make_display
from rising_select.callbacks._sklearn import SklearnBridge, has_sklearn_callbacks
from rising_select.callbacks._validation import check_callbacks

_logger = logging.getLogger("rising_select")


class Monitor:
    """Passes a race's events on to callbacks, the progress bar and the log.

    It serves one race. The loop reads `stop_requested` before it starts each unit.
    """

    def __init__(self, callbacks: Any = None, *, verbose: int = 0, estimator: Any = None) -> None:
        self.stop_requested = False
        self._callbacks = check_callbacks(callbacks)
        if level := check_options(verbose=verbose)["verbose"]:
            self._callbacks.insert(0, make_display(level))
        if has_sklearn_callbacks(estimator):
            self._callbacks.append(SklearnBridge(estimator))
        self._running = False

    def start(
        self,
        leader: Callable[[], int | None],
        names: Sequence[str],
        best_scores: Sequence[float | None],
        *,
        budget: int | None,
        time_budget: float | None,
        started: float,
        maximize: bool = True,
    ) -> None:
        """Begin, at `started` by `time.monotonic`.

        `names` and `best_scores` (after 0, 1, 2... units) are the caller's, and grow with the race.
        """
        self._leader, self._names, self._best_scores = leader, names, best_scores
        self._budget, self._time_budget = budget, time_budget
        self._started, self._maximize = started, maximize
        self._run = uuid.uuid4().hex[:12]
        self._stop_reason: str | None = None
        _logger.info(
            "Race started: %d candidates, budget=%s, time_budget=%s, %d units resumed",
            *(len(names), budget, time_budget, len(best_scores) - 1),
        )
        self._running = True
        # Only callbacks that started are ended, and each is, even if another one raises.
        self._endings = ExitStack()
        for callback in self._callbacks:
            if hasattr(callback, "on_start") and callback.on_start(self._progress()):
                self._request_stop(callback)
            if hasattr(callback, "on_end"):
                self._endings.callback(lambda each: each.on_end(self._progress()), callback)

    def unit(self, event: UnitEvent) -> None:
        details = event.name, event.unit, event.score, event.seconds
        _logger.debug("%s, unit %d: score %.6g in %.3g s", *details)
        self._notify("on_unit", event)

    def retire(self, event: RetireEvent) -> None:
        _logger.info("%s %s%s", event.name, event.status, f": {event.error}" if event.error else "")
        self._notify("on_retire", event)

    def change(self, event: ChangeEvent) -> None:
        _logger.info("The stream's %s changed at batch %d", event.cause, event.batch)
        self._notify("on_change", event)

    def end(self, stop_reason: str) -> None:
        """The race is over. Call this however it ends, with "error" on an exception."""
        if not self._running:
            return
        self._running, self._stop_reason = False, stop_reason
        progress = self._progress()
        _logger.info(
            "Race stopped (%s) after %d units and %.3g s: leader %s, score %s",
            *(stop_reason, progress.n_units, progress.elapsed),
            *(progress.best_name, progress.best_score),
        )
        self._endings.close()

    def _notify(self, hook: str, event: UnitEvent | RetireEvent | ChangeEvent) -> None:
        if not self._callbacks:
            return
        progress = self._progress()
        for callback in self._callbacks:
            if hasattr(callback, hook) and getattr(callback, hook)(event, progress):
                self._request_stop(callback)

    def _request_stop(self, callback: Any) -> None:
        if not self.stop_requested:
            _logger.info("%r asked to stop", callback)
        self.stop_requested = True

    def _progress(self) -> Progress:
        leader = self._leader()
        return Progress(
            run=self._run,
            n_candidates=len(self._names),
            n_units=len(self._best_scores) - 1,
            budget=self._budget,
            elapsed=time.monotonic() - self._started,
            time_budget=self._time_budget,
            maximize=self._maximize,
            best_index=leader,
            best_name=None if leader is None else self._names[leader],
            best_score=self._best_scores[-1],
            stop_reason=self._stop_reason,
            _best_scores=self._best_scores,
        )
