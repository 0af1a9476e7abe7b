"""The study as Optuna's own samplers are shown it, so that they learn from every trial.

They learn from complete trials, and TPE even takes a running one for a bad one. So a paused or
pruned trial appears as complete, with its best score so far. The storage is not changed.
"""

import copy
from collections.abc import Callable, Container
from typing import Any

import numpy as np
from optuna import Study
from optuna.trial import FrozenTrial, TrialState

from rising_select.integration.study._constraints import (
    constraints_func,
    constraints_of,
    early_constraints,
)
from rising_select.integration.study._records import CONSTRAINTS, LATE, OWNER, Records
from rising_select.integration.study._scores import Best, Values, best_of, signs_of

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

    def __init__(self, study: Study, late: set[str], *, hides: bool) -> None:
        """`late` is the session's own set of late constraints, and grows with the study.

        A trial that should not count appears as failed if `hides`, and else as the worst. A
        genetic sampler remembers its population, and breaks if one of those loses its value.
        """
        self._study, self._late, self._hides = study, late, hides
        self._signs = signs_of(study)
        self._values = Values(self._signs)
        self._closed: dict[int, Best | None] = {}
        #: The closed trials as they are shown, while `_basis` holds. A sampler asks several times.
        self._shown: dict[int, FrozenTrial] = {}
        self._basis: tuple[list[float], int] = [], 0

    def __call__(self, trials: list[FrozenTrial], but: int) -> list[FrozenTrial]:
        unread = [trial for trial in trials if trial.number not in self._closed]
        self._values.learn(unread)
        self._late.update(name for trial in unread for name in trial.system_attrs.get(LATE, ()))
        if (basis := (self._values.offsets, len(self._late))) != self._basis:
            self._shown, self._basis = {}, basis
        shown = [
            trial if trial.number == but else self._shown.get(trial.number) or self._keep(trial)
            for trial in trials
        ]
        if self._hides:
            return shown
        values = [trial.values for trial in shown if trial.values] or [self._signs]
        worst = (np.min(np.multiply(values, self._signs), axis=0) * self._signs).tolist()
        return [_complete(each, worst) if self._is_hidden(each) else each for each in shown]

    def _is_hidden(self, trial: FrozenTrial) -> bool:
        return trial.state == TrialState.FAIL and self._best(trial) is not None

    def _best(self, trial: FrozenTrial) -> Best | None:
        if trial.number in self._closed:
            return self._closed[trial.number]
        return best_of(trial, self._signs) if OWNER in trial.system_attrs else None

    def _keep(self, trial: FrozenTrial) -> FrozenTrial:
        shown = self._show(trial)
        if trial.number in self._closed:
            self._shown[trial.number] = shown
        return shown

    def _show(self, trial: FrozenTrial) -> FrozenTrial:
        best, is_open = self._best(trial), trial.state == TrialState.RUNNING
        if trial.state.is_finished():
            self._closed[trial.number] = best
        if best and (is_open or trial.state == TrialState.PRUNED):
            trial = _complete(trial, self._values.of(trial, best))
            if is_open and constraints_func(self._study.sampler):
                if (values := early_constraints(self._study.sampler, trial)) is None:
                    return in_state(trial, TrialState.FAIL)
                trial.system_attrs = {**trial.system_attrs, CONSTRAINTS: values}
        # One that has not set its constraints would pass for feasible.
        lacks = self._late and not self._late.issubset(constraints_of(trial))
        if best and lacks and trial.state == TrialState.COMPLETE:
            return in_state(trial, TrialState.FAIL)
        return trial


def _complete(trial: FrozenTrial, values: list[float]) -> FrozenTrial:
    shown = in_state(trial, TrialState.COMPLETE)
    shown.values = values
    return shown


def in_state(trial: FrozenTrial, state: TrialState) -> FrozenTrial:
    shown = copy.copy(trial)
    shown.state = state
    return shown
