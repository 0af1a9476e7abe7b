"""From a table's clean columns to the numbers that each kind of model learns best from."""

import re
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import skrub
from scipy.stats import entropy
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    StandardScaler,
)

from rising_select.estimators.portfolio._encoders import (
    TOKEN,
    as_float32,
    components,
    indicators,
    numbered,
    scaled_numbers,
)
from rising_select.estimators.portfolio._shape import Shape
from rising_select.tables._arithmetic import Arithmetic
from rising_select.tables._category_encoder import ADDED, CategoryEncoder
from rising_select.tables._column import Column
from rising_select.tables._layout import Layout
from rising_select.tables._range_scaler import RangeScaler
from rising_select.tables._reader import TableReader

Steps = list[tuple[str, Any]]
Parts = list[tuple[str, Any, Any]]
#: A category with more values than this also gets its frequency as a feature.
_MANY_VALUES = 30
#: With fewer rows, trees overfit frequencies and components of texts more than they gain.
_ROWS_FOR_WEAK_FEATURES = 5000
_WORDS_FOR_TREES = 500
#: Generated features: operations on pairs of numbers, and columns that encode crosses by label.
_OPERATIONS, _CROSSED = 100, 20
#: A number may be a code if its values have so many rows each. With fewer than the second, its
#: pairs with others seldom recur.
_ROWS_PER_CODE, _ROWS_TO_PAIR = 10, 30
_MOST_CODES, _MOST_PAIRED = 40, 5
#: A number with more values than this is more likely a quantity, and is paired last.
_MANY_CODES = 40
#: Each class adds a feature for each encoding.
_MOST_CLASSES_FOR_PAIRS = 8
_SAMPLE = 20_000


