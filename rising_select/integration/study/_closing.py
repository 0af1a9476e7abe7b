"""How a trial ends in the study."""

import math

from optuna import Study
from optuna.trial import FrozenTrial, TrialState

from rising_select.integration.study._constraints import LateConstraints, constraints_of, violation
from rising_select.integration.study._owner import orphans
from rising_select.integration.study._records import STOPPED, Records, best_report


class Closer:
    """Tells the study about trials, so that its best trial is the best feasible one of all."""

    def __init__(self, study: Study, records: Records, late: LateConstraints, sign: float) -> None:
        self._study, self._records, self._late, self._sign = study, records, late, sign
        #: The best signed value of a complete trial that meets its constraints.
        self.best = -math.inf
        for trial in study.get_trials(deepcopy=False):
            self._note(trial)

    def close(
        self, number: int, state: TrialState, *, stopped: bool, best_open: float = -math.inf
    ) -> FrozenTrial:
        """Close a trial in this state, or in the one that its scores and constraints call for.

        `best_open` is the best signed score of the trials that are still to be closed.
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
            if stopped and self._late.lacking(constraints):
                state = TrialState.PRUNED
            if state == TrialState.COMPLETE:
                value = best[1]
                self._records.set_user_attr(number, "best_step", best[0])
        if stopped:
            self._records.mark(number, STOPPED, True)
        self._note(told := self._study.tell(number, value, state, skip_if_finished=True))
        return told

    def close_orphans(self) -> None:
        """Close the trials of killed calls, with what they had found."""
        for trial in orphans(self._study.get_trials(deepcopy=False, states=(TrialState.RUNNING,))):
            try:
                self.close(trial.number, TrialState.COMPLETE, stopped=True)
            except (RuntimeError, ValueError):
                if not self._records.read(trial.number).state.is_finished():
                    raise  # Otherwise, another process was quicker.

    def _note(self, trial: FrozenTrial) -> None:
        self._late.read(trial)
        if trial.state == TrialState.COMPLETE and not violation(constraints_of(trial)):
            assert trial.value is not None
            self.best = max(self.best, self._sign * trial.value)
