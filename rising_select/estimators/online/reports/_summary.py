"""Where a stream stands: who serves, the leaderboard, and the changes."""

import numpy as np

from rising_select._utils._text import count, format_score, one_line
from rising_select.estimators.online._stream import Stream
from rising_select.estimators.online.learners._learner import StreamLearner
from rising_select.estimators.results._layout import Column, Report, failure_lines

_TOP_ROWS, _LAST_CHANGES = 20, 10
_CAUSES = {"scores": "the scores moved", "inputs": "the inputs moved"}


def ranks(stream: Stream) -> np.ndarray:
    """The order in which the candidates would serve, with the failed ones last."""
    waiting = stream.contest.usable
    places = np.full(len(waiting), waiting.sum() + 1)
    for rank in range(1, waiting.sum() + 1):
        arm = stream.contest.trends.best_now(waiting) if rank > 1 else stream.contest.best
        places[arm], waiting[arm] = rank, False
    return places


def ranking(stream: Stream) -> list[int]:
    """Candidate indices from best to worst."""
    return np.argsort(ranks(stream), kind="stable").tolist()


def report(stream: Stream) -> Report:
    places = ranks(stream)
    order = ranking(stream)[:_TOP_ROWS]
    shown = [stream.learners[arm] for arm in order]
    columns = [
        Column("rank", [str(place) for place in places[order]]),
        Column("candidate", [_name(each) for each in shown], numeric=False),
        Column(f"recent {stream.scorer.name}", [format_score(each.level) for each in shown]),
        Column("batches", [f"{each.n_batches:,}" for each in shown]),
        Column("skipped", [f"{each.n_skipped:,}" for each in shown]),
        Column("restarts", [f"{each.n_restarts:,}" for each in shown]),
        Column("status", ["serving", *(each.status for each in shown[1:])], numeric=False),
    ]
    notes = failure_lines((_name(each), each.error) for each in stream.learners)
    if rest := len(places) - len(shown):
        notes.insert(0, f"... and {rest:,} more; cv_results_ has them all.")
    return Report(_headline(stream), columns, notes, [_changes(stream)])


def _name(learner: StreamLearner) -> str:
    return one_line(learner.name, 60)


def _headline(stream: Stream) -> list[str]:
    leader, metric = stream.learners[stream.contest.best], stream.scorer.name
    batches = f"{stream.n_batches:,} batch{'es' * (stream.n_batches != 1)}"
    lines = [
        f"Serving: {_name(leader)}, recent {metric} {format_score(leader.level)}.",
        f"{batches} took {count(stream.contest.n_updates, 'update')}. Running {metric}: "
        f"{format_score(stream.running.value)} on {count(stream.running.n_rows, 'row')}.",
    ]
    if stream.waiting:
        lines.append(f"Waiting for a label: {count(len(stream.waiting), 'prediction')}.")
    if n_held := stream.order.counts.total():
        lines.append(f"Waiting for labels of the other classes: {count(n_held, 'row')}.")
    return lines


def _changes(stream: Stream) -> list[str]:
    if not stream.contest.reopens:
        return ["Changes were not looked for."]
    if not stream.n_changes:
        return ["No change was noticed."]
    shown = list(stream.changes)[-_LAST_CHANGES:]
    latest = f" The last {len(shown)}:" if 0 < len(shown) < stream.n_changes else ""
    return [
        f"The race reopened after {count(stream.n_changes, 'change')}.{latest}",
        *(
            f"Batch {batch:,}: {_CAUSES[cause]} while {_name(stream.learners[leader])} served."
            for batch, cause, leader in shown
        ),
    ]
