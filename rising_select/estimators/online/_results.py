"""What an online selector shows of its stream."""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from rising_select.estimators._delegation import WinnerMixin
from rising_select.estimators.inputs._candidates import changed_params
from rising_select.estimators.online._stream import Stream


class StreamResultsMixin(WinnerMixin):
    """Fitted attributes, read from the stream when asked for, so that a batch stays cheap."""

    _stream: Stream

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_stream")

    def _started(self) -> Stream:
        if not self.__sklearn_is_fitted__():
            # check_is_fitted would read the tags, which ask for best_estimator_ in turn.
            raise NotFittedError("This selector is not fitted yet. Call fit or partial_fit first.")
        return self._stream

    def _winner(self) -> Any:
        return self.best_estimator_

    @property
    def best_index_(self) -> int:
        """The position of the candidate that looks best now."""
        return self._started().best

    @property
    def best_estimator_(self) -> Any:
        """That candidate's model. Later batches go on training this same object."""
        return self._started().learners[self.best_index_].model

    @property
    def best_name_(self) -> str:
        """That candidate's name."""
        return self._started().learners[self.best_index_].name

    @property
    def best_score_(self) -> float:
        """That candidate's recent mean score; NaN until it has been scored."""
        return float(_levels(self._started())[self.best_index_])

    @property
    def running_score_(self) -> float:
        """The mean score, by rows, of calling `predict` on each batch before learning from it."""
        return self._started().running_score

    @property
    def n_batches_(self) -> int:
        """The batches taken so far."""
        return self._started().n_batches

    @property
    def estimators_(self) -> list[Any]:
        """Every candidate's model, in the order given."""
        return [learner.model for learner in self._started().learners]

    @property
    def cv_results_(self) -> dict[str, Any]:
        """Columns with one row per candidate, for `pandas.DataFrame`."""
        stream = self._started()
        learners = stream.learners
        return {
            "name": [learner.name for learner in learners],
            "params": [changed_params(learner.model) for learner in learners],
            "mean_test_score": _levels(stream),
            "rank_test_score": _ranks(stream),
            "n_units": np.array([learner.n_batches for learner in learners]),
            "status": [learner.status for learner in learners],
            "error": [learner.error for learner in learners],
        }

    @property
    def history_(self) -> dict[str, np.ndarray]:
        """Columns with one row for each of the latest `max_history` scores."""
        rows = self._started().history
        kinds = {"batch": int, "candidate": int, "unit": int, "score": float}
        return {
            name: np.array([row[place] for row in rows], dtype=kind)
            for place, (name, kind) in enumerate(kinds.items())
        }


def _levels(stream: Stream) -> np.ndarray:
    return np.where(stream.trends.n > 0, stream.trends.level, np.nan)


def _ranks(stream: Stream) -> np.ndarray:
    """The order in which the candidates would serve, with the failed ones last."""
    waiting = stream.alive.copy()
    ranks = np.full(len(waiting), waiting.sum() + 1)
    for rank in range(1, waiting.sum() + 1):
        arm = stream.trends.best_now(waiting)
        ranks[arm], waiting[arm] = rank, False
    return ranks
