"""The study's side of one call of `optimize`: asking for trials, reporting, and closing them."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from optuna import Study, Trial
from optuna.trial import FrozenTrial, TrialState

from rising_select._utils._isolation import overridden
from rising_select._utils._warnings import warn
from rising_select.integration._objective import Step
from rising_select.integration._reading import Pace
from rising_select.integration.study._constraints import (
    constraints_func,
    constraints_of,
    early_constraints,
    violation,
)
from rising_select.integration.study._guide import Guide
from rising_select.integration.study._owner import Owner, orphans
from rising_select.integration.study._records import LATE, STOPPED, Records, best_report
from rising_select.integration.study._stopping import CtrlC, StopFlag


class Session:
    """Trials come from a shallow copy of the study, so that the user's keeps its sampler."""

    def __init__(self, study: Study, sign: float, pace: Pace | None) -> None:
        self.ctrl_c, self._records, self._pace = CtrlC(), Records(study), pace
        self._given, self._study, self._sign = study, copy.copy(study), sign
        #: The constraints that some trial set only after its first step. Optuna takes a trial
        #: without a constraint for feasible. That is right where only one branch of the objective
        #: has it, and wrong for a trial that was stopped before it got so far.
        self.late: set[str] = set()
        self._study.sampler = self.guide = Guide(study, self._records, self.late, sign, pace)
        self._owner = Owner(self._records)
        self._stops = StopFlag(study), StopFlag(self._study)
        #: By trial, how far `constraints_func` said it was from feasible at its last step.
        self._violations: dict[int, float] = {}
        #: By open trial, its constraints after its last step.
        self._constraints: dict[int, dict[str, float]] = {}
        #: The best signed value of a complete trial that meets its constraints.
        self.best = -math.inf
        for trial in self._study.get_trials(deepcopy=False):
            self._note(trial)

    @contextmanager
    def opened(self) -> Iterator[None]:
        given, own = (overridden(flag.study, stop=flag) for flag in self._stops)
        with self.ctrl_c.watched(), given, own, self._owner.alive():
            self._close_orphans()
            yield
            self._close_orphans()  # of processes that died meanwhile
        self.ctrl_c.check()

    @property
    def steps_to_all_parameters(self) -> int:
        """How far each trial must get, for a sampler's list of settings to be covered."""
        return self.guide.coverage.depth if self.guide.coverage else 1

    def stop_requested(self) -> bool:
        self.ctrl_c.check()
        return any(flag.raised for flag in self._stops)

    def ask(self) -> Trial:
        trial = self._study.ask()
        vars(trial)["report"] = _ignore_report
        self._owner.claim(trial.number)
        return trial

    def report(self, trial: Trial, number: int, step: Step) -> bool:
        """Record a trial's step with this number, and say whether the trial can still win."""
        self.guide.note_change()
        try:
            Trial.report(trial, step.score, number)
        except RuntimeError:
            if self._records.read(trial.number).state.is_finished():
                return False  # Another process took ours for dead, and closed it.
            raise
        if self._pace:
            self._pace.note(trial.number, step.seconds)
        constraints = self._read_constraints(trial)
        return not violation(constraints) and not self._stays_infeasible(trial.number)

    def has_all_constraints(self, trial: Trial) -> bool:
        return self.late.issubset(self._constraints.get(trial.number, {}))

    def close(
        self, trial: Trial, state: TrialState, *, stopped: bool, best_open: float
    ) -> FrozenTrial:
        self.guide.note_change()
        if trial.number in self._constraints:
            with suppress(RuntimeError):  # Another process has closed it.
                self._read_constraints(trial)
            del self._constraints[trial.number]
        self._owner.let_go(trial.number)
        return self._tell(trial.number, state, stopped=stopped, best_open=best_open)

    def warn_of_result(self, has_score: bool, n_started: int) -> None:
        """Say why the study's best trial is not what the user will take it for."""
        trials = self._study.get_trials(deepcopy=False)
        if not n_started:
            warn(f"{self._given.sampler} has no setting left, so optimize started no trial.")
        elif self.best == -math.inf and any(violation(constraints_of(t)) for t in trials):
            advice = f" Set {sorted(self.late)} before the first yield, if you can."
            warn(
                "No trial has met its constraints. Raise the budget, or narrow the ranges."
                + (advice if self.late else "")
            )
        elif not has_score:
            warn(
                "No trial yielded a finite score within its constraints, so this call of optimize "
                "added no result. The 'rising_select' logger has the cause for each that failed."
            )
        elif self.late and self.best > -math.inf:
            best = self._study.best_trial
            missing = sorted(self.late.difference(constraints_of(best)))
            if missing and STOPPED in best.system_attrs:
                warn(
                    f"The best trial, number {best.number}, ended before it set the constraints "
                    f"{missing}, so it may violate them. Set them before the first yield."
                )
        self.guide.warn_if_unlearnt()

    def _tell(
        self, number: int, state: TrialState, *, stopped: bool, best_open: float = -math.inf
    ) -> FrozenTrial:
        """Close a trial in this state, or in the one that its scores and constraints call for.

        That makes the study's best trial the best feasible one of all. `best_open` is the best
        signed score of the trials that are still to be closed.
        """
        trial, value = self._records.read(number), None
        if trial.state.is_finished():
            return trial
        best = best_report(trial.intermediate_values, self._sign)
        if best is None:
            state = TrialState.FAIL if state == TrialState.COMPLETE else state
        elif state != TrialState.FAIL:
            score, constraints = self._sign * best[1], constraints_of(trial)
            # An open trial that is ahead may yet turn out to be infeasible. But before any
            # constraint is known, this one may be too, and Optuna would never find out.
            leads = score >= best_open or constraints
            if score > self.best and leads and not violation(constraints):
                state = TrialState.COMPLETE
            if stopped and not self.late.issubset(constraints):
                state = TrialState.PRUNED
            if state == TrialState.COMPLETE:
                value = best[1]
                self._records.set_user_attr(number, "best_step", best[0])
        if stopped:
            self._records.mark(number, STOPPED, True)
        self._note(told := self._study.tell(number, value, state, skip_if_finished=True))
        return told

    def _close_orphans(self) -> None:
        """Close the trials of killed calls, with what they had found."""
        for trial in orphans(self._study.get_trials(deepcopy=False, states=(TrialState.RUNNING,))):
            try:
                self._tell(trial.number, TrialState.COMPLETE, stopped=True)
            except (RuntimeError, ValueError):
                if not self._records.read(trial.number).state.is_finished():
                    raise  # Otherwise, another process was quicker.

    def _note(self, trial: FrozenTrial) -> None:
        self.late.update(trial.system_attrs.get(LATE, ()))
        if trial.state == TrialState.COMPLETE and not violation(constraints_of(trial)):
            assert trial.value is not None
            self.best = max(self.best, self._sign * trial.value)

    def _read_constraints(self, trial: Trial) -> dict[str, float]:
        """An open trial's constraints. Any that it lacked after an earlier step is late."""
        before, now = self._constraints.get(trial.number), constraints_of(trial)
        self._constraints[trial.number] = now
        if before is not None and (added := now.keys() - before.keys() - self.late):
            self.late.update(added)
            self._records.mark(trial.number, LATE, sorted(self.late))
        return now

    def _stays_infeasible(self, number: int) -> bool:
        """Unlike a constraint that was set, the result of `constraints_func` may improve."""
        if constraints_func(sampler := self._given.sampler) is None:
            return False
        before = self._violations.get(number, math.inf)
        now = violation(early_constraints(sampler, self._records.read(number)) or ())
        self._violations[number] = now or math.inf
        return now >= before


def _ignore_report(*args: Any, **kwargs: Any) -> None:
    """A trial's reports are its yielded scores. Others would be taken for such."""
    warn("optimize reports each yielded score itself, so trial.report() is ignored. Remove it.")
