"""The front of arms with several rewards, each of them signed so that higher is better."""

from collections.abc import Sequence
from functools import cache, reduce
from itertools import compress

import numpy as np

from rising_select.schedulers._curves import LARGEST

_RAYS = 32  # for each objective beyond the first
_FAR = 50  # spreads


@cache
def _rays(n_objectives: int) -> np.ndarray:
    """Unit vectors, spread over all trade-offs."""
    if n_objectives == 2:
        angles = (np.arange(_RAYS) + 0.5) * np.pi / 2 / _RAYS
        return np.column_stack([np.cos(angles), np.sin(angles)])
    rays = abs(np.random.default_rng(0).standard_normal((_RAYS * (n_objectives - 1), n_objectives)))
    return rays / np.linalg.norm(rays, axis=1, keepdims=True)


class Gauge:
    """Measures an objective as 1 at the best of some points, and half as much for each spread less.

    So no objective's unit counts, no reference point is needed, and diverged points lie near 0.
    """

    def __init__(self, points: np.ndarray) -> None:
        self._top, self._rays = points.max(axis=0), _rays(points.shape[1])
        gaps = (self._top - points).T
        self._spread = np.array([np.median(each[each > 0]) if each.any() else 1.0 for each in gaps])

    def reach(self, points: np.ndarray) -> np.ndarray:
        """How far along each ray each point dominates. A volume is a mean of powers of these."""
        sizes = np.exp2(-np.minimum(self._top - points, _FAR * self._spread) / self._spread)
        pairs = zip(sizes.T, self._rays.T, strict=True)
        return reduce(np.minimum, (size[:, None] / part for size, part in pairs))

    def points_at(self, reach: np.ndarray) -> np.ndarray:
        """The point that lies so far along each ray."""
        return self._top + self._spread * np.log2(reach[:, None] * self._rays)


def leads_of(points: np.ndarray) -> np.ndarray:
    """How far each point lies beyond the front of the others; not above 0 if one dominates it."""
    if len(points) == 1:
        return np.ones(1)
    reach = Gauge(points).reach(points)
    second, first = np.partition(reach, -2, axis=0)[-2:]
    return (reach / np.where(reach == first, second, first)).max(axis=1) - 1


class Front:
    """Each arm's rewards, and the one pull that it is judged by, since a trial has one value."""

    def __init__(self, n_objectives: int) -> None:
        self.n_objectives = n_objectives
        self.latest: dict[int, np.ndarray] = {}
        #: By arm, the rewards of the pull that it is judged by.
        self._points: dict[int, np.ndarray] = {}
        #: By arm and then by pull, from 0, the rewards that none of its others dominates.
        self._own: dict[int, dict[int, np.ndarray]] = {}
        self._pulls: dict[int, int] = {}
        self._leads: dict[int, float] = {}
        #: Counts the changes to the points.
        self.version = 0

    def points(self, but: int | None = None) -> np.ndarray:
        rows = [point for arm, point in self._points.items() if arm != but]
        return np.array(rows).reshape(-1, self.n_objectives)

    def point(self, arm: int) -> tuple[float, ...]:
        return tuple(self._points.get(arm, np.full(self.n_objectives, -np.inf)).tolist())

    def lead(self, arm: int) -> float:
        if self._points and not self._leads:
            self._leads = dict(zip(self._points, leads_of(self.points()).tolist(), strict=True))
        return self._leads.get(arm, -np.inf)

    def add(self, arm: int, rewards: Sequence[float]) -> None:
        """Call `pick` afterwards."""
        new = self.latest[arm] = np.clip(rewards, -LARGEST, LARGEST)
        pull = self._pulls[arm] = self._pulls.get(arm, -1) + 1
        own = self._own.get(arm, {})
        earlier = np.array(list(own.values())).reshape(-1, self.n_objectives)
        if not (earlier >= new).all(axis=1).any():
            kept = compress(own.items(), np.any(earlier > new, axis=1).tolist())
            self._own[arm] = dict(kept) | {pull: new}

    def remove(self, arm: int) -> None:
        """For one that has failed, or is infeasible."""
        self._own.pop(arm, None)
        if self._points.pop(arm, None) is not None:
            self._note_change()

    def pick(self, arm: int) -> int | None:
        """Judge an arm by the pull, from 0, that adds most to the others' front."""
        if not (own := self._own.get(arm)):
            return None
        pull = list(own)[self._best(np.array(list(own.values())), arm) if len(own) > 1 else 0]
        if self._points.get(arm) is not own[pull]:
            self._points[arm] = own[pull]
            self._note_change()
        return pull

    def _best(self, choices: np.ndarray, arm: int) -> int:
        others = self.points(but=arm)
        gauge, power = Gauge(np.vstack([others, choices])), self.n_objectives
        gains = gauge.reach(choices) ** power - gauge.reach(others).max(axis=0, initial=0) ** power
        # A gain may lie between two rays.
        is_new = ~np.any((others >= choices[:, None]).all(axis=2), axis=1)
        return int(np.lexsort((gains.max(axis=1), gains.clip(0).sum(axis=1), is_new))[-1])

    def _note_change(self) -> None:
        self._leads = {}
        self.version += 1
