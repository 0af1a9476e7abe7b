"""Optuna's distributions as entries of a space. Nothing here imports Optuna."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self

import numpy as np

from rising_select.samplers._dimensions import MOST_LISTED, Choices, Dimension, is_number, plain


@dataclass
class Scale(Dimension):
    """A range of numbers, as Optuna draws it. A *position* is a value or its logarithm."""

    low: float
    high: float
    step: float | None
    log: bool

    def __post_init__(self) -> None:
        margin = (self.step or 0) / 2  # so that the end values are as likely as their neighbours
        self.start = self._position_of(self.low - margin)
        self.end = self._position_of(self.high + margin)

    @classmethod
    def of(cls, distribution: Any) -> Self:
        return cls(distribution.low, distribution.high, distribution.step, distribution.log)

    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def count(self) -> float:
        """How many values its steps give."""
        if not self.step:
            return math.inf
        return round((self.high - self.low) / self.step) + 1

    def position(self, coordinate: Any) -> Any:
        return self.start + coordinate * (self.end - self.start)

    def nearest(self, position: float) -> float:
        """The value that is nearest to a position."""
        value = math.exp(position) if self.log else float(position)
        if self.step:
            value = self.low + round((value - self.low) / self.step) * self.step
        return min(max(value, self.low), self.high)

    def value(self, coordinate: float) -> float:
        return self.nearest(self.position(coordinate))

    def locate(self, value: Any) -> float | None:
        if not is_number(value):
            return None
        if self.end <= self.start:
            return 0.5
        inside = min(max(value, self.low), self.high)
        return (self._position_of(inside) - self.start) / (self.end - self.start)

    def _position_of(self, value: float) -> float:
        return math.log(value) if self.log else float(value)


class LogIntegers(Choices):
    """Whole numbers on a log scale. There may be too many for a table of cells."""

    def __init__(self, low: int, high: int) -> None:
        super().__init__(range(low, high + 1), "ordered")
        self._scale = Scale(low, high, step=1, log=True)

    def support(self) -> tuple[float, float]:
        return self._scale.support()

    def cell(self, coordinates: Any) -> Any:
        values = np.rint(np.exp(self._scale.position(coordinates))).astype(np.int64)
        return np.clip(values - self.values[0], 0, len(self.values) - 1)

    def centre(self, cells: Any) -> Any:
        start, end = self._scale.start, self._scale.end
        return (np.log(cells + self.values[0]) - start) / (end - start)

    def value(self, coordinate: float) -> int:
        return self.values[int(self.cell(coordinate))]


def from_optuna(values: Any) -> Any:
    """One of Optuna's distributions as a list, a range or a dimension; anything else as it is."""
    kinds = {
        kind.__name__ for kind in type(values).__mro__ if kind.__module__ == "optuna.distributions"
    }
    if "CategoricalDistribution" in kinds:
        return [plain(choice) for choice in values.choices]
    if "IntDistribution" in kinds:
        if values.log:
            return LogIntegers(values.low, values.high)
        return range(values.low, values.high + 1, values.step)
    if "FloatDistribution" in kinds:
        return _floats(Scale.of(values))
    return values


def _floats(scale: Scale) -> list[float] | Scale:
    if scale.low == scale.high:
        return [scale.low]
    if scale.count() > MOST_LISTED:
        return scale
    # In decimals, so that three steps of 0.1 are the 0.3 that an estimator's default may be.
    low, step = Decimal(str(scale.low)), Decimal(str(scale.step))
    return [float(low + number * step) for number in range(int(scale.count()))]
