"""What the selector and the search share: options, the course of `fit`, and results."""

import math
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metadata_routing import MetadataRouter

from rising_select._upgrade import Upgradable
from rising_select._utils._checks import check_choice, check_options, draw_seed
from rising_select._utils._inspect import task_of
from rising_select._utils._warnings import filters_kept, warn
from rising_select.callbacks._monitor import Monitor
from rising_select.callbacks._sklearn import SklearnCallbackSupport
from rising_select.estimators._delegation import WinnerMixin, own_outputs
from rising_select.estimators._describing import Describer
from rising_select.estimators._plan import Plan
from rising_select.estimators._run import Fit
from rising_select.estimators._splitting import ties_of
from rising_select.estimators.inputs import _queries, _routing, _scorers, _task
from rising_select.estimators.inputs._data import Data, check_data
from rising_select.estimators.inputs._lineup import Lineup
from rising_select.estimators.results import _diagnosis, _report
from rising_select.estimators.results._attributes import ResultsMixin
from rising_select.estimators.results._layout import Report
from rising_select.execution.checkpoint._checkpoint import Checkpoint
from rising_select.execution.checkpoint._description import Header
from rising_select.execution.checkpoint._folder import FolderCheckpoint
from rising_select.execution.checkpoint._warm_start import WarmCheckpoint, WarmState
from rising_select.learners._registry import global_state_kept
from rising_select.schedulers._base import Scheduler
from rising_select.validation._ndcg import NAMES as QUERY_ARGUMENTS
from rising_select.validation._scorer import score_model
from rising_select.validation._threshold import with_threshold

_OPTIONS = (
    *("budget", "max_units", "batch_size", "n_slices", "time_budget"),
    *("error_score", "n_jobs", "checkpoint", "warm_start", "ensemble"),
)


@dataclass(repr=False, eq=False)
class _Options:
    """The arguments of both classes. `RisingModelSelector` describes them."""

    _: KW_ONLY
    budget: int | None = None
    time_budget: float | None = None
    max_units: int | None = None
    batch_size: int | None = None
    n_slices: int = 50
    scheduler: str | Scheduler = "auto"
    task: str = "auto"
    scoring: Any = None
    cv: Any = None
    refit: bool | str | Callable[[dict[str, Any]], int] = True
    error_score: float | str = np.nan
    n_jobs: int | None = None
    checkpoint: str | os.PathLike[str] | None = None
    callbacks: Any = None
    random_state: Any = None
    verbose: int = 0
    warm_start: bool = False
    ensemble: bool | str = "auto"
    tune_threshold: bool | str = "auto"


