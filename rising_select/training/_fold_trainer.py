"""One candidate's training on one fold: its learner, its random state and its timings."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

from rising_select._utils._clone import clone
from rising_select._utils._isolation import overridden
from rising_select._utils._pickling import count_bytes
from rising_select._utils._pipeline import trained_step
from rising_select.learners._base import Learner, Profile
from rising_select.learners.generic._samples import WarmUpLearner
from rising_select.training._candidate import Candidate
from rising_select.training._folds import Folds
from rising_select.training._footprint import Footprint
from rising_select.training._predicting import Predictor
from rising_select.training._preprocessing import put_together
from rising_select.validation._validation import Validation

T = TypeVar("T")

#: Random states, clones and other small objects.
_OVERHEAD_BYTES = 2**16
#: Python's garbage collector stops a unit now and then, for up to about this many seconds.
_LONGEST_PAUSE = 0.25
_WARM_UP = Profile(n_units=None, starts_afresh=True)


class FoldTrainer:
    """It is pickled without the data and the candidate, which `attach` puts back."""

    def __init__(self, folds: Folds, candidate: Candidate, split: int) -> None:
        self.split = split
        self.randomness = folds.randomness(candidate)
        self.scores: dict[str, float] = {}
        self.training_seconds = self.last_training = self.last_scoring = 0.0
        #: What the last unit should have taken, going by the one before it.
        self._expected_seconds = math.inf
        self.warm_ups_left = len(candidate.warm_ups)
        self._pickle_bytes = self._measured_at = 0
        self._find_data(folds, candidate)
        self._start(candidate.warm_ups)

    def _find_data(self, folds: Folds, candidate: Candidate) -> None:
        self.folds, self.candidate = folds, candidate
        self.fold = folds.fold(candidate, self.split)
        self.fold.sizing = candidate.sizing
        is_spared = folds.workload.keep.spares_bulk and candidate.profile._is_bulky
        is_asked_more = self.split == 0 or folds.workload.training is not None
        self.fold._is_only_scored = is_spared and not is_asked_more

    def _start(self, warm_up_shares: tuple[float, ...] = ()) -> None:
        estimator = clone(trained_step(self.candidate.estimator).last)
        self.training_seconds, self.footprint = 0.0, Footprint()
        with self.randomness:
            if warm_up_shares:
                self.candidate.learner.shrink_for_warm_up(estimator)
                self.learner: Learner = WarmUpLearner(estimator, self.fold, warm_up_shares)
            else:
                self.learner = self.candidate.learner(estimator, self.fold)

    def attach(self, folds: Folds, candidate: Candidate) -> None:
        self._find_data(folds, candidate)
        self.learner.fold = self.fold

    def __getstate__(self) -> dict[str, Any]:
        attached = ("folds", "candidate", "fold", "predictor")
        return {name: value for name, value in vars(self).items() if name not in attached}

    def step(self) -> None:
        """Train a unit, unless this fold has converged while others go on."""
        if self.learner.converged:
            return
        if self.warm_ups_left:
            self.warm_ups_left -= 1
        elif isinstance(self.learner, WarmUpLearner):
            self._start()
        # A replayed unit has no score, and so took less than a raced one will.
        is_raced = self.training_seconds > 0 and self.scores
        self._expected_seconds = self._like_last_unit() if is_raced else math.inf
        self.scores, self.last_scoring = {}, 0.0
        with self.randomness:
            started = self._clock()
            self.learner.step()
            self.last_training = self._clock() - started
            # Whether a unit is skipped depends on its score, so a replay needs that too.
            if self.learner.skips_unscorable_units:
                self._score_or_skip()
        self.training_seconds += self.last_training

    def score(self, threshold: float | None) -> dict[str, float]:
        if threshold is not None or not self.scores:
            self.predictor.threshold = threshold
            self.scores = self._score()
        return self.scores

    def score_training(self, training: Validation, threshold: float | None) -> dict[str, float]:
        """By metric, on the fold's training rows. The time is no part of `last_scoring`."""
        raw_rows = partial(self.folds.raw_training, self.candidate, self.split)
        with self.folds.scoring_randomness(self.candidate):
            X = self.fold.prepared.X_to_score(raw_rows)
            rows = training.folds[self.split]
            predictor = replace(self.predictor, rows=rows, raw_rows=raw_rows, other_X=X)
            predictor.threshold = threshold
            return self._by_metric(predictor.score_all(training))

    def ask(self, question: Callable[[Predictor], T]) -> T:
        started = self._clock()
        # Scoring draws apart from training, which then is the same when replayed unscored.
        with self.folds.scoring_randomness(self.candidate):
            answer = question(self.predictor)
        self.last_scoring += self._clock() - started
        return answer

    def steering_method(self) -> str | None:
        """The method whose predictions alone gave the steering score, if any."""
        if "predictor" not in vars(self):  # This fold converged earlier, and was not scored again.
            self.last_scoring = 0.0
            self._score()
        return self.predictor.methods.get(self.folds.workload.validation.steering.name)

    def forget_predictions(self) -> None:
        """They are those of one unit, and may come with a copy of the model."""
        vars(self).pop("predictor", None)

    @cached_property
    def predictor(self) -> Predictor:
        transformers = self.fold.prepared.transformers
        whole = partial(put_together, self.candidate.estimator, transformers)
        raw_rows = partial(self.folds.raw_validation, self.candidate, self.split)
        rows = self.folds.workload.validation.folds[self.split]
        return Predictor(self.learner, rows, transformers, whole, raw_rows)

    @property
    def _profile(self) -> Profile:
        return _WARM_UP if isinstance(self.learner, WarmUpLearner) else self.candidate.profile

    def _score_or_skip(self) -> None:
        while True:
            failure = None
            try:
                self.scores = self._score()
                if math.isfinite(self.scores[self.folds.workload.metric]):
                    return
            except Exception as error:
                failure = error
            if self.learner.converged:
                break
            self.forget_predictions()
            started, self.last_scoring = self._clock(), 0.0
            self.learner.step()
            self.last_training = self._clock() - started
        if failure is not None:
            raise failure

    def _score(self) -> dict[str, float]:
        validation = self.folds.workload.validation
        return self._by_metric(self.ask(lambda predictor: predictor.score_all(validation)))

    def _by_metric(self, scores: dict[str, float]) -> dict[str, float]:
        workload = self.folds.workload
        if list(scores) == list(workload.scorers) == ["score"]:
            scores = {workload.metric: scores["score"]}
        if workload.metric not in scores:
            raise ValueError(
                f"Scoring gave the metrics {list(scores)}, but {workload.metric!r} steers the "
                "race. Set refit to the name of one of them, or call one of them 'score'."
            )
        return scores

    def _clock(self) -> float:
        """Seconds, standing still while shared things are built."""
        return time.perf_counter() - self.fold.building

    def next_seconds(self) -> float:
        """A pause in one unit must not make a candidate look too slow to get another."""
        if self.learner.converged:
            return 0.0
        expected, seconds = self._expected_seconds, self._like_last_unit()
        pause = min(max(self.last_training + self.last_scoring - expected, 0.0), _LONGEST_PAUSE)
        return max(seconds - pause, min(seconds, expected))

    def _like_last_unit(self) -> float:
        costs = self.learner.estimate_costs()
        return max(self.last_training * costs.training + self.last_scoring * costs.scoring, 0.0)

    def n_bytes(self, n_units: int) -> int:
        """Roughly the memory that it holds besides shared data."""
        if (stated := self.learner.estimate_costs().memory) is not None:
            return stated + _OVERHEAD_BYTES
        # Measuring walks the whole model, so it is done rarely. In between, models may grow.
        growth = 4 if self._pickle_bytes < _OVERHEAD_BYTES else 1.5
        if n_units >= growth * self._measured_at:
            with overridden(self.learner, fold=None):
                self._pickle_bytes, self._measured_at = count_bytes(self.learner), n_units
        return self._pickle_bytes * n_units // self._measured_at + _OVERHEAD_BYTES

    def measure(self, n_units: int) -> None:
        if self.footprint.follow(self._profile, n_units - len(self.candidate.warm_ups)):
            with self.folds.scoring_randomness(self.candidate):
                self.footprint.measure(self._profile, self.learner)

    def fit_seconds(self) -> float:
        """What a plain fit of the model of this unit would take on this fold."""
        is_new = self._profile.starts_afresh
        setup = self.fold.setup_seconds - self.fold.prepared.validation_seconds
        return setup + (self.last_training if is_new else self.training_seconds)

    def refit_seconds(self) -> float:
        """What a refit to this unit would take if it had only this fold's rows."""
        cost = self.learner.estimate_costs().refit
        if cost is None or (self._profile.continues and not self.candidate.continues):
            return self.fold.setup_seconds + self.training_seconds
        return self.fold.setup_seconds + cost * self.last_training
