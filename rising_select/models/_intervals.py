"""Conformal intervals: validation errors, divided by a model of their size."""

import math
from numbers import Real
from typing import Any, NamedTuple

import narwhals
import numpy as np
from sklearn.tree import ExtraTreeRegressor

from rising_select._utils._rows import weighted_quantile

_TREES = 24
#: A leaf has the root of the number of groups, divided by the first.
_FINENESS, _FEWEST_IN_A_LEAF = 4, 5
_MOST_TRIED = 10
#: Multiples of the mean error, one of which is added to each row's. The last leaves widths alike.
_ADDED = (0.05, 0.3, 1.0, 10.0)
#: That choice is made for this quantile of the errors.
_USUAL_LEVEL = 0.95
_LARGEST = 1e30


class End(NamedTuple):
    """One end of the intervals. Its errors are positive for labels that lie towards it."""

    #: A row's scale is `added`, plus these weights times its mean error upwards and downwards.
    mix: np.ndarray
    added: float
    scaled_errors: np.ndarray

    @classmethod
    def best(cls, errors: np.ndarray, sizes: np.ndarray, side: int, weights: np.ndarray) -> "End":
        def loss(end: End) -> float:
            misses = errors - end.reach(sizes, weights, _USUAL_LEVEL)
            return float(weights @ (misses * (_USUAL_LEVEL - (misses < 0))))

        mixes = np.ones(2), 2 * np.eye(2)[side]
        ends = (cls(mix, n, errors / (sizes @ mix + n)) for mix in mixes for n in _ADDED)
        return min(ends, key=loss)

    def reach(self, sizes: np.ndarray, weights: np.ndarray, level: float) -> np.ndarray:
        scales = sizes @ self.mix + self.added
        return scales * weighted_quantile(self.scaled_errors, weights, level)


