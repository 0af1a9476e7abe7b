"""What a race's validation rows say of the model that it delivers."""

import math
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline

from rising_select._utils._inspect import is_pairwise, is_sklearn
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
from rising_select.models._intervals import Intervals, NumberColumns
from rising_select.validation._validation import Validation

#: Intervals learn from no more rows than these: in all, and for each second of a time budget.
_MOST_ROWS, _ROWS_PER_SECOND, _FEWEST_ROWS = 10_000, 1000, 500


def expectation(outcome: Outcome, plan: Plan, *, has_baseline: bool) -> tuple[ExpectedScore, float]:
    """And the baseline."""
    ledger, validation, noise = outcome.ledger, plan.workload.validation, outcome.noise
    assert noise is not None
    assert outcome.winner is not None
    events = ledger.contending()
    scored = [index for index, event in enumerate(events) if event]
    curves = [np.array(ledger.eligible_scores(index)) for index in scored]
    luck = luck_of_the_best(curves, noise.gaps[scored], noise.own)
    mean = outcome.delivered and outcome.delivered.mean
    score = mean.score if mean else max(ledger.eligible_scores(outcome.winner))
    baseline = best_constant_score(validation) if has_baseline else math.nan
    perfect = _perfect(validation) if has_baseline else math.inf
    error = standard_error(noise.own, score - baseline, validation.n_rows)
    is_mean = bool(mean and len(mean.weights) > 1)
    return expected_score(score, luck, error, perfect, is_mean=is_mean), baseline


def _perfect(validation: Validation) -> float:
    parts = validation.steering.parts
    if parts is None or not is_sklearn(parts.metric) or "likelihood" in parts.metric.__name__:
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
    X = take(validation.X, np.concatenate(validation.held)[places])
    if origin is not None:
        columns = _table_columns(origin.table)
    else:
        columns = None if is_pairwise(plan.lineup.named()[0][1]) else NumberColumns.of(X)
    known = validation.truth[places], validation.weights[places]
    return Intervals(columns, X, predicted.ravel()[chosen].astype(float), *known)


def _places(outcome: Outcome, validation: Validation) -> np.ndarray:
    """Of the predictions in the list of validation rows."""
    is_whole = len(next(iter(outcome.predicted.values()))) == validation.n_rows
    return np.arange(validation.n_rows) if is_whole else validation.sample.places


def _table_columns(layout: Any) -> Any:
    from rising_select.tables._reader import TableReader
    from rising_select.tables.encoding._encoder import TableEncoder
    from rising_select.tables.encoding._labels import MeanLabels
    from rising_select.tables.encoding._numbers import Numbers

    if layout.is_sparse:
        return None
    strings = tuple(layout.name_out(each.name) for each in layout.of_kind("category", "text"))
    parts = (Numbers(), MeanLabels(strings)) if strings else ()
    return make_pipeline(TableReader(layout=layout), TableEncoder(parts, random_state=0))
