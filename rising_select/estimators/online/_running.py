"""The score of all the predictions that were served, in memory that does not grow."""

import math

import numpy as np

from rising_select._utils._text import describe
from rising_select._utils._warnings import warn
from rising_select.estimators.online._batches import Batch, join
from rising_select.estimators.online._scoring import StreamScorer, joined
from rising_select.validation._scorer import ByMethod

_KEPT_ROWS = 4096
_MOST_BATCHES = 64


class RunningScore:
    """A mean is kept as a total. Any other metric is worked out on a record of weighted rows."""

    def __init__(self, scorer: StreamScorer) -> None:
        self._scorer, self._rng = scorer, np.random.default_rng(0)
        self.n_rows = 0
        self._mean = self._weight = 0.0  # of the rows that have left the record
        self._batches: list[Batch] = []
        self._responses: list[ByMethod] = []
        self._n_new = 0
        self._counts = scorer.task == "classifier" and scorer.method == "predict"

    @property
    def value(self) -> float:
        score, weight = self._score_record()
        if not weight or math.isnan(score):
            return self._mean if self._weight else math.nan
        return self._mean + (score - self._mean) * (weight / (self._weight + weight))

    def add(self, batch: Batch, responses: ByMethod) -> None:
        if not (n_rows := batch.n_rows):
            return
        X = None if self._scorer.method else batch.X  # Only a callable may read the rows.
        self._batches.append(Batch(X, batch.y, batch.sample_weight))
        self._responses.append(responses)
        self.n_rows += n_rows
        self._n_new += n_rows
        if len(self._batches) > _MOST_BATCHES or self._n_new > (
            _MOST_BATCHES if self._scorer.is_mean else _KEPT_ROWS
        ):
            self._shrink()

    def add_score(self, score: float, n_rows: int) -> None:
        self.n_rows += n_rows
        self._average_in(score, n_rows)

    def _average_in(self, score: float, weight: float) -> None:
        if weight and not math.isnan(score):
            self._weight += weight
            self._mean += (score - self._mean) * (weight / self._weight)

    def _score_record(self) -> tuple[float, float]:
        if not self._batches or (rows := join(self._batches)).weightless:
            return math.nan, 0
        try:
            score = self._scorer.of_responses(rows, joined(self._responses))
        except ValueError:  # as for rows that lack a class
            return math.nan, 0
        except Exception as error:
            warn(
                "The scorer could not use the stored predictions, so running_score_ leaves them "
                "out. It may call only predict, predict_proba and decision_function. "
                + describe(error)
            )
            return math.nan, 0
        is_weighted = rows.sample_weight is not None and self._scorer.takes_weights
        return score, float(rows.sample_weight.sum()) if is_weighted else rows.n_rows

    def _shrink(self) -> None:
        scorer, rows, responses = self._scorer, join(self._batches), joined(self._responses)
        self._batches, self._responses, self._n_new = [rows], [responses], 0
        values = responses.get(scorer.method or "")
        is_plain = isinstance(values, np.ndarray) and isinstance(rows.y, np.ndarray)
        is_full = scorer.is_mean or rows.n_rows > _KEPT_ROWS
        if is_plain and scorer.takes_weights and not scorer.is_mean and (is_full or self._counts):
            places, weights = self._stand_ins(rows, np.asarray(values))
            self._batches = [Batch(None, rows.y[places], weights)]
            self._responses = [{method: each[places] for method, each in responses.items()}]
        elif is_full:
            self._average_in(*self._score_record())
            self._batches, self._responses = [], []

    def _stand_ins(self, rows: Batch, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some of the rows, with weights under which they stand for all."""
        weights = np.ones(len(rows.y)) if rows.sample_weight is None else rows.sample_weight
        y, need = rows.y, np.ones(len(weights))
        if self._scorer.task == "classifier":
            y = _codes(y)
            values = _codes(values) if self._counts else values
            if y.size == len(y):  # A rare class counts for as much as any in many metrics.
                need /= np.maximum(np.bincount(y.ravel(), weights), 1e-300)[y.ravel()]
        else:
            squares = np.square(y.reshape(values.shape) - values.astype(float))
            squares = np.nan_to_num(squares.reshape(len(y), -1).mean(axis=1))
            need = 1 + squares / (np.average(squares, weights=weights + 1e-300) or 1)
        # Equal rows merge, which is exact, and is all that it takes for a metric on labels.
        table = np.column_stack([y, values]).astype(float)
        _, places, merged = np.unique(table, axis=0, return_index=True, return_inverse=True)
        weights = np.bincount(merged.ravel(), weights)
        if len(places) <= _KEPT_ROWS * 3 // 4:
            return places, weights
        # A systematic sample, in sorted order. Rows that are needed more are drawn more often.
        ends = np.cumsum(weights * need[places])
        step = ends[-1] / (_KEPT_ROWS * 3 // 4)
        draws = np.diff(np.floor(ends / step + self._rng.random()), prepend=0)
        drawn = places[draws > 0]
        return drawn, draws[draws > 0] * step / need[drawn]


def _codes(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels.ravel(), return_inverse=True)[1].reshape(labels.shape)
