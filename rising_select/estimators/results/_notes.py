"""The lines of a summary around its table: how the model predicts and reads, and its lead."""

from typing import Any

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier

from rising_select._utils._text import count, format_score, listed, one_line
from rising_select.validation._noise import NOISE_WIDTH

_MOST_NAMES, _MOST_TIED = 50, 10


def what_to_expect(selector: Any) -> list[str]:
    if not hasattr(selector, "expected_score_"):
        return []
    value, low, high = map(format_score, selector.expected_score_)
    baseline, metric = selector.baseline_score_, one_line(selector._metric_name, 40)
    better = "nearer to 0 is better" if metric.startswith("neg_") else "higher is better"
    likely = "" if low == "-" else f", and nine times in ten from {low} to {high}"
    lines = [f"Expected {metric} on new rows ({better}): about {value}{likely}."]
    if np.isfinite(baseline):
        line = (
            f"The baseline, which gives every row the same answer, scores {format_score(baseline)}"
        )
        least, chance = selector.expected_score_.low, selector._by_chance
        if chance > baseline:
            line += f", and guessing scores {format_score(chance)}"
        if least <= chance:
            line += ". As far as these rows show, nothing was learnt: the model may be no better"
        elif least > chance:
            line += ", so the model has learnt something"
        lines.append(f"{line}.")
    return lines


def how_it_predicts(selector: Any) -> list[str]:
    lines = []
    if (weights := selector.cv_results_.get("weight")) is not None:
        lines.append(
            f"It predicts with an ensemble of {count(int(np.sum(weights > 0)), 'model')}, which "
            f"scores {format_score(selector._ensemble_score)} on the rows that chose its weights."
        )
    if selector._positive_label is not None:
        label = one_line(repr(selector._positive_label), 60)
        lines.append(f"The positive class is {label}, the rarer one.")
    model = getattr(selector, "ensemble_", getattr(selector, "best_estimator_", None))
    if "threshold" in selector.cv_results_ and isinstance(model, FixedThresholdClassifier):
        label = one_line(repr(selector.classes_.tolist()[1]), 60)
        lines.append(f"It predicts {label} from a threshold of {model.threshold:.3g}.")
    return lines


def how_it_read(selector: Any) -> list[str]:
    """How the portfolio read its table: a line for each kind."""
    if selector._table is None or not selector._table.is_worth_listing:
        return []
    by_kind: dict[str, list[str]] = {}
    for column in map(selector._table.column, range(len(selector._table.names))):
        remark = f" ({one_line(column.remark, 20)})" if column.remark else ""
        by_kind.setdefault(column.kind, []).append(one_line(column.name, 60) + remark)
    lines = ["How the columns were read (column_kinds changes it):"]
    for kind, names in by_kind.items():
        lines.append(f"  {'dropped' if kind == 'drop' else kind}: {listed(names, _MOST_NAMES)}")
    return lines


def lead_lines(selector: Any, leader: int, order: list[int], scores: np.ndarray) -> list[str]:
    """`order` has the candidates from best to worst, and `scores` NaN for those without one."""
    results = selector.cv_results_
    names = [one_line(name, 60) for name in results["name"]]
    if (checked := results.get("cross_check_score")) is not None:
        folds = count(selector._n_further_folds, "further fold")
        return [
            f"The holdout could not tell {np.isfinite(checked).sum()} leaders apart, so they met "
            f"on {folds}. Over all folds the winner scores {format_score(checked[leader])}, and "
            f"{names[order[1]]} {format_score(checked[order[1]])}."
        ]
    if not (rivals := [i for i in order if i != leader and np.isfinite(scores[i])]):
        return ["No other candidate has a score to compare with."]
    noise = results["noise"]
    gaps, rival = scores[leader] - scores, rivals[0]
    close = [i for i in rivals if gaps[i] <= 0 or gaps[i] <= NOISE_WIDTH * noise[i]]
    is_winner = leader == selector.best_index_
    best = "the winner" if is_winner else names[leader]
    if gaps[rival] <= 0:
        who = "The winner" if is_winner else best
        line = f"{who} ties with {names[rival]}, so its lead is within validation noise"
    else:
        whose = "The lead" if is_winner else f"refit chose the winner. {best} scores best: its lead"
        line = f"{whose} of {_small(gaps[rival])} over {names[rival]} "
        if np.isnan(noise[rival]):
            return [line + "cannot be judged: there is no estimate of the validation noise."]
        side = "within" if rival in close else "larger than"
        line += f"is {side} validation noise (standard error {_small(noise[rival])})"
    lines = [line + (f"; {len(close):,} candidates are too close to call." if close[1:] else ".")]
    if close:
        tied = listed([names[i] for i in close], _MOST_TIED)
        lines.append(f"These cannot be told apart from {best}: {tied}.")
    return lines


def _small(difference: float) -> str:
    return f"{float(f'{difference:.2g}'):g}"
