"""Predictions that wait for their labels."""

from collections import OrderedDict
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np

from rising_select._utils._rows import take
from rising_select._utils._text import describe
from rising_select._utils._warnings import warn
from rising_select.estimators.inputs._data import is_missing
from rising_select.estimators.online._batches import Batch, join
from rising_select.estimators.online._scoring import MOST_ROWS, Judge, Undefined
from rising_select.validation._scorer import KnownModel

#: What a model said of one row, by method.
Answer = dict[str, Any]
_METHODS = ("predict", "predict_proba", "decision_function")


class Waiting:
    """The served model's answers by id, until labels come and they can be scored."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._answers: OrderedDict[Any, Answer] = OrderedDict()
        self._overflowed = False
        # Labelled rows that are too few for the scorer.
        self._held: list[Batch] = []
        self._held_answers: list[Answer] = []
        self._rows_needed = 0

    def __len__(self) -> int:
        return len(self._answers)

    def check_ids(self, ids: Any, n_rows: int) -> list[Any]:
        if isinstance(ids, str | bytes | set | dict) or not hasattr(ids, "__len__"):
            raise ValueError(f"ids must list one id for each row, got {ids!r}.")
        keys = [key.item() if isinstance(key, np.number | np.str_) else key for key in ids]
        if len(keys) != n_rows:
            raise ValueError(f"X has {n_rows} rows, but ids has {len(keys)}.")
        try:
            distinct = set(keys)
        except TypeError as error:
            raise ValueError(f"ids must be numbers, strings or tuples: {error}.") from None
        if len(distinct) < n_rows or any(map(is_missing, keys)):
            raise ValueError("ids must tell the rows apart, but some are repeated or missing.")
        known = next(iter(self._answers), keys[0])
        if _kind(known) is not _kind(keys[0]):
            raise ValueError(
                f"ids such as {keys[0]!r} can never match those that wait, such as {known!r}. "
                "Give them all one type."
            )
        return keys

    def keep(self, ids: list[Any], model: Any, X: Any, judge: Judge, given: Answer) -> None:
        """Remember the responses in `given`, and the others that the scorer may ask for."""
        responses = {method: np.array(response) for method, response in given.items()}
        for method in _METHODS if judge.scorer is not None else _METHODS[:1]:
            if method not in responses:
                with suppress(Exception):  # A scorer that needs it will say so.
                    responses[method] = np.array(getattr(model, method)(X))
        for row, key in enumerate(ids):
            self._answers[key] = {name: values[row].tolist() for name, values in responses.items()}
            self._answers.move_to_end(key)
        excess = len(self._answers) - self._limit
        for _ in range(excess):
            self._answers.popitem(last=False)
        if excess > 0 and not self._overflowed:
            self._overflowed = True
            warn(
                f"Over {self._limit:,} predictions wait for a label, so the oldest are dropped and "
                "will not count in running_score_. Pass their ids to partial_fit with the labels, "
                "or raise max_waiting."
            )

    def settle(self, ids: list[Any], batch: Batch, judge: Judge) -> tuple[float | None, int]:
        """The score of the answers that now have labels, if there are enough, and their number."""
        rows = [row for row, key in enumerate(ids) if key in self._answers]
        if not rows:
            return None, 0
        self._held_answers += [self._answers.pop(ids[row]) for row in rows]
        self._held.append(Batch(*(take(part, np.array(rows)) for part in batch)))
        n_rows = len(self._held_answers)
        if n_rows < max(self._rows_needed, judge.min_rows):
            return None, 0
        labelled, score = join(self._held), None
        try:
            if not labelled.weightless:
                score = judge.score(_recalled(self._held_answers, judge), labelled, ())
        except Undefined:
            if n_rows < MOST_ROWS:
                self._rows_needed = 2 * n_rows
                return None, 0
        except Exception as error:
            warn(
                "The scorer could not use the stored predictions, so running_score_ leaves them "
                f"out. It may call only {', '.join(_METHODS)}. {describe(error)}"
            )
        self._held, self._held_answers, self._rows_needed = [], [], 0
        return score, n_rows


def _kind(key: Any) -> type:
    return Number if isinstance(key, Number) else type(key)


def _recalled(answers: list[Answer], judge: Judge) -> KnownModel:
    """It says again what the models that served these rows said."""
    methods = [method for method in _METHODS if all(method in each for each in answers)]
    responses = {method: np.array([each[method] for each in answers]) for method in methods}
    return KnownModel(judge.task, judge.classes, responses)
