"""One batch: who is scored on it, who trains on it, and who fails."""

import copy
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from rising_select.estimators.online._batches import Batch, join
from rising_select.estimators.online._contest import Contest, Turn
from rising_select.estimators.online._glance import Glance
from rising_select.estimators.online._scoring import Judge, Score, Undefined
from rising_select.estimators.online.learners._failures import Failure, Failures, refusal
from rising_select.estimators.online.learners._learner import StreamLearner

# A resting learner's score is known well enough after this many batches.
_MOST_REPEATS = 10


@dataclass(kw_only=True)
class Step:
    """Call `score` and then `train`. They fill in the fields that have defaults."""

    batch: Batch
    number: int
    glance: Glance
    turn: Turn
    #: Whether every learner trains on this batch.
    shared: bool
    learners: list[StreamLearner]
    best: int
    judge: Judge
    contest: Contest

    scores: dict[int, Score] = field(default_factory=dict)
    #: Why the rows have no score, if the scorer was tried.
    undefined: Undefined | None = None
    #: The learners that were trained, and how long each took.
    seconds: dict[int, float] = field(default_factory=dict)
    n_updates: int = 0
    failures: Failures = field(default_factory=dict)
    #: Those that learned a wild batch, as they were before it.
    unspoiled: dict[int, StreamLearner] = field(default_factory=dict)

    def score(self) -> None:
        """Score those whose turn it is, the leader, and those that were trained lately."""
        turn, batch = self.turn, self.batch
        if turn.rows_with(batch) < turn.rows_needed:
            return
        rows = join([*turn.held, batch])
        for arm, learner in enumerate(self.learners):
            needed = arm in turn.arms or arm == self.best
            lately = self.contest.rules.watched and learner.n_scores < _MOST_REPEATS
            if learner.error is None and (needed or lately):
                unseen = turn.before.get(arm) if turn.held and arm in turn.learned else learner
                self._score_one(arm, unseen, rows)
                # The others can wait for their own turn. An untrained learner that takes the
                # batch would not show that the batch and the scorer are sound.
                if not needed or turn.first:
                    self.failures.pop(arm, None)
        if not turn.first and not self.failures and not self.scores.keys() & turn.arms:
            self.scores.clear()  # these rows are held, and will be scored later

    def _score_one(self, arm: int, learner: StreamLearner | None, rows: Batch) -> None:
        """`learner` is the arm's, as it was before it had seen any of the rows."""
        live = self.learners[arm]
        if learner is None or not learner.age:
            return
        rivals = (
            each.model for each in self.learners if each is not live and each.status == "running"
        )
        n_rows = self.contest.n_rows if self.contest.rules.watched else None
        try:
            self.scores[arm] = learner.score(self.judge, rows, rivals, n_rows)
        except Undefined as undefined:
            self.undefined = undefined
        except Exception as error:
            self.failures[arm] = Failure(error, in_training=False)

    def train(self) -> None:
        """Train those whose turn it is, or else the best that is able, and then any others."""
        turn, shared = self.turn, self.shared
        if not (turn.first or turn.held or self.scores or self.failures):
            kept = {*turn.arms, self.best} if shared else turn.arms
            turn.before = {arm: copy.deepcopy(self.learners[arm]) for arm in kept}
            turn.learned = set()
        for arm in turn.arms:
            self._train_one(arm, careful=turn.first)
        for arm in self._stand_ins():
            self._try_out_of_turn(arm)
        if not self.seconds:
            raise refusal(self.failures, self.learners, self.number)
        extra = len(self.seconds) - 1
        for arm, learner in enumerate(self.learners):
            if learner.is_due(self.number) and arm not in self.seconds | self.failures:
                self._try_out_of_turn(arm)
            elif shared and learner.error is None:
                self._train_one(arm, careful=False)
        self.contest.count(self.batch.n_rows, extra)
        self.n_updates += len(self.seconds)
        if not self.glance.is_wild:
            self._train_spares()

    def _try_out_of_turn(self, arm: int) -> None:
        self._score_one(arm, self.learners[arm], self.batch)
        self._train_one(arm, careful=True)

    def _train_one(self, arm: int, *, careful: bool) -> None:
        """With `careful`, or any doubt of the batch, a failure leaves the model as it was."""
        if arm in self.failures or arm in self.seconds:
            return
        learner, batch, glance = self.learners[arm], self.batch, self.glance
        has_dicts = isinstance(batch.X, list) and isinstance(batch.X[0], dict)
        untested = (glance.is_odd or has_dicts) and arm not in self.scores
        if untested and learner.age and hasattr(learner.model, "predict"):
            try:
                learner.model.predict(batch.X)  # Some would learn rows that they cannot read.
            except Exception as error:
                self.failures[arm] = Failure(error, in_training=False)
                return
        careful = careful or (untested and glance.is_odd) or glance.is_wild or bool(self.failures)
        before = learner.with_model(copy.deepcopy(learner.model)) if careful else learner
        started = time.perf_counter()
        try:
            learner.learn(batch, self.judge.classes)
        except Exception as error:
            learner.model, self.failures[arm] = before.model, Failure(error, in_training=True)
            self.scores.pop(arm, None)
            return
        self.seconds[arm] = time.perf_counter() - started
        if glance.is_wild and before.age:
            self.unspoiled[arm] = before

    def _stand_ins(self) -> Iterator[int]:
        """The best of those that have not tried the batch, until one has taken it."""
        while not self.seconds:
            untried = np.array([not learner.is_retired for learner in self.learners])
            untried[list(self.failures)] = False
            if not untried.any():
                return
            usable = untried & [learner.error is None for learner in self.learners]
            yield self.contest.trends.best_now(usable if usable.any() else untried)

    def _train_spares(self) -> None:
        for arm in self.seconds:
            if self.contest.credit >= 1 and self.learners[arm].teach_spare(self.batch, self.judge):
                self.contest.credit -= 1
                self.n_updates += 1
