"""What a metric for quantities asks a prediction to be, and what it charges for each row."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from scipy.special import xlogy
from sklearn import metrics

from rising_select._utils._compat import scorer_parts
from rising_select._utils._rows import weighted_quantile

Kind = Literal["squared", "quantile", "percentage", "log", "deviance"]
_KINDS: dict[Any, tuple[Kind, float]] = {
    metrics.mean_absolute_error: ("quantile", 0.5),
    metrics.median_absolute_error: ("quantile", 0.5),
    metrics.d2_absolute_error_score: ("quantile", 0.5),
    metrics.mean_pinball_loss: ("quantile", 0.5),
    metrics.d2_pinball_score: ("quantile", 0.5),
    metrics.mean_absolute_percentage_error: ("percentage", 0.5),
    metrics.mean_squared_log_error: ("log", 0.0),
    metrics.root_mean_squared_log_error: ("log", 0.0),
    metrics.mean_poisson_deviance: ("deviance", 1.0),
    metrics.mean_gamma_deviance: ("deviance", 2.0),
    metrics.mean_tweedie_deviance: ("deviance", 0.0),
    metrics.d2_tweedie_score: ("deviance", 0.0),
}
_TINY = 1e-300


@dataclass(frozen=True)
class Loss:
    kind: Kind = "squared"
    #: The quantile, or the power of a Tweedie deviance.
    level: float = 0.0

    @classmethod
    def of(cls, scorer: Any) -> Self:
        """The squared error stands in for a metric that is not known."""
        parts = scorer_parts(scorer)
        if parts is None or parts.metric not in _KINDS:
            return cls()
        kind, level = _KINDS[parts.metric]
        level = float(parts.options.get("alpha", parts.options.get("power", level)))
        return cls() if (kind, level) == ("deviance", 0.0) else cls(kind, level)

    def refusal(self, y: np.ndarray) -> str | None:
        """What the metric needs of the labels, if they lack it."""
        if self.kind == "log" and y.min() <= -1:
            return "labels above -1"
        if self.kind != "deviance":
            return None
        if self.level >= 2 and y.min() <= 0:
            return "labels above 0"
        if self.level >= 1 and (y.min() < 0 or y.max() == 0):
            return "labels that are not negative, and not all 0"
        return None

    def by_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        errors = np.subtract(predicted, y, dtype=float)
        if self.kind == "quantile":
            return errors * ((errors > 0) - self.level)
        if self.kind == "percentage":
            return np.abs(errors) / _sizes(y)
        if self.kind == "log":
            return np.square(np.log1p(predicted) - np.log1p(y))
        if self.kind == "deviance":
            return np.maximum(
                _deviance(y, np.maximum(predicted, _TINY, dtype=float), self.level), 0
            )
        return np.square(errors)

    def signed_roots(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Errors whose squares are the loss, so that least squares can weigh models by it."""
        errors = np.subtract(predicted, y, dtype=float)
        if self.kind == "squared":
            return errors
        return np.copysign(np.sqrt(self.by_row(y, predicted)), errors)

    def best_constant(self, y: np.ndarray, weights: np.ndarray) -> float:
        if self.kind == "quantile":
            return weighted_quantile(y, weights, self.level)
        if self.kind == "percentage":
            return weighted_quantile(y, weights / _sizes(y), 0.5)
        if self.kind == "log":
            return float(np.expm1(np.average(np.log1p(y), weights=weights)))
        return float(np.average(y, weights=weights))

    def correction(self, y: np.ndarray, predicted: np.ndarray, weights: Any) -> tuple[float, float]:
        """A factor and an offset that take a typical prediction to the one that this loss wants."""
        if self.kind not in ("quantile", "percentage"):
            return 1.0, 0.0
        sizes = _sizes(y) if self.kind == "percentage" else 1.0
        ways = [(1.0, weighted_quantile(y - predicted, weights / sizes, self.level))]
        if predicted.min() > 0:  # A row's loss then grows with the factor by its prediction.
            slopes = weights * predicted / sizes
            ways.append((weighted_quantile(y / predicted, slopes, self.level), 0.0))
        ways = [way for way in ways if way[0] >= 0]
        return min(ways, key=lambda way: weights @ self.by_row(y, way[0] * predicted + way[1]))


def _sizes(y: np.ndarray) -> np.ndarray:
    return np.maximum(np.abs(y), np.finfo(float).eps)


def _deviance(y: np.ndarray, mean: np.ndarray, power: float) -> np.ndarray:
    """Half of it."""
    if power == 1:
        return xlogy(y, y / mean) - y + mean
    if power == 2:
        return np.log(mean / y) + y / mean - 1
    one, two = 1 - power, 2 - power
    return np.maximum(y, 0) ** two / (one * two) - y * mean**one / one + mean**two / two
