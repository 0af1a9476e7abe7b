"""From a selector's arguments and its first batch to a stream."""

import math
from collections import deque
from dataclasses import replace
from typing import Any

from rising_select._utils._checks import check_count, check_options, draw_seed
from rising_select.estimators._space import SearchSpace
from rising_select.estimators.inputs._candidates import Named
from rising_select.estimators.inputs._scorers import check_own_scores
from rising_select.estimators.inputs._task import task_of_candidates
from rising_select.estimators.online._batches import Batch
from rising_select.estimators.online._changes import FEWEST_ROWS
from rising_select.estimators.online._contest import EXTRA, Contest, Rules
from rising_select.estimators.online._late import Waiting
from rising_select.estimators.online._scoring import Judge
from rising_select.estimators.online._stream import Stream
from rising_select.estimators.online.learners._learner import StreamLearner
from rising_select.schedulers._registry import resolve_scheduler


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
    judge = Judge(selector.scoring, task, None if task == "regressor" else classes)
    rules = rules_of(selector, len(named), judge, seed, selector.budget, n_rows=sample.n_rows)
    shared_batches = math.inf if options["train_all"] else options["warm_up"]
    if length is not None:
        length -= 1 if shared_batches else len(named)  # first batches have no score
    return Stream(
        learners,
        _contest(selector, rules, len(named), length),
        judge,
        Waiting(options["max_waiting"]),
        columns=sample.columns,
        shared_batches=shared_batches,
        history=deque(maxlen=options["max_history"]),
    )


def rules_of(
    selector: Any, n_arms: int, judge: Judge, seed: int, budget: int | None, *, n_rows: int
) -> Rules:
    """For batches of `n_rows`."""
    turn_length = math.ceil(judge.min_rows / n_rows)
    stretch = math.ceil(FEWEST_ROWS / (turn_length * n_rows))
    auto = _is_auto(selector.scheduler)
    default = "r-less-ucb" if selector.train_all else "online"
    if _is_auto(selector.extra_updates):
        extra_updates = EXTRA * stretch * turn_length * n_arms if auto else 0
    else:
        extra_updates = check_count("extra_updates", selector.extra_updates, minimum=0)
    return Rules(
        scheduler=resolve_scheduler(default if auto else selector.scheduler),
        budget=budget,
        seed=seed,
        extra_updates=extra_updates,
        reopens=bool(selector.detect_changes),
        stretch=stretch,
        turn_length=turn_length,
        rescales=auto and bool(selector.train_all) and judge.name != "accuracy",
    )


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _contest(selector: Any, rules: Rules, n_arms: int, length: int | None) -> Contest:
    try:
        return Contest(rules, n_arms)
    except ValueError:
        if rules.budget is not None:
            raise
    if length is None:
        raise ValueError(
            f"scheduler={selector.scheduler!r} plans for a known end, and a stream has none. Give "
            'budget=, the number of batches to plan for, or use scheduler="auto".'
        )
    return Contest(replace(rules, budget=max(length, 1)), n_arms)
