"""The labels of the portfolio: their task, and quantities that were saved as text."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rising_select._utils._warnings import warn
from rising_select.estimators.inputs._task import task_of_labels
from rising_select.estimators.portfolio.reading._columns import read_column
from rising_select.estimators.portfolio.reading._table import warn_of_doubts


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
    is_category = getattr(getattr(y, "dtype", None), "name", "") == "category"
    may_be_text = values.dtype.kind in "OSU" and values.ndim == 1
    may_be_quantity = task == "regressor" or not (task or is_category)
    if may_be_text and may_be_quantity and (numbers := _as_numbers(values, task, name)) is not None:
        return "regressor", numbers
    task = task or task_of_labels(y)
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
    if task is None and task_of_labels(numbers.dropna().to_numpy()) != "regressor":
        return None
    if numbers.isna().any():
        raise ValueError(
            f"Input {name} contains {str(texts[numbers.isna().argmax()])!r} among its numbers, "
            "which is NaN. Drop the rows without a label."
        )
    warn_of_doubts(name, doubts)
    return numbers.to_numpy()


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
