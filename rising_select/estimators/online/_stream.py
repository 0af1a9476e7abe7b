"""What a stream keeps between batches, and the course of each."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from sklearn.exceptions import FitFailedWarning, UndefinedMetricWarning

from rising_select._utils._text import describe
from rising_select._utils._warnings import warn
from rising_select.estimators.online._batches import Batch, join
from rising_select.estimators.online._changes import Extremes
from rising_select.estimators.online._contest import Contest
from rising_select.estimators.online._form import Form
from rising_select.estimators.online._late import Waiting
from rising_select.estimators.online._order import Order
from rising_select.estimators.online._running import RunningScore
from rising_select.estimators.online._scoring import POOLED_ROWS
from rising_select.estimators.online._turn import Turn, Undefined
from rising_select.estimators.online.learners._failures import Failures, blame
from rising_select.estimators.online.reports._trace import Trace
from rising_select.estimators.results._diagnosis import AllCandidatesFailed
from rising_select.validation._scorer import ByMethod

# Rows that still have no score after this many, in this many batches, are given up on.
_MOST_ROWS, _MOST_BATCHES = 2048, 4


class Change(NamedTuple):
    batch: int
    cause: str
    leader: int


#: Of one batch that was learned: the seconds and the scores by arm, the failures, and any change.
Outcome = tuple[dict[int, float], dict[int, float], Failures, Change | None]


@dataclass(eq=False)
class Stream:
    """The state of a selection, which pickles between any two batches."""

    contest: Contest
    waiting: Waiting
    form: Form
    shared_batches: float  # this many of the first batches train every learner
    history: deque[tuple[int, int, int, float]]
    turn: Turn | None = None
    n_batches: int = 0
    n_changes: int = 0

    def __post_init__(self) -> None:
        self.learners, self.scorer = self.contest.learners, self.contest.scorer
        self.changes: deque[Change] = deque(maxlen=self.history.maxlen)
        self.trace, self.running = Trace(len(self.learners)), RunningScore(self.scorer)
        self.order, self._extremes = Order(self.contest.seed), Extremes()
        self._released: deque[tuple[Batch, bool]] = deque()
        self._warned_undefined = False

    def take(self, batch: Batch, ids: Any) -> list[Outcome]:
        """If no learner can take the batch, raise and change nothing: the batch is to blame."""
        batch, labels = self.form.checked(batch, self.learners)
        keys = None if ids is None else self.waiting.check_ids(ids, batch.n_rows)
        number = self.n_batches + 1
        outcomes = self._learn_released(number) if self._released else []
        leader = self.learners[self.contest.best]
        try:
            served = self.scorer.respond(leader.model, batch.X) if leader.age else None
        except Exception:
            served = None  # Its turn meets this again.
        n_late = 0 if keys is None else self.waiting.limit
        if self.contest.reopens and self.order.holds(batch, labels, n_late, served is not None):
            if keys is None and self.scorer.method is None:
                with suppress(Exception):  # A scorer may need more classes.
                    self.running.add_score(self.scorer.of_model(leader.model, batch), batch.n_rows)
            outcomes += self.learn_held(number, may_doubt=True) if self.order.is_due else []
        else:
            outcomes.append(self._learn(batch, number, True, served, keys is None))
            self.order.learned(labels)
        self.n_batches += 1
        if keys is not None:
            rows, responses = self.waiting.settle(keys)
            self.running.add(batch.take(rows), responses)
        elif served is not None and self.scorer.method:
            self.running.add(batch, served)
        return outcomes

    def learn_held(self, number: int, *, may_doubt: bool) -> list[Outcome]:
        contest, leader = self.contest, self.learners[self.contest.best]
        (runs, is_fair, later), signs = self.order.release(), [False]
        if not is_fair:  # A run of true labels has the inputs of its class, and an outage of all.
            signs = [
                contest.watch.knows(rows := join(runs)),
                self.order.is_outage(rows, leader.model),
            ]
        if all(signs) and may_doubt:
            contest.try_out(runs)
            runs = []
        elif any(signs):
            if leader.copies.latest is None:
                contest.save(number)
            contest.keep(number)
        self._released += [(batch, is_fair) for batch in runs] + [(batch, True) for batch in later]
        outcomes = self._learn_released(number, but=len(later))
        if not is_fair and not any(signs):
            contest.save(
                number
            )  # On ordinary rows, a model that never saw these would win unfairly.
        return outcomes + self._learn_released(number)

    def _learn_released(self, number: int, but: int = 0) -> list[Outcome]:
        """Each stays in line until it is learned, so that Ctrl-C loses none."""
        outcomes = []
        while len(self._released) > but:
            batch, is_fair = self._released[0]
            try:
                if not batch.weightless:
                    outcomes.append(self._learn(batch, number, is_fair))
                self.order.learned(batch.y.ravel().tolist())
            except AllCandidatesFailed as refusal:
                cause = describe(refusal.__cause__ or refusal)
                warn(
                    f"{batch.n_rows:,} rows that had waited were refused: {cause}", FitFailedWarning
                )
            self._released.popleft()
        return outcomes

    def _learn(
        self,
        batch: Batch,
        number: int,
        is_fair: bool,
        served: ByMethod | None = None,
        counts: bool = False,
    ) -> Outcome:
        """Only a fair batch is scored. One that `counts` does so in the running score."""
        if (turn := self.turn) is None:
            turn = Turn(self.contest, batch, number, is_shared=number <= self.shared_batches)
        failures: Failures = {}
        answers, rows, scores = turn.answers(batch, served, failures), None, dict[int, float]()
        if is_fair and turn.n_rows + batch.n_rows >= turn.rows_needed:
            try:
                rows, scores = turn.scores(batch, answers, failures)
            except Undefined as undefined:
                self._wait_for_more(turn, batch, undefined)
        if rows is None and self.scorer.method is None and not turn.batches:
            turn.keep_models()
        is_wild = self._extremes.are_passed(batch, self.scorer.task)
        seconds = turn.train(batch, number, failures, is_wild)
        self.turn = turn
        self.contest.n_updates += len(seconds)
        if is_fair and (rows is not None or not failures):
            turn.add(batch.copy() if rows is None else batch, answers)
        is_upset = bool(failures) and blame(failures, self.learners, self.scorer, number)
        if rows is None and not (is_upset or turn.untrained) and number != self.shared_batches:
            return seconds, scores, failures, None
        scores = {arm: score for arm, score in scores.items() if arm not in failures}
        if counts and self.scorer.method is None and self.contest.best in scores:
            self.running.add_score(scores[self.contest.best], turn.n_rows)
        return seconds, scores, failures, self._end(turn, rows, scores, number)

    def _wait_for_more(self, turn: Turn, batch: Batch, undefined: Undefined) -> None:
        n_rows = turn.n_rows + batch.n_rows
        turn.rows_needed = max(POOLED_ROWS, 2 * n_rows)
        if n_rows < _MOST_ROWS or len(turn.batches) + 1 < _MOST_BATCHES:
            return
        turn.forget()
        turn.rows_needed = POOLED_ROWS
        if not self._warned_undefined:
            self._warned_undefined = True
            warn(
                f"The scorer had no value on {n_rows} rows in a row, so they did not help to "
                f"choose a candidate: {undefined} Shuffle the stream, or change scoring.",
                UndefinedMetricWarning,
            )

    def _end(
        self, turn: Turn, rows: Batch | None, scores: dict[int, float], number: int
    ) -> Change | None:
        contest, change, self.turn = self.contest, None, None
        self.trace.add(number, scores, contest.best, turn.learned)
        contest.pay(turn.n_batches, sum(turn.learned.get(arm, 0) for arm in turn.arms))
        alarm = contest.judge(rows, scores, number) if rows is not None and scores else None
        for arm in (arm for arm in turn.arms if arm in scores):
            contest.tell(arm, scores[arm])
            self.history.append((number, arm, self.learners[arm].n_batches, scores[arm]))
        for arm in turn.learned:
            self.learners[arm].has_moved = True
            contest.teach_fresh(self.learners[arm], turn.batches)
        if alarm is not None:
            cause, watch = alarm
            contest.reopen(watch, turn.batches, number)
            self.n_changes += 1
            self.changes.append(change := Change(number, cause, contest.best))
        contest.choose_leader()
        return change
