"""Where a flattening learning curve is heading."""

from typing import Any


def growth(gain: Any, start: Any, now: Any, horizon: Any, *, decay: float = 0.5) -> Any:
    """The further rise by `horizon` of a curve `a - b·n^-decay` that rose by `gain` since `start`.

    Takes numbers or arrays, with `start < now <= horizon`.
    """
    # Positive powers of ratios, because numpy takes a square root far faster than other powers.
    return gain * (1 - (now / horizon) ** decay) / ((now / start) ** decay - 1)
