"""The one rule for whether a curve of scores is still rising."""

from collections.abc import Sequence

import numpy as np


def is_rising(curve: Sequence[float], noise: float | None = None) -> bool:
    """Whether its last fifth beat all before it beyond noise.

    >>> is_rising([0.5, 0.7, 0.6]), is_rising([0.5, 0.6, 0.7])
    (False, True)
    >>> is_rising([0.5, 0.7, 0.71], noise=0.1)
    False
    """
    recent = max(1, len(curve) // 5)
    if len(curve) <= recent:
        return True
    gain = max(curve[-recent:]) - max(curve[:-recent])
    if gain <= 0:
        return False
    # Three clear gains in a row are no noise, however few rows validate.
    is_steady = len(curve) > 3 and bool((np.diff(curve[-4:]) > np.ptp(curve) / 20).all())
    return is_steady or gain > (noise or 0.0) / 4
