"""Which settings a family can be continued under. Any other takes a path of plain fits."""

import inspect
from collections.abc import Iterable
from functools import lru_cache
from typing import Any


class Safe:
    """Settings under which units are known to add up to the plain fit.

    `names` are safe at any value, and each keyword at the values that it lists.
    """

    def __init__(self, names: str, **values: tuple[Any, ...]) -> None:
        self.names, self.values = frozenset(names.split()), values

    def allows(self, name: str, value: Any) -> bool:
        if name in self.names:
            return True
        return isinstance(value, str | int | float | None) and value in self.values.get(name, ())

    def allows_all(self, settings: Iterable[tuple[str, Any]]) -> bool:
        return all(self.allows(name, value) for name, value in settings)


@lru_cache(maxsize=128)
def defaults_of(family: Any) -> dict[str, Any]:
    """The constructor's arguments, and what they are when left out."""
    parameters = list(inspect.signature(family.__init__).parameters.values())[1:]
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def is_default(value: Any, default: Any) -> bool:
    return value is default or (type(value) is type(default) and repr(value) == repr(default))
