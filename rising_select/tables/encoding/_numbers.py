"""A table's numbers, in the forms that trees, networks and linear models want."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rising_select._utils._checks import generator_for
from rising_select.tables.encoding._part import Lesson, Part
from rising_select.tables.encoding._table import DATE_PARTS, Table, in_batches
from rising_select.tables.spellings._base import spans_of

_LARGEST = 1e30
_RANGE_SAMPLE, _SAMPLE = 1000, 20_000
#: The most that a squashed value can be, and a clipped one.
_SQUASHED, _CLIPPED = 3.0, 5.0
_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


@dataclass
class Numbers(Part):
    """The table's own numbers in their order, then the parts of dates, then what is derived.

    A column that is tiny, huge or far from 0 is first shifted and scaled, to suit 32-bit floats.
    """

    #: All but "plain" fill gaps, and add a feature for each column that has some. "squashed"
    #: scales by quartiles and bends outliers in, and "clipped" is a quicker form of that.
    form: Literal["plain", "filled", "squashed", "clipped"] = "plain"
    #: Piecewise linear features for each column, which let a linear model bend.
    n_knots: int = 0
    #: Sums, differences, products and ratios of random pairs, which a tree could only approximate.
    n_operations: int = 0
    #: Columns that are in no pair.
    apart: tuple[str, ...] = ()

    def learn(self, table: Table, lesson: Lesson) -> np.ndarray:
        names = [*map(str, table.own_numbers)]
        names += [f"{date} [{part}]" for date in table.dates for part in DATE_PARTS]
        varies = [np.fmin.reduce(part) < np.fmax.reduce(part) for part in table.date_parts()]
        self._unused = np.flatnonzero(np.logical_not(varies)) + len(table.own_numbers)
        self.names = names = np.delete(np.array(names, object), self._unused).tolist()
        self._range = shift_and_scale(self._sample(table, _RANGE_SAMPLE))
        self._is_odd = self._range[0].any() or (self._range[1] != 1).any()
        sample = self._in_range(self._sample(table, _SAMPLE))
        if self.n_operations:
            self._draw_pairs(sample, lesson)
        if self.form != "plain":
            batches = (self._used(table, rows) for rows in in_batches(table.n_rows, len(names)))
            self._gaps = np.flatnonzero(np.any([np.isnan(X).any(axis=0) for X in batches], axis=0))
            self._learn_scales(sample)
            self.names = self.names + [f"{names[at]} [missing]" for at in self._gaps]
        if self.n_knots:
            filled = np.where(np.isnan(sample), self._fill, sample)
            self._ranks = np.linspace(0, self.n_knots - 1, 5 * self.n_knots)
            self._quantiles = np.quantile(filled, self._ranks / self._ranks[-1], axis=0).T
            knots = range(self.n_knots)
            self.names = self.names + [f"{name} [knot {k}]" for name in names for k in knots]
        return self.encode(table)

    def encode(self, table: Table) -> np.ndarray:
        batches = in_batches(table.n_rows, len(self.names))
        if len(batches) == 1:
            return self._features(self._used(table, batches[0]))
        features = np.empty((table.n_rows, len(self.names)), np.float32)
        for rows in batches:
            features[rows] = self._features(self._used(table, rows))
        return features

    def _sample(self, table: Table, size: int) -> np.ndarray:
        return self._used(table, slice(None, None, table.n_rows // size + 1))

    def _used(self, table: Table, rows: slice) -> np.ndarray:
        X = table.numbers(rows)
        return np.delete(X, self._unused, axis=1) if self._unused.size else X

    def _features(self, X: np.ndarray) -> np.ndarray:
        if self.form == "plain" and not (self._is_odd or self.n_operations):
            with np.errstate(over="ignore"):  # One copy, of half the size.
                X = X.astype(np.float32)
            return X.clip(-_LARGEST, _LARGEST, out=X)
        X = self._in_range(X)
        derived = self._operations(X) if self.n_operations else []
        if self.form != "plain":
            is_missing = np.isnan(X)
            np.copyto(X, self._fill, where=is_missing)
            pieces = [self._pieces(X)] if self.n_knots else []
            X = self._scaled(np.hstack([X, is_missing[:, self._gaps]]) if self._gaps.size else X)
            derived = [*derived, *pieces]
        return np.hstack([X, *derived], dtype=np.float32)

    def _in_range(self, X: np.ndarray) -> np.ndarray:
        """A copy."""
        if self._is_odd:
            X = (X - self._range[0]) / self._range[1]
        return X.clip(-_LARGEST, _LARGEST)

    def _learn_scales(self, sample: np.ndarray) -> None:
        is_missing = np.isnan(sample)
        self._fill = _medians(sample)
        filled = np.hstack([np.where(is_missing, self._fill, sample), is_missing[:, self._gaps]])
        if self.form == "squashed":
            low, self._centre, high = np.quantile(filled, [0.25, 0.5, 0.75], axis=0)
            spread = np.where(high > low, high - low, np.ptp(filled, axis=0) / 2)
        else:
            self._centre, spread = filled.mean(axis=0), filled.std(axis=0)
        self._factor = np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 1e-100)

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        if self.form == "filled":
            return X
        X -= self._centre
        X *= self._factor
        if self.form == "clipped":
            return X.clip(-_CLIPPED, _CLIPPED, out=X)
        return np.divide(X, np.sqrt(1 + np.square(X / _SQUASHED)), out=X)

    def _pieces(self, X: np.ndarray) -> np.ndarray:
        """A value that fills several quantiles gets the middle of their ranks."""
        ranks, places = self._ranks, np.empty(X.shape, np.float32)
        for at, quantiles in enumerate(self._quantiles):
            upwards = np.interp(X[:, at], quantiles, ranks)
            places[:, at] = (upwards + np.interp(-X[:, at], -quantiles[::-1], ranks[::-1])) / 2
        distances = np.abs(places[:, :, None] - np.arange(self.n_knots, dtype=np.float32))
        return np.maximum(1 - distances, 0).reshape(len(X), X.shape[1] * self.n_knots)

    def _draw_pairs(self, sample: np.ndarray, lesson: Lesson) -> None:
        """Among the columns that have more than two values."""
        names = self.names
        low, high = np.fmin.reduce(sample), np.fmax.reduce(sample)
        has_many = ((low < sample) & (sample < high)).any(axis=0)
        numbers = np.flatnonzero(has_many & np.array([n not in self.apart for n in names], bool))
        pairs = numbers[np.column_stack(np.triu_indices(len(numbers), 1))]
        rng = generator_for(lesson.random_state, sample if lesson.y is None else lesson.y)
        n_possible = len(_OPERATIONS) * len(pairs)
        drawn = np.sort(rng.choice(n_possible, min(self.n_operations, n_possible), replace=False))
        self._pairs = {
            sign: pairs[drawn[drawn % len(_OPERATIONS) == place] // len(_OPERATIONS)].T
            for place, sign in enumerate(_OPERATIONS)
        }
        self.names = names + [
            f"{names[left]} {sign} {names[right]}"
            for sign, pairs in self._pairs.items()
            for left, right in pairs.T
        ]

    def _operations(self, X: np.ndarray) -> list[np.ndarray]:
        """A ratio to 0 is missing."""
        with np.errstate(all="ignore"):
            results = [_OPERATIONS[sign](X[:, a], X[:, b]) for sign, (a, b) in self._pairs.items()]
            added = np.hstack(results, dtype=np.float32)
        added[np.abs(added) > _LARGEST] = np.nan
        return [added]


def shift_and_scale(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column; 0 and 1 where a float32 tells its values apart as they are."""
    centre = _medians(sample)
    spread = spans_of(sample - centre)[:, 1]
    is_odd = (spread < 1e-3) | (spread > 1e12) | (np.abs(centre) > 1e3 * spread)
    return np.where(is_odd, centre, 0.0), np.where(is_odd, spread, 1.0)


def _medians(sample: np.ndarray) -> np.ndarray:
    """0 for a column with no value."""
    n_filled = np.count_nonzero(~np.isnan(sample), axis=0)
    return np.nan_to_num(np.sort(sample, axis=0)[n_filled // 2, np.arange(sample.shape[1])])
