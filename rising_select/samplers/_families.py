"""Which model family gets the next candidate."""

import math
from collections.abc import Sequence

import numpy as np

from rising_select.samplers._history import History


def choose_family(histories: Sequence[History], left: list[int]) -> int:
    """The family in `left` that is furthest behind its share, 1 / sqrt(rank · seconds a unit).

    A family's rank is that of its best candidate among those of the others. The more of them
    pass it, the smaller its share, which never reaches 0.
    """
    families = [history.rows for history in histories]
    deepest = max(rows["units"].max(initial=1) for rows in families)
    progress = [_progress(rows, deepest) for rows in families]
    all_best = np.concatenate([rows["best"] for rows in families])
    all_progress = np.concatenate(progress)
    costs = [_unit_seconds(rows) for rows in families]
    least_cost = min((cost for cost in costs if cost > 0), default=1.0)

    def load(index: int) -> float:
        ahead = all_progress[all_best > families[index]["best"].max(initial=-math.inf)]
        # A candidate that has trained further than any of this family is only partly ahead.
        rank = 1 + np.minimum(progress[index].max(initial=0) / ahead, 1).sum()
        cost = costs[index] if costs[index] > 0 else least_cost
        return (len(families[index]) - len(histories[index].leads)) * math.sqrt(rank * cost)

    return min(left, key=load)


def _progress(rows: np.ndarray, deepest: int) -> np.ndarray:
    """The part of each candidate's training that is over."""
    lengths = np.where(rows["length"] > 0, rows["length"], deepest)
    progress = np.minimum(rows["units"] / lengths, 1)
    # Failures tell how far a family has come only while it has nothing else to show.
    return np.where(rows["failed"], float(not np.any(rows["best"] > -math.inf)), progress)


def _unit_seconds(rows: np.ndarray) -> float:
    timed = rows["seconds"] > 0
    return float(np.mean(rows["seconds"][timed] / rows["units"][timed])) if timed.any() else 0.0
