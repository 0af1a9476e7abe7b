"""The network as a function, and its gradient. Arrays have a row of the table in each column."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

Weights = dict[str, np.ndarray]
#: Of the outputs: none, a softmax over them, or a sigmoid or an exponential of each.
Link = Literal["identity", "softmax", "sigmoid", "exp"]
_LARGEST_LOG = 15.0
#: A number goes through so many cosines, which are mixed into so many features.
_WAVES, _MIXES = 12, 3
_LOWEST_FREQUENCY = 0.5
_ROWS_AT_ONCE = 512


class Pass(NamedTuple):
    """What the gradient needs of a forward pass."""

    numbers: np.ndarray
    angles: np.ndarray
    waves: np.ndarray
    features: np.ndarray
    #: Of each dense layer.
    inputs: list[np.ndarray]
    #: Of each activation.
    gates: list[np.ndarray]
    outputs: np.ndarray


@dataclass(frozen=True)
class Layers:
    """Periodic embeddings of numbers, a scale for each feature, then dense layers with SiLU."""

    weights: Weights
    #: The columns that are embedded.
    embedded: np.ndarray
    depth: int
    link: Link
    #: With "exp", the deviance's power. With "identity", the quantile, if one is wanted.
    level: float | None = None

    def __call__(self, X: Any) -> np.ndarray:
        """In 64 bits, so that rounding does not tie a row to its batch."""
        wide = {name: each.astype(float) for name, each in self.weights.items()}
        layers = replace(self, weights=wide)
        batches = gen_batches(X.shape[0], _ROWS_AT_ONCE)
        return np.vstack([layers.forward(X[rows]).outputs.T for rows in batches])

    def forward(self, X: Any) -> Pass:
        weights = self.weights
        columns = (X.toarray() if sparse.issparse(X) else X).T
        numbers = columns[self.embedded, None]
        angles = weights["frequency"] * numbers + weights["phase"]
        waves = np.cos(angles, dtype=np.float32)
        features = np.vstack([columns, *(weights["mix"] @ waves)])
        inputs, gates = [features * weights["scale"]], []
        for layer in range(self.depth):
            sums = self._dense(layer, inputs[-1])
            gates.append(_sigmoid(sums))
            sums *= gates[-1]
            inputs.append(sums)
        outputs = self._dense(self.depth, inputs[-1])
        if self.link == "sigmoid":
            outputs = _sigmoid(outputs)
        elif self.link == "exp":
            outputs = np.exp(outputs.clip(-_LARGEST_LOG, _LARGEST_LOG))
        elif self.link == "softmax":
            outputs = np.exp(outputs - outputs.max(axis=0))
            outputs /= outputs.sum(axis=0)
        return Pass(numbers, angles, waves, features, inputs, gates, outputs)

    def gradient(self, X: Any, targets: np.ndarray) -> Weights:
        """Of the mean loss: half the squared error or the deviance, the pinball or log loss."""
        weights, seen, found = self.weights, self.forward(X), {}
        back = seen.outputs - targets.T
        if self.level is not None and self.link == "exp":
            back *= seen.outputs ** (1 - self.level)
        elif self.level is not None:
            back = np.subtract(back > 0, self.level, dtype=back.dtype)
        back /= len(targets)
        for layer in range(self.depth, -1, -1):
            found[f"dense{layer}"] = back @ seen.inputs[layer].T
            found[f"bias{layer}"] = back.sum(axis=1, keepdims=True)
            back = np.dot(weights[f"dense{layer}"].T, back)
            if layer:
                slope = 1 - seen.gates[layer - 1]
                slope *= seen.inputs[layer]
                slope += seen.gates[layer - 1]
                back *= slope
        found["scale"] = np.einsum("ij,ij->i", back, seen.features)[:, None]
        n_columns = X.shape[1]
        back = (back[n_columns:] * weights["scale"][n_columns:]).reshape(-1, _MIXES, len(targets))
        found["mix"] = back @ seen.waves.swapaxes(1, 2)
        back = -weights["mix"].swapaxes(1, 2) @ back
        back *= np.sin(seen.angles)
        found["frequency"] = back @ seen.numbers.swapaxes(1, 2)
        found["phase"] = back.sum(axis=2, keepdims=True)
        return found

    def _dense(self, layer: int, inputs: np.ndarray) -> np.ndarray:
        sums = self.weights[f"dense{layer}"] @ inputs
        sums += self.weights[f"bias{layer}"]
        return sums


def first_weights(
    sizes: list[int], n_embedded: int, frequency: float, rng: np.random.Generator
) -> Weights:
    """`sizes` are the numbers of columns, of units in each hidden layer, and of outputs."""
    sizes = [sizes[0] + _MIXES * n_embedded, *sizes[1:]]
    spectrum = np.geomspace(_LOWEST_FREQUENCY, max(frequency, _LOWEST_FREQUENCY), _WAVES)
    weights = {
        "frequency": rng.normal(0, spectrum[:, None], (n_embedded, _WAVES, 1)),
        "phase": rng.uniform(-np.pi, np.pi, (n_embedded, _WAVES, 1)),
        "mix": rng.normal(0, 0.6 / _WAVES**0.5, (n_embedded, _MIXES, _WAVES)),
        "scale": np.ones((sizes[0], 1)),
    }
    for layer, (n_in, n_out) in enumerate(pairwise(sizes)):
        gain = 0.1 if layer == len(sizes) - 2 else 1.3
        weights[f"dense{layer}"] = rng.normal(0, gain / n_in**0.5, (n_out, n_in))
        weights[f"bias{layer}"] = rng.normal(0, 0.15 * gain, (n_out, 1))
    return {name: each.astype(np.float32) for name, each in weights.items()}


def _sigmoid(values: np.ndarray) -> np.ndarray:
    """Several times quicker than `scipy.special.expit`."""
    result = values * 0.5
    np.tanh(result, out=result)
    result *= 0.5
    result += 0.5
    return result
