"""Target encodings of pairs of columns, such as month and day, which trees need many splits for."""

from itertools import combinations
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import entropy
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder, TargetEncoder

from rising_select.estimators.portfolio.reading._table import Table, always

_MOST_PAIRED = 5
#: A number with fewer distinct values may be a code.
_CODE_VALUES = 40
#: A column whose values have fewer rows each makes pairs that seldom recur.
_ROWS_PER_VALUE = 30
_SAMPLE = 20_000


def columns_to_pair(table: Table, X: pd.DataFrame) -> list[str]:
    """The categories and codes that tell most about a row."""
    X, worth = X.iloc[:: len(X) // _SAMPLE + 1], {}
    for column in table.used("number", "category", "text"):
        values = X[column.name] if column.noun == "number" else X[column.name].astype("string")
        sizes = values.value_counts(dropna=False).to_numpy(float)
        if column.recurs or (column.noun == "number" and len(sizes) < _CODE_VALUES):
            worth[str(column.name)] = len(sizes) * _ROWS_PER_VALUE < len(X), entropy(sizes)
    return sorted(worth, key=worth.__getitem__, reverse=True)[:_MOST_PAIRED]


def pair_encoder(names: list[str], target_type: str) -> Any:
    """It numbers each column's values, and makes one number of each two."""
    pairs = list(combinations(range(len(names)), 2))
    places = np.zeros((len(names), len(pairs)))
    for index, (first, second) in enumerate(pairs):
        places[[first, second], index] = 2**26, 1
    joined = always([f"{names[first]} and {names[second]}" for first, second in pairs])
    return make_pipeline(
        OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
        ),
        FunctionTransformer(methodcaller("dot", places), feature_names_out=joined),
        TargetEncoder(target_type=target_type),
    )
