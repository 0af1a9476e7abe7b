"""Stands between the trials of `optimize` and the study's sampler."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from optuna import Study, samplers
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from rising_select._utils._compat import population_size
from rising_select._utils._warnings import warn
from rising_select.integration._reading import Pace
from rising_select.integration._sampler import RisingSampler
from rising_select.integration.study._finite import FINITE, Coverage, is_used_up
from rising_select.integration.study._records import Records, part_of
from rising_select.integration.study._scores import best_of, count_steps, signs_of
from rising_select.integration.study._stopping import StopFlag
from rising_select.integration.study._view import AsComplete, view_of

_GENETIC = (samplers.NSGAIISampler, samplers.NSGAIIISampler)
#: These model only the parameters that every trial has.
_JOINT = (samplers.GPSampler, samplers.CmaEsSampler, samplers.QMCSampler, *_GENETIC)


class Guide(samplers.BaseSampler):
    """Passes every call on to the study's sampler, with the view of the study that it needs."""

    def __init__(self, study: Study, records: Records, late: set[str], pace: Pace | None) -> None:
        self._study, self._records, self._signs = study, records, signs_of(study)
        self.coverage = Coverage(study, records) if part_of(study.sampler, FINITE) else None
        #: Whether the sampler ignores the scores.
        self.is_blind = type(study.sampler) in (samplers.RandomSampler, samplers.QMCSampler)
        self._is_ours = part_of(study.sampler, RisingSampler) is not None
        self._shown = self.coverage or AsComplete(
            study, late, hides=part_of(study.sampler, _GENETIC) is None
        )
        self._current, self._warned_late = -1, False
        self._view = view_of(study, records, self._show)
        #: Raised when the sampler calls `study.stop()`, to say that it has nothing new.
        self._stop = StopFlag(self._view)
        vars(self._view).update(stop=self._stop, rising_pace=pace)
        #: Whether every setting has been tried; None once that may have changed.
        self._is_covered: bool | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._study.sampler, name)

    def __reduce__(self) -> tuple[Any, ...]:
        # A study that is saved mid-run comes back with its own sampler.
        return getattr, (self._study, "sampler")

    @contextmanager
    def in_use(self) -> Iterator[None]:
        try:
            yield
        finally:
            if sampler := part_of(self._study.sampler, _GENETIC):
                self._mend_populations(sampler)

    def _mend_populations(self, sampler: Any) -> None:
        """A parent that failed later has no value, at which `study.optimize` would raise."""
        storage, study_id = self._records.storage, self._records.study_id
        trials = self._study.get_trials(deepcopy=False)
        valued = [self._records.id_of(trial.number) for trial in trials if trial.values]
        lacking = {self._records.id_of(trial.number) for trial in trials}.difference(valued)
        for key, parents in storage.get_study_system_attrs(study_id).items():
            if ":parent:" in key and lacking.intersection(parents):
                kept = [each for each in parents if each not in lacking]
                kept += [each for each in reversed(valued) if each not in kept]
                storage.set_study_system_attr(study_id, key, kept[: len(parents)])
        if hasattr(sampler, "get_population"):  # It forgets a study when it meets a shorter one.
            sampler.get_population(view_of(self._study, self._records, lambda trials: []), 0)

    def has_settings(self) -> bool:
        if self._is_covered is None and self.coverage:
            self._is_covered = self.coverage.is_complete()
        elif self._is_covered is None and isinstance(self._study.sampler, RisingSampler):
            # Only a trial of this call shows today's ranges.
            trials = self._study.get_trials(deepcopy=False)
            self._is_covered = self._current >= 0 and is_used_up(trials)
        return not (self._is_covered or self._stop.raised)

    def note_change(self) -> None:
        """A trial has taken a step, or has ended."""
        if self.coverage or self._is_covered:
            self._is_covered = None

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        self._is_covered = None
        self._study.sampler.before_trial(self._view_for(trial), trial)

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return self._study.sampler.infer_relative_search_space(self._view_for(trial), trial)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return self._study.sampler.sample_relative(self._view_for(trial), trial, search_space)

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: Any
    ) -> Any:
        sampler, step = self._study.sampler, count_steps(trial) + 1
        self._is_covered = None
        if self.coverage:
            self.coverage.note_suggestion(trial.number, step)
        elif step > 1 and not self._warned_late and (joint := part_of(sampler, _JOINT)):
            self._warned_late = True
            warn(
                f"{param_name!r} is suggested after the first score, so most trials never have it "
                f"and {joint} cannot learn it. Suggest it before the first score, or use "
                "RisingSampler or TPESampler."
            )
        view = self._view_for(trial)
        return sampler.sample_independent(view, trial, param_name, param_distribution)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if self.coverage:  # It would only say that the space is covered, and too early.
            return
        if state == TrialState.PRUNED and (best := best_of(trial, self._signs)):
            state, values = TrialState.COMPLETE, list(best.scores)
        self._study.sampler.after_trial(self._view_for(trial), trial, state, values)

    def warn_if_unlearnt(self) -> None:
        size = population_size(sampler := part_of(self._study.sampler, _GENETIC))
        if size and (count := len(self._study.get_trials(deepcopy=False))) <= size:
            warn(
                f"{sampler} draws its first {size} trials at random, and the study has only "
                f"{count}. Lower its population_size, raise the budget, or use RisingSampler."
            )

    def _show(self, trials: list[FrozenTrial]) -> list[FrozenTrial]:
        return trials if self._is_ours else self._shown(trials, self._current)

    def _view_for(self, trial: FrozenTrial) -> Study:
        if trial.number != self._current:  # A copy of a study has not cached its trials.
            self._current, self._view = trial.number, copy.copy(self._view)
        return self._view
