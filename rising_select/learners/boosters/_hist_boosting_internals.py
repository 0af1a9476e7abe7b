"""All use of the private parts of scikit-learn's histogram gradient boosting.

With `warm_start`, each `fit` checks and bins the data again, and runs every earlier tree over it.
Here that same `fit` does the training, but those steps are answered from what was kept.
`work_as_expected` compares the result with a plain fit before anything relies on it.
"""

import copy
import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone

from rising_select._utils._isolation import overridden
from rising_select.learners.boosters._tools import Binned

# Above this many rows, the bin edges come from a random sample.
_ROWS_BINNED_IN_FULL = 200_000
_SET_BY_PREPROCESSING = (
    *("is_categorical_", "n_features_in_", "feature_names_in_"),
    *("_preprocessor", "_is_categorical_remapped"),
)


def binning_key(model: Any, n_rows: int, weight: Any) -> tuple[Any, ...]:
    """All that the bins depend on, besides the data."""
    seed = model.random_state if n_rows > _ROWS_BINNED_IN_FULL else None
    class_weight = getattr(model, "class_weight", None)
    return model.max_bins, model.categorical_features, seed, class_weight, weight


class Bins:
    """Training and validation rows as `model.fit` would bin them."""

    def __init__(self, model: Any, X: Any, y: Any, weight: Any, X_val: Any) -> None:
        probe = clone(model)
        bin_data = probe._bin_data

        def bin_and_stop(*args: Any, **kwargs: Any) -> None:
            self.train = bin_data(*args, **kwargs)
            raise Binned

        with overridden(probe, _bin_data=bin_and_stop), suppress(Binned):
            probe.fit(X, y, sample_weight=weight)
        self.mapper = probe._bin_mapper
        self.attributes = {k: v for k, v in vars(probe).items() if k in _SET_BY_PREPROCESSING}
        if X_val is not None:
            rows = self.mapper.transform(probe._preprocess_X(X_val, reset=False))
            self.val = np.ascontiguousarray(rows)


class LiveModel:
    """Grows the unfitted `model`, and keeps its running sums for both sets of rows."""

    def __init__(self, model: Any, bins: Bins, y: Any, weight: Any) -> None:
        self._model = model.set_params(warm_start=True)
        vars(model).update(bins.attributes)
        self._bins, self._y, self._weight = bins, y, weight
        self._encode_y = _once(model._encode_y)
        self._finalize_weight = _once(model._finalize_sample_weight)
        # `fit` adds each new tree to this array in place.
        self._raw_train = _once(model._raw_predict)
        self._raw_val: Any = None
        self._n_summed = 0
        self._has_grown = False

    def grow(self, size: int) -> None:
        model, bins = self._model, self._bins

        def bin_data(*args: Any, **kwargs: Any) -> np.ndarray:
            model._bin_mapper = bins.mapper
            return bins.train

        with overridden(
            model,
            _preprocess_X=lambda X, reset: (bins.train, bins.mapper.known_categories),
            _bin_data=bin_data,
            _encode_y=self._encode_y,
            _finalize_sample_weight=self._finalize_weight,
            _raw_predict=self._raw_train,
        ):
            model.max_iter = size
            with config_context(skip_parameter_validation=True if self._has_grown else None):
                model.fit(bins.train, self._y, sample_weight=self._weight)
        self._has_grown = True
        self._y = self._encode_y()  # numbers are quicker to check than labels

    def predict_val(self, method: str) -> np.ndarray:
        from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

        model, rows = self._model, self._bins.val
        if self._raw_val is None:
            self._raw_val = np.asfortranarray(np.tile(model._baseline_prediction, (len(rows), 1)))
        new = model._predictors[self._n_summed :]
        model._predict_iterations(rows, new, self._raw_val, True, _openmp_effective_n_threads())
        self._n_summed += len(new)
        with overridden(model, _raw_predict=lambda X: self._raw_val.copy(order="F")):
            return getattr(model, method)(rows)

    def prefix(self, size: int) -> Any:
        """The model as it was after `size` rounds. It shares its trees with this one."""
        model = copy.copy(self._model)
        model._predictors = model._predictors[:size]
        vars(model).pop("_in_fit", None)  # left by an interrupted round
        return model


@functools.cache
def work_as_expected() -> bool:
    """Whether the installed scikit-learn gives exactly a plain fit's predictions this way."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    X = np.random.default_rng(0).integers(4, size=(30, 3)).astype(float)
    y = X.sum(axis=1) > 4
    X[0, 0] = np.nan
    plain = HistGradientBoostingClassifier(
        max_iter=3, max_depth=1, min_samples_leaf=2, max_features=0.5, random_state=0
    )
    try:
        live = LiveModel(clone(plain), Bins(plain, X, y, None, X), y, None)
        for size in (1, 2, 3):
            live.grow(size)
            running = live.predict_val("predict_proba")
        expected = plain.fit(X, y).predict_proba(X)
        handed_out = live.prefix(3).predict_proba(X)
    except Exception:
        return False
    return np.array_equal(running, expected) and np.array_equal(handed_out, expected)


def _once(function: Callable[..., Any]) -> Callable[..., Any]:
    """Answer every call with the result of the first."""
    results: list[Any] = []

    def first_result(*args: Any, **kwargs: Any) -> Any:
        if not results:
            results.append(function(*args, **kwargs))
        return results[0]

    return first_result
