"""Optuna's distributions as dimensions of the sampler's unit cube."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.trial import FrozenTrial

from rising_select.samplers._dimensions import Choices, Dimension, is_number

_MOST_LISTED = 1024  # whole numbers on a log scale that get a cell each


class Categories:
    """Choices that are all numbers have an order, as in a search's lists."""

    def __init__(self, distribution: CategoricalDistribution) -> None:
        self._distribution, choices = distribution, distribution.choices
        self._order, kind = list(range(len(choices))), "category"
        if all(is_number(choice) for choice in choices):
            self._order, kind = sorted(self._order, key=lambda i: choices[i]), "ordered"  # type: ignore[arg-type,return-value]
        self.dimension = Choices(range(len(choices)), kind)

    def widened(self, distribution: BaseDistribution) -> "Axis":
        return self if distribution == self._distribution else make_axis(distribution)

    def coordinate(self, value: Any) -> float | None:
        try:
            index = int(self._distribution.to_internal_repr(value))
        except ValueError:
            return None
        return self.dimension.centre(self._order.index(index))

    def value(self, coordinate: float, distribution: Any, rng: np.random.Generator) -> Any:
        return distribution.choices[self._order[self.dimension.value(coordinate)]]


class Numbers:
    """A range of floats or integers. It spans all that trials have used under one name."""

    def __init__(self, low: float, high: float, step: float | None, log: bool) -> None:
        self._low, self._high, self._step, self._log = low, high, step, log
        self._scale = math.log if log else float
        margin = (step or 0) / 2  # so that the end values are as likely as their neighbours
        self._ends = self._scale(low - margin), self._scale(high + margin)
        self.dimension = Dimension()  # a continuous range, whose values the axis works out
        if step and (count := round((high - low) / step) + 1) <= (_MOST_LISTED if log else 2**53):
            weights = np.diff(np.log(np.arange(count + 1) + low - margin)) if log else None
            self.dimension = Choices(range(count), "ordered", weights)

    def widened(self, distribution: Any) -> "Axis":
        if isinstance(distribution, CategoricalDistribution) or distribution.log != self._log:
            return make_axis(distribution)
        low, high = min(self._low, distribution.low), max(self._high, distribution.high)
        step = self._step if self._step == distribution.step else None
        is_same = (low, high, step) == (self._low, self._high, self._step)
        return self if is_same else Numbers(low, high, step, self._log)

    def coordinate(self, value: Any) -> float | None:
        if not is_number(value):
            return None
        start, end = self._ends
        inside = self._scale(min(max(value, self._low), self._high))
        return (inside - start) / (end - start) if end > start else 0.5

    def value(self, coordinate: float, distribution: Any, rng: np.random.Generator) -> Any:
        """The value at a coordinate, within this trial's own range."""
        low, high, step = distribution.low, distribution.high, distribution.step
        wanted = self._ends[0] + coordinate * (self._ends[1] - self._ends[0])
        start, end = self._scale(low - (step or 0) / 2), self._scale(high + (step or 0) / 2)
        if not start <= wanted <= end:  # Stay near the end that it is beyond, but not on it.
            inset = rng.random() ** 2 * (end - start)
            wanted = start + inset if wanted < start else end - inset
        value = math.exp(wanted) if self._log else wanted
        if step:
            value = low + round((value - low) / step) * step
        value = min(max(value, low), high)
        return int(value) if isinstance(distribution, IntDistribution) else float(value)


Axis = Categories | Numbers


def make_axis(distribution: Any) -> Axis:
    if isinstance(distribution, CategoricalDistribution):
        return Categories(distribution)
    return Numbers(distribution.low, distribution.high, distribution.step, distribution.log)


class Branches:
    """Knows the points that would repeat a trial, since they differ only in what it never used."""

    def __init__(self, axes: Mapping[str, Axis]) -> None:
        self._axes, self._columns = dict(axes), {name: i for i, name in enumerate(sorted(axes))}
        #: Paths of (name, cell): where a scored trial ended, and where one went on.
        self._ends: set[tuple[tuple[str, int], ...]] = set()
        self._starts: set[tuple[tuple[str, int], ...]] = set()
        self._names: set[tuple[str, ...]] = set()

    def note(self, trial: FrozenTrial) -> None:
        path: tuple[tuple[str, int], ...] = ()
        for name, value in trial.params.items():
            if (axis := self._axes.get(name)) is None:
                continue
            self._starts.add(path)
            if not isinstance(axis.dimension, Choices) or (at := axis.coordinate(value)) is None:
                return
            path = (*path, (name, axis.dimension.value(at)))
        if 0 < len(path) < len(self._axes) and (trial.values or trial.intermediate_values):
            self._ends.add(path)
            self._names.add(tuple(name for name, _ in path))

    def repeats(self, point: Sequence[float]) -> bool:
        paths = (tuple((name, self._cell(name, point)) for name in each) for each in self._names)
        return any(path in self._ends and path not in self._starts for path in paths)

    def _cell(self, name: str, point: Sequence[float]) -> int:
        return self._axes[name].dimension.value(point[self._columns[name]])
