"""Whether more budget would raise a race's best score. `benchmarks/verdict.py` measures this.

A candidate that has had n of its N units may reach

    max(later) + (max(later) - min(later)) · (√N - √n) / (√(2n) - √n)

where `later` are the scores of the later half of its units: doubling its training may add as much
as they moved, and gains go on as the square root of its units. A logarithm would miss slow
starters. More budget would not help if nobody may beat the winner.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from rising_select._utils._text import count
from rising_select.validation._rising import is_rising

#: The later half of a short curve is extended to this many scores.
_FEWEST_SCORES = 3
_CAPPED = (
    "The winner was still improving at its last unit. {} only with a higher limit: max_units, or "
    "its own max_iter or n_estimators."
)


class Verdict(NamedTuple):
    answer: Literal["would help", "would not help", "unknown"]
    #: A line for the summary.
    reason: str


def budget_verdict(
    history: Mapping[str, Any],
    statuses: Sequence[str],
    max_units: Sequence[float | None],
    *,
    winner: int,
    is_open: bool,
    noise: float | None = None,
) -> Verdict:
    """`history` has each unit's "candidate" and "score". `is_open`: whether more could join."""
    curves: list[list[float]] = [[] for _ in statuses]
    for candidate, score in zip(history["candidate"], history["score"], strict=True):
        if math.isfinite(score):
            curves[candidate].append(float(score))
    curve, status = curves[winner], statuses[winner]
    if status == "paused" and len(curve) == 1:
        return _unknown("the winner had one unit, too few to tell if it is still improving")
    if status == "paused" and is_rising(curve):
        reason = "The winner was still improving, so more budget would probably help."
        return Verdict("would help", reason)
    hopeful = [
        index
        for index, each in enumerate(statuses)
        if each in ("paused", "untried") and _may_beat(max(curve), curves[index], max_units[index])
    ]
    is_capped = status == "finished" and len(curve) > 1 and is_rising(curve)
    if not hopeful and not is_open:
        return Verdict("would not help", _why_not(status, len(curve), is_capped=is_capped))
    if winner in hopeful:
        falls = [-score for score in curve[curve.index(max(curve)) :]]
        is_falling = len(falls) > 2 and is_rising(falls, noise)
        state = "is getting worse" if is_falling else "has levelled off"
        return _unknown(f"the winner {state}, but has units left and may rise again")
    others = f"{count(len(hopeful), 'other candidate')} could still overtake the winner"
    answer, reason = _unknown(others if hopeful else "a setting not yet tried could be better")
    return Verdict(answer, f"{reason} {_CAPPED.format('It gets further')}" if is_capped else reason)


def _may_beat(best: float, curve: list[float], max_units: float | None) -> bool:
    if len(curve) < 2:
        return True
    growth = (max_units or math.inf) / len(curve)
    later = curve[-max(math.ceil(len(curve) / 2), _FEWEST_SCORES) :]
    if not (swing := float(np.ptp(later))):
        # An early plateau often ends, as when a model predicts one class at first.
        return growth > 2 and later[0] >= best
    return max(later) + swing * (math.sqrt(growth) - 1) / (math.sqrt(2) - 1) > best


def _unknown(cause: str) -> Verdict:
    return Verdict("unknown", f"The gain from more budget is unknown: {cause}.")


def _why_not(status: str, n_units: int, *, is_capped: bool) -> str:
    if status == "failed":
        return "The winner failed after its best unit, so more budget would not help it."
    if status == "too slow":
        return "max_latency ended the winner's training, so it needs a higher limit to get further."
    if status == "finished" and n_units == 1:
        return "The winner needed only one unit, so more budget would not help it."
    if is_capped:
        return _CAPPED.format("More budget helps")
    if status == "finished":
        return "The winner finished, and was no longer clearly improving: it needs no more budget."
    return "The winner was no longer clearly improving, so more budget is unlikely to help it."