class Intervals:
    """`columns` is a transformer of X that has yet to be fitted, or None.

    Rows of one group, or copies of a row, have the same number in `groups`.
    """

    def __init__(
        self,
        columns: Any,
        X: Any,
        predicted: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray,
    ) -> None:
        errors = y - predicted
        self._unit = float(np.abs(errors).mean()) or 1.0
        self._centre, self._columns, self._weights = np.median(predicted), columns, weights
        self._lowest = 0.0 if y.min() >= 0 else -np.inf
        errors /= self._unit
        known = columns and columns.fit_transform(X, np.abs(errors), groups)
        sizes = self._grow(
            self._features(known, predicted), groups, np.maximum(errors[:, None] * [1, -1], 0)
        )
        self._high = End.best(errors, sizes, 0, weights)
        self._low = End.best(-errors, sizes, 1, weights)

    def around(self, X: Any, predicted: np.ndarray, coverage: Any) -> np.ndarray:
        """Each end misses half of the rest, so an interval leans the way that the errors do."""
        if not isinstance(coverage, Real) or not 0 < float(coverage) < 1:
            raise ValueError(f"coverage must be a share between 0 and 1, got {coverage!r}.")
        n_rows = len(self._weights)
        level = (1 + float(coverage)) / 2 * (n_rows + 1) / n_rows
        if level > 1 + 1e-9:
            raise ValueError(
                f"coverage={coverage!r} needs more than the {n_rows:,} validation rows. "
                "Lower it, or fit with more rows or with folds, such as cv=5."
            )
        features = self._features(self._columns and self._columns.transform(X), predicted)
        sizes = np.mean([tree.predict(features, check_input=False) for tree in self._trees], axis=0)
        down, up = (end.reach(sizes, self._weights, level) for end in (self._low, self._high))
        ends = predicted[:, None] + self._unit * np.sort(np.column_stack([-down, up]))
        return np.where(ends[:, 1:] > self._lowest, np.maximum(ends, self._lowest), ends)

    def _features(self, columns: Any, predicted: np.ndarray) -> np.ndarray:
        """The prediction tells most, so it is a quarter of what a tree can choose from."""
        columns = np.empty((len(predicted), 0)) if columns is None else columns
        own = np.tile((predicted[:, None] - self._centre) / self._unit, columns.shape[1] // 3 + 1)
        features = np.nan_to_num(np.hstack([own, columns]), nan=-1.0).clip(-_LARGEST, _LARGEST)
        return np.ascontiguousarray(features, np.float32)

    def _grow(self, features: np.ndarray, groups: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Each row's sizes, by the half of the trees that did not see its group."""
        distinct, groups = np.unique(groups, return_inverse=True)
        n_groups, rng = len(distinct), np.random.default_rng(0)
        if n_groups < 2:  # Each tree is then one leaf.
            groups, n_groups = np.arange(len(groups)) % 2, 2
        leaf = max(math.sqrt(n_groups) / _FINENESS, _FEWEST_IN_A_LEAF) * len(groups) / n_groups
        self._trees, found = [], np.zeros(sizes.shape)
        for seed in range(_TREES):
            if seed % 2 == 0:
                is_first = rng.permutation(n_groups)[groups] < n_groups // 2
                halves = is_first, ~is_first
            seen, unseen = halves[seed % 2], halves[1 - seed % 2]
            tree = ExtraTreeRegressor(
                min_samples_leaf=round(leaf),
                max_features=min(_MOST_TRIED, features.shape[1]),
                random_state=seed,
            )
            self._trees.append(tree.fit(features[seen], sizes[seen], check_input=False))
            found[unseen] += tree.predict(features[unseen], check_input=False)
        return found / (_TREES / 2)


class TableColumns:
    """The portfolio's numbers, and the mean error of each category."""

    def __init__(self, layout: Any) -> None:
        self._layout = layout

    def fit_transform(self, X: Any, y: Any, groups: Any) -> np.ndarray:
        # These need pandas, which a user's own candidates may not.
        from rising_select.tables.encoding._encoder import TableEncoder
        from rising_select.tables.encoding._labels import MeanLabels
        from rising_select.tables.encoding._numbers import Numbers

        layout = self._layout
        strings = tuple(layout.name_out(each.name) for each in layout.of_kind("category", "text"))
        parts = (Numbers(), MeanLabels(strings)) if strings else ()
        self._encoder = TableEncoder(parts, random_state=0)
        return self._encoder.fit_transform(layout.read(X, _unsaid), y, groups)

    def transform(self, X: Any) -> np.ndarray:
        return self._encoder.transform(self._layout.read(X, _unsaid))


def _unsaid(doubt: str) -> None:
    """The model's own reader has warned of it."""


class NumberColumns:
    """The columns of numbers in whatever a user's own candidates take."""

    @classmethod
    def of(cls, X: Any) -> "NumberColumns | None":
        if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf":
            return cls(dict(enumerate(range(X.shape[1]))))
        if not narwhals.dependencies.is_into_dataframe(X) or _has_twin_names(X):
            return None
        schema = narwhals.from_native(X).schema
        places = {name: at for at, (name, kind) in enumerate(schema.items()) if kind.is_numeric()}
        return cls(places) if places else None

    def __init__(self, places: dict[Any, int]) -> None:
        self._places = places

    def fit_transform(self, X: Any, y: Any, groups: Any) -> np.ndarray:
        return self.transform(X)

    def transform(self, X: Any) -> np.ndarray:
        """By name where X has the names, and else by position."""
        places = list(self._places.values())
        if not narwhals.dependencies.is_into_dataframe(X):
            return np.asarray(X.toarray() if hasattr(X, "toarray") else X)[:, places].astype(float)
        frame = narwhals.from_native(X)
        now = {name: at for at, name in enumerate(frame.columns)}
        if self._places.keys() <= now.keys():
            places = [now[name] for name in self._places]
        return np.column_stack([frame[:, at].to_numpy().astype(float) for at in places])


def _has_twin_names(frame: Any) -> bool:
    return not getattr(frame.columns, "is_unique", True)
