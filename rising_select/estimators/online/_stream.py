"""The race on a stream: ask, score, train, tell."""

import copy
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from rising_select._utils._text import describe
from rising_select._utils._warnings import warn
from rising_select.estimators.online._batches import Batch, join
from rising_select.estimators.online._failures import Failures, refusal, warn_of
from rising_select.estimators.online._learner import StreamLearner
from rising_select.estimators.online._scoring import POOLED_ROWS, Judge, Undefined
from rising_select.race import Race
from rising_select.schedulers._trend import Trends

# Rows that still have no score after this many, in this many batches, are given up on.
_MOST_ROWS, _MOST_BATCHES = 2048, 4
# The serving learner gets this many batches at once, so that it predicts well while others train.
_HEAD_START = 10
# A resting learner's score is known well enough after this many batches.
_MOST_REPEATS = 10


@dataclass
class _Turn:
    """One learner's turn. It lasts one batch, or until there are rows enough for a score."""

    arm: int
    rows_needed: int
    asked: bool = False  # the scheduler chose it
    first: bool = False  # the learner is untrained, so the batch has no score
    held: list[Batch] = field(default_factory=list)
    learned: set[int] = field(default_factory=set)  # who has trained on the held batches
    before: dict[int, Any] = field(default_factory=dict)  # their models from before that

    def rows_with(self, batch: Batch) -> int:
        return sum(each.n_rows for each in self.held) + batch.n_rows


