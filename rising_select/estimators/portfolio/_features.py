"""From a table's clean columns to the numbers that each kind of model learns best from."""

import re
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
import skrub
from scipy import sparse
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    OneHotEncoder,
    OrdinalEncoder,
    QuantileTransformer,
    SplineTransformer,
    StandardScaler,
    TargetEncoder,
)
from toolz import compose_left

from rising_select.estimators.portfolio._pairs import columns_to_pair, pair_encoder
from rising_select.estimators.portfolio._shape import Shape
from rising_select.estimators.portfolio.reading._columns import WORD, Column
from rising_select.estimators.portfolio.reading._table import Table, always

Steps = list[tuple[str, Any]]
Parts = list[tuple[str, Any, Any]]
#: Numbers get so many piecewise linear features in all, which let a linear model bend.
_KNOTS = 200
_MOST_KNOTS_EACH = 10
#: A category with more values than this also gets its frequency as a feature.
_MANY_VALUES = 30
_TEXT_COMPONENTS = 12
#: With fewer rows, trees overfit frequencies and components of texts more than they gain.
_ROWS_FOR_WEAK_FEATURES = 5000
_WORDS_FOR_TREES = 500
#: Each class adds a feature for each pair.
_MOST_CLASSES_FOR_PAIRS = 3


class ArrayFeatures:
    """For a dense array of numbers."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape

    def for_trees(self) -> Steps:
        finite = partial(np.nan_to_num, nan=np.nan, posinf=np.nan, neginf=np.nan)
        return [("read", _function(partial(np.asarray, dtype=float), finite))]

    def with_indicators(self) -> Steps | None:
        """A second view for boosters, with a column for each category and frequent word."""
        return None

    def with_pairs(self) -> Steps | None:
        """A third, with target encodings of pairs of categories."""
        return None

    def for_linear(self) -> Steps:
        return self.for_network()

    def for_network(self) -> Steps:
        return [*self.for_trees(), ("encode", _scaled(self._shape)), ("compact", _float32())]


class SparseFeatures(ArrayFeatures):
    def for_trees(self) -> Steps:
        impute = SimpleImputer(strategy="constant", fill_value=0, keep_empty_features=True)
        return [
            ("read", _function(partial(sparse.csr_matrix, dtype=np.float32))),
            ("impute", impute),
        ]

    def for_network(self) -> Steps:
        return [*self.for_trees(), ("encode", MaxAbsScaler())]


class NumberTableFeatures(ArrayFeatures):
    """Without a ColumnTransformer, which is slow on thousands of columns."""

    def __init__(self, shape: Shape, table: Table) -> None:
        super().__init__(shape)
        self._table = table

    def for_trees(self) -> Steps:
        return [("read", self._table.step()), ("array", _function(np.asarray))]


class TableFeatures(ArrayFeatures):
    def __init__(self, shape: Shape, table: Table, X: Any) -> None:
        super().__init__(shape)
        self._table, self._X = table, X
        strings = table.used("category", "text")
        self._categories = [str(each.name) for each in strings if each.recurs]
        self._many = [str(c.name) for c in strings if c.recurs and c.n_distinct > _MANY_VALUES]
        self._texts = [str(each.name) for each in table.used("text")]

    def for_trees(self) -> Steps:
        parts = [
            ("rank", self._ranks(), self._categories),
            ("is", _indicators(8, dense=True), self._categories),
        ]
        if self._shape.n_rows >= _ROWS_FOR_WEAK_FEATURES:
            parts += [(f"frequency{i}", _frequency(n), [n]) for i, n in enumerate(self._many)]
        if (
            self._shape.n_rows >= _ROWS_FOR_WEAK_FEATURES
            or 2 * len(self._texts) >= self._shape.n_columns
        ):
            parts += self._text_parts(_components)
        return self._steps("passthrough", parts, dense=True)

    def with_indicators(self) -> Steps | None:
        if not self._categories and not self._texts:
            return None
        words = partial(CountVectorizer, token_pattern=WORD, binary=True, dtype=np.float32)
        parts = [
            ("is", _indicators(None, dense=False, rarest=4), self._categories),
            *self._text_parts(lambda _: words(max_features=_WORDS_FOR_TREES)),
        ]
        return self._steps("passthrough", parts, dense=False)

    def with_pairs(self) -> Steps | None:
        target_type = self._shape.target_type
        if target_type is None or self._shape.n_trees > _MOST_CLASSES_FOR_PAIRS:
            return None
        if len(names := columns_to_pair(self._table, self._X)) < 2:
            return None
        parts = [
            ("rank", self._ranks(), self._categories),
            ("pair", pair_encoder(names, target_type), names),
        ]
        return self._steps("passthrough", parts, dense=True)

    def for_linear(self) -> Steps:
        words = partial(TfidfVectorizer, token_pattern=WORD, ngram_range=(1, 2), sublinear_tf=True)
        texts = self._text_parts(lambda _: words(max_features=min(self._shape.n_rows, 50_000)))
        parts = [("is", _indicators(None, dense=False), self._categories), *texts]
        steps = self._steps(_scaled(self._shape), parts, dense=False)
        # A text's weight is spread over its words, which the penalty would hold back too much.
        steps[-1][1].set_params(transformer_weights={name: 2.0 for name, _, _ in texts})
        return steps

    def for_network(self) -> Steps:
        parts = [("is", _indicators(32, dense=True), self._categories)]
        if self._shape.target_type:
            parts.append(("rank", make_pipeline(self._ranks(), StandardScaler()), self._many))
        parts += self._text_parts(_components)
        return [*self._steps(_scaled(self._shape), parts, dense=True), ("compact", _float32())]

    def _ranks(self) -> Any:
        """Columns that order a category's values, which trees can split many at a time."""
        if self._shape.target_type:
            return TargetEncoder(target_type=self._shape.target_type)
        return OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)

    def _text_parts(self, encoder: Any) -> Parts:
        """The name of a part begins those of its features, and may not hold "__"."""
        plain = [re.sub("_+", "_", name).strip("_") for name in self._texts]
        columns = enumerate(self._table.used("text"))
        return [(f"text{i} {plain[i]}", encoder(each), str(each.name)) for i, each in columns]

    def _steps(self, numbers: Any, parts: Parts, *, dense: bool) -> Steps:
        steps = [("read", self._table.step())]
        for noun, encoder in [
            ("date", skrub.DatetimeEncoder(add_weekday=True, add_day_of_year=True)),
            ("duration", skrub.DurationToFloat()),
        ]:
            if names := [str(each.name) for each in self._table.used(noun)]:
                steps.append((f"{noun}s", skrub.ApplyToCols(encoder, cols=names)))
        parts = [("number", numbers, make_column_selector(dtype_include="number")), *parts]
        parts = [part for part in parts if part[2]]
        return [*steps, ("encode", ColumnTransformer(parts, sparse_threshold=0 if dense else 1))]


