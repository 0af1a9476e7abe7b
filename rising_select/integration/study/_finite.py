"""Finite spaces: every setting once, also of a parameter that is suggested late."""

import math
from typing import Any

from optuna import Study
from optuna.distributions import CategoricalDistribution
from optuna.samplers import BruteForceSampler, GridSampler
from optuna.trial import FrozenTrial, TrialState

from rising_select._utils._isolation import overridden
from rising_select.integration._reading import is_within
from rising_select.integration.study._records import LAST_SUGGESTION, STOPPED, Records, part_of
from rising_select.integration.study._scores import count_steps
from rising_select.integration.study._stopping import StopFlag
from rising_select.integration.study._view import in_state, view_of

#: These go through a list of settings.
FINITE = (GridSampler, BruteForceSampler)


class Coverage:
    """Knows which trials count as covering a setting, and whether any setting is left."""

    def __init__(self, study: Study, records: Records) -> None:
        self._study, self._records = study, records
        #: The last step at which any trial asked for a parameter. All must get that far.
        self.depth = 1
        self._ended = view_of(study, records, self._all_ended)

    def note_suggestion(self, number: int, step: int) -> None:
        if step > 1:
            self._records.mark(number, LAST_SUGGESTION, step)

    def __call__(self, trials: list[FrozenTrial], but: int) -> list[FrozenTrial]:
        """The trials without those that ended before they had all their parameters.

        One that has them all appears as ended, or `avoid_premature_stop` would start it again.
        """
        self.depth = max((each.system_attrs.get(LAST_SUGGESTION, 1) for each in trials), default=1)
        starts = {_path(each)[:end] for each in trials for end in range(len(each.params))}
        shown = []
        for trial in trials:
            if trial.number == but or trial.state == TrialState.WAITING:
                shown.append(trial)
            elif trial.state == TrialState.RUNNING:
                is_whole = count_steps(trial) >= self.depth and not self._cut(trial, starts)
                shown.append(in_state(trial, TrialState.PRUNED) if is_whole else trial)
            elif not self._cut(trial, starts):
                shown.append(trial)
        return shown

    def is_complete(self) -> bool:
        """These samplers say so only as a trial ends, so they are shown all trials as ended."""
        trials = self._ended.get_trials(deepcopy=False)
        if not trials or any(trial.state == TrialState.WAITING for trial in trials):
            return False
        sampler = part_of(self._study.sampler, FINITE)
        if isinstance(sampler, GridSampler):
            return sampler.is_exhausted(self._ended)
        assert sampler is not None
        flag = StopFlag(self._ended)
        with overridden(self._ended, stop=flag):
            sampler.after_trial(self._ended, trials[-1], TrialState.PRUNED, None)
        return flag.raised

    def _cut(self, trial: FrozenTrial, starts: set[tuple[str, ...]]) -> bool:
        if STOPPED in trial.system_attrs and count_steps(trial) < self.depth:
            return True
        # A grid gives a trial its whole setting at once. Brute force raises at half a one.
        return _path(trial) in starts and "grid_id" not in trial.system_attrs

    def _all_ended(self, trials: list[FrozenTrial]) -> list[FrozenTrial]:
        running, ended = TrialState.RUNNING, TrialState.PRUNED
        return self([in_state(t, ended) if t.state == running else t for t in trials], but=-1)


def is_used_up(trials: list[FrozenTrial]) -> bool:
    """Whether the trials have taken every branch of the space that they show."""
    if not any(trial.params for trial in trials):
        return False
    return _is_covered(trials, ()) and all(each.state != TrialState.WAITING for each in trials)


def _is_covered(trials: list[FrozenTrial], known: tuple[str, ...]) -> bool:
    """The same for trials that agree on the `known` parameters."""
    name = next((name for each in trials for name in each.params if name not in known), None)
    if name is None:
        return True
    having = [trial for trial in trials if name in trial.params]
    latest = having[-1].distributions[name]
    if (size := _size(latest)) > len(having):
        return False
    branches: dict[float, list[FrozenTrial]] = {}
    for trial in having:
        if is_within(trial.params[name], latest):
            branches.setdefault(latest.to_internal_repr(trial.params[name]), []).append(trial)
    return len(branches) >= size and all(_is_covered(b, (*known, name)) for b in branches.values())


def _size(distribution: Any) -> float:
    if isinstance(distribution, CategoricalDistribution):
        return len(set(map(distribution.to_internal_repr, distribution.choices)))
    if distribution.step is None:
        return 1 if distribution.single() else math.inf
    return round((distribution.high - distribution.low) / distribution.step) + 1


def _path(trial: FrozenTrial) -> tuple[str, ...]:
    return tuple(map(repr, trial.params.items()))
