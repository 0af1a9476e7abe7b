"""The transformers that the portfolio's views of a table are made of."""

import re
from typing import Any

import numpy as np
import skrub
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    QuantileTransformer,
    SplineTransformer,
    StandardScaler,
)

from rising_select.estimators.portfolio._shape import Shape
from rising_select.tables._column import Column
from rising_select.tables._kinds import WORD
from rising_select.tables._range_scaler import same_names

#: Numbers get so many piecewise linear features in all, which let a linear model bend.
_KNOTS = 200
_MOST_KNOTS_EACH = 10
_TEXT_COMPONENTS = 12
#: A missing text is a word too, so that a fold with no text has a vocabulary.
TOKEN = f"{WORD}|^$"


def scaled_numbers(shape: Shape, *, bends: bool) -> Any:
    if shape.is_large:
        impute = SimpleImputer(keep_empty_features=True, add_indicator=True)
        return make_pipeline(impute, StandardScaler(), _function(np.clip, a_min=-5, a_max=5))
    impute = SimpleImputer(strategy="median", keep_empty_features=True, add_indicator=True)
    plain = make_pipeline(impute, skrub.SquashingScaler())
    n_knots = min(_KNOTS // shape.n_columns, _MOST_KNOTS_EACH, shape.n_rows // 50)
    if not bends or n_knots < 3:
        return plain
    pieces = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True),
        QuantileTransformer(n_quantiles=5 * n_knots),
        SplineTransformer(n_knots=n_knots, degree=1),
    )
    return make_union(plain, pieces)


def numbered() -> OrdinalEncoder:
    return OrdinalEncoder(
        dtype=np.int32,
        handle_unknown="use_encoded_value",
        unknown_value=-1,
        encoded_missing_value=-2,
    )


def indicators(most: int | None, *, dense: bool, rarest: int = 2) -> OneHotEncoder:
    return OneHotEncoder(
        handle_unknown="infrequent_if_exist",
        min_frequency=rarest,
        max_categories=most,
        sparse_output=not dense,
        dtype=np.float32,
    )


def components(text: Column) -> Any:
    return skrub.StringEncoder(
        min(_TEXT_COMPONENTS, max(text.n_words // 2, 1)),
        analyzer=re.compile(TOKEN).findall,
        ngram_range=(1, 1),
    )


def as_float32() -> FunctionTransformer:
    return _function(np.asarray, dtype=np.float32)


def _function(function: Any, **options: Any) -> FunctionTransformer:
    return FunctionTransformer(function, kw_args=options, feature_names_out=same_names)
