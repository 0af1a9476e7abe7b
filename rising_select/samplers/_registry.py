"""Samplers by name. The contract tests run on every entry."""

from rising_select.samplers._base import Sampler
from rising_select.samplers._model import ModelSampler

SAMPLERS: dict[str, type[Sampler]] = {"model": ModelSampler}
