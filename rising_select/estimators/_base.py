"""What the selector and the search share: options, the course of `fit`, and results."""

import os
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

from rising_select._utils._checks import check_choice, check_options, draw_seed
from rising_select._utils._pickling import References
from rising_select._utils._rows import count_rows
from rising_select._utils._warnings import warn
from rising_select.callbacks._monitor import Monitor
from rising_select.callbacks._sklearn import SklearnCallbackSupport
from rising_select.estimators._delegation import WinnerMixin
from rising_select.estimators.inputs import _routing, _scorers, _task
from rising_select.estimators.inputs._candidates import Named, seeded_clone
from rising_select.estimators.inputs._data import Data, check_data, describe_columns
from rising_select.estimators.inputs._splits import make_splits
from rising_select.estimators.results import _diagnosis, _report, _tables
from rising_select.execution._fit import Outcome, Settings, run_race
from rising_select.execution.checkpoint._store import recall
from rising_select.execution.parallel._choice import count_jobs
from rising_select.schedulers._base import Scheduler
from rising_select.schedulers._registry import resolve_scheduler
from rising_select.training._candidate import Candidate
from rising_select.training._workload import Workload

UNITS_PER_CANDIDATE = 10
_OPTIONS = (
    *("budget", "max_units", "batch_size", "n_slices", "time_budget"),
    *("error_score", "n_jobs", "checkpoint"),
)


@dataclass(frozen=True)
class Entries:
    """The candidates of one fit, and the settings by which `cv_results_` describes them."""

    named: Named
    params: list[dict[str, Any]]
    columns: dict[str, Any] = field(default_factory=dict)


