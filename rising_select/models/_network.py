"""A network for tables, after RealMLP (Holzmüller et al., 2024).

A race may stop it at any iteration, so its rate is constant and its weights are averaged.
"""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np

from rising_select.models._examples import Examples
from rising_select.models._layers import Layers, Link, first_weights
from rising_select.models._stepped import SteppedClassifier, SteppedModel, SteppedRegressor

#: Beyond so many numbers, embeddings cost more than they give.
_MOST_EMBEDDED = 64
_FEWEST_BATCHES = 4
#: Multiples of the learning rate. A quick scale silences the columns that are noise.
_PACES = {"scale": 8.0, "frequency": 2.0, "phase": 2.0, "mix": 2.0}
_MOMENTUM, _MEMORY = 0.9, 0.95
_WARM_UP = 10
#: The average is mostly of the last eighth of the iterations.
_RECENCY = 8
#: Coefficients of the Newton–Schulz iteration in Muon (Jordan et al., 2024), and its pace here.
_QUINTIC, _QUINTIC_STEPS, _MUON_PACE = (3.4445, -4.775, 2.0315), 4, 6.0
#: It costs as much as a batch, so it is taken for several at once.
_MUON_EVERY = 3


@dataclass(repr=False, eq=False)
class _Network(SteppedModel):
    _: KW_ONLY
    max_iter: int = 300
    width: int = 96
    depth: int = 3
    frequency: float = 6.0
    learning_rate: float = 0.005
    weight_decay: float = 0.1
    batch_size: int = 256
    random_state: Any = None

    _counts = ("max_iter", "width", "depth", "batch_size")
    _amounts = ("frequency", "learning_rate", "weight_decay")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for `max_iter` batches."""
        return self._fit(X, y, sample_weight=sample_weight)

    def _training(self, examples: Examples, rng: np.random.Generator) -> "_Descent":
        embedded = examples.numbers if len(examples.numbers) <= _MOST_EMBEDDED else np.arange(0)
        sizes = [examples.X.shape[1], *[self.width] * self.depth, examples.targets.shape[1]]
        weights = first_weights(sizes, len(embedded), self.frequency, rng)
        link, level = self._link()
        if link != "identity":
            shares = np.average(examples.targets, axis=0, weights=examples.weights)
            weights[f"bias{self.depth}"] += np.log(shares + 1e-6)[:, None]
        batch_size = min(self.batch_size, max(len(examples) // _FEWEST_BATCHES, 32))
        layers = Layers(weights, embedded, self.depth, link, level)
        return _Descent(layers, self.learning_rate, self.weight_decay, batch_size, rng)

    @abstractmethod
    def _link(self) -> tuple[Link, float | None]:
        """And its level, as `Layers` takes them."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags


class NetworkClassifier(_Network, SteppedClassifier):
    """A neural network for tables, which learns a scale and a periodic embedding of each number.

    It takes no missing values, and learns best where outliers have been squashed.

    Parameters
    ----------
    max_iter : int, default=300
        The batches to train on.
    width, depth : int, default=96 and 3
        The units in each hidden layer, and the number of those.
    frequency : float, default=6.0
        How fine a detail of a number the embeddings can see at first.
    learning_rate : float, default=0.005
        The size of a step.
    weight_decay : float, default=0.1
        Each step shrinks the weights by this times the rate.
    batch_size : int, default=256
        The most rows in a batch.
    random_state : int, optional
        Seeds the first weights and the order of the rows.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> NetworkClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    def _link(self) -> tuple[Link, None]:
        return "sigmoid" if self._is_multilabel else "softmax", None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@dataclass(repr=False, eq=False)
class NetworkRegressor(_Network, SteppedRegressor):
    """The same for quantities. It has the parameters of `NetworkClassifier`, and these.

    Parameters
    ----------
    loss : {"squared_error", "quantile", "deviance"}, default="squared_error"
        "deviance" is Tweedie's with a log link. It takes no negative label, and predicts above 0.
    quantile : float, default=0.5
        The one that "quantile" predicts.
    power : float, default=1.0
        Of the deviance: 1 is Poisson's, and 2 the gamma distribution's.
    """

    def _link(self) -> tuple[Link, float | None]:
        if self.loss == "deviance":
            return "exp", float(self.power)
        return "identity", float(self.quantile) if self.loss == "quantile" else None


class _Descent:
    """Muon between hidden layers and AdamW elsewhere, with a running average of the weights."""

    def __init__(
        self, layers: Layers, rate: float, decay: float, batch_size: int, rng: np.random.Generator
    ) -> None:
        self._layers, self._rate, self._decay = layers, rate, decay
        self._batch_size, self._rng = batch_size, rng
        self._average = {name: each.copy() for name, each in layers.weights.items()}
        self._momentum = {name: np.zeros_like(each) for name, each in layers.weights.items()}
        self._squares = {name: np.zeros_like(each) for name, each in layers.weights.items()}
        self._inner = {f"dense{layer}" for layer in range(1, layers.depth)}
        self._waiting = np.arange(0)
        self._n_iter = 0

    def advance(self, examples: Examples, n_iter: int) -> Layers:
        while self._n_iter < n_iter:
            rows = self._batch(examples.weights)
            self._n_iter += 1
            gradients = self._layers.gradient(examples.X[rows], examples.targets[rows])
            for name, gradient in gradients.items():
                self._update(name, gradient)
        average = {name: each.copy() for name, each in self._average.items()}
        return replace(self._layers, weights=average)

    def _batch(self, weights: np.ndarray) -> np.ndarray:
        if len(self._waiting) < self._batch_size:
            # An epoch holds each row as often as its weight, rounded up or down by chance.
            counts = np.diff(np.floor(weights.cumsum() + self._rng.random()), prepend=0)
            epoch = np.repeat(np.arange(len(weights)), counts.astype(int))
            self._waiting = self._rng.permutation(epoch)
        rows, self._waiting = np.split(self._waiting, [self._batch_size])
        return rows

    def _update(self, name: str, gradient: np.ndarray) -> None:
        weights, momentum = self._layers.weights[name], self._momentum[name]
        rate = self._rate * min(self._n_iter / _WARM_UP, 1)
        momentum *= _MOMENTUM
        momentum += gradient
        if name in self._inner:
            if not self._n_iter % _MUON_EVERY:
                weights -= _orthogonal(momentum) * (rate * _MUON_PACE * _MUON_EVERY)
        else:
            squares = self._squares[name]
            squares *= _MEMORY
            squares += np.square(gradient, out=gradient)
            step = np.sqrt(squares)
            step += 1e-8
            np.divide(momentum, step, out=step)
            step *= rate * _PACES.get(name, 1.0) * (1 - _MOMENTUM) / (1 - _MEMORY) ** 0.5
            weights -= step
        if name.startswith(("dense", "scale")):
            weights *= 1 - rate * self._decay
        self._average[name] += (weights - self._average[name]) * min(_RECENCY / self._n_iter, 1)


def _orthogonal(matrix: np.ndarray) -> np.ndarray:
    """The same with all singular values near 1, so that no direction is learnt slowly."""
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    linear, cubic, quintic = _QUINTIC
    for _ in range(_QUINTIC_STEPS):
        square = matrix @ matrix.T.copy()
        matrix = linear * matrix + (cubic * square + quintic * (square @ square)) @ matrix
    return matrix