@dataclass
class Stream:
    """The state of a selection, which pickles between any two batches."""

    learners: list[StreamLearner]
    race: Race
    trends: Trends
    judge: Judge
    columns: list[Any] | None  # of the first batch, if it was a table
    shared_batches: float  # this many of the first batches train every learner
    watched: bool  # the scheduler reads `trends`, so scores of resting learners help it
    rescale: bool
    history: deque[tuple[int, int, int, float]]
    best: int = 0
    n_batches: int = 0
    n_scored_rows: int = 0
    running_score: float = np.nan

    def __post_init__(self) -> None:
        self.alive = np.ones(len(self.learners), dtype=bool)
        self._turn: _Turn | None = None
        self._warned_undefined = False

    def learn(self, batch: Batch) -> None:
        """Take one batch. If no learner can, raise and retire nobody: the batch is to blame."""
        turn = self._turn = self._turn or self._next_turn()
        failures: Failures = {}
        scores = self._score_resting(turn, batch, failures)
        arm, result = self._train_one(turn, batch, failures)
        if isinstance(result, float):
            scores[arm] = result
        elif not turn.first:
            scores = {}  # these rows are held, and will be scored later
        trained = {arm} | self._train_the_rest(turn, batch, arm, failures)
        self.n_batches += 1
        self._record(scores, trained, turn.rows_with(batch))
        if isinstance(result, float):
            self.history.append((self.n_batches, arm, self.learners[arm].n_batches, result))
        self._retire(failures)
        self.best = self.trends.best_now(self.alive)
        self._end(turn, batch, arm, result)
        warn_of(failures, self.learners, self.n_batches)

    def untrained(self) -> list[int]:
        return [arm for arm in self._living() if not self.learners[arm].n_batches]

    def _next_turn(self) -> _Turn:
        rows = self.judge.min_rows
        if untrained := self.untrained():
            return _Turn(untrained[0], rows, first=True)
        if self.watched and self.learners[self.best].n_batches < _HEAD_START:
            return _Turn(self.best, rows)
        arm = self.race.ask()  # None once a budget is spent
        return _Turn(self.best if arm is None else arm, rows, asked=arm is not None)

    def _score_resting(self, turn: _Turn, batch: Batch, failures: Failures) -> dict[int, float]:
        """Score the learner that serves, and those that were trained lately."""
        scores = {}
        for arm in self._living() if self.watched else [self.best]:
            due = arm == self.best or self.learners[arm].n_scores < _MOST_REPEATS
            if arm == turn.arm or not due:
                continue
            try:
                if isinstance(result := self._score(arm, turn, batch), float):
                    scores[arm] = result
            except Exception as error:
                # The others can wait for their own turn. An untrained learner that takes the
                # batch would not show that the batch and the scorer are sound.
                if arm == self.best and not turn.first:
                    failures[arm] = error
        return scores

    def _train_one(self, turn: _Turn, batch: Batch, failures: Failures) -> tuple[int, Any]:
        """Score and train the learner whose turn it is, or else the best that is able."""
        for arm in self._line_up(turn.arm, but=failures):
            learner = self.learners[arm]
            try:
                result = self._score(arm, turn, batch)
                if arm != turn.arm or turn.first:
                    learner = copy.deepcopy(learner)  # no score has shown the batch to be harmless
                elif not turn.held and not isinstance(result, float):
                    self._keep_models(turn)
                learner.learn(batch, self.judge.classes)
            except Exception as error:
                failures[arm] = error
            else:
                self.learners[arm] = learner
                return arm, result
        raise refusal(failures, self.learners, self.n_batches + 1)

    def _line_up(self, first: int, *, but: Failures) -> Iterator[int]:
        yield first
        waiting = self.alive.copy()
        waiting[[first, *but]] = False
        while waiting.any():
            yield (arm := self.trends.best_now(waiting))
            waiting[arm] = False

    def _train_the_rest(self, turn: _Turn, batch: Batch, done: int, failures: Failures) -> set[int]:
        if self.n_batches >= self.shared_batches:
            return set()
        rest = set(self._living()) - {done, *failures}
        turn.learned |= rest
        for arm in sorted(rest):
            try:
                self.learners[arm].learn(batch, self.judge.classes)
            except Exception as error:
                failures[arm] = error
        return rest

    def _keep_models(self, turn: _Turn) -> None:
        """Copy those that must be scored on rows that they are about to learn."""
        arms = {turn.arm, self.best} if self.n_batches < self.shared_batches else {turn.arm}
        turn.before = {arm: copy.deepcopy(self.learners[arm].model) for arm in arms}
        turn.learned = {turn.arm}

    def _score(self, arm: int, turn: _Turn, batch: Batch) -> float | Undefined | None:
        """The score of the turn's rows; else why there is none, or None if it is too soon."""
        learner = self.learners[arm]
        model = turn.before.get(arm) if turn.held and arm in turn.learned else learner.model
        if model is None or not learner.n_batches or turn.rows_with(batch) < turn.rows_needed:
            return None
        rivals = (
            rival.model
            for rival in self.learners
            if rival is not learner and rival.n_batches and rival.error is None
        )
        try:
            return self.judge.score(model, join([*turn.held, batch]), rivals)
        except Undefined as undefined:
            return undefined

    def _record(self, scores: dict[int, float], trained: set[int], n_rows: int) -> None:
        if (served := scores.get(self.best)) is not None:
            so_far = self.running_score if self.n_scored_rows else served
            self.n_scored_rows += n_rows
            self.running_score = so_far + (served - so_far) * n_rows / self.n_scored_rows
        for arm, score in scores.items():
            self.trends.observe(arm, score, again=self.learners[arm].n_scores > 0)
            self.learners[arm].n_scores += 1
        for arm in trained:
            self.learners[arm].n_scores = 0

    def _end(self, turn: _Turn, batch: Batch, arm: int, result: Any) -> None:
        """End the turn, unless its scorer needs more rows."""
        self._turn = None
        if arm != turn.arm or turn.first:
            return
        if not isinstance(result, float):
            self._turn = turn
            self._hold(turn, batch, result)
        elif turn.asked:
            self.race.tell(arm, self._rescaled(result) if self.rescale else result)

    def _hold(self, turn: _Turn, batch: Batch, undefined: Undefined | None) -> None:
        """Let the turn go on, so that the scorer gets more rows."""
        n_rows = turn.rows_with(batch)
        turn.held.append(copy.deepcopy(batch))
        if undefined is None:
            return
        turn.rows_needed = max(POOLED_ROWS, 2 * n_rows)
        if n_rows >= _MOST_ROWS and len(turn.held) >= _MOST_BATCHES:
            turn.held, turn.rows_needed = [], POOLED_ROWS
            if not self._warned_undefined:
                self._warned_undefined = True
                warn(
                    f"The scorer had no value on {n_rows} rows in a row, so they did not help "
                    f"to choose a candidate: {undefined} Shuffle the stream, or change scoring.",
                    UndefinedMetricWarning,
                )

    def _rescaled(self, score: float) -> float:
        """The score as R-less-UCB expects it: in [0, 1], with noise of 0.1."""
        trends, scored = self.trends, self.trends.n > 0
        lead = score - trends.level[trends.top(trends.level, scored)]
        noise = trends.leading_noise(scored)
        return float(np.clip(0.5 + 0.1 * (lead / noise if noise else np.sign(lead)), 0, 1))

    def _living(self) -> list[int]:
        return np.flatnonzero(self.alive).tolist()

    def _retire(self, failures: Failures) -> None:
        for arm, error in failures.items():
            self.alive[arm] = False
            self.learners[arm].error = describe(error)
            self.race.retire(arm)
