"""One parameter's values, laid out along the unit interval.

A uniform coordinate gives the value as the user's list or distribution would draw it.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from rising_select._utils._digest import exact_digest

_TAIL = 1e-6  # cut from each end of a distribution, where `ppf` may be infinite
MOST_LISTED = 2**16  # values of a discrete distribution that are put in a table


class Dimension:
    """The values of one parameter. Here they are the coordinates themselves."""

    kind = "ordered"  # or "category", or "random" for what a model cannot learn from
    size: float = math.inf

    def value(self, coordinate: float) -> Any:
        """The value at a coordinate."""
        return coordinate

    def locate(self, value: Any) -> float | None:
        """The coordinate of the nearest value, or None if none is near."""
        return value

    def snap(self, coordinates: np.ndarray) -> np.ndarray:
        """Coordinates moved so that those of one value are equal."""
        return coordinates

    def key(self, coordinate: float) -> Hashable:
        """Something that is equal for equal values, and quick to get."""
        return coordinate


class Choices(Dimension):
    """Distinct values, each with a cell of the interval. Cells are equal without `weights`."""

    def __init__(self, values: Sequence[Any], kind: str, weights: np.ndarray | None = None) -> None:
        self.values, self.kind, self.size = values, kind, len(values)
        self._edges = None
        if weights is not None:
            # The floor keeps the rarest value's cell wider than rounding.
            ends = np.cumsum(np.maximum(weights, 1e-12))
            self._edges = np.concatenate([[0.0], ends / ends[-1]])

    def cell(self, coordinates: Any) -> Any:
        if self._edges is None:
            cells = np.multiply(coordinates, len(self.values)).astype(np.int64)
        else:
            cells = np.searchsorted(self._edges, coordinates, side="right") - 1
        return np.minimum(cells, len(self.values) - 1)

    def centre(self, cells: Any) -> Any:
        if self._edges is None:
            return (cells + 0.5) / len(self.values)
        return (self._edges[cells] + self._edges[cells + 1]) / 2

    def value(self, coordinate: float) -> Any:
        if self._edges is None:  # As `cell`, without numpy's cost per call.
            return self.values[min(int(coordinate * len(self.values)), len(self.values) - 1)]
        return self.values[int(self.cell(coordinate))]

    def snap(self, coordinates: np.ndarray) -> np.ndarray:
        return self.centre(self.cell(coordinates))

    def key(self, coordinate: float) -> Hashable:
        return identity(self.value(coordinate))

    def locate(self, value: Any) -> float | None:
        cell = self._nearest(value) if self.kind == "ordered" else self._alike(value)
        return None if cell is None else float(self.centre(cell))

    def _nearest(self, value: Any) -> int | None:
        if not is_number(value):
            return None
        values, wanted = self.values, identity(value)
        if isinstance(values, range):
            return round((min(max(value, values[0]), values[-1]) - values[0]) / values.step)
        # Of 1 and 1.0, which `max_features` tells apart, the one of the same type is nearer.
        return min(
            range(len(values)),
            key=lambda cell: (identity(values[cell]) != wanted, abs(values[cell] - value)),
        )

    def _alike(self, value: Any) -> int | None:
        wanted = identity(value)
        same = [cell for cell, each in enumerate(self.values) if identity(each) == wanted]
        if not same and hasattr(value, "get_params"):  # A cloned step is another object.
            same = [cell for cell, each in enumerate(self.values) if type(each) is type(value)]
            same.sort(key=lambda cell: not is_same(self.values[cell], value))
        return same[0] if same else None


class Quantiles(Dimension):
    """A distribution that is reached through `ppf`."""

    def __init__(self, distribution: Any) -> None:
        self.distribution = distribution

    def value(self, coordinate: float) -> Any:
        value = self.distribution.ppf(min(max(coordinate, _TAIL), 1 - _TAIL))
        return int(value) if hasattr(self.distribution, "pmf") else plain(value)

    def locate(self, value: Any) -> float | None:
        if not is_number(value) or not hasattr(self.distribution, "cdf"):
            return None
        return float(self.distribution.cdf(value))


class Interval(Quantiles):
    """`uniform` or `loguniform`. Their `ppf` would take longer than the rest of a proposal."""

    def __init__(self, distribution: Any, logarithmic: bool) -> None:
        super().__init__(distribution)
        self.low, self.high = map(float, distribution.support())
        self.logarithmic = logarithmic

    def value(self, coordinate: float) -> float:
        share = min(max(float(coordinate), _TAIL), 1 - _TAIL)
        if self.logarithmic:
            return self.low ** (1 - share) * self.high**share
        return self.low + share * (self.high - self.low)


class Draws(Dimension):
    """A distribution with only `rvs`. The coordinate is its seed."""

    kind = "random"

    def __init__(self, distribution: Any) -> None:
        self.distribution = distribution

    def value(self, coordinate: float) -> Any:
        state = np.random.RandomState(int(coordinate * (2**32 - 1)))
        return plain(self.distribution.rvs(random_state=state))

    def locate(self, value: Any) -> float:
        return 0.5


def make_dimension(name: str, values: Any) -> Dimension:
    """The dimension for one entry of `param_distributions`."""
    if isinstance(values, Dimension):
        return values
    if hasattr(values, "ppf"):
        return _from_distribution(name, values)
    if hasattr(values, "rvs"):
        return Draws(values)
    problem = f"{name!r} needs a non-empty list or a distribution, got {values!r}."
    if isinstance(values, str | bytes):
        raise ValueError(problem)
    if isinstance(values, Mapping) or not hasattr(values, "__getitem__") or np.isscalar(values):
        raise TypeError(
            f"Parameter grid for parameter {name!r} is not iterable or a distribution "
            f"(value={values!r}). Put its values in a list."
        )
    if getattr(values, "ndim", 1) == 0 or not len(values):
        raise ValueError(problem)
    if isinstance(values, range):
        return Choices(values if values.step > 0 else values[::-1], "ordered")
    distinct: dict[Hashable, Any] = {}
    for value in values:
        distinct.setdefault(identity(value), plain(value))
    if all(is_number(value) for value in distinct.values()):
        return Choices(sorted(distinct.values()), "ordered")
    return Choices(list(distinct.values()), "category")


def _from_distribution(name: str, distribution: Any) -> Dimension:
    try:
        median = distribution.ppf(0.5)
    except TypeError as error:
        raise TypeError(
            f"The distribution of {name!r} lacks its arguments. Call it, as in loguniform(0.1, 10)."
        ) from error
    if np.ndim(median):  # One coordinate would tie its entries together.
        return Draws(distribution)
    if isinstance(median, float) and math.isnan(median):
        return _constant(name, distribution)
    if not hasattr(distribution, "support"):
        return Quantiles(distribution)
    if hasattr(distribution, "pmf"):
        return _from_discrete(distribution)
    family = getattr(getattr(distribution, "dist", None), "name", None)
    if family in ("uniform", "loguniform"):
        interval = Interval(distribution, logarithmic=family == "loguniform")
        # With a `loc`, a loguniform has another shape.
        if family == "uniform" or (interval.low > 0 and math.isclose(interval.value(0.5), median)):
            return interval
    return Quantiles(distribution)


def _constant(name: str, distribution: Any) -> Dimension:
    """scipy has no quantiles at a scale of 0, as in `uniform(3, 0)`, but it does draw."""
    try:
        return Choices([Draws(distribution).value(0.0)], "ordered")
    except ValueError as error:
        raise ValueError(
            f"The distribution of {name!r} has invalid arguments: "
            f"{getattr(distribution, 'args', ())}. See its page in scipy.stats."
        ) from error


def _from_discrete(distribution: Any) -> Dimension:
    family = getattr(distribution, "dist", distribution)
    low, high = distribution.support()
    if getattr(family, "name", None) == "randint":
        return Choices(range(int(low), int(high) + 1), "ordered")
    if hasattr(family, "xk"):  # rv_discrete(values=...)
        values, weights, whole = family.xk + (low - family.xk[0]), family.pk, True
    else:
        whole = high - low < MOST_LISTED
        first = low if whole else distribution.ppf(_TAIL)
        values = np.arange(int(first), int(min(high + 1, first + MOST_LISTED)))
        weights = distribution.pmf(values)
    if weights.sum() < 0.999:
        return Quantiles(distribution)
    kept = weights > (0 if whole else _TAIL / MOST_LISTED)
    choices = Choices(values[kept].tolist(), "ordered", weights[kept])
    if math.isinf(high - low):
        choices.size = math.inf
    return choices


def plain(value: Any) -> Any:
    """A numpy scalar as Python's own, and anything else as it is."""
    return value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value == value


def identity(value: Any) -> Hashable:
    """Equal for values that are the same setting. 1, 1.0 and True are three settings."""
    value = plain(value)
    if isinstance(value, list | tuple):
        return type(value), tuple(identity(each) for each in value)
    if isinstance(value, Mapping):
        return dict, frozenset((key, identity(each)) for key, each in value.items())
    if isinstance(value, np.ndarray):
        return np.ndarray, identity(value.tolist())
    if isinstance(value, set):
        return set, frozenset(value)
    if isinstance(value, float) and math.isnan(value):
        return float, "nan"
    try:
        hash(value)
    except TypeError:
        return _Same(value)
    return value.__class__, value


def is_same(one: Any, other: Any) -> bool:
    """As by `identity`, and also for two estimators that are alike in every way."""
    if hasattr(one, "get_params") and type(one) is type(other):
        return exact_digest(one) == exact_digest(other)
    return identity(one) == identity(other)


class _Same:
    """Makes an object hashable by identity. Unlike its `id`, this survives pickling."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value
