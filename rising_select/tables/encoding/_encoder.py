"""The second step of each Pipeline of the portfolio."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from rising_select._utils._pipeline import SplitsRows
from rising_select.tables.encoding._numbers import Numbers
from rising_select.tables.encoding._part import Lesson, Part
from rising_select.tables.encoding._table import Table, in_batches


class TableEncoder(SplitsRows, TransformerMixin, BaseEstimator):
    """Turn what a `TableReader` gives into 32-bit features, which are sparse if any part's are.

    It does the work of a ColumnTransformer, whose checks would take most of a row's time.

    Parameters
    ----------
    parts : tuple, optional
        Each adds features. By default there are the table's numbers.
    n_categories : int, default=0
        If set, the result is a pandas table whose last so many columns are whole numbers, which is
        how CatBoost takes categories.
    width : int, optional
        If set, the features are cut or padded with zeros to so many. Monotonic constraints must
        list every feature, and their number would depend on the rows.
    random_state : int, optional
        Seeds the inner folds, and the pairs of columns.
    """

    def __init__(
        self,
        parts: Sequence[Part] = (),
        *,
        n_categories: int = 0,
        width: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.parts = parts
        self.n_categories = n_categories
        self.width = width
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None, times: Any = None) -> Self:
        """Learn the features from all rows."""
        self.fit_transform(X, y, groups, times)
        return self

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None, times: Any = None) -> Any:
        """Learn the features. Where they hold labels, each row is encoded by other rows."""
        table, lesson = self._table(X, reset=True), Lesson(y, groups, times, self.random_state)
        self.parts_ = [copy.copy(part) for part in self.parts or [Numbers()]]
        return self._joined([part.learn(table, lesson) for part in self.parts_])

    def transform(self, X: Any) -> Any:
        """Encode each row by the rows of `fit`."""
        check_is_fitted(self)
        return self._encode(self._table(X, reset=False))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Such as "price / area" and "city [mean label]"."""
        check_is_fitted(self)
        names = [name for part in self.parts_ for name in part.names]
        names += [f"unused {at}" for at in range(len(names), self.width or 0)]
        return np.array(names[: self.width], object)

    def _encode(self, table: Table) -> Any:
        return self._joined([part.encode(table) for part in self.parts_])

    def _table(self, X: Any, *, reset: bool) -> Table:
        if not isinstance(X, pd.DataFrame):
            X = check_array(X, dtype=float, ensure_all_finite="allow-nan")
            validate_data(self, X, reset=reset, skip_check_array=True)
            names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(X.shape[1])])
            return Table(pd.DataFrame(X, columns=names, copy=False))
        if reset or X.columns.tolist() != list(getattr(self, "feature_names_in_", ())):
            validate_data(self, X, reset=reset, skip_check_array=True)
        return Table(X)

    def _joined(self, blocks: list[Any]) -> Any:
        if self.width is not None:
            n_lacking = self.width - sum(each.shape[1] for each in blocks)
            blocks = [*blocks, np.zeros((blocks[0].shape[0], max(n_lacking, 0)), np.float32)]
        if any(map(sparse.issparse, blocks)):
            features = _side_by_side(blocks)
        elif len(blocks) == 1:
            features = blocks[0].astype(np.float32, copy=False)
        else:
            features = np.hstack(blocks, dtype=np.float32)
        if self.width is not None:
            features = features[:, : self.width]
        if not self.n_categories:
            return features
        numbers, categories = np.hsplit(features, [-self.n_categories])
        names = category_names(self.n_categories)
        frames = pd.DataFrame(numbers, copy=False), pd.DataFrame(categories.astype(np.int32))
        table = pd.concat(frames, axis=1, ignore_index=True)
        table.columns = [*map(str, range(numbers.shape[1])), *names]
        return table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def category_names(count: int) -> list[str]:
    return [f"category {at}" for at in range(count)]


def _side_by_side(blocks: list[Any]) -> Any:
    def stacked(parts: list[Any]) -> Any:
        return sparse.hstack([_as_csr(each) for each in parts], "csr", np.float32)

    n_dense = sum(each.shape[1] for each in blocks if not sparse.issparse(each))
    if len(batches := in_batches(blocks[0].shape[0], n_dense)) == 1:
        return stacked(blocks)
    parts = [stacked([each[rows] for each in blocks]) for rows in batches]
    blocks.clear()  # Or three copies would be held at once.
    return sparse.vstack(parts, "csr")


def _as_csr(block: Any) -> Any:
    """scipy's own conversion takes several times as long for a row."""
    if sparse.issparse(block):
        return block
    is_filled = block != 0
    ends = np.append(0, is_filled.sum(axis=1).cumsum())
    columns = np.broadcast_to(np.arange(block.shape[1], dtype=np.int32), block.shape)
    return sparse.csr_matrix((block[is_filled], columns[is_filled], ends), block.shape)
