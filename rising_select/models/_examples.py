"""Training rows in the form that our models learn from: distinct, weighted and scaled."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from rising_select._utils._rows import number_values

ROWS_AT_ONCE = 2**14


class Scale(NamedTuple):
    centre: np.ndarray
    spread: np.ndarray

    def apply(self, values: Any) -> Any:
        if sparse.issparse(values):
            if not self.centre.any() and (self.spread == 1).all():
                return values
            values = values.toarray()
        return (values - self.centre) / self.spread

    def undo(self, values: np.ndarray) -> np.ndarray:
        return values * self.spread + self.centre


@dataclass(frozen=True, kw_only=True)
class Examples:
    """Neither the order of the rows nor giving copies as weights changes them."""

    X: Any
    #: The mean of each distinct row's scaled labels, or its share of each class.
    targets: np.ndarray
    #: Their mean is 1.
    weights: np.ndarray
    groups: np.ndarray | None
    times: np.ndarray | None
    inputs: Scale
    #: None for classes.
    outputs: Scale | None
    #: The columns that have more than two values.
    numbers: np.ndarray

    def __len__(self) -> int:
        return len(self.targets)


def make_examples(
    X: Any,
    targets: np.ndarray,
    weights: np.ndarray,
    groups: Any,
    times: Any,
    loss: str | None = None,
) -> Examples:
    """Classes have no `loss`. Only for the squared error do copies share a mean label."""
    labels = None if loss in (None, "squared_error") else targets
    order, starts = _copies(X, labels, weights)
    rows, totals = order[starts], np.add.reduceat(weights[order], starts)
    shares = weights[order] / np.repeat(totals, np.diff(starts, append=len(order)))
    targets = np.add.reduceat(targets[order] * shares[:, None], starts)
    X, weights = X[rows], totals / totals.mean()
    inputs, numbers = Scale(np.zeros(X.shape[1]), np.ones(X.shape[1])), np.arange(0)
    if not sparse.issparse(X):
        low, high = X.min(axis=0), X.max(axis=0)
        is_number = ((low < X) & (high > X)).any(axis=0)
        centre, spread = _scale(X, weights)
        # Indicators become 0 and 1, or a rare one would be blown up by its deviation.
        spread = np.where(is_number | (high == low), spread, high - low)
        inputs = Scale(np.where(is_number, centre, low.astype(float)), spread)
        X -= inputs.centre
        X /= inputs.spread
        numbers = np.flatnonzero(is_number)
    outputs = None if loss is None else _scale(targets, weights)
    if outputs is not None and loss == "deviance":
        outputs = Scale(np.zeros(targets.shape[1]), np.where(outputs.centre, outputs.centre, 1.0))
    return Examples(
        X=X.astype(np.float32, copy=False),
        targets=(outputs.apply(targets) if outputs else targets).astype(np.float32),
        weights=weights,
        groups=None if groups is None else number_values(groups)[rows],
        times=None if times is None else np.asarray(times)[rows],
        inputs=inputs,
        outputs=outputs,
        numbers=numbers,
    )


def _copies(X: Any, labels: Any, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that count, sorted along a fixed direction, and where each set of copies starts."""
    keys = np.array([_projected(each) for each in (labels, X) if each is not None])
    order = np.lexsort(keys)
    order = order[weights[order] > 0]
    return order, np.flatnonzero(np.diff(keys[:, order], prepend=np.inf).any(axis=0))


def _projected(values: Any) -> np.ndarray:
    direction = np.random.default_rng(0).uniform(1, 2, values.shape[1])
    if sparse.issparse(values):
        return values @ direction
    # Powers of two, so that a row of no weight changes the order only by rare chance.
    sizes = np.ldexp(
        1.0, 8 * (np.frexp(np.maximum(values.max(axis=0), -values.min(axis=0)))[1] // 8)
    )
    return np.einsum("ij,j->i", values, direction / sizes)


def _scale(values: np.ndarray, weights: np.ndarray) -> Scale:
    shares = weights / weights.sum()
    centre = np.einsum("i,ij->j", shares, values)
    squares = np.zeros(len(centre))
    for rows in gen_batches(len(values), ROWS_AT_ONCE):
        offsets = values[rows] - centre.astype(values.dtype)
        squares += np.einsum("i,ij,ij->j", shares[rows], offsets, offsets)
    spread = np.sqrt(squares)
    return Scale(centre, np.where(np.ptp(values, axis=0) > 0, spread, 1.0))
