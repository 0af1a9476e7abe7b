"""Who may join an ensemble, and which of them needs a unit that the scheduler would not give."""

from collections import Counter

from rising_select._record import UnitEvent
from rising_select.delivery._base import Running
from rising_select.validation._rising import is_rising

#: Predictions are kept for so many candidates: each family's best, then its second best, and so on.
SHORTLIST = 24
#: The share of the race that may go to models which the scheduler would leave behind.
_SHARE = 0.5
#: What a family's best model counts for while it is not in the blend.
_BENEFIT_OF_DOUBT = 0.1
#: It gets this share of the race whatever its curve, since first units on small samples say little.
_FAIR_TRIAL = 0.03
#: Then it gets units while its gap to the leader is within so many times its later half's gain, and
#: its best score is among at least so many latest ones.
_REACH, _PATIENCE = 2, 3


class Members:
    """Under a unit budget only scores steer, so that a resumed race makes the same choices."""

    def __init__(self, race: Running, method: str) -> None:
        """Only models that have `method` can be averaged."""
        self._race, self._method = race, method
        self.shortlist: list[int] = []
        self._family_bests: list[int] = []
        self._asked: set[int] = set()
        self._spent_on_asked = self._spent = 0.0

    def observe(self, event: UnitEvent) -> None:
        race, index = self._race, event.candidate
        cost = event.seconds if race.clock.timed else 1.0
        self._spent += cost
        self._spent_on_asked += cost if index in self._asked else 0.0
        self._asked.discard(index)
        is_best = race.ledger.best[index] is event
        if is_best and hasattr(race.candidates[index].estimator, self._method):
            self._shorten({*self.shortlist, index})

    def goes_next(self, weights: dict[int, float]) -> int | None:
        """The member or family's best that still rises, and has had least for its weight."""
        ledger = self._race.ledger
        if self._spent_on_asked >= _SHARE * self._spent or "untried" in ledger.statuses:
            return None
        seconds_left = self._race.clock.reserve.left_to_plan()
        due = [
            index
            for index in dict.fromkeys([*self._family_bests, *weights])
            if ledger.statuses[index] == "paused"
            and index not in (ledger.race.best_arm, *ledger.open)
            and self._is_hopeful(index, is_member=index in weights)
            and (ledger.curves[index][-1].next_seconds or 0.0) < seconds_left
        ]
        if not due:
            return None
        worth = {index: weights.get(index, 0.0) + _BENEFIT_OF_DOUBT for index in due}
        chosen = min(due, key=lambda index: self._spent_on(index) / worth[index] ** 0.5)
        self._asked.add(chosen)
        return chosen

    def _spent_on(self, index: int) -> float:
        """Seconds, or units without a time budget, after a first unit that is mostly set-up."""
        ledger = self._race.ledger
        if self._race.clock.timed:
            return ledger.seconds[index] - ledger.curves[index][0].seconds
        return ledger.done[index] - 1

    def _is_hopeful(self, index: int, *, is_member: bool) -> bool:
        if self._spent_on(index) < _FAIR_TRIAL * self._spent:
            return True
        scores = [each.score for each in self._race.ledger.curves[index]]
        if not is_rising(scores, patience=_PATIENCE):
            return False
        if is_member or len(scores) < 2:
            return True
        gap = (self._race.ledger.race.best_score or 0.0) - max(scores)
        return gap <= _REACH * (max(scores) - max(scores[: len(scores) // 2]))

    def _shorten(self, contenders: set[int]) -> None:
        """One that drops out can come back only by a better score, which brings its predictions."""
        race, seen, places = self._race, Counter[object](), {}
        for index in sorted(contenders, key=lambda index: (-race.best(index).score, index)):
            family = race.family_of(index)
            places[index] = seen[family]
            seen[family] += 1
        self.shortlist = sorted(places, key=places.__getitem__)[:SHORTLIST]
        self._family_bests = [index for index in self.shortlist if not places[index]]
        race.ledger.store.wanted = self.shortlist
