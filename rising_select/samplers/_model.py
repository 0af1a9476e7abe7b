"""Settings proposed by a model of the race so far."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rising_select.samplers._base import Sampler
from rising_select.samplers._cost import penalty, predict_seconds
from rising_select.samplers._families import choose_family
from rising_select.samplers._gp import Kernel, fit_kernel, predict
from rising_select.samplers._space import Space
from rising_select.samplers._targets import choose_targets
from rising_select.samplers._threads import one_thread
from rising_select.samplers._trials import trial_points

_FIRST = 8  # candidates of a space that are judged before the model is asked
_RANDOM_SHARE = 0.1  # of later proposals, in case the model is wrong
_RANDOM_POINTS = 16
_REFIT_GROWTH = 1.4  # the kernel is fitted anew when the judged candidates have grown so much
_MOST_PENDING = 32
_MOST_TIMED = 200
_LIE = 0.0
_KAPPA = 1.0


class ModelSampler(Sampler):
    """Proposes what a Gaussian process on the candidates' ranks draws as best.

    The arguments are `Sampler`'s.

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

    def __init__(self, spaces: Sequence[Space], seed: int, timed: bool = False) -> None:
        super().__init__(spaces, seed, timed)
        self._snapshots: dict[int, _Snapshot] = {}

    def add(self, space_index: int | None, point: Sequence[float] | None) -> None:
        super().add(space_index, point)
        if space_index is None:
            return
        # Taken here and not in `propose`, so that a resumed sampler has the same snapshots.
        history, last = self._histories[space_index], self._snapshots.get(space_index)
        judged = history.judged()
        if len(judged) >= (_REFIT_GROWTH * len(last.rows) if last else _FIRST):
            self._snapshots[space_index] = _Snapshot(self.spaces[space_index], history.rows[judged])

    def _choose_space(self, left: list[int]) -> int:
        return choose_family(self._histories, left)

    def _rank_points(
        self, index: int, rng: np.random.Generator, seconds_left: float | None
    ) -> Iterable[np.ndarray]:
        space, judged = self.spaces[index], self._histories[index].judged()
        if not space.learnt.any():
            return []
        with one_thread():
            if len(judged) < _FIRST or rng.random() < _RANDOM_SHARE:
                # With Gumbel noise, a point's chance is in proportion to exp(-penalty).
                points = rng.random((_RANDOM_POINTS, space.width))
                worth = rng.gumbel(size=len(points))
            else:
                points, worth = self._draw_worth(index, judged, rng)
            if self.timed:
                worth -= self._cost_penalty(index, judged, points, seconds_left)
        return points[np.argsort(-worth, kind="stable")]

    def _draw_worth(
        self, index: int, judged: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Trial points, and for each a draw of its target from the model."""
        space, history = self.spaces[index], self._histories[index]
        chosen, targets = choose_targets(history.rows["best"][judged], rng)
        # A pending candidate counts as average, which turns the next proposals elsewhere.
        pending = history.pending()[-_MOST_PENDING:]
        if _LIE is None:
            pending = pending[:0]
        known = history.rows["point"][np.concatenate([judged[chosen], pending])]
        targets = np.concatenate([targets, np.full(len(pending), _LIE or 0.0)])

        snapshot = self._snapshots.get(index)
        kernel = snapshot.kernel if snapshot else Kernel.prior(space.ordered[space.learnt])
        points = trial_points(known[: len(chosen)], space.ordered, rng)
        # A seed is never inherited: what has only `rvs` is drawn at random.
        points[:, ~space.learnt] = rng.random((len(points), np.sum(~space.learnt)))
        mean, deviation = predict(kernel, space.features(known), targets, space.features(points))
        return points, mean + _KAPPA * deviation * rng.standard_normal(len(points))

    def _cost_penalty(
        self, index: int, judged: np.ndarray, points: np.ndarray, seconds_left: float | None
    ) -> np.ndarray:
        space, history = self.spaces[index], self._histories[index]
        rows = history.rows[judged[history.rows["seconds"][judged] > 0][-_MOST_TIMED:]]
        if len(rows) < 2:
            return np.zeros(len(points))
        if seconds_left is None:  # On average, a race is half over.
            seconds_left = float(sum(np.nansum(each.rows["seconds"]) for each in self._histories))
        lengths = np.where(rows["length"] > 0, rows["length"], history.rows["units"].max())
        trainings = predict_seconds(
            space.features(rows["point"]),
            lengths * rows["seconds"] / rows["units"],
            space.ordered[space.learnt],
            space.features(points),
        )
        return penalty(trainings, seconds_left)


@dataclass
class _Snapshot:
    """A space's judged candidates at one moment. Its kernel is fitted only if it is needed."""

    space: Space
    rows: np.ndarray

    @cached_property
    def kernel(self) -> Kernel:
        chosen, targets = choose_targets(self.rows["best"], np.random.default_rng(len(self.rows)))
        features = self.space.features(self.rows["point"][chosen])
        return fit_kernel(features, targets, self.space.ordered[self.space.learnt])
