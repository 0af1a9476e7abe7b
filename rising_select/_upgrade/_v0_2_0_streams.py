"""The streams that release 0.2.0 pickled."""

from typing import Any

import numpy as np

from rising_select.estimators.online._batches import Batch, join
from rising_select.estimators.online._contest import Contest
from rising_select.estimators.online._form import Form
from rising_select.estimators.online._late import Waiting
from rising_select.estimators.online._scoring import StreamScorer, log_odds
from rising_select.estimators.online._stream import Stream
from rising_select.estimators.online.learners._copies import TRIAL, Copies, Copy

_RULES = ("scheduler", "budget", "seed", "extra_updates", "reopens", "rescales")
#: A learner had these on its class until they changed.
_DEFAULTS = {
    **dict.fromkeys(("age", "n_levels", "n_skipped", "n_misses", "n_restarts"), 0),
    **dict.fromkeys(("retry_at", "sound_rows", "spare"), None),
    "level": np.nan,
}
_GONE = ("margin", "n_scores", "_swapped", "_lead", "_n_leads", "_noise", "_trial")


def stream(old: Any) -> Stream:
    """The same models, evidence and record. Rows that were waiting for a score get none."""
    learners, judge = old.learners, old.judge
    for learner in learners:
        _learner(learner)
    models = [learner.model for learner in learners]
    sample = next((each.sound_rows for each in learners if each.sound_rows), Batch(None))
    scorer = StreamScorer(judge.scorer, judge.task, judge.classes, models, sample.y)
    scorer.name = judge.name
    rules = {name: getattr(old.contest.rules, name) for name in _RULES}
    contest = Contest(learners=learners, scorer=scorer, **rules)
    contest.best, contest.n_updates = old.best, old.n_updates
    contest.n_turns, contest.n_rows = old.contest.n_turns, old.contest.n_rows
    vars(contest.trends).update(vars(old.contest.trends))
    if contest.is_watched:
        vars(contest.race._arms).update(vars(old.contest.race._arms))
    else:
        contest.race = old.contest.race
    form, waiting = Form(sample, judge.task, judge.classes), Waiting(old.waiting._limit)
    new = Stream(contest, waiting, form, old.shared_batches, old.history)
    new.n_batches, new.n_changes, new.changes = old.n_batches, old.n_changes, old.changes
    new.trace = trace = old.trace
    if (last := vars(trace).pop("_n_batches", None)) is not None:
        trace.ends = [min(end, last) for end in range(trace.width, last + trace.width, trace.width)]
    new.running.add_score(old.running_score, old.n_scored_rows)
    if scorer.sorted_classes is not None and sample.y is not None:
        new.order.holds(sample, labels := sample.y.ravel().tolist(), 0, may_wait=False)
        new.order.learned(labels)
    _take_answers(new, old.waiting)
    return new


def _learner(learner: Any) -> None:
    state = vars(learner)
    state |= _DEFAULTS | state
    learner.use(learner.model, learner.age)
    learner.copies, learner.has_moved = Copies(), not learner.n_scores
    if (spare := state.pop("spare")) is not None:
        learner.copies.fresh = Copy(
            spare.model, vars(spare).get("age", 0), state["_noise"], trial=TRIAL
        )
    for name in _GONE:
        state.pop(name, None)


def _take_answers(new: Stream, old: Any) -> None:
    """Of rows that wait for their labels, and of those that have them but were not yet scored."""
    for answer in (*old._answers.values(), *old._held_answers):
        if new.scorer.method == "decision_function" and "predict_proba" in answer:
            answer.setdefault("decision_function", log_odds(answer["predict_proba"]).tolist())
    if old._held:
        new.waiting._answers.update(enumerate(old._held_answers))
        rows, responses = new.waiting.settle(list(range(len(old._held_answers))))
        new.running.add(join(old._held).take(rows), responses)
    new.waiting._answers, new.waiting._overflowed = old._answers, old._overflowed
