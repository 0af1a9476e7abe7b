"""What the selector and the search share.

A served selector must load none of the race, so each method that needs it imports it.
"""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, is_regressor
from sklearn.utils.metadata_routing import MetadataRouter

from rising_select._upgrade import Upgradable
from rising_select._utils._warnings import filters_kept
from rising_select.callbacks._sklearn import SklearnCallbackSupport
from rising_select.estimators._delegation import WinnerMixin, if_offered, own_outputs
from rising_select.estimators.inputs import _scorers, _task
from rising_select.estimators.inputs._data import Data
from rising_select.estimators.results._layout import Report

if TYPE_CHECKING:
    from rising_select.estimators.inputs._lineup import Lineup
    from rising_select.execution.checkpoint._description import Header
    from rising_select.schedulers._base import Scheduler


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
    max_latency: float | None = None
    return_train_score: bool = False


class BaseRisingSelector(
    Upgradable, SklearnCallbackSupport, MetaEstimatorMixin, _Options, WinnerMixin, ABC
):
    """Races the candidates that a subclass enters."""

    #: How the portfolio read its table and its labels.
    _table: Any = None
    _target: Any = None
    #: For `summary()`: what became of the rows and the labels, and how they were split.
    _data_notes: Sequence[str] = ()
    #: The class that a metric took as positive.
    _positive_label: Any = None
    _intervals: Any = None
    _why_no_intervals = "an older release fitted this selector. Fit it again"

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
        start_from: Any = None,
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
        start_from : fitted selector or search, optional
            Its winner and its ensemble's members train first, as far as they did there, and the
            sampler learns from its scores. Only settings carry over, so the rows, columns and
            classes may be others.
        **params
            `sample_weight` reaches the candidates and the scorer, `groups` the splitter, and
            the rest the candidates. With metadata routing on, each goes where it is requested.
            Rankers take their queries as `group`, `qid` or `group_id`, and with `X_val` as
            `group_val`, `qid_val` or `group_id_val` too.
        """
        from rising_select.estimators._fitting import fit

        with filters_kept():
            fit(self, X, y, params, (X_val, y_val, sample_weight_val), start_from)
        return self

    @if_offered("predict_interval")
    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """For each row, a range that should hold its label. It is wider where errors were larger.

        Parameters
        ----------
        X
            As `predict` takes it.
        coverage : float, default=0.9
            The share of labels that should fall inside, among rows like those of `fit`.

        Returns
        -------
        array of shape (n_samples, 2)
            The low and the high end.
        """
        predicted = self.predict(X)
        if self._intervals is None:
            raise ValueError(f"There are no intervals, since {self._why_no_intervals}.")
        with own_outputs(is_portfolio=True):
            return self._intervals.around(X, np.ravel(predicted).astype(float), coverage)

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Score the selector's predictions by the metric that steered the race."""
        from rising_select.estimators.results._again import score

        return score(self, X, y, params)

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
        from rising_select.estimators.results._again import fit_candidate

        return fit_candidate(self, candidate, X, y, params)

    def _takes_raw_rows(self) -> bool:
        """Whether `_enter` reads the rows, and checks their labels."""
        return False

    def _read_again(self, data: Data, model: Any) -> Data:
        """Other rows, as the portfolio read those of `fit`."""
        raise NotImplementedError

    def _report(self) -> Report | None:
        from rising_select.estimators.results._report import report

        return report(self) if hasattr(self, "cv_results_") else None

    def get_metadata_routing(self) -> MetadataRouter:
        """How metadata reaches the candidates, the scorers and the splitter."""
        from rising_select.estimators.inputs import _routing

        entrants = self._entrants() or [_routing.weight_requester()]
        return _routing.build_router(self, entrants, _scorers.resolve_scorers(self.scoring))

    def _offers(self, method: str) -> bool:
        if method == "predict_interval":
            return is_regressor(self)
        is_blend = hasattr(self, "ensemble_")
        if not hasattr(self, "history_") and not isinstance(self.ensemble, str):
            is_blend = self.ensemble
        return super()._offers(method) and (not is_blend or method in ("predict", "predict_proba"))

    def _declared_task(self) -> str | None:
        return _task.declared_task(self.task)
