"""Settings drawn before a race, without repeats."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rising_select.samplers._base import Sampler
from rising_select.samplers._space import Space


class _Indifferent(Sampler):
    """It wants no point, so each is taken at random."""

    def _choose_space(self, left: list[int]) -> int:
        return left[0]

    def _rank_points(
        self, index: int, rng: np.random.Generator, seconds_left: float | None
    ) -> Iterable[np.ndarray]:
        return []


def distinct_draws(space: Space, count: int, seed: int) -> list[dict[str, Any]]:
    """`count` settings, or all of a smaller space."""
    sampler, drawn = _Indifferent([space], seed), []
    for _ in range(count):
        proposal = sampler.propose()
        if proposal is None:
            break
        sampler.add(*proposal)
        drawn.append(space.settings(proposal[1]))
    return drawn