class BaseRisingSelector(SklearnCallbackSupport, MetaEstimatorMixin, WinnerMixin, ABC):
    """Races the candidates that a subclass enters."""

    budget: int | None
    time_budget: float | None
    max_units: int | None
    batch_size: int | None
    n_slices: int
    scheduler: str | Scheduler
    task: str
    scoring: Any
    cv: Any
    refit: bool | str
    error_score: float | str
    n_jobs: int | None
    checkpoint: str | os.PathLike[str] | None
    callbacks: Any
    random_state: Any
    verbose: int

    @abstractmethod
    def _enter(self, data: Data, seed: int, stored_count: int | None) -> Entries:
        """The candidates. `stored_count` is how many a checkpoint holds."""

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        **params: Any,
    ) -> Self:
        """Race the candidates and keep the winner.

        Parameters
        ----------
        X : array, table, sparse matrix or list, of n_samples rows
            Whatever the candidates take.
        y : array of shape (n_samples,) or (n_samples, n_outputs), optional
            The target; None for unsupervised candidates.
        X_val, y_val, sample_weight_val : optional
            Validation data to use in place of `cv`. It is never trained on.
        **params
            `sample_weight` reaches the candidates and the scorer, `groups` the splitter, and
            the rest the candidates. With metadata routing on, each goes where it is requested.
        """
        started = time.monotonic()
        options = check_options(**{name: getattr(self, name) for name in _OPTIONS})
        check_choice("task", self.task, _task.DECLARED)
        monitor = Monitor(self.callbacks, verbose=self.verbose, estimator=self)
        data = check_data(X, y, X_val, y_val, sample_weight_val, params)
        stored = None if self.checkpoint is None else recall(Path(self.checkpoint))
        seed = draw_seed(self.random_state)
        if stored and not isinstance(self.random_state, Integral):
            seed = stored.seed  # None and generators draw another one each time
        entries = self._enter(data, seed, stored.n_candidates if stored else None)
        if stored:  # A time budget shapes the units, and a resumed race must keep its own.
            options["time_budget"] = stored.time_budget
        workload, candidates = self._plan(entries.named, data, seed, options)

        outcome = run_race(
            workload, candidates, self._settings(workload, candidates, started), monitor
        )

        if (winner := outcome.ledger.race.best_arm) is not None:
            self._keep_results(outcome, winner, entries, workload, candidates)
        if outcome.stop_reason == "interrupted":
            raise KeyboardInterrupt
        if winner is None:
            raise _diagnosis.explain_no_winner(outcome)
        _diagnosis.warn_of_losses(outcome)
        if self._still_improving and outcome.stop_reason in ("budget", "time_budget"):
            warn(
                f"The winner {self.best_name_!r} was still improving when the "
                f"{outcome.stop_reason} ran out. A larger one should give a better model.",
                ConvergenceWarning,
            )
        return self

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Score `best_estimator_` by the metric that steered the race."""
        winner = self._winner()
        name = self._metric if isinstance(self.scorer_, dict) else "score"
        scorer = self.scorer_[name] if isinstance(self.scorer_, dict) else self.scorer_
        params = _routing.route_score(self, name, params)
        if scorer is None and "sample_weight" in params:
            scorer = _scorers.weighted_stand_in(winner)
        data = (X,) if y is None else (X, y)
        score = winner.score(*data, **params) if scorer is None else scorer(winner, *data, **params)
        return score[self._metric] if isinstance(score, dict) else score

    def summary(self) -> str:
        """The leaderboard as text, with how sure the lead is and whether more budget would help."""
        check_is_fitted(self)
        return _report.summary_text(self)

    def get_metadata_routing(self) -> MetadataRouter:
        """How metadata reaches the candidates, the scorers and the splitter."""
        return _routing.build_router(self, self._entrants(), _scorers.resolve_scorers(self.scoring))

    def _repr_html_inner(self) -> str:
        if not hasattr(self, "cv_results_"):
            return super()._repr_html_inner()
        return _report.leaderboard_html(self)

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        if not hasattr(self, "cv_results_") or not hasattr(self, "_repr_html_"):
            return super()._repr_mimebundle_(**kwargs)
        return {"text/plain": repr(self), "text/html": _report.leaderboard_html(self)}

    def _declared_task(self) -> str | None:
        return _task.declared_task(self.task)

    def _plan(
        self, named: Named, data: Data, seed: int, options: dict[str, Any]
    ) -> tuple[Workload, list[Candidate]]:
        task = _task.check_task(self, named, has_labels=data.y is not None)
        scorers = _scorers.resolve_scorers(self.scoring)
        metric = _scorers.steering_metric(self.scoring, self.refit)
        if self.scoring is None:
            _scorers.check_own_scores(named)
        routed = self._route(named, scorers, data)
        if data.X_val is None:
            splits = make_splits(self.cv, data, task=task, seed=seed, split_params=routed.split)
        elif self.cv is None:
            splits = []
        else:
            raise ValueError("Give cv or X_val, not both: each says where to validate.")
        estimators = [seeded_clone(estimator, seed) for _, estimator in named]
        arrays = [value for value in data.params.values() if count_rows(value)]
        workload = Workload(
            X=data.X,
            y=data.y,
            splits=splits,
            X_val=data.X_val,
            y_val=data.y_val,
            task=task,
            scorers=scorers,
            score_params=routed.score,
            metric=metric,
            max_units=options["max_units"],
            batch_size=options["batch_size"],
            n_slices=options["n_slices"],
            time_budget=options["time_budget"],
            seed=seed,
            raise_errors=self.error_score == "raise",
            references=References([*estimators, scorers], arrays),
        )
        return workload, [
            Candidate.plan(workload, index, name, estimators[index], routed.fit[index])
            for index, (name, _) in enumerate(named)
        ]

    def _route(self, named: Named, scorers: _scorers.Scorers, data: Data) -> _routing.Routed:
        return _routing.route_fit(self, named, scorers, data)

    def _settings(
        self, workload: Workload, candidates: list[Candidate], started: float
    ) -> Settings:
        max_units = [candidate.max_units for candidate in candidates]
        budget = None if self.budget is None else int(self.budget)
        if budget is None and self.time_budget is None:
            # The winner's units run one after another, and others' run beside each of them.
            abreast = min(count_jobs(self.n_jobs), len(max_units))
            budget = UNITS_PER_CANDIDATE * len(max_units) + abreast * max(max_units)
        n_folds = len(workload.splits)
        return Settings(
            budget=budget,
            started=started,
            time_budget=None if self.time_budget is None else float(self.time_budget),
            scheduler=resolve_scheduler(self.scheduler),
            deliver="refit" if self.refit and n_folds else "nothing" if n_folds > 1 else "snapshot",
            n_jobs=self.n_jobs,
            checkpoint=None if self.checkpoint is None else Path(self.checkpoint),
        )

    def _keep_results(
        self,
        outcome: Outcome,
        best: int,
        entries: Entries,
        workload: Workload,
        candidates: list[Candidate],
    ) -> None:
        ledger, metric = outcome.ledger, workload.metric
        self.history_ = _tables.history_table(outcome)
        self.cv_results_ = table = _tables.candidate_table(
            outcome,
            params=entries.params,
            max_units=[candidate.max_units for candidate in candidates],
            steering=metric,
            error_score=np.nan if self.error_score == "raise" else float(self.error_score),
        )
        table |= entries.columns
        self.best_index_, self.best_name_ = best, ledger.names[best]
        self.best_params_ = entries.params[best]
        self.best_score_ = float(table[f"mean_test_{metric}"][best])
        self.n_units_, self.stop_reason_ = len(ledger.history), outcome.stop_reason
        self.n_splits_ = max(len(workload.splits), 1)
        several = _scorers.is_multimetric(self.scoring)
        self.scorer_: Any = workload.scorers if several else workload.scorers["score"]
        optional = {"best_estimator_": outcome.best_estimator, "refit_time_": outcome.refit_seconds}
        for name, value in optional.items():
            self.__dict__.pop(name, None)  # an earlier fit's
            if value is not None:
                setattr(self, name, value)

        self._columns = describe_columns(workload.X)
        self._metric = metric
        self._score_noise = _diagnosis.score_noise(
            np.array([table[f"split{k}_test_{metric}"][best] for k in range(self.n_splits_)]),
            _scorers.metric_name(self.scoring, metric, _task.task_of_candidates(entries.named)),
            len(workload.splits[0][1]) if workload.splits else count_rows(workload.X_val),
        )
        curve = self.history_["score"][self.history_["candidate"] == best]
        self._still_improving = ledger.statuses[best] == "paused" and _diagnosis.still_improving(
            curve, self._score_noise
        )