class BaseRisingSelector(
    Upgradable, SklearnCallbackSupport, MetaEstimatorMixin, _Options, ResultsMixin, WinnerMixin, ABC
):
    """Races the candidates that a subclass enters."""

    #: How the portfolio read its table and its labels.
    _table: Any = None
    _target: Any = None
    #: For `summary()`: what became of the rows and the labels, and how they were split.
    _data_notes: Sequence[str] = ()
    #: The class that a metric took as positive.
    _positive_label: Any = None

    @abstractmethod
    def _enter(self, data: Data, seed: int, stored: Header | None) -> tuple[Lineup, Data]:
        """The candidates and their data. `stored` is of the race that this fit resumes, if any."""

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
            Rankers take their queries as `group`, `qid` or `group_id`, and with `X_val` as
            `group_val`, `qid_val` or `group_id_val` too.
        """
        with filters_kept():
            return self._fit(X, y, X_val, y_val, sample_weight_val, params)

    def _fit(
        self, X: Any, y: Any, X_val: Any, y_val: Any, sample_weight_val: Any, params: dict[str, Any]
    ) -> Self:
        started = time.monotonic()
        options = check_options(**{name: getattr(self, name) for name in _OPTIONS})
        check_choice("task", self.task, _task.DECLARED)
        monitor = Monitor(self.callbacks, verbose=self.verbose, estimator=self)
        checkpoint = self._checkpoint()
        stored, seed = checkpoint.read_header(), draw_seed(self.random_state)
        queries, params = _queries.take_queries(self._entrants(), X, X_val, params)
        if queries:
            sample_weight_val = _queries.by_row(sample_weight_val, queries.scored)
        is_raw = self._takes_raw_rows()
        given = check_data(X, y, params, X_val, y_val, sample_weight_val, is_raw=is_raw)
        given = replace(given, queries=queries)
        if stored:
            # A time budget shapes the units, and a resumed race must keep its own.
            options["time_budget"] = stored["time_budget"]
            if not isinstance(self.random_state, Integral):
                seed = stored["seed"]  # None and generators draw another one each time
        lineup, data = self._enter(given, seed, stored)
        plan = Plan(self, lineup, data, seed, options, started)
        choose = partial(self._choose, plan) if callable(self.refit) else None
        try:
            with own_outputs(lineup.reads_alike):
                outcome = Fit(Describer(self, plan, given), checkpoint, monitor, choose).run()
        finally:
            self._stopped: WarmState | None = (
                checkpoint.state if isinstance(checkpoint, WarmCheckpoint) else None
            )

        if (winner := outcome.winner) is not None:
            self._keep_results(outcome, winner, plan)
            self._columns, origin = data.columns, lineup.origin
            self._table, self._target = (origin.table, origin.target) if origin else (None, None)
            notes = [plan.splitting.described(data.n_rows), *data.notes]
            self._data_notes = [*notes, *filter(None, [self._target and self._target.note])]
            self._is_portfolio = lineup.reads_alike
            self._positive_label = plan.positive_label
        if outcome.stop_reason == "interrupted":
            raise KeyboardInterrupt
        if winner is None:
            raise _diagnosis.explain_no_winner(outcome)
        if outcome.refusal is not None:
            raise outcome.refusal
        _diagnosis.warn_of_losses(outcome)
        if self._still_improving and outcome.stop_reason in ("budget", "time_budget"):
            warn(
                f"The winner {self.best_name_!r} was still improving when the "
                f"{outcome.stop_reason} ran out. A larger one should give a better model.",
                ConvergenceWarning,
            )
        return self

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Score the selector's predictions by the metric that steered the race."""
        winner = self._predictor()
        if self._is_portfolio and y is not None:
            data = self._read_again(check_data(X, y, params, is_raw=True), winner)
            data = data.as_read() if _scorers.sees_only_predictions(self.scoring) else data
            X, y, params = data.X, data.y, data.params
        name = self._metric if isinstance(self.scorer_, dict) else "score"
        scorer = self.scorer_[name] if isinstance(self.scorer_, dict) else self.scorer_
        if params and any(map(_queries.is_ranker, self._entrants())):
            params = _queries.for_scorer(scorer, X, params)
        else:
            params = _routing.route_score(self, name, params)
        is_column = getattr(y, "shape", ())[1:] == (1,)
        if scorer is None and (
            "sample_weight" in params or is_column or _routing.routing_enabled()
        ):
            scorer = _scorers.weighted_stand_in(winner)
        with own_outputs(self._is_portfolio):
            score = score_model(scorer, winner, X, y, params)
        return score[self._metric] if isinstance(score, dict) else score

    def fit_candidate(self, candidate: str | int, X: Any, y: Any = None, **params: Any) -> Any:
        """Train any scored candidate afresh, as far as its best unit, and return that model.

        The selector stays as it is.

        Parameters
        ----------
        candidate : str or int
            Its name, or its index in `cv_results_`.
        X, y, **params
            The rows to train on and their fit parameters, as `fit` takes them.
        """
        index = self._index_of(candidate)
        results, estimator = self.cv_results_, self._recipes.estimator(index)
        # A regressor that raced beside rankers is spared their queries.
        beside = [] if params.keys().isdisjoint(QUERY_ARGUMENTS) else self._entrants()
        queries, params = _queries.take_queries([estimator, *beside], X, None, params)
        data = check_data(X, y, params, is_raw=self._is_portfolio)
        if self._is_portfolio:
            data = self._read_again(data, estimator).as_read()
        routed = _routing.route_fit(self, [(results["name"][index], estimator)], {}, data)
        routed = queries.added_to(routed, [estimator], {}) if queries else routed
        fit_params = routed.fit[0]
        if self._table is not None:
            ties = ties_of(data, task_of(estimator), routed.split.get("groups"))
            fit_params = fit_params | ties.fit_params(estimator)
        with filters_kept(), own_outputs(self._is_portfolio), global_state_kept([estimator]):
            trainer = self._recipes.trainer(estimator, data.X, data.y, fit_params)
            model = trainer.refit(results["best_unit"][index])
        threshold = results["threshold"][index] if "threshold" in results else math.nan
        return with_threshold(model, None if math.isnan(threshold) else float(threshold))

    def _takes_raw_rows(self) -> bool:
        """Whether `_enter` reads the rows, and checks their labels."""
        return False

    def _read_again(self, data: Data, model: Any) -> Data:
        """Other rows, as the portfolio read those of `fit`."""
        raise NotImplementedError

    def _report(self) -> Report | None:
        return _report.report(self) if hasattr(self, "cv_results_") else None

    def get_metadata_routing(self) -> MetadataRouter:
        """How metadata reaches the candidates, the scorers and the splitter."""
        entrants = self._entrants() or [_routing.weight_requester()]
        return _routing.build_router(self, entrants, _scorers.resolve_scorers(self.scoring))

    def _offers(self, method: str) -> bool:
        is_blend = hasattr(self, "ensemble_")
        if not hasattr(self, "history_") and not isinstance(self.ensemble, str):
            is_blend = self.ensemble
        return super()._offers(method) and (not is_blend or method in ("predict", "predict_proba"))

    def _declared_task(self) -> str | None:
        return _task.declared_task(self.task)

    def _checkpoint(self) -> Checkpoint:
        checkpoint = Checkpoint()
        if self.checkpoint is not None:
            checkpoint = FolderCheckpoint(Path(self.checkpoint))
        elif self.warm_start:
            checkpoint = WarmCheckpoint(getattr(self, "_stopped", None))
        if self.warm_start and hasattr(self, "history_") and checkpoint.read_header() is None:
            warn(
                "The earlier race was not kept where this fit looks for it, so this one starts "
                "afresh. Set warm_start=True, and any checkpoint, before the first fit."
            )
        return checkpoint
