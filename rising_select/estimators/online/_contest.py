"""Who trains next: the race since the stream last changed, and the updates that it may add."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rising_select.estimators.online._batches import Batch
from rising_select.race import Race
from rising_select.schedulers._base import Scheduler
from rising_select.schedulers._online import OnlineRedUCB, WatchedRedUCB
from rising_select.schedulers._trend import Trends

#: Every candidate trains for this many turns at first. With no extra updates, the leader does.
OPENING = 10
#: The default `extra_updates` for each candidate, and the batches that earn one back.
EXTRA = 20


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The selector's arguments as they were when its stream began."""

    scheduler: Scheduler
    budget: int | None
    seed: int
    extra_updates: int
    reopens: bool
    #: Counts of scores are multiplied by this, since a few rows prove little.
    stretch: int
    #: The batches that it takes to get a score.
    turn_length: int
    rescales: bool

    @property
    def watched(self) -> bool:
        """Whether the scheduler reads the trends, so that scores of resting learners help it."""
        return isinstance(self.scheduler, OnlineRedUCB)


@dataclass
class Turn:
    """The learners that train next. It lasts one batch, or until there are rows for a score."""

    arms: list[int]
    asked: list[int] = field(default_factory=list)  # those that the race must be told of
    first: bool = False  # they are untrained, so the batch has no score
    rows_needed: int = 0
    held: list[Batch] = field(default_factory=list)
    learned: set[int] = field(default_factory=set)  # who has trained on the held batches
    before: dict[int, Any] = field(default_factory=dict)  # those learners from before that

    def rows_with(self, batch: Batch) -> int:
        return sum(each.n_rows for each in self.held) + batch.n_rows


class Contest:
    """A race with no evidence yet, and a full allowance of extra updates."""

    def __init__(self, rules: Rules, n_arms: int) -> None:
        self.rules, self.trends = rules, Trends(n_arms)
        self.race = Race(
            n_arms,
            budget=rules.budget,
            scheduler=WatchedRedUCB(self.trends) if rules.watched else rules.scheduler,
            random_state=rules.seed,
            warn_untried=False,
        )
        self.credit = float(rules.extra_updates)
        self.n_turns = self.n_rows = 0
        self._is_asking = False

    @property
    def is_opening(self) -> bool:
        return self.n_turns < OPENING * self.rules.stretch

    def next_turn(self, best: int, ages: np.ndarray, usable: np.ndarray, *, shared: bool) -> Turn:
        """`ages` are the batches that each model has learned. In a `shared` turn all train."""
        if self._is_asking:  # Ctrl-C cut the last turn short.
            for arm in range(len(ages)):
                with suppress(ValueError):
                    self.race.cancel(arm)
        self._is_asking = True
        room = 1 if shared else 1 + max(int(self.credit / self.rules.turn_length), 0)
        if untrained := np.flatnonzero(usable & (ages == 0)).tolist():
            return Turn(untrained[:room], first=True)
        if self.rules.watched and not self.rules.extra_updates and ages[best] < OPENING:
            return Turn([best])  # It then predicts well while the others train.
        barred = np.flatnonzero(~usable).tolist()
        for arm in barred:
            self.race.ask(arm=arm)
        asked = self._ask(best, room)
        for arm in barred:
            self.race.cancel(arm)
        return Turn(asked or [best], asked)

    def _ask(self, best: int, room: int) -> list[int]:
        """The scheduler's choices down to the leader, or all of them in the opening."""
        asked: list[int] = []
        while len(asked) < room and (best not in asked or self.is_opening):
            last_place = 0 < len(asked) == room - 1 and best not in asked
            if (arm := self.race.ask(arm=best if last_place else None)) is None:
                break
            asked.append(arm)
        return asked

    def count(self, n_rows: int, extra_updates: int) -> None:
        self.n_rows += n_rows
        self.credit = min(self.credit + 1 / EXTRA, self.rules.extra_updates) - extra_updates

    def end(self, turn: Turn, signals: dict[int, float]) -> None:
        self.n_turns += 1
        for arm in turn.asked:
            if arm not in signals:
                self.race.cancel(arm)
            elif self.rules.rescales:
                self.race.tell(arm, self._rescaled(signals[arm]))
            else:
                self.race.tell(arm, signals[arm])
        self._is_asking = False

    def _rescaled(self, score: float) -> float:
        """The score as R-less-UCB expects it: in [0, 1], with noise of 0.1."""
        trends, scored = self.trends, self.trends.n > 0
        lead = score - trends.level[trends.top(trends.level, scored)]
        noise = trends.leading_noise(scored)
        return float(np.clip(0.5 + 0.1 * (lead / noise if noise else np.sign(lead)), 0, 1))
