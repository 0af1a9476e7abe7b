"""A blend of the best models, each of which is delivered in another way."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from rising_select._record import UnitEvent
from rising_select.delivery._bag import Bag
from rising_select.delivery._base import Delivered, Delivery, Mean, Model, Running
from rising_select.delivery._members import Members
from rising_select.delivery._pooling import pool
from rising_select.delivery._refit import Refit
from rising_select.delivery._voting import vote
from rising_select.execution._loop import StopReason
from rising_select.training._workload import Keep
from rising_select.validation._blend import Blend, Blender, averaged_method
from rising_select.validation._threshold import with_threshold

#: A resumed race may spend this share of its time on predictions that were not stored.
_RECALL_SHARE = 1 / 3
#: Time is held back for the members with this much weight, up to a share of the budget in all.
_WORTH_TIME, _MOST_HELD_IN_ALL = 0.04, 0.4
#: In standard errors. The leader's score is the luckiest of many, and the pool's was not chosen.
_LUCK = 3


class Ensemble(Delivery):
    def __init__(
        self,
        single: Delivery,
        bag: Bag | None,
        task: str | None,
        *,
        is_ours: bool,
        steers: bool,
        spares_bulk: bool,
    ) -> None:
        """`single` makes the winner, and the members that `bag` does not.

        If it `is_ours`, it may hold this package's classes. If it `steers`, it says who trains.
        """
        self._single, self._bag, self._is_ours, self._steers = single, bag, is_ours, steers
        self._method, self.name = averaged_method(task), single.name
        self.keep = Keep(
            every_candidate=True,
            every_fold=(bag or single).keep.every_fold,
            spares_bulk=spares_bulk and isinstance(single, Refit),
            predictions=self._method,
        )

    def start(self, race: Running) -> None:
        super().start(race)
        for way in filter(None, [self._single, self._bag]):
            way.start(race)
        self._members = Members(race, self._method, one_of_each=self._is_ours)
        workload = race.workload
        self._blender = Blender(
            workload.validation, race.ledger.store, workload.tunes_threshold, corrects=self._is_ours
        )

    def resume(self) -> None:
        race, known = self.race, self._known()
        if self._bag is not None and race.earlier is not None and race.earlier.mean is None:
            # A race for one model stored only its first fold's.
            race.clock.replays |= {i: each for i, each in enumerate(race.ledger.seconds) if each}
        until = race.clock.left() * (1 - _RECALL_SHARE)
        for index in (each for each in self._members.shortlist if each not in known):
            if not race.clock.timed or race.clock.left() - race.ledger.seconds[index] > until:
                race.ledger.store.put(index, race.pool.deliver("predict", race.job(index)))
        self._members.recall(self._known())
        self._hold_time()

    def goes_next(self) -> int | None:
        return self._members.goes_next() if self._steers else None

    def appraised(self, event: UnitEvent) -> UnitEvent:
        return self._members.appraised(event)

    def observe(self, event: UnitEvent) -> None:
        self._single.observe(event)
        self._members.observe(event)
        self._hold_time()

    def _hold_time(self) -> None:
        race, seconds = self.race, 0.0
        if not race.clock.timed:
            return
        for index, weight in self._members.weights.items():
            way = self._way_of(index)
            is_held_already = way is self._single and index == race.ledger.race.best_arm
            if weight >= _WORTH_TIME and not is_held_already:
                is_shared_out = way is self._single and not race.candidates[index].continues
                own = way.seconds_for(race.best(index))
                seconds += own / race.clock.workers if is_shared_out else own
        race.clock.reserve.hold_extra(seconds, _MOST_HELD_IN_ALL)

    def _way_of(self, index: int) -> Delivery:
        """Bags beat refits where training is noisy, and is stopped early by the folds' scores."""
        if self._bag is None:
            return self._single
        is_refitted = isinstance(self._single, Refit)
        if is_refitted and not self.race.candidates[index].profile._is_better_bagged:
            return self._single
        return self._bag

    def finish(self, winner: int, reason: StopReason) -> Delivered:
        known = [] if reason == "interrupted" else self._known()
        if blend := self._choose(known):
            members = sorted(blend.weights, key=blend.weights.__getitem__, reverse=True)
            own = [each for each in members if self._way_of(each) is self._single]
            self._single.prepare(list(dict.fromkeys([winner, *own])))
        single = self._single.finish(winner, reason)
        assert single is not None
        mean = self._best_mean(self._apart(single.winner), known, blend)
        if mean is None:
            score = self.race.best(winner).score
            mean = Mean(
                estimator=single.best_estimator, weights={winner: 1}, score=score, members=[]
            )
        return replace(single, mean=self._earlier_if_better(mean, reason))

    def _earlier_if_better(self, mean: Mean, reason: StopReason) -> Mean:
        """Under a unit budget the result is an unbroken race's, if that could still be had."""
        race = self.race
        if race.earlier is None or race.earlier.mean is None:
            return mean
        earlier = race.earlier.mean
        is_lost = race.clock.timed or reason == "interrupted" or not race.can_make(race.earlier)
        is_as_asked = race.earlier.winner.way == self.name
        # With fewer members, a better score is more likely luck.
        margin = race.standard_error if len(mean.weights) < len(earlier.weights) else 0.0
        is_as_good = earlier.score + margin >= mean.score
        return earlier if is_lost and is_as_asked and is_as_good else mean

    def _known(self) -> list[int]:
        """Those of the shortlist whose predictions are in the store, the leader first."""
        ledger, n_rows = self.race.ledger, self.race.workload.validation.n_rows
        known = [i for i in self._members.shortlist if ledger.store.has(i, self._method, n_rows)]
        return sorted(known, key=lambda index: index != ledger.race.best_arm)

    def _best_mean(self, winner: Model, known: list[int], blend: Blend | None) -> Mean | None:
        """From the `blend` of all `known`. None if none is known to be as good as the winner."""
        models: dict[int, Any] = {}
        while blend is not None:
            for index in blend.weights:
                if index not in models:
                    models[index] = self._member(index, winner)
            lost = {index for index in blend.weights if not self._can_vote(models[index])}
            if not lost:
                members = [models[index] for index in blend.weights]
                mean, latency = self._mean_of(blend, members), self.race.workload.latency
                if latency is None or latency.excess(mean.estimator) is None:
                    return mean
                # The member that gives least for its time goes, and so do all that gave nothing.
                worth = {
                    m.candidate: blend.weights[m.candidate] / latency.measure(m.estimator)
                    for m in members
                }
                lost = set(known) - worth.keys() | {min(worth, key=worth.__getitem__)}
            if not self._has_time():
                lost |= set(known) - models.keys() - {winner.candidate}
            known = [index for index in known if index not in lost]
            blend = self._choose(known)
        return None

    def _choose(self, known: list[int]) -> Blend | None:
        race, leader = self.race, self.race.ledger.leader()
        if leader is None or not known:
            return None
        alone = (
            "ensemble_ is the winner alone. It may call only predict and predict_proba, on its X"
        )
        to_match = race.best(leader).score
        with race.outliving("The scoring of a mean of predictions", alone):
            pools = self._is_ours and race.classes is not None
            least = to_match - _LUCK * race.standard_error
            if pools and (blend := pool(self._blender, known)).score >= least:
                return blend
            blend = self._blender.mean(known)
            if leader in known or blend.score >= (least if self._is_ours else to_match):
                return blend
        return None

    def _member(self, index: int, winner: Model) -> Model | None:
        race, way = self.race, self._way_of(index)
        if (earlier := race.earlier_model(way.name, index)) is not None:
            return earlier
        best = race.best(index)
        has_bag = self.keep.all_folds_of(race.candidates[index].profile)
        if self._bag is not None and has_bag and way.seconds_for(best) > race.clock.left():
            way = min(self._single, self._bag, key=lambda each: each.seconds_for(best))
        if index == winner.candidate and way is self._single:
            return winner
        # A refit that has no time gives the model from the race, which may need a replay too.
        if self._has_time(min(way.seconds_for(best), race.clock.replays.get(index, 0.0))):
            name = race.ledger.names[index]
            with race.outliving(f"The {way.name} of {name!r}", "the ensemble does without it"):
                return way.model_of(index)
        return winner if index == winner.candidate else None

    def _apart(self, winner: Model) -> Model:
        """So that fitting `best_estimator_` again changes no step that the members share."""
        if not self._is_ours or type(winner.estimator) is not Pipeline:
            return winner
        pipeline = copy.copy(winner.estimator)
        pipeline.steps = [(name, copy.copy(step)) for name, step in pipeline.steps]
        return replace(winner, estimator=pipeline)

    def _has_time(self, seconds: float = 0.0) -> bool:
        return self.race.clock.left() + self.race.clock.grace() > seconds

    def _can_vote(self, model: Model | None) -> bool:
        classes = self.race.classes
        return model is not None and (
            classes is None or np.array_equal(model.estimator.classes_, classes)
        )

    def _mean_of(self, blend: Blend, members: list[Model]) -> Mean:
        race = self.race
        if self._is_ours:
            from rising_select.delivery._sharing import share_steps  # It needs pandas.

            share_steps(members, race.candidates)
        named = {race.ledger.names[each.candidate]: each.estimator for each in members}
        weights = list(blend.weights.values())
        voter = vote(named, weights, race.workload.y, is_ours=self._is_ours, **blend.options)
        estimator = with_threshold(voter, blend.threshold)
        return Mean(
            estimator=estimator,
            weights=blend.weights,
            score=blend.score,
            members=members,
            predicted=blend.predicted,
        )
