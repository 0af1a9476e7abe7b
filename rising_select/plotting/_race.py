"""The course of a race: learning curves, who trained when, and the best score so far."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from rising_select._utils._text import format_score, one_line
from rising_select.estimators.results._report import leader_of, mean_scores, ranking
from rising_select.plotting import _stream
from rising_select.plotting._common import (
    COLORS,
    GREY,
    add_legend,
    checked_history,
    draw_curves,
    metric_name,
    one_axes,
    scale_scores,
    score_floor,
    score_label,
    star,
    stream_of,
    timeline_axes,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_X_LABELS = {"units": "Units spent in the race", "seconds": "Seconds since the start"}


def plot_learning_curves(selector: Any, ax: Axes | None = None) -> Axes:
    """Draw each candidate's validation score against its own units.

    The best five are coloured and named, and a star marks the winner's best unit. A stream is
    drawn against its batches, with a dashed line at each change.

    Parameters
    ----------
    selector : fitted RisingModelSelector, RisingSearchCV or OnlineRisingSelector
        The race to draw.
    ax : matplotlib axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    matplotlib axes
    """
    if stream := stream_of(selector):
        return _stream.curves(stream, ax)
    history = checked_history(selector)
    ax = one_axes(ax)
    best = mean_scores(selector)
    order = [i for i in ranking(selector) if np.isfinite(best[i])]
    owned = (history["candidate"] == index for index in order)
    curves = [(history["unit"][own], history["score"][own]) for own in owned]
    labels = [f"{_name(selector, index)} ({format_score(best[index])})" for index in order]
    # The dot on the last point also shows a candidate that had one unit.
    add_legend(ax, *draw_curves(ax, curves, labels, "winner", markevery=[-1]))
    star(ax, selector.cv_results_["best_unit"][order[0]], best[order[0]])
    _scale_units(ax, np.asarray(selector.cv_results_["n_units"])[order])
    scale_scores(
        ax, score_label(selector), history["score"], _curves_floor(history, best[order], order)
    )
    ax.set_xlabel("Units of the candidate")
    return ax


def plot_timeline(
    selector: Any, ax: Axes | None = None, *, x: Literal["units", "seconds"] = "units"
) -> Axes:
    """Draw who trained when: a row for each candidate, best on top, and a mark for each unit.

    A cross marks a unit that failed. Where not all names fit, every few rows are named.
    For a stream, a row is as thick as the candidate's share of the batches.

    Parameters
    ----------
    selector : fitted RisingModelSelector, RisingSearchCV or OnlineRisingSelector
        The race to draw.
    ax : matplotlib axes, optional
        Where to draw; by default, in a new figure.
    x : {"units", "seconds"}, default="units"
        What the horizontal axis counts.

    Returns
    -------
    matplotlib axes
    """
    if stream := stream_of(selector, x):
        return _stream.timeline(stream, ax)
    history = checked_history(selector)
    starts, ends = _spans(history, x)
    order = ranking(selector, first=leader_of(selector))
    labels = [
        f"{'winner: ' * (index == selector.best_index_)}{_name(selector, index)}" for index in order
    ]
    ax = timeline_axes(ax, labels, metric_name(selector))
    for row, index in enumerate(order):
        own = history["candidate"] == index
        color = COLORS[row] if row < len(COLORS) else GREY
        spans = list(zip(starts[own], (ends - starts)[own], strict=True))
        # The outline keeps a unit visible when it is narrower than a pixel.
        ax.broken_barh(spans, (row - 0.35, 0.7), color=color, linewidth=0.8 if row else 2)
    if (failed := np.isnan(history["score"])).any():
        rows = np.argsort(order)[history["candidate"][failed]]
        ax.plot(((starts + ends) / 2)[failed], rows, "x", color="#CC0000", markersize=5)
    _label_budget(ax, x)
    return ax


def plot_best_score(
    selector: Any, ax: Axes | None = None, *, x: Literal["units", "seconds"] = "units"
) -> Axes:
    """Draw the best validation score so far against the budget spent.

    A dot marks each change of leader, and a star the best score. To compare races, draw
    them on the same axes. For a stream, this is the score of the candidate that served.

    Parameters
    ----------
    selector : fitted RisingModelSelector, RisingSearchCV or OnlineRisingSelector
        The race to draw.
    ax : matplotlib axes, optional
        Where to draw; by default, in a new figure.
    x : {"units", "seconds"}, default="units"
        What the horizontal axis counts.

    Returns
    -------
    matplotlib axes
    """
    if stream := stream_of(selector, x):
        return _stream.served_score(stream, ax)
    history = checked_history(selector)
    _, spent = _spans(history, x)
    ax = one_axes(ax)
    best = np.fmax.accumulate(history["score"])
    records = np.flatnonzero(best > np.nan_to_num(np.r_[np.nan, best[:-1]], nan=-np.inf))
    changes = records[np.diff(history["candidate"][records], prepend=-1) != 0]
    earlier, _ = ax.get_legend_handles_labels()
    color = COLORS[len(earlier) % len(COLORS)]
    (line,) = ax.plot(spent, best, drawstyle="steps-post", linewidth=2, color=color)
    ax.plot(spent[changes], best[changes], "o", markersize=4, color=color)
    star(ax, spent[records[-1]], best[-1], color)
    labels = [str(other.get_label()).replace(r"\$", "$") for other in earlier]
    role = "winner" if (leader := leader_of(selector)) == selector.best_index_ else "best score"
    labels.append(f"{role}: {_name(selector, leader)} ({format_score(best[-1])})")
    add_legend(ax, [*earlier, line], labels)
    if earlier:
        ax.autoscale(axis="y")
    floor = score_floor(best[-1], np.nanquantile(best, 0.05, method="higher"))
    scale_scores(ax, score_label(selector), best, -np.inf if earlier else floor)
    _label_budget(ax, x)
    return ax


def _spans(history: dict[str, np.ndarray], x: str) -> tuple[np.ndarray, np.ndarray]:
    """Where each unit starts and ends on the horizontal axis."""
    if x == "seconds":
        return history["elapsed"] - history["seconds"], history["elapsed"]
    if x == "units":
        starts = np.arange(len(history["unit"]))
        return starts, starts + 1
    raise ValueError(f"x must be 'units' or 'seconds', got {x!r}.")


def _name(selector: Any, index: int) -> str:
    return one_line(selector.cv_results_["name"][index], 36)


def _label_budget(ax: Axes, x: str) -> None:
    ax.set_xlabel(_X_LABELS[x])
    if x == "units" and ax.get_xscale() == "linear":
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)


def _scale_units(ax: Axes, n_units: np.ndarray) -> None:
    """Use a log axis where the winner's long curve would squeeze the rest into a corner."""
    from matplotlib import ticker

    if n_units.max() >= max(20, 5 * np.median(n_units)):
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_locator(ticker.NullLocator())
    elif ax.get_xscale() == "linear":
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)


def _curves_floor(history: dict[str, np.ndarray], best: np.ndarray, order: list[int]) -> float:
    """Keep in view the best quarter of the candidates, and where most named curves start."""
    typical = best[min((len(best) - 1) // 2, max(len(COLORS), len(best) // 4))]
    starts = (history["unit"] == 1) & np.isin(history["candidate"], order[: len(COLORS)])
    start = np.quantile(history["score"][starts], 0.25, method="higher")
    winner = np.nanmedian(history["score"][history["candidate"] == order[0]])
    return min(score_floor(best[0], min(typical, winner)), start)
