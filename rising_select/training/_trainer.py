"""One candidate on all folds: what a worker drives."""

import copy
import math
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import methodcaller
from typing import Any, NamedTuple, Self

import numpy as np

from rising_select._record import Responding, UnitEvent
from rising_select._utils._isolation import guarded, overridden
from rising_select._utils._pipeline import trained_step
from rising_select.training._candidate import Candidate
from rising_select.training._fold_trainer import FoldTrainer
from rising_select.training._folds import Folds
from rising_select.training._noise import Answer
from rising_select.training._preprocessing import put_together
from rising_select.training._refit import retrain, train_on
from rising_select.training._scoring import Judge
from rising_select.training._threshold import best_threshold


class Snapshot(NamedTuple):
    """The last step of the first fold, as it was after a unit that led the race."""

    unit: int
    score: float
    restore: Callable[[], Any]
    #: For an ensemble: its predictions for the validation rows of all folds.
    response: np.ndarray | None = None


class Trainer:
    """Trains and scores one candidate a unit at a time, and keeps its best model while it leads."""

    def __init__(self, folds: Folds, candidate: Candidate) -> None:
        self.folds, self.candidate = folds, candidate
        self.n_units = 0
        #: It is replaced and never changed, so a shallow copy of a trainer keeps it.
        self.snapshot: Snapshot | None = None
        #: True once a unit was cut short, which leaves the live model half trained.
        self.is_torn = False
        self._by_fold: list[FoldTrainer] = []
        #: Since it was built or loaded. The race knows whether a unit is really its best.
        self._best_score = -math.inf

    def step(self, to_beat: float) -> UnitEvent:
        """Train and score one more unit, and keep the model if it scores above `to_beat`."""
        began, candidate, workload = time.perf_counter(), self.candidate, self.folds.workload
        record: Callable[..., UnitEvent] = UnitEvent
        with self._training():
            by_fold = self._advance()
            threshold = self._threshold()
            scored = [each.score(threshold) for each in by_fold]
            scores = {name: tuple(each[name] for each in scored) for name in scored[0]}
            score = sum(scores[workload.metric]) / len(by_fold)
            response = self._keep(score).response if to_beat < score < math.inf else None
            if response is not None or self._best_score < score < math.inf:
                self._best_score = score
                answer, costs = self._answer(), self._costs()
                record = partial(Responding, response=response, answer=answer, _costs=costs)
            self.n_units += 1
        prefix = trained_step(candidate.estimator).setting_prefix
        sizes = [each.learner.trained_size() for each in by_fold]
        finished = self.n_units >= candidate.full_units
        return record(
            candidate=candidate.index,
            name=candidate.name,
            unit=self.n_units,
            score=score,
            seconds=time.perf_counter() - began,
            scores=scores,
            size={prefix + name: max(size.get(name, 0) for size in sizes) for name in sizes[0]},
            converged=not finished and all(each.learner.converged for each in by_fold),
            next_seconds=None if finished else float(sum(f.next_seconds() for f in by_fold)),
            refit_seconds=sum(each.refit_seconds() for each in by_fold) * workload.row_ratio,
            threshold=threshold,
        )

    def replay(self, n_units: int, best_unit: int | None, best_score: float = math.inf) -> None:
        """Train up to `n_units` without scoring, and keep the model of `best_unit`."""
        while self.n_units < n_units:
            with self._training():
                self._advance()
                if self.n_units + 1 == best_unit:
                    self._keep(best_score)
                self.n_units += 1

    def best_model(self) -> Any:
        """The user's kind of estimator, fitted on the first fold, as it was when last kept."""
        last = self._restore()
        transformers = copy.deepcopy(self._by_fold[0].fold.prepared.transformers)
        return put_together(self.candidate.estimator, transformers, last)

    def refit(self, n_units: int) -> Any:
        """The candidate trained on all rows, as far as its unit `n_units`."""
        folds, candidate = self.folds, self.candidate
        if candidate.continues and (self.snapshot is None or self.snapshot.unit != n_units):
            fresh = Trainer(folds, candidate)
            fresh.replay(n_units, n_units)
            return fresh.refit(n_units)
        with guarded(), folds.randomness(candidate):
            if not candidate.continues:
                return retrain(folds, candidate, n_units)
            return train_on(folds, candidate, n_units, self._restore(), self._by_fold[0].fold)

    def n_bytes(self) -> int:
        response = getattr(self.snapshot, "response", None)
        held = 0 if response is None else response.nbytes
        return held + sum(each.n_bytes(self.n_units) for each in self._by_fold)

    def seconds(self) -> float:
        """What a replay would take."""
        return sum(each.training_seconds for each in self._by_fold)

    def shared_keys(self) -> set[Hashable]:
        """What it uses of the things that candidates build from the data, such as bins."""
        return {key for each in self._by_fold for key in each.fold.used}

    def dump(self) -> bytes | None:
        """The state without the data, or None if only a replay can bring it back."""
        if self.is_torn or not all(each.learner.resumable for each in self._by_fold):
            return None
        with ExitStack() as stack:
            for each in self._by_fold:
                stack.enter_context(overridden(each.learner, fold=None))
            try:
                state = self.n_units, self._by_fold, self.snapshot
                return self.folds.workload.references.dumps(state)
            except Exception:  # A model may hold what cannot be pickled, such as a lock.
                return None

    @classmethod
    def load(cls, folds: Folds, candidate: Candidate, blob: bytes) -> Self:
        trainer = cls(folds, candidate)
        trainer.n_units, trainer._by_fold, trainer.snapshot = folds.workload.references.loads(blob)
        with guarded():
            for each in trainer._by_fold:
                each.attach(folds, candidate)
        return trainer

    @contextmanager
    def _training(self) -> Iterator[None]:
        if self.is_torn:
            raise RuntimeError("This candidate was cut short; replay it to go on.")
        self.is_torn = True
        try:
            with guarded():
                yield
        finally:
            for each in self._by_fold:
                each.dismiss_judge()
        self.is_torn = False

    def _advance(self) -> list[FoldTrainer]:
        if not self._by_fold:
            splits = range(max(len(self.folds.workload.splits), 1))
            self._by_fold = [FoldTrainer(self.folds, self.candidate, split) for split in splits]
        for each in self._by_fold:
            each.step()
        self._by_fold[0].measure(self.n_units + 1)
        return self._by_fold

    def _answer(self) -> Answer | None:
        name, halves = self.folds.workload.scorer_name, self.folds.halves
        parts: list[Any] = [each.answer(name, halves.classes) for each in self._by_fold]
        if any(part is None for part in parts):
            return None
        return Answer(parts[0][0], np.concatenate([values for _, values in parts])[halves.sampled])

    def _costs(self) -> dict[str, Any]:
        by_fold, first = self._by_fold, self._by_fold[0]
        return {
            "fit_time": [each.fit_seconds() for each in by_fold],
            "score_time": [
                each.fold.prepared.validation_seconds
                + first.footprint.scoring_seconds(each.last_scoring)
                for each in by_fold
            ],
            "model_size": first.fold.prepared.transformer_bytes + first.footprint.n_bytes(),
        }

    def _threshold(self) -> float | None:
        """One for all folds, as the refitted model will have."""
        if not self.folds.workload.tunes_threshold:
            return None
        scores: list[Any] = [each.ask_judge(Judge.cut_scores) for each in self._by_fold]
        if any(each is None for each in scores):
            return None
        return best_threshold(self.folds.validation, np.concatenate(scores))

    def _keep(self, score: float) -> Snapshot:
        response = None
        if self.folds.workload.ensemble and self.candidate.blends:
            respond = methodcaller("response", self.folds.validation.classes)
            response = np.concatenate([each.ask_judge(respond) for each in self._by_fold])
        restore = self._by_fold[0].learner.keep_model()
        self.snapshot = Snapshot(self.n_units + 1, score, restore, response)
        return self.snapshot

    def _restore(self) -> Any:
        if self.snapshot is None:
            raise RuntimeError("This candidate has no kept model; replay it to its best unit.")
        with guarded(), self.folds.randomness(self.candidate):
            return self.snapshot.restore()
