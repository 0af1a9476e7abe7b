"""The labels of the portfolio: their task, and quantities that were saved as text."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rising_select._utils._warnings import warn
from rising_select.estimators.inputs._task import (
    MOST_WHOLE_NUMBER_CLASSES,
    is_categorical,
    task_of_labels,
)
from rising_select.estimators.portfolio.reading._columns import read_column
from rising_select.estimators.portfolio.reading._table import warn_of_doubts

#: Labels that each occur this often may be classes, however many they are.
_RECURRING = 5


def read_target(y: Any, task: str | None, name: str = "y") -> tuple[str, Any]:
    """The task, which is `task` if that is given, and y as the models are to get it."""
    if y is None:
        raise ValueError(
            "The built-in portfolio requires y to be passed, but the target y is None. Give "
            "estimators for an unsupervised task."
        )
    y = y.toarray() if sparse.issparse(y) else y
    if (values := np.asarray(y)).ndim == 2 and values.shape[1] == 1:
        y = values = values.ravel()
    may_be_text = values.dtype.kind in "OSU" and values.ndim == 1
    may_be_quantity = task == "regressor" or not (task or is_categorical(y))
    if may_be_text and may_be_quantity and (numbers := _as_numbers(values, task, name)) is not None:
        return "regressor", numbers
    if task is None:
        task = task_of_labels(y)
        if task == "regressor" and _are_codes(values):
            _warn_of_guess(name)
    if values.dtype == object and values.ndim == 1 and pd.api.types.infer_dtype(values) != "string":
        y = values = _plain(values, name)
    if task == "classifier":
        _check_classes(values, name)
    return task, y


def _as_numbers(texts: np.ndarray, task: str | None, name: str) -> np.ndarray | None:
    column, doubts, numbers = read_column(name, pd.Series(texts, dtype=object), None)
    if numbers is None or column.noun != "number":
        if task is None:
            return None
        raise ValueError(
            f"The task or the scoring asks for a regression, but {name} holds labels such as "
            f"{str(texts[0])!r}. For classes, choose a metric such as 'accuracy'."
        )
    if task is None:
        distinct = pd.Series(pd.unique(texts), dtype=object).astype(str)
        if len(distinct) <= MOST_WHOLE_NUMBER_CLASSES or distinct.str.match(r"0\d").any():
            return None
        if isinstance(texts[0], str) and len(texts) >= _RECURRING * len(distinct):
            _warn_of_guess(name)
    if numbers.isna().any():
        raise ValueError(
            f"Input {name} contains {str(texts[numbers.isna().argmax()])!r} among its numbers, "
            "which is NaN. Drop the rows without a label."
        )
    warn_of_doubts(name, doubts)
    return numbers.to_numpy()


def _plain(values: np.ndarray, name: str) -> np.ndarray:
    """Numbers or booleans that are held as objects, which scikit-learn refuses."""
    if (plain := pd.Series(values).infer_objects().to_numpy()).dtype.kind not in "biuf":
        raise ValueError(
            f"Unknown label type: {name} holds {values[0]!r}, but labels must be all strings, all "
            "numbers or all booleans. Convert them, as with astype(str)."
        )
    return plain


def _are_codes(values: np.ndarray) -> bool:
    """Whether they are 0, 1, 2, ... or 1, 2, ..., all about as common. Counts would thin out."""
    distinct, sizes = np.unique(values, return_counts=True)
    is_range = distinct[0] in (0, 1) and bool((np.diff(distinct) == 1).all())
    return is_range and sizes.mean() >= _RECURRING and 8 * sizes.min() >= sizes.mean()


def _warn_of_guess(name: str) -> None:
    warn(
        f"{name} is regressed, though its values may be the codes of many classes. Say which it "
        "is with task='classification' or task='regression'."
    )


def _check_classes(labels: np.ndarray, name: str) -> None:
    if labels.dtype.kind == "f" and (fractions := labels[labels % 1 != 0]).size:
        raise ValueError(
            f"Unknown label type: the task or the scoring asks for classes, but {name} is "
            f"continuous, with values such as {fractions[0]:g}. For a quantity, choose a metric "
            "such as 'r2'."
        )
    if labels.dtype.kind in "OU" and (blank := {"", "nan", "?"} & set(labels.ravel().tolist())):
        warn(
            f"{name} has the label {min(blank)!r}, which is learnt as a class. If it stands for a "
            "missing label, drop those rows."
        )
