"""What an online selector shows of its stream."""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from rising_select.estimators._delegation import WinnerMixin
from rising_select.estimators.inputs._candidates import changed_params
from rising_select.estimators.online._stream import Stream
from rising_select.estimators.online.learners._river import plain
from rising_select.estimators.online.reports._summary import ranks, report
from rising_select.estimators.results._layout import Report


class StreamResultsMixin(WinnerMixin):
    """Fitted attributes, read from the stream when asked for, so that a batch stays cheap."""

    _stream: Stream
    #: Why the last call ended; None while `partial_fit` is being fed.
    stop_reason_: str | None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_stream")

    def _started(self) -> Stream:
        if not hasattr(self, "_stream"):
            # check_is_fitted would read the tags, which ask for best_estimator_ in turn.
            raise NotFittedError("This selector is not fitted yet. Call fit or partial_fit first.")
        return self._stream

    def _winner(self) -> Any:
        stream = self._started()
        return stream.learners[stream.contest.best].model

    def _offers(self, method: str) -> bool:
        is_fitted = hasattr(self, "_stream")
        return hasattr(self._winner(), method) if is_fitted else super()._offers(method)

    def _possible_winners(self) -> list[Any]:
        return [self._winner()] if self.__sklearn_is_fitted__() else self._entrants()

    def _report(self) -> Report | None:
        return report(self._stream) if self.__sklearn_is_fitted__() else None

    @property
    def best_index_(self) -> int:
        """The position of the candidate that looks best now."""
        return self._started().contest.best

    @property
    def best_estimator_(self) -> Any:
        """That candidate's model. Later batches train this same object, until a copy takes over."""
        return plain(self._winner())

    @property
    def best_name_(self) -> str:
        """That candidate's name."""
        return self._started().learners[self.best_index_].name

    @property
    def best_score_(self) -> float:
        """That candidate's recent mean score; NaN until it has been scored."""
        return self._started().learners[self.best_index_].level

    @property
    def running_score_(self) -> float:
        """The score of calling `predict` on each batch before learning from it, over all rows."""
        return self._started().running.value

    @property
    def n_batches_(self) -> int:
        """The batches taken so far."""
        return self._started().n_batches

    @property
    def n_updates_(self) -> int:
        """How often a model was trained on a batch, fresh copies included."""
        return self._started().contest.n_updates

    @property
    def n_waiting_(self) -> int:
        """The predictions that were made with `ids`, and have no label yet."""
        return len(self._started().waiting)

    @property
    def changes_(self) -> dict[str, np.ndarray]:
        """Columns with one row for each of the latest `max_history` changes."""
        return _columns(self._started().changes, batch=int, cause=object, leader=int)

    @property
    def estimators_(self) -> list[Any]:
        """Every candidate's model, in the order given."""
        return [plain(learner.model) for learner in self._started().learners]

    @property
    def cv_results_(self) -> dict[str, Any]:
        """Columns with one row per candidate, for `pandas.DataFrame`."""
        stream = self._started()
        learners = stream.learners
        return {
            "name": [learner.name for learner in learners],
            "params": [changed_params(learner.model) for learner in learners],
            "mean_test_score": np.array([learner.level for learner in learners]),
            "rank_test_score": ranks(stream),
            "n_units": np.array([learner.n_batches for learner in learners]),
            "n_skipped": np.array([learner.n_skipped for learner in learners]),
            "n_restarts": np.array([learner.n_restarts for learner in learners]),
            "status": [learner.status for learner in learners],
            "error": [learner.error for learner in learners],
        }

    @property
    def history_(self) -> dict[str, np.ndarray]:
        """Columns with one row for each of the latest `max_history` scores."""
        return _columns(self._started().history, batch=int, candidate=int, unit=int, score=float)


def _columns(rows: Any, **kinds: type) -> dict[str, np.ndarray]:
    return {
        name: np.array([row[place] for row in rows], dtype=kind)
        for place, (name, kind) in enumerate(kinds.items())
    }
