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
from rising_select.integration.study._closing import Closer
from rising_select.integration.study._constraints import (
    LateConstraints,
    constraints_func,
    constraints_of,
    early_constraints,
    violation,
)
from rising_select.integration.study._guide import Guide
from rising_select.integration.study._owner import Owner
from rising_select.integration.study._records import STOPPED, Records
from rising_select.integration.study._stopping import CtrlC, StopFlag


class Session:
    """Trials come from a shallow copy of the study, so that the user's keeps its sampler."""

    def __init__(self, study: Study, sign: float, pace: Pace | None) -> None:
        self.ctrl_c, self._records, self._pace = CtrlC(), Records(study), pace
        self._given, self._study = study, copy.copy(study)
        self.late = LateConstraints(self._records)
        self._study.sampler = self._guide = Guide(study, self._records, self.late, sign, pace)
        self._owner = Owner(self._records)
        self.closer = Closer(self._study, self._records, self.late, sign)
        self._stops = StopFlag(study), StopFlag(self._study)
        #: By trial, how far `constraints_func` said it was from feasible at its last step.
        self._violations: dict[int, float] = {}
        #: By open trial, its constraints after its last step.
        self._constraints: dict[int, dict[str, float]] = {}

    @contextmanager
    def opened(self) -> Iterator[None]:
        given, own = (overridden(flag.study, stop=flag) for flag in self._stops)
        with self.ctrl_c.watched(), given, own, self._owner.alive():
            self.closer.close_orphans()
            yield
            self.closer.close_orphans()  # of processes that died meanwhile
        self.ctrl_c.check()

    @property
    def is_finite(self) -> bool:
        """Whether the sampler goes through a list of settings."""
        return self._guide.coverage is not None

    @property
    def steps_to_all_parameters(self) -> int:
        """How far each trial must get for such a list to be covered."""
        return self._guide.coverage.depth if self._guide.coverage else 1

    def has_settings(self) -> bool:
        return self._guide.has_settings()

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
        self._guide.note_change()
        try:
            Trial.report(trial, step.score, number)
        except RuntimeError:
            if self._records.read(trial.number).state.is_finished():
                return False  # Another process took ours for dead, and closed it.
            raise
        if self._pace:
            self._pace.note(trial.number, step.seconds)
        constraints = self._constraints[trial.number] = constraints_of(trial)
        self.late.note(trial.number, constraints)
        return not violation(constraints) and not self._stays_infeasible(trial.number)

    def has_all_constraints(self, trial: Trial) -> bool:
        return not self.late.lacking(self._constraints.get(trial.number, {}))

    def close(
        self, trial: Trial, state: TrialState, *, stopped: bool, best_open: float
    ) -> FrozenTrial:
        self._guide.note_change()
        if self._constraints.pop(trial.number, None) is not None:
            with suppress(RuntimeError):  # Another process has closed it.
                self.late.note(trial.number, constraints_of(trial))
        self._owner.let_go(trial.number)
        return self.closer.close(trial.number, state, stopped=stopped, best_open=best_open)

    def warn_of_result(self, has_score: bool, n_started: int) -> None:
        """Say why the study's best trial is not what the user will take it for."""
        trials = self._study.get_trials(deepcopy=False)
        if not n_started:
            warn(f"{self._given.sampler} has no setting left, so optimize started no trial.")
        elif self.closer.best == -math.inf and any(violation(constraints_of(t)) for t in trials):
            advice = f" Set {sorted(self.late.names)} before the first yield, if you can."
            warn(
                "No trial has met its constraints. Raise the budget, or narrow the ranges."
                + (advice if self.late.names else "")
            )
        elif not has_score:
            warn(
                "No trial yielded a finite score within its constraints, so this call of optimize "
                "added no result. The 'rising_select' logger has the cause for each that failed."
            )
        elif self.late.names and self.closer.best > -math.inf:
            best = self._study.best_trial
            missing = sorted(self.late.lacking(constraints_of(best)))
            if missing and STOPPED in best.system_attrs:
                warn(
                    f"The best trial, number {best.number}, ended before it set the constraints "
                    f"{missing}, so it may violate them. Set them before the first yield."
                )
        self._guide.warn_if_unlearnt()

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
