"""What a stream keeps between batches: its race, its leader, its record and its changes."""

import copy
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from rising_select._utils._warnings import warn
from rising_select.estimators.online._batches import Batch
from rising_select.estimators.online._changes import Watch
from rising_select.estimators.online._contest import Contest, Turn
from rising_select.estimators.online._glance import Usual
from rising_select.estimators.online._late import Waiting
from rising_select.estimators.online._scoring import (
    MOST_ROWS,
    POOLED_ROWS,
    Judge,
)
from rising_select.estimators.online._step import Step
from rising_select.estimators.online.learners._failures import blame
from rising_select.estimators.online.learners._learner import StreamLearner
from rising_select.estimators.online.reports._trace import Trace

# Rows without a score are given up on after MOST_ROWS, in this many batches.
_MOST_BATCHES = 4


class Change(NamedTuple):
    batch: int
    cause: str
    leader: int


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

    def learn(self, batch: Batch, ids: list[object] | None = None) -> tuple[Step, Change | None]:
        """Take one batch. If no learner can, raise and change nothing: the batch is to blame.

        `ids` name rows that were predicted earlier.
        """
        turn = self.turn = self.turn or self._next_turn()
        n_rows = turn.rows_with(batch)
        step = Step(
            batch=batch,
            number=self.n_batches + 1,
            glance=self._usual.glance(batch),
            turn=turn,
            shared=self._is_shared,
            learners=self.learners,
            best=self.best,
            judge=self.judge,
            contest=self.contest,
        )
        step.score()
        step.train()
        self.n_batches += 1
        self.n_updates += step.n_updates
        self._usual.note(step.glance)
        served = step.scores[self.best].value if self.best in step.scores else None
        self._record(turn, step)
        blame(step.failures, self.learners, self.judge, self.contest.trends, self.n_batches)
        self._end_or_hold(turn, batch, step)
        change = None
        if self.contest.rules.reopens:
            if served is not None and self._watch.scored(served, n_rows):
                change = self._reopen("scores")
            elif self._watch.shown(step.glance.means, batch.n_rows):
                change = self._reopen("inputs")
        self._choose_leader()
        if ids is not None:
            served, n_rows = self.waiting.settle(ids, batch, self.judge)
        if served is not None:
            self._earn(served, n_rows)
        return step, change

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
