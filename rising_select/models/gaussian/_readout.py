"""From what the process estimates to what is asked for, by its forecasts of unseen rows."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import TweedieRegressor

from rising_select._utils._rows import weighted_quantile
from rising_select.models._weighing import weigh_logits

#: Added to an estimated share before its logarithm is taken.
_LEAST_SHARE = 0.02
#: How strongly the calibration leans towards taking the shares as they are.
_PULL = 0.1
_MOST_VALUES = 2**15


class Forecasts(NamedTuple):
    values: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


class Chances(NamedTuple):
    weights: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, forecasts: Forecasts) -> Self:
        n_rows, n_classes = forecasts.values.shape
        every = n_rows // max(_MOST_VALUES // n_classes, 1000) + 1
        shares, targets, weights = (each[::every] for each in forecasts)
        as_chances = np.array([0.0, 1.0])
        return cls(*weigh_logits(_logits(shares), targets, weights, as_chances, _PULL))

    def __call__(self, shares: np.ndarray) -> np.ndarray:
        return softmax(np.tensordot(self.weights, _logits(shares), 1) + self.offsets, axis=1)


def _logits(shares: np.ndarray) -> np.ndarray:
    """Two readings of a regression on the classes: as scores, and as chances."""
    return np.stack([shares, np.log(np.maximum(shares, 0) + _LEAST_SHARE)])


class Shift(NamedTuple):
    """From the mean to a quantile."""

    offsets: np.ndarray

    @classmethod
    def of(cls, forecasts: Forecasts, quantile: float) -> Self:
        errors = (forecasts.targets - forecasts.values).T
        return cls(np.array([weighted_quantile(e, forecasts.weights, quantile) for e in errors]))

    def __call__(self, means: np.ndarray) -> np.ndarray:
        return means + self.offsets


class Exponential(NamedTuple):
    """From the mean of the logarithms to that of the labels."""

    slopes: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, forecasts: Forecasts, power: float) -> Self:
        lines: list[Any] = []
        for logs, targets in zip(forecasts.values.T, forecasts.targets.T, strict=True):
            line = TweedieRegressor(power=power, link="log", alpha=1e-6)
            line.fit(logs[:, None], np.maximum(targets, 1e-9, dtype=float), forecasts.weights)
            lines.append((line.coef_[0], line.intercept_))
        return cls(*np.transpose(lines))

    def __call__(self, logs: np.ndarray) -> np.ndarray:
        return np.exp(logs * self.slopes + self.offsets)
