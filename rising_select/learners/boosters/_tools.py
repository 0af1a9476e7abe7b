"""Small things that the learners of several boosting libraries need."""

import functools
from collections.abc import Callable, Iterable
from contextlib import suppress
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


def fit_shell(make: Callable[[], Any], fold: Fold, errors: Any, **params: Any) -> Any:
    """A fitted estimator to load trees into, on enough rows to learn the columns and classes."""

    def few_rows() -> tuple[Any, Any]:
        y = np.asarray(fold.y)
        rows = np.arange(min(len(y), 200))
        if fold.classes is not None:
            rows = np.union1d(rows, np.unique(y, return_index=True)[1] // (y.size // len(y)))
        return take(fold.X, rows), take(fold.y, rows)

    if not callable((model := make()).objective):  # which may count on getting every row
        with suppress(errors):  # Too few rows for this objective, or an error that comes again.
            return model.fit(*fold.shared(("few rows", fold.classes is None), few_rows), **params)
    return make().fit(fold.X, fold.y, **fold.fit_params)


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
