"""The study's side of one call of `optimize`: asking for trials, reporting, and closing them."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple, cast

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
from rising_select.integration.study._records import (
    BEST,
    LATE,
    OFF_SCALE,
    REPORTS,
    STOPPED,
    UNRETURNED,
    Records,
)
from rising_select.integration.study._scores import (
    Best,
    Scores,
    best_of,
    is_covered,
    signed,
    signs_of,
)
from rising_select.integration.study._stopping import CtrlC, StopFlag


class Ending(NamedTuple):
    """How a trial left the race. Its scores and constraints may call for another state."""

    state: TrialState
    #: True if it could still have trained.
    stopped: bool = False
    returned: Scores = ()
    #: True if an open trial is better.
    is_outdone: bool = False
    #: True if the budget is spent, so that no other trial will return.
    is_final: bool = False


class Session:
    """Trials come from a shallow copy of the study, so that the user's keeps its sampler."""

    def __init__(self, study: Study, pace: Pace | None, *, expects_constraints: bool) -> None:
        #: Until a trial has set one or has ended.
        self.awaits_constraints = expects_constraints
        self.ctrl_c, self._records, self._pace = CtrlC(), Records(study), pace
        self._given, self._study, self.signs = study, copy.copy(study), signs_of(study)
        #: The constraints that some trial set only after its first step. Optuna takes a trial
        #: without a constraint for feasible. That is right where only one branch of the objective
        #: has it, and wrong for a trial that was stopped before it got so far.
        self.late: set[str] = set()
        self._study.sampler = self.guide = Guide(study, self._records, self.late, pace)
        self._owner = Owner(self._records)
        self._stops = StopFlag(study), StopFlag(self._study)
        #: By trial, how far `constraints_func` said it was from feasible at its last step.
        self._violations: dict[int, float] = {}
        #: By open trial, its constraints after its last step.
        self._constraints: dict[int, dict[str, float]] = {}
        #: The best signed values of the complete trials that meet their constraints.
        self.front: list[Scores] = []
        #: Whether any of those trials ran to its end.
        self._has_finished = self._has_stand_in = False
        #: Whether a trial has returned another metric than it reported.
        self._scales_differ = False
        for trial in self._study.get_trials(deepcopy=False):
            self._note(trial)

    @contextmanager
    def opened(self) -> Iterator[None]:
        given, own = (overridden(flag.study, stop=flag) for flag in self._stops)
        with self.ctrl_c.watched(), given, own, self._owner.alive(), self.guide.in_use():
            self._close_orphans()
            self._owner.fail_stale(self._given)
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
        self._owner.fail_stale(self._given)
        return self._owner.ask(self._study)

    def report(self, trial: Trial, step: Step, count: int, best: Best | None) -> bool:
        """Record the last of `count` steps, and say whether the trial can still win.

        Optuna has no place for several objectives' steps, so only the `best` of those is kept.
        """
        self.guide.note_change()
        try:
            if count == 1 and step.is_report:
                self._records.mark(trial.number, REPORTS, True)
            if len(self.signs) == 1:
                Trial.report(trial, step.scores[0], step.number)
            elif best:
                self.note_best(trial, count, best)
        except RuntimeError:
            if self._records.read(trial.number).state.is_finished():
                return False  # Another process took ours for dead, and closed it.
            raise
        self.note_seconds(trial, step)
        constraints = self._read_constraints(trial)
        return not violation(constraints) and not self._stays_infeasible(trial.number)

    def note_best(self, trial: Trial, count: int, best: Best) -> None:
        noted = {"step": best.step, "scores": list(best.scores), "steps": count}
        self._records.mark(trial.number, BEST, noted)

    def note_off_scale(self, trial: Trial) -> None:
        self._records.mark(trial.number, OFF_SCALE, True)

    def note_seconds(self, trial: Trial, step: Step) -> None:
        if self._pace:
            self._pace.note(trial.number, step.seconds)

    def is_feasible(self, trial: Trial) -> bool:
        """For one that has ended, and so has set all the constraints that it will."""
        frozen = self._records.read(trial.number)
        early = early_constraints(self._given.sampler, frozen) or ()
        return not violation(constraints_of(frozen)) and not violation(early)

    def has_all_constraints(self, trial: Trial) -> bool:
        return self.late.issubset(self._constraints.get(trial.number, {}))

    def close(self, trial: Trial, ending: Ending) -> FrozenTrial:
        self.guide.note_change()
        if trial.number in self._constraints:
            with suppress(RuntimeError):  # Another process has closed it.
                self._read_constraints(trial)
            del self._constraints[trial.number]
        self._owner.let_go(trial.number)
        return self._tell(trial.number, ending)

    def warn_of_result(self, has_score: bool, n_started: int) -> None:
        """Say why the study's best trial is not what the user will take it for."""
        trials = self._study.get_trials(deepcopy=False)
        if not n_started:
            warn(f"{self._given.sampler} has no setting left, so optimize started no trial.")
        elif not self.front and any(violation(constraints_of(t)) for t in trials):
            advice = f" Set {sorted(self.late)} before the first score, if you can."
            warn(
                "No trial has met its constraints. Raise the budget, or narrow the ranges."
                + (advice if self.late else "")
            )
        elif not has_score:
            warn(
                "No trial had a finite score within its constraints, so this call of optimize "
                "added no result. The 'rising_select' logger has the cause for each that failed."
            )
        elif self.awaits_constraints:
            warn(
                "No trial got as far as set_constraint, so the best trial may violate it. Set "
                "constraints before the first score, or raise the budget."
            )
        elif self._has_stand_in:
            warn(
                "The budget ended before any objective returned, so the best trial has its best "
                "reported score as its value. Raise the budget, or give max_steps."
            )
        elif (self.late or self._scales_differ) and self.front:
            self._warn_of_best(self._study.best_trials)
        self.guide.warn_if_unlearnt()

    def _warn_of_best(self, best_trials: Sequence[FrozenTrial]) -> None:
        for best in best_trials:
            if self._scales_differ and UNRETURNED in best.system_attrs:
                return warn(
                    f"The best trial, number {best.number}, was stopped before it returned, so its "
                    "value is its best report, and other trials returned another metric. Report "
                    "the metric that is returned, or let every trial end within max_steps."
                )
            missing = sorted(self.late.difference(constraints_of(best)))
            if missing and STOPPED in best.system_attrs:
                return warn(
                    f"The best trial, number {best.number}, ended before it set the constraints "
                    f"{missing}, so it may violate them. Set them before the first score."
                )
        return None

    def _tell(self, number: int, ending: Ending) -> FrozenTrial:
        trial = self._records.read(number)
        if trial.state.is_finished():
            return trial
        best = best_of(trial, self.signs)
        state = self._state_for(trial, best, ending)
        # With several objectives, what was returned need not be of the step that was judged by.
        is_moot = ending.returned and ("best_step" in trial.user_attrs or len(self.signs) > 1)
        if state == TrialState.COMPLETE and best and not is_moot:
            self._records.set_user_attr(number, "best_step", best.step)
        if ending.stopped:
            self._records.mark(number, STOPPED, True)
        values = None
        if state == TrialState.COMPLETE:
            values = ending.returned or cast(Best, best).scores
            if not ending.returned and REPORTS in trial.system_attrs:
                self._records.mark(number, UNRETURNED, True)
        if state == TrialState.PRUNED and best and len(self.signs) > 1:
            # `tell` would leave it without values.
            self.guide.after_trial(self._study, trial, state, None)
            self._records.close(number, state, best.scores)
            return self._records.read(number)
        self._note(told := self._study.tell(number, values, state, skip_if_finished=True))
        return told

    def _state_for(self, trial: FrozenTrial, best: Best | None, ending: Ending) -> TrialState:
        """That which makes the study's best trials the best feasible ones of all."""
        if ending.state == TrialState.FAIL or ending.returned:
            return ending.state
        if best is None:
            return TrialState.FAIL if ending.state == TrialState.COMPLETE else ending.state
        constraints = constraints_of(trial)
        if ending.stopped and not self.late.issubset(constraints):
            return TrialState.PRUNED
        # An open trial that is ahead may yet turn out to be infeasible. But before any
        # constraint is known, this one may be too, and Optuna would never find out.
        leads = (constraints or not ending.is_outdone) and not violation(constraints)
        leads = leads and not is_covered(signed(best.scores, self.signs), self.front)
        if REPORTS not in trial.system_attrs:
            return TrialState.COMPLETE if leads else ending.state
        # What it would return may be another metric, and the code that saves its model never ran.
        if not ending.stopped:  # by `max_steps`, or of its own accord
            return TrialState.PRUNED if self._scales_differ else ending.state
        if leads and ending.is_final and not self._has_finished:
            self._has_stand_in = True
            return TrialState.COMPLETE
        return TrialState.PRUNED

    def _close_orphans(self) -> None:
        """Close the trials of killed calls, with what they had found."""
        for trial in orphans(self._study.get_trials(deepcopy=False, states=(TrialState.RUNNING,))):
            has_value = REPORTS not in trial.system_attrs and best_of(trial, self.signs)
            if self._owner.storage_beats and not has_value:
                continue  # Optuna fails it, and tries it again if the storage says so.
            try:
                self._tell(trial.number, Ending(TrialState.COMPLETE, stopped=True))
            except (RuntimeError, ValueError):
                if not self._records.read(trial.number).state.is_finished():
                    raise  # Otherwise, another process was quicker.

    def _note(self, trial: FrozenTrial) -> None:
        self.late.update(trial.system_attrs.get(LATE, ()))
        has_ended = trial.state == TrialState.COMPLETE and STOPPED not in trial.system_attrs
        self.awaits_constraints &= not (has_ended or constraints_of(trial))
        if trial.state != TrialState.COMPLETE or violation(constraints_of(trial)):
            return
        self._has_finished |= not {STOPPED, UNRETURNED} <= trial.system_attrs.keys()
        self._scales_differ |= OFF_SCALE in trial.system_attrs
        if not is_covered(point := signed(trial.values, self.signs), self.front):
            self.front = [*(each for each in self.front if not is_covered(each, [point])), point]

    def _read_constraints(self, trial: Trial) -> dict[str, float]:
        """An open trial's constraints. Any that it lacked after an earlier step is late."""
        before, now = self._constraints.get(trial.number), constraints_of(trial)
        self._constraints[trial.number] = now
        self.awaits_constraints &= not now
        if before is not None and (added := now.keys() - before.keys() - self.late):
            self.late.update(added)
            self._records.mark(trial.number, LATE, sorted(self.late))
        return now

    def _stays_infeasible(self, number: int) -> bool:
        """Unlike a constraint that was set, the result of `constraints_func` may improve."""
        if constraints_func(sampler := self._given.sampler) is None:
            return False
        before = self._violations.get(number, float("inf"))
        now = violation(early_constraints(sampler, self._records.read(number)) or ())
        self._violations[number] = now or float("inf")
        return now >= before
