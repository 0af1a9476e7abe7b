"""A race among given estimators, or among the built-in portfolio."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any

from sklearn.utils import ClassifierTags, Tags

from rising_select._utils._inspect import task_of
from rising_select.estimators._base import BaseRisingSelector
from rising_select.estimators._space import Origin, PortfolioSpace
from rising_select.estimators.inputs._candidates import NamedCandidatesMixin
from rising_select.estimators.inputs._data import Data
from rising_select.estimators.inputs._scorers import (
    resolve_scorers,
    sees_only_predictions,
    steering_metric,
    task_of_scoring,
)
from rising_select.estimators.inputs._task import declared_task

if TYPE_CHECKING:
    from rising_select.estimators.inputs._lineup import Lineup
    from rising_select.execution.checkpoint._description import Header


@dataclass(repr=False, eq=False)
class RisingModelSelector(NamedCandidatesMixin, BaseRisingSelector):
    """Choose among estimators by training each only as far as it earns.

    A unit of training is an epoch, a batch, a slice of an ensemble or a larger sample. After
    each one the candidate is scored, and the scheduler decides who trains next.

    Parameters
    ----------
    estimators : list, list of (name, estimator) pairs, or dict, optional
        The candidates. One that is a `SearchSpace` is tuned during the race. None races a
        built-in portfolio, which takes a raw table.
    budget : int, optional
        Units in all. Without either budget: 10 per candidate and up to 300 per space, plus the
        longest full training for each of `n_jobs`.
    time_budget : float, optional
        Wall-clock seconds for this call of `fit`, refit included.
    max_units : int, optional
        A cap on each candidate's units. None allows its full training.
    batch_size : int, optional
        Rows per unit for `partial_fit` learners. None is one epoch.
    n_slices : int, default=50
        The most units that make up an ensemble or a growing sample.
    scheduler : str or scheduler, default="auto"
        A name, or an object from `rising_select.schedulers`.
    task : {"auto", "classification", "regression"}, default="auto"
        Sets the portfolio and the tags. "auto" goes by `scoring`, and else by `y`. Give either
        under an outer `cross_val_score`, whose folds are otherwise not stratified.
    scoring : str, callable, list or dict, optional
        As in `GridSearchCV`. None is each candidate's own `score`.
    cv : float, int, splitter or iterable, optional
        None holds out 20%, stratified for classes, and a float another share. These keep
        `groups` and copies of a row on one side, and take the latest rows of a table in date
        order. With None, the portfolio takes up to ten folds of a small table, and under a
        `time_budget` close leaders among your own candidates meet on further folds.
    refit : bool, str or callable, default=True
        Whether the winner ends trained on all of `X`. With several metrics, the name of the
        one that steers. A callable is given `cv_results_` and returns the winner's index; the
        first metric then steers.
    error_score : float or "raise", default=nan
        The score shown for a candidate that fails before it has one.
    n_jobs : int, optional
        Worker processes, by joblib's conventions.
    checkpoint : path, optional
        A folder from which a later `fit` continues this race.
    callbacks : list, optional
        Objects from `rising_select.callbacks`.
    random_state : int or numpy generator, optional
        Seeds the splits, and every `random_state=None` in the candidates.
    verbose : int, default=0
        1 shows progress.
    warm_start : bool, default=False
        Whether another `fit` on the same data goes on from where the race stopped. `budget`
        counts the earlier units too, and `time_budget` is for each call.
    ensemble : bool or "auto", default="auto"
        Whether to predict with a blend of the best models, built within `time_budget`. "auto"
        does so for the built-in portfolio, and not for your own candidates.
    tune_threshold : bool or "auto", default="auto"
        For two classes and a metric on labels: whether candidates are compared, and then predict,
        at their best threshold. "auto" does so for the built-in portfolio, unless the metric is
        accuracy, precision or recall.
    max_latency : float, optional
        The most seconds that `predict` may take for one row, as measured during the fit. The
        winner or ensemble is the best that keeps to it. If none does, it is the quickest, and
        `fit` warns.
    return_train_score : bool, default=False
        Whether `cv_results_` also has each candidate's scores on its folds' training rows, at
        its best unit. They take time, and steer nothing.
    column_kinds : dict, optional
        How the built-in portfolio is to read some columns, such as `{"zip": "category"}`. The
        kinds are "number", "date", "duration", "category", "text" and "drop", and for ambiguous
        text "number with decimal comma" and "date with day first" (or month, or year).
    monotonic_cst : dict, optional
        For the built-in portfolio, such as `{"income": 1, "debt": -1}`: the prediction, or the
        chance of the second class, never falls (1) or never rises (-1) as that column grows.

    Attributes
    ----------
    best_estimator_ : estimator
        The winner, as a fitted object of its own class. There is none with
        `refit=False` and a `cv` of several folds.
    ensemble_ : estimator
        With an ensemble, what predicts: a fitted `VotingClassifier` or `VotingRegressor`.
    expected_score_ : named tuple
        The `value` of the steering metric to expect on new rows, from the model that predicts.
        It allows for the luck in choosing that model. `low` and `high` are a 90% interval.
    baseline_score_ : float
        The score of the best constant prediction on the validation rows; NaN if there is none.
    out_of_fold_ : dict of columns
        "row" has the positions of the validation rows in `X`. "predict", "predict_proba" or both
        have what the model that predicts gave for them, when it was trained without them.
    best_name_, best_index_, best_score_, best_params_
        The winner's row of `cv_results_`; its settings are those that differ from defaults.
    best_size_ : dict
        The size at which it won, or that a timed fit chose for its refit, such as
        `{"n_estimators": 40}`. It is keyed as `set_params` takes it.
    cv_results_ : dict of columns
        One row per candidate.
    history_ : dict of columns
        One row per unit.
    n_units_ : int
        The units spent.
    stop_reason_ : {"budget", "time_budget", "finished", "plateau", "callback", "interrupted"}
        Why the race ended.
    n_splits_ : int
        The number of folds.
    refit_time_ : float
        The seconds of the refit, if there was one.
    scorer_ : callable, dict or None
        What `scoring` resolved to.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.ensemble import ExtraTreesClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> candidates = {"bayes": GaussianNB(), "trees": ExtraTreesClassifier(50)}
    >>> selector = RisingModelSelector(candidates, random_state=0)
    >>> selector.fit(*load_digits(return_X_y=True)).best_name_
    'trees'
    """

    estimators: Any = None
    _: KW_ONLY
    column_kinds: Any = None
    monotonic_cst: Any = None

    def _enter(self, data: Data, seed: int, stored: Header | None) -> tuple[Lineup, Data]:
        from rising_select.estimators.inputs._lineup import Lineup

        if self.estimators is not None:
            for name in ("column_kinds", "monotonic_cst"):
                if getattr(self, name) is not None:
                    raise ValueError(
                        f"{name} is for the built-in portfolio. To edit that as well, give "
                        f"{name} to make_portfolio."
                    )
            lineup = Lineup.of(self._named())
            if lineup.origin is None:
                return lineup, data
            data = self._read_again(data, lineup.entries[0].estimator, lineup.origin)
        else:
            # This imports pandas and LightGBM, which own candidates may not need.
            from rising_select.estimators.portfolio._portfolio import build_portfolio

            scorer = resolve_scorers(self.scoring).get(steering_metric(self.scoring, self.refit))
            wishes = self._declared_task(), scorer, self.column_kinds, self.monotonic_cst
            spaces, data = build_portfolio(data, *wishes)
            lineup = replace(Lineup.of(list(spaces.items())), is_built_in=True)
        # The user's own candidates and scorers get X as it was given.
        takes_read = lineup.reads_alike and sees_only_predictions(self.scoring)
        return lineup, data.as_read() if takes_read else data

    def _takes_raw_rows(self) -> bool:
        named = self._named_if_valid()
        return self.estimators is None or any(isinstance(e, PortfolioSpace) for _, e in named)

    def _read_again(self, data: Data, model: Any, origin: Origin | None = None) -> Data:
        from rising_select.estimators.portfolio._reading import read_again

        layout, target = (origin.table, origin.target) if origin else (self._table, self._target)
        return read_again(data, layout, target, task_of(model))

    def _declared_task(self) -> str | None:
        by_metric = task_of_scoring(self.scoring) if self.estimators is None else None
        return declared_task(self.task) or by_metric

    def _offers(self, method: str) -> bool:
        if method == "predict_proba" and self.estimators is None and not self._possible_winners():
            return self._declared_task() != "regressor"
        return super()._offers(method)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.estimators is None:
            # The portfolio's preprocessing takes these, which no Pipeline's tags show.
            tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
            tags.target_tags.required = True
            if tags.estimator_type is None:  # it has predict_proba, since y may hold classes
                tags.classifier_tags = ClassifierTags()
        return tags
