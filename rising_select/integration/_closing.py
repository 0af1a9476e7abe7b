"""How a trial ends in the study."""

import math

from optuna import Study
from optuna.trial import FrozenTrial, TrialState

from rising_select.integration._owner import orphans
from rising_select.integration._records import (
    STOPPED,
    Records,
    best_report,
    constraints_of,
    violation,
)


class Closer:
    """Tells the study about trials, so that its best trial is the best feasible one of all."""

    def __init__(self, study: Study, records: Records, sign: float) -> None:
        self._study, self._records, self._sign = study, records, sign
        #: The best signed value of a complete trial that meets its constraints.
        self.best = -math.inf
        self._constraint_names: set[str] = set()
        for trial in study.get_trials(deepcopy=False, states=(TrialState.COMPLETE,)):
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
            # An open trial that is ahead may yet turn out to be infeasible.
            if (
                score > self.best
                and (score >= best_open or constraints)
                and not violation(constraints)
            ):
                state = TrialState.COMPLETE
            # Optuna takes a trial that never came to set its constraints for a feasible one.
            if stopped and self._constraint_names - constraints.keys():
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
        constraints = constraints_of(trial)
        # Numbered ones come from `constraints_func`, which every trial gets as it closes.
        self._constraint_names.update(name for name in constraints if not name.isdigit())
        if trial.state == TrialState.COMPLETE and not violation(constraints):
            assert trial.value is not None
            self.best = max(self.best, self._sign * trial.value)
