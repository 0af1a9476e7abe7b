"""The candidates of a fit: those that start it, and those that a sampler proposes on the way."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence

from rising_select._record import UnitEvent
from rising_select._utils._pipeline import trained_step
from rising_select.execution._loop import Source
from rising_select.samplers._base import Sampler
from rising_select.samplers._space import Point
from rising_select.training._candidate import Candidate

#: The index of a space, and a point in it. It is all that a checkpoint needs of a candidate.
Proposal = tuple[int, Point]


class Candidates(Source):
    """Holds the candidates so far, and has `build` make the next from a proposal."""

    def __init__(
        self,
        starting: Iterable[tuple[Candidate, tuple[int | None, Point | None]]],
        sampler: Sampler,
        build: Callable[[int, Proposal], Candidate],
        *,
        limit: float = math.inf,
        stored: Sequence[Proposal] = (),
    ) -> None:
        """Each starting candidate has its space and point, if any. `stored` are proposed first."""
        self.all: list[Candidate] = []
        #: Of the candidates that joined, in order.
        self.proposals: list[Proposal] = []
        self._sampler, self._build, self._limit = sampler, build, limit
        self._spaces: list[int | None] = []
        self._stored = deque(stored)
        self._is_used_up = not sampler.spaces
        for candidate, origin in starting:
            self._add(candidate, *origin)
        if not self.all:  # a race is born with an arm
            self.propose(math.inf)

    def has_more(self) -> bool:
        return bool(self._stored) or not (self._is_used_up or len(self.all) >= self._limit)

    def propose(self, seconds_left: float) -> tuple[str, int] | None:
        timed = seconds_left if math.isfinite(seconds_left) else None
        proposal = self._stored.popleft() if self._stored else self._sampler.propose(timed)
        if proposal is None:
            self._is_used_up = True
            return None
        self._add(candidate := self._build(len(self.all), proposal), *proposal)
        self.proposals.append(proposal)
        return candidate.name, candidate.max_units

    def observe(self, event: UnitEvent) -> None:
        self._sampler.observe(event.candidate, event.score, event.seconds)

    def family_of(self, candidate: int) -> object:
        """Its space, or for one that has none, the class that is trained."""
        space = self._spaces[candidate]
        return type(trained_step(self.all[candidate].estimator).last) if space is None else space

    def _add(self, candidate: Candidate, space: int | None, point: Point | None) -> None:
        self.all.append(candidate)
        self._spaces.append(space)
        self._sampler.add(space, point)
        self._sampler.set_length(candidate.index, candidate.max_units)
