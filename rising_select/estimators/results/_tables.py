"""The tables that a fit leaves behind."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from rising_select.estimators._run import Outcome
from rising_select.execution._ledger import Ledger
from rising_select.validation._noise import NOISE_WIDTH

Columns = dict[str, Any]


def metrics_of(outcome: Outcome) -> list[str]:
    return next(list(event.scores) for event in outcome.ledger.history if np.isfinite(event.score))


def history_table(outcome: Outcome) -> Columns:
    """One row per unit."""
    history = outcome.ledger.history
    table: Columns = {
        "candidate": np.array([event.candidate for event in history]),
        "name": np.array([event.name for event in history], dtype=object),
    }
    for column in ("unit", "score", "seconds", "elapsed"):
        table[column] = np.array([getattr(event, column) for event in history])
    for metric in metrics_of(outcome):
        if metric != "score":
            means = [np.mean(event.scores.get(metric, np.nan)) for event in history]
            table[f"test_{metric}"] = np.array(means)
    return table


def candidate_table(
    outcome: Outcome,
    *,
    params: list[dict[str, Any]],
    steering: str,
    error_score: float,
    has_train_scores: bool,
) -> Columns:
    """One row per candidate, with every metric as it stood at the candidate's best unit."""
    ledger, errors = outcome.ledger, outcome.errors
    names, best = ledger.names, ledger.best
    table: Columns = {"name": np.array(names, dtype=object), "params": params}
    for metric in metrics_of(outcome):
        winner = ledger.leader() if metric == steering else None
        table |= _metric_columns(metric, ledger, winner, error_score)
        if has_train_scores:
            table |= _train_columns(metric, best)
    if check := outcome.delivered and outcome.delivered.cross_check:
        scores = np.array([check.scores.get(index, np.nan) for index in range(len(names))])
        ahead = -rankdata(np.nan_to_num(scores, nan=-np.inf), method="dense")
        order = np.where(np.isnan(scores), table[f"rank_test_{steering}"], ahead)
        table["cross_check_score"] = scores
        order[outcome.winner] = order.min() - 1
        table[f"rank_test_{steering}"] = rankdata(order, method="min").astype(np.int32)
    if any(event and event.threshold is not None for event in best):
        table["threshold"] = np.array([event and event.threshold for event in best], float)
    table |= _noise_columns(outcome) | _cost_columns(best)
    return table | {
        "n_units": np.array(ledger.done),
        "max_units": np.array(ledger.max_units),
        "best_unit": np.array([event.unit if event else 0 for event in best]),
        "best_size": [event.size if event else {} for event in best],
        "seconds": np.array(ledger.seconds),
        "status": np.array(ledger.statuses, dtype=object),
        "error": np.array([errors.get(i) for i in range(len(names))], dtype=object),
    }


def _noise_columns(outcome: Outcome) -> Columns:
    assert outcome.noise is not None
    best, noise = outcome.ledger.contending(), outcome.noise
    scores = np.array([event.score if event else np.nan for event in best])
    gaps = np.nanmax(scores) - scores
    return {"noise": noise.gaps, "within_noise": (gaps <= 0) | (gaps <= NOISE_WIDTH * noise.gaps)}


def _cost_columns(best: list[Any]) -> Columns:
    costs = [(event and event._costs) or {} for event in best]
    columns = {
        f"{label}_{name}": np.array([statistic(each.get(name, np.nan)) for each in costs])
        for name in ("fit_time", "score_time")
        for label, statistic in (("mean", np.mean), ("std", np.std))
    }
    return columns | {"model_size": np.round([each.get("model_size", np.nan) for each in costs])}


def _summed_up(
    by_fold: list[tuple[float, ...]], n_folds: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By candidate: its score on each fold, their mean and their spread; NaN where it has none."""
    folds = np.array([[*each, *[np.nan] * (n_folds - len(each))] for each in by_fold])
    # The race's own sums, so that this column and the history agree to the last digit.
    means = np.array([sum(each) / len(each) if each else np.nan for each in by_fold])
    spread = np.array([np.std(each) if each else np.nan for each in by_fold])
    return folds, means, spread


def _count_folds(metric: str, best: list[Any]) -> int:
    """A closed candidate may have had another number."""
    return max(len(event.scores[metric]) for event in best if event)


def _train_columns(metric: str, best: list[Any]) -> Columns:
    scores = [(event and event._train_scores) or {} for event in best]
    n_folds = _count_folds(metric, best)
    folds, means, spread = _summed_up([each.get(metric, ()) for each in scores], n_folds)
    return {
        f"mean_train_{metric}": means,
        f"std_train_{metric}": spread,
        **{f"split{fold}_train_{metric}": folds[:, fold] for fold in range(n_folds)},
    }


def _metric_columns(metric: str, ledger: Ledger, winner: int | None, error_score: float) -> Columns:
    by_fold = [event.scores[metric] if event else () for event in ledger.best]
    n_folds = _count_folds(metric, ledger.best)
    folds, means, spread = _summed_up(by_fold, n_folds)
    can_win = np.array([event is not None for event in ledger.contending()])
    unscored_failures = (np.array(ledger.statuses) == "failed") & ~can_win
    ranks = _ranks(np.where(can_win, means, np.nan), unscored_failures, winner)
    means[unscored_failures] = folds[unscored_failures] = error_score
    return {
        f"mean_test_{metric}": means,
        f"std_test_{metric}": spread,
        f"rank_test_{metric}": ranks,
        **{f"split{fold}_test_{metric}": folds[:, fold] for fold in range(n_folds)},
    }


def _ranks(means: np.ndarray, failed: np.ndarray, winner: int | None) -> np.ndarray:
    """Scored candidates, then untried and closed ones, then failed. The winner alone has rank 1."""
    order = rankdata(np.where(np.isnan(means), np.inf, -means), method="min") + failed
    if winner is not None:
        order[winner] = 0
    return rankdata(order, method="min").astype(np.int32)


def param_columns(params: list[dict[str, Any]]) -> Columns:
    """A `param_<name>` column per setting, masked where a candidate's space lacks it."""
    columns = {}
    for key in dict.fromkeys(key for settings in params for key in settings):
        given = {row: settings[key] for row, settings in enumerate(params) if key in settings}
        numeric = all(isinstance(value, int | float | np.number) for value in given.values())
        dtype = np.array(list(given.values())).dtype if numeric else object
        columns[f"param_{key}"] = column = np.ma.masked_all(len(params), dtype=dtype)
        for row, value in given.items():
            column.data[row], column.mask[row] = value, False
    return columns
