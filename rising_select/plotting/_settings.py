"""Scores against the settings of the candidates."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from rising_select._utils._text import one_line
from rising_select.estimators._space import SearchSpace
from rising_select.estimators.inputs._candidates import family_name
from rising_select.estimators.results._report import mean_scores, setting_name
from rising_select.plotting._common import (
    AS_TEXT,
    COLORS,
    GREY,
    add_legend,
    checked_history,
    need_matplotlib,
    one_axes,
    scale_scores,
    score_floor,
    score_label,
    star,
    stream_of,
)
from rising_select.plotting._values import identity, place_values

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COLUMNS = 4
_FEWEST_TUNED = 3
#: By candidate, for those that have the setting.
Values = dict[int, Any]


def plot_settings(
    selector: Any,
    *,
    settings: str | Sequence[str] | None = None,
    ax: Axes | Sequence[Axes] | np.ndarray | None = None,
) -> np.ndarray:
    """Draw each candidate's best validation score against each setting, a panel for each.

    A panel shows the candidates that have its setting. A star marks the winner, and a hollow dot
    a candidate that was paused.

    Parameters
    ----------
    selector : fitted RisingModelSelector or RisingSearchCV
        The race to draw.
    settings : str or list of str, optional
        Which to draw; by default, all that vary. For the portfolio, the default is "family" and
        the settings of the family that was tuned most.
    ax : matplotlib axes, or a list or array of them, optional
        Where to draw, one for each setting; by default, in a new figure.

    Returns
    -------
    array of matplotlib axes
        One for each setting.
    """
    if stream_of(selector):
        raise TypeError("A stream tunes no settings. Draw it with plot_learning_curves.")
    checked_history(selector)
    scores = mean_scores(selector)
    scored = np.flatnonzero(np.isfinite(scores)).tolist()
    families, columns = _read(selector, scored)
    if selector._is_portfolio:
        columns["family"] = dict(families)
        settings = _telling(columns, families) if settings is None else settings
    chosen = _choose(columns, settings)
    axes = _panels(ax, len(chosen))
    shown = sorted({row for name in chosen for row in columns[name]}, key=lambda row: -scores[row])
    named = list(dict.fromkeys(families[row] for row in shown))
    colors = dict(zip(named, COLORS, strict=False))
    is_paused = np.asarray(selector.cv_results_["status"]) == "paused"
    typical = np.quantile(scores[shown], 0.5, method="lower")
    if selector._is_portfolio and len(named) > 2:  # Most of its candidates were hardly trained.
        bests = [max(scores[row] for row in shown if families[row] == each) for each in named]
        typical = np.quantile(bests, 0.25, method="lower")
    floor = score_floor(scores[shown[0]], typical)
    for panel, name in zip(axes, chosen, strict=True):
        rows = list(columns[name])
        if name == "family" and selector._is_portfolio:
            order = [each for each in named if each in columns[name].values()]
            x = [float(order.index(families[row])) for row in rows]
            panel.set_xticks(range(len(order)), order, rotation=90, fontsize="small", **AS_TEXT)
        else:
            x = place_values(panel, list(columns[name].values()))
        edges = [colors.get(families[row], GREY) for row in rows]
        faces = ["none" if is_paused[row] else edge for row, edge in zip(rows, edges, strict=True)]
        panel.scatter(x, scores[rows], s=24, facecolors=faces, edgecolors=edges)
        if (winner := selector.best_index_) in rows:
            star(panel, x[rows.index(winner)], scores[winner])
        panel.set_xlabel(one_line(setting_name(selector, name), 40), **AS_TEXT)
        if selector._is_portfolio and len(own := {families[row] for row in rows}) == 1:
            panel.set_title(own.pop(), fontsize="medium", **AS_TEXT)
        scale_scores(panel, score_label(selector), scores[shown], floor)
    if len(named) > 1 and not ("family" in chosen and selector._is_portfolio):
        others = {"others": GREY} if len(named) > len(colors) else {}
        _name_families(axes[0].figure if ax is None else axes[0], colors | others)
    return axes


def _read(selector: Any, rows: list[int]) -> tuple[dict[int, str], dict[str, Values]]:
    """Each candidate's family or space, and the values of each setting."""
    results, given = selector.cv_results_, _given(selector)
    tuned = {key[len("param_") :]: results[key] for key in results if key.startswith("param_")}
    families: dict[int, str] = {}
    columns: dict[str, Values] = {}
    listed = {}
    for row in rows:
        name = str(results["name"][row])
        own = {key: column[row] for key, column in tuned.items() if column[row] is not np.ma.masked}
        if name in given:
            families[row], listed[row] = family_name(given[name]), given[name].get_params()
        else:
            families[row] = name.rstrip("0123456789").removesuffix("-")
        for key, value in (own or results["params"][row]).items():
            columns.setdefault(key, {})[row] = value
    # The results of a listed candidate leave out the settings that are at their defaults.
    for key, column in columns.items():
        column |= {row: own[key] for row, own in listed.items() if key in own and row not in column}
    return families, columns


def _telling(columns: dict[str, Values], families: dict[int, str]) -> list[str]:
    """For the portfolio, whose families matter most. One name means different things in two.

    It narrows `columns` to the family that was tuned most.
    """
    (tuned, size), names = Counter(families.values()).most_common(1)[0], []
    for name in columns.keys() - {"family"} if size >= _FEWEST_TUNED else ():
        columns[name] = {row: each for row, each in columns[name].items() if families[row] == tuned}
        if len(set(map(identity, columns[name].values()))) > 1:
            names.append(name)
    return ["family", *sorted(names)]


def _given(selector: Any) -> dict[str, Any]:
    """By name, the candidates that were given as they are."""
    if getattr(selector, "estimators", None) is not None:
        with suppress(TypeError, ValueError):  # They may have been changed since the fit.
            return {
                name: each for name, each in selector._named() if not isinstance(each, SearchSpace)
            }
    return {}


def _choose(columns: dict[str, Values], settings: str | Sequence[str] | None) -> list[str]:
    if settings is None:
        varied = [key for key, own in columns.items() if len(set(map(identity, own.values()))) > 1]
        if not varied:
            raise ValueError(
                "No setting varies among the candidates that have a score, so there is nothing to "
                "draw. plot_learning_curves compares candidates of different families."
            )
        return varied
    chosen = [settings] if isinstance(settings, str) else list(settings)
    if not chosen or not all(name in columns for name in chosen):
        raise ValueError(f"settings={settings!r} must name some of {list(columns)}.")
    return chosen


def _panels(ax: Any, count: int) -> np.ndarray:
    need_matplotlib()
    if ax is not None:
        axes = np.array([one_axes(each) for each in np.ravel(ax)])
        if len(axes) != count:
            raise ValueError(
                f"{count} settings need as many axes, got {len(axes)}. Choose with settings=[...]."
            )
        return axes
    from matplotlib import pyplot as plt

    height = math.ceil(count / _MOST_COLUMNS)
    width = math.ceil(count / height)
    size = 1.5 + 3.2 * width, 0.5 + 3 * height
    grid = plt.subplots(height, width, figsize=size, layout="constrained", squeeze=False)[1].ravel()
    for spare in grid[count:]:
        spare.remove()
    for each in grid[1:count]:
        each.sharey(grid[0])
    return grid[:count]


def _name_families(owner: Any, colors: dict[str, str]) -> None:
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    dots = [Line2D([], [], marker="o", linestyle="", color=color) for color in colors.values()]
    where = "outside right upper" if isinstance(owner, Figure) else "best"
    add_legend(owner, dots, [one_line(name, 36) for name in colors], where)
