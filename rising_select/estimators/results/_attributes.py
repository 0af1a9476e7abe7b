"""The attributes that a fit leaves on its selector."""

from typing import Any

import numpy as np

from rising_select.estimators.inputs import _scorers
from rising_select.estimators.inputs._lineup import Entry
from rising_select.estimators.results import _diagnosis, _tables
from rising_select.estimators.results._voting import vote
from rising_select.execution._fit import Outcome
from rising_select.training._threshold import with_threshold
from rising_select.training._workload import Workload


class ResultsMixin:
    scoring: Any
    error_score: float | str

    def _keep_results(
        self,
        outcome: Outcome,
        best: int,
        entries: list[Entry],
        workload: Workload,
    ) -> None:
        ledger, metric = outcome.ledger, workload.metric
        entries = entries[: len(ledger.names)]  # Ctrl-C may fall between the two
        self.history_ = _tables.history_table(outcome)
        self.cv_results_ = table = _tables.candidate_table(
            outcome,
            params=[entry.params for entry in entries],
            steering=metric,
            error_score=np.nan if self.error_score == "raise" else float(self.error_score),
        )
        table |= _tables.param_columns([entry.tuned for entry in entries])
        self.best_index_, self.best_name_ = best, ledger.names[best]
        self.best_params_ = entries[best].params
        self.best_size_ = table["best_size"][best]
        self.best_score_ = float(table[f"mean_test_{metric}"][best])
        self.n_units_, self.stop_reason_ = len(ledger.history), outcome.stop_reason
        self.n_splits_ = max(len(workload.splits), 1)
        several = _scorers.is_multimetric(self.scoring)
        self.scorer_: Any = workload.scorers if several else workload.scorers["score"]
        winner = outcome.best_estimator
        if winner is not None and workload.tunes_threshold:
            winner = with_threshold(winner, _tables.best_events(ledger)[best].threshold)
        optional = {
            "best_estimator_": winner,
            "refit_time_": outcome.refit_seconds,
            "ensemble_": self._keep_ensemble(outcome, winner) if workload.ensemble else None,
        }
        for name, value in optional.items():
            self.__dict__.pop(name, None)  # an earlier fit's
            if value is not None:
                setattr(self, name, value)

        self._metric, self._is_open = metric, outcome.is_open
        self._score_noise = _diagnosis.score_noise(
            np.array([table[f"split{k}_test_{metric}"][best] for k in range(self.n_splits_)]),
            _scorers.metric_name(self.scoring, metric, workload.task),
            workload.n_validation_rows,
        )
        curve = self.history_["score"][self.history_["candidate"] == best]
        self._still_improving = ledger.statuses[best] == "paused" and _diagnosis.still_improving(
            curve, self._score_noise
        )

    def _keep_ensemble(self, outcome: Outcome, winner: Any) -> Any:
        names, ensemble = outcome.ledger.names, outcome.ensemble
        self.cv_results_["weight"] = weights = np.zeros(len(names))
        if ensemble is None:
            weights[self.best_index_], self._ensemble_score = 1.0, self.best_score_
            return winner
        blend, self._ensemble_score = ensemble.blend, ensemble.blend.score
        weights[list(blend.weights)] = shares = list(blend.weights.values())
        models = {names[index]: model for index, model in ensemble.models.items()}
        return with_threshold(vote(models, shares), blend.threshold)
