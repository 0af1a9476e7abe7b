"""`param_distributions` as a unit cube."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rising_select.samplers._dimensions import Choices, Dimension, identity, is_same, make_dimension
from rising_select.samplers._optuna import from_optuna

Point = list[float]

_MOST_COMPARED = 2**16  # values of a range that are checked for overlap with another branch


class Space:
    """Maps points of a unit cube to settings, and to the features that a model learns from.

    A point has a coordinate for each parameter, in the order of their names, and with a list
    of dicts a last one for the branch.

    Parameters
    ----------
    param_distributions : dict or list of dicts
        As for `RandomizedSearchCV`, or with Optuna's distributions.
    fixed_defaults : dict, optional
        The estimator's own values, which hold where a branch does not set a parameter.

    Examples
    --------
    >>> space = Space({"depth": range(1, 11), "loss": ["hinge", "log"]})
    >>> space.size, space.settings([0.25, 0.75])
    (20, {'depth': 3, 'loss': 'log'})
    """

    def __init__(
        self, param_distributions: Any, fixed_defaults: Mapping[str, Any] | None = None
    ) -> None:
        self._defaults = dict(fixed_defaults or {})
        branches = [
            {name: make_dimension(name, branch[name]) for name in sorted(branch)}
            for branch in branches_of(param_distributions)
        ]
        # Branches share a parameter's column, so that what one teaches holds in the others.
        columns = sorted({(name, each.kind) for b in branches for name, each in b.items()})
        self._branches = [
            [(name, columns.index((name, each.kind)), each) for name, each in branch.items()]
            for branch in branches
        ]
        self._branch = Choices(range(len(branches)), "category")
        kinds = [kind for _, kind in columns] + ["category"] * (len(branches) > 1)
        self.width = len(kinds)
        self.ordered = np.array([kind == "ordered" for kind in kinds], dtype=bool)
        self.learnt = np.array([kind != "random" for kind in kinds], dtype=bool)
        self.size = _count(branches)
        self._codes = self._number_categories()
        self._unset = np.where(self.ordered, 0.5, -1.0)
        for branch in reversed(range(len(branches))):
            self._place_defaults(branch)

    def settings(self, point: Sequence[float]) -> dict[str, Any]:
        """The settings at a point. Objects in them are the user's own, not copies."""
        return {name: each.value(point[column]) for name, column, each in self._branch_at(point)}

    def locate(self, settings: Mapping[str, Any]) -> Point | None:
        """The point nearest to `settings`, or None if no branch has one near.

        Other keys are ignored. If the point's settings are only near, it has an extra last
        coordinate, which says that they have not been tried themselves.
        """
        settings = self._defaults | dict(settings)
        found = [self._locate_in(branch, settings) for branch in range(len(self._branches))]
        # Among equally near branches, the one that explains most of the settings.
        return min(
            (point for point in found if point is not None),
            key=lambda point: (len(point), -len(self._branch_at(point))),
            default=None,
        )

    def key(self, point: Sequence[float]) -> Hashable:
        """Equal for points with the same settings, and None for a point that is only near."""
        if len(point) > self.width:
            return None
        return tuple(
            (name, each.key(point[column])) for name, column, each in self._branch_at(point)
        )

    def features(self, points: np.ndarray) -> np.ndarray:
        """A row for each point: places from 0 to 1 in `ordered` columns, and else category codes.

        Columns that are not `learnt` are left out.
        """
        features = np.tile(self._unset, (len(points), 1))
        for branch, rows in self._rows_by_branch(points):
            for _, column, each in self._branches[branch]:
                features[rows, column] = self._feature(branch, column, each, points[rows, column])
            if len(self._branches) > 1:
                features[rows, -1] = branch
        return features[:, self.learnt]

    def every_point(self) -> Iterator[Point]:
        """One point for each setting of each branch of a finite space, lazily."""
        for branch, entries in enumerate(self._branches):
            listed = [(column, each) for _, column, each in entries if isinstance(each, Choices)]
            for number in range(math.prod(len(each.values) for _, each in listed)):
                point, rest = self._blank(branch), number
                for column, each in listed:
                    rest, cell = divmod(rest, len(each.values))
                    point[column] = float(each.centre(cell))
                yield point

    def _branch_at(self, point: Sequence[float]) -> list[tuple[str, int, Dimension]]:
        if len(self._branches) == 1:
            return self._branches[0]
        return self._branches[self._branch.value(point[self.width - 1])]

    def _rows_by_branch(self, points: np.ndarray) -> list[tuple[int, Any]]:
        if len(self._branches) == 1:
            return [(0, slice(None))]
        cells = self._branch.cell(points[:, -1])
        return [(branch, np.flatnonzero(cells == branch)) for branch in np.unique(cells).tolist()]

    def _blank(self, branch: int) -> Point:
        point = [0.5] * self.width
        if len(self._branches) > 1:
            point[-1] = self._branch.centre(branch)
        return point

    def _locate_in(self, branch: int, settings: Mapping[str, Any]) -> Point | None:
        point, exact = self._blank(branch), True
        for name, column, each in self._branches[branch]:
            coordinate = each.locate(settings[name]) if name in settings else None
            if coordinate is None:
                return None
            point[column] = coordinate
            exact &= not isinstance(each, Choices) or is_same(
                each.value(coordinate), settings[name]
            )
        return point if exact else [*point, 1.0]

    def _feature(self, branch: int, column: int, each: Dimension, coordinates: Any) -> Any:
        if isinstance(each, Choices) and each.kind == "category":
            return self._codes[branch, column][each.cell(coordinates)]
        return each.snap(coordinates)

    def _number_categories(self) -> dict[tuple[int, int], np.ndarray]:
        """A code for each category, the same in every branch that lists it."""
        codes: dict[Hashable, int] = {}
        return {
            (branch, column): np.array(
                [codes.setdefault(identity(value), len(codes)) for value in each.values]
            )
            for branch, entries in enumerate(self._branches)
            for _, column, each in entries
            if isinstance(each, Choices) and each.kind == "category"
        }

    def _place_defaults(self, branch: int) -> None:
        for name, column, each in self._branches[branch]:
            coordinate = each.locate(self._defaults[name]) if name in self._defaults else None
            if coordinate is not None:
                self._unset[column] = self._feature(branch, column, each, coordinate)


