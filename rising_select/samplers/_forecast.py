"""What the model expects of some trial points, given one space's history at one moment."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rising_select.samplers._cost import predict_seconds
from rising_select.samplers._gp import Kernel, fit_kernel, one_thread, predict
from rising_select.samplers._history import History
from rising_select.samplers._points import trial_points
from rising_select.samplers._space import Space
from rising_select.samplers._targets import choose_targets

_FIRST = 8  # candidates of a space that are judged before the model is asked
_REFIT_GROWTH = 1.4  # the kernel is fitted anew when the judged candidates have grown so much
_MOST_PENDING = 32
_MOST_TIMED = 200


class Forecast:
    """Copies the history at once and computes on first use, so resuming fits no model."""

    def __init__(
        self, space: Space, history: History, seed: list[int], last: "Forecast | None"
    ) -> None:
        self.space, self.seed = space, seed
        self.count, self.changes = len(history), history.changes
        self._judged = history.rows[history.judged()]
        self._pending = history.rows["point"][history.pending()[-_MOST_PENDING:]]
        self._fit: _KernelFit | None = last._fit if last else None
        if len(self._judged) >= (_REFIT_GROWTH * len(self._fit.rows) if self._fit else _FIRST):
            self._fit = _KernelFit(space, self._judged)

    @property
    def has_model(self) -> bool:
        return self._fit is not None

    @cached_property
    def points(self) -> np.ndarray:
        """The trial points, random ones first."""
        rng = np.random.default_rng([*self.seed, 1])
        ranked = self._judged["point"][self._taught[0]] if self.has_model else None
        points = trial_points(ranked, self.space.ordered, rng)
        # A seed is never inherited: what has only `rvs` is drawn at random.
        points[:, ~self.space.learnt] = rng.random((len(points), np.sum(~self.space.learnt)))
        return points

    @cached_property
    def targets(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of each point's target."""
        assert self._fit is not None
        chosen, targets = self._taught
        known = self.space.features(np.concatenate([self._judged["point"][chosen], self._pending]))
        with one_thread():
            return predict(self._fit.kernel, known, targets, self._features)

    @cached_property
    def training_seconds(self) -> np.ndarray:
        """What each point's full training should take; 0 while that is unknown."""
        rows = self._judged[np.flatnonzero(self._judged["seconds"] > 0)[-_MOST_TIMED:]]
        if len(rows) < 2:
            return np.zeros(len(self.points))
        lengths = np.where(rows["length"] > 0, rows["length"], self._judged["units"].max())
        seconds = lengths * rows["seconds"] / rows["units"]
        known, ordered = self.space.features(rows["point"]), self.space.ordered[self.space.learnt]
        with one_thread():
            return predict_seconds(known, seconds, ordered, self._features)

    @cached_property
    def _taught(self) -> tuple[np.ndarray, np.ndarray]:
        return choose_targets(self._judged["best"], np.random.default_rng([*self.seed, 2]))

    @cached_property
    def _features(self) -> np.ndarray:
        return self.space.features(self.points)


@dataclass
class _KernelFit:
    """The kernel for some judged candidates. Later forecasts share it."""

    space: Space
    rows: np.ndarray

    @cached_property
    def kernel(self) -> Kernel:
        chosen, targets = choose_targets(self.rows["best"], np.random.default_rng(len(self.rows)))
        features = self.space.features(self.rows["point"][chosen])
        return fit_kernel(features, targets, self.space.ordered[self.space.learnt])
