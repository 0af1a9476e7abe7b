"""What a race's validation rows say of the model that it delivers."""

import math
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score

from rising_select._utils._compat import is_on_labels
from rising_select._utils._inspect import is_pairwise, is_sklearn
from rising_select._utils._isolation import guarded
from rising_select._utils._rows import take
from rising_select.estimators._plan import Plan
from rising_select.estimators._run import Outcome
from rising_select.estimators.results._expected import (
    ExpectedScore,
    best_constant_score,
    expected_score,
    luck_of_the_best,
    standard_error,
)
from rising_select.models._intervals import Intervals, NumberColumns, TableColumns
from rising_select.validation._ndcg import ndcg
from rising_select.validation._validation import Validation

#: Intervals learn from no more rows than these: in all, and for each second of a time budget.
_MOST_ROWS, _ROWS_PER_SECOND, _FEWEST_ROWS = 10_000, 1000, 500
#: In standard errors. It is more on pure noise, and less where the classes lie apart.
_LUCK_OF_A_THRESHOLD = 0.8
_SHUFFLES = 4


def expectation(outcome: Outcome, plan: Plan, *, has_baseline: bool) -> tuple[ExpectedScore, float]:
    """And the baseline."""
    ledger, validation, noise = outcome.ledger, plan.workload.validation, outcome.noise
    assert noise is not None
    assert outcome.winner is not None
    events = ledger.contending()
    scored = [index for index, event in enumerate(events) if event]
    curves = [np.array(ledger.eligible_scores(index)) for index in scored]
    mean, gap_noise = outcome.delivered and outcome.delivered.mean, noise.usual_gap or noise.own
    score = mean.score if mean else max(ledger.eligible_scores(outcome.winner))
    if check := outcome.delivered and outcome.delivered.cross_check:
        score, curves = check.scores[outcome.winner], [np.array([s]) for s in check.scores.values()]
        gap_noise /= math.sqrt(1 + check.n_folds)
    luck = luck_of_the_best(curves, gap_noise)
    if plan.workload.tunes_threshold:
        luck += _LUCK_OF_A_THRESHOLD * np.nan_to_num(noise.own)
    baseline = best_constant_score(validation) if has_baseline else math.nan
    perfect = _perfect(validation) if has_baseline else math.inf
    error = standard_error(noise.own, score - baseline, validation.n_rows)
    is_mean = bool(mean and len(mean.weights) > 1)
    return expected_score(score, float(luck), error, perfect, is_mean=is_mean), baseline


def score_by_chance(outcome: Outcome, plan: Plan, baseline: float) -> float:
    """What a model must beat to have learnt something; NaN if nothing could.

    Under a metric such as macro F1, guessing does better than any constant.
    """
    validation, labels = plan.workload.validation, outcome.predicted.get("predict")
    if not baseline < _perfect(validation):
        return math.nan
    can_guess = validation.source.task == "classifier" and is_on_labels(validation.steering.given)
    if not can_guess or labels is None or validation.steering.metric is accuracy_score:
        return baseline
    rng = np.random.default_rng(validation.seed)
    guesses = (rng.choice(labels, validation.n_rows) for _ in range(_SHUFFLES))
    with guarded(Warning):
        return max(baseline, float(np.mean([validation.score({"predict": g}) for g in guesses])))


def _perfect(validation: Validation) -> float:
    parts = validation.steering.parts
    if parts is None or "likelihood" in getattr(parts.metric, "__name__", ""):
        return math.inf
    if not is_sklearn(parts.metric) and parts.metric is not ndcg:
        return math.inf
    return float(parts.sign > 0)


def out_of_fold(outcome: Outcome, plan: Plan, is_kept: np.ndarray | None) -> dict[str, Any] | None:
    """In the order of the rows. `is_kept` says which of the user's rows the race had."""
    if not outcome.predicted:
        return None
    validation = plan.workload.validation
    places = _places(outcome, validation)
    rows = np.concatenate(validation.held)[places]
    order = np.argsort(rows, kind="stable")
    if is_kept is not None:
        rows = np.flatnonzero(is_kept)[rows]
    found = {method: values[order] for method, values in outcome.predicted.items()}
    if validation.classes is not None and "predict" in found:
        found["predict"] = validation.classes[found["predict"]]
    return {"row": rows[order], **found}


def intervals(outcome: Outcome, plan: Plan) -> Intervals | None:
    """For a regressor with one output."""
    workload, predicted = plan.workload, outcome.predicted.get("predict")
    validation, origin = workload.validation, plan.lineup.origin
    if workload.task != "regressor" or predicted is None or predicted.size != len(predicted):
        return None
    places = _places(outcome, validation)
    most = np.clip(_ROWS_PER_SECOND * (workload.time_budget or math.inf), _FEWEST_ROWS, _MOST_ROWS)
    usable = np.flatnonzero((validation.weights[places] > 0) & np.isfinite(predicted.ravel()))
    chosen = np.sort(np.random.default_rng(workload.seed).permutation(usable)[: int(most)])
    if len(chosen) < 2 or validation.source.labels is None:
        return None
    places = places[chosen]
    rows = np.concatenate(validation.held)[places]
    X, groups = (
        take(validation.X, rows),
        rows if validation.groups is None else validation.groups[rows],
    )
    if origin is not None:
        columns: Any = None if origin.table.is_sparse else TableColumns(origin.table)
    else:
        columns = None if is_pairwise(plan.lineup.named()[0][1]) else NumberColumns.of(X)
    known = validation.truth[places], validation.weights[places]
    return Intervals(columns, X, predicted.ravel()[chosen].astype(float), *known, groups)


def _places(outcome: Outcome, validation: Validation) -> np.ndarray:
    """Of the predictions in the list of validation rows."""
    is_whole = len(next(iter(outcome.predicted.values()))) == validation.n_rows
    return np.arange(validation.n_rows) if is_whole else validation.sample.places
