"""The model trained again on all rows. Where that fails or has no time, it is a snapshot."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rising_select._record import UnitEvent
from rising_select._utils._warnings import warn
from rising_select.delivery._base import Model
from rising_select.delivery._further import FurtherRefit, further_refits
from rising_select.delivery._snapshot import Snapshot
from rising_select.execution._job import Job
from rising_select.execution._loop import StopReason
from rising_select.execution._reserve import MARGIN

_AS_RACED = "best_estimator_ is the model from the race, which never saw its validation rows"
#: A share of the rows is worth up to this many times that share of the time budget.
_WORTH = 2.0


class Refit(Snapshot):
    name = "refit"

    def __init__(self, *, may_go_further: bool, adds: float | None = None) -> None:
        """With `may_go_further`, a winner that the clock stops may get more units than it raced.

        If a refit `adds` only that share of the rows, it is left out where it would take long.
        """
        self._may_go_further, self._adds = may_go_further and adds is None, adds

    def _is_worth(self, seconds: float | None) -> bool:
        budget = self.race.ledger.time_budget
        return not (self._adds and budget and seconds) or seconds < _WORTH * self._adds * budget

    def observe(self, event: UnitEvent) -> None:
        race, index = self.race, event.candidate
        if not race.clock.timed or event.error is not None:
            return
        candidate, is_leader = race.candidates[index], index == race.ledger.race.best_arm
        usual = candidate.refit_ratio * race.ledger.seconds[index]
        seconds = usual if event.refit_seconds is None else event.refit_seconds
        # What is beyond the usual ratio is set-up, or a fit on all rows: it does not grow.
        growth = min(seconds, usual) / max(race.ledger.seconds[index], 1e-9)
        if event.unit <= len(candidate.warm_ups):  # The next unit's refit will be no longer.
            growth = 0.0
        if not self._is_worth(seconds):
            seconds = growth = 0.0
        leads = is_leader and race.best(index).unit == event.unit
        race.clock.reserve.hold(index, seconds, growth, leads=leads)
        if is_leader and self._may_go_further:
            further = self._further(index)
            race.clock.reserve.hold_in_all(further[-1].seconds if further else 0.0)

    def seconds_for(self, best: UnitEvent) -> float:
        return (best.refit_seconds or 0.0) * self._is_worth(best.refit_seconds)

    def prepare(self, candidates: list[int]) -> None:
        """Idle workers make the refits that need no model from the race."""
        race = self.race
        if (n_idle := race.pool.count_idle()) < 2:
            return
        wanted, seconds = list[int](), list[float]()
        left, winner = race.clock.left(), race.candidates.get(candidates[0])
        if winner is not None and winner.continues:  # Its refit then follows these.
            left -= self.seconds_for(race.best(winner.index))
        for index in (each for each in candidates if each in race.candidates):
            best = race.best(index)
            is_made = race.earlier_model(self.name, index) is not None
            if (
                is_made
                or race.candidates[index].continues
                or not self._is_worth(best.refit_seconds)
            ):
                continue
            together = [*seconds, self.seconds_for(best)]
            if max(sum(together) / n_idle, *together) <= left:
                wanted, seconds = [*wanted, index], together
        if len(wanted) < 2:
            return
        jobs = [race.job(index) for _, index in sorted(zip(seconds, wanted, strict=True))[::-1]]
        with suppress(Exception):  # It shows again when that model is asked for.
            results = race.pool.deliver_all("refit", jobs, math.inf) or []
            race.made += [self._model(job, *each) for job, each in zip(jobs, results, strict=False)]

    def model_of(self, candidate: int) -> Model:
        race, best = self.race, self.race.best(candidate)
        if (earlier := race.earlier_model(self.name, candidate)) is not None:
            return earlier
        if self.seconds_for(best) > race.clock.left() or not self._is_worth(best.refit_seconds):
            return super().model_of(candidate)
        return self._refit(candidate, best.unit)

    def winning_model(self, winner: int, reason: StopReason) -> Model:
        race, further = self.race, self._further(winner)
        in_time = [each for each in further if each.seconds <= race.clock.left() / MARGIN]
        goal = in_time[-1] if in_time and reason == "time_budget" else None
        unit = goal.unit if goal else race.best(winner).unit
        as_good = [unit, *(each.unit for each in further if each.unit > unit)]
        if (earlier := race.earlier_model(self.name, winner, as_good)) is not None:
            return earlier
        if reason == "interrupted" or not self._is_worth(race.best(winner).refit_seconds):
            return super().model_of(winner)
        what = f"The refit of {race.ledger.names[winner]!r}"
        if goal is not None:
            with race.outliving(f"{what} at {goal.size}", "it keeps the size at which it won"):
                return replace(self._refit(winner, goal.unit), size=goal.size)
        if self._is_too_late(winner):
            warn(
                f"{what} on all rows would take about {race.clock.reserve.needed:.2g} s, which "
                f"time_budget does not leave, so {_AS_RACED}. Raise time_budget, or fit a clone of "
                "best_estimator_ yourself."
            )
        else:
            with race.outliving(f"{what} on all rows", _AS_RACED):
                return self._refit(winner, race.best(winner).unit)
        return super().model_of(winner)

    def _further(self, index: int) -> list[FurtherRefit]:
        """The refits beyond its last unit that are worth making, shortest first."""
        if not self._may_go_further or self.race.ledger.statuses[index] != "paused":
            return []
        return further_refits(self.race.candidates[index].members, self.race.ledger.curves[index])

    def _is_too_late(self, winner: int) -> bool:
        """Whether the refit would end late, and the model from the race be much quicker to get."""
        clock = self.race.clock
        if winner != self.race.ledger.race.best_arm:  # Only the leader's model is at hand.
            return False
        in_time = max(clock.left(), 0.0) + clock.grace()
        return clock.reserve.needed > max(in_time, 2 * clock.replays.get(winner, 0.0))

    def _refit(self, candidate: int, unit: int) -> Model:
        job = replace(self.race.job(candidate), best_unit=unit)
        return self._model(job, *self.race.pool.deliver("refit", job))

    def _model(self, job: Job, estimator: Any, seconds: float) -> Model:
        assert job.best_unit is not None
        return Model(
            way=self.name,
            candidate=job.candidate,
            unit=job.best_unit,
            estimator=estimator,
            refit_seconds=seconds,
        )
