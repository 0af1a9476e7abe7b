"""The course of `fit`. A selector that only predicts never imports it."""

import time
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from rising_select._utils._checks import check_choice, check_options, draw_seed
from rising_select._utils._warnings import warn
from rising_select.callbacks._monitor import Monitor
from rising_select.estimators._delegation import own_outputs
from rising_select.estimators._describing import Describer
from rising_select.estimators._plan import Plan
from rising_select.estimators._run import Fit, Outcome
from rising_select.estimators.inputs import _earlier, _queries, _task
from rising_select.estimators.inputs._data import check_data
from rising_select.estimators.results import _attributes, _diagnosis
from rising_select.execution.checkpoint._checkpoint import Checkpoint
from rising_select.execution.checkpoint._folder import FolderCheckpoint
from rising_select.execution.checkpoint._warm_start import WarmCheckpoint

_OPTIONS = (
    *("budget", "max_units", "batch_size", "n_slices", "time_budget", "max_latency"),
    *("error_score", "n_jobs", "checkpoint", "warm_start", "ensemble", "return_train_score"),
)


def fit(selector: Any, X: Any, y: Any, params: dict[str, Any], held: Any, start_from: Any) -> None:
    """`held` is X_val, y_val and their weights."""
    started, (X_val, y_val, sample_weight_val) = time.monotonic(), held
    options = check_options(**{name: getattr(selector, name) for name in _OPTIONS})
    check_choice("task", selector.task, _task.DECLARED)
    _earlier.check(start_from)
    monitor = Monitor(selector.callbacks, verbose=selector.verbose, estimator=selector)
    checkpoint = _checkpoint(selector)
    stored, seed = checkpoint.read_header(), draw_seed(selector.random_state)
    queries, params = _queries.take_queries(selector._entrants(), X, X_val, params)
    if queries:
        sample_weight_val = _queries.by_row(sample_weight_val, queries.scored)
    is_raw = selector._takes_raw_rows()
    given = check_data(X, y, params, X_val, y_val, sample_weight_val, is_raw=is_raw)
    given = replace(given, queries=queries)
    if stored:
        # A time budget shapes the units, and a resumed race must keep its own.
        options["time_budget"] = stored["time_budget"]
        if not isinstance(selector.random_state, Integral):
            seed = stored["seed"]  # None and generators draw another one each time
    lineup, data = selector._enter(given, seed, stored)
    if start_from is not None:
        lineup = _earlier.carried_into(lineup, start_from, selector)
    plan = Plan(selector, lineup, data, given, seed, options, started)
    choose = partial(_attributes.ask_refit, selector, plan) if callable(selector.refit) else None
    with own_outputs(lineup.reads_alike):
        try:
            outcome = Fit(Describer(selector, plan, given), checkpoint, monitor, choose).run()
        finally:
            selector._stopped = checkpoint.state if isinstance(checkpoint, WarmCheckpoint) else None
        if outcome.winner is not None:
            _attributes.keep_results(selector, outcome, plan, data)
    _tell(selector, outcome, plan)


def _tell(selector: Any, outcome: Outcome, plan: Plan) -> None:
    """Raise or warn of what went wrong."""
    if outcome.stop_reason == "interrupted":
        raise KeyboardInterrupt
    if outcome.winner is None:
        raise _diagnosis.explain_no_winner(outcome)
    if outcome.refusal is not None:
        raise outcome.refusal
    _diagnosis.warn_of_losses(outcome, minds_untried=not plan.lineup.carried)
    _diagnosis.warn_of_latency(outcome, plan.workload.latency)
    if selector.return_train_score:
        _diagnosis.warn_of_missing_train_scores(outcome)
    if selector._still_improving and outcome.stop_reason in ("budget", "time_budget"):
        warn(
            f"The winner {selector.best_name_!r} was still improving when the "
            f"{outcome.stop_reason} ran out. A larger one should give a better model.",
            ConvergenceWarning,
        )


def _checkpoint(selector: Any) -> Checkpoint:
    checkpoint = Checkpoint()
    if selector.checkpoint is not None:
        checkpoint = FolderCheckpoint(Path(selector.checkpoint))
    elif selector.warm_start:
        checkpoint = WarmCheckpoint(getattr(selector, "_stopped", None))
    if selector.warm_start and hasattr(selector, "history_") and checkpoint.read_header() is None:
        warn(
            "The earlier race was not kept where this fit looks for it, so this one starts "
            "afresh. Set warm_start=True, and any checkpoint, before the first fit."
        )
    return checkpoint
