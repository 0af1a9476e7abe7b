"""What the plots share: checks, colours, the star, the legend and the axis of scores."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.exceptions import NotFittedError

from rising_select._utils._text import one_line
from rising_select.estimators.online._stream import Stream
from rising_select.estimators.online.reports._attributes import StreamResultsMixin

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart; the winner's is first.
COLORS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#56B4E9")
GREY = "#999999"
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def stream_of(selector: Any, x: str = "units") -> Stream | None:
    """The stream of an online selector, which must have begun."""
    if not isinstance(selector, StreamResultsMixin):
        return None
    if x != "units":
        raise ValueError(f"A stream is drawn against its batches, so leave out x={x!r}.")
    return selector._started()


def checked_history(selector: Any) -> dict[str, np.ndarray]:
    if not hasattr(selector, "cv_results_") or not hasattr(selector, "history_"):
        error = NotFittedError if hasattr(selector, "time_budget") else TypeError
        raise error(
            "Plots need a selector that is fitted, and this "
            f"{type(selector).__name__} holds no race. For a Pipeline, pass its last step."
        )
    history = {key: np.asarray(column) for key, column in selector.history_.items()}
    history["score"] = np.where(np.isfinite(history["score"]), history["score"], np.nan)
    return history


def need_matplotlib() -> None:
    try:
        import matplotlib.axes  # noqa: F401
    except ImportError as error:
        raise ImportError(
            "rising_select.plotting needs matplotlib. Run: pip install matplotlib"
        ) from error


def one_axes(ax: Axes | None, height: float = 4.5) -> Axes:
    need_matplotlib()
    from matplotlib.axes import Axes

    if ax is None:
        from matplotlib import pyplot as plt

        return plt.subplots(figsize=(8, height), layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, got {type(ax).__name__}.")
    return ax


def star(ax: Axes, x: float, y: float, color: str = COLORS[0]) -> None:
    ax.plot(x, y, "*", color=color, markersize=15, markeredgecolor="black", zorder=5)


def add_legend(owner: Any, lines: list[Any], labels: list[str], loc: str = "lower right") -> None:
    """`owner` is one axes, or a figure."""
    # matplotlib drops labels that start with "_" and typesets those with "$".
    legend = owner.legend(lines, ["-"] * len(lines), loc=loc, fontsize="small")
    for line, text, label in zip(lines, legend.get_texts(), labels, strict=True):
        text.set(text=label, **AS_TEXT)
        line.set_label(label.replace("$", r"\$"))


def draw_curves(
    ax: Axes, curves: list[tuple[Any, Any]], labels: list[str], role: str, **dots: Any
) -> tuple[list[Any], list[str]]:
    """Draw them, best first. Return the legend: the coloured ones, and one grey for the rest."""
    lines = []
    for place, (x, y) in enumerate(curves):
        style: dict[str, Any] = {"color": GREY, "alpha": 0.5, "lw": 0.8, "ms": 2.5, "zorder": 2}
        if place < len(COLORS):
            width = 1.3 if place else 2.4
            style = {"color": COLORS[place], "lw": width, "ms": 4, "zorder": 4 - place / 10}
        lines += ax.plot(x, y, marker="o", **(style | dots))
    n_shown = len(COLORS) + 1
    shown = [f"{role}: {labels[0]}", *labels[1:n_shown]]
    if len(lines) > n_shown:
        shown[-1] = f"{len(lines) - len(COLORS):,} others"
    return lines[:n_shown], shown


def score_floor(top: float, typical: float) -> float:
    """Scores below this would flatten all those between `typical` and `top`."""
    return top - 5 * (top - typical or max(abs(top), 1.0))


def metric_name(selector: Any) -> str:
    return one_line(selector._metric_name, 36)


def timeline_axes(ax: Axes | None, labels: list[str], metric: str) -> Axes:
    """Axes with a row for each label. As many are named as fit."""
    ax = one_axes(ax, height=float(np.clip(1.2 + 0.25 * len(labels), 2.5, 7)))
    fit = max(int(ax.bbox.height / ax.figure.dpi * 5.5), 1)
    rows = range(0, len(labels), -(-len(labels) // fit))
    ax.set_yticks(rows, [labels[row] for row in rows], fontsize="small", **AS_TEXT)
    margin = 0.5 + 0.01 * len(labels)
    ax.set_ylim(len(labels) - 1 + margin, -margin)
    start = f"{len(labels):,} candidates, best" if len(rows) < len(labels) else "Best"
    ax.set_ylabel(f"{start} {metric} on top", **AS_TEXT)
    return ax


def score_label(selector: Any) -> str:
    return f"Validation {metric_name(selector)}"


def scale_scores(ax: Axes, label: str, scores: np.ndarray, floor: float) -> None:
    if np.nanmin(scores) < floor:
        top = np.nanmax(scores)
        span = top - scores[scores >= floor].min() or top - floor
        ax.set_ylim(top - 1.1 * span, top + 0.08 * span)
        label += "\n(lowest cut off)"
    ax.set_ylabel(label, **AS_TEXT)
