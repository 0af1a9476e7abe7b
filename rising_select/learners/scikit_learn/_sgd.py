"""scikit-learn's SGD models, without the checks that `partial_fit` repeats on every call."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.linear_model import Perceptron, SGDClassifier, SGDRegressor
from sklearn.utils import check_random_state, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.extmath import safe_sparse_dot

from rising_select._utils import _compat
from rising_select._utils._inspect import is_stock
from rising_select.learners._base import Fold
from rising_select.learners.generic._partial_fit import PartialFitLearner
from rising_select.learners.scikit_learn._arrays import arrays, class_codes, real_targets, weights

#: The training loss is measured on at most this many rows.
WATCHED_ROWS = 1024
#: `fit` watches the mean loss over an epoch. The loss at its end is noisier, so wait longer.
PATIENCE_FACTOR = 2

#: By name: the loss of a margin or an absolute residual, and epsilon.
MARGIN_LOSSES: dict[str, Callable[[Any], Any]] = {
    "hinge": lambda m: np.maximum(1 - m, 0),
    "squared_hinge": lambda m: np.maximum(1 - m, 0) ** 2,
    "perceptron": lambda m: np.maximum(-m, 0),
    "log_loss": lambda m: np.maximum(-m, 0) + np.log1p(np.exp(-np.abs(m))),
    "modified_huber": lambda m: np.where(m < -1, -4 * m, np.maximum(1 - m, 0) ** 2),
}
RESIDUAL_LOSSES: dict[str, Callable[[Any, float], Any]] = {
    "squared_error": lambda r, _: r**2 / 2,
    "huber": lambda r, eps: np.where(r <= eps, r**2 / 2, eps * (r - eps / 2)),
    "epsilon_insensitive": lambda r, eps: np.maximum(r - eps, 0),
    "squared_epsilon_insensitive": lambda r, eps: np.maximum(r - eps, 0) ** 2,
}


class SGDLearner(PartialFitLearner):
    """Trains on class codes, and applies the estimator's `tol`, which `partial_fit` ignores."""

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        # An integer seed would repeat one shuffle in every call.
        self._stand_ins["random_state"] = copy.deepcopy(check_random_state(estimator.random_state))
        if getattr(estimator, "class_weight", None) is not None and fold.classes is not None:
            by_code = compute_class_weight(
                estimator.class_weight, classes=fold.classes, y=np.ravel(fold.y)
            )
            self._stand_ins["class_weight"] = dict(enumerate(by_code))
        self._best_loss: Any = np.inf
        self._stalled: Any = 0  # epochs without progress, for each one-against-all model

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        stock = is_stock(estimator, (SGDClassifier, SGDRegressor, Perceptron))
        return stock and super().supports(estimator)

    def _data(self, rows: np.ndarray | slice) -> tuple[Any, np.ndarray, np.ndarray]:
        fold = self.fold
        X = arrays(fold, self.estimator, "gradient").X
        if fold.classes is None:
            y = fold.shared("one target", lambda: column_or_1d(real_targets(fold), warn=True))
        else:
            y = class_codes(fold)
        given = weights(fold, X.dtype, rows)
        X, y = (X, y) if isinstance(rows, slice) else (X[rows], y[rows])
        return X, y, np.ones(len(y), X.dtype) if given is None else given

    def _train(self, start: int, stop: int) -> None:
        model, classes = self.estimator, self.fold.classes
        whole = stop - start == self._n_rows
        X, y, weight = self._data(slice(None) if whole else self._rows(start, stop))
        if classes is None:
            y = y.astype(X.dtype, copy=False)
        if not weight.any() and not whole:
            weight = np.full_like(weight, np.finfo(X.dtype).tiny)  # All zeros would be refused.
        if not (hasattr(model, "coef_") and _compat.sgd_pass(model, X, y, weight)):
            first = {} if classes is None else {"classes": np.arange(len(classes))}
            model.partial_fit(X, y, sample_weight=weight, **first)

    def _end_epoch(self) -> None:
        model = self.estimator
        if model.tol is None:
            return
        loss, patience = self._loss(), PATIENCE_FACTOR * model.n_iter_no_change
        improved = (loss < self._best_loss - model.tol) & (self._stalled < patience)
        self._stalled = np.where(improved, 0, self._stalled + 1)
        self._best_loss = np.minimum(self._best_loss, loss)
        self.converged = bool(self._stalled.min() >= patience)

    def _loss(self) -> np.ndarray:
        """The mean training loss of each one-against-all model."""
        model = self.estimator
        X, targets = self.fold.shared(("watched rows", self.fold.classes is None), self._watched)
        output = self._decide(X).reshape(targets.shape)
        with np.errstate(all="ignore"):
            if model.loss in MARGIN_LOSSES:
                return MARGIN_LOSSES[model.loss](targets * output).mean(axis=0)
            return RESIDUAL_LOSSES[model.loss](np.abs(targets - output), model.epsilon).mean(axis=0)

    def _watched(self) -> tuple[Any, np.ndarray]:
        rows = np.random.default_rng(self.fold.seed).permutation(self._n_rows)[:WATCHED_ROWS]
        X, y, _ = self._data(rows)
        if self.fold.classes is None:
            return X, y[:, None]
        n_classes = len(self.fold.classes)
        positives = np.arange(n_classes) if n_classes > 2 else [1]
        return X, np.where(y[:, None] == positives, 1.0, -1.0)

    def _decide(self, X: Any) -> np.ndarray:
        model = self.estimator
        output = safe_sparse_dot(X, model.coef_.T, dense_output=True) + model.intercept_
        return output.ravel() if output.shape[-1] == 1 else output

    def model(self) -> Any:
        model = copy.copy(self.estimator)
        vars(model).update(arrays(self.fold, model, "gradient").names)
        if self.fold.classes is not None:
            model.classes_ = self.fold.classes
        return model

    def predict_validation(self, method: str) -> Any:
        is_logistic = method == "predict_proba" and self.estimator.loss == "log_loss"
        if method not in ("predict", "decision_function") and not is_logistic:
            return None
        output = self._decide(arrays(self.fold, self.estimator, "gradient").X_val)
        if is_logistic:
            return _probabilities(output)
        if method == "decision_function" or self.fold.classes is None:
            return output
        codes = (output > 0).astype(np.intp) if output.ndim == 1 else output.argmax(axis=1)
        return self.fold.classes[codes]


def _probabilities(output: np.ndarray) -> np.ndarray | None:
    """None if a row has no chance of any class, which each version handles in its own way."""
    chances = expit(output)
    if chances.ndim == 1:
        return np.column_stack((1 - chances, chances))
    sums = chances.sum(axis=1, keepdims=True)
    return chances / sums if sums.all() else None
