"""A race among estimators, around the loop: resume it, run it, and deliver the winner."""

import math
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from rising_select import _upgrade
from rising_select._utils._thread_limits import blas_limited
from rising_select._utils._warnings import warn
from rising_select.callbacks._monitor import Monitor
from rising_select.delivery._base import Delivered, Running
from rising_select.estimators._describing import Describer
from rising_select.estimators._resuming import Resumed
from rising_select.estimators._roster import Roster
from rising_select.execution._clock import Clock
from rising_select.execution._head_start import HeadStart
from rising_select.execution._ledger import Ledger
from rising_select.execution._loop import Loop, StopReason, Voice
from rising_select.execution._plateau import Plateau
from rising_select.execution._pool import Charge
from rising_select.execution._run_up import RunUp
from rising_select.execution._starts import Starts
from rising_select.execution.checkpoint._checkpoint import Checkpoint, Opening
from rising_select.execution.checkpoint._description import library_versions
from rising_select.execution.parallel._choice import asks_open, open_pool
from rising_select.learners._registry import global_state_kept
from rising_select.learners._slices import starts_small
from rising_select.schedulers._budgeted import BudgetedRedUCB
from rising_select.validation._noise import Noise


@dataclass(frozen=True)
class Outcome:
    """What came of a race. It has no winner if no candidate got a finite score."""

    ledger: Ledger
    roster: Roster
    stop_reason: StopReason
    winner: int | None = None
    noise: Noise | None = None
    #: What a callable `refit` raised. The winner is then the one with the best score.
    refusal: Exception | None = None
    delivered: Delivered | None = None
    #: By method, what the delivered model predicted for the validation rows, as far as is known.
    predicted: dict[str, Any] = field(default_factory=dict)

    @property
    def errors(self) -> dict[int, str]:
        """Why candidates failed, as "ValueError: message"."""
        return {e.candidate: e.error for e in self.ledger.history if e.error is not None}


