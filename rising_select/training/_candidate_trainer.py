"""One candidate on all folds: what a worker drives."""

import copy
import math
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from operator import methodcaller
from typing import Any, NamedTuple, Self

import numpy as np

from rising_select._record import ModelCosts, Scores, UnitEvent
from rising_select._utils._inspect import is_pairwise
from rising_select._utils._isolation import guarded, overridden
from rising_select._utils._pipeline import trained_step
from rising_select._utils._rows import by_label, take
from rising_select._utils._text import describe
from rising_select.training._candidate import Candidate
from rising_select.training._fold_trainer import FoldTrainer
from rising_select.training._folds import Folds
from rising_select.training._predicting import Predictor
from rising_select.training._preprocessing import put_together
from rising_select.training._refit import retrain, train_on
from rising_select.validation._rows import ForeignLabels
from rising_select.validation._store import Predictions
from rising_select.validation._threshold import best_threshold

#: The version of what `dump` writes. It goes up only when a trainer or learner could not go on
#: from an earlier one's state, and `_upgrade/` then says what becomes of that state.
STATE_VERSION = 1
#: Of predictions with more values, only a sample is passed on.
_MOST_VALUES = 2**21


class Best(NamedTuple):
    """The last step, as it was after a unit whose model may be asked for."""

    unit: int
    score: float
    #: For each fold that is kept.
    restore: list[Callable[[], Any]]


