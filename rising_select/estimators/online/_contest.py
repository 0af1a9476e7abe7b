"""The decisions between turns: who trains, who serves, and when the race starts again."""

import copy
import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from rising_select._upgrade import former_names
from rising_select._utils._clone import clone
from rising_select.estimators.online._batches import Batch
from rising_select.estimators.online._changes import FEWEST_ROWS, Watch
from rising_select.estimators.online._scoring import POOLED_ROWS, StreamScorer
from rising_select.estimators.online.learners._copies import TRIAL, Copy
from rising_select.estimators.online.learners._learner import StreamLearner
from rising_select.race import Race
from rising_select.schedulers._base import Scheduler
from rising_select.schedulers._online import OnlineRedUCB, WatchedRedUCB
from rising_select.schedulers._trend import Trends

_OPENING, _OPENING_ROWS = 20, 200  # Every candidate trains for this many turns and rows at first.
_HEAD_START = 10  # With no extra updates, the leader does for this many batches.
_EARNING = 0.05  # extra updates a batch
_TURN_SHARE = 8  # A turn has at most one in this many of the rows since the last change.
# Models are copied again when the turns since the last change have grown by this share.
_STALE, _MOST_STALE = 0.05, 100


@dataclass(kw_only=True, eq=False)
class Contest:
    """The arguments are the selector's, as they were when its stream began."""

    learners: list[StreamLearner]
    scorer: StreamScorer
    scheduler: Scheduler
    budget: int | None
    seed: int
    extra_updates: int
    reopens: bool
    rescales: bool

    def __post_init__(self) -> None:
        self.best, self.noise, self.n_updates = 0, 0.0, 0
        #: Whether the scheduler reads the trends, and so needs no score for each batch.
        self.is_watched = isinstance(self.scheduler, OnlineRedUCB)
        self._has_returned = False
        self._open(Watch(), number=0)

    def _open(self, watch: Watch, number: int) -> None:
        """A race with no evidence yet, and a full allowance of extra updates."""
        n_arms = len(self.learners)
        self.trends, self.watch, self._opened_at = Trends(n_arms), watch, number
        scheduler = (
            WatchedRedUCB(self.trends, self.extra_updates > 0)
            if self.is_watched
            else self.scheduler
        )
        self.race = Race(
            n_arms,
            budget=self.budget,
            scheduler=scheduler,
            random_state=self.seed,
            warn_untried=False,
        )
        self._credit, self._copy_at = float(self.extra_updates), 0.0
        self.n_turns = self.n_rows = 0

    @property
    def is_opening(self) -> bool:
        return self.n_turns < _OPENING or self.n_rows < _OPENING_ROWS

    @property
    def usable(self) -> np.ndarray:
        """Who is neither retired nor set aside."""
        return np.array([learner.error is None for learner in self.learners])

    def rows_needed(self, batch: Batch) -> int:
        """For the next score. Small batches share one, for as long as nothing looks amiss."""
        may_grow = self.is_watched and self.scorer.method and batch.n_rows < FEWEST_ROWS
        grown = min(self.n_rows // _TURN_SHARE, POOLED_ROWS)
        return max(self.scorer.min_rows, grown if may_grow and self.watch.scores.is_steady else 0)

    def choose(self, n_batches: float) -> list[int]:
        """The scheduler's choices down to the leader, or all of them in the opening."""
        best, asked = self.best, list[int]()
        if self.is_watched and not self.extra_updates and self.learners[best].age < _HEAD_START:
            return [best]  # It then predicts well while the others train.
        room = self.room(n_batches)
        for arm, learner in enumerate(self.learners):
            with suppress(ValueError):  # The last turn may have had no score for it.
                self.race.cancel(arm)
            if learner.error:
                self.race.ask(arm=arm)  # so that it is not chosen
        while len(asked) < room and (best not in asked or self.is_opening):
            last_place = 0 < len(asked) == room - 1 and best not in asked
            if (chosen := self.race.ask(arm=best if last_place else None)) is None:
                break
            asked.append(chosen)
        return asked or [best]

    def room(self, n_batches: float) -> int:
        """How many may train for that long."""
        return 1 + max(int(self._credit / n_batches), 0)

    def pay(self, n_batches: int, n_updates: int) -> None:
        earned = min(self._credit + n_batches * _EARNING, self.extra_updates)
        self._credit = earned - max(n_updates - n_batches, 0)

    def judge(self, rows: Batch, scores: dict[int, float], number: int) -> tuple[str, Watch] | None:
        """Take the scores of a turn, and return any alarm."""
        served, is_due = scores.get(self.best), self.n_turns >= self._copy_at
        alarm = self.watch.alarm(served, rows) if self.reopens and served is not None else None
        for arm in sorted(scores, key=self.best.__ne__):
            learner, score = self.learners[arm], scores[arm]
            if winner := self._challenge(learner, rows, score, is_due):
                other, score = winner
                if arm == self.best and self.reopens and not other.trial:
                    self._go_back(other.batch, number)
                    return alarm or ("scores", Watch())
                learner.replace(other, number)
            if not learner.n_levels:
                self.trends.forget(arm)  # Any scores were another model's.
            self.trends.observe(arm, score, again=not learner.has_moved and learner.n_levels > 0)
            learner.record(score)
        self.n_turns, self.n_rows = self.n_turns + 1, self.n_rows + rows.n_rows
        if is_due and alarm is None and self.watch.scores.is_calm:
            self.noise = self.watch.scores.noise or self.noise
            self._copy_at = self.n_turns + min(_STALE * self.n_turns, _MOST_STALE)
            if self.reopens:
                self.save(number)
        return alarm

    def _challenge(
        self, learner: StreamLearner, rows: Batch, score: float, is_due: bool
    ) -> tuple[Copy, float] | None:
        """The copy that has now beaten the learner's model, and its score."""
        is_calm, winners = self.watch.scores.is_calm, []
        for other in learner.copies.all():
            is_asked = not is_calm or (is_due and other is not learner.copies.latest)
            if other.age and (is_asked or other.lead or other.trial):
                with suppress(Exception):  # It can try again on other rows.
                    own = self.scorer.of_model(other.model, rows)
                    if math.isfinite(own) and other.wins(own, score, rows.n_rows, self.noise):
                        winners.append((other, own))
        return max(winners, key=lambda each: (each[1], each[0].age), default=None)

    def _go_back(self, batch: int, number: int) -> None:
        """The time of that batch has returned, so all go on from where they were then."""
        self._has_returned = True
        for learner in self.learners:
            earlier = [each for each in learner.copies.all() if each.batch == batch]
            if earlier and learner.can_change:
                learner.replace(earlier[0], number)

    def tell(self, arm: int, score: float) -> None:
        if self.rescales:  # R-less-UCB expects scores in [0, 1], with noise of 0.1.
            trends, scored = self.trends, self.trends.n > 0
            lead = score - trends.level[trends.top(trends.level, scored)]
            noise = trends.leading_noise(scored)
            score = float(np.clip(0.5 + 0.1 * (lead / noise if noise else np.sign(lead)), 0, 1))
        with suppress(ValueError):  # The race may not have chosen it.
            self.race.tell(arm, score)

    def teach_fresh(self, learner: StreamLearner, batches: list[Batch]) -> None:
        """A fresh model is dropped when its trial or the allowance ends, or if it fails."""
        if (fresh := learner.copies.fresh) is None:
            return
        fresh.trial -= min(sum(batch.n_rows for batch in batches) / FEWEST_ROWS, 1)
        pupil, learner.copies.fresh = learner.with_model(fresh.model, fresh.age), None
        if fresh.trial > 0 and self._credit >= len(batches):
            self._credit -= len(batches)
            self.n_updates += len(batches)
            with suppress(Exception):
                for batch in batches:
                    pupil.learn(batch, self.scorer.classes)
                learner.copies.fresh, fresh.age = fresh, pupil.age

    def reopen(self, watch: Watch, batches: list[Batch], number: int) -> None:
        """Start again, with a fresh model beside each. It begins on the rows of the alarm."""
        self._open(watch, number)
        has_returned, self._has_returned = self._has_returned, False
        for learner in self.learners:
            learner.n_levels = 0
            learner.copies.keep(number)
            if learner.can_change and not has_returned:
                learner.copies.fresh = Copy(clone(learner.model), 0, self.noise, trial=TRIAL)
                self.teach_fresh(learner, batches)

    def try_out(self, batches: list[Batch]) -> None:
        """Let only a copy of the leader learn these, with the updates that they have not had."""
        leader, self._credit = self.learners[self.best], self._credit + len(batches)
        leader.copies.fresh = Copy(copy.deepcopy(leader.model), leader.age, self.noise, trial=TRIAL)
        self.teach_fresh(leader, batches)

    def keep(self, number: int) -> None:
        """Keep the models that were last saved, since the rows after them may do harm."""
        if self._copy_at >= 0:  # or no calm turn has passed since the last time
            self._copy_at = -1
            for learner in self.learners:
                learner.copies.keep(number)

    def save(self, number: int) -> None:
        for learner in self.learners:
            if learner.can_change:
                learner.save(self.noise, number - self._opened_at + 1, number)

    def choose_leader(self) -> None:
        usable = self.usable
        for arm, learner in enumerate(self.learners):
            if learner.is_retired:
                self.race.retire(arm)
        if (usable & (self.trends.n > 0)).any():
            self.best = self.trends.best_now(usable)
        elif not usable[self.best]:
            self.best = int((usable & [learner.age > 0 for learner in self.learners]).argmax())


__getattr__ = former_names(__name__)
