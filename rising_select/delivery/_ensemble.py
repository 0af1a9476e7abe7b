"""A weighted mean of the best models, each of which is delivered in another way."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from rising_select._record import UnitEvent
from rising_select.delivery._base import Delivered, Delivery, Mean, Model, Running
from rising_select.delivery._members import Members
from rising_select.delivery._voting import vote
from rising_select.execution._loop import StopReason
from rising_select.validation._blend import Blend, averaged_method, choose, pick, weights_of
from rising_select.validation._threshold import with_threshold

#: A resumed race may spend this share of its time on predictions that were not stored.
_RECALL_SHARE = 1 / 3
#: Time is held back for the members with this much weight, up to a share of the budget in all.
_WORTH_TIME, _MOST_HELD_IN_ALL = 0.1, 0.4
#: Under a time budget, the weights are kept up to date with this share of the time.
_UPKEEP = 0.02


class Ensemble(Delivery):
    def __init__(self, each: Delivery, task: str | None) -> None:
        """`each` makes the members."""
        self._each, self._method, self.name = each, averaged_method(task), each.name
        self.keep = replace(each.keep, every_candidate=True, predictions=self._method)

    def start(self, race: Running) -> None:
        super().start(race)
        self._each.start(race)
        self._members = Members(race, self._method)
        self._weights: dict[int, float] = {}
        self._weigh_at = 0.0

    def resume(self) -> None:
        race, known = self.race, self._known()
        until = race.clock.left() * (1 - _RECALL_SHARE)
        for index in (each for each in self._members.shortlist if each not in known):
            if not race.clock.timed or race.clock.left() - race.ledger.seconds[index] > until:
                race.ledger.store.put(index, race.pool.deliver("predict", race.job(index)))

    def goes_next(self) -> int | None:
        return self._members.goes_next(self._weights)

    def observe(self, event: UnitEvent) -> None:
        race = self.race
        self._each.observe(event)
        self._members.observe(event)
        if not race.clock.timed:
            return
        began = time.monotonic()
        if began >= self._weigh_at and (known := self._known()):
            self._weights = weights_of(pick(race.workload.validation, race.ledger.store, known))
            self._weigh_at = began + (time.monotonic() - began) / _UPKEEP
        heavy = {index for index, weight in self._weights.items() if weight >= _WORTH_TIME}
        others = heavy - {race.ledger.race.best_arm}
        seconds = sum(self._each.seconds_for(race.best(index)) for index in others)
        race.clock.reserve.hold_extra(seconds, _MOST_HELD_IN_ALL)

    def finish(self, winner: int, reason: StopReason) -> Delivered:
        single = self._each.finish(winner, reason)
        assert single is not None
        mean = None if reason == "interrupted" else self._best_mean(single.winner)
        if mean is None:
            score = self.race.best(winner).score
            mean = Mean(
                estimator=single.best_estimator, weights={winner: 1}, score=score, members=[]
            )
        return replace(single, mean=self._earlier_if_better(mean))

    def _earlier_if_better(self, mean: Mean) -> Mean:
        """Under a unit budget the result is an unbroken race's, if that could still be had."""
        race = self.race
        if race.earlier is None or race.earlier.mean is None:
            return mean
        earlier = race.earlier.mean
        is_lost = race.clock.timed or not race.can_make(race.earlier)
        is_as_asked = race.earlier.winner.way == self.name
        return earlier if is_lost and is_as_asked and earlier.score > mean.score else mean

    def _known(self) -> list[int]:
        """Those of the shortlist whose predictions are in the store, the leader first."""
        ledger, n_rows = self.race.ledger, self.race.workload.validation.n_rows
        known = [i for i in self._members.shortlist if ledger.store.has(i, self._method, n_rows)]
        return sorted(known, key=lambda index: index != ledger.race.best_arm)

    def _best_mean(self, winner: Model) -> Mean | None:
        """None if no mean is known to be as good as the winner."""
        known = self._known()
        models: dict[int, Any] = {winner.candidate: winner}
        while known and (blend := self._choose(known)) is not None:
            for index in blend.weights:
                if index not in models:
                    models[index] = self._member(index)
            lost = {index for index in blend.weights if not self._can_vote(models[index])}
            if not lost:
                return self._mean_of(blend, [models[index] for index in blend.weights])
            if not self._has_time():
                lost |= set(known) - models.keys()
            known = [index for index in known if index not in lost]
        return None

    def _choose(self, known: list[int]) -> Blend | None:
        workload, ledger = self.race.workload, self.race.ledger
        alone = (
            "ensemble_ is the winner alone. It may call only predict and predict_proba, on its X"
        )
        blend = None
        with self.race.outliving("The scoring of a mean of predictions", alone):
            blend = choose(workload.validation, ledger.store, known, cuts=workload.tunes_threshold)
        if blend is None or (leader := ledger.leader()) in known or leader is None:
            return blend
        return blend if blend.score >= self.race.best(leader).score else None

    def _member(self, index: int) -> Model | None:
        if not self._has_time():
            return self.race.earlier_model(self.name, index)
        name = self.race.ledger.names[index]
        with self.race.outliving(f"The refit of {name!r}", "the ensemble does without it"):
            return self._each.model_of(index)
        return None

    def _has_time(self) -> bool:
        return self.race.clock.left() + self.race.clock.grace() > 0

    def _can_vote(self, model: Model | None) -> bool:
        classes = self.race.workload.validation.classes
        return model is not None and (
            classes is None or np.array_equal(model.estimator.classes_, classes)
        )

    def _mean_of(self, blend: Blend, members: list[Model]) -> Mean:
        names, y = self.race.ledger.names, self.race.workload.y
        named = {names[each.candidate]: each.estimator for each in members}
        voter = vote(named, list(blend.weights.values()), y_is_column=np.ndim(y) == 2)
        estimator = with_threshold(voter, blend.threshold)
        return Mean(estimator=estimator, weights=blend.weights, score=blend.score, members=members)
