"""Who may join an ensemble, what each unit adds to it, and who should therefore train next."""

import math
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from rising_select._record import UnitEvent
from rising_select.delivery._base import Running
from rising_select.schedulers._gains import Gains
from rising_select.validation._overlap import Overlap

#: Predictions are kept for at most so many candidates, each family's best first.
SHORTLIST = 24


class Members:
    """Each gain is stored with its unit, so that a resumed race makes the same choices."""

    def __init__(self, race: Running, method: str, *, one_of_each: bool) -> None:
        """Only models that have `method` can be averaged.

        Among many families, `one_of_each` is better: their second bests mostly add luck.
        """
        self._race, self._method, self._one_of_each = race, method, one_of_each
        self.shortlist: list[int] = []
        #: Of the mean with the least squared error.
        self.weights: dict[int, float] = {}
        self._family_bests: list[int] = []
        self._overlap, self._loss = Overlap(race.workload.validation), 0.0
        self._gains: defaultdict[int, Gains] = defaultdict(Gains)
        #: The scheduler's search for a better single model is one more arm, of a mean weight.
        self._search = Gains()
        #: The costs of the first units of those that start the race.
        self._starts: list[float] = []
        self._asked: set[int] = set()
        self._is_retold = race.clock.timed
        self._n_starting = len(race.ledger.names)

    def recall(self, stored: list[int]) -> None:
        """Take in the predictions that a resumed race has of these candidates."""
        self._is_retold = False
        for index in stored:
            self._overlap.put(index, self._race.ledger.store[index].by_method[self._method])
        self.weights, self._loss = self._overlap.best_mean()

    def appraised(self, event: UnitEvent) -> UnitEvent:
        """A new unit, with its gain."""
        best, predictions = self._race.ledger.best[event.candidate], event._predictions
        is_best = best is None or event.score > best.score
        if not is_best or predictions is None or self._method not in predictions.by_method:
            return event
        shortlist = self._ranked(self._scores_with(event))[0]
        if event.candidate not in shortlist:
            return event
        self._overlap.put(event.candidate, predictions.by_method[self._method])
        self._overlap.keep_only(shortlist)
        before, (self.weights, self._loss) = self._loss, self._overlap.best_mean()
        gain = math.log(before / self._loss) if before and self._loss else 0.0
        return replace(event, _worth=(gain, self.weights.get(event.candidate, 0.0)))

    def observe(self, event: UnitEvent) -> None:
        race, index = self._race, event.candidate
        cost = event.seconds if race.clock.timed else 1.0
        own = self._gains[index]
        gain, own.weight = event._worth or (0.0, own.weight)
        # A timed race is resumed without its asks, and most of a member's units were these.
        if index in self._asked or (self._is_retold and index in self.shortlist):
            self._asked.discard(index)
        elif event.unit > 1 or index >= self._n_starting:
            self._search.add(cost, gain)
        else:
            self._starts.append(cost)
        # A first unit is mostly set-up, which does not recur.
        cost = min(cost, self._next_cost(index)) if event.unit == 1 else cost
        own.add(cost, gain)
        is_best = race.ledger.best[index] is event
        if is_best and hasattr(race.candidates[index].estimator, self._method):
            self.shortlist, self._family_bests = self._ranked(self._scores_with(event))
            race.ledger.store.wanted = self.shortlist
            by_weight = sorted(self.shortlist, key=lambda each: self.weights.get(each, 0.0))
            race.ledger.wanted = tuple(by_weight)
            self._search.weight = 1 / len(self._family_bests)

    def goes_next(self) -> int | None:
        """The candidate with the largest index; None if the search has a larger one."""
        race, chosen, replays = self._race, None, self._race.clock.replays
        ledger = race.ledger
        left = race.clock.reserve.left_by_candidate(len(ledger.max_units), ledger.race.best_arm)
        if self._search.costs:
            largest, most = self._search.index(self._search.costs[-1], rising=1.0), math.inf
        else:  # While candidates start, one goes on only until it has cost as much as a start.
            largest, most = 0.0, sum(self._starts) / max(len(self._starts), 1)
        for index in self.shortlist:
            if ledger.statuses[index] != "paused" or index in ledger.open:
                continue
            cost, rising = self._next_cost(index), 0.0
            if index in self._family_bests:
                rising = min((race.best(index).unit + 1) / ledger.done[index], 1.0)
            own, is_in_time = self._gains[index], cost + replays.get(index, 0.0) < left[index]
            value = own.index(cost, rising)
            if value > largest and is_in_time and own.spent + cost <= most:
                chosen, largest = index, value
        if chosen is not None:
            self._asked.add(chosen)
        return chosen

    def _next_cost(self, index: int) -> float:
        """Seconds, or without a time budget one unit."""
        latest = self._race.ledger.curves[index][-1]
        return (latest.next_seconds or latest.seconds) if self._race.clock.timed else 1.0

    def _scores_with(self, event: UnitEvent) -> dict[int, float]:
        """Those of the shortlist, and of a candidate's new best unit.

        To replace its family's member, it must lead by a standard error of the folds' gaps. On a
        small table, most leads of a tuned candidate are luck.
        """
        race, score = self._race, event.score
        others, metric = set(self.shortlist) - {event.candidate}, race.workload.metric
        family = race.family_of(event.candidate)
        rivals = [each for each in others if race.family_of(each) == family]
        if self._one_of_each and rivals and len(event.scores[metric]) > 1:
            gaps = np.subtract(event.scores[metric], race.best(rivals[0]).scores[metric])
            score -= gaps.std(ddof=1) / math.sqrt(len(gaps))
        return {index: race.best(index).score for index in others} | {event.candidate: score}

    def _ranked(self, scores: dict[int, float]) -> tuple[list[int], list[int]]:
        """The shortlist of these candidates, and the best of each family.

        One that drops out can come back only by a better score, which brings its predictions.
        """
        seen, places = Counter[object](), {}
        for index in sorted(scores, key=lambda index: (-scores[index], index)):
            family = self._race.family_of(index)
            places[index] = seen[family]
            seen[family] += 1
        ranked = sorted(places, key=places.__getitem__)[:SHORTLIST]
        bests = [index for index in ranked if not places[index]]
        return bests if self._one_of_each else ranked, bests
