"""What the model expects of some trial points, given one space's history at one moment."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rising_select._utils._thread_limits import blas_limited
from rising_select.samplers._gp import Kernel, fit_kernel, predict
from rising_select.samplers._history import History
from rising_select.samplers._space import Space

_THREADS = 1  # more slow small matrices down, and their number would change the rounding
_FIRST = 8  # candidates of a space that are judged before the model is asked
_REFIT_GROWTH = 1.4  # the kernel is fitted anew when the judged candidates have grown so much
_MOST_PENDING = 32
_MOST_TIMED = 200
RANDOM_POINTS = 160
_NEAR = 40
_LEADERS = 24
_LONGEST_STEP = 0.6
_EDGE = 0.02  # the very end of a distribution is often useless: a rate of 0, or 5 deviations out
_MOST_ROWS = 100  # a Gaussian process costs their cube
_FAILED = -2.0  # below the worst score's target, which is -1
_RIDGE = 0.1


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
        points = _trial_points(ranked, self.space.ordered, rng)
        # A seed is never inherited: what has only `rvs` is drawn at random.
        points[:, ~self.space.learnt] = rng.random((len(points), np.sum(~self.space.learnt)))
        return points

    @cached_property
    def targets(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of each point's target."""
        assert self._fit is not None
        chosen, targets = self._taught
        known = self.space.features(np.concatenate([self._judged["point"][chosen], self._pending]))
        with blas_limited(_THREADS):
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
        with blas_limited(_THREADS):
            return _predict_seconds(known, seconds, ordered, self._features)

    @cached_property
    def _taught(self) -> tuple[np.ndarray, np.ndarray]:
        return _choose_targets(self._judged["best"], np.random.default_rng([*self.seed, 2]))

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
        chosen, targets = _choose_targets(self.rows["best"], np.random.default_rng(len(self.rows)))
        features = self.space.features(self.rows["point"][chosen])
        return fit_kernel(features, targets, self.space.ordered[self.space.learnt])


def _trial_points(
    ranked: np.ndarray | None, ordered: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Random points, and points near the first of `ranked` at distances from tiny to wide."""
    anywhere = rng.random((RANDOM_POINTS, len(ordered)))
    if ranked is None:
        return anywhere
    parents = ranked[(rng.random(_NEAR) ** 2 * min(_LEADERS, len(ranked))).astype(int)]
    steps = _LONGEST_STEP * rng.random((_NEAR, 1))
    moved = parents + steps * rng.standard_normal(parents.shape)
    inset = _EDGE * rng.random(parents.shape)
    moved = np.where(moved < 0, inset, np.where(moved > 1, 1 - inset, moved))
    # Categories have no neighbours: they are kept, or drawn anew.
    redrawn = np.where(rng.random(parents.shape) < steps, rng.random(parents.shape), parents)
    return np.concatenate([anywhere, np.where(ordered, moved, redrawn)])


def _choose_targets(scores: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Some indices into `scores`, the best first, and a target for each.

    The target is -ln(rank / count) - 1, with a mean near 0 and a variance near 1. A rank
    ignores the scale of the scores and diverged ones, and its logarithm tells the leaders apart.
    A score of -inf is a failure.

    Beyond the cap, half of the rows are the best and half are drawn from the rest.
    """
    chosen = np.argsort(-scores, kind="stable")
    losses = -scores[chosen]
    if len(chosen) > _MOST_ROWS:
        best, rest = np.split(chosen, [_MOST_ROWS // 2])
        chosen = np.concatenate([best, rng.choice(rest, _MOST_ROWS - len(best), replace=False)])
    better = np.searchsorted(losses, -scores[chosen], side="left")
    no_worse = np.searchsorted(losses, -scores[chosen], side="right")
    targets = -np.log((better + no_worse) / (2 * len(scores))) - 1
    return chosen, np.where(scores[chosen] > -np.inf, targets, _FAILED)


def _predict_seconds(
    features: np.ndarray, seconds: np.ndarray, ordered: np.ndarray, queries: np.ndarray
) -> np.ndarray:
    """Seconds at each query, by ridge regression on their logarithm: costs multiply."""
    both = np.concatenate([features, queries])
    columns = [both[:, ordered]]
    columns += [both[:, [j]] == np.unique(features[:, j]) for j in np.flatnonzero(~ordered)]
    design = np.hstack(columns)
    known, asked = np.split(design - design[: len(features)].mean(axis=0), [len(features)])
    logs = np.log(seconds)
    gram = known.T @ known + _RIDGE * np.eye(design.shape[1])
    return np.exp(logs.mean() + asked @ np.linalg.solve(gram, known.T @ logs))
