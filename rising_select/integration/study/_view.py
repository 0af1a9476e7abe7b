"""The study as Optuna's own samplers are shown it, so that they learn from every trial.

They learn from complete trials, and TPE even takes a running one for a bad one. So a paused or
pruned trial appears as complete, with its best score so far. The storage is not changed.
"""

import copy
from collections.abc import Callable, Container
from typing import Any

from optuna import Study
from optuna.trial import FrozenTrial, TrialState

from rising_select.integration.study._constraints import (
    constraints_func,
    constraints_of,
    early_constraints,
)
from rising_select.integration.study._records import CONSTRAINTS, LATE, OWNER, Records, best_report

Show = Callable[[list[FrozenTrial]], list[FrozenTrial]]


class _ShownStorage:
    """A storage whose list of trials goes through `show`."""

    def __init__(self, storage: Any, show: Show) -> None:
        self._storage, self._show = storage, show

    def __getattr__(self, name: str) -> Any:
        return getattr(self._storage, name)

    def get_all_trials(
        self, study_id: int, deepcopy: bool = True, states: Container[TrialState] | None = None
    ) -> list[FrozenTrial]:
        trials = self._show(self._storage.get_all_trials(study_id, deepcopy=False))
        trials = [trial for trial in trials if states is None or trial.state in states]
        return copy.deepcopy(trials) if deepcopy else trials


def view_of(study: Study, records: Records, show: Show) -> Study:
    storage: Any = _ShownStorage(records.storage, show)
    return Study(study.study_name, storage, study.sampler, study.pruner)


class AsComplete:
    """Shows each trial of `optimize` that has a score as complete."""

    def __init__(self, study: Study, late: set[str], sign: float) -> None:
        """`late` is the session's own set of late constraints, and grows with the study."""
        self._study, self._late, self._sign = study, late, sign
        self._closed: dict[int, FrozenTrial] = {}

    def __call__(self, trials: list[FrozenTrial], but: int) -> list[FrozenTrial]:
        shown = [
            trial if trial.number == but else self._closed.get(trial.number) or self._show(trial)
            for trial in trials
        ]
        if not self._late:
            return shown
        # One that has not set its constraints would pass for feasible. Samplers skip failures.
        return [in_state(each, TrialState.FAIL) if self._lacks(each) else each for each in shown]

    def _lacks(self, trial: FrozenTrial) -> bool:
        is_complete = trial.state == TrialState.COMPLETE
        return is_complete and not self._late.issubset(constraints_of(trial))

    def _show(self, trial: FrozenTrial) -> FrozenTrial:
        shown, is_open = trial, trial.state == TrialState.RUNNING
        is_ours = OWNER in trial.system_attrs and (is_open or trial.state == TrialState.PRUNED)
        if is_ours and (best := best_report(trial.intermediate_values, self._sign)):
            shown = in_state(trial, TrialState.COMPLETE)
            shown.value = best[1]
            if is_open and constraints_func(self._study.sampler):
                if (values := early_constraints(self._study.sampler, shown)) is None:
                    return in_state(trial, TrialState.FAIL)
                shown.system_attrs = {**trial.system_attrs, CONSTRAINTS: values}
        self._late.update(trial.system_attrs.get(LATE, ()))
        if trial.state.is_finished():
            self._closed[trial.number] = shown
        return shown


def in_state(trial: FrozenTrial, state: TrialState) -> FrozenTrial:
    shown = copy.copy(trial)
    shown.state = state
    return shown
