"""Warnings that point at the user's line, and filters that end as they began."""

import inspect
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class SharedFilters:
    """Threads leave `catch_warnings` out of turn, and then put back each other's filters.

    So the first to come saves them, and the last to go restores them.
    """

    def __init__(self) -> None:
        self._lock, self._undo, self._n_users = threading.RLock(), ExitStack(), 0
        self._threads: set[int] = set()
        self._found: list[Any] = []

    @contextmanager
    def kept(self, at_first: Callable[[], None] = lambda: None) -> Iterator[None]:
        with self._lock:
            if not self._n_users:
                self._found, self._threads = list(warnings.filters), set()
                self._undo.enter_context(warnings.catch_warnings())
                at_first()
            self._threads.add(threading.get_ident())
            self._n_users += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_users -= 1
                if not self._n_users:
                    self._undo.close()

    def as_found(self) -> list[Any] | None:
        """The user's filters, if another thread may have put others in their place."""
        return self._found if self._n_users and len(self._threads) > 1 else None


_filters = SharedFilters()
filters_kept = _filters.kept


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the nearest caller outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    with ExitStack() as stack:
        if (found := _filters.as_found()) is not None:
            stack.enter_context(warnings.catch_warnings())
            warnings.filters[:] = found  # type: ignore[index]
        warnings.warn(message, category, stacklevel=level)
