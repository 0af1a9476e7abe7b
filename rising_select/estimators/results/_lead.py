"""The lines of a summary on how sure the winner's lead is."""

from typing import Any

import numpy as np

from rising_select._utils._text import one_line
from rising_select.validation._noise import NOISE_WIDTH

_MOST_NAMES = 10


def lead_lines(selector: Any, leader: int, order: list[int], scores: np.ndarray) -> list[str]:
    """`order` has the candidates from best to worst, and `scores` NaN for those without one."""
    results = selector.cv_results_
    names = [one_line(name, 60) for name in results["name"]]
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
        listed = ", ".join(names[i] for i in close[:_MOST_NAMES])
        rest = f" and {len(close) - _MOST_NAMES:,} more" if close[_MOST_NAMES:] else ""
        lines.append(f"These cannot be told apart from {best}: {listed}{rest}.")
    return lines


def _small(difference: float) -> str:
    return f"{float(f'{difference:.2g}'):g}"