class NumberFeatures:
    """For numbers alone. The views that a wide table gets avoid the slow ColumnTransformer."""

    def __init__(self, shape: Shape, layout: Layout, table: Any) -> None:
        self._shape, self._layout, self._table = shape, layout, table
        self._categories: list[str] = []
        self.has_words = layout.is_sparse or bool(layout.of_kind("text"))

    def for_trees(self) -> Steps:
        return [self._reader(), ("numbers", RangeScaler())]

    def with_indicators(self) -> Steps | None:
        """A second view for boosters, with a column for each category and frequent word."""
        return None

    def with_pairs(self) -> Steps | None:
        """A third, with arithmetic on pairs of numbers, and encodings of codes and of crosses."""
        shape, codes = self._shape, self._codes()
        has_numbers = len(self._table.select_dtypes("floating").columns) > 1
        has_crosses = shape.encodes_by_label and len(codes) > 1
        if shape.n_trees > _MOST_CLASSES_FOR_PAIRS or not (has_numbers or has_crosses):
            return None
        parts, codes = self._category_parts(), [*codes, *combinations(codes[:_MOST_PAIRED], 2)]
        steps = self._steps(Arithmetic(_OPERATIONS), parts, codes, dense=True, crosses=True)
        return [*steps, ("compact", as_float32())]

    def for_catboost(self) -> tuple[Steps, int]:
        """So many of its first columns are categories."""
        return self.for_trees(), 0

    def for_linear(self) -> Steps:
        return self._scaled(bends=True)

    def for_network(self) -> Steps:
        return self._scaled(bends=False)

    def _scaled(self, *, bends: bool) -> Steps:
        scaler = scaled_numbers(self._shape, bends=bends)
        return [*self.for_trees(), ("encode", scaler), ("compact", as_float32())]

    def _reader(self) -> tuple[str, TableReader]:
        return "read", TableReader(layout=self._layout)

    def _category_parts(self) -> Parts:
        return []

    def _names(self, columns: list[Column]) -> list[str]:
        return [self._layout.name_out(each.name) for each in columns]

    def _codes(self) -> list[Any]:
        """The categories and the numbers whose values recur, the most telling first."""
        sample, worth = self._table.iloc[:: len(self._table) // _SAMPLE + 1], {}
        for name, values in sample.items():
            if name in self._categories or values.dtype.kind == "f":
                sizes = values.value_counts(dropna=False).to_numpy(float)
                if name in self._categories or len(sizes) * _ROWS_PER_CODE < len(sample):
                    is_coarse = len(sizes) * _ROWS_TO_PAIR < len(sample)
                    may_pair = is_coarse and (name in self._categories or len(sizes) < _MANY_CODES)
                    worth[name] = may_pair, entropy(sizes)
        ranked = sorted(worth, key=worth.__getitem__, reverse=True)
        return list(dict.fromkeys([*ranked[:_MOST_CODES], *self._categories]))

    def _steps(
        self,
        scaler: Any,
        parts: Parts,
        by_label: Any = (),
        by_count: Any = (),
        *,
        dense: bool,
        crosses: bool = False,
    ) -> Steps:
        """`scaler` is for the table's own numbers."""
        steps: Steps = [self._reader()]
        for noun, encoder in [
            ("date", skrub.DatetimeEncoder(add_weekday=True, add_day_of_year=True)),
            ("duration", skrub.DurationToFloat()),
        ]:
            if names := self._names(self._layout.of_kind(noun)):
                steps.append((f"{noun}s", skrub.ApplyToCols(encoder, cols=names)))
        shape = self._shape
        by_label = by_label if shape.encodes_by_label else ()
        if by_label or by_count:
            n_crosses = _CROSSED // shape.n_trees if crosses else 0
            encoder = CategoryEncoder(
                by_label, by_count, n_crosses=n_crosses, classifies=shape.classifies
            )
            steps.append(("categories", encoder))
            added = RangeScaler() if scaler is None or crosses else StandardScaler()
            parts = [
                ("category", added, make_column_selector(f"(?s){ADDED}", dtype_include="number")),
                *parts,
            ]
        numbers = RangeScaler() if scaler is None else make_pipeline(RangeScaler(), scaler)
        own = make_column_selector(f"(?s)^(?!.*{ADDED})", dtype_include="number")
        parts = [("number", numbers, own), *parts]
        parts = [part for part in parts if part[2]]
        return [*steps, ("encode", ColumnTransformer(parts, sparse_threshold=0 if dense else 1))]


class SparseFeatures(NumberFeatures):
    def for_trees(self) -> Steps:
        return [self._reader()]

    def with_pairs(self) -> None:
        return None

    def _scaled(self, *, bends: bool) -> Steps:
        return [self._reader(), ("encode", MaxAbsScaler())]


class TableFeatures(NumberFeatures):
    def __init__(self, shape: Shape, layout: Layout, table: pd.DataFrame) -> None:
        super().__init__(shape, layout, table)
        strings = layout.of_kind("category", "text")
        recurring = [each for each in strings if each.recurs]
        self._categories = self._names(recurring)
        self._many = self._names([each for each in recurring if each.n_distinct > _MANY_VALUES])
        self._texts = self._names(layout.of_kind("text"))

    def for_trees(self) -> Steps:
        """A category's mean labels order its values, which trees can then split many at a time."""
        counted = self._many if self._shape.n_rows >= _ROWS_FOR_WEAK_FEATURES else []
        parts = self._category_parts() + self._weak_texts()
        return self._steps(None, parts, self._categories, counted, dense=True)

    def for_catboost(self) -> tuple[Steps, int]:
        if not self._categories:
            return self.for_trees(), 0
        steps = self._steps(None, self._weak_texts(), dense=True)
        encoder = steps[-1][1]
        encoder.transformers.insert(0, ("category", numbered(), self._categories))
        encoder.set_output(transform="pandas")  # It takes no floats for categories.
        return steps, len(self._categories)

    def with_indicators(self) -> Steps | None:
        if not self._categories and not self._texts:
            return None
        words = partial(CountVectorizer, token_pattern=TOKEN, binary=True, dtype=np.float32)
        parts = [
            ("is", indicators(None, dense=False, rarest=4), self._categories),
            *self._text_parts(lambda _: words(max_features=_WORDS_FOR_TREES)),
        ]
        return self._steps(None, parts, dense=False)

    def for_linear(self) -> Steps:
        words = partial(TfidfVectorizer, token_pattern=TOKEN, ngram_range=(1, 2), sublinear_tf=True)
        texts = self._text_parts(lambda _: words(max_features=min(self._shape.n_rows, 50_000)))
        parts = [("is", indicators(None, dense=False), self._categories), *texts]
        steps = self._steps(scaled_numbers(self._shape, bends=True), parts, dense=False)
        # A text's weight is spread over its words, which the penalty would hold back too much.
        steps[-1][1].set_params(transformer_weights={name: 2.0 for name, _, _ in texts})
        return steps

    def for_network(self) -> Steps:
        parts = [("is", indicators(32, dense=True), self._categories)]
        parts += self._text_parts(components)
        steps = self._steps(scaled_numbers(self._shape, bends=False), parts, self._many, dense=True)
        return [*steps, ("compact", as_float32())]

    def _category_parts(self) -> Parts:
        parts = [("is", indicators(8, dense=True), self._categories)]
        if not self._shape.encodes_by_label:
            parts.append(("rank", numbered(), self._categories))
        return parts

    def _weak_texts(self) -> Parts:
        is_mostly_text = 2 * len(self._texts) >= self._shape.n_columns
        is_worth_it = is_mostly_text or self._shape.n_rows >= _ROWS_FOR_WEAK_FEATURES
        return self._text_parts(components) if is_worth_it else []

    def _text_parts(self, encoder: Any) -> Parts:
        """The name of a part begins those of its features, and may not hold "__"."""
        plain = [re.sub("_+", "_", name).strip("_") for name in self._texts]
        columns = enumerate(self._layout.of_kind("text"))
        return [(f"text{i} {plain[i]}", encoder(each), self._texts[i]) for i, each in columns]
