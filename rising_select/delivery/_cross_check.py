"""Leaders that one holdout cannot tell apart meet on further folds, before the winner's refit."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from rising_select._record import UnitEvent
from rising_select.delivery._base import CrossCheck, Delivered, Model, Running
from rising_select.delivery._refit import Refit
from rising_select.execution._job import Job
from rising_select.execution._loop import StopReason
from rising_select.execution._reserve import MARGIN
from rising_select.validation._noise import NOISE_WIDTH, Noise
from rising_select.validation.splits._plain import FIFTHS, Split

_MOST_LEADERS = 24
#: So many may meet on so few folds. Beyond that, more folds beat more leaders.
_FEW_LEADERS, _FEWEST_FOLDS = 4, 2
#: Of a time budget: when it is first planned, how often after that, and the most held back.
_FIRST_PLAN, _REPLAN, _SHARE = 1 / 2, 1 / 100, 1 / 3


class CrossCheckedRefit(Refit):
    """The mean curve over all folds chooses both the winner and its size."""

    def __init__(self, make_folds: Callable[[], list[Split]]) -> None:
        super().__init__(may_go_further=True)
        self._make_folds = make_folds

    def start(self, race: Running) -> None:
        super().start(race)
        self._plan_at = math.inf
        if race.clock.timed:  # The winner's predictions give the intervals.
            race.ledger.store.n_leaders = _MOST_LEADERS
        if race.earlier and race.earlier.cross_check:
            race.ledger.store.wanted = [race.earlier.winner.candidate]
        #: A smaller gap is within the noise. It is NaN if that is unknown, and None until measured.
        self._margin: float | None = None

    def resume(self) -> None:
        self._plan_at = _FIRST_PLAN

    @cached_property
    def _folds(self) -> list[Split]:
        return self._make_folds()

    def observe(self, event: UnitEvent) -> None:
        super().observe(event)
        race, ledger = self.race, self.race.ledger
        if ledger.budget or race.clock.share_spent() < self._plan_at:
            return
        self._plan_at = race.clock.share_spent() + _REPLAN
        if (leader := ledger.race.best_arm) is None or ledger.time_budget is None:
            return
        if self._margin is None:
            self._margin = self._margin_of(race.measure_noise(leader))
        halfway = ledger.best_scores[len(ledger.history) // 2]
        has_settled = halfway is not None and race.best(leader).score - halfway <= self._margin
        allowed = _SHARE * ledger.time_budget
        leaders = self._to_check(leader, allowed) if has_settled else []
        wanted = self._seconds(leaders, FIFTHS) if leaders and self._folds else 0.0
        race.clock.reserve.for_folds = min(wanted, allowed)

    def finish(self, winner: int, reason: StopReason) -> Delivered | None:
        race = self.race
        self._margin = self._margin_of(race.noise)
        earlier = self._earlier_check(winner)
        may_train = reason in ("time_budget", "finished", "plateau") and race.clock.timed
        may_check = may_train and winner in race.candidates
        leaders = self._to_check(winner, self._spare()) if may_check else []
        curves = self._trained(leaders) if leaders else {}
        if not curves or (earlier and len(curves[winner]) <= earlier.n_folds):
            return race.earlier if earlier else super().finish(winner, reason)
        means = {index: np.mean(folds, axis=0) for index, folds in curves.items()}
        check = CrossCheck(
            scores={index: float(mean.max()) for index, mean in means.items()},
            n_folds=len(curves[winner]) - 1,
            top=race.best(winner).score,
            done={index: len(mean) for index, mean in means.items()},
        )
        model = self._checked_model(check.winner, int(means[check.winner].argmax()) + 1, reason)
        # A later fit may keep this model, and by then have another best unit.
        size = model.size or race.ledger.curves[model.candidate][model.unit - 1].size
        model = replace(model, size=size)
        return Delivered(winner=model, best_estimator=model.estimator, cross_check=check)

    def _to_check(self, leader: int, seconds: float) -> list[int]:
        """An earlier verdict gives way only to one on as many folds, in which its winner is."""
        leaders, done = self._affordable(leader, seconds), self.race.ledger.done
        if (earlier := self._earlier_check(leader)) is None:
            return leaders
        if all(earlier.done.get(each) == done[each] for each in leaders):
            return []
        if earlier.winner not in leaders:
            leaders.append(earlier.winner)
        return leaders if self._seconds(leaders, earlier.n_folds) <= seconds else []

    def _checked_model(self, winner: int, unit: int, reason: StopReason) -> Model:
        race = self.race
        still_rises = unit == race.ledger.done[winner] and self._further(winner)
        if unit != race.best(winner).unit and not still_rises:
            what = f"The refit of {race.ledger.names[winner]!r}"
            with race.outliving(what, "it keeps the size at which it won"):
                return race.earlier_model(self.name, winner, [unit]) or self._refit(winner, unit)
        return self.winning_model(winner, reason)

    def _earlier_check(self, leader: int) -> CrossCheck | None:
        """That of the fit which this one resumes, unless a clearly better score has come since."""
        race = self.race
        check = race.earlier.cross_check if race.earlier else None
        if check is None or not check.scores.keys() <= race.candidates.keys():
            return None
        gain = race.best(leader).score - check.top
        return None if gain > np.nan_to_num(self._margin or 0) else check

    def _margin_of(self, noise: Noise | None) -> float:
        return NOISE_WIDTH * (noise.usual_gap or noise.own) if noise else math.nan

    def _affordable(self, leader: int, seconds: float) -> list[int]:
        """The leader and as many close rivals as the time allows; none if there is no rival."""
        race, store, leaders = self.race, self.race.ledger.store, [leader]
        least = race.best(leader).score - (math.nan if self._margin is None else self._margin)
        for index in store.units():
            can_train = index != leader and race.ledger.statuses[index] != "failed"
            is_close = can_train and race.best(index).score >= least
            if not is_close or any(store.are_alike(each, index) for each in leaders):
                continue
            n_folds = _FEWEST_FOLDS if len(leaders) < _FEW_LEADERS else FIFTHS
            if self._seconds([*leaders, index], n_folds) <= seconds:
                leaders.append(index)
        has_failed = race.ledger.statuses[leader] == "failed"
        return [] if has_failed or len(leaders) == 1 else leaders[:_MOST_LEADERS]

    def _seconds(self, leaders: list[int], n_folds: int) -> float:
        """For so many folds, and for the dearest refit that they may choose."""
        ledger, costs, refits = self.race.ledger, [], []
        for index in leaders:
            refit = ledger.curves[index][-1].refit_seconds or 0.0
            costs.append(max(ledger.seconds[index], refit))
            refits.append(refit + ledger.seconds[index] * self.race.candidates[index].continues)
        a_fold = max(sum(costs) / self.race.pool.size, *costs)
        return MARGIN * (n_folds * a_fold + max(max(refits) - self.race.clock.reserve.needed, 0))

    def _spare(self) -> float:
        return self.race.clock.left() - self.race.clock.reserve.needed

    def _trained(self, leaders: list[int]) -> dict[int, list[list[float]]]:
        """Each leader's curve on the holdout, and on as many folds as there is time for."""
        race = self.race
        curves = {each: [[e.score for e in race.ledger.curves[each]]] for each in leaders}
        for number, split in enumerate(self._folds):
            if self._seconds(leaders, 1) > self._spare():
                break
            jobs = [Job(each, race.ledger.done[each], fold=(number, split)) for each in leaders]
            with race.outliving("One of the further folds", "it is left out"):
                if (found := race.pool.deliver_all("curve_on_fold", jobs, self._spare())) is None:
                    break
                for index, curve in zip(leaders, found, strict=True):
                    curves[index].append(curve)
        return curves if len(curves[leaders[0]]) > 1 else {}
