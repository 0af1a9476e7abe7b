"""The points that a proposal is chosen from."""

import numpy as np

RANDOM_POINTS = 160
_NEAR = 40
_LEADERS = 24
_LONGEST_STEP = 0.6
_EDGE = 0.02  # the very end of a distribution is often useless: a rate of 0, or 5 deviations out


def trial_points(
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
