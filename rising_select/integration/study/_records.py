"""What a study records about its trials: best scores, and our own marks."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

from optuna import Study
from optuna.samplers import BaseSampler
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState

# Keys of a trial's system attributes. They are a stored format.
#: {"lock": the path of its process's lock file, "seen": when that last showed life}
OWNER = "rising_select:owner"
#: True if it was stopped while it could still train.
STOPPED = "rising_select:stopped"
#: The last step at which it asked for a parameter, unless that is the first.
LAST_SUGGESTION = "rising_select:last_suggestion"
#: The names of constraints that are set after the first step.
LATE = "rising_select:late_constraints"
#: True if it reports its scores, so that its value is the one that it returns.
REPORTS = "rising_select:reports"
#: True if it reports and was complete before it returned, so that its value is its best report.
UNRETURNED = "rising_select:unreturned"
#: True if it returned a value that it had not reported, and so probably another metric.
OFF_SCALE = "rising_select:off_scale"
#: With several objectives: {"step": the one that it is judged by, "scores": its, "steps": in all}
BEST = "rising_select:best"
#: Where Optuna keeps the result of a sampler's `constraints_func`.
CONSTRAINTS = "constraints"


class Records:
    """Reads and marks single trials by their number, through the storage's public methods."""

    def __init__(self, study: Study) -> None:
        self.storage = next(each for each in vars(study).values() if _is_storage(each))
        self.study_id = self.storage.get_study_id_from_name(study.study_name)
        self.id_of = cache(
            partial(self.storage.get_trial_id_from_study_id_trial_number, self.study_id)
        )

    def read(self, number: int) -> FrozenTrial:
        return self.storage.get_trial(self.id_of(number))

    def mark(self, number: int, key: str, value: Any) -> None:
        self.storage.set_trial_system_attr(self.id_of(number), key, value)

    def set_user_attr(self, number: int, key: str, value: Any) -> None:
        self.storage.set_trial_user_attr(self.id_of(number), key, value)

    def close(self, number: int, state: TrialState, values: Sequence[float]) -> None:
        self.storage.set_trial_state_values(self.id_of(number), state, list(values))

    def record_heartbeat(self, number: int) -> None:
        self.storage.record_heartbeat(self.id_of(number))


def _is_storage(value: Any) -> bool:
    return isinstance(value, BaseStorage) or hasattr(value, "get_all_trials")


def parts_of(sampler: BaseSampler) -> Iterator[BaseSampler]:
    """A sampler and those that it holds, as `PartialFixedSampler` does."""
    yield sampler
    for value in vars(sampler).values():
        if isinstance(value, BaseSampler):
            yield from parts_of(value)


def part_of(sampler: BaseSampler, kinds: type | tuple[type, ...]) -> BaseSampler | None:
    return next((part for part in parts_of(sampler) if isinstance(part, kinds)), None)
