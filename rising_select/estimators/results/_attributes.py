"""The attributes that a fit leaves on its selector."""

from numbers import Integral
from typing import Any

import numpy as np

from rising_select._utils._text import describe
from rising_select.delivery._base import Delivered
from rising_select.estimators._plan import Plan
from rising_select.estimators._run import Outcome
from rising_select.estimators.inputs import _scorers
from rising_select.estimators.inputs._data import Data
from rising_select.estimators.results import _assessing, _tables
from rising_select.estimators.results._rebuilding import Recipes
from rising_select.validation._rising import is_rising
from rising_select.validation._rows import in_sorted_order

_NOT_OF_EVERY_FIT = (
    *("best_estimator_", "refit_time_", "ensemble_", "_sorted", "_reader"),
    *("expected_score_", "baseline_score_", "out_of_fold_", "_intervals"),
)


def _results_table(selector: Any, outcome: Outcome, metric: str) -> dict[str, Any]:
    n_named = len(outcome.ledger.names)  # Ctrl-C may fall between the two
    entries = [each.entry for each in outcome.roster.entrants[:n_named]]
    table = _tables.candidate_table(
        outcome,
        params=[entry.params for entry in entries],
        steering=metric,
        error_score=np.nan if selector.error_score == "raise" else float(selector.error_score),
        has_train_scores=selector.return_train_score,
    )
    return table | _tables.param_columns([entry.tuned for entry in entries])


def ask_refit(selector: Any, plan: Plan, outcome: Outcome) -> int:
    """Ask a callable `refit`."""
    table = _results_table(selector, outcome, plan.workload.metric)
    names, scored = table["name"].copy(), outcome.ledger.contending()
    index = selector.refit(table)
    if not isinstance(index, Integral) or isinstance(index, bool):
        raise TypeError(f"refit must return the index of a candidate, got {index!r}.")
    if not 0 <= int(index) < len(names):
        raise IndexError(f"refit returned {index}, but there are {len(names)} candidates.")
    if not scored[int(index)]:
        raise ValueError(
            f"refit chose {names[index]!r}, which has no score or is closed. Leave out the "
            "rows of cv_results_ whose noise or score is NaN, for example with within_noise."
        )
    return int(index)


def keep_results(selector: Any, outcome: Outcome, plan: Plan, data: Data) -> None:
    best = outcome.winner
    assert best is not None
    ledger, workload, entry = outcome.ledger, plan.workload, outcome.roster.entrants[best].entry
    selector._metric = metric = workload.metric
    selector.history_ = _tables.history_table(outcome)
    selector.cv_results_ = table = _results_table(selector, outcome, metric)
    selector._recipes = Recipes.of(plan, outcome.roster)
    selector.best_index_, selector.best_name_, selector.best_params_ = (
        best,
        entry.name,
        entry.params,
    )
    selector.best_size_ = table["best_size"][best]
    selector.best_score_ = float(table[f"mean_test_{metric}"][best])
    selector.n_units_, selector.stop_reason_ = len(ledger.history), outcome.stop_reason
    selector.n_splits_ = max(len(workload.splits), 1)
    several = _scorers.is_multimetric(selector.scoring)
    selector.scorer_ = workload.scorers if several else workload.scorers["score"]
    selector._is_open, selector._is_fully_refitted = outcome.roster.has_more(), False
    for name in _NOT_OF_EVERY_FIT:
        selector.__dict__.pop(name, None)  # an earlier fit's
    if outcome.delivered is not None:
        _keep_models(
            selector, outcome.delivered, is_classifier=workload.validation.classes is not None
        )

    model = entry.estimator if outcome.delivered is None else outcome.delivered.winner.estimator
    selector._metric_name = _scorers.metric_name(workload, selector.scoring, model)
    selector._score_noise = noise.own if (noise := outcome.noise) and noise.own >= 0 else None
    curve = [event.score for event in ledger.curves[best]]
    may_go_on = ledger.statuses[best] == "paused" and not selector._is_fully_refitted
    selector._still_improving = may_go_on and is_rising(curve, selector._score_noise)
    _keep_data(selector, plan, data)
    _keep_assessment(selector, outcome, plan, data)


def _keep_data(selector: Any, plan: Plan, data: Data) -> None:
    """How it was read and split."""
    selector._columns, origin = data.columns, plan.lineup.origin
    selector._table, selector._target = (origin.table, origin.target) if origin else (None, None)
    notes = [plan.splitting.described(data.n_rows), *data.notes]
    selector._data_notes = [*notes, *filter(None, [selector._target and selector._target.note])]
    selector._is_portfolio = plan.lineup.reads_alike
    selector._positive_label = plan.positive_label


def _keep_assessment(selector: Any, outcome: Outcome, plan: Plan, data: Data) -> None:
    # An estimator's own `score` may be anything, and so need not be one that a constant can have.
    is_known = selector.scorer_ is not None or selector._metric_name != "score"
    expectation = _assessing.expectation(outcome, plan, has_baseline=is_known)
    selector.expected_score_, selector.baseline_score_ = expectation
    # A y or a prediction may be anything that the user's own model and scorer agree on.
    selector._by_chance = selector.baseline_score_
    selector._why_no_intervals = "this fit kept no validation predictions of one quantity"
    try:
        selector._by_chance = _assessing.score_by_chance(outcome, plan, selector.baseline_score_)
        is_kept = data.is_kept if plan.workload.splits else data.is_kept_val
        if (out_of_fold := _assessing.out_of_fold(outcome, plan, is_kept)) is not None:
            selector.out_of_fold_ = out_of_fold
        selector._intervals = _assessing.intervals(outcome, plan) if outcome.delivered else None
    except Exception as error:
        selector._why_no_intervals = f"this fit could not model its errors ({describe(error)})"


def _keep_models(selector: Any, delivered: Delivered, *, is_classifier: bool) -> None:
    winner, mean, table = delivered.winner, delivered.mean, selector.cv_results_
    selector.best_estimator_ = predictor = delivered.best_estimator
    if winner.refit_seconds is not None:
        selector.refit_time_ = winner.refit_seconds
    if check := delivered.cross_check:
        selector._n_further_folds = check.n_folds
    if winner.size is not None:
        selector.best_size_ = winner.size
        selector._is_fully_refitted = winner.unit == table["max_units"][winner.candidate]
    if mean is not None:
        selector.ensemble_ = predictor = mean.estimator
        selector._ensemble_score, table["weight"] = mean.score, np.zeros(len(table["name"]))
        table["weight"][list(mean.weights)] = list(mean.weights.values())
    if is_classifier and (view := in_sorted_order(predictor)) is not predictor:
        selector._sorted = view
