"""A fitted selector's leaderboard and verdicts."""

import math
from collections import Counter
from typing import Any

import numpy as np

from rising_select._utils._text import count, format_score, listed, one_line
from rising_select.estimators.results._layout import Column, Report, failure_lines
from rising_select.estimators.results._notes import (
    how_it_predicts,
    how_it_read,
    lead_lines,
    what_to_expect,
)
from rising_select.estimators.results._verdict import budget_verdict

_TOP_ROWS = 20
_EXTRA_FAILURES = 5
_SETTING_WIDTH, _SETTINGS_WIDTH = 100, 120
_NUMERIC = {"rank", "score", "units", "best at", "seconds", "weight"}
_STOP_REASONS = {
    "budget": "the unit budget ran out",
    "time_budget": "the time budget ran out",
    "finished": "no candidate had more to train",
    "plateau": "more settings no longer raised the best score",
    "callback": "a callback stopped it",
    "interrupted": "it was interrupted",
}
_CUT_SHORT = {
    "budget": "budget spent",
    "time_budget": "out of time",
    "callback": "stopped by a callback",
    "interrupted": "interrupted",
}


def report(selector: Any) -> Report:
    """The result in a line, the leaderboard, and what to make of it."""
    cells, notes = _board(selector)
    columns = [Column(_heading(selector, name), cells[name], name in _NUMERIC) for name in cells]
    return Report(
        _headline(selector),
        columns,
        notes,
        [_verdicts(selector), how_it_read(selector)],
    )


def ranking(selector: Any, *, first: int | None = None) -> list[int]:
    """Candidate indices from best to worst, after `first`, which by default is the winner."""
    ranks = selector.cv_results_[f"rank_test_{selector._metric}"]
    first = selector.best_index_ if first is None else first
    return sorted(range(len(ranks)), key=lambda i: (i != first, ranks[i]))


def leader_of(selector: Any) -> int:
    """The candidate of rank 1. A callable `refit` may have chosen another winner."""
    return int(np.argmin(selector.cv_results_[f"rank_test_{selector._metric}"]))


def mean_scores(selector: Any) -> np.ndarray:
    """Each candidate's best score by the steering metric; NaN if it has none, or is out of it."""
    results = selector.cv_results_
    is_out = (results["status"] == "closed") & (results[f"rank_test_{selector._metric}"] > 1)
    return np.where(is_out, np.nan, _recorded_scores(selector))


def _recorded_scores(selector: Any) -> np.ndarray:
    """NaN, and not `error_score`, for none."""
    results = selector.cv_results_
    return np.where(results["best_unit"] > 0, results[f"mean_test_{selector._metric}"], np.nan)


def _heading(selector: Any, title: str) -> str:
    return one_line(selector._metric_name, 40) if title == "score" else title


def _name(selector: Any, index: int) -> str:
    return one_line(selector.cv_results_["name"][index], 60)


def _headline(selector: Any) -> list[str]:
    folds = f" (mean of {selector.n_splits_} folds)" if selector.n_splits_ > 1 else ""
    size = selector.cv_results_["best_size"][selector.best_index_]
    at = f" It won at {_size(selector, size)}." if size else ""
    if selector.best_size_ != size and "cross_check_score" in selector.cv_results_:
        at += f" Its refit has {_size(selector, selector.best_size_)}."
    elif selector.best_size_ != size:
        further = _size(selector, selector.best_size_)
        at += f" Time cut its race short, so its refit went on to {further}."
    reason = _STOP_REASONS.get(selector.stop_reason_, selector.stop_reason_)
    return [
        *what_to_expect(selector),
        f"Winner: {_name(selector, selector.best_index_)}, validation "
        f"{_heading(selector, 'score')} {format_score(selector.best_score_)}{folds}.{at}",
        f"The race spent {count(selector.n_units_, 'unit')} on "
        f"{count(len(mean_scores(selector)), 'candidate')}, and ended because {reason}.",
        *selector._data_notes,
        *how_it_predicts(selector),
    ]


def _size(selector: Any, size: dict[str, int]) -> str:
    return _settings({setting_name(selector, name): value for name, value in size.items()})


