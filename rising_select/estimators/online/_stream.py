"""One batch of a stream: score, train, tell the race, and look for a change."""

import copy
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from rising_select._utils._warnings import warn
from rising_select.estimators.online._batches import Batch, join
from rising_select.estimators.online._changes import Watch
from rising_select.estimators.online._contest import Contest, Turn
from rising_select.estimators.online._failures import Failure, Failures, blame, refusal
from rising_select.estimators.online._glance import Glance, Usual
from rising_select.estimators.online._late import Waiting
from rising_select.estimators.online._scoring import (
    MOST_ROWS,
    POOLED_ROWS,
    Judge,
    Score,
    Undefined,
)
from rising_select.estimators.online.learners._learner import StreamLearner
from rising_select.estimators.online.reports._trace import Trace

# Rows without a score are given up on after MOST_ROWS, in this many batches.
_MOST_BATCHES = 4
# A resting learner's score is known well enough after this many batches.
_MOST_REPEATS = 10


class Change(NamedTuple):
    batch: int
    cause: str
    leader: int


@dataclass
class Step:
    """What came of one batch."""

    glance: Glance
    scores: dict[int, Score] = field(default_factory=dict)
    #: The learners that were trained, and how long each took.
    seconds: dict[int, float] = field(default_factory=dict)
    failures: Failures = field(default_factory=dict)
    #: Why the rows have no score, if the scorer was tried.
    undefined: Undefined | None = None
    #: Those that learned a wild batch, as they were before it.
    unspoiled: dict[int, StreamLearner] = field(default_factory=dict)
    change: Change | None = None


