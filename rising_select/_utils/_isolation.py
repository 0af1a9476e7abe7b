"""Keeping a candidate's training apart from the process's global state."""

import random
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

INTERRUPTED = "Training interrupted by user"
_TURN = threading.RLock()


class GlobalRandomness:
    """A private state of numpy's and Python's global generators, swapped in by `with`.

    Threads take turns at it. Work that is not expected to draw from them (`needed=False`) would
    wait for nothing, so off the main thread it runs without a swap.
    """

    def __init__(self, seed: int, *, needed: bool = True) -> None:
        self.needed = needed
        self._states: tuple[Any, Any] = (
            np.random.RandomState(seed % 2**32).get_state(),
            random.Random(seed).getstate(),
        )

    def _applies(self) -> bool:
        return self.needed or threading.current_thread() is threading.main_thread()

    def __enter__(self) -> None:
        if self._applies():
            _TURN.acquire()
            self._swap()

    def __exit__(self, *_: object) -> None:
        if self._applies():
            try:
                self._swap()
            finally:
                _TURN.release()

    def _swap(self) -> None:
        outer = np.random.get_state(), random.getstate()  # noqa: NPY002
        np.random.set_state(self._states[0])  # noqa: NPY002
        random.setstate(self._states[1])
        self._states = outer


@contextmanager
def guarded(*hidden: type[Warning]) -> Iterator[None]:
    """Hide some kinds of warning, and raise the Ctrl-C that an MLP would turn into one."""
    with warnings.catch_warnings():
        for category in hidden:
            warnings.simplefilter("ignore", category)
        warnings.filterwarnings("error", INTERRUPTED, UserWarning)
        try:
            yield
        except UserWarning as warning:
            if str(warning).startswith(INTERRUPTED):
                raise KeyboardInterrupt from None
            raise


@contextmanager
def overridden(estimator: Any, **attributes: Any) -> Iterator[None]:
    """Give one object other attributes for a while."""
    state = vars(estimator)
    before = {name: state[name] for name in attributes if name in state}
    state.update(attributes)
    try:
        yield
    finally:
        for name in attributes:
            state.pop(name, None)
        state.update(before)
