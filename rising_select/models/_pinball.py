"""An objective for LightGBM, whose own for quantiles refuses monotonic constraints."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Pinball:
    """For labels of about unit variance."""

    quantile: float

    def __call__(
        self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The loss has no curvature, so a normal density at the quantile stands in for it."""
        weights = np.ones(len(y)) if weights is None else weights
        density = max(2 * self.quantile * (1 - self.quantile), 0.02)
        return weights * ((predicted > y) - self.quantile), weights * density
