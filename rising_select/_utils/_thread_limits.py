"""BLAS's thread limit belongs to the whole process, so fits in several threads share one record."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
#: One for each block that is open, in any thread.
_limits: list[int | None] = []
#: Each library, and its limit before the first of them.
_found: list[tuple[Any, int]] = []


@contextmanager
def blas_limited(limit: int | None = None) -> Iterator[None]:
    """The lowest limit of all open blocks holds, and the last to end puts back what was found.

    With None it only does the latter, for libraries that set limits and restore them out of turn.
    """
    with _lock:
        if not _limits:
            _found[:] = [(library, library.num_threads) for library in _libraries()]
        _limits.append(limit)
        if limit is not None:
            _apply()
    try:
        yield
    finally:
        with _lock:
            _limits.remove(limit)
            if limit is not None or not _limits:
                _apply()


def _apply() -> None:
    for library, found in _found:
        if (wanted := min([found, *filter(None, _limits)])) != library.num_threads:
            library.set_num_threads(wanted)


@cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  # It has a BLAS of its own.

    found = ThreadpoolController().select(user_api="blas").lib_controllers
    return [library for library in found if library.num_threads is not None]
