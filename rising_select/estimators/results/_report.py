"""A fitted selector's leaderboard and verdicts, as text and as HTML."""

import math
from collections import Counter
from html import escape
from typing import Any

import numpy as np

from rising_select._utils._text import count, format_score, one_line
from rising_select.estimators.results._lead import lead_lines
from rising_select.estimators.results._notes import how_it_predicts, how_it_read
from rising_select.estimators.results._verdict import budget_verdict

_TOP_ROWS = 20
_EXTRA_FAILURES = 5
_NUMERIC = {"rank", "score", "units", "best at", "seconds", "weight"}
_STOP_REASONS = {
    "budget": "the unit budget ran out",
    "time_budget": "the time budget ran out",
    "finished": "no candidate had more to train",
    "callback": "a callback stopped it",
    "interrupted": "it was interrupted",
}
_CUT_SHORT = {
    "budget": "budget spent",
    "time_budget": "out of time",
    "callback": "stopped by a callback",
    "interrupted": "interrupted",
}


def summary_text(selector: Any) -> str:
    """The result in a line, the leaderboard, and what to make of it."""
    columns, notes = _board(selector)
    padded = []
    for title, cells in columns.items():
        pad = str.rjust if title in _NUMERIC else str.ljust
        cells = [_heading(selector, title), *cells]
        width = max(map(len, cells))
        padded.append([pad(cell, width) for cell in cells])
    read = how_it_read(selector)
    table = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    return "\n".join(
        [
            *_headline(selector),
            "",
            *table,
            *notes,
            "",
            *_verdicts(selector),
            *(["", *read] if read else []),
        ]
    )


def leaderboard_html(selector: Any) -> str:
    """The same as `summary_text`, for a notebook."""
    columns, notes = _board(selector)
    aligns = ["right" if title in _NUMERIC else "left" for title in columns]

    def row(tag: str, cells: Any, style: str = "") -> str:
        inner = "".join(
            f'<{tag} style="text-align:{align};{style}">{_html(cell)}</{tag}>'
            for align, cell in zip(aligns, cells, strict=True)
        )
        return f"<tr>{inner}</tr>"

    def paragraph(lines: list[str]) -> str:
        return f"<p>{'<br>'.join(map(_html, lines))}</p>" if lines else ""

    head = row("th", [_heading(selector, title) for title in columns])
    winner, *others = zip(*columns.values(), strict=True)
    body = row("td", winner, "font-weight:bold") + "".join(row("td", cells) for cells in others)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{paragraph(_headline(selector))}'
        f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
        f"{paragraph(notes)}{paragraph(_verdicts(selector))}{paragraph(how_it_read(selector))}</div>"
    )


def ranking(selector: Any) -> list[int]:
    """Candidate indices from best to worst; the winner leads those it ties with."""
    ranks = selector.cv_results_[f"rank_test_{selector._metric}"]
    return sorted(range(len(ranks)), key=lambda i: (i != selector.best_index_, ranks[i]))


def leader_of(selector: Any) -> int:
    """The candidate with the best score. A callable `refit` may have chosen another winner."""
    return int(np.argmin(selector.cv_results_[f"rank_test_{selector._metric}"]))


def mean_scores(selector: Any) -> np.ndarray:
    """Each candidate's best score by the steering metric; NaN, not `error_score`, for none."""
    results = selector.cv_results_
    return np.where(results["best_unit"] > 0, results[f"mean_test_{selector._metric}"], np.nan)


def _html(text: str) -> str:
    # JupyterLab typesets $...$ before it looks at classes, but not across elements.
    return escape(text).replace("$", "<span>$</span>")


def _heading(selector: Any, title: str) -> str:
    return one_line(selector._metric_name, 40) if title == "score" else title


def _name(selector: Any, index: int) -> str:
    return one_line(selector.cv_results_["name"][index], 60)


def _headline(selector: Any) -> list[str]:
    folds = f" (mean of {selector.n_splits_} folds)" if selector.n_splits_ > 1 else ""
    size = selector.best_size_
    at = f" It won at {_settings(size)}." if size else ""
    reason = _STOP_REASONS.get(selector.stop_reason_, selector.stop_reason_)
    return [
        f"Winner: {_name(selector, selector.best_index_)}, validation "
        f"{_heading(selector, 'score')} {format_score(selector.best_score_)}{folds}.{at}",
        f"The race spent {count(selector.n_units_, 'unit')} on "
        f"{count(len(mean_scores(selector)), 'candidate')}, and ended because {reason}.",
        *how_it_predicts(selector),
    ]


def _board(selector: Any) -> tuple[dict[str, list[str]], list[str]]:
    """The table's columns, and notes on the rows left out and on the failures."""
    results, order, scores = selector.cv_results_, ranking(selector), mean_scores(selector)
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
        columns["settings"] = [_settings(results["params"][i]) for i in shown]
    notes = []
    if rest := Counter(results["status"][i] for i in order if i not in shown):
        statuses = ", ".join(f"{number:,} {status}" for status, number in rest.most_common())
        notes.append(f"... and {rest.total():,} more ({statuses}); cv_results_ has them all.")
    return columns, notes + _failures(selector, shown)


def _failures(selector: Any, shown: list[int]) -> list[str]:
    """A line per cause; in a column, one long message would widen every row."""
    by_cause: dict[str, list[str]] = {}
    for index in shown:
        if error := selector.cv_results_["error"][index]:
            by_cause.setdefault(one_line(error, 300), []).append(_name(selector, index))
    return [f"{', '.join(names)} failed: {cause}" for cause, names in by_cause.items()]


def _units(spent: int, most: float | None) -> str:
    return f"{spent}/{int(most)}" if most and math.isfinite(most) else str(spent)


def _settings(params: dict[str, Any]) -> str:
    pairs = (
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value!r}"
        for key, value in params.items()
    )
    return one_line(" ".join(", ".join(pairs).split()), 100)


def _why_stopped(selector: Any, index: int) -> str:
    status = str(selector.cv_results_["status"][index])
    if status == "failed":
        return "failed: see below"
    if status == "finished":
        return "finished: at its last unit"
    if status == "converged":
        return "converged: no longer improving"
    if status == "paused" and mean_scores(selector)[index] < selector.best_score_:
        return "paused: behind the leader"
    cause = _CUT_SHORT.get(selector.stop_reason_)
    return f"{status}: {cause}" if cause else status


def _verdicts(selector: Any) -> list[str]:
    results, scores = selector.cv_results_, mean_scores(selector)
    verdict = budget_verdict(
        selector.history_,
        results["status"],
        results["max_units"],
        winner=(leader := leader_of(selector)),
        is_open=selector._is_open,
    )
    reason = verdict.reason
    if verdict.answer == "would not help" and "weight" in results and "paused" in results["status"]:
        reason = "The gain from more budget is unknown: a weaker model may add to the ensemble."
    verdicts = [*lead_lines(selector, leader, ranking(selector), scores), reason]
    if selector._is_open:
        verdicts.append("Not every setting was tried, so more budget may find a better one.")
    if untried := list(results["status"]).count("untried"):
        verdicts.append(f"{count(untried, 'candidate')} never got a unit, and could be better.")
    return verdicts