class Trainer:
    """Trains and scores one candidate a unit at a time, and keeps its best model while it leads."""

    def __init__(self, folds: Folds, candidate: Candidate) -> None:
        self.folds, self.candidate = folds, candidate
        self.n_units = 0
        #: It is replaced and never changed, so a shallow copy of a trainer keeps it.
        self.best: Best | None = None
        #: True once a unit was cut short, which leaves the live model half trained.
        self.is_torn = False
        self._by_fold: list[FoldTrainer] = []
        #: Since it was built or loaded. The race knows whether a unit is really its best.
        self._best_score = -math.inf
        #: What scoring the training rows last took. Any unit may need it again.
        self._train_score_seconds = 0.0

    def step(self, to_beat: float) -> UnitEvent:
        """Train and score one more unit, and keep the model if it scores above `to_beat`."""
        began, candidate, workload = time.perf_counter(), self.candidate, self.folds.workload
        predictions = costs = train_scores = train_error = None
        with self._training():
            by_fold = self._advance()
            score, scores, threshold = self._score()
            is_record = min(to_beat, self._best_score) < score < math.inf
            too_slow = self._too_slow() if is_record else None
            if is_record and too_slow is None:
                if to_beat < score:
                    self._keep(score)
                self._best_score = score
                predictions, costs = self._predictions(self.n_units + 1, score), self._costs()
            if is_record:
                train_scores, train_error = self._score_training(threshold)
            self.n_units += 1
        prefix = trained_step(candidate.estimator).setting_prefix
        sizes = [each.learner.trained_size() for each in by_fold]
        finished = self.n_units >= candidate.full_units
        next_seconds = None
        if not finished:
            next_seconds = float(sum(f.next_seconds() for f in by_fold)) + self._train_score_seconds
        return UnitEvent(
            candidate=candidate.index,
            name=candidate.name,
            unit=self.n_units,
            score=score,
            seconds=time.perf_counter() - began,
            scores=scores,
            size={prefix + name: max(size.get(name, 0) for size in sizes) for name in sizes[0]},
            converged=not finished and all(each.learner.converged for each in by_fold),
            next_seconds=next_seconds,
            refit_seconds=sum(each.refit_seconds() for each in by_fold) * workload.row_ratio,
            threshold=threshold,
            _costs=costs,
            _predictions=predictions,
            _too_slow=too_slow,
            _train_scores=train_scores,
            _train_error=train_error,
        )

    def replay(self, n_units: int, best_unit: int | None, best_score: float = math.inf) -> None:
        """Train up to `n_units` without scoring, and keep the model of `best_unit`."""
        while self.n_units < n_units:
            with self._training():
                self._advance()
                if self.n_units + 1 == best_unit:
                    self._keep(best_score)
                self.n_units += 1

    def predict(self) -> Predictions | None:
        """The validation predictions of its latest unit, made again."""
        with self._training():
            return self._predictions(self.n_units, self._score()[0])

    def best_models(self) -> list[Any]:
        """For each fold that is kept: the user's kind of estimator, as it was when last kept."""
        models = []
        for last, each in zip(self._restore(), self._by_fold, strict=False):
            transformers = copy.deepcopy(each.fold.prepared.transformers)
            models.append(put_together(self.candidate.estimator, transformers, last))
        return models

    def refit(self, n_units: int) -> Any:
        """The candidate trained on all rows, as far as its unit `n_units`."""
        folds, candidate = self.folds, self.candidate
        if candidate.continues and (self.best is None or self.best.unit != n_units):
            fresh = Trainer(folds, candidate)
            fresh.replay(n_units, n_units)
            return fresh.refit(n_units)
        with guarded(), folds.randomness(candidate):
            if not candidate.continues:
                return retrain(folds, candidate, n_units)
            return train_on(folds, candidate, n_units, self._restore()[0], self._by_fold[0].fold)

    def n_bytes(self) -> int:
        held = sum(each.n_bytes(self.n_units) for each in self._by_fold)
        is_past_best = self.best is not None and self.best.unit != self.n_units
        # A smaller forest or booster is a part of the live one.
        if is_past_best and not self.candidate.members and self.folds.workload.keep.every_fold:
            held += len(self._by_fold) * int(np.nan_to_num(self._by_fold[0].footprint.n_bytes()))
        return held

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
                state = self.n_units, self._by_fold, self.best
                return self.folds.workload.references.dumps(state)
            except Exception:  # A model may hold what cannot be pickled, such as a lock.
                return None

    @classmethod
    def load(cls, folds: Folds, candidate: Candidate, blob: bytes) -> Self | None:
        """None if it lacks the best model of a fold that is now kept."""
        trainer = cls(folds, candidate)
        trainer.n_units, trainer._by_fold, trainer.best = folds.workload.references.loads(blob)
        if trainer.best and len(trainer.best.restore) < len(trainer._kept_folds()):
            return None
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
                each.forget_predictions()
        self.is_torn = False

    def _advance(self) -> list[FoldTrainer]:
        if not self._by_fold:
            splits = range(max(len(self.folds.workload.splits), 1))
            self._by_fold = [FoldTrainer(self.folds, self.candidate, split) for split in splits]
        for each in self._by_fold:
            each.step()
        # Only now, since the model's own error would name a bad setting better.
        if self.candidate.sizing_error and not self._by_fold[0].learner.converged:
            raise ValueError(f"Its units could not be counted ({self.candidate.sizing_error}).")
        self._by_fold[0].measure(self.n_units + 1)
        return self._by_fold

    def _score(self) -> tuple[float, Scores, float | None]:
        """The steering score, every metric by fold, and the threshold that they are at."""
        threshold = self._threshold()
        scored = [each.score(threshold) for each in self._by_fold]
        scores = _by_metric(scored)
        return sum(scores[self.folds.workload.metric]) / len(scored), scores, threshold

    def _score_training(self, threshold: float | None) -> tuple[Scores | None, str | None]:
        """Those that were asked for, or why there are none. They must not end a candidate."""
        workload, began = self.folds.workload, time.perf_counter()
        if workload.training is None:
            return None, None
        try:
            scored = [each.score_training(workload.training, threshold) for each in self._by_fold]
        except Exception as error:
            if workload.raise_errors:
                raise
            return None, describe(error)
        self._train_score_seconds = time.perf_counter() - began
        return _by_metric(scored), None

    def _predictions(self, unit: int, score: float) -> Predictions | None:
        """Those that gave the score, for its noise, and those that are to be kept."""
        validation, kept = self.folds.workload.validation, self.folds.workload.keep.predictions
        steering, *others = {each.steering_method() for each in self._by_fold}
        by_method = {}
        if steering is not None and not others:
            parts = [each.predictor.predict(steering) for each in self._by_fold]
            if _are_numbers(parts, validation.n_rows):
                values = np.concatenate(parts)
                is_whole = steering == kept or values.size <= _MOST_VALUES
                by_method[steering] = values if is_whole else values[validation.sample.places]
        explain_score = bool(by_method)
        if kept is not None and kept not in by_method and hasattr(self.candidate.estimator, kept):
            # Only an ensemble depends on them.
            with suppress(ForeignLabels if self.folds.workload.keep.every_candidate else Exception):
                parts = [
                    np.asarray(by_label(each.ask(methodcaller("predict", kept)), each.fold.classes))
                    for each in self._by_fold
                ]
                if _are_numbers(parts, validation.n_rows):
                    by_method[kept] = np.concatenate(parts)
        if not by_method:
            return None
        return Predictions(unit=unit, score=score, by_method=by_method, explain_score=explain_score)

    def _too_slow(self) -> float | None:
        latency, candidate, first = self.folds.workload.latency, self.candidate, self._by_fold[0]
        if latency is None:
            return None
        row = None
        if is_pairwise(candidate.estimator):  # It has a column for each of this fold's rows.
            row = take(self.folds.raw_validation(candidate, 0), np.arange(1))
        with self.folds.scoring_randomness(candidate):
            return latency.excess(first.predictor.whole(first.learner.model()), row)

    def _costs(self) -> ModelCosts:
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
        scores: list[Any] = [each.ask(Predictor.cut_scores) for each in self._by_fold]
        if any(each is None for each in scores):
            return None
        return best_threshold(self.folds.workload.validation, np.concatenate(scores))

    def _kept_folds(self) -> list[FoldTrainer]:
        keeps_all = self.folds.workload.keep.all_folds_of(self.candidate.profile)
        return self._by_fold if keeps_all else self._by_fold[:1]

    def _keep(self, score: float) -> None:
        restore = [each.learner.keep_model() for each in self._kept_folds()]
        self.best = Best(self.n_units + 1, score, restore)

    def _restore(self) -> list[Any]:
        if self.best is None:
            raise RuntimeError("This candidate has no kept model; replay it to its best unit.")
        with guarded(), self.folds.randomness(self.candidate):
            return [restore() for restore in self.best.restore]


def _by_metric(by_fold: list[dict[str, float]]) -> Scores:
    return {name: tuple(each[name] for each in by_fold) for name in by_fold[0]}


def _are_numbers(parts: list[Any], n_rows: int) -> bool:
    is_numeric = all(isinstance(each, np.ndarray) and each.dtype.kind in "biuf" for each in parts)
    return is_numeric and sum(map(len, parts)) == n_rows
