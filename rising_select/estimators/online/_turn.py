"""The batches between two decisions: who learns them, and how each model scores on them."""

import copy
import math
import time
from typing import Any

import numpy as np

from rising_select._utils._clone import clone
from rising_select.estimators.online._batches import Batch, join
from rising_select.estimators.online._contest import Contest
from rising_select.estimators.online._scoring import POOLED_ROWS, joined
from rising_select.estimators.online.learners._failures import Failure, Failures, mend, refusal
from rising_select.validation._scorer import ByMethod


class Undefined(Exception):
    """The scorer has no value on these rows, through no fault of the learners."""


class Turn:
    """Models answer each batch before they learn it. The answers are scored at the end."""

    def __init__(self, contest: Contest, batch: Batch, number: int, *, is_shared: bool) -> None:
        """It begins with batch number `number`. In a shared turn all train."""
        self._contest, self._scorer = contest, contest.scorer
        self._learners = learners = contest.learners
        self.rows_needed = contest.rows_needed(batch)
        #: They have no answers to be scored, so their turn ends after one batch.
        self.untrained = [arm for arm, each in enumerate(learners) if each.status == "untried"]
        if self.untrained:
            self.arms = self.untrained[: contest.room(1)]
        else:
            n_batches = math.inf if is_shared else math.ceil(self.rows_needed / batch.n_rows)
            self.arms = contest.choose(n_batches)
        others = [
            arm
            for arm, each in enumerate(learners)
            if arm not in self.arms and (each.is_due(number) or (is_shared and not each.error))
        ]
        self._training = self.arms + others
        answering = dict.fromkeys([*self._training, contest.best])
        self._answering = [arm for arm in answering if learners[arm].age]
        self.n_batches = 0
        self.learned = dict[int, int]()  # the batches that each has
        self.forget()

    def forget(self) -> None:
        #: Those that will be scored.
        self.batches: list[Batch] = []
        self.n_rows = 0
        self._answers: list[dict[int, ByMethod]] = []
        # For a scorer that needs the models: as they were before they learned those batches.
        self._before: dict[int, Any] = {}

    def answers(
        self, batch: Batch, served: ByMethod | None, failures: Failures
    ) -> dict[int, ByMethod]:
        """`served` is the leader's answer, if it has given one."""
        answers = {} if served is None else {self._contest.best: served}
        for arm in self._answering:
            if arm not in answers:
                answers[arm] = self._answer(arm, batch, failures)
        return answers

    def _answer(self, arm: int, batch: Batch, failures: Failures) -> ByMethod:
        try:
            return self._scorer.respond(self._learners[arm].model, batch.X)
        except Exception as error:
            failures[arm] = Failure(error, in_training=False)
            return {}

    def keep_models(self) -> None:
        both = {*self._training} & {*self._answering}
        self._before = {arm: copy.deepcopy(self._learners[arm].model) for arm in both}

    def add(self, batch: Batch, answers: dict[int, ByMethod]) -> None:
        self.batches.append(batch)
        self._answers.append(answers)
        self.n_rows += batch.n_rows

    def scores(
        self, batch: Batch, answers: dict[int, ByMethod], failures: Failures
    ) -> tuple[Batch, dict[int, float]]:
        """All the rows and the scores on them, if the turn ends with this batch."""
        rows = join([*self.batches, batch])
        scores, errors = dict[int, float](), dict[int, Exception]()
        for arm, learner in sorted(enumerate(self._learners), key=lambda e: e[0] not in answers):
            # A resting one shows where its last turn has left it, or that the rows are to blame.
            is_resting = learner.status == "running" and arm not in self.learned
            is_telling = (learner.has_moved and self._contest.is_watched) or (errors and not scores)
            if arm not in failures and (arm in answers or (is_resting and is_telling)):
                try:
                    scores[arm] = self._score(arm, rows, answers)
                except Exception as error:
                    errors[arm] = error
        if errors and not scores and all(self._may_pass(each, rows) for each in errors.values()):
            raise Undefined(str(next(iter(errors.values()))))
        blamed = (arm for arm in errors if arm in answers or not scores)
        failures |= {arm: Failure(errors[arm], in_training=False) for arm in blamed}
        return rows, scores

    def _score(self, arm: int, rows: Batch, answers: dict[int, ByMethod]) -> float:
        if self._scorer.method and arm in answers:
            responses = joined([each[arm] for each in (*self._answers, answers)])
            score = self._scorer.of_responses(rows, responses)
        else:
            score = self._scorer.of_model(self._before.get(arm, self._learners[arm].model), rows)
        if not math.isfinite(score):
            raise (Undefined if math.isnan(score) else OverflowError)(f"The score is {score}.")
        return score

    def _may_pass(self, error: Exception, rows: Batch) -> bool:
        """Whether more rows could give the scorer something that it lacks now."""
        classes = self._scorer.sorted_classes
        lacks_classes = classes is not None and len(set(rows.y.ravel().tolist())) < len(classes)
        is_scant = lacks_classes or rows.n_rows < POOLED_ROWS
        return isinstance(error, Undefined) or (isinstance(error, ValueError) and is_scant)

    def train(
        self, batch: Batch, number: int, failures: Failures, is_wild: bool
    ) -> dict[int, float]:
        """Train those whose turn it is, or else the best that is able. Return their seconds."""
        seconds: dict[int, float] = {}
        if is_wild:
            self._contest.save(number)
        for arm in self._training:
            if arm not in failures:
                self._train_one(arm, batch, failures, seconds, is_wild)
        while not seconds:
            untried = np.array([not learner.is_retired for learner in self._learners])
            untried[list(failures)] = False
            if not untried.any():
                for arm, failure in failures.items():
                    mend(self._learners[arm], failure, self._scorer)
                raise refusal(failures, self._learners, number)
            usable = untried & self._contest.usable
            arm = self._contest.trends.best_now(usable if usable.any() else untried)
            if self._learners[arm].age:
                self._answer(arm, batch, failures)  # Some would learn rows that they cannot read.
            if arm not in failures:
                self._train_one(arm, batch, failures, seconds, is_wild)
        if is_wild:
            self._contest.keep(number)
        self.n_batches += 1
        return seconds

    def _train_one(
        self, arm: int, batch: Batch, failures: Failures, seconds: dict[int, float], is_wild: bool
    ) -> None:
        learner, started = self._learners[arm], time.perf_counter()
        try:
            learner.learn(batch, self._scorer.classes)
        except Exception as error:
            failures[arm] = Failure(error, in_training=True)
            if not learner.age:
                learner.use(clone(learner.model), age=0)
            elif is_wild and (before := learner.copies.latest):  # It may have overflowed halfway.
                learner.use(copy.deepcopy(before.model), before.age)
        else:
            seconds[arm] = time.perf_counter() - started
            self.learned[arm] = self.learned.get(arm, 0) + 1
