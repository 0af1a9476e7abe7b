"""The labels of a row's nearest neighbours, as features for a booster."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from rising_select._utils._checks import generator_for
from rising_select._utils._pipeline import SplitsRows
from rising_select._utils._rows import number_values
from rising_select.models._examples import make_examples
from rising_select.models.gaussian._covariance import as_columns, as_rows
from rising_select.models.gaussian._halving import halved, routed
from rising_select.models.gaussian._likelihood import Ascent

#: Labels are averaged over so many neighbours, each weighted by its inverse squared distance.
_SIZES = (1, 3, 8, 24)
#: The batches by which the distance is learnt, and how alike the columns' scales are held.
_BATCHES, _POOLING = (128,) * 24 + (256,) * 48, 12.0
#: Neighbours are looked for in a part of the rows, for a block of rows at a time.
_PART, _BLOCK = 3000, 64


class NeighbourLabels(SplitsRows, TransformerMixin, BaseEstimator):
    """Add the distances and mean labels of the nearest rows, by a Gaussian process's metric.

    In `fit_transform`, a row's neighbours are never itself, of its `groups`, or as late in `times`.

    Parameters
    ----------
    classifies : bool, default=False
        Whether `y` holds classes.
    random_state : int, optional
        Seeds the batches.
    """

    def __init__(self, *, classifies: bool = False, random_state: Any = None) -> None:
        self.classifies = classifies
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, times: Any = None) -> Self:
        """Learn the metric, and keep the rows."""
        X, y = validate_data(self, X, y, dtype=np.float32)
        if self.classifies:
            classes, codes = np.unique(y, return_inverse=True)
            labels = np.eye(len(classes))[codes][:, int(len(classes) == 2) :]
        else:
            labels = np.asarray(y, float)[:, None]
        self._labels = ((labels - labels.mean(axis=0)) / (labels.std() or 1.0)).astype(np.float32)
        examples = make_examples(X, self._labels, np.ones(len(X)), None, None)
        rng = generator_for(self.random_state, y)
        ascent = Ascent(examples, _POOLING, rng)
        for size in _BATCHES:
            ascent.step(examples, examples.targets, size)
        self._inputs, self._metric = examples.inputs, ascent.result()[0]
        self._known = self._points(X).astype(np.float32)
        self._tree = halved(self._known, rng.permutation(len(X)), _PART, np.int32)
        return self

    def fit_transform(self, X: Any, y: Any, groups: Any = None, times: Any = None) -> np.ndarray:
        """The same, and then each row's features by the rows that it may see."""
        X = validate_data(self.fit(X, y, groups, times), X, dtype=np.float32, reset=False)
        own = np.arange(len(X)) if groups is None else number_values(groups)
        ranks = None if times is None else np.unique(times, return_inverse=True)[1]

        def is_hidden(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
            is_alike = own[rows, None] == own[others]
            return is_alike if ranks is None else is_alike | (ranks[rows, None] <= ranks[others])

        return self._with_neighbours(X, is_hidden)

    def transform(self, X: Any) -> np.ndarray:
        """The columns, and then the features by the rows of `fit`."""
        check_is_fitted(self)
        return self._with_neighbours(validate_data(self, X, dtype=np.float32, reset=False))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The columns' names, and then such as "label 0 of 8 neighbours"."""
        check_is_fitted(self)
        own = getattr(self, "feature_names_in_", [f"x{at}" for at in range(self.n_features_in_)])
        added = [f"distance of {size} neighbours" for size in _SIZES]
        labels = range(self._labels.shape[1])
        added += [f"label {at} of {size} neighbours" for size in _SIZES for at in labels]
        return np.array([*(own if input_features is None else input_features), *added], object)

    def _with_neighbours(self, X: np.ndarray, is_hidden: Any = None) -> np.ndarray:
        points = self._points(X)
        added = np.empty((len(X), len(_SIZES) * (1 + self._labels.shape[1])))
        for part, its_rows in routed(self._tree, points, np.arange(len(X))):
            known, labels = as_columns(self._known[part]), self._labels[part]
            for rows in np.split(its_rows, range(_BLOCK, len(its_rows), _BLOCK)):
                squares = as_rows(points[rows]) @ known
                if is_hidden is not None:
                    squares[is_hidden(rows, part)] = np.inf
                added[rows] = _features(squares, labels)
        return np.hstack([X, added], dtype=np.float32)

    def _points(self, X: np.ndarray) -> np.ndarray:
        return self._metric.points(self._inputs.apply(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _features(squares: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From the squared distances to rows with these labels. They are missing if all are hidden."""
    ends = np.minimum(_SIZES, len(labels)) - 1
    # Rounding errors differ between batches, and must not choose among rows that are as near.
    squares += np.linspace(1e-10, 1e-7, len(labels))
    nearest = squares.argpartition(ends[-1], axis=1)[:, : ends[-1] + 1]
    order = np.take_along_axis(squares, nearest, 1).argsort(axis=1)
    nearest = np.take_along_axis(nearest, order, 1)
    squares = np.take_along_axis(squares, nearest, 1).clip(0)
    weights = 1 / (squares + 1e-6)
    sums = (weights[:, :, None] * labels[nearest]).cumsum(axis=1)[:, ends]
    with np.errstate(invalid="ignore"):
        means = sums / weights.cumsum(axis=1)[:, ends, None]
    distances = np.where(np.isinf(squares), np.nan, np.sqrt(squares.round(6)))[:, ends]
    return np.hstack([distances, means.reshape(len(squares), -1)])
