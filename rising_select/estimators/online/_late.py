"""Predictions that wait for their labels."""

from collections import OrderedDict
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np

from rising_select._utils._warnings import warn
from rising_select.estimators.inputs._data import is_missing
from rising_select.estimators.online._scoring import StreamScorer
from rising_select.validation._scorer import ByMethod

_METHODS = ("predict", "predict_proba", "decision_function")


class Waiting:
    """The served model's answers by id, until labels come and they can be scored."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._answers: OrderedDict[Any, ByMethod] = OrderedDict()
        self._overflowed = False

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

    def keep(
        self, ids: list[Any], model: Any, X: Any, scorer: StreamScorer, given: ByMethod
    ) -> None:
        """Remember what the scorer may ask for. The responses in `given` are made already."""
        responses = {}
        for method in [scorer.method] if scorer.method else _METHODS:
            with suppress(Exception):  # A scorer that needs it will say so.
                if method == "predict" and method in given:
                    responses[method] = np.asarray(given[method])
                else:
                    responses[method] = np.asarray(scorer.respond(model, X, method)[method])
        for row, key in enumerate(ids):
            self._answers[key] = {name: values[row].tolist() for name, values in responses.items()}
            self._answers.move_to_end(key)
        excess = len(self._answers) - self.limit
        for _ in range(excess):
            self._answers.popitem(last=False)
        if excess > 0 and not self._overflowed:
            self._overflowed = True
            warn(
                f"Over {self.limit:,} predictions wait for a label, so the oldest are dropped and "
                "will not count in running_score_. Pass their ids to partial_fit with the labels, "
                "or raise max_waiting."
            )

    def settle(self, ids: list[Any]) -> tuple[np.ndarray, ByMethod]:
        """The rows that were predicted, and what the models that served them said."""
        found = [self._answers.pop(key, None) for key in ids]
        rows = [row for row, answer in enumerate(found) if answer]  # The model may have failed.
        answers = list(filter(None, found))
        methods = [method for method in _METHODS if all(method in each for each in answers)]
        responses = {method: np.array([each[method] for each in answers]) for method in methods}
        return np.array(rows, dtype=int), responses


def _kind(key: Any) -> type:
    return Number if isinstance(key, Number) else type(key)
