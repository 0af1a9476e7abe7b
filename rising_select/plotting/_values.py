"""A horizontal axis for the values of a setting, of whatever types they are."""

from __future__ import annotations

import math
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from rising_select._utils._text import one_line
from rising_select.plotting._common import AS_TEXT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Beside other values, up to so many numbers are categories too.
_FEW_NUMBERS = 8
_MOST_TICKS = 16


def identity(value: Any) -> float | str:
    """Equal for equal values, also where those cannot be hashed or compared."""
    value = value.item() if isinstance(value, np.generic) else value
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    return float(value) if is_number else repr(value)


def place_values(ax: Axes, values: list[Any]) -> list[float]:
    """Set the axis up for these values, and return their positions."""
    keys = [identity(value) for value in values]
    labels = {key: _label(value, key) for key, value in zip(keys, values, strict=True)}
    numbers = sorted(key for key in labels if isinstance(key, float))
    others = sorted(key for key in labels if isinstance(key, str))
    places: dict[float | str, float]
    if others and len(numbers) <= _FEW_NUMBERS:
        ordered: list[float | str] = [*numbers, *others]
        places = {key: place for place, key in enumerate(ordered)}
        _set_ticks(ax, {place: labels[key] for key, place in places.items()})
        ax.set_xlim(-0.5, len(places) - 0.5)
        return [places[key] for key in keys]
    _scale(ax, np.array(numbers))
    places = dict(zip(numbers, numbers, strict=True))
    if others:  # They follow the numbers, such as None after the depths of a tree.
        scale = ax.xaxis.get_transform()
        low, high = scale.transform(np.array([numbers[0], numbers[-1]]))
        beyond = high + (high - low) / 5 * np.arange(1, len(others) + 1)
        places |= zip(others, scale.inverted().transform(beyond), strict=True)
        marks = ax.xaxis.get_major_locator().tick_values(numbers[0], numbers[-1])
        ticks = {mark: f"{mark:g}" for mark in marks if numbers[0] <= mark <= numbers[-1]}
        _set_ticks(ax, ticks | {places[key]: labels[key] for key in others})
    return [places[key] for key in keys]


def _scale(ax: Axes, numbers: np.ndarray) -> None:
    """Logarithmic if the numbers span a factor of 10, and lie more evenly that way."""
    from matplotlib.ticker import LogLocator

    positive = numbers[numbers > 0]
    is_wide = numbers[0] >= 0 and len(positive) > 1 and positive[-1] >= 10 * positive[0]
    if not is_wide or _unevenness(np.log(positive)) > _unevenness(positive):
        if (numbers % 1 == 0).all():
            ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    elif numbers[0] > 0:
        ax.set_xscale("log")
        ax.tick_params(axis="x", which="minor", labelbottom=False)
        if positive[-1] < 100 * positive[0]:  # too few powers of ten to read it by
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            ax.xaxis.set_major_formatter("{x:g}")
    else:
        ax.set_xscale("symlog", linthresh=10 ** math.floor(math.log10(positive[0])))


def _unevenness(ordered: np.ndarray) -> float:
    shares = (ordered - ordered[0]) / np.ptp(ordered)
    return float(np.abs(shares - np.linspace(0, 1, len(ordered))).mean())


def _label(value: Any, key: float | str) -> str:
    if isinstance(key, float):
        return f"{key:g}"
    text = value if isinstance(value, str) else getattr(value, "__name__", key)
    return one_line(" ".join(str(text).split()), 28)


def _set_ticks(ax: Axes, labels: dict[float, str]) -> None:
    places = list(labels)[:: math.ceil(len(labels) / _MOST_TICKS)]
    texts = [labels[place] for place in places]
    is_crowded = len(texts) * max(map(len, texts)) > 32
    style = AS_TEXT.copy()
    if is_crowded:
        style.update(rotation=35, ha="right", rotation_mode="anchor")
    ax.set_xticks(places, texts, fontsize="small", **style)
    ax.set_xticks([], minor=True)
