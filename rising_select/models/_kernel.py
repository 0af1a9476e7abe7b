"""A Gaussian process with a length scale for each column, solved exactly in parts of the rows."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import softmax

from rising_select._utils._pipeline import SplitsRows
from rising_select.models._covariance import Covariance
from rising_select.models._examples import Examples
from rising_select.models._likelihood import Ascent
from rising_select.models._metric import Metric
from rising_select.models._stepped import SteppedClassifier, SteppedModel, SteppedRegressor
from rising_select.models._weighing import weigh_logits

#: An iteration takes so many steps, on batches that grow by this factor up to a limit.
_STEPS, _FIRST_BATCH, _GROWTH, _LARGEST_BATCH = 24, 128, 2**0.5, 1024
_BATCHES_IN_A_PART = 6
#: Each side of a cut learns from this share of the rows, so that the two agree where they meet.
_SIDE = 0.54
#: Added to an estimated share before its logarithm is taken.
_LEAST_SHARE = 0.02
#: How strongly the calibration leans towards taking the shares as they are.
_PULL = 0.1
_MOST_CALIBRATED = 2**15


@dataclass(repr=False, eq=False)
class _Kernel(SplitsRows, SteppedModel):
    _: KW_ONLY
    max_iter: int = 3
    pooling: float = 12.0
    random_state: Any = None

    _amounts = ("pooling",)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, times: Any = None
    ) -> Self:
        """Learn the kernel, and solve. Calibration keeps `groups` apart, and follows `times`."""
        return self._fit(X, y, sample_weight=sample_weight, groups=groups, times=times)

    def _training(self, examples: Examples, rng: np.random.Generator) -> "_Refining":
        return _Refining(Ascent(examples, self.pooling, rng), rng.permutation(len(examples)))


class KernelClassifier(_Kernel, SteppedClassifier):
    """A Gaussian process that learns how much each column matters, and where in its range.

    It regresses on the classes, and calibrates the result on rows that it has not yet seen. It
    takes no missing values, and the fitted model holds its training rows.

    Parameters
    ----------
    max_iter : int, default=3
        Each iteration refines the kernel on larger batches, for over twice the time of the last.
        The rows are then solved in parts, of up to 768 after one iteration and 3,072 after five.
    pooling : float, default=12.0
        How strongly the columns' length scales are pulled towards each other.
    random_state : int, optional
        Seeds the batches.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> KernelClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """


class KernelRegressor(_Kernel, SteppedRegressor):
    """The same for quantities. It has the parameters of `KernelClassifier`."""


class Part(NamedTuple):
    rows: np.ndarray
    weights: np.ndarray


class Cut(NamedTuple):
    direction: np.ndarray
    middle: float
    below: "Cut | Part"
    above: "Cut | Part"


@dataclass(frozen=True)
class Posterior:
    metric: Metric
    covariance: Covariance
    known: np.ndarray
    tree: Cut | Part
    #: The targets, less these, were divided by `spread`.
    means: np.ndarray
    spread: float
    #: The weights and offsets of `_logits`. None for quantities.
    calibration: tuple[np.ndarray, np.ndarray] | None

    def __call__(self, X: np.ndarray) -> np.ndarray:
        points, found = self.metric.points(X), np.empty((len(X), len(self.means)))
        for part, rows in _routed(self.tree, points, np.arange(len(X))):
            known = self.known[part.rows]
            found[rows] = self.covariance.weighted_sums(points[rows], known, part.weights)
        found = found * self.spread + self.means
        if self.calibration is None:
            return found
        weights, offsets = self.calibration
        return softmax(np.tensordot(weights, _logits(found), 1) + offsets, axis=1)


def _routed(tree: Cut | Part, X: np.ndarray, rows: np.ndarray) -> Iterator[tuple[Part, np.ndarray]]:
    if isinstance(tree, Part):
        yield tree, rows
        return
    is_below = np.einsum("ij,j->i", X[rows], tree.direction) <= tree.middle
    for side, its_rows in ((tree.below, rows[is_below]), (tree.above, rows[~is_below])):
        if its_rows.size:
            yield from _routed(side, X, its_rows)


def _logits(shares: np.ndarray) -> np.ndarray:
    """Two readings of a regression on the classes: as scores, and as chances."""
    return np.stack([shares, np.log(np.maximum(shares, 0) + _LEAST_SHARE)])


class _Refining:
    def __init__(self, ascent: Ascent, shuffled: np.ndarray) -> None:
        self._ascent, self._shuffled, self._n_iter = ascent, shuffled, 0

    def advance(self, examples: Examples, n_iter: int) -> Posterior:
        means = np.average(examples.targets, axis=0, weights=examples.weights)
        spread = float(np.sqrt(examples.targets.var(axis=0).mean())) or 1.0
        targets = ((examples.targets - means) / spread).astype(np.float32)
        while self._n_iter < n_iter:
            self._n_iter += 1
            for _ in range(_STEPS):
                self._ascent.step(examples, targets, self._batch_size())
        metric, covariance = self._ascent.result()
        points = metric.points(examples.X).astype(np.float32)
        solver = _Solver(examples, points, targets, covariance)
        tree = solver.tree(self._shuffled, _BATCHES_IN_A_PART * self._batch_size())
        calibration = None
        if examples.outputs is None:
            rows, forecasts = (np.concatenate(each) for each in zip(*solver.forecasts, strict=True))
            calibration = _calibration(examples, rows, forecasts * spread + means)
        return Posterior(metric, covariance, points, tree, means, spread, calibration)

    def _batch_size(self) -> int:
        return int(min(_FIRST_BATCH * _GROWTH ** (self._n_iter - 1), _LARGEST_BATCH))


def _calibration(examples: Examples, rows: np.ndarray, shares: np.ndarray) -> tuple[Any, Any]:
    every = len(rows) // max(_MOST_CALIBRATED // shares.shape[1], 1000) + 1
    rows, logits = rows[::every], _logits(shares[::every])
    as_chances = np.array([0.0, 1.0])
    return weigh_logits(logits, examples.targets[rows], examples.weights[rows], as_chances, _PULL)


@dataclass
class _Solver:
    examples: Examples
    points: np.ndarray
    targets: np.ndarray
    covariance: Covariance
    #: For each part, some of its rows, and what the rows before them predict of those.
    forecasts: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)

    def tree(self, rows: np.ndarray, most: int) -> Cut | Part:
        """Halve the rows across their widest direction, until a part has no more than `most`."""
        if len(rows) <= most:
            return self._part(rows)
        points = self.points[rows]
        sample, widest = points[:most] - points[:most].mean(axis=0), np.ones(points.shape[1])
        for _ in range(8):  # power iteration
            widest = sample @ widest @ sample
            widest /= np.linalg.norm(widest) or 1.0
        places = points @ widest
        ranks, n_side = np.argsort(places, kind="stable"), int(_SIDE * len(rows))
        below, above = (rows[np.sort(side)] for side in (ranks[:n_side], ranks[-n_side:]))
        middle = float(np.median(places))
        return Cut(widest, middle, self.tree(below, most), self.tree(above, most))

    def _part(self, rows: np.ndarray) -> Part:
        examples = self.examples
        if examples.groups is not None:
            rows = rows[np.argsort(_first_alike(examples.groups[rows]), kind="stable")]
        if examples.times is not None:
            rows = rows[np.argsort(examples.times[rows], kind="stable")]
        factor = self.covariance.factor(self.points[rows], examples.weights[rows])
        news = solve_triangular(factor, self.targets[rows], lower=True, check_finite=False)
        if examples.outputs is None:
            self._forecast(rows, factor, news)
        weights = solve_triangular(factor, news, lower=True, trans="T", check_finite=False)
        return Part(rows.astype(np.int32), weights.astype(float))

    def _forecast(self, rows: np.ndarray, factor: np.ndarray, news: np.ndarray) -> None:
        """A row of the Cholesky factor, cut off at any place, predicts from the rows before that.

        So each row of the later half is predicted without its group, and from earlier times.
        """
        places, later = np.arange(len(rows)), slice(len(rows) // 2, None)
        ends = places
        for ties in (self.examples.groups, self.examples.times):
            if ties is not None:
                ends = np.minimum(ends, _first_alike(ties[rows]))
        known = factor[later] * (places[:, None] < ends[later]).T
        self.forecasts.append((rows[later], known @ news))


def _first_alike(values: np.ndarray) -> np.ndarray:
    """For each value, where it first occurs."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first[inverse]
