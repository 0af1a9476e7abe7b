"""Which settings to start next."""

from rising_select.samplers._base import Sampler
from rising_select.samplers._model import ModelSampler
from rising_select.samplers._random import RandomSampler
from rising_select.samplers._ranges import warn_of_ranges
from rising_select.samplers._registry import SAMPLERS, make_sampler
from rising_select.samplers._space import Space

__all__ = [
    "SAMPLERS",
    "ModelSampler",
    "RandomSampler",
    "Sampler",
    "Space",
    "make_sampler",
    "warn_of_ranges",
]
