"""A warning for ranges written as other tuners take them."""

import math
from typing import Any

from rising_select._utils._warnings import warn
from rising_select.samplers._dimensions import is_number, plain
from rising_select.samplers._space import branches_of

_PRIORS = ("uniform", "log-uniform")  # the third entry of a range in scikit-optimize


def warn_of_ranges(param_distributions: Any) -> None:
    """Warn once for each parameter whose tuple of choices was probably meant as a range."""
    suspects = {
        name: tuple(map(plain, values))
        for branch in branches_of(param_distributions)
        for name, values in branch.items()
        if _looks_like_range(values)
    }
    for name, values in suspects.items():
        warn(
            f"{name!r} is given as {values!r}, which looks like a range but means "
            f"{len(values)} choices. For a range, use scipy.stats.{_distribution(*values)}. "
            f"To keep the choices, write a list: {list(values)!r}."
        )


def _looks_like_range(values: Any) -> bool:
    if not isinstance(values, tuple) or len(values) not in (2, 3):
        return False
    low, high, *prior = map(plain, values)
    if not (is_number(low) and is_number(high) and -math.inf < low < high < math.inf):
        return False
    if prior:
        return isinstance(prior[0], str) and prior[0] in _PRIORS
    if isinstance(low, int) and isinstance(high, int):
        # Neighbours such as (0, 1), (3, 5) and (32, 64) are choices, as is -1 for "no limit".
        return low != -1 and high > max(low + 2, 2 * low)
    return True


def _distribution(low: float, high: float, prior: str | None = None) -> str:
    if isinstance(low, int) and isinstance(high, int):
        return f"randint({low}, {high + 1})"
    if prior == "log-uniform" or (prior is None and 0 < 10 * low <= high):
        return f"loguniform({low}, {high})"
    return f"uniform({low}, {high - low:.12g})"
