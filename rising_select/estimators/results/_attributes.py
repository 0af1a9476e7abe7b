"""The attributes that a fit leaves on its selector."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rising_select.estimators._plan import Planner
from rising_select.estimators.inputs import _scorers
from rising_select.estimators.inputs._lineup import Entry
from rising_select.estimators.results import _diagnosis, _tables
from rising_select.estimators.results._voting import vote
from rising_select.execution._fit import Outcome
from rising_select.training._threshold import with_threshold


class ResultsMixin:
    scoring: Any
    refit: Any
    #: A default, for pickles of 0.1.0.
    _is_fully_refitted = False
    error_score: float | str

    def _results_table(self, outcome: Outcome, entries: list[Entry], metric: str) -> dict[str, Any]:
        entries = entries[: len(outcome.ledger.names)]  # Ctrl-C may fall between the two
        table = _tables.candidate_table(
            outcome,
            params=[entry.params for entry in entries],
            steering=metric,
            error_score=np.nan if self.error_score == "raise" else float(self.error_score),
        )
        return table | _tables.param_columns([entry.tuned for entry in entries])

    def _choose(self, planner: Planner, outcome: Outcome) -> int:
        """Ask a callable `refit`."""
        table = self._results_table(outcome, planner.entries, planner.plan.workload.metric)
        names, scored = table["name"].copy(), table["best_unit"] > 0
        index = self.refit(table)
        if not isinstance(index, Integral) or isinstance(index, bool):
            raise TypeError(f"refit must return the index of a candidate, got {index!r}.")
        if not 0 <= int(index) < len(names):
            raise IndexError(f"refit returned {index}, but there are {len(names)} candidates.")
        if not scored[index]:
            raise ValueError(
                f"refit chose {names[index]!r}, which has no score. Leave out the rows of "
                "cv_results_ that hold NaN, for example with within_noise or numpy.nanargmin."
            )
        return int(index)

    def _keep_results(self, outcome: Outcome, best: int, planner: Planner) -> None:
        entries, workload = planner.entries, planner.plan.workload
        ledger, metric = outcome.ledger, workload.metric
        self.history_ = _tables.history_table(outcome)
        self.cv_results_ = table = self._results_table(outcome, entries, metric)
        self._recipes = planner.recipes()
        self.best_index_, self.best_name_ = best, ledger.names[best]
        self.best_params_ = entries[best].params
        self.best_size_ = outcome.refit_size or table["best_size"][best]
        self.best_score_ = float(table[f"mean_test_{metric}"][best])
        self.n_units_, self.stop_reason_ = len(ledger.history), outcome.stop_reason
        self.n_splits_ = max(len(workload.splits), 1)
        several = _scorers.is_multimetric(self.scoring)
        self.scorer_: Any = workload.scorers if several else workload.scorers["score"]
        winner = outcome.best_estimator
        if winner is not None and workload.tunes_threshold:
            winner = with_threshold(winner, ledger.best_events()[best].threshold)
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
        self._metric_name = _scorers.metric_name(workload, self.scoring, entries[best].estimator)
        self._score_noise = noise.own if (noise := outcome.noise) and noise.own >= 0 else None
        curve = self.history_["score"][self.history_["candidate"] == best]
        self._is_fully_refitted = outcome.is_fully_refitted
        may_go_on = ledger.statuses[best] == "paused" and not outcome.is_fully_refitted
        self._still_improving = may_go_on and _diagnosis.still_improving(curve, self._score_noise)

    def _index_of(self, candidate: Any) -> int:
        """Of a candidate that can be trained again."""
        check_is_fitted(self)
        if not hasattr(self, "_recipes"):
            raise ValueError(
                "This selector was fitted by rising-select 0.1.0, which kept no candidates. Fit "
                "it again."
            )
        names = self.cv_results_["name"].tolist()
        is_index = isinstance(candidate, Integral) and 0 <= int(candidate) < len(names)
        if not is_index and not (isinstance(candidate, str) and candidate in names):
            raise ValueError(
                f"There is no candidate {candidate!r}. Give an index below {len(names)}, or a name "
                f"from cv_results_['name'], such as {self.best_name_!r}."
            )
        index = int(candidate) if is_index else names.index(candidate)
        if not self.cv_results_["best_unit"][index]:
            status = self.cv_results_["status"][index]
            raise ValueError(f"Candidate {names[index]!r} has no scored unit: it is {status}.")
        return index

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
