"""The study's side of one call of `optimize`: asking for trials, reporting, and closing them."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager

from optuna import Study, Trial
from optuna.trial import FrozenTrial, TrialState

from rising_select._utils._warnings import warn
from rising_select.integration._closing import Closer
from rising_select.integration._guide import Guide
from rising_select.integration._objective import Step
from rising_select.integration._owner import Owner
from rising_select.integration._reading import Pace
from rising_select.integration._records import (
    Records,
    constraints_func,
    constraints_of,
    early_constraints,
    violation,
)
from rising_select.integration._stopping import CtrlC, StopFlag


class Session:
    """Trials come from a shallow copy of the study, so that the user's keeps its sampler."""

    def __init__(self, study: Study, sign: float, pace: Pace | None) -> None:
        self.ctrl_c, self._records, self._pace = CtrlC(), Records(study), pace
        self._given, self._study = study, copy.copy(study)
        self._study.sampler = self._guide = Guide(study, self._records, sign, pace)
        self._owner = Owner(self._records)
        self.closer = Closer(self._study, self._records, sign)
        self._stops = StopFlag(study), StopFlag(self._study)
        #: By trial, how far `constraints_func` said it was from feasible at its last step.
        self._violations: dict[int, float] = {}
        #: The constraints that any trial has set, and by trial those that it has.
        self._all_constraints: set[str] = set()
        self._constraints: dict[int, dict[str, float]] = {}
        self._is_covered: bool | None = None

    @contextmanager
    def opened(self) -> Iterator[None]:
        given, own = (flag.installed() for flag in self._stops)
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
        if self._guide.coverage and self._is_covered is None:
            self._is_covered = self._guide.coverage.is_complete()
        return not (self._is_covered or self._guide.stop.raised)

    def stop_requested(self) -> bool:
        self.ctrl_c.check()
        return any(flag.raised for flag in self._stops)

    def ask(self) -> Trial:
        trial, self._is_covered = self._study.ask(), None
        self._owner.claim(trial.number)
        return trial

    def report(self, trial: Trial, number: int, step: Step) -> bool:
        """Record a trial's step with this number, and say whether the trial can still win."""
        self._is_covered = None
        try:
            trial.report(step.score, number)
        except RuntimeError:
            if self._records.read(trial.number).state.is_finished():
                return False  # Another process took ours for dead, and closed it.
            raise
        if self._pace:
            self._pace.note(trial.number, step.seconds)
        constraints = self._constraints[trial.number] = constraints_of(trial)
        self._all_constraints.update(constraints)
        return not violation(constraints) and not self._stays_infeasible(trial.number)

    def has_all_constraints(self, trial: Trial) -> bool | None:
        """Whether it has set each constraint that others have; None while no trial has any."""
        if not self._all_constraints:
            return None
        return self._constraints.get(trial.number, {}).keys() == self._all_constraints

    def close(
        self, trial: Trial, state: TrialState, *, stopped: bool, best_open: float
    ) -> FrozenTrial:
        self._is_covered = None
        self._owner.let_go(trial.number)
        return self.closer.close(trial.number, state, stopped=stopped, best_open=best_open)

    def warn_of_result(self, has_score: bool, n_started: int) -> None:
        """Say why the study's best trial is not what the user will take it for."""
        trials = self._study.get_trials(deepcopy=False)
        names = {name for trial in trials for name in constraints_of(trial)}
        if not n_started:
            warn(f"{self._given.sampler} has no setting left, so optimize started no trial.")
        elif self.closer.best == -math.inf and any(violation(constraints_of(t)) for t in trials):
            warn("No trial has met its constraints. Raise the budget, or narrow the ranges.")
        elif not has_score:
            warn(
                "No trial yielded a finite score within its constraints, so this call of optimize "
                "added no result. The 'rising_select' logger has the cause for each that failed."
            )
        elif names and self.closer.best > -math.inf:
            best = self._study.best_trial
            if missing := sorted(names - constraints_of(best).keys()):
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
