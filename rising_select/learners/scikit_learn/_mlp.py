"""scikit-learn's networks under Adam or SGD, with their input checked and encoded only once."""

import copy
import math
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils import check_random_state

from rising_select._utils import _compat
from rising_select._utils._inspect import is_count, is_stock
from rising_select._utils._isolation import overridden
from rising_select._utils._rows import take
from rising_select.learners._base import Costs, Fold, Profile, Sizing
from rising_select.learners._slices import CONTINUED_SHARE
from rising_select.learners.generic._partial_fit import PartialFitLearner
from rising_select.learners.scikit_learn._arrays import arrays, class_codes, real_targets, weights


class MLPLearner(PartialFitLearner):
    """Keeps the optimiser's state between units, and stops by the estimator's own rule."""

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        # An integer seed would repeat one shuffle in every call.
        self._stand_ins["random_state"] = copy.deepcopy(check_random_state(estimator.random_state))
        self._losses: list[float] = []  # by epoch, where the estimator would count calls
        self._loss_sum = 0.0
        self._stalled = 0

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        stock = is_stock(estimator, (MLPClassifier, MLPRegressor))
        return stock and super().supports(estimator)

    @classmethod
    def declare(cls, estimator: Any, sizing: Sizing, fit_params: dict[str, Any]) -> Profile:
        return replace(super().declare(estimator, sizing, fit_params), continues=True)

    def _train(self, start: int, stop: int) -> None:
        model, fold = self.estimator, self.fold
        X = arrays(fold, model, "gradient").X
        rows: Any = self._rows(start, stop) if stop - start < self._n_rows else slice(None)
        weight = weights(fold, X.dtype, rows)
        if isinstance(rows, np.ndarray):
            if weight is not None and not weight.any():
                # A batch without any weight would be refused, so it borrows the heaviest row.
                rows = np.append(rows, np.argmax(fold.fit_params["sample_weight"]))
                weight = weights(fold, X.dtype, rows)
            X = X[rows]
        params = {} if weight is None else {"sample_weight": weight}
        # Neither a batch of ours nor the estimator's count of calls is cause to warn or to stop.
        size = min(model.batch_size, X.shape[0]) if is_count(model.batch_size) else model.batch_size
        started = hasattr(model, "coefs_")
        patience = {"n_iter_no_change": np.inf} if started else {}
        with overridden(model, batch_size=size, **patience):
            if not (started and _compat.network_pass(model, X, self._targets()[rows], params)):
                if fold.classes is not None:
                    params["classes"] = self._classes()
                model.partial_fit(X, take(fold.y, np.arange(self._n_rows)[rows]), **params)
        self._loss_sum += model.loss_ * (stop - start)
        model.loss_curve_.clear()

    def _targets(self) -> np.ndarray:
        fold = self.fold
        if fold.classes is None:
            return real_targets(fold)
        if isinstance(fold.classes, list):
            return fold.shared("indicators", lambda: LabelBinarizer().fit_transform(fold.y) > 0)
        columns = np.arange(len(fold.classes)) if len(fold.classes) > 2 else [1]
        return fold.shared("indicators", lambda: class_codes(fold)[:, None] == columns)

    def _end_epoch(self) -> None:
        model, loss = self.estimator, self._loss_sum / self._n_rows
        improved = loss <= min(self._losses, default=np.inf) - model.tol
        self._stalled = 0 if improved else self._stalled + 1
        self._losses.append(loss)
        self._loss_sum = 0.0
        if self._stalled > model.n_iter_no_change:
            self.converged = _compat.network_gives_up(model)
            self._stalled = 0

    def model(self) -> Any:
        model = copy.copy(self.estimator)
        vars(model).update(arrays(self.fold, model, "gradient").names)
        partial = [model.loss_] if self._unit else []
        model.loss_curve_ = self._losses + partial
        model.best_loss_ = min(model.loss_curve_)
        _compat.note_stalled_epochs(model, self._stalled)
        return model

    def predict_validation(self, method: str) -> Any:
        model, classes = self.estimator, self.fold.classes
        if isinstance(classes, list) or method not in ("predict", "predict_proba"):
            return None
        X_val = arrays(self.fold, model, "gradient").X_val
        if (output := _compat.network_output(model, X_val)) is None:
            return None
        if output.shape[1] == 1:
            output = output.ravel()
        if classes is None:
            return output
        if method == "predict_proba":
            return np.vstack([1 - output, output]).T if output.ndim == 1 else output
        codes = (output > 0.5).astype(np.intp) if output.ndim == 1 else output.argmax(axis=1)
        return classes.take(codes, mode="clip")

    @classmethod
    def continue_on_all_rows(cls, model: Any, fold: Fold, share: float = CONTINUED_SHARE) -> Any:
        learner = cls(model, fold)
        vars(model).pop("feature_names_in_", None)  # It trains on bare arrays.
        if (generator := _compat.network_generator(model)) is not None:
            learner._stand_ins["random_state"] = generator
        if model.t_ < fold.sizing.n_rows:
            # The best unit came before one epoch was over: a short budget has no room for one.
            learner._step_rows(0, model.t_)
        else:
            learner._losses, learner._epoch = list(model.loss_curve_), model.max_iter
            learner._train_and_average(math.ceil(share * model.max_iter))
        return learner.keep_model()()

    def _train_and_average(self, epochs: int) -> None:
        """No validation rows are left to pick a good epoch, and the mean of several beats one."""
        layers = self.estimator.coefs_ + self.estimator.intercepts_  # updated in place
        means = [np.zeros_like(layer) for layer in layers]
        for _ in range(epochs):
            self._step_rows(0, self._n_rows)
            for mean, layer in zip(means, layers, strict=True):
                mean += layer / epochs
        for mean, layer in zip(means, layers, strict=True):
            layer[...] = mean

    def estimate_costs(self) -> Costs:
        rows = self.estimator.t_
        if self._epoch:
            rows = math.ceil(CONTINUED_SHARE * (self._epoch + (self._unit > 0))) * self._n_rows
        return replace(super().estimate_costs(), refit=rows / self._last_rows)
