"""What the plots share: checks, colours, the star, the legend and the axis of scores."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.exceptions import NotFittedError

from rising_select._utils._text import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart; the winner's is first.
COLORS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#56B4E9")
GREY = "#999999"
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def checked_history(selector: Any) -> dict[str, np.ndarray]:
    if not hasattr(selector, "cv_results_") or not hasattr(selector, "history_"):
        error = NotFittedError if hasattr(selector, "time_budget") else TypeError
        raise error(
            "Plots need a RisingModelSelector or RisingSearchCV that is fitted, and this "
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


def add_legend(ax: Axes, lines: list[Any], labels: list[str]) -> None:
    # matplotlib drops labels that start with "_" and typesets those with "$".
    legend = ax.legend(lines, ["-"] * len(lines), loc="lower right", fontsize="small")
    for line, text, label in zip(lines, legend.get_texts(), labels, strict=True):
        text.set(text=label, **AS_TEXT)
        line.set_label(label.replace("$", r"\$"))


def score_floor(top: float, typical: float) -> float:
    """Scores below this would flatten all those between `typical` and `top`."""
    return top - 5 * (top - typical or max(abs(top), 1.0))


def metric_name(selector: Any) -> str:
    return one_line(selector._metric_name, 36)


def scale_scores(ax: Axes, selector: Any, scores: np.ndarray, floor: float) -> None:
    label = f"Validation {metric_name(selector)}"
    if np.nanmin(scores) < floor:
        top = np.nanmax(scores)
        span = top - scores[scores >= floor].min() or top - floor
        ax.set_ylim(top - 1.1 * span, top + 0.08 * span)
        label += "\n(lowest cut off)"
    ax.set_ylabel(label, **AS_TEXT)
