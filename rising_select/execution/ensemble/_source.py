"""What an ensemble asks of its race: varied models, trained far enough, and time to refit."""

import time
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from rising_select._record import Responding, UnitEvent
from rising_select.execution._clock import Clock
from rising_select.execution._ledger import Ledger
from rising_select.execution._loop import Source
from rising_select.execution._proposals import Candidates
from rising_select.execution.ensemble._blend import pick, weights_of
from rising_select.training._validation import Validation

#: Responses are kept for so many candidates: each family's best, then its second best, and so on.
SHORTLIST = 24
#: The share of the race that may go to models which the scheduler would leave behind.
_SHARE = 0.5
#: What a family's best model counts for while it is not in the blend.
_BENEFIT_OF_DOUBT = 0.1
#: It gets this share of the race whatever its curve, since first units on small samples say little.
_FAIR_TRIAL = 0.03
#: Then it gets units while its gap to the leader is within so many times its latest gain.
_REACH = 2
#: Time is held back for refitting the members with this much weight.
_WORTH_A_REFIT = 0.1
#: Under a time budget, the weights are kept up to date with this share of the time.
_UPKEEP = 0.02


@dataclass
class Standing:
    """How a candidate stands, by its units so far."""

    last: UnitEvent
    best: UnitEvent
    #: Seconds, or units where there is no time budget, after a first unit that is mostly set-up.
    spent: float = 0.0
    #: Its best score after each unit.
    bests: list[float] = field(default_factory=list)

    @property
    def is_rising(self) -> bool:
        return self.last.unit - self.best.unit <= max(2, self.last.unit // 4)

    def may_near(self, score: float) -> bool:
        """Whether it closes in on `score`, going by what the later half of its units gained."""
        if len(self.bests) < 2:
            return True
        gain = self.best.score - self.bests[len(self.bests) // 2 - 1]
        return score - self.best.score <= _REACH * gain


class Ensembling(Source):
    """The candidates of a fit, with the validation responses of those that may be members.

    Under a unit budget only scores steer, so that a resumed race makes the same choices.
    """

    def __init__(
        self, candidates: Candidates, ledger: Ledger, clock: Clock, validation: Validation
    ) -> None:
        self._candidates, self._ledger, self._clock = candidates, ledger, clock
        self.validation = validation
        self.standings: dict[int, Standing] = {}
        self.responses: dict[int, np.ndarray] = {}
        self.shortlist: list[int] = []
        self._family_bests: list[int] = []
        self._weights: dict[int, float] = {}
        self._weigh_at = 0.0
        self._asked: set[int] = set()
        self._spent_on_asked = self._spent = 0.0

    def has_more(self) -> bool:
        return self._candidates.has_more()

    def propose(self, seconds_left: float) -> tuple[str, int] | None:
        return self._candidates.propose(seconds_left)

    def receive(self, event: UnitEvent) -> UnitEvent:
        if isinstance(event, Responding) and event.response is not None:
            self.responses[event.candidate] = event.response
        return event

    def observe(self, event: UnitEvent) -> None:
        self._candidates.observe(event)
        index, cost = event.candidate, event.seconds if self._clock.timed else 1.0
        self._spent += cost
        self._spent_on_asked += cost if index in self._asked else 0.0
        self._asked.discard(index)
        if event.error is not None or not self._candidates.all[index].blends:
            return
        standing = self.standings.setdefault(index, Standing(event, event))
        standing.last = event
        standing.spent += cost if event.unit > 1 else 0.0
        if event.score > standing.best.score or event.unit == 1:
            standing.best = event
            self._shorten([*self.shortlist, index])
        standing.bests.append(standing.best.score)
        if self._clock.timed:
            self._hold_time()

    def goes_next(self) -> int | None:
        """The member or family's best that still rises, and has had least for its weight."""
        ledger = self._ledger
        if self._spent_on_asked >= _SHARE * self._spent or "untried" in ledger.statuses:
            return None
        due = [
            index
            for index in dict.fromkeys([*self._family_bests, *self._weights])
            if ledger.statuses[index] == "paused"
            and index not in (ledger.race.best_arm, *ledger.open)
            and self._is_hopeful(index)
            and self._clock.has_room_for(self.standings[index].last.next_seconds or 0.0)
        ]
        if not due:
            return None
        worth = {index: self._weights.get(index, 0.0) + _BENEFIT_OF_DOUBT for index in due}
        self._asked.add(chosen := min(due, key=lambda i: self.standings[i].spent / worth[i] ** 0.5))
        return chosen

    def known(self) -> dict[int, np.ndarray]:
        """The responses of the shortlist, as far as they are at hand; the best model's first."""
        ranked = sorted(self.shortlist, key=lambda index: index != self._ledger.race.best_arm)
        return {index: self.responses[index] for index in ranked if index in self.responses}

    def _is_hopeful(self, index: int) -> bool:
        standing = self.standings[index]
        if standing.spent < _FAIR_TRIAL * self._spent:
            return True
        top = self._ledger.race.best_score or 0.0
        return standing.is_rising and (index in self._weights or standing.may_near(top))

    def _shorten(self, contenders: list[int]) -> None:
        """One that drops out can come back only by a better score, which brings its response."""
        seen, places = Counter[object](), {}
        for index in sorted(set(contenders), key=lambda i: (-self.standings[i].best.score, i)):
            places[index] = seen[family := self._candidates.family_of(index)]
            seen[family] += 1
        self.shortlist = sorted(places, key=places.__getitem__)[:SHORTLIST]
        self._family_bests = [index for index in self.shortlist if not places[index]]
        self.responses = {i: self.responses[i] for i in self.shortlist if i in self.responses}

    def _hold_time(self) -> None:
        if (began := time.monotonic()) >= self._weigh_at and (known := self.known()):
            self._weights = weights_of(pick(self.validation, known))
            self._weigh_at = began + (time.monotonic() - began) / _UPKEEP
        others = [i for i, weight in self._weights.items() if weight >= _WORTH_A_REFIT]
        bests = [self.standings[i].best for i in others if i != self._ledger.race.best_arm]
        self._clock.hold_for_members(sum(each.refit_seconds or 0.0 for each in bests))
