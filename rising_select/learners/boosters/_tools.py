"""Small things that the learners of several boosting libraries need."""

import functools
from collections.abc import Iterable
from typing import Any

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from rising_select._utils._rows import take
from rising_select.learners._base import Fold

Params = dict[str, Any]


class Binned(Exception):
    """Ends a fit once it has binned the data."""


def given(params: Params, names: Iterable[str]) -> Params:
    """Those of `names` that have a value."""
    return {name: params[name] for name in names if params.get(name) is not None}


def few_rows(fold: Fold, *, every_label: bool) -> tuple[Any, Any]:
    """Enough rows that a fit on them learns the columns and classes, and costs nothing."""

    def build() -> tuple[Any, Any]:
        y = np.asarray(fold.y)
        rows = np.arange(min(len(y), 200))
        if every_label:
            rows = np.union1d(rows, np.unique(y, return_index=True)[1] // (y.size // len(y)))
        return take(fold.X, rows), take(fold.y, rows)

    return fold.shared(("few rows", every_label), build)


def thread_limit() -> int:
    """How many threads OpenMP may use here, which LightGBM and CatBoost do not ask."""
    return min([_physical_cores(), *(lib.num_threads for lib in _openmp().lib_controllers)])


@functools.cache
def _physical_cores() -> int:
    return joblib.cpu_count(only_physical_cores=True)


@functools.cache
def _openmp() -> ThreadpoolController:
    # Finding the libraries is slow; reading their present limits is not.
    return ThreadpoolController().select(user_api="openmp")