def _board(selector: Any) -> tuple[dict[str, list[str]], list[str]]:
    """The table's columns, and notes on the rows left out and on the failures."""
    results, order, scores = selector.cv_results_, ranking(selector), _recorded_scores(selector)
    # Failures rank last, and are what a reader most needs from the bottom of a long board.
    failed = [i for i in order[_TOP_ROWS:] if results["status"][i] == "failed"]
    members = [i for i in order[_TOP_ROWS:] if "weight" in results and results["weight"][i]]
    failed = [i for i in failed if i not in members]
    shown = order[:_TOP_ROWS] + members + failed[:_EXTRA_FAILURES]
    columns = {
        "rank": [str(results[f"rank_test_{selector._metric}"][i]) for i in shown],
        "candidate": [_name(selector, i) for i in shown],
        "score": [format_score(scores[i]) for i in shown],
        "units": [_units(results["n_units"][i], results["max_units"][i]) for i in shown],
        "best at": [str(results["best_unit"][i]) if np.isfinite(scores[i]) else "-" for i in shown],
        "seconds": [f"{results['seconds'][i]:.2f}" for i in shown],
    }
    if "weight" in results:
        columns["weight"] = [
            f"{results['weight'][i]:.2f}" if results["weight"][i] else "-" for i in shown
        ]
    columns["why it stopped"] = [_why_stopped(selector, i) for i in shown]
    # A search's names say little; a selector's were chosen by the user.
    if any(column.startswith("param_") for column in results):
        columns["settings"] = [_settings(_tuned(selector, i)) for i in shown]
    notes = []
    if rest := Counter(results["status"][i] for i in order if i not in shown):
        statuses = ", ".join(f"{number:,} {status}" for status, number in rest.most_common())
        notes.append(f"... and {rest.total():,} more ({statuses}); cv_results_ has them all.")
    return columns, notes + failure_lines((_name(selector, i), results["error"][i]) for i in shown)


def _units(spent: int, most: float | None) -> str:
    return f"{spent}/{int(most)}" if most and math.isfinite(most) else str(spent)


def setting_name(selector: Any, name: str) -> str:
    """All of the portfolio's settings begin alike."""
    return (
        name.removeprefix("model__").removeprefix("regressor__") if selector._is_portfolio else name
    )


def _tuned(selector: Any, index: int) -> dict[str, Any]:
    """Of the portfolio's many settings, only those that are tuned."""
    results = selector.cv_results_
    params = results["params"][index]
    if selector._is_portfolio:
        params = {
            key.removeprefix("param_"): params.get(key.removeprefix("param_"), column[index])
            for key, column in results.items()
            if key.startswith("param_") and column[index] is not np.ma.masked
        }
    return {setting_name(selector, name): value for name, value in params.items()}


def _settings(params: dict[str, Any]) -> str:
    """Each is shown whole, unless its own value is very long."""
    pairs = (
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={_plain(value)!r}"
        for key, value in params.items()
    )
    shown = [one_line(" ".join(pair.split()), _SETTING_WIDTH) for pair in pairs]
    n_fitting = np.searchsorted(np.cumsum([len(each) + 2 for each in shown]), _SETTINGS_WIDTH)
    return listed(shown, max(int(n_fitting), 1))


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _why_stopped(selector: Any, index: int) -> str:
    status = str(selector.cv_results_["status"][index])
    if status == "failed":
        return "failed: see below"
    if status == "finished":
        return "finished: at its last unit"
    if status == "closed":
        return "closed: its code has changed"
    if status == "too slow":
        return "too slow: over max_latency"
    if status == "converged":
        return "converged: no longer improving"
    if status == "paused" and mean_scores(selector)[index] < selector.best_score_:
        return "paused: behind the leader"
    cause = _CUT_SHORT.get(selector.stop_reason_)
    return f"{status}: {cause}" if cause else status


def _verdicts(selector: Any) -> list[str]:
    results, scores = selector.cv_results_, mean_scores(selector)
    statuses = list(results["status"])
    if selector._is_fully_refitted:
        statuses[selector.best_index_] = "finished"
    verdict = budget_verdict(
        selector.history_,
        statuses,
        results["max_units"],
        winner=(leader := leader_of(selector)),
        is_open=selector._is_open,
        noise=selector._score_noise,
    )
    reason = verdict.reason
    if verdict.answer == "would not help" and "weight" in results and "paused" in results["status"]:
        reason = "The gain from more budget is unknown: a weaker model may add to the ensemble."
    if selector.stop_reason_ == "plateau":
        reason = "More budget is unlikely to help. More rows or other ranges may."
    verdicts = [*lead_lines(selector, leader, ranking(selector), scores), reason]
    if selector._is_open and selector.stop_reason_ != "plateau":
        verdicts.append("Not every setting was tried, so more budget may find a better one.")
    if untried := list(results["status"]).count("untried"):
        verdicts.append(f"{count(untried, 'candidate')} never got a unit, and could be better.")
    return verdicts