def branches_of(param_distributions: Any) -> list[dict[str, Any]]:
    """`param_distributions` as a list of dicts, without Optuna's classes."""
    return [
        {name: from_optuna(values) for name, values in branch.items()}
        for branch in given_branches(param_distributions, "param_distributions")
    ]


def given_branches(given: Any, argument: str) -> Sequence[Mapping[str, Any]]:
    """A dict or a list of dicts, as a list of dicts."""
    branches = [given] if isinstance(given, Mapping) else given
    if not isinstance(branches, list | tuple) or not branches:
        raise ValueError(f"{argument} must be a dict or a list of dicts, got {given!r}.")
    for branch in branches:
        if not isinstance(branch, Mapping):
            raise TypeError(f"Parameter distribution is not a dict ({branch!r})")
        for name in branch:
            if not isinstance(name, str):
                raise TypeError(f"A parameter's name must be a string, got {name!r}.")
    return branches


def _count(branches: list[dict[str, Dimension]]) -> float:
    """The number of distinct settings. Only branches with the same names can overlap."""
    alike: dict[tuple[str, ...], list[list[Choices]]] = {}
    for branch in branches:
        listed = [each for each in branch.values() if isinstance(each, Choices)]
        if len(listed) < len(branch) or any(each.size == math.inf for each in listed):
            return math.inf
        alike.setdefault(tuple(branch), []).append(listed)
    return sum(_count_union(grids) for grids in alike.values())


def _count_union(grids: list[list[Choices]]) -> int:
    if len(grids) == 1 or not grids[0]:
        return math.prod(len(each.values) for each in grids[0])
    owners: dict[Hashable, list[int]] = {}
    for number, (first, *_) in enumerate(grids):
        whole = isinstance(first.values, range) and len(first.values) > _MOST_COMPARED
        for key in [first.values] if whole else map(identity, first.values):
            owners.setdefault(key, []).append(number)
    counts: Counter[tuple[int, ...]] = Counter()
    for key, numbers in owners.items():
        counts[tuple(numbers)] += len(key) if isinstance(key, range) else 1
    return sum(
        count * _count_union([grids[number][1:] for number in numbers])
        for numbers, count in counts.items()
    )