@dataclass
class Stream:
    """The state of a selection, which pickles between any two batches."""

    learners: list[StreamLearner]
    contest: Contest
    judge: Judge
    waiting: Waiting
    columns: list[object] | None  # of the first batch, if it was a table
    shared_batches: float  # this many of the first batches train every learner
    history: deque[tuple[int, int, int, float]]
    best: int = 0
    n_batches: int = 0
    n_updates: int = 0
    n_changes: int = 0
    n_scored_rows: int = 0
    running_score: float = np.nan

    def __post_init__(self) -> None:
        self.changes: deque[Change] = deque(maxlen=self.history.maxlen)
        self.trace = Trace(len(self.learners))
        self.turn: Turn | None = None
        self._watch, self._usual = Watch(), Usual()
        self._warned_undefined = False

    @property
    def usable(self) -> np.ndarray:
        """Who is neither retired nor set aside."""
        return np.array([learner.error is None for learner in self.learners])

    def untrained(self) -> list[int]:
        return [arm for arm, each in enumerate(self.learners) if each.status == "untried"]

    def learn(self, batch: Batch, ids: list[object] | None = None) -> Step:
        """Take one batch. If no learner can, raise and change nothing: the batch is to blame.

        `ids` name rows that were predicted earlier.
        """
        turn = self.turn = self.turn or self._next_turn()
        step, n_rows = Step(self._usual.glance(batch)), turn.rows_with(batch)
        self._score(turn, batch, step)
        self._train(turn, batch, step)
        self.n_batches += 1
        self._usual.note(step.glance)
        served = step.scores[self.best].value if self.best in step.scores else None
        self._record(turn, step)
        self._blame(step)
        self._end_or_hold(turn, batch, step)
        if self.contest.rules.reopens:
            if served is not None and self._watch.scored(served, n_rows):
                step.change = self._reopen("scores")
            elif self._watch.shown(step.glance.means, batch.n_rows):
                step.change = self._reopen("inputs")
        self._choose_leader()
        if ids is not None:
            served, n_rows = self.waiting.settle(ids, batch, self.judge)
        if served is not None:
            self._earn(served, n_rows)
        return step

    @property
    def _is_shared(self) -> bool:
        return self.n_batches < self.shared_batches

    @property
    def _noise(self) -> float:
        return float(self.contest.trends.noise[self.best])

    def _next_turn(self) -> Turn:
        ages = np.array([learner.age for learner in self.learners])
        turn = self.contest.next_turn(self.best, ages, self.usable, shared=self._is_shared)
        turn.rows_needed = self.judge.min_rows
        return turn

    def _score(self, turn: Turn, batch: Batch, step: Step) -> None:
        """Score those whose turn it is, the leader, and those that were trained lately."""
        if turn.rows_with(batch) < turn.rows_needed:
            return
        rows = join([*turn.held, batch])
        for arm, learner in enumerate(self.learners):
            needed = arm in turn.arms or arm == self.best
            lately = self.contest.rules.watched and learner.n_scores < _MOST_REPEATS
            if learner.error is None and (needed or lately):
                unseen = turn.before.get(arm) if turn.held and arm in turn.learned else learner
                self._score_one(arm, unseen, rows, step)
                # The others can wait for their own turn. An untrained learner that takes the
                # batch would not show that the batch and the scorer are sound.
                if not needed or turn.first:
                    step.failures.pop(arm, None)
        if not turn.first and not step.failures and not step.scores.keys() & turn.arms:
            step.scores.clear()  # these rows are held, and will be scored later

    def _score_one(self, arm: int, learner: StreamLearner | None, rows: Batch, step: Step) -> None:
        """`learner` is the arm's, as it was before it had seen any of the rows."""
        live = self.learners[arm]
        if learner is None or not learner.age:
            return
        rivals = (
            each.model for each in self.learners if each is not live and each.status == "running"
        )
        n_rows = self.contest.n_rows if self.contest.rules.watched else None
        try:
            step.scores[arm] = learner.score(self.judge, rows, rivals, n_rows)
        except Undefined as undefined:
            step.undefined = undefined
        except Exception as error:
            step.failures[arm] = Failure(error, in_training=False)

    def _train(self, turn: Turn, batch: Batch, step: Step) -> None:
        """Train those whose turn it is, or else the best that is able, and then any others."""
        shared = self._is_shared
        if not (turn.first or turn.held or step.scores or step.failures):
            kept = {*turn.arms, self.best} if shared else turn.arms
            turn.before = {arm: copy.deepcopy(self.learners[arm]) for arm in kept}
            turn.learned = set()
        for arm in turn.arms:
            self._train_one(arm, batch, step, careful=turn.first)
        for arm in self._stand_ins(step):
            self._try_out_of_turn(arm, batch, step)
        if not step.seconds:
            raise refusal(step.failures, self.learners, self.n_batches + 1)
        extra = len(step.seconds) - 1
        for arm, learner in enumerate(self.learners):
            if learner.is_due(self.n_batches + 1) and arm not in step.seconds | step.failures:
                self._try_out_of_turn(arm, batch, step)
            elif shared and learner.error is None:
                self._train_one(arm, batch, step, careful=False)
        self.contest.count(batch.n_rows, extra)
        self.n_updates += len(step.seconds)
        if not step.glance.is_wild:
            self._train_spares(batch, step)

    def _try_out_of_turn(self, arm: int, batch: Batch, step: Step) -> None:
        self._score_one(arm, self.learners[arm], batch, step)
        self._train_one(arm, batch, step, careful=True)

    def _train_one(self, arm: int, batch: Batch, step: Step, *, careful: bool) -> None:
        """With `careful`, or any doubt of the batch, a failure leaves the model as it was."""
        if arm in step.failures or arm in step.seconds:
            return
        learner, glance = self.learners[arm], step.glance
        has_dicts = isinstance(batch.X, list) and isinstance(batch.X[0], dict)
        untested = (glance.is_odd or has_dicts) and arm not in step.scores
        if untested and learner.age and hasattr(learner.model, "predict"):
            try:
                learner.model.predict(batch.X)  # Some would learn rows that they cannot read.
            except Exception as error:
                step.failures[arm] = Failure(error, in_training=False)
                return
        careful = careful or (untested and glance.is_odd) or glance.is_wild or bool(step.failures)
        before = learner.with_model(copy.deepcopy(learner.model)) if careful else learner
        started = time.perf_counter()
        try:
            learner.learn(batch, self.judge.classes)
        except Exception as error:
            learner.model, step.failures[arm] = before.model, Failure(error, in_training=True)
            step.scores.pop(arm, None)
            return
        step.seconds[arm] = time.perf_counter() - started
        if glance.is_wild and before.age:
            step.unspoiled[arm] = before

    def _stand_ins(self, step: Step) -> Iterator[int]:
        """The best of those that have not tried the batch, until one has taken it."""
        while not step.seconds:
            untried = np.array([not learner.is_retired for learner in self.learners])
            untried[list(step.failures)] = False
            if not untried.any():
                return
            usable = untried & self.usable
            yield self.contest.trends.best_now(usable if usable.any() else untried)

    def _train_spares(self, batch: Batch, step: Step) -> None:
        for arm in step.seconds:
            if self.contest.credit >= 1 and self.learners[arm].teach_spare(batch, self.judge):
                self.contest.credit -= 1
                self.n_updates += 1

    def _record(self, turn: Turn, step: Step) -> None:
        trends, noise = self.contest.trends, self._noise
        for arm, score in step.scores.items():
            learner = self.learners[arm]
            if learner.prefers_spare(score):
                trends.forget(arm)  # Those were another model's scores.
                score = score.spare or score
            trends.observe(arm, score.signal, again=learner.n_scores > 0)
            learner.record(score)
        for arm, before in step.unspoiled.items():
            self.learners[arm].start_trial(before, noise, self.contest.rules.stretch)
        chosen = [arm for arm in turn.arms if arm in step.seconds] or list(step.seconds)[:1]
        for arm in (arm for arm in chosen if arm in step.scores):
            unit = self.learners[arm].n_batches
            self.history.append((self.n_batches, arm, unit, step.scores[arm].value))
        for arm in step.seconds:
            self.learners[arm].n_scores = 0
        values = {arm: score.value for arm, score in step.scores.items()}
        self.trace.add(self.n_batches, values, self.best, step.seconds)

    def _blame(self, step: Step) -> None:
        for arm in blame(step.failures, self.learners, self.judge, self.n_batches):
            self.contest.trends.forget(arm)

    def _earn(self, score: float, n_rows: int) -> None:
        so_far = self.running_score if self.n_scored_rows else score
        self.n_scored_rows += n_rows
        self.running_score = so_far + (score - so_far) * n_rows / self.n_scored_rows

    def _end_or_hold(self, turn: Turn, batch: Batch, step: Step) -> None:
        """End the turn, unless its scorer needs more rows."""
        upset = step.failures.keys() & {*turn.arms, self.best}
        if not (turn.first or upset or step.scores.keys() & turn.arms):
            self._hold(turn, batch, step)
        else:
            self.turn = None
            self.contest.end(turn, {arm: score.signal for arm, score in step.scores.items()})
        for arm in step.failures:
            if self.learners[arm].is_retired:
                self.contest.race.retire(arm)

    def _hold(self, turn: Turn, batch: Batch, step: Step) -> None:
        n_rows = turn.rows_with(batch)
        turn.held.append(copy.deepcopy(batch))
        turn.learned |= step.seconds.keys()
        if step.undefined is None:
            return
        turn.rows_needed = max(POOLED_ROWS, 2 * n_rows)
        if n_rows >= MOST_ROWS and len(turn.held) >= _MOST_BATCHES:
            turn.held, turn.rows_needed = [], POOLED_ROWS
            if not self._warned_undefined:
                self._warned_undefined = True
                warn(
                    f"The scorer had no value on {n_rows} rows in a row, so they did not help to "
                    f"choose a candidate: {step.undefined} Shuffle the stream, or change scoring.",
                    UndefinedMetricWarning,
                )

    def _choose_leader(self) -> None:
        trends, usable = self.contest.trends, self.usable
        if (usable & (trends.n > 0)).any():
            self.best = trends.best_now(usable)
        elif not usable[self.best]:
            trained = usable & np.array([learner.age > 0 for learner in self.learners])
            self.best = int(trained.argmax())

    def _reopen(self, cause: str) -> Change:
        """Start the race again, with a fresh copy beside each model."""
        rules, noise = self.contest.rules, self._noise
        self.contest, self.turn = Contest(rules, len(self.learners)), None
        for arm, learner in enumerate(self.learners):
            if learner.is_retired:
                self.contest.race.retire(arm)
            else:
                learner.reopen(noise, rules.stretch, with_spare=rules.extra_updates > 0)
        self.n_changes += 1
        self.changes.append(change := Change(self.n_batches, cause, self.best))
        return change
