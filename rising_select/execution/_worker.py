"""The candidates that live in one thread or process, and all that is done to them there."""

import copy
import math
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sklearn.exceptions import NotFittedError

from rising_select._record import UnitEvent
from rising_select._utils._text import describe
from rising_select._utils._warnings import warn
from rising_select.execution._holding import Holding
from rising_select.execution._job import Job, Saved
from rising_select.training._candidate import Candidate
from rising_select.training._candidate_trainer import Trainer
from rising_select.training._folds import Folds
from rising_select.training._workload import Keep, Workload
from rising_select.validation._store import Predictions


class Worker:
    """Trains the candidates that it is sent, and rebuilds any whose model it does not hold."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self._keeps_all = workload.keep.every_candidate
        self._folds = Folds(workload)
        self._candidates: dict[int, Candidate] = {}
        self._trainers = Holding(self._folds)
        #: Those that hold a snapshot, and those that will train no more.
        self._leading: set[int] = set()
        self._retired: set[int] = set()
        #: The leader as it was before its latest unit, which the race may yet drop.
        self._leader: Trainer | None = None
        #: By its number, the latest split of `curve_on_fold`, whose bins the leaders share.
        self._other_fold: dict[int, Folds] = {}

    def admit(self, candidate: Candidate) -> None:
        """Take in a candidate, which comes with its first job here."""
        self._candidates[candidate.index] = candidate

    def step(self, job: Job, saved: Saved | None = None) -> UnitEvent:
        """Train one unit and score it."""
        if not self._keeps_all:
            self._free_below(job.to_beat)
        index, candidate = job.candidate, self._candidates[job.candidate]
        began = time.perf_counter()
        self._retired.add(index)  # unless all goes well
        self._leading.add(index)
        try:
            trainer = self._bring_up(job, saved)
            began = time.perf_counter()  # catching up says nothing of what a unit costs
            if job.best_unit is not None:
                self._leader = copy.copy(trainer)
            event = trainer.step(job.to_beat)
            if not math.isfinite(event.score):
                raise ValueError(f"the validation score is {event.score}")
        except Exception as error:
            if self.workload.raise_errors:
                raise
            return failed(candidate, job, error, time.perf_counter() - began)
        if self._keeps_all:  # Any may be asked for, so all stay while there is room.
            self._trainers.make_room(trainer, keep=set(), last=job.wanted)
        elif event.unit < candidate.max_units and not event.converged and not event._too_slow:
            self._retired.discard(index)
            self._trainers.make_room(trainer, keep=self._leading)
        return event

    def dump(self, candidate: int, leaving: bool = False) -> Saved | None:
        """Pickle a candidate's training, or return None if it can only be replayed."""
        began, trainer = time.perf_counter(), self._trainers.get(candidate)
        if trainer is None or (blob := trainer.dump()) is None:
            return None
        if leaving:
            self._evict(candidate)
        score = -math.inf if trainer.best is None else trainer.best.score
        return Saved(trainer.n_units, _kept(trainer), score, blob, time.perf_counter() - began)

    def best_models(self, job: Job, saved: Saved | None = None) -> list[Any]:
        """The candidate as it was at its best unit, on each fold that is kept."""
        return self._at_best(job, saved).best_models()

    def predict(self, job: Job, saved: Saved | None = None) -> Predictions | None:
        """Its validation predictions at its best unit, which a replay may have to reach."""
        assert job.best_unit is not None
        trainer = self._bring_up(replace(job, done=job.best_unit), saved)
        predictions = trainer.predict()
        self._trainers.make_room(trainer, keep=set())
        return predictions

    def refit(self, job: Job, saved: Saved | None = None) -> tuple[Any, float]:
        """The leader trained on all rows as far as its best unit, and the seconds that took."""
        assert job.best_unit is not None
        began, candidate = time.perf_counter(), self._candidates[job.candidate]
        self._other_fold = {}
        if not self._keeps_all:
            self._trainers.keep_only(job.candidate)
        trainer = self._at_best(job, saved) if candidate.continues else self._fresh(job)
        return trainer.refit(job.best_unit), time.perf_counter() - began

    def curve_on_fold(self, job: Job, saved: Saved | None = None) -> list[float]:
        """Its scores after each of `job.done` units, trained afresh on another split."""
        assert job.fold is not None
        number, split = job.fold
        if number not in self._other_fold:
            workload = replace(self.workload, splits=[split], train_score_params=None, keep=Keep())
            self._other_fold = {number: Folds(workload)}
        trainer = Trainer(self._other_fold[number], self._candidates[job.candidate])
        curve: list[float] = []
        while len(curve) < job.done:
            event = trainer.step(math.inf)
            if not math.isfinite(event.score):
                raise ValueError(f"the validation score of {event.name!r} is {event.score}")
            curve += [event.score] * (job.done - len(curve) if event.converged else 1)
        return curve

    def close(self) -> None:
        self._leader, self._other_fold = None, {}
        self._trainers.keep_only(None)

    def _fresh(self, job: Job) -> Trainer:
        return Trainer(self._folds, self._candidates[job.candidate])

    def _at_best(self, job: Job, saved: Saved | None) -> Trainer:
        assert job.best_unit is not None
        for held in (self._trainers.get(job.candidate), self._leader):
            if held and (held.candidate.index, _kept(held)) == (job.candidate, job.best_unit):
                return held
        holds_best = saved is not None and saved.best_unit == job.best_unit
        done = saved.done if saved is not None and holds_best else job.best_unit
        return self._bring_up(replace(job, done=done), saved)

    def _bring_up(self, job: Job, saved: Saved | None) -> Trainer:
        """The candidate after `job.done` units: as held, or from `saved`, or from nothing."""
        held = self._trainers.get(job.candidate)
        is_current = held is not None and not held.is_torn and held.n_units == job.done
        if held is not None and is_current and _leads_to(job, held.n_units, _kept(held)):
            return held
        trainer = self._reload(job) or self._load(job, saved) or self._fresh(job)
        self._trainers.put(trainer)
        trainer.replay(job.done, job.best_unit, job.to_beat)
        return trainer

    def _reload(self, job: Job) -> Trainer | None:
        """The trainer that this worker set aside, unless it has to be replayed after all."""
        if (blob := self._trainers.disk.pop(job.candidate)) is None:
            return None
        with suppress(Exception):
            trainer = Trainer.load(self._folds, self._candidates[job.candidate], blob)
            if trainer and _leads_to(job, trainer.n_units, _kept(trainer)):
                return trainer
        return None

    def _load(self, job: Job, saved: Saved | None) -> Trainer | None:
        if saved is None or not _leads_to(job, saved.done, saved.best_unit):
            return None
        candidate = self._candidates[job.candidate]
        try:
            return Trainer.load(self._folds, candidate, saved.blob)
        except Exception as error:
            warn(
                f"The stored model of {candidate.name!r} cannot be loaded ({describe(error)}), so "
                "it is trained again up to where it was. That costs time, but no units."
            )
            return None

    def _free_below(self, score: float) -> None:
        """Let go of the models that can no longer be returned."""
        if not _reaches(self._leader, score):
            self._leader = None
        for index in list(self._leading):
            if not _reaches(trainer := self._trainers.get(index), score):
                self._leading.remove(index)
                if trainer is not None:
                    trainer.best = None
        for index in self._retired - self._leading:
            self._evict(index)

    def _evict(self, candidate: int) -> None:
        self._retired.discard(candidate)
        self._trainers.drop(candidate)


def failed(candidate: Candidate, job: Job, error: Exception, seconds: float) -> UnitEvent:
    cause = describe(error)
    if isinstance(error, NotFittedError):
        cause += (
            " Each candidate is a fresh clone, so wrap a model inside it that must stay fitted in "
            "sklearn.frozen.FrozenEstimator."
        )
    return UnitEvent(
        candidate=candidate.index,
        name=candidate.name,
        unit=job.done + 1,
        score=math.nan,
        seconds=seconds,
        error=cause,
    )


def _kept(trainer: Trainer) -> int | None:
    return None if trainer.best is None else trainer.best.unit


def _reaches(trainer: Trainer | None, score: float) -> bool:
    return trainer is not None and trainer.best is not None and trainer.best.score >= score


def _leads_to(job: Job, done: int, kept: int | None) -> bool:
    """Whether more units take a training to where `job` stands, its best model included."""
    return done <= job.done and (job.best_unit in (None, kept) or (job.best_unit or 0) > done)
