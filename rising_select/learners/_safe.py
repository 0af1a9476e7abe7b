"""Which settings a family can be continued under. Any other takes a path of plain fits."""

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
