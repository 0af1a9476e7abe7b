"""Where the Gaussian process puts a row: each number is bent, and each column then scaled."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

_PIECES = 8
_SAMPLE = 5000


@dataclass(frozen=True)
class Metric:
    scales: np.ndarray
    #: The columns that are bent. Each has a row of `knots`, and of `lengths` between them.
    numbers: np.ndarray
    knots: np.ndarray
    lengths: np.ndarray

    @classmethod
    def first(cls, X: np.ndarray, numbers: np.ndarray) -> Self:
        """Halfway between the numbers as they are and their ranks, with a total variance of 1."""
        knots = np.array([_knots(X[:, column]) for column in numbers]).reshape(-1, _PIECES + 1)
        widths = np.diff(knots)
        lengths = np.sqrt(widths * 12**0.5 / np.count_nonzero(widths, axis=1, keepdims=True))
        metric = cls(np.ones(X.shape[1]), numbers, knots, lengths)
        variance = metric.points(X[:: len(X) // _SAMPLE + 1]).var(axis=0).sum()
        return replace(metric, scales=metric.scales / np.sqrt(max(variance, 1e-6)))

    def stretched(self, by_column: np.ndarray, by_piece: np.ndarray) -> Self:
        """By these logarithms of factors."""
        lengths = self.lengths * np.exp(by_piece).reshape(self.lengths.shape)
        return replace(self, scales=self.scales * np.exp(by_column), lengths=lengths)

    def points(self, X: np.ndarray) -> np.ndarray:
        points, heights = X.astype(float), np.zeros(self.knots.shape)
        heights[:, 1:] = self.lengths.cumsum(axis=1)
        heights -= heights[:, [_PIECES // 2]]
        for column, knots, own in zip(self.numbers, self.knots, heights, strict=True):
            points[:, column] = np.interp(points[:, column], knots, own)
        points *= self.scales
        return points

    def gradient(self, X: np.ndarray, points: np.ndarray, by_point: np.ndarray) -> np.ndarray:
        """By the arguments of `stretched`, of a loss that depends on distances alone."""
        widths = np.maximum(np.diff(self.knots), 1e-9)
        passed = np.clip((X[:, self.numbers, None] - self.knots[:, :-1]) / widths, 0, 1)
        by_bent = by_point[:, self.numbers] * self.scales[self.numbers]
        by_piece = np.einsum("ij,ijk->jk", by_bent, passed) * self.lengths
        return np.append((by_point * points).sum(axis=0), by_piece)


def _knots(column: np.ndarray) -> np.ndarray:
    """Quantiles, in which a frequent value counts for less than its rows, or it would take all."""
    values, counts = np.unique(column[:: len(column) // _SAMPLE + 1], return_counts=True)
    shares = np.sqrt(counts).cumsum()
    inner = values[np.searchsorted(shares, shares[-1] * np.arange(1, _PIECES) / _PIECES)]
    return np.r_[column.min(), inner, column.max()]
