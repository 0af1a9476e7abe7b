"""The validation rows of all folds as one list, fold after fold. Predictions follow its order."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import get_scorer, r2_score

from rising_select._utils._rows import count_columns, take
from rising_select.validation._loss import Loss
from rising_select.validation._rows import Rows
from rising_select.validation._scorer import ByMethod, Scorer, is_own_score

#: Noise is measured on no more rows or values than these, and scaled to all.
_MOST_SAMPLED_ROWS, _MOST_SAMPLED_VALUES = 20_000, 2**19
_FEWEST_SAMPLED_GROUPS, _FEWEST_ROWS = 20, 100


@dataclass(frozen=True, eq=False)
class Sample:
    """Some validation rows, drawn by whole groups."""

    #: Where they are in the list.
    places: np.ndarray
    rows: Rows
    #: Each one's group, as a number below `n_groups`.
    groups: np.ndarray
    n_groups: int
    #: Of all groups.
    share: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Validation:
    """What a race is scored on, and by."""

    X: Any
    #: The rows of `X`, and those of them that each fold validates on.
    source: Rows
    held: list[np.ndarray]
    #: For each row of `X`. Rows with equal numbers are not independent.
    groups: np.ndarray | None
    #: As in `Workload`.
    given_scorers: dict[str, Any]
    metric: str
    seed: int

    @property
    def classes(self) -> Any:
        return self.source.classes

    @cached_property
    def scorers(self) -> dict[str, Scorer]:
        """Where a model's own `score` is asked for, the metric that it usually stands for."""
        usual = get_scorer("accuracy" if self.source.task == "classifier" else "r2")
        return {
            name: Scorer(name, usual if is_own_score(given) else given)
            for name, given in self.given_scorers.items()
        }

    @property
    def steering(self) -> Scorer:
        """A scorer that returns several metrics is called "score"."""
        return self.scorers[self.metric if self.metric in self.scorers else "score"]

    @cached_property
    def loss(self) -> Loss:
        return Loss.of(self.steering.given) if self.source.task == "regressor" else Loss()

    @cached_property
    def folds(self) -> list[Rows]:
        return [self.source.take(rows) for rows in self.held]

    @cached_property
    def n_rows(self) -> int:
        return sum(map(len, self.held))

    @cached_property
    def truth(self) -> np.ndarray:
        """Quantities, or `Rows.codes`. Several outputs have a column each."""
        if self.source.labels is None:
            parts = (fold.y.toarray() if sparse.issparse(fold.y) else fold.y for fold in self.folds)
            return np.concatenate([np.asarray(each, float) for each in parts])
        if self.classes is None:
            return np.concatenate([np.asarray(fold.labels, float) for fold in self.folds])
        return np.concatenate([fold.codes for fold in self.folds])

    @cached_property
    def weights(self) -> np.ndarray:
        weights = self.source.params.get(self.steering.name, {}).get("sample_weight")
        if weights is None:
            return np.ones(self.n_rows)
        return np.asarray(weights)[np.concatenate(self.held)]

    @property
    def _width(self) -> int:
        """The values in a row's prediction."""
        return count_columns(self.source.y) if self.classes is None else len(self.classes)

    @cached_property
    def sample(self) -> Sample:
        rows = np.concatenate(self.held)
        groups = rows if self.groups is None else self.groups[rows]
        distinct, codes = np.unique(groups, return_inverse=True)
        most = min(_MOST_SAMPLED_ROWS, _MOST_SAMPLED_VALUES // self._width)
        n_groups = max(len(distinct) * most // len(rows), _FEWEST_SAMPLED_GROUPS)
        n_groups = min(n_groups, len(distinct))
        codes = np.random.default_rng(self.seed).permutation(len(distinct))[codes]
        places = np.flatnonzero(codes < n_groups)
        sampled = self.source.take(rows[places])
        return Sample(places, sampled, codes[places], n_groups, n_groups / len(distinct))

    def errors(self, rows: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Of one model for these rows, as a vector whose squared length is the mean loss."""
        truth, weights = self.truth[rows].reshape(len(rows), -1), self.weights[rows, None]
        if self.classes is not None:
            truth = truth == np.arange(len(self.classes))
        errors = self.loss.signed_roots(truth, predicted.reshape(len(rows), -1))
        if self.steering.metric is r2_score and truth.shape[1] > 1:  # Each output counts alike.
            errors /= np.where(np.ptp(truth, axis=0), truth.std(axis=0), np.inf)
        return (errors * np.sqrt(weights / weights.sum())).ravel()

    def some_rows(self, most_values: int) -> np.ndarray:
        """Places in the list, so few that one model's predictions hold at most so many values."""
        most = max(most_values // self._width, _FEWEST_ROWS)
        if self.n_rows <= most:
            return np.arange(self.n_rows)
        return np.sort(np.random.default_rng(self.seed).choice(self.n_rows, most, replace=False))

    def score(self, predicted: ByMethod) -> float:
        """The mean over the folds of the steering metric, for predictions of all rows."""
        scorer, scores, start = self.steering, [], 0
        for fold, rows in zip(self.folds, self.held, strict=True):
            part = {method: each[start : start + len(rows)] for method, each in predicted.items()}
            score = scorer.score(fold, part, None if scorer.methods else take(self.X, rows))
            scores.append(score[self.metric] if isinstance(score, dict) else score)
            start += len(rows)
        return float(np.mean(scores))
