"""The ways a study ends before its budget: Ctrl-C and `study.stop()`."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from optuna import Study


class CtrlC:
    """Lets a first Ctrl-C break into the user's code only, so that no trial is half recorded.

    It also remembers the press, since scikit-learn's MLPs swallow the exception.
    """

    def __init__(self) -> None:
        self.pressed = False
        self._allowed = False

    @contextmanager
    def watched(self) -> Iterator[None]:
        in_main = threading.current_thread() is threading.main_thread()
        if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, self._handle)
        try:
            yield
        finally:
            if signal.getsignal(signal.SIGINT) == self._handle:
                signal.signal(signal.SIGINT, signal.default_int_handler)

    @contextmanager
    def allowed(self) -> Iterator[None]:
        self._allowed = True
        try:
            self.check()
            yield
        finally:
            self._allowed = False

    def check(self) -> None:
        if self.pressed:
            raise KeyboardInterrupt

    def _handle(self, *_: Any) -> None:
        again, self.pressed = self.pressed, True
        if self._allowed or again:
            raise KeyboardInterrupt


class StopFlag:
    """Stands in for `study.stop`, which raises outside Optuna's own loop."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.raised = False

    def __call__(self) -> None:
        self.raised = True

    def __reduce__(self) -> tuple[Any, ...]:
        # A study that is saved mid-run comes back with Optuna's own method.
        return partial, (Study.stop, self.study)
