"""Refits that go beyond a winner's best unit, for one that the clock stops while it still rises.

A member that is raced and then refitted is paid for twice. So the last members of a forest or
booster are left to the refit, as far as its curve vouches for them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rising_select._record import UnitEvent
from rising_select.learners._slices import WARM_UP_SIZE

#: A refit has at most this multiple of the members that were scored.
_MOST_REACH = 3.0
#: A parabola through fewer scores has no standard error.
_FEWEST_SCORES = 4


class FurtherRefit(NamedTuple):
    unit: int
    #: As in `UnitEvent`.
    size: dict[str, int]
    seconds: float


def further_refits(members: Sequence[int], events: Sequence[UnitEvent]) -> list[FurtherRefit]:
    """The refits past the last of a candidate's `events` that should beat one at its best unit.

    `members` is its size after each unit that it may have, and 0 after one that only warms up.
    """
    scored = [each for each in events if each.unit <= len(members) and members[each.unit - 1]]
    later = scored[-max(len(scored) // 2 + 1, _FEWEST_SCORES) :]
    if len(later) < _FEWEST_SCORES or later[-1].unit == len(members):
        return []
    first, last = later[0], later[-1]
    if first.refit_seconds is None or last.refit_seconds is None:
        return []
    scores = [each.score for each in scored]
    if max(scores[(len(scores) - 1) // 2 :]) < max(scores):
        return []
    sizes = [members[each.unit - 1] for each in later]
    most = sizes[-1] * reach(sizes, scores[-len(later) :])
    # A warm-up that still holds the best score has more members than the first units after it.
    is_warm_up_best = max(each.score for each in events) > max(scores)
    least = WARM_UP_SIZE if is_warm_up_best else 0
    # Late trees need not cost what early ones did, and the set-up is paid once.
    pace = max(last.refit_seconds - first.refit_seconds, 0.0) / (sizes[-1] - sizes[0])
    return [
        FurtherRefit(
            unit, dict.fromkeys(last.size, size), last.refit_seconds + pace * (size - sizes[-1])
        )
        for unit, size in enumerate(members[last.unit :], last.unit + 1)
        if least < size <= most
    ]


def reach(sizes: Sequence[int], scores: Sequence[float]) -> float:
    """The multiple of the last size up to which these scores should rise.

    They are fitted by a parabola in the logarithm of the size, whose final slope gets the benefit
    of two standard errors. Learning curves bend less and less, so the distance to its peak counts
    twice. One that bends upwards may have collapsed, and is judged by a line.

    >>> reach([10, 20, 30, 40], [0.5, 0.7, 0.8, 0.85])
    3.0
    >>> reach([10, 20, 30, 40], [0.5, 0.7, 0.6, 0.3])
    1.0
    """
    with np.errstate(all="ignore"):
        rises = np.subtract(scores, scores[-1])
        rises /= np.abs(rises).max()
    if not np.isfinite(rises).all():  # flat, or diverged
        return 1.0
    steps = np.log(np.divide(sizes, sizes[-1]))
    (bend, slope, _), covariance = np.polyfit(steps, rises, 2, cov=True)
    if bend > 0:
        (slope, _), covariance = np.polyfit(steps, rises, 1, cov=True)
    slope += 2 * math.sqrt(abs(covariance[-2, -2]))
    if slope <= 0:
        return 1.0
    return _MOST_REACH if slope >= -bend * math.log(_MOST_REACH) else math.exp(-slope / bend)
