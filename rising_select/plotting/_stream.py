"""The course of a stream, against its batches and with its changes marked."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from rising_select._utils._text import format_score, one_line
from rising_select.estimators.online._stream import Stream
from rising_select.estimators.online.reports._summary import ranking
from rising_select.plotting._common import (
    COLORS,
    GREY,
    add_legend,
    draw_curves,
    one_axes,
    scale_scores,
    score_floor,
    timeline_axes,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def curves(stream: Stream, ax: Axes | None) -> Axes:
    ax, trace = one_axes(ax), stream.trace
    order, spans = ranking(stream), np.isfinite(trace.scores).any(axis=1)
    ends, scores = np.array(trace.ends)[spans], trace.scores[spans]
    by_arm = [(ends, scores[:, arm]) for arm in order]
    labels = [f"{_name(stream, arm)} ({format_score(stream.learners[arm].level)})" for arm in order]
    # A line breaks where its candidate rested, and the dots show a lone score.
    _finish(ax, stream, *draw_curves(ax, by_arm, labels, "serving", ms=2.5), scores)
    return ax


def timeline(stream: Stream, ax: Axes | None) -> Axes:
    order, trace = ranking(stream), stream.trace
    labels = [_name(stream, arm) for arm in order]
    ax = timeline_axes(ax, [f"serving: {labels[0]}", *labels[1:]], f"recent {stream.scorer.name}")
    widths = np.diff(trace.ends, prepend=0)
    for row, arm in enumerate(order):
        # A bar is as thick as the share of its batches that the candidate was trained on.
        half = np.where((shares := trace.shares[:, arm]) > 0, 0.03 + 0.37 * shares, 0)
        color = COLORS[row] if row < len(COLORS) else GREY
        ax.bar(trace.ends - widths, 2 * half, widths, row - half, align="edge", color=color)
    if marks := _mark_changes(ax, stream):
        add_legend(ax, marks, ["change"])
    return ax


def served_score(stream: Stream, ax: Axes | None) -> Axes:
    ax, scores = one_axes(ax), stream.trace.scores[:, -1]
    earlier = [line for line in ax.lines if line.get_gid() == "served"]
    known, color = np.isfinite(scores), COLORS[len(earlier) % len(COLORS)]
    (line,) = ax.plot(
        np.array(stream.trace.ends)[known], scores[known], lw=2, color=color, gid="served"
    )
    labels = [str(other.get_label()).replace(r"\$", "$") for other in earlier]
    labels.append(f"served ({format_score(stream.running.value)})")
    _finish(ax, stream, [*earlier, line], labels, scores)
    if earlier:
        ax.autoscale(axis="y")
    return ax


def _name(stream: Stream, arm: int) -> str:
    return one_line(stream.learners[arm].name, 36)


def _mark_changes(ax: Axes, stream: Stream) -> list[Any]:
    """Draw a dashed line at each, and return one for the legend."""
    ax.set_xlabel("Batch")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    style: dict[str, Any] = {"color": "black", "ls": "--", "lw": 1, "gid": "change"}
    return [ax.axvline(change.batch, **style) for change in stream.changes][:1]


def _finish(
    ax: Axes, stream: Stream, lines: list[Any], labels: list[str], scores: np.ndarray
) -> None:
    marks = _mark_changes(ax, stream)
    add_legend(ax, lines + marks, labels + ["change"] * len(marks))
    if np.isfinite(scores).any():
        # A diverged learner is cut off, but the fall at a change stays in view.
        served = stream.trace.scores[:, -1]
        low = np.nanquantile(served if np.isfinite(served).any() else scores, 0.1, method="lower")
        scale_scores(ax, stream.scorer.name, scores, score_floor(np.nanmax(scores), low))
