"""CatBoost: each unit is a fit that continues the last one, on a pool that candidates share.

CatBoost keeps a finished fit's training state in memory. Given that model as `init_model`, with
the same pool and parameters, it goes on exactly as one longer fit would have.
"""

import copy
import json
from typing import Any

import numpy as np
from scipy import sparse

from rising_select._utils._clone import clone
from rising_select._utils._digest import exact_digest
from rising_select._utils._isolation import overridden
from rising_select.learners._base import Fold
from rising_select.learners.boosters._base import BoostingLearner
from rising_select.learners.boosters._settings import CATBOOST
from rising_select.learners.boosters._tools import Params, given, thread_limit

_LOGGING = ("verbose", "silent", "logging_level", "verbose_eval")
_LOSSES = ("loss_function", "objective")
_FILES = ("allow_writing_files", "train_dir")
_BINNING = (
    *("border_count", "max_bin", "feature_border_type", "per_float_feature_quantization"),
    *("nan_mode", "ignored_features", "sparse_features_conflict_fraction", "input_borders"),
)
_ROWS_BINNED_IN_FULL = 200_000


class CatBoostLearner(BoostingLearner):
    """Steps `CatBoostClassifier` and `CatBoostRegressor`."""

    library = "catboost"
    class_names = ("CatBoostClassifier", "CatBoostRegressor")
    size_names = ("num_trees", "num_boost_round", "n_estimators", "iterations")
    default_size = 1000
    round_cost = 4.0
    safe = CATBOOST
    live_fit_params = frozenset({"sample_weight", "cat_features", *_LOGGING})

    @classmethod
    def is_safe(cls, estimator: Any, params: Params) -> bool:
        are_named = all(isinstance(loss, str) for loss in given(params, _LOSSES).values())
        return are_named and super().is_safe(estimator, params)

    @classmethod
    def _settings(cls, params: Params, fit_params: Params) -> Params:
        can_evaluate = given(fit_params, ["eval_set"]) or params.get("eval_fraction")
        # A snapshot would be loaded by the next fit, of whichever candidate, size or rows.
        unwanted = ["save_snapshot"] if can_evaluate else ["save_snapshot", "use_best_model"]
        return {name: False for name in unwanted if params.get(name)}

    @classmethod
    def _manners(cls, params: Params, fit_params: Params) -> Params:
        chosen = params | fit_params
        manners: Params = {} if given(chosen, _LOGGING) else {"verbose": False}
        if not given(chosen, _FILES):
            manners["allow_writing_files"] = False
        if not given(chosen, ["thread_count"]):
            manners["thread_count"] = thread_limit()
        return manners

    @classmethod
    def _adopt(cls, model: Any, fitted: Any) -> Any:
        # A fitted model refuses `set_params`, and its pickled state is parameters plus trees.
        params = fitted.get_params()
        model.__setstate__({k: v for k, v in fitted.__getstate__().items() if k not in params})
        model._n_features_in = len(model.feature_names_)  # That state leaves it at 0.
        return model

    @classmethod
    def refit(cls, estimator: Any, fold: Fold, n_units: int) -> Any:
        return super().refit(cls(estimator, fold).estimator, fold, n_units)

    def _start(self) -> None:
        self.estimator = self._pinned()
        self._trained: Any = None
        self._raw: Any = 0.0
        self._n_summed = 0
        sizing, params = self.fold.sizing, self.estimator.get_params()
        depth = next(iter(given(params, ("depth", "max_depth")).values()), 6)
        self._working_bytes = (60 + 40 * sizing.n_outputs + sizing.n_columns) * len(self.fold.y)
        self._round_bytes = 16 * 2**depth * sizing.n_outputs

    def _add_rounds(self, start: int, stop: int) -> None:
        model = self._quiet(stop - start)
        if start and not given(model.get_params(), _LOSSES):  # or `fit` reads all labels for it
            model.set_params(loss_function=self._loss)
        # `fit` ends with the importances of all trees so far, which only `_model_at` needs.
        with overridden(model, get_feature_importance=lambda *_, **__: None):
            self._trained = model.fit(self._pool(first=start == 0), init_model=self._trained)

    def predict_validation(self, method: str) -> Any:
        from catboost import Pool

        if not hasattr(self.estimator, method):
            return None
        classes = np.asarray(self.fold.classes)
        if method != "predict" and not np.array_equal(self._trained.classes_, classes):
            return None  # `class_names` and `class_weights` can reorder the columns
        fold, categories = self.fold, self._trained.get_cat_feature_indices()
        threads = self._trained.get_param("thread_count") or -1
        rows = fold.shared(
            ("catboost validation", *categories),
            lambda: Pool(fold.X_val, cat_features=categories, thread_count=threads),
        )
        if method == "predict" and self._loss in ("Logloss", "MultiClass"):
            return self._labels(rows, threads)
        # A sum of each unit's trees would round otherwise, so all are run again.
        response = getattr(self._trained, method)(rows, thread_count=threads)
        return response[:, 0] if response.shape[1:] == (1,) else response

    def _labels(self, rows: Any, threads: int) -> np.ndarray:
        """From running sums, and without a Python object for each row."""
        model, start, stop = self._trained, self._n_summed, self._trained.tree_count_
        if stop > start:
            self._raw += model.predict(rows, "RawFormulaVal", start, stop, thread_count=threads)
            self._n_summed = stop
        raw = self._raw
        return model.classes_[(raw > 0).astype(np.intp) if raw.ndim == 1 else raw.argmax(axis=1)]

    def _mark(self) -> Any:
        # Each unit makes a new model, and leaves the trees of the last one as they were.
        return self._trained

    def _model_at(self, trained: Any) -> Any:
        trees, size = copy.deepcopy(trained), trained.tree_count_
        # `get_all_params` reads this record, which so far counts only the last unit.
        record = json.loads(trees.get_metadata()["params"])
        record["boosting_options"]["iterations"] = record["flat_params"]["iterations"] = size
        trees.get_metadata()["params"] = json.dumps(record)
        trees.get_feature_importance(type="PredictionValuesChange")  # It keeps them.
        return self._adopt(self._sized(self.estimator, self.fold.fit_params, size), trees)

    def _pinned(self) -> Any:
        """The estimator, with the defaults that depend on `iterations` fixed at its full size."""
        probe = self._quiet(self._sizes[-1]).fit(self._pool(), callbacks=[_StopAtOnce()])
        resolved, params = probe.get_all_params(), self.estimator.get_params()
        self._loss = resolved["loss_function"]
        pins = {} if "eta" in params else {"learning_rate": resolved["learning_rate"]}
        for name in ("leaf_estimation_iterations", "max_ctr_complexity"):
            if resolved.get(name, 1) > 1:  # short fits lower these to 1
                pins[name] = resolved[name]
        pins = {name: value for name, value in pins.items() if params.get(name) is None}
        return clone(self.estimator).set_params(**pins)

    def _quiet(self, size: int) -> Any:
        """An unfitted model of `size` rounds that prints and writes nothing."""
        params = self._sized(self.estimator, self.fold.fit_params, size).get_params()
        for name in (*_LOGGING, *_FILES, "save_snapshot", "cat_features"):
            params.pop(name, None)
        return type(self.estimator)(**params | self._manners(params, {}))

    def _pool(self, *, first: bool = False) -> Any:
        """The training rows, binned beforehand wherever that changes nothing."""
        from catboost import Pool

        fold, params = self.fold, self.estimator.get_params()
        columns = given(params, ["cat_features"]) | given(fold.fit_params, ["cat_features"])
        weight = fold.fit_params.get("sample_weight")
        binning = self._binning(params, first=first)
        if np.size(columns.get("cat_features", ())):
            binning = None  # `fit` numbers the categories after shuffling the rows

        def build() -> Any:
            pool = Pool(fold.X, fold.y, weight=weight, thread_count=thread_limit(), **columns)
            if binning is not None:
                pool.quantize(**binning)
            return pool

        return fold.shared(("catboost", exact_digest((columns, weight, binning))), build)

    def _binning(self, params: Params, *, first: bool) -> Params | None:
        """The arguments with which `Pool.quantize` does as `fit` would, or None."""
        binning = given(params, _BINNING)
        if len(self.fold.y) <= _ROWS_BINNED_IN_FULL:
            return binning
        # The edges come from a sample. The first `fit` has to draw it too, since training goes on
        # with the same generator, and ordered boosting draws it from shuffled rows.
        if first or params.get("boosting_type") == "Ordered" or sparse.issparse(self.fold.X):
            return None
        seeds = given(params, ("random_seed", "random_state")).values()
        return binning | {"random_seed": next(iter(seeds), 0)}


class _StopAtOnce:
    def after_iteration(self, info: Any) -> bool:
        return False
