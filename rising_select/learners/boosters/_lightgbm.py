"""LightGBM: a live `Booster` on bins that candidates share."""

import copy
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_array

from rising_select._utils._digest import exact_digest
from rising_select._utils._inspect import is_count, settings_of
from rising_select.learners._base import Fold, Profile, Sizing
from rising_select.learners.boosters._base import BoostingLearner
from rising_select.learners.boosters._divergence import check_not_diverged
from rising_select.learners.boosters._settings import LIGHTGBM
from rising_select.learners.boosters._tools import Binned, Params, fit_shell, given, thread_limit

_SIZES = (
    *("num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees", "num_round"),
    *("num_rounds", "nrounds", "num_boost_round", "max_iter", "n_estimators"),
)
_THREADS = ("n_jobs", "num_threads", "num_thread", "nthread", "nthreads")
_PATIENCE = ("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change")
_OBJECTIVES = ("objective_type", "app", "application", "loss")
_COLUMN_SHARES = ("colsample_bytree", "feature_fraction", "sub_feature")
_LEAF_SIZES = ("min_data_in_leaf", "min_data", "min_data_per_leaf", "min_samples_leaf")
#: `fit` hands these to the booster as they are, and they have no part in binning.
_PASSED_ON = (
    *("learning_rate", "num_leaves", "max_depth", "min_child_weight", "min_split_gain"),
    *("reg_alpha", "reg_lambda", "subsample", "subsample_freq", "colsample_bytree"),
)
_NUMBERS = (int, float, np.int64, np.float64)


class _Bins(NamedTuple):
    train: Any
    valid: Any
    #: Of each column; 0 for one that was dropped.
    counts: list[int]


