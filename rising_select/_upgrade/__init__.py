"""How what older releases stored becomes today's. No other folder knows of them.

This module is all that the package calls. It loads a release's module only for that one's data.
"""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from rising_select._upgrade._names import MOVED

#: The module of each release, oldest first, by the checkpoint format that it wrote.
_RELEASES = {1: "_v0_1_0", 2: "_v0_2_0"}
#: In the pickles that today's code writes.
_STAMP = "_rising_select_format", 3


class Upgradable:
    """For the classes that users pickle. Each brings all that it holds up to date as it loads."""

    def __getstate__(self) -> dict[str, Any]:
        state: Any = super().__getstate__()
        return state | dict([_STAMP])

    def __setstate__(self, state: Any) -> None:
        if _STAMP[0] in state:
            del state[_STAMP[0]]
        else:  # Earlier releases left no stamp, so each step looks for what it has to do.
            for release in _RELEASES.values():
                state = _module(release).pickled(self, state)
        getattr(super(), "__setstate__", vars(self).update)(state)


def race(describer: Any, stored: Any) -> Any:
    """A stored race in today's format. Older ones are read in the light of the present fit."""
    release = _RELEASES.get(stored.header["format"])
    return stored if release is None else _module(release).race(describer, stored)


def cache(files: Any) -> None:
    """Convert the files beside the history of a folder that has just been upgraded."""
    _module("_v0_2_0").cache(files)


def model_versions(stored: dict[str, str]) -> dict[str, str]:
    """0.2.0 labelled its models with a digest of its source."""
    is_first_format = stored.get("rising-select", "").startswith("0.2.0+")
    return stored | {"rising-select": "model format 1"} if is_first_format else stored


class _OldModules(MetaPathFinder, Loader):
    """Stands in for the modules that are gone, and their folders. It is asked last."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        is_old = any(f"rising_select.{old}.".startswith(f"{name}.") for old in MOVED)
        return ModuleSpec(name, self, is_package=True) if is_old else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = former_names(module.__name__)


def install() -> None:
    """Make the old modules importable."""
    sys.meta_path.append(_OldModules())


def former_names(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for a module, which finds the classes that have left it."""
    return partial(_find, module.removeprefix("rising_select."))


def _find(old: str, name: str) -> Any:
    present, *entries = MOVED.get(old, ("",))
    for names in (entry.split(" as ") for entry in entries):
        if names[0] == name:
            return getattr(import_module(f"rising_select.{present}"), names[-1])
    raise AttributeError(f"module 'rising_select.{old}' has no attribute {name!r}")


def _module(release: str) -> Any:
    return import_module(f"{__name__}.{release}")
