"""Carries warnings and exceptions from a worker process to the user's."""

import pickle
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from rising_select._utils._pickling import References, portable
from rising_select._utils._text import describe
from rising_select._utils._warnings import SharedFilters

#: A warning's text, category, file, line and module.
Notice = tuple[str, type[Warning], str, int, str | None]


@dataclass
class Reply:
    """What a call returned or raised, and the warnings on the way."""

    value: Any = None
    error: BaseException | None = None
    notices: list[Notice] = field(default_factory=list)

    def unwrap(self, registry: dict[Any, Any]) -> Any:
        """Make it all happen here. `registry` remembers which warnings were shown."""
        for text, category, filename, line, module in self.notices:
            where = module or filename.removesuffix(".py")
            warnings.warn_explicit(text, category, filename, line, where, registry)
        if self.error is not None:
            raise self.error
        return self.value

    def encode(self, references: References) -> bytes:
        try:
            return references.dumps(replace(self, error=portable(self.error, references)))
        except Exception as problem:
            error = pickle.PicklingError(
                f"The fitted model cannot be sent back from its worker ({describe(problem)}). "
                "Fit with n_jobs=1."
            )
            return references.dumps(Reply(error=portable(error)))


def raising_filters() -> list[Any]:
    """The filters that decide which warnings are errors, and so which candidates fail.

    The others act here, on relayed warnings; a worker would have to import their categories.
    """
    filters = list(warnings.filters)
    while filters and filters[-1][0] != "error":
        filters.pop()
    return filters


#: By thread. `catch_warnings` alone would mix up a Dask worker's threads.
_heard: dict[int, dict[Notice, None]] = {}
_filters = SharedFilters()


@contextmanager
def listening(filters: list[Any]) -> Iterator[dict[Notice, None]]:
    with _filters.kept(at_first=partial(_install, filters)):
        try:
            yield _heard.setdefault(threading.get_ident(), {})
        finally:
            del _heard[threading.get_ident()]


def _install(filters: list[Any]) -> None:
    show = warnings.showwarning

    def hear(message: Any, category: Any, filename: str, lineno: int, *rest: Any) -> None:
        heard = _heard.get(threading.get_ident())
        if heard is None:
            show(message, category, filename, lineno, *rest)
        else:
            heard[str(message), category, filename, lineno, _module_of(filename)] = None

    warnings.showwarning = hear  # type: ignore[assignment]
    warnings.resetwarnings()
    warnings.simplefilter("always")
    warnings.filters[:0] = filters  # type: ignore[index]


@cache
def _module_of(filename: str) -> str | None:
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get("__file__") == filename:
            return name
    return None
