"""Settings drawn at random."""

from collections.abc import Iterable

import numpy as np

from rising_select.samplers._base import Sampler


class RandomSampler(Sampler):
    """Draws from each space in turn, whatever the scores. The arguments are `Sampler`'s."""

    def _choose_space(self, left: list[int]) -> int:
        return min(left, key=lambda index: len(self._histories[index]))

    def _rank_points(
        self, index: int, rng: np.random.Generator, seconds_left: float | None
    ) -> Iterable[np.ndarray]:
        return rng.random((1, self.spaces[index].width))
