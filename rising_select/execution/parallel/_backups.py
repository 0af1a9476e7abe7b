"""Copies of the models that may be returned, so that a deadline does not wait for a busy worker."""

import math
from dataclasses import dataclass
from typing import Any

from rising_select._record import UnitEvent
from rising_select.execution._job import Job, Saved

#: A model is copied again once it has trained for this many times what its last copy took.
_WORK_PER_COPY = 10
#: The copies of candidates other than the leader hold about this much at most.
MOST_BYTES = 2**28


@dataclass
class _Standing:
    best_score: float = -math.inf
    best_unit: int | None = None
    done: int = 0
    #: Seconds of training: in all, up to the best unit, and up to the latest copy.
    trained: float = 0.0
    trained_at_best: float = 0.0
    trained_at_copy: float = 0.0
    copying_seconds: float = 0.0


class Backups:
    """Says which candidates are due for a copy, and what rebuilding one elsewhere would take."""

    def __init__(self, cheap_seconds: float, *, keeps_all: bool) -> None:
        """A replay of up to `cheap_seconds` needs no copy."""
        self.due: set[int] = set()
        self.states: dict[int, Saved] = {}
        #: The best unit and its model, of those whose training cannot be pickled.
        self._models: dict[int, tuple[int | None, Any, int]] = {}
        self._cheap, self._keeps_all = cheap_seconds, keeps_all
        self._standings: dict[int, _Standing] = {}
        self._top = -math.inf

    def note_unit(self, job: Job, event: UnitEvent) -> None:
        index = job.candidate
        # A resumed candidate's earlier units count as much as this one.
        own = self._standings.setdefault(index, _Standing(trained=job.done * event.seconds))
        own.done, own.trained = event.unit, own.trained + event.seconds
        if not event.score > max(job.to_beat, -math.inf if self._keeps_all else self._top):
            if job.best_unit is None or own.best_unit is not None:
                return
            own.best_score, own.best_unit = job.to_beat, job.best_unit  # it led before the resume
        else:
            own.best_score, own.best_unit = event.score, event.unit
        own.trained_at_best, self._top = own.trained, max(self._top, own.best_score)
        # A model that cannot train on is outdated by each better unit. Only the leader's keeps up.
        leads = own.best_score == self._top
        at_risk = self.replay_seconds(index) if leads else own.trained - own.trained_at_copy
        is_dear = at_risk > max(self._cheap, _WORK_PER_COPY * own.copying_seconds)
        if is_dear and (leads or self._n_bytes() < MOST_BYTES):
            self.due.add(index)

    def keep_state(self, candidate: int, saved: Saved, seconds: float) -> None:
        self.states[candidate] = saved
        self._note_copy(candidate, seconds)

    def keep_model(self, job: Job, model: Any, n_bytes: int, seconds: float) -> None:
        self._models[job.candidate] = job.best_unit, model, n_bytes
        self._note_copy(job.candidate, seconds)

    def give_up(self, candidate: int) -> None:
        """It cannot be copied in any way."""
        self._standings[candidate].copying_seconds = math.inf

    def release_below(self, score: float) -> None:
        """Let go of those that can no longer win."""
        for held in () if self._keeps_all else (self.states, self._models):
            for index in [each for each in held if self._standings[each].best_score < score]:
                del held[index]
                self._standings[index].trained_at_copy = 0.0

    def job(self, candidate: int) -> Job:
        own = self._standings[candidate]
        return Job(candidate, own.done, own.best_unit, own.best_score)

    def model(self, job: Job) -> Any:
        """The candidate as it was at the job's best unit, if that is at hand."""
        unit, model, _ = self._models.get(job.candidate, (None, None, 0))
        return model if unit == job.best_unit else None

    def replay_seconds(self, candidate: int, *, to_best: bool = False) -> float:
        own = self._standings.get(candidate, _Standing())
        since = own.trained_at_copy if candidate in self.states else 0.0
        return max((own.trained_at_best if to_best else own.trained) - since, 0.0)

    def _note_copy(self, candidate: int, seconds: float) -> None:
        own = self._standings[candidate]
        own.trained_at_copy, own.copying_seconds = own.trained, seconds

    def _n_bytes(self) -> int:
        states = sum(len(saved.blob) for saved in self.states.values())
        return states + sum(size for *_, size in self._models.values())
