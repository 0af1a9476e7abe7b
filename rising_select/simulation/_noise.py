"""Noise models: each turns an array of expected rewards into observed ones."""

from dataclasses import dataclass

import numpy as np

from rising_select._utils._checks import check_number


@dataclass(frozen=True)
class GaussianNoise:
    """Add normal noise with standard deviation `sigma`."""

    sigma: float

    def __post_init__(self) -> None:
        check_number("sigma", self.sigma, 0, or_equal=True)

    def __call__(self, means: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(means, self.sigma)


@dataclass(frozen=True)
class UniformNoise:
    """Add noise that is uniform between `-bound` and `bound`."""

    bound: float

    def __post_init__(self) -> None:
        check_number("bound", self.bound, 0, or_equal=True)

    def __call__(self, means: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return means + rng.uniform(-self.bound, self.bound, means.shape)


@dataclass(frozen=True)
class BernoulliNoise:
    """Give 1 with the expected reward as its chance, and otherwise 0."""

    def __call__(self, means: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if means.min() < -1e-9 or means.max() > 1 + 1e-9:
            raise ValueError(
                f"BernoulliNoise needs curves in [0, 1], but they span {means.min():.4g} to "
                f"{means.max():.4g}. Rescale them, or use GaussianNoise."
            )
        return (rng.random(means.shape) < means).astype(float)
