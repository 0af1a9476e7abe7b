"""What our models share: a fit is `max_iter` iterations, which can be taken a few at a time."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_scalar, column_or_1d, gen_batches, get_tags
from sklearn.utils.multiclass import check_classification_targets, is_multilabel
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from rising_select._utils._checks import check_choice, generator_for
from rising_select.models._examples import ROWS_AT_ONCE, Examples, make_examples


class Function(Protocol):
    def __call__(self, X: Any) -> np.ndarray:
        """From scaled rows to what `Examples.targets` estimates."""


class Training(Protocol):
    """It holds none of the rows."""

    def advance(self, examples: Examples, n_iter: int) -> Function:
        """Go on to so many iterations in all. Later ones leave the result as it is."""


class SteppedModel(BaseEstimator, ABC):
    max_iter: int
    random_state: Any
    #: The settings that are counts from 1, and those that are numbers from 0.
    _counts: ClassVar[tuple[str, ...]] = ("max_iter",)
    _amounts: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def _training(self, examples: Examples, rng: np.random.Generator) -> Training: ...

    def _fit(self, X: Any, y: Any, **params: Any) -> Self:
        examples = self._examples(*self._checked(X, y), **params)
        return self._reach(self._start(examples), examples, self.max_iter)

    def _checked(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        """X and the targets. It notes the columns and the classes."""
        for name in self._counts:
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name in self._amounts:
            check_scalar(getattr(self, name), name, Real, min_val=0)
        takes_several = get_tags(self).target_tags.multi_output
        X, y = validate_data(self, X, y, multi_output=takes_several, **self._input_checks())
        return X, self._targets(y)

    def _examples(
        self, X: Any, targets: Any, sample_weight: Any = None, groups: Any = None, times: Any = None
    ) -> Examples:
        weights = np.ones(len(targets))
        if sample_weight is not None:
            checks = {"ensure_2d": False, "ensure_non_negative": True, "dtype": float}
            weights = check_array(sample_weight, input_name="sample_weight", **checks)
        check_consistent_length(targets, weights, groups, times)
        if weights.ndim != 1 or not weights.any():
            raise ValueError("sample_weight must be one number for each row, and not all zero.")
        return make_examples(X, targets, weights, groups, times, self._loss())

    def _start(self, examples: Examples) -> Training:
        self._inputs, self._outputs = examples.inputs, examples.outputs
        return self._training(examples, generator_for(self.random_state, examples.targets[:, -1]))

    def _reach(self, training: Training, examples: Examples, n_iter: int) -> Self:
        self._function, self.n_iter_ = training.advance(examples, n_iter), n_iter
        return self

    @abstractmethod
    def _targets(self, y: np.ndarray) -> np.ndarray: ...

    def _loss(self) -> str | None:
        return None

    def _input_checks(self) -> dict[str, Any]:
        takes_sparse = get_tags(self).input_tags.sparse
        return {"accept_sparse": takes_sparse and "csr", "dtype": [np.float64, np.float32]}

    def _estimates(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **self._input_checks())
        batches = gen_batches(X.shape[0], ROWS_AT_ONCE)
        return np.vstack([self._function(self._inputs.apply(X[rows])) for rows in batches])


class SteppedClassifier(ClassifierMixin, SteppedModel):
    def _targets(self, y: np.ndarray) -> np.ndarray:
        check_classification_targets(y)
        self._is_multilabel = is_multilabel(y)
        if self._is_multilabel:
            self.classes_ = np.arange(y.shape[1])
            return np.asarray(y, np.float32)
        self.classes_, codes = np.unique(column_or_1d(y, warn=True), return_inverse=True)
        return np.eye(len(self.classes_), dtype=np.float32)[codes]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The chance of each class."""
        return self._estimates(X)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class, or where rows have several labels, a 0 or 1 for each."""
        chances = self._estimates(X)
        if self._is_multilabel:
            return (chances > 0.5).astype(int)
        return self.classes_[chances.argmax(axis=1)]


@dataclass(repr=False, eq=False)
class SteppedRegressor(RegressorMixin, SteppedModel):
    _: KW_ONLY
    loss: str = "squared_error"
    quantile: float = 0.5
    power: float = 1.0

    def _loss(self) -> str:
        return self.loss

    def _targets(self, y: np.ndarray) -> np.ndarray:
        check_choice("loss", self.loss, ("squared_error", "quantile", "deviance"))
        check_scalar(self.quantile, "quantile", Real, min_val=0, max_val=1)
        check_scalar(self.power, "power", Real, min_val=1)
        targets = np.asarray(y, float).reshape(len(y), -1)
        if self.loss == "deviance" and targets.min() < 0:
            raise ValueError(f"loss='deviance' takes no negative label, got {targets.min():g}.")
        return targets

    def predict(self, X: Any) -> np.ndarray:
        """The expected label of each row, or its `quantile`."""
        estimates = self._estimates(X)
        assert self._outputs is not None
        values = self._outputs.undo(estimates)
        return values[:, 0] if values.shape[1] == 1 else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