class LightGBMLearner(BoostingLearner):
    """Steps `LGBMClassifier` and `LGBMRegressor`."""

    library = "lightgbm"
    class_names = ("LGBMClassifier", "LGBMRegressor")
    size_names = _SIZES
    safe = LIGHTGBM
    live_fit_params = frozenset({"sample_weight", "categorical_feature", "feature_name"})

    @classmethod
    def declare(cls, estimator: Any, sizing: Sizing, fit_params: Params) -> Profile:
        # Its `predict` has next to no cost per call.
        return replace(super().declare(estimator, sizing, fit_params), _timed_rows=250)

    @classmethod
    def is_safe(cls, estimator: Any, params: Params) -> bool:
        has_function_by_alias = any(map(callable, given(params, _OBJECTIVES).values()))
        return not has_function_by_alias and super().is_safe(estimator, params)

    @classmethod
    def _settings(cls, params: Params, fit_params: Params) -> Params:
        if given(fit_params, ("eval_set", "eval_X")):
            return {}
        return dict.fromkeys(given(params, _PATIENCE))

    @classmethod
    def _manners(cls, params: Params, fit_params: Params) -> Params:
        manners = {} if given(params, ("verbose", "verbosity")) else {"verbosity": -1}
        return manners if given(params, _THREADS) else manners | {"n_jobs": thread_limit()}

    @classmethod
    def _adopt(cls, model: Any, fitted: Any) -> Any:
        params = settings_of(fitted).keys()
        for name, value in vars(fitted).items():
            # `set_params` cannot take a keyword back: it lives on in a dict of extra ones.
            holds_keywords = isinstance(value, dict) and value and value.keys() <= params
            if name not in params and not holds_keywords:
                vars(model)[name] = value
        return model

    @classmethod
    def refit(cls, estimator: Any, fold: Fold, n_units: int) -> Any:
        model = super().refit(estimator, fold, n_units)
        check_not_diverged(model, fold)
        return model

    def weigh_model(self) -> tuple[Any, int]:
        """Building the estimator and its pickle takes as long as a unit. This is within a tenth."""
        booster = self._booster
        n_splits = int(booster.feature_importance("split").sum())
        n_bytes = 4000 + 45 * booster.num_feature() + 280 * booster.num_trees() + 97 * n_splits
        return booster, n_bytes

    def _start(self) -> None:
        import lightgbm

        params, resolved, self._labels = self._translate()
        train, valid, counts = self._datasets(params, resolved)
        params |= {"metric": "None", "num_iterations": self._sizes[-1]}
        self._booster = lightgbm.Booster(params, train)
        if valid is not None:
            self._booster.add_valid(valid, "valid")
        # Bins, sums, gradients and row indices, and a histogram for each leaf.
        n_trees, n_rows = self._booster.num_model_per_iteration(), train.num_data()
        n_values = getattr(self.fold.X, "nnz", n_rows * train.num_feature())
        per_row = 40 + 24 * n_trees + 2 * n_values // n_rows
        n_leaves = min(resolved["num_leaves"], n_rows)
        histograms = n_leaves * (16 * sum(counts) + 80 * train.num_feature() + 400)
        self._working_bytes = per_row * n_rows + histograms
        self._round_bytes = n_trees * (1000 + 100 * n_leaves)
        objective = self.estimator.objective
        self._objective = _native_objective(objective) if callable(objective) else None
        # A round that finds no split adds no tree, so the two counts can differ.
        self._iterations: dict[int, int] = {}
        self._raw, self._raw_iterations = 0.0, 0

    def _add_rounds(self, start: int, stop: int) -> None:
        for _ in range(start, stop):
            self._booster.update(fobj=self._objective)
        self._iterations[stop] = self._booster.current_iteration()

    def predict_validation(self, method: str) -> Any:
        if not is_classifier(self.estimator):
            return self._outputs() if method == "predict" else None
        if method == "decision_function":
            return self._raw_scores() if hasattr(self.estimator, method) else None
        if self._objective is not None:
            return None
        proba = self._outputs()
        if proba.ndim == 1:
            proba = np.column_stack((1.0 - proba, proba))
        elif len(self._labels) <= 2:
            return None
        return proba if method == "predict_proba" else self._labels[proba.argmax(axis=1)]

    def _model_at(self, size: int) -> Any:
        model = self._sized(self.estimator, self.fold.fit_params, size)
        self._adopt(model, copy.deepcopy(self._shell))
        model.booster_.model_from_string(self._booster.model_to_string(self._iterations[size]))
        model.booster_.params["num_iterations"] = size
        return model

    def _outputs(self) -> np.ndarray:
        """The validation predictions that the booster keeps up to date, which only metrics see."""
        seen = []

        def metric(outputs: np.ndarray, _: Any) -> tuple[str, float, bool]:
            seen.append(np.array(outputs, order="C"))
            return "outputs", 0.0, True

        self._booster.eval_valid(metric)
        return seen[0]

    def _raw_scores(self) -> np.ndarray:
        done, now = self._raw_iterations, self._booster.current_iteration()
        if now > done:
            self._raw = self._raw + self._booster.predict(
                _as_table(self.fold.X_val),
                start_iteration=done,
                num_iteration=now - done,
                raw_score=True,
                num_threads=self._booster.params["num_threads"],
            )
            self._raw_iterations = now
        return np.array(self._raw)

    def _translate(self) -> tuple[Params, Params, Any]:
        """The booster's parameters, the same with aliases and defaults filled in, and the classes.

        That takes a fit, so candidates that differ only in the usual settings share one.
        """
        import lightgbm

        def by_shell() -> tuple[Params, Params, Any]:
            booster, classes = self._shell.booster_, getattr(self._shell, "classes_", None)
            resolved = lightgbm.Booster(model_str=booster.model_to_string()).params
            return dict(booster.params), resolved, classes

        if callable(self.estimator.objective):
            return by_shell()
        settings = settings_of(self.estimator)
        settings |= self._changes(settings, self.fold.fit_params, 1) | self._quiet(settings)
        own = {name: settings.pop(name) for name in _PASSED_ON if type(settings[name]) in _NUMBERS}
        # An alias prevails over this one, and LightGBM may raise a value below 2.
        leaf = settings["min_child_samples"]
        if is_count(leaf) and leaf > 1 and not given(settings, _LEAF_SIZES):
            own["min_child_samples"] = settings.pop("min_child_samples")
        key = "lightgbm", exact_digest((type(self.estimator), settings, self._columns()))
        params, resolved, classes = self.fold.shared(key, by_shell)
        resolved = resolved | given(own, ["num_leaves"])
        if "min_child_samples" in own:
            resolved["min_data_in_leaf"] = own["min_child_samples"]
        return params | own, resolved, classes

    def _one_round(self) -> Any:
        model = self._sized(self.estimator, self.fold.fit_params, 1)
        return model.set_params(**self._quiet(settings_of(model)))

    def _quiet(self, params: Params) -> Params:
        sizing = self.fold.sizing
        manners = self._manners(params, self.fold.fit_params) | {"verbosity": -1}
        if not any(given(params, ("force_row_wise", "force_col_wise")).values()):
            # LightGBM would choose by timing both. Row-wise is quicker on narrow data, but every
            # live booster then holds its own copy of the bins, and copies it to sample columns.
            small = sizing.n_columns <= 200 and sizing.n_rows * sizing.n_columns <= 4_000_000
            by_row = small and all(share == 1 for share in given(params, _COLUMN_SHARES).values())
            manners |= {"force_row_wise": by_row, "force_col_wise": not by_row}
        return manners

    @cached_property
    def _shell(self) -> Any:
        from lightgbm.basic import LightGBMError

        return fit_shell(self._one_round, self.fold, (LightGBMError, ValueError), **self._columns())

    def _columns(self) -> Params:
        return given(self.fold.fit_params, ("categorical_feature", "feature_name"))

    def _datasets(self, params: Params, resolved: Params) -> _Bins:
        """Training and validation bins, shared with all candidates that would make the same."""
        import lightgbm

        sampled = self.fold.sizing.n_rows > resolved["bin_construct_sample_cnt"]
        key = (
            type(self.estimator).__name__,
            lightgbm.Dataset(None, params=params).get_params(),
            resolved["data_random_seed"] if sampled else None,
            self.estimator.class_weight,
            given(self.fold.fit_params, sorted(self.live_fit_params)),
        )
        name = "lightgbm", exact_digest(key)
        # The leaf size matters only where it rules out all splits of a column, which is dropped.
        known: dict[int, _Bins] = self.fold.shared(name, dict)
        leaf = resolved["min_data_in_leaf"] if resolved["feature_pre_filter"] else 0
        known[leaf] = self.fold.shared(
            (*name, leaf), lambda: _between_equals(known, leaf) or self._bin(known)
        )
        return known[leaf]

    def _bin(self, known: dict[int, _Bins]) -> _Bins:
        # Take the Dataset from a plain fit, so that labels, weights and categories are its own.
        fold, taker = self.fold, _TakeBins()
        params = given(fold.fit_params, self.live_fit_params)
        with suppress(Binned):
            self._one_round().fit(fold.X, fold.y, **params, callbacks=[taker])
        counts = _bin_counts(taker.dataset)
        alike = (each for each in known.values() if each.counts == counts)
        bins = next(alike, None) or _Bins(taker.dataset, self._validation(taker.dataset), counts)
        if all(counts):  # No column was dropped, and so a smaller leaf drops none either.
            known.setdefault(0, bins)
        return bins

    def _validation(self, train: Any) -> Any:
        fold = self.fold
        if fold.X_val is None:
            return None
        X_val = _as_table(fold.X_val)
        self._shell.predict(X_val[:1])  # raises if the columns do not match
        labels = np.zeros(X_val.shape[0], dtype=np.float32)
        return train.create_valid(X_val, labels, params=dict(train.params)).construct()


class _TakeBins:
    before_iteration = True

    def __call__(self, env: Any) -> None:
        self.dataset = env.model.train_set
        raise Binned


def _between_equals(known: dict[int, _Bins], leaf: int) -> _Bins | None:
    """A larger leaf size only drops more columns, so bins that serve two serve those between."""
    below = max((size for size in known if size < leaf), default=None)
    above = min((size for size in known if size > leaf), default=None)
    if below is None or above is None or known[below] is not known[above]:
        return None
    return known[below]


def _bin_counts(dataset: Any) -> list[int]:
    return [dataset.feature_num_bin(column) for column in range(dataset.num_feature())]


def _as_table(X: Any) -> Any:
    if hasattr(X, "columns"):
        return X
    return check_array(X, accept_sparse=["csr", "csc"], ensure_all_finite=False)


def _native_objective(objective: Callable[..., Any]) -> Callable[..., Any]:
    n_arguments = len(inspect.signature(objective).parameters)

    def gradients(raw: np.ndarray, data: Any) -> Any:
        return objective(*(data.get_label(), raw, data.get_weight(), None)[:n_arguments])

    return gradients
