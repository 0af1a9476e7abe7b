"""Stand-ins through which a race that 0.1.0 pickled goes on under today's default scheduler."""

from typing import Any

from rising_select.schedulers._budgeted import _Index, from_released


class Curve:
    """Holds what was pickled, for `from_released` to read."""


class Policy(_Index):
    """Becomes today's policy as it is loaded."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(from_released(state)))
        self.__class__ = _Index  # type: ignore[assignment]
