"""Keeping a candidate's training apart from the process's global state."""

import random
import signal
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from rising_select._utils._turns import end_turn, take_turn
from rising_select._utils._warnings import filters_kept

INTERRUPTED = "Training interrupted by user"
_TORCH_ACCELERATORS = ("cuda", "mps", "xpu")


class RandomStates:
    """A private state of numpy's, Python's and PyTorch's generators."""

    def __init__(self, numpy_seed: int, python_seed: int, torch_seed: int) -> None:
        self._seed = torch_seed
        self._by_device: dict[str, Any] = {}
        self._states: tuple[Any, Any] = (
            np.random.RandomState(numpy_seed % 2**32).get_state(),
            random.Random(python_seed).getstate(),
        )

    def swap(self, torch_devices: Iterable[str]) -> None:
        """Trade places with the global ones."""
        self._by_device = self._by_device | {
            device: _swap_torch(device, self._by_device.get(device), self._seed)
            for device in torch_devices
        }
        outer = np.random.get_state(), random.getstate()  # noqa: NPY002
        np.random.set_state(_as_list(self._states[0]))  # noqa: NPY002
        random.setstate(self._states[1])
        self._states = outer


class GlobalRandomness(RandomStates):
    """The same, swapped in by `with`.

    Threads take turns at it. Work that is not expected to draw from them (`needed=False`) would
    wait for nothing, so off the main thread it runs without a swap.
    """

    def __init__(self, seed: int, *, needed: bool = True) -> None:
        super().__init__(seed, seed, seed)
        self.needed = needed
        #: PyTorch has a generator for each, beside that of the CPU.
        self.devices: frozenset[str] = frozenset()

    def _applies(self) -> bool:
        return self.needed or threading.current_thread() is threading.main_thread()

    def __enter__(self) -> None:
        if self._applies():
            take_turn(partial(self.swap, self._torch_devices()))

    def __exit__(self, *_: object) -> None:
        if self._applies():
            end_turn()

    def _torch_devices(self) -> set[str]:
        if not self.needed or "torch" not in sys.modules:
            return set()
        torch = sys.modules["torch"]
        # "cuda" and "cuda:0" may be one generator, and a tensor knows its device in full.
        named = (name for name in self.devices if name.partition(":")[0] in _TORCH_ACCELERATORS)
        return {"cpu", *(str(torch.empty(0, device=name).device) for name in named)}


def _as_list(state: Any) -> Any:
    """numpy reads the numbers of a state one by one, and those of a list much faster."""
    return (state[0], state[1].tolist(), *state[2:]) if isinstance(state, tuple) else state


def _swap_torch(device: str, state: Any, seed: int) -> Any:
    """Give a device's generator `state`, or a seeded one, and return the state that it had."""
    torch = sys.modules["torch"]
    if state is None:
        state = torch.Generator(device).manual_seed(seed).get_state()
    module, where = (torch, ()) if device == "cpu" else (torch.get_device_module(device), (device,))
    outer = module.get_rng_state(*where)
    module.set_rng_state(state, *where)
    return outer


@contextmanager
def ctrl_c_raised() -> Iterator[None]:
    """Raise a Ctrl-C that `fit` swallows. skorch does, and stops early by that exception too."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    raised = []

    def note(number: int, frame: Any) -> None:
        try:
            handler(number, frame)
        except KeyboardInterrupt:
            raised.append(number)
            raise

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if raised:
        raise KeyboardInterrupt


@contextmanager
def guarded(*hidden: type[Warning]) -> Iterator[None]:
    """Hide some kinds of warning, and raise the Ctrl-C that an MLP would turn into one."""
    with filters_kept(), warnings.catch_warnings():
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
