"""Streams that release 0.1.0 pickled."""

import math
from typing import Any

from rising_select.estimators.online._contest import Contest, Turn
from rising_select.estimators.online._late import Waiting
from rising_select.estimators.online._scoring import name_of
from rising_select.estimators.online._start import rules_of
from rising_select.estimators.online._stream import Stream


class StoredStream:
    """Takes the attributes of a pickled stream, or of its turn."""


def upgraded(stored: StoredStream, selector: Any) -> Stream:
    """The same models and evidence, in a stream that can notice a change."""
    old: Any = stored
    old.judge.name = name_of(selector.scoring, old.judge.task)
    n_rows = max(round(old.n_scored_rows / max(old.n_batches - 1, 1)), 1)
    rules = rules_of(
        selector, len(old.learners), old.judge, 0, old.race._arms.budget, n_rows=n_rows
    )
    contest = Contest(rules, len(old.learners))
    contest.race, contest.trends = old.race, old.trends
    contest.n_turns, contest.n_rows = old.n_batches, old.n_scored_rows
    for arm, learner in enumerate(old.learners):
        learner.age, learner.retry_at = learner.n_batches, math.inf if learner.error else None
        learner.n_levels = int(old.trends.n[arm])
        learner.level = float(old.trends.level[arm]) if learner.n_levels else math.nan
    stream = Stream(
        old.learners,
        contest,
        old.judge,
        Waiting(selector.max_waiting),
        old.columns,
        old.shared_batches,
        old.history,
        best=old.best,
        n_batches=old.n_batches,
        n_updates=sum(learner.n_batches for learner in old.learners),
        n_scored_rows=old.n_scored_rows,
        running_score=old.running_score,
    )
    for batch, arm, _, score in old.history:
        stream.trace.add(batch, {arm: score}, None, [arm])
    if (turn := old._turn) is not None:
        before = {arm: old.learners[arm].with_model(model) for arm, model in turn.before.items()}
        asked = [turn.arm] if turn.asked else []
        stream.turn = Turn(
            [turn.arm], asked, turn.first, turn.rows_needed, turn.held, turn.learned, before
        )
    return stream
