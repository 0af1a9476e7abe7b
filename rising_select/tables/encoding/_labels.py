"""Numbers that say what a category's values are like: their labels, and how common they are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_consistent_length

from rising_select._utils._checks import generator_for
from rising_select.tables.encoding._inner_splits import inner_splits
from rising_select.tables.encoding._part import Lesson, Part
from rising_select.tables.encoding._table import Table

_FOLDS = 5
#: Each value's number, from 0. A value that is not among them has -1.
Known = dict[Any, int]


@dataclass
class Counts(Part):
    """The rows that each value has."""

    columns: tuple[str, ...]

    def learn(self, table: Table, lesson: Lesson) -> np.ndarray:
        self.names = [f"{name} [count]" for name in self.columns]
        self._counts = [
            dict(zip(values.distinct, values.counts().tolist(), strict=True))
            for values in map(table.values, self.columns)
        ]
        return self.encode(table)

    def encode(self, table: Table) -> np.ndarray:
        columns = zip(self.columns, self._counts, strict=True)
        return np.array([table.values(name).looked_up(counts, 0) for name, counts in columns]).T


@dataclass
class MeanLabels(Part):
    """Each value's mean label, or its share of each class; of two classes, the second.

    A training row's own label never reaches its encoding. Nor do those of its group, or of rows
    that are as late.
    """

    #: A tuple among them encodes the values of its columns together.
    columns: tuple[Any, ...]
    classifies: bool = False
    #: Up to so many random pairs and triples of the columns are encoded too.
    n_crosses: int = 0
    is_standardised: bool = False

    def learn(self, table: Table, lesson: Lesson) -> np.ndarray:
        y, groups, times, random_state = lesson
        labels, classes, suffixes = self._labels(y)
        check_consistent_length(range(table.n_rows), y, groups, times)
        crosses = [key for key in self.columns if isinstance(key, tuple)]
        alone = [key for key in self.columns if not isinstance(key, tuple)]
        crosses += self._draw_crosses(alone, crosses, lesson)
        self._learn_values(table, alone, crosses)
        self.names = [
            f"{name} [{suffix}]"
            for name in [*self._known, *(" and ".join(map(str, key)) for key in crosses)]
            for suffix in suffixes
        ]
        options = {"groups": groups, "times": times, "random_state": random_state}
        splits = inner_splits(table.n_rows, _FOLDS, classes=classes, **options)
        means, features = [], np.empty((table.n_rows, len(self._starts), labels.shape[1]))
        for at, codes in enumerate(self._codes(table)):
            means.append(_means(codes, labels, codes.max() + 1))
            features[:, at] = _by_other_rows(codes, labels, codes.max() + 1, splits)
        centre, spread = np.zeros(features.shape[1:]), np.ones(features.shape[1:])
        # Labels of an odd scale would not survive 32 bits.
        if self.is_standardised or not self.classifies:
            centre, spread = features.mean(axis=0), features.std(axis=0)
            spread[spread <= 1e-12 * np.abs(centre)] = 1.0
        scaled = [np.roll((each - centre[at]) / spread[at], 1, 0) for at, each in enumerate(means)]
        self._means = np.vstack(scaled, dtype=np.float32)
        return ((features - centre) / spread).reshape(table.n_rows, -1)

    def encode(self, table: Table) -> np.ndarray:
        return self._means[self._codes(table).T + self._starts].reshape(-1, len(self.names))

    def _labels(self, y: Any) -> tuple[np.ndarray, np.ndarray | None, list[str]]:
        """A column for each thing to average; each row's class; and the columns' names."""
        if y is None:
            raise ValueError("This encoder requires y to be passed, but the target y is None.")
        if not self.classifies:
            return np.asarray(y, float).reshape(-1, 1), None, ["mean label"]
        codes, classes = pd.factorize(np.ravel(y), sort=True)
        kept = np.arange(len(classes))[-1 if len(classes) == 2 else 0 :]
        names = [f"share of {name}" for name in classes[kept]]
        return (codes[:, None] == kept).astype(float), codes, names

    def _draw_crosses(self, names: list[Any], given: list[Any], lesson: Lesson) -> list[Any]:
        if len(names) < 2 or not self.n_crosses:
            return []
        rng = generator_for(lesson.random_state, lesson.y)
        sizes = rng.integers(2, 4, self.n_crosses)
        drawn = (sorted(rng.permutation(len(names))[:size]) for size in sizes)
        crosses = dict.fromkeys(tuple(names[place] for place in each) for each in drawn)
        return [each for each in crosses if set(each) not in map(set, given)]

    def _learn_values(self, table: Table, alone: list[Any], crosses: list[Any]) -> None:
        names = list(dict.fromkeys([*alone, *(name for key in crosses for name in key)]))
        self._known: dict[Any, Known] = {
            name: {value: at for at, value in enumerate(table.values(name).distinct)}
            for name in names
        }
        # A cross is a number whose digits are its columns' codes, each plus 1 for a new value.
        self._digits = np.zeros((len(crosses), len(names)), np.int64)
        for row, key in enumerate(crosses):
            sizes = [len(self._known[name]) + 1 for name in key]
            self._digits[row, [names.index(name) for name in key]] = np.cumprod([1, *sizes[:-1]])
        codes = np.array([table.values(name).codes for name in names])
        self._crosses = [np.unique(numbers) for numbers in self._digits @ (codes + 1)]
        # In `_means`, each encoding has a row for new values, and then its own.
        sizes = [*map(len, self._known.values()), *map(len, self._crosses)]
        self._starts = np.cumsum([0, *sizes[:-1]]) + np.arange(len(sizes)) + 1

    def _codes(self, table: Table) -> np.ndarray:
        """A row for each column and each cross."""
        codes = np.array([table.values(name).looked_up(each) for name, each in self._known.items()])
        if not self._crosses:
            return codes
        numbers = self._digits @ (codes + 1)
        places, found = np.empty_like(numbers), np.empty_like(numbers)
        for at, known in enumerate(self._crosses):
            places[at] = known.searchsorted(numbers[at])
            found[at] = known.take(places[at], mode="clip")
        return np.vstack([codes, np.where(found == numbers, places, -1)])


def _by_other_rows(codes: np.ndarray, labels: np.ndarray, n_values: int, splits: Any) -> np.ndarray:
    encoded = np.empty(labels.shape)
    first = np.concatenate([held for train, held in splits if not train.size] or [[0]])
    for train, held in splits:
        if train.size:
            encoded[held] = _means(codes[train], labels[train], n_values)[codes[held]]
        else:
            encoded[held] = labels[first].mean(axis=0)
    return encoded


def _means(codes: np.ndarray, labels: np.ndarray, n_values: int) -> np.ndarray:
    """Each value's mean labels, as if it had one more row, an average one. New values come last."""
    counts, overall = np.bincount(codes, minlength=n_values + 1), labels.mean(axis=0)
    sums = np.column_stack([np.bincount(codes, each, n_values + 1) for each in labels.T])
    return (sums + overall) / (counts[:, None] + 1)