def _scaled(shape: Shape) -> Any:
    if shape.is_large:
        impute = SimpleImputer(keep_empty_features=True, add_indicator=True)
        return make_pipeline(impute, StandardScaler(), _function(methodcaller("clip", -5, 5)))
    impute = SimpleImputer(strategy="median", keep_empty_features=True, add_indicator=True)
    plain = make_pipeline(impute, skrub.SquashingScaler())
    if (n_knots := min(_KNOTS // shape.n_columns, _MOST_KNOTS_EACH, shape.n_rows // 50)) < 3:
        return plain
    bends = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True),
        QuantileTransformer(n_quantiles=5 * n_knots),
        SplineTransformer(n_knots=n_knots, degree=1),
    )
    return make_union(plain, bends)


def _indicators(most: int | None, *, dense: bool, rarest: int = 2) -> OneHotEncoder:
    return OneHotEncoder(
        handle_unknown="infrequent_if_exist",
        min_frequency=rarest,
        max_categories=most,
        sparse_output=not dense,
        dtype=np.float32,
    )


def _frequency(name: str) -> Any:
    """Rises with how often a value occurs, through its inverse document frequency."""
    common = compose_left(
        methodcaller("sum", axis=1),
        np.asarray,
        partial(np.subtract, 1e3),
        methodcaller("__mod__", 1e3),  # so that an unseen value, whose sum is 0, is rarest
    )
    return make_pipeline(
        OneHotEncoder(handle_unknown="ignore"),
        TfidfTransformer(norm=None),
        FunctionTransformer(common, feature_names_out=always([name])),
    )


def _components(text: Column) -> Any:
    return skrub.StringEncoder(
        min(_TEXT_COMPONENTS, max(text.n_words // 2, 1)),
        analyzer=re.compile(WORD).findall,
        ngram_range=(1, 1),
    )


def _float32() -> FunctionTransformer:
    return _function(partial(np.asarray, dtype=np.float32))


def _function(*functions: Any) -> FunctionTransformer:
    return FunctionTransformer(compose_left(*functions), feature_names_out="one-to-one")
