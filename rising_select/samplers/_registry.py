"""Samplers by name."""

from collections.abc import Sequence

from rising_select.samplers._base import Sampler
from rising_select.samplers._model import ModelSampler
from rising_select.samplers._random import RandomSampler
from rising_select.samplers._space import Space

SAMPLERS: dict[str, type[Sampler]] = {"model": ModelSampler, "random": RandomSampler}


def make_sampler(name: str, spaces: Sequence[Space], seed: int, timed: bool = False) -> Sampler:
    """The sampler of that name. What "auto" stands for is the caller's to decide."""
    if not isinstance(name, str) or name not in SAMPLERS:
        raise ValueError(f"sampler must be one of {['auto', *SAMPLERS]}, got {name!r}.")
    return SAMPLERS[name](spaces, seed, timed)
