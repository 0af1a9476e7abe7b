"""A Gaussian process with a length scale for each column, solved exactly in parts of the rows."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular

from rising_select._utils._pipeline import SplitsRows
from rising_select.models._examples import Examples
from rising_select.models._stepped import SteppedClassifier, SteppedModel, SteppedRegressor
from rising_select.models.gaussian._covariance import Covariance
from rising_select.models.gaussian._halving import Cut, halved, routed
from rising_select.models.gaussian._likelihood import Ascent
from rising_select.models.gaussian._metric import Metric
from rising_select.models.gaussian._readout import Chances, Exponential, Forecasts, Shift

#: An iteration takes so many steps, on batches that grow by this factor up to a limit.
_STEPS, _FIRST_BATCH, _GROWTH, _LARGEST_BATCH = 24, 128, 2**0.5, 1024
_BATCHES_IN_A_PART = 6
#: Labels that include 0 get this share of their mean added, before their logarithm is taken.
_ADDED_TO_ZEROS = 0.5
Readout = Chances | Shift | Exponential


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
        ascent, shuffled = Ascent(examples, self.pooling, rng), rng.permutation(len(examples))
        return _Refining(ascent, shuffled, self._readout(), takes_logs=self._loss() == "deviance")

    def _readout(self) -> Callable[[Forecasts], Readout] | None:
        return Chances.of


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


@dataclass(repr=False, eq=False)
class KernelRegressor(_Kernel, SteppedRegressor):
    """The same for quantities. It has the parameters of `KernelClassifier`, and these.

    Parameters
    ----------
    loss, quantile, power
        As in `NetworkRegressor`. For a quantile it shifts the mean, by the same amount for all
        rows. For a deviance it regresses on logarithms, and calibrates the result.
    """

    def _readout(self) -> Callable[[Forecasts], Readout] | None:
        if self.loss == "deviance":
            return partial(Exponential.of, power=self.power)
        return partial(Shift.of, quantile=self.quantile) if self.loss == "quantile" else None


class Part(NamedTuple):
    rows: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Posterior:
    metric: Metric
    covariance: Covariance
    known: np.ndarray
    tree: Cut | Part
    #: The targets, less these, were divided by `spread`.
    means: np.ndarray
    spread: float
    readout: Readout | None

    def __call__(self, X: np.ndarray) -> np.ndarray:
        points, found = self.metric.points(X), np.empty((len(X), len(self.means)))
        for part, rows in routed(self.tree, points, np.arange(len(X))):
            known = self.known[part.rows]
            found[rows] = self.covariance.weighted_sums(points[rows], known, part.weights)
        found = found * self.spread + self.means
        return found if self.readout is None else self.readout(found)


class _Refining:
    def __init__(
        self, ascent: Ascent, shuffled: np.ndarray, readout: Any, *, takes_logs: bool
    ) -> None:
        self._ascent, self._shuffled, self._n_iter = ascent, shuffled, 0
        self._readout, self._takes_logs = readout, takes_logs

    def advance(self, examples: Examples, n_iter: int) -> Posterior:
        targets = examples.targets
        if self._takes_logs:
            targets = np.log(targets + _ADDED_TO_ZEROS * (targets.min(axis=0) <= 0))
        means = np.average(targets, axis=0, weights=examples.weights)
        spread = float(np.sqrt(targets.var(axis=0).mean())) or 1.0
        targets = ((targets - means) / spread).astype(np.float32)
        while self._n_iter < n_iter:
            self._n_iter += 1
            for _ in range(_STEPS):
                self._ascent.step(examples, targets, self._batch_size())
        metric, covariance = self._ascent.result()
        points = metric.points(examples.X).astype(np.float32)
        solver = _Solver(examples, points, targets, covariance, self._readout is not None)
        tree = halved(points, self._shuffled, _BATCHES_IN_A_PART * self._batch_size(), solver.part)
        readout = None
        if solver.makes_forecasts:
            rows, values = (np.concatenate(each) for each in zip(*solver.forecasts, strict=True))
            known = examples.targets[rows], examples.weights[rows]
            readout = self._readout(Forecasts(values * spread + means, *known))
        return Posterior(metric, covariance, points, tree, means, spread, readout)

    def _batch_size(self) -> int:
        return int(min(_FIRST_BATCH * _GROWTH ** (self._n_iter - 1), _LARGEST_BATCH))


@dataclass
class _Solver:
    examples: Examples
    points: np.ndarray
    targets: np.ndarray
    covariance: Covariance
    makes_forecasts: bool
    #: For each part, some of its rows, and what the rows before them predict of those.
    forecasts: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)

    def part(self, rows: np.ndarray) -> Part:
        examples = self.examples
        if examples.groups is not None:
            rows = rows[np.argsort(_first_alike(examples.groups[rows]), kind="stable")]
        if examples.times is not None:
            rows = rows[np.argsort(examples.times[rows], kind="stable")]
        factor = self.covariance.factor(self.points[rows], examples.weights[rows])
        news = solve_triangular(factor, self.targets[rows], lower=True, check_finite=False)
        if self.makes_forecasts:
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
