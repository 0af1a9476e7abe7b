"""Which worker runs which job. Placement changes how long a race takes, never its result."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

#: At most one model moves for this many units, after the first few.
_UNITS_PER_MOVE = 8
_FREE_MOVES = 2


class Placement:
    """Keeps each model on its worker, unless that would leave other workers short of work."""

    def __init__(self) -> None:
        self.home: dict[int, Hashable] = {}
        #: Candidates that cannot be pickled, or take too long to.
        self.pinned: set[int] = set()
        self._cost: dict[int, float] = {}
        self._n_units = self._n_moves = 0

    def note_unit(self, candidate: int, seconds: float) -> None:
        self._cost[candidate] = seconds
        self._n_units += 1

    def note_move(self, candidate: int, to: Hashable, seconds: float) -> None:
        self.home[candidate] = to
        self._n_moves += 1
        if seconds > self._cost.get(candidate, 0.0) / 2:
            self.pinned.add(candidate)

    def forget(self, worker: Hashable) -> None:
        self.home = {each: home for each, home in self.home.items() if home is not worker}

    def jobs_for(self, worker: Hashable, waiting: Iterable[int]) -> list[int]:
        """The waiting candidates that live on `worker` or nowhere, in the order asked."""
        return [candidate for candidate in waiting if self.home.get(candidate, worker) is worker]

    def move_from(
        self, worker: Hashable, mine: list[int], asked: Iterable[int], workers: Iterable[Hashable]
    ) -> tuple[int, Hashable] | None:
        """A candidate that `worker` should hand over before its next job, and to whom.

        A race keeps asking for the same few candidates, so the open asks predict the load.
        """
        if len(mine) < 2 or self._n_moves >= _FREE_MOVES + self._n_units // _UNITS_PER_MOVE:
            return None
        if any(candidate not in self.home for candidate in asked):
            return None  # newcomers go to whoever is idle
        load: dict[Hashable, float] = defaultdict(float)
        for candidate in asked:
            load[self.home[candidate]] += self._cost.get(candidate, 0.0)
        idlest = min(workers, key=load.__getitem__)
        gap = load[worker] - load[idlest]
        movable = [
            candidate
            for candidate in mine[1:]
            if candidate not in self.pinned and 0 < 1.25 * self._cost.get(candidate, 0.0) < gap
        ]
        if not movable:
            return None
        return min(movable, key=lambda each: abs(gap / 2 - self._cost[each])), idlest