@dataclass
class Fit:
    """Races the candidates. Ctrl-C is not raised, but shows in the stop reason."""

    describer: Describer
    checkpoint: Checkpoint
    monitor: Monitor
    #: Names the winner of a race that has delivered nothing yet, in place of its best score.
    choose: Callable[[Outcome], int] | None

    def run(self) -> Outcome:
        plan = self._plan = self.describer.plan
        checkpoint, kinds = self.checkpoint, [*plan.starting, *plan.examples]
        with ExitStack() as stack:
            stack.enter_context(global_state_kept(each.estimator for each in kinds))
            stack.enter_context(blas_limited())
            stack.callback(checkpoint.close)
            if checkpoint.keeps:  # hashing the data takes time
                header, versions = self.describer.header, library_versions(kinds)
                upgrade = partial(_upgrade.race, self.describer)
                checkpoint.open(Opening(header, versions, plan.workload.references, upgrade))
            self._replay()
            race = self.race
            stack.callback(race.ledger.store.close)
            self._read_cache()
            charge = Charge(plan.workload, race.candidates, checkpoint.load, race.clock.left())
            most = math.inf if self.roster.has_more() else len(race.candidates)
            race.pool = stack.enter_context(closing(open_pool(plan.n_jobs, charge, most)))
            ended = "error"
            stack.callback(lambda: self.monitor.end(ended))
            try:
                outcome = self._race_and_deliver()
            except BaseException:
                with suppress(Exception):
                    checkpoint.flush(race.ledger, race.pool)
                raise
            ended = outcome.stop_reason
            return outcome

    def _replay(self) -> None:
        """Set up the race after its stored units: exactly as it was if that can be."""
        self._resumed = resumed = Resumed(self.describer, self.checkpoint)
        budget = self._budget(resumed)
        self._begin(budget)
        if not self._plan.is_timed and not resumed.has_changed:
            if self.loop.reenact(resumed.history):
                return
            self._begin(budget)
        self.loop.retell(resumed.history)

    def _budget(self, resumed: Resumed) -> int | None:
        """Closed candidates' units count, unless there would then be no model."""
        budget, history = self._plan.budget, resumed.history
        if budget is None:
            usual = self._plan.usual_budget() + resumed.n_closed_units
            return None if self._plan.is_timed else usual
        if budget <= len(history) and resumed.n_closed_units and not resumed.has_model:
            return len(history) + resumed.n_closed_units
        if budget < len(history):
            warn(
                f"The stored race already holds {len(history)} units, more than budget={budget}, "
                "and all of them count. For a shorter race, start afresh: with another checkpoint "
                "folder, or without warm_start."
            )
        return budget

    def _begin(self, budget: int | None) -> None:
        plan, workload = self._plan, self._plan.workload
        describer = self.describer if self.checkpoint.keeps else None
        self.roster = roster = Roster(plan, self._resumed, describer)
        ledger = Ledger(
            [each.max_units for each in roster.entrants],
            budget=budget,
            time_budget=plan.time_budget,
            scheduler=plan.scheduler,
            seed=workload.seed,
            keeps_all=workload.keep.every_candidate,
        )
        for each in roster.entrants:
            ledger.add(each.entry.name, each.max_units, is_closed=each.candidate is None)
        ledger.incumbent = self._resumed.incumbent
        # A first unit of the portfolio is mostly preprocessing.
        keys = (lambda i: roster.candidates[i].preprocessing) if plan.lineup.origin else None
        starts = Starts(keys, has_many_rows=starts_small(workload.sizing))
        clock = Clock(ledger, plan.started, starts)
        opener: Voice = HeadStart(roster.carried, ledger, clock)
        may_run_up = (
            plan.is_timed and isinstance(plan.scheduler, BudgetedRedUCB) and not roster.carried
        )
        if may_run_up and keys and starts_small(workload.sizing) and 0 in roster.candidates:
            opener = RunUp(roster.candidates[0].members, ledger, clock)
        self.loop = Loop(
            ledger,
            roster,
            clock,
            self.monitor,
            asks_open(plan.n_jobs),
            plan.delivery,
            opener,
        )
        self.race = Running(
            workload=workload,
            ledger=ledger,
            clock=clock,
            candidates=roster.candidates,
            family_of=roster.family_of,
            earlier=self._resumed.delivered,
        )
        plan.delivery.start(self.race)

    def _read_cache(self) -> None:
        """Take from the checkpoint's cache what still belongs to the history."""
        checkpoint, ledger = self.checkpoint, self.race.ledger
        checkpoint.descriptions = self.roster.descriptions
        self.race.clock.resume(checkpoint.models)
        for index in self.roster.candidates:
            best = ledger.best[index]
            found = best and checkpoint.load_predictions(index)
            if best and found and (found.unit, found.score) == (best.unit, best.score):
                ledger.store.put(index, found)

    def _race_and_deliver(self) -> Outcome:
        loop, ledger, pool = self.loop, self.race.ledger, self.race.pool
        try:
            loop.announce()
            self._plan.delivery.resume()
            # An ensemble can gain from a candidate that does not beat the best score.
            is_search = self._plan.lineup.spaces and not self._plan.workload.keep.every_candidate
            if is_search and self.roster.has_more() and loop.clock.timed and ledger.budget is None:
                loop.has_levelled_off = Plateau(ledger, self.race.measure_noise).is_reached
            reason = loop.run(pool, partial(self.checkpoint.update, ledger, pool))
            self.checkpoint.flush(ledger, pool, loop.clock.slack())
            if reason == "time_budget" and len(ledger.history) == len(self._resumed.history):
                warn(
                    f"Resuming a race of {len(ledger.names):,} candidates and its refit left none "
                    "of time_budget for new units. Raise it."
                )
            return self._outcome(reason)
        except KeyboardInterrupt:
            ledger.mend()
            self.checkpoint.flush(ledger, pool)
            return self._outcome("interrupted")

    def _outcome(self, reason: StopReason) -> Outcome:
        ledger = self.race.ledger
        ledger.settle_for_the_quickest()
        if (winner := ledger.leader()) is None:
            return Outcome(ledger, self.roster, reason)
        if self.race.best(winner)._too_slow is not None and reason != "interrupted":
            ledger.store.put(winner, self.race.pool.deliver("predict", self.race.job(winner)))
        noise = self.race.noise = self.race.measure_noise(winner)
        outcome = Outcome(ledger, self.roster, reason, winner, noise)
        if self.choose is not None and reason != "interrupted":
            try:
                winner = self.choose(outcome)
            except Exception as error:
                outcome = replace(outcome, refusal=error)
        delivered = self._plan.delivery.finish(winner, reason)
        if delivered is not None and reason != "interrupted":
            self.checkpoint.keep_delivered(self.race.worth_keeping(delivered))
        winner = delivered.winner.candidate if delivered and delivered.cross_check else winner
        predicted = delivered and delivered.mean and delivered.mean.predicted
        if not predicted and winner in ledger.store.units():
            predicted = ledger.store[winner].by_method
        return replace(outcome, winner=winner, delivered=delivered, predicted=predicted or {})
