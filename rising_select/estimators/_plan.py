"""From a selector's arguments and its checked data to all that its race runs on."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rising_select._utils._pickling import References
from rising_select._utils._rows import take
from rising_select.delivery._base import NoModel
from rising_select.delivery._choice import ensemble_delivery, single_delivery, why_not_average
from rising_select.estimators._splitting import Splitting, Ties, group_numbers, split_rows, ties_of
from rising_select.estimators.inputs import _labels, _routing, _scorers, _task
from rising_select.estimators.inputs._candidates import Named, seeded_clone
from rising_select.estimators.inputs._data import Data
from rising_select.estimators.inputs._lineup import Entry, Lineup
from rising_select.execution.parallel._choice import count_jobs
from rising_select.schedulers._budgeted import BudgetedRedUCB
from rising_select.schedulers._registry import resolve_scheduler
from rising_select.training._candidate import Candidate, with_shared_steps
from rising_select.training._latency import Latency
from rising_select.training._workload import Workload
from rising_select.validation._ndcg import ndcg
from rising_select.validation.splits import _rare
from rising_select.validation.splits._plain import HOLDOUT

UNITS_PER_CANDIDATE = 10


class Plan:
    """Checks the lineup against the data, and sizes up its candidates."""

    def __init__(
        self,
        selector: Any,
        lineup: Lineup,
        data: Data,
        given: Data,
        seed: int,
        options: dict[str, Any],
        started: float,
    ) -> None:
        """The time budget counts from `started`. That of `options` only shapes the units."""
        self.lineup, self.started = lineup, started
        self.scheduler = resolve_scheduler(selector.scheduler)
        self.budget, self.n_jobs = options["budget"], options["n_jobs"]
        self.is_timed = selector.time_budget is not None
        self.time_budget = float(selector.time_budget) if self.is_timed else None
        named = lineup.named()
        task = _task.check_task(selector, named, has_labels=data.y is not None)
        scorers = _scorers.resolve_scorers(selector.scoring)
        metric = _scorers.steering_metric(selector.scoring, selector.refit)
        if selector.scoring is None and data.queries:
            scorers = {"score": ndcg}
        elif selector.scoring is None:
            _scorers.check_own_scores(named)
        scorers, self.positive_label = _labels.with_positive_label(scorers, data.y, task)
        steering = scorers.get(metric, scorers.get("score"))
        cuts = _labels.tunes_threshold(
            selector.tune_threshold, steering, data.y, task, portfolio=lineup.is_built_in
        )
        if cuts and steering is None:
            scorers = _scorers.resolve_scorers("accuracy")  # an own `score` knows no threshold
        is_ours = lineup.origin is not None
        obstacle = why_not_average([each for _, each in named], data.y, task, is_ours=is_ours)
        if options["ensemble"] is True and obstacle:
            raise ValueError(obstacle)
        latency = _latency(options["max_latency"], named, given, data)
        routed = _routing.route_fit(selector, named, scorers, data)
        if data.queries:
            routed = data.queries.added_to(routed, [each for _, each in named], scorers)
        self._routed = routed
        if data.X_val is not None and selector.cv is not None:
            raise ValueError("Give cv or X_val, not both: each says where to validate.")
        estimators = [seeded_clone(estimator, seed) for _, estimator in named]
        spaces = [each.given.param_distributions for each in lineup.spaces]
        #: On many rows, the share of them that only a refit would train on.
        self._refit_adds: float | None = None
        self.splitting = self._split(selector.cv, data, task, seed, steering, options)
        splits, ties = self.splitting.splits, self.splitting.ties
        #: Those that the user gave.
        self.groups = self._groups(data)
        # The portfolio chooses its own folds, and the latest rows have no stand-ins.
        is_one_holdout = selector.cv is None and not is_ours and ties.times is None
        may_fold = is_one_holdout and task in ("classifier", "regressor") and not data.queries
        self.delivery = single_delivery(
            selector,
            len(splits),
            self._refit_adds,
            is_bound=cuts or bool(latency),
            further_folds=partial(self.splitting.further, data.y, task, seed) if may_fold else None,
        )
        is_auto = options["ensemble"] == "auto"
        if options["ensemble"] is True or (is_auto and not obstacle and self._blends(selector)):
            # A scheduler that the user has named decides alone.
            steers = isinstance(self.scheduler, BudgetedRedUCB)
            self.delivery = ensemble_delivery(
                selector,
                task,
                splits,
                data.n_rows,
                self._refit_adds,
                is_ours=is_ours,
                steers=steers,
                spares_bulk=is_ours and all(map(_scorers.reads_usual_methods, scorers.values())),
            )
        keep = self.delivery.keep
        if task == "regressor":  # for intervals
            keep = replace(keep, predictions="predict")
        self.workload = workload = Workload(
            X=data.X,
            y=data.y,
            splits=splits,
            X_val=data.X_val,
            y_val=data.y_val,
            task=task,
            groups=ties.groups if splits else self.groups,
            scorers=scorers,
            score_params=routed.score,
            train_score_params=routed.train_score if options["return_train_score"] else None,
            metric=metric,
            max_units=options["max_units"],
            batch_size=options["batch_size"],
            n_slices=options["n_slices"],
            time_budget=options["time_budget"],
            seed=seed,
            keep=keep,
            tunes_threshold=cuts,
            latency=latency,
            raise_errors=options["error_score"] == "raise",
            references=References([*estimators, *spaces, scorers], data.params),
        )
        sized = [
            Candidate.plan(workload, index, name, each, routed.fit[index] | ties.fit_params(each))
            for index, ((name, _), each) in enumerate(zip(named, estimators, strict=True))
        ]
        self.starting = with_shared_steps(sized[: len(lineup.entries)])
        #: One of each kind that the spaces can give. They do not race.
        self.examples = sized[len(lineup.entries) :]

    def candidate(self, entry: Entry) -> Candidate:
        """It gets its index as it joins."""
        estimator = seeded_clone(entry.estimator, self.workload.seed)
        fit_params = self._routed.fit_params_of(estimator) | self.splitting.ties.fit_params(
            estimator
        )
        return Candidate.plan(self.workload, -1, entry.name, estimator, fit_params)

    def usual_budget(self) -> int:
        joining = sum(each.worth for each in self.lineup.spaces)
        count = int(min(len(self.starting) + joining, self.lineup.limit))
        longest = max(each.max_units for each in (*self.starting, *self.examples))
        # The winner's units run one after another, and others' run beside each of them.
        return UNITS_PER_CANDIDATE * count + min(count_jobs(self.n_jobs), count) * longest

    def _blends(self, selector: Any) -> bool:
        """Under `ensemble="auto"`: the portfolio does, unless the user has asked for one model."""
        if not self.lineup.reads_alike or callable(selector.refit):
            return False
        has_model = not isinstance(self.delivery, NoModel)
        return has_model and _scorers.sees_only_predictions(selector.scoring)

    def _groups(self, data: Data) -> np.ndarray | None:
        if data.X_val is not None:
            return data.queries and data.queries.scored
        return group_numbers(self._routed.split.get("groups"))

    def _split(
        self, cv: Any, data: Data, task: str | None, seed: int, scorer: Any, options: dict[str, Any]
    ) -> Splitting:
        origin, params = self.lineup.origin, self._routed.split
        if data.X_val is not None:
            _rare.check_validation_classes(data.y_val, scorer)
            return Splitting(
                [], ties_of(data, task, params.get("groups")) if origin else Ties(), ""
            )
        n_folds = origin.n_folds(options["time_budget"]) if origin else 1
        enough = origin.enough_to_score / data.n_rows if origin else 1.0
        is_small = cv is None and n_folds == 1 and enough < HOLDOUT
        cv = enough if is_small else cv
        splitting = split_rows(cv, data, task=task, seed=seed, params=params, n_folds=n_folds)
        if origin and is_small and splitting.ties.times is None:  # or the latest rows are needed
            self._refit_adds = enough
            # A race that is resumed keeps its split, and would be stuck with a sample.
            if not options["warm_start"] and options["checkpoint"] is None:
                splitting = splitting.thinned(origin.share_to_train(options["time_budget"]), seed)
        splits = data.queries.kept_whole(splitting.splits) if data.queries else splitting.splits
        if scorer is ndcg:
            splits = _rare.with_relevant_rows(splits, data.y)
        elif task == "classifier":
            splits = _rare.scorable(splits, data.y, scorer, may_move=splitting.is_random)
        return replace(splitting, splits=splits)


def _latency(limit: float | None, named: Named, given: Data, data: Data) -> Latency | None:
    if limit is None:
        return None
    if lacking := [name for name, estimator in named if not hasattr(estimator, "predict")]:
        raise ValueError(f"max_latency is a limit on predict, which these lack: {lacking}.")
    first = 0 if data.is_kept is None else data.is_kept.argmax()
    return Latency(limit, take(given.X, np.array([first])))
