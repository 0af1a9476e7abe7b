"""The attributes that a fit leaves on its selector."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rising_select.delivery._base import Delivered
from rising_select.estimators._plan import Plan
from rising_select.estimators._run import Outcome
from rising_select.estimators.inputs import _scorers
from rising_select.estimators.results import _tables
from rising_select.estimators.results._rebuilding import Recipes
from rising_select.validation._rising import is_rising
from rising_select.validation._rows import in_sorted_order


class ResultsMixin:
    scoring: Any
    refit: Any
    error_score: float | str

    def _results_table(self, outcome: Outcome, metric: str) -> dict[str, Any]:
        n_named = len(outcome.ledger.names)  # Ctrl-C may fall between the two
        entries = [each.entry for each in outcome.roster.entrants[:n_named]]
        table = _tables.candidate_table(
            outcome,
            params=[entry.params for entry in entries],
            steering=metric,
            error_score=np.nan if self.error_score == "raise" else float(self.error_score),
        )
        return table | _tables.param_columns([entry.tuned for entry in entries])

    def _choose(self, plan: Plan, outcome: Outcome) -> int:
        """Ask a callable `refit`."""
        table = self._results_table(outcome, plan.workload.metric)
        names, scored = table["name"].copy(), outcome.ledger.contending()
        index = self.refit(table)
        if not isinstance(index, Integral) or isinstance(index, bool):
            raise TypeError(f"refit must return the index of a candidate, got {index!r}.")
        if not 0 <= int(index) < len(names):
            raise IndexError(f"refit returned {index}, but there are {len(names)} candidates.")
        if not scored[int(index)]:
            raise ValueError(
                f"refit chose {names[index]!r}, which has no score or is closed. Leave out the "
                "rows of cv_results_ whose noise or score is NaN, for example with within_noise."
            )
        return int(index)

    def _keep_results(self, outcome: Outcome, best: int, plan: Plan) -> None:
        ledger, workload, entry = outcome.ledger, plan.workload, outcome.roster.entrants[best].entry
        self._metric = metric = workload.metric
        self.history_ = _tables.history_table(outcome)
        self.cv_results_ = table = self._results_table(outcome, metric)
        self._recipes = Recipes.of(plan, outcome.roster)
        self.best_index_, self.best_name_, self.best_params_ = best, entry.name, entry.params
        self.best_size_ = table["best_size"][best]
        self.best_score_ = float(table[f"mean_test_{metric}"][best])
        self.n_units_, self.stop_reason_ = len(ledger.history), outcome.stop_reason
        self.n_splits_ = max(len(workload.splits), 1)
        several = _scorers.is_multimetric(self.scoring)
        self.scorer_: Any = workload.scorers if several else workload.scorers["score"]
        self._is_open, self._is_fully_refitted = outcome.roster.has_more(), False
        for name in ("best_estimator_", "refit_time_", "ensemble_", "_sorted"):
            self.__dict__.pop(name, None)  # an earlier fit's
        if outcome.delivered is not None:
            self._keep_models(
                outcome.delivered, is_classifier=workload.validation.classes is not None
            )

        model = entry.estimator if outcome.delivered is None else outcome.delivered.winner.estimator
        self._metric_name = _scorers.metric_name(workload, self.scoring, model)
        self._score_noise = noise.own if (noise := outcome.noise) and noise.own >= 0 else None
        curve = [event.score for event in ledger.curves[best]]
        may_go_on = ledger.statuses[best] == "paused" and not self._is_fully_refitted
        self._still_improving = may_go_on and is_rising(curve, self._score_noise)

    def _keep_models(self, delivered: Delivered, *, is_classifier: bool) -> None:
        winner, mean, table = delivered.winner, delivered.mean, self.cv_results_
        self.best_estimator_ = predictor = delivered.best_estimator
        if winner.refit_seconds is not None:
            self.refit_time_ = winner.refit_seconds
        if winner.size is not None:
            self.best_size_ = winner.size
            self._is_fully_refitted = winner.unit == table["max_units"][winner.candidate]
        if mean is not None:
            self.ensemble_ = predictor = mean.estimator
            self._ensemble_score, table["weight"] = mean.score, np.zeros(len(table["name"]))
            table["weight"][list(mean.weights)] = list(mean.weights.values())
        if is_classifier and (view := in_sorted_order(predictor)) is not predictor:
            self._sorted = view

    def _index_of(self, candidate: Any) -> int:
        """Of a candidate that can be trained again."""
        check_is_fitted(self)
        names = self.cv_results_["name"].tolist()
        is_index = isinstance(candidate, Integral) and 0 <= int(candidate) < len(names)
        if not is_index and not (isinstance(candidate, str) and candidate in names):
            raise ValueError(
                f"There is no candidate {candidate!r}. Give an index below {len(names)}, or a name "
                f"from cv_results_['name'], such as {self.best_name_!r}."
            )
        # A closed candidate may share its name with a later one.
        index = int(candidate) if is_index else len(names) - 1 - names[::-1].index(candidate)
        if not self.cv_results_["best_unit"][index]:
            status = self.cv_results_["status"][index]
            raise ValueError(f"Candidate {names[index]!r} has no scored unit: it is {status}.")
        if self._recipes.parts[index] is None:
            raise ValueError(
                f"Candidate {names[index]!r} cannot be trained again as it was raced: it is "
                "closed, or an older release stored it otherwise. Fit the selector again."
            )
        return index
