"""The global state that each trial has to itself, though all take turns on one thread."""

import copy
import os
import pickle
import random
import signal
import sys
import threading
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import sklearn

from rising_select._utils._isolation import RandomStates

_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM")
#: `catch_warnings` replaces these.
_OF_WARNINGS = ("filters", "showwarning", "_showwarnmsg_impl")


class _Setting(NamedTuple):
    read: Callable[[], Any]
    write: Callable[[Any], Any]
    #: What the caller gets if a trial imported the library. None is never written.
    default: Any = None
    #: Whether a new trial gets a copy of the caller's.
    is_copied: bool = False


def fingerprints() -> tuple[int, ...]:
    """A number for the state of each of numpy's, Python's and PyTorch's generators.

    Trials are seeded from these, so a program that seeds one of them gives the same trials again.
    """
    of_torch = torch.get_rng_state().numpy() if (torch := _torch()) else os.urandom(8)
    states = np.random.get_state(), random.getstate(), of_torch  # noqa: NPY002
    return tuple(zlib.crc32(pickle.dumps(state)) for state in states)


class OwnState:
    """Starts as the caller's, but with generators of its own. `entered` swaps it in."""

    def __init__(self, fingerprints: tuple[int, ...] | None, number: int) -> None:
        """Without `fingerprints`, other threads run trials too, and only a thread's is swapped."""
        self._randomness = None
        if fingerprints is not None:
            self._randomness = RandomStates(*((each + number) % 2**32 for each in fingerprints))
        self._own: dict[str, Any] = {}
        self._alarm = (0.0, 0.0)
        self._callers_inference = False

    @contextmanager
    def entered(self) -> Iterator[None]:
        self._callers_inference = bool((torch := _torch()) and torch.is_inference_mode_enabled())
        callers = self._swap(self._own, is_leaving=False)
        try:
            with self._alarm_running():
                yield
        finally:
            self._own = self._swap(callers, is_leaving=True)

    def waiting(self) -> AbstractContextManager[Any]:
        """The trial waits inside this. PyTorch's inference mode can be set in no other way."""
        if (torch := _torch()) and torch.is_inference_mode_enabled() != self._callers_inference:
            return torch.inference_mode(self._callers_inference)
        return nullcontext()

    def _swap(self, wanted: dict[str, Any], *, is_leaving: bool) -> dict[str, Any]:
        found, devices = {}, _torch_devices()
        settings = _thread_settings(devices)
        if self._randomness is not None:
            self._randomness.swap(devices)
            rich = sys.modules.get("rich")
            settings = settings | _process_settings(_may_signal(), bool(devices), rich)
        for name, setting in settings.items():
            found[name] = now = setting.read()
            value = wanted.get(name, setting.default if is_leaving else None)
            if value is None and setting.is_copied and not is_leaving:
                value = copy.copy(now)
            # Two lists of warning filters may be equal, and yet only one is the trial's.
            if value is not None and value is not now and (value != now or type(now) is list):
                setting.write(value)
        return found

    @contextmanager
    def _alarm_running(self) -> Iterator[None]:
        """A trial's `signal.alarm` stands still while it waits. The caller's runs on."""
        if not (_may_signal() and hasattr(signal, "setitimer")) or any(
            signal.getitimer(signal.ITIMER_REAL)
        ):
            yield
            return
        signal.setitimer(signal.ITIMER_REAL, *self._alarm)
        try:
            yield
        finally:
            self._alarm = signal.setitimer(signal.ITIMER_REAL, 0)


def _may_signal() -> bool:
    return threading.current_thread() is threading.main_thread()


def _torch() -> Any:
    if sys.modules.get("torch") is None:
        return None
    import torch  # waits, if another thread is still importing it

    return torch


def _torch_devices() -> tuple[str, ...]:
    """Those in use. Asking for another one's generator would start it."""
    if (torch := _torch()) is None:
        return ()
    devices = ["cpu", "mps"] if torch.backends.mps.is_available() else ["cpu"]
    for kind in ("cuda", "xpu"):
        if (module := getattr(torch, kind)).is_initialized():
            devices += [f"{kind}:{index}" for index in range(module.device_count())]
    return tuple(devices)


@cache
def _thread_settings(devices: tuple[str, ...]) -> dict[str, _Setting]:
    settings = {
        "sklearn": _Setting(sklearn.get_config, lambda config: sklearn.set_config(**config))
    }
    settings["numpy"] = _Setting(np.geterr, lambda modes: np.seterr(**modes))
    if not devices:
        return settings
    torch = _torch()
    settings["grad"] = _Setting(torch.is_grad_enabled, torch.set_grad_enabled, True)
    settings["nesting"] = _Setting(_autocast_nesting, _set_autocast_nesting, 0)
    cached = torch.is_autocast_cache_enabled, torch.set_autocast_cache_enabled
    settings["cache"] = _Setting(*cached, True)
    for kind in {device.partition(":")[0] for device in devices}:
        for name, default in (("enabled", False), ("dtype", None)):
            read = torch.is_autocast_enabled if name == "enabled" else torch.get_autocast_dtype
            write = getattr(torch, f"set_autocast_{name}")
            settings[f"{kind} {name}"] = _Setting(
                partial(read, kind), partial(write, kind), default
            )
    if "cuda:0" in devices:
        settings["cuda"] = _Setting(torch.cuda.current_device, torch.cuda.set_device)
    return settings


@cache
def _process_settings(may_signal: bool, has_torch: bool, rich: Any) -> dict[str, _Setting]:
    settings = {"folder": _Setting(_folder, os.chdir)}
    for module, names in ((sys, ("stdout", "stderr")), (warnings, _OF_WARNINGS)):
        for name in names:
            read, write = partial(getattr, module, name, None), partial(setattr, module, name)
            settings[name] = _Setting(read, write)
    for name in _SIGNALS if may_signal else ():
        if number := getattr(signal, name, None):
            settings[name] = _Setting(
                partial(signal.getsignal, number), partial(signal.signal, number)
            )
    if rich is not None:  # Each of Lightning's progress bars sets the global console up anew.
        read, write = partial(getattr, rich, "_console", None), partial(setattr, rich, "_console")
        settings["console"] = _Setting(read, write, is_copied=True)
    if has_torch:
        torch = _torch()
        settings["dtype"] = _Setting(torch.get_default_dtype, torch.set_default_dtype, torch.float)
    return settings


def _folder() -> str | None:
    with suppress(FileNotFoundError):  # A trial may end in a folder that it has removed.
        return os.getcwd()
    return None


def _autocast_nesting() -> int:
    """While it is above 0, PyTorch keeps cast copies of weights that training has changed."""
    _torch().autocast_increment_nesting()
    return _torch().autocast_decrement_nesting()


def _set_autocast_nesting(depth: int) -> None:
    torch = _torch()
    while torch.autocast_increment_nesting() <= depth:
        pass
    while torch.autocast_decrement_nesting() > depth:
        pass
