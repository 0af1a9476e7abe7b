"""Settings proposed by a model of the race so far."""

from collections.abc import Iterable, Sequence

import numpy as np

from rising_select.samplers._base import Sampler
from rising_select.samplers._families import choose_family
from rising_select.samplers._forecast import RANDOM_POINTS, Forecast
from rising_select.samplers._space import Space

_RANDOM_SHARE = 0.1  # of the proposals, in case the model is wrong
_DARING = 0.7  # deviations; the best of 200 independent draws is bold enough
_STALE_GROWTH = 1.05  # a forecast serves until the candidates have grown so much,
_MOST_SERVED = 10  # or by so many


class ModelSampler(Sampler):
    """Proposes what a Gaussian process on the candidates' ranks draws as best.

    The arguments are `Sampler`'s. Settings count as cheap while `trainings` full trainings of
    them fit in the time left.

    Examples
    --------
    >>> space = Space({"depth": range(100), "leaves": range(100)})
    >>> sampler, errors = ModelSampler([space], seed=0), []
    >>> for candidate in range(60):
    ...     index, point = sampler.propose()
    ...     sampler.add(index, point)
    ...     settings = space.settings(point)
    ...     errors.append(abs(settings["depth"] - 30) + abs(settings["leaves"] - 80))
    ...     sampler.observe(candidate, -errors[-1])
    >>> min(errors) <= 3
    True
    """

    def __init__(
        self, spaces: Sequence[Space], seed: int, timed: bool = False, *, trainings: int = 4
    ) -> None:
        super().__init__(spaces, seed, timed)
        self._trainings = trainings
        self._kept: dict[int, Forecast] = {}
        self._drafts: dict[int, Forecast] = {}

    def add(self, space_index: int | None, point: Sequence[float] | None) -> None:
        # Kept here and not in `propose`, so that a resumed sampler keeps the same forecasts.
        if space_index is not None:
            self._kept[space_index] = self._forecast(space_index)
        super().add(space_index, point)

    def _choose_space(self, left: list[int]) -> int:
        return choose_family(self._histories, left)

    def _rank_points(
        self, index: int, rng: np.random.Generator, seconds_left: float | None
    ) -> Iterable[np.ndarray]:
        if not self.spaces[index].learnt.any():
            return []
        if not len(self._histories[index]):
            return [_middle(self.spaces[index], rng)]
        forecast = self._forecast(index)
        if forecast.has_model and rng.random() >= _RANDOM_SHARE:
            mean, deviation = forecast.targets
            worth = mean + _DARING * deviation * rng.standard_normal(len(mean))
        else:
            # With Gumbel noise, a random point's chance is in proportion to exp(-penalty).
            worth = rng.gumbel(size=RANDOM_POINTS)
        if self.timed:
            if seconds_left is None:  # On average, a race is half over.
                seconds_left = sum(np.nansum(each.rows["seconds"]) for each in self._histories)
            worth -= _penalty(
                self._trainings * forecast.training_seconds[: len(worth)], seconds_left
            )
        return forecast.points[np.argsort(-worth, kind="stable")]

    def _forecast(self, index: int) -> Forecast:
        """The kept forecast while it is fresh enough, and else one of the present moment."""
        history, kept = self._histories[index], self._kept.get(index)
        if kept and kept.has_model and len(history) < _stale_at(kept.count):
            return kept
        draft = self._drafts.get(index)
        if draft is None or draft.changes != history.changes:
            seed = [self.seed, len(history), index]
            draft = self._drafts[index] = Forecast(self.spaces[index], history, seed, kept)
        return draft


def _penalty(training_seconds: np.ndarray, seconds_left: float) -> np.ndarray:
    """Near 0 for what is cheap, and the logarithm of the cost for what cannot be finished."""
    return np.log1p(training_seconds / max(seconds_left, 1e-9))


def _stale_at(count: int) -> float:
    return min(_STALE_GROWTH * count, count + _MOST_SERVED)


def _middle(space: Space, rng: np.random.Generator) -> np.ndarray:
    """Ranges are written around what works, and a short budget may finish only its first try."""
    return np.where(space.ordered, 0.5, rng.random(space.width))
