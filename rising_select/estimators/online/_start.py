"""From a selector's arguments and its first batch to a stream."""

import math
from collections import deque
from functools import partial
from typing import Any

from rising_select._utils._checks import check_count, check_options, draw_seed
from rising_select.estimators._space import SearchSpace
from rising_select.estimators.inputs._candidates import Named
from rising_select.estimators.inputs._scorers import check_own_scores
from rising_select.estimators.inputs._task import task_of_candidates
from rising_select.estimators.online._batches import Batch
from rising_select.estimators.online._changes import FEWEST_ROWS
from rising_select.estimators.online._contest import Contest
from rising_select.estimators.online._form import Form
from rising_select.estimators.online._late import Waiting
from rising_select.estimators.online._scoring import StreamScorer
from rising_select.estimators.online._stream import Stream
from rising_select.estimators.online.learners._learner import StreamLearner
from rising_select.schedulers._registry import resolve_scheduler

#: The default `extra_updates` for each candidate, if each batch is enough for a score.
EXTRA = 80


def start(selector: Any, named: Named, sample: Batch, classes: Any, length: int | None) -> Stream:
    """`length` is the number of batches, if it is known."""
    if spaces := [name for name, entry in named if isinstance(entry, SearchSpace)]:
        raise ValueError(
            f"A stream cannot tune a SearchSpace: {spaces}. List the estimators to race, or "
            "use RisingModelSelector."
        )
    names = ("train_all", "warm_up", "max_history", "max_waiting", "detect_changes")
    options = check_options(**{name: getattr(selector, name) for name in names})
    seed, task = draw_seed(selector.random_state), task_of_candidates(named)
    learners = [StreamLearner(name, estimator, seed, sample) for name, estimator in named]
    if selector.scoring is None and task not in ("classifier", "regressor"):
        check_own_scores(named)
    classes = None if task == "regressor" else classes
    scorer = StreamScorer(
        selector.scoring, task, classes, [each.model for each in learners], sample.y
    )
    form = Form(sample, task, classes)
    form.checked(sample, learners)
    shared_batches = math.inf if options["train_all"] else options["warm_up"]
    auto, train_all = _is_auto(selector.scheduler), bool(options["train_all"])
    if _is_auto(selector.extra_updates):
        batches_a_score = math.ceil(max(scorer.min_rows, FEWEST_ROWS) / sample.n_rows)
        extra_updates = EXTRA * batches_a_score * len(named) if auto else 0
    else:
        extra_updates = check_count("extra_updates", selector.extra_updates, minimum=0)
    default = "r-less-ucb" if train_all else "online"
    contest_with = partial(
        Contest,
        learners=learners,
        scorer=scorer,
        scheduler=resolve_scheduler(default if auto else selector.scheduler),
        seed=seed,
        extra_updates=extra_updates,
        reopens=bool(options["detect_changes"]),
        rescales=auto and train_all and scorer.name != "accuracy",
    )
    try:
        contest = contest_with(budget=selector.budget)
    except ValueError:
        if selector.budget is not None:
            raise
        if length is None:
            raise ValueError(
                f"scheduler={selector.scheduler!r} plans for a known end, and a stream has none. "
                'Give budget=, the number of batches to plan for, or use scheduler="auto".'
            ) from None
        n_unscored = 1 if shared_batches else len(named)
        contest = contest_with(budget=max(length - n_unscored, 1))
    history = deque[tuple[int, int, int, float]](maxlen=options["max_history"])
    return Stream(contest, Waiting(options["max_waiting"]), form, shared_batches, history)


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
