"""Optuna's distributions as dimensions of the sampler's unit cube."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.trial import FrozenTrial

from rising_select.samplers._dimensions import Choices, Dimension, is_number
from rising_select.samplers._optuna import Scale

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

    def __init__(self, scale: Scale) -> None:
        self._scale, count = scale, scale.count()
        self.dimension = Dimension()  # a continuous range, whose values the axis works out
        if count <= (_MOST_LISTED if scale.log else 2**53):
            weights = np.diff(np.log(np.arange(count + 1) + scale.low - 0.5)) if scale.log else None
            self.dimension = Choices(range(int(count)), "ordered", weights)

    def widened(self, distribution: Any) -> "Axis":
        known = self._scale
        if isinstance(distribution, CategoricalDistribution) or distribution.log != known.log:
            return make_axis(distribution)
        low, high = min(known.low, distribution.low), max(known.high, distribution.high)
        step = known.step if known.step == distribution.step else None
        wider = Scale(low, high, step, known.log)
        return self if wider == known else Numbers(wider)

    def coordinate(self, value: Any) -> float | None:
        return self._scale.locate(value)

    def value(self, coordinate: float, distribution: Any, rng: np.random.Generator) -> Any:
        """The value at a coordinate, within this trial's own range."""
        own, wanted = Scale.of(distribution), self._scale.position(coordinate)
        if not own.start <= wanted <= own.end:
            # Stay near the end that it is beyond, but not on it.
            inset = rng.random() ** 2 * (own.end - own.start)
            wanted = own.start + inset if wanted < own.start else own.end - inset
        value = own.nearest(wanted)
        return int(value) if isinstance(distribution, IntDistribution) else float(value)


Axis = Categories | Numbers


def make_axis(distribution: Any) -> Axis:
    if isinstance(distribution, CategoricalDistribution):
        return Categories(distribution)
    return Numbers(Scale.of(distribution))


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
