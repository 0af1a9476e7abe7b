"""The Gaussian process's kernel. With r the distance between two points,

k(r) = smooth·(1 + r)·exp(-r) + rough·exp(-sharpness·r)
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, lapack

#: Of the variance, for the diagonal: 32-bit floats cannot factorise with less.
_JITTER = 1e-3
#: So many rows at a time stay in the processor's cache.
_BLOCK = 64


class Covariance(NamedTuple):
    smooth: float
    rough: float
    noise: float
    sharpness: float

    def factor(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The lower Cholesky factor of the covariance of these points' labels."""
        rows, columns = as_rows(points), as_columns(points)
        upper = np.zeros((len(points), len(points)), np.float32)
        for start in range(0, len(points), _BLOCK):
            block = slice(start, start + _BLOCK)
            upper[block, start:] = self._between(rows[block], columns[:, start:])
        return self._factorised(upper, weights)

    def weighted_sums(
        self, points: np.ndarray, known: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """For each point, the sum of the `known` ones' weights times their covariance with it."""
        blocks = np.split(as_rows(points), range(_BLOCK, len(points), _BLOCK))
        columns = as_columns(known)
        return np.vstack([self._between(block, columns) @ weights for block in blocks])

    def gradient(
        self, points: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of minus a target's marginal log-likelihood: by the points, and by its own logs."""
        r = _distances(as_rows(points), as_columns(points))
        decay, rough = self.smooth * np.exp(-r), self.rough * np.exp(r * -self.sharpness)
        smooth = (1 + r) * decay
        factor = self._factorised(smooth + rough, weights)
        inverse = lapack.strtri(factor, lower=True, overwrite_c=True)[0]
        inverse = inverse.T @ inverse
        solved = inverse @ targets
        by_entry = (inverse - np.dot(solved, solved.T / targets.shape[1])) / 2
        rough *= by_entry
        pulls = by_entry * decay + self.sharpness * rough / np.maximum(r, 1e-2)
        centred = (points - points.mean(axis=0)).astype(np.float32)
        by_point = 2 * (pulls @ centred - pulls.sum(axis=1, keepdims=True) * centred)
        by_log = [
            np.vdot(by_entry, smooth),
            rough.sum(),
            self.noise * by_entry.diagonal() @ (1 / weights),
            -self.sharpness * np.vdot(rough, r),
        ]
        return by_point, np.array(by_log)

    def _between(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        r = _distances(rows, columns)
        found = np.exp(r * -self.sharpness)
        found *= self.rough
        smooth = np.exp(-r)
        r *= self.smooth
        r += self.smooth
        smooth *= r
        found += smooth
        return found

    def _factorised(self, upper: np.ndarray, weights: np.ndarray) -> np.ndarray:
        noise = self.noise / np.maximum(weights, 1e-12)
        np.fill_diagonal(upper, (self.smooth + self.rough) * (1 + _JITTER) + noise)
        return cholesky(upper.T, lower=True, overwrite_a=True, check_finite=False)


def as_rows(points: np.ndarray) -> np.ndarray:
    """Their product with `as_columns` is the squared distances."""
    squares = np.square(points, dtype=float).sum(axis=1)
    return np.column_stack([-2 * points, squares, np.ones(len(points))])


def as_columns(points: np.ndarray) -> np.ndarray:
    return np.vstack([points.T, np.ones(len(points)), np.square(points, dtype=float).sum(axis=1)])


def _distances(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    squares = (rows @ columns).astype(np.float32)
    # The floor hides the rounding between equal points, and the ceiling keeps exp() quick.
    return np.sqrt(np.clip(squares, 1e-8, 1e3, out=squares), out=squares)
