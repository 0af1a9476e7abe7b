"""How far scores and their differences would move on other validation rows.

A score on a random half of the rows varies about that on all of them as much as that one varies
between sets of rows. So the steering metric is computed on halves, the same for all candidates.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context, metrics

from rising_select._utils._compat import ScorerParts, scorer_parts
from rising_select._utils._isolation import guarded
from rising_select._utils._rows import count_rows, encode, find_classes, take, take_params
from rising_select.training._label_metrics import counts_labels, score_labels
from rising_select.training._metrics import BY_CODE, BY_VALUE
from rising_select.training._ndcg import mean_ndcg, ndcg
from rising_select.training._rare import score_despite_missing
from rising_select.training._validation import Responder
from rising_select.training._workload import Workload

N_HALVES = 24
#: Noise is measured on no more rows or values than these, and scaled to all.
_MOST_ROWS, _MOST_VALUES = 20_000, 2**19


class Answer(NamedTuple):
    """What a model's `method` gave for the sampled rows; labels as positions in the classes."""

    method: str
    values: np.ndarray


class Halves:
    """The validation rows of all folds as one set. A group's rows stay together."""

    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self.classes: Any = find_classes(workload.y) if workload.task == "classifier" else None
        if workload.splits:
            rows = np.concatenate([held for _, held in workload.splits])
        else:
            rows = np.arange(count_rows(workload.X_val))
        groups = rows if workload.groups is None else workload.groups[rows]
        distinct, codes = np.unique(groups, return_inverse=True)
        most = min(_MOST_ROWS, _MOST_VALUES // workload.sizing.n_outputs)
        self._n_groups = min(max(len(distinct) * most // len(rows), 20), len(distinct))
        self._share = self._n_groups / len(distinct)
        codes = np.random.default_rng(workload.seed).permutation(len(distinct))[codes]
        #: The places of the sampled rows among all.
        self.sampled = np.flatnonzero(codes < self._n_groups)
        self._rows, self._codes = rows[self.sampled], codes[self.sampled]
        self._halves: dict[int, np.ndarray] = {}

    def score(self, answer: Answer, half: int) -> float:
        """NaN where the metric is undefined on that half, or refuses it."""
        if (rows := self._halves.get(half)) is None:
            chosen = np.random.default_rng([self._workload.seed, half]).permutation(self._n_groups)
            rows = self._halves[half] = np.flatnonzero(chosen[self._codes] < self._n_groups // 2)
        try:
            with guarded(Warning), config_context(skip_parameter_validation=True):
                return float(self._score(answer.method, answer.values[rows], rows))
        except Exception:
            return math.nan

    def standard_error(self, by_half: np.ndarray) -> float:
        known = by_half[np.isfinite(by_half)]
        return float(known.std(ddof=1)) * math.sqrt(self._share) if len(known) > 3 else math.nan

    @cached_property
    def _scorer(self) -> Any:
        own = "r2" if self.classes is None else "accuracy"
        return self._workload.scorers[self._workload.scorer_name] or metrics.get_scorer(own)

    @cached_property
    def _y(self) -> np.ndarray:
        workload = self._workload
        y = np.asarray(take(workload.y if workload.splits else workload.y_val, self._rows))
        return y.ravel() if y.shape[1:] == (1,) else y

    @cached_property
    def _params(self) -> dict[str, Any]:
        workload = self._workload
        n_rows = workload.n_rows if workload.splits else count_rows(workload.X_val)
        return take_params(workload.score_params.get(workload.scorer_name, {}), self._rows, n_rows)

    @cached_property
    def _y_codes(self) -> np.ndarray | None:
        codes = encode(self._y, self.classes) if isinstance(self.classes, np.ndarray) else None
        return None if codes is None or codes.min() < 0 else codes

    def _score(self, method: str, response: np.ndarray, rows: np.ndarray) -> Any:
        y, classes = self._y[rows], self.classes
        params = take_params(self._params, rows, len(self._rows))
        if self._scorer is ndcg:
            return mean_ndcg(y, response, **params)
        parts = scorer_parts(self._scorer)
        if method == "predict" and isinstance(classes, np.ndarray):
            if parts and math.isfinite(counted := self._count(parts, response, rows, params)):
                return counted
            response = classes[response]
        score = None
        if parts:
            if method != "predict":
                score = score_despite_missing(parts, y, find_classes(y), response, classes, params)
            score = self._quick(parts, response, rows, params) if score is None else score
        if score is not None:
            return score
        model = Responder(method, response, classes, self._workload.task)
        return self._scorer(model, rows[:, None], y, **params)

    def _count(self, parts: ScorerParts, codes: Any, rows: Any, params: dict[str, Any]) -> float:
        is_plain = params.keys() <= {"sample_weight"} and self._y_codes is not None
        if not is_plain or not counts_labels(parts, self.classes):
            return math.nan
        true: Any = self._y_codes
        return score_labels(parts, self.classes, true[rows], codes, params.get("sample_weight"))

    def _quick(self, parts: ScorerParts, response: Any, rows: Any, params: dict[str, Any]) -> Any:
        if parts.options or params.keys() - {"sample_weight"} or self._y.ndim > 1:
            return None
        weights = params.get("sample_weight")
        if parts.metric in BY_VALUE:
            return parts.sign * BY_VALUE[parts.metric](self._y[rows], response.ravel(), weights)
        if parts.metric in BY_CODE and self._y_codes is not None:
            return parts.sign * BY_CODE[parts.metric](self._y_codes[rows], response, weights)
        return None
