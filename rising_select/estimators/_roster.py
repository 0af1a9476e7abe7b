"""The candidates of a running fit: those that start it, and those that join on the way."""

import math
from collections import Counter, deque
from dataclasses import replace

from rising_select._record import UnitEvent
from rising_select._utils._pipeline import trained_step
from rising_select.estimators._describing import Describer
from rising_select.estimators._plan import Plan
from rising_select.estimators._resuming import Entrant, Resumed, settings_key
from rising_select.estimators.inputs._lineup import Entry
from rising_select.execution._head_start import Goal
from rising_select.execution._loop import Source
from rising_select.execution.checkpoint._description import Description
from rising_select.samplers._registry import SAMPLERS
from rising_select.training._candidate import Candidate


class Roster(Source):
    """New candidates come from the stored race while it has any, and then from the sampler."""

    def __init__(self, plan: Plan, resumed: Resumed, describer: Describer | None) -> None:
        self.entrants: list[Entrant] = []
        #: By index, those that are not closed.
        self.candidates: dict[int, Candidate] = {}
        #: Of all, if there is a `describer`.
        self.descriptions: list[Description] = []
        self._plan, self._describer, self._waiting = plan, describer, deque(resumed.waiting)
        spaces = [each.space for each in plan.lineup.spaces]
        self._sampler = SAMPLERS[plan.lineup.sampler](spaces, plan.workload.seed, plan.is_timed)
        self._is_used_up = not spaces
        #: By space, the number in its next candidate's name.
        self._numbers: Counter[str | None] = Counter()
        for each in plan.lineup.recalled:
            self._sampler.recall(*each)
        for entrant in resumed.present:
            self._add(entrant)
        #: By index, those of `start_from`.
        self.carried: dict[int, Goal] = {}
        for carried in plan.lineup.carried:
            if (index := self._carry(carried.entry, is_new=not resumed.history)) is not None:
                self.carried[index] = carried.goal
        if not self.candidates:  # a race is born with an arm
            self.propose(math.inf)

    def has_more(self) -> bool:
        is_full = self._is_used_up or len(self.candidates) >= self._plan.lineup.limit
        return bool(self._waiting) or not is_full

    def propose(self, seconds_left: float) -> tuple[str, int] | None:
        entrant = self._waiting.popleft() if self._waiting else self._sample(seconds_left)
        if entrant is None:
            self._is_used_up = True
            return None
        entrant = self._add(entrant)
        return entrant.entry.name, entrant.max_units

    def observe(self, event: UnitEvent) -> None:
        is_useless = event._too_slow is not None and event.unit == 1
        self._sampler.observe(
            event.candidate, math.nan if is_useless else event.score, event.seconds
        )
        if event.candidate == next(iter(self.carried), None):
            self._sampler.anchor(event.score)

    def family_of(self, candidate: int) -> object:
        """Its space, or for one that has none, the class that is trained."""
        entry = self.entrants[candidate].entry
        return type(trained_step(entry.estimator).last) if entry.space is None else entry.space

    def _carry(self, entry: Entry, *, is_new: bool) -> int | None:
        """Its index. Unless it is there, it joins as a proposal does, and is stored as one."""
        key = settings_key(entry)
        for index in self.candidates:
            if settings_key(self.entrants[index].entry) == key:
                return index
        if self._waiting and settings_key(self._waiting[0].entry) == key:
            self._add(self._waiting.popleft())
        elif is_new and len(self.candidates) < self._plan.lineup.limit:
            self._add(Entrant(entry, self._plan.candidate(entry)))
        else:
            return None
        return len(self.entrants) - 1

    def _sample(self, seconds_left: float) -> Entrant | None:
        proposal = self._sampler.propose(seconds_left if math.isfinite(seconds_left) else None)
        if proposal is None:
            return None
        space, point = self._plan.lineup.spaces[proposal[0]], proposal[1]
        entry = space.entry(space.space.settings(point), point)
        return Entrant(entry, self._plan.candidate(entry))

    def _add(self, entrant: Entrant) -> Entrant:
        index, (entry, candidate, stored, replaces) = len(self.entrants), entrant
        if stored is not None:
            entry = replace(entry, name=stored["name"])
        elif entry.space is not None:
            entry = replace(entry, name=f"{entry.name}-{self._numbers[entry.space]}")
        if (number := entry.name.rpartition("-")[2]).isdecimal():
            self._numbers[entry.space] = int(number) + 1
        if candidate is None:
            self._sampler.add(None, None)
        else:
            candidate = self.candidates[index] = replace(candidate, index=index, name=entry.name)
            self._sampler.add(self._plan.lineup.index_of(entry.space), entry.point)
            self._sampler.set_length(index, candidate.max_units)
            if stored is None and self._describer is not None:
                stored = self._describer.describe(entry, candidate, replaces)
        if stored is not None:
            self.descriptions.append(stored)
        self.entrants.append(Entrant(entry, candidate, stored))
        return self.entrants[-1]
