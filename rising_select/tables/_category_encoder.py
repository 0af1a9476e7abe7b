"""Numbers that say what a category's values are like: their labels, and how common they are."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from rising_select._utils._checks import generator_for
from rising_select._utils._pipeline import SplitsRows
from rising_select.tables._frames import as_frame
from rising_select.tables._inner_splits import inner_splits

#: Ends the name of each column that is added.
ADDED = r" \[(?:count|mean label|share of .*)\]$"
_FOLDS = 5


class CategoryEncoder(SplitsRows, TransformerMixin, BaseEstimator):
    """Add columns to a table: the mean label of a category's value, or its number of rows.

    In `fit_transform`, a row's own label never reaches its encoding. Nor do those of its
    `groups`, or of rows whose `times` are as late.

    Parameters
    ----------
    by_label : list
        Columns to encode by their labels. A tuple of them encodes their values together.
    by_count : list
        Columns to encode by how often their values occur.
    n_crosses : int, default=0
        Up to so many random pairs and triples of its columns are encoded too.
    classifies : bool, default=False
        Whether `y` holds classes. Each then gets a column, or the second one of two.
    random_state : int, optional
        Seeds the inner folds and the crosses.
    """

    def __init__(
        self,
        by_label: Sequence[Any] = (),
        by_count: Sequence[Any] = (),
        *,
        n_crosses: int = 0,
        classifies: bool = False,
        random_state: Any = None,
    ) -> None:
        self.by_label = by_label
        self.by_count = by_count
        self.n_crosses = n_crosses
        self.classifies = classifies
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None, times: Any = None) -> Self:
        """Learn the encodings from all rows."""
        self.fit_transform(X, y, groups, times)
        return self

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None, times: Any = None) -> Any:
        """Learn the encodings, and encode each row by other rows."""
        table = self._checked(X, reset=True)
        self.values_: dict[Any, pd.Index] = {}
        self.crosses_ = self._draw_crosses(y)
        codes = self._codes(table, learns=True)
        self.encodings_, added = [], []
        self.names_ = [f"{name} [count]" for name in self.by_count]
        for name in self.by_count:
            self.encodings_.append(np.append(np.bincount(codes[name]), 0)[:, None])
            added.append(self.encodings_[-1][codes[name]])
        if self.by_label:
            check_consistent_length(table, y, groups, times)
            labels, classes, suffixes = self._labels(y)
            options = {"groups": groups, "times": times, "random_state": self.random_state}
            splits = inner_splits(len(table), _FOLDS, classes=classes, **options)
            for key in [*self.by_label, *self.crosses_]:
                n_values = len(self.values_[key])
                self.encodings_.append(_means(codes[key], labels, n_values))
                added.append(_by_other_rows(codes[key], labels, n_values, splits))
                name = " and ".join(map(str, key)) if isinstance(key, tuple) else key
                self.names_ += [f"{name} [{suffix}]" for suffix in suffixes]
        return self._joined(table, added)

    def transform(self, X: Any) -> Any:
        """Encode each row by the rows of `fit`."""
        check_is_fitted(self)
        table = self._checked(X, reset=False)
        codes = self._codes(table, learns=False)
        keys = [*self.by_count, *self.by_label, *self.crosses_]
        added = [each[codes[key]] for key, each in zip(keys, self.encodings_, strict=True)]
        return self._joined(table, added)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The table's columns, and then those that are added."""
        check_is_fitted(self)
        own = getattr(self, "feature_names_in_", [f"x{n}" for n in range(self.n_features_in_)])
        return np.array(
            [*(own if input_features is None else input_features), *self.names_], object
        )

    def _checked(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            X = check_array(X, dtype=None, ensure_all_finite=False)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return as_frame(X)

    def _labels(self, y: Any) -> tuple[np.ndarray, np.ndarray | None, list[str]]:
        """A column for each thing to average; each row's class; and the columns' names."""
        if y is None:
            raise ValueError("by_label requires y to be passed, but the target y is None.")
        if not self.classifies:
            return np.asarray(y, float).reshape(-1, 1), None, ["mean label"]
        codes, classes = pd.factorize(np.ravel(y), sort=True)
        kept = np.arange(len(classes))[-1 if len(classes) == 2 else 0 :]
        names = [f"share of {name}" for name in classes[kept]]
        return (codes[:, None] == kept).astype(float), codes, names

    def _codes(self, table: pd.DataFrame, *, learns: bool) -> dict[Any, np.ndarray]:
        """Each row's value as a number, which is -1 if `fit` did not see it."""
        codes: dict[Any, np.ndarray] = {}
        keys = [*self.by_count, *self.by_label, *self.crosses_]
        parts = [name for key in keys if isinstance(key, tuple) for name in key]
        for key in dict.fromkeys([*parts, *keys]):
            if isinstance(key, tuple):
                # One more than each code, so that a new value makes a new cross.
                sizes = [len(self.values_[name]) + 1 for name in key]
                values = np.ravel_multi_index([codes[name] + 1 for name in key], sizes)
            else:
                values = table[key].to_numpy()
            if learns:
                codes[key], distinct = pd.factorize(values, use_na_sentinel=False)
                self.values_[key] = pd.Index(distinct, dtype=distinct.dtype)
            else:
                codes[key] = self.values_[key].get_indexer(pd.Index(values, dtype=values.dtype))
        return codes

    def _draw_crosses(self, y: Any) -> list[tuple[Any, ...]]:
        names = [key for key in self.by_label if not isinstance(key, tuple)]
        if len(names) < 2 or not self.n_crosses or y is None:
            return []
        rng = generator_for(self.random_state, y)
        sizes = rng.integers(2, 4, self.n_crosses)
        drawn = (sorted(rng.permutation(len(names))[:size]) for size in sizes)
        crosses = dict.fromkeys(tuple(names[place] for place in each) for each in drawn)
        given = {frozenset(key) for key in self.by_label if isinstance(key, tuple)}
        return [each for each in crosses if frozenset(each) not in given]

    def _joined(self, table: pd.DataFrame, added: list[np.ndarray]) -> pd.DataFrame:
        if not added:
            return table
        columns = pd.DataFrame(np.hstack(added, dtype=float), table.index, self.names_)
        return pd.concat([table, columns], axis=1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = bool(self.by_label)
        tags.transformer_tags.preserves_dtype = []
        return tags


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
