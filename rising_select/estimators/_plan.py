"""From a selector's arguments and its checked data to all that its race runs on."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from rising_select._utils._clone import clone
from rising_select._utils._pickling import References
from rising_select.estimators.inputs import _labels, _rare, _scorers, _task
from rising_select.estimators.inputs._candidates import seeded_clone
from rising_select.estimators.inputs._data import Data
from rising_select.estimators.inputs._lineup import Entry, Lineup
from rising_select.estimators.inputs._splits import Split, make_splits
from rising_select.estimators.results._rebuilding import Recipes
from rising_select.execution._fit import Plan
from rising_select.execution._proposals import Candidates, Proposal
from rising_select.samplers._registry import SAMPLERS
from rising_select.training._candidate import Candidate, with_shared_steps
from rising_select.training._ndcg import ndcg
from rising_select.training._workload import Workload


class Planner:
    """Checks the lineup against the data, and makes its candidates as the race asks for them."""

    def __init__(
        self, selector: Any, lineup: Lineup, data: Data, seed: int, options: dict[str, Any]
    ) -> None:
        self._lineup, self._timed = lineup, selector.time_budget is not None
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
        if options["ensemble"]:
            _labels.check_can_blend(named, data.y, task)
        routed = selector._route(named, scorers, data)
        if data.queries:
            routed = data.queries.added_to(routed, [each for _, each in named], scorers)
        self._routed = routed
        if data.X_val is not None and selector.cv is not None:
            raise ValueError("Give cv or X_val, not both: each says where to validate.")
        estimators = [seeded_clone(estimator, seed) for _, estimator in named]
        spaces = [each.given.param_distributions for each in lineup.spaces]
        splits = self._split(selector.cv, data, task, seed, steering, options)
        self._workload = workload = Workload(
            X=data.X,
            y=data.y,
            splits=splits,
            X_val=data.X_val,
            y_val=data.y_val,
            task=task,
            groups=self._groups(data),
            scorers=scorers,
            score_params=routed.score,
            metric=metric,
            max_units=options["max_units"],
            batch_size=options["batch_size"],
            n_slices=options["n_slices"],
            time_budget=options["time_budget"],
            seed=seed,
            ensemble=options["ensemble"],
            tunes_threshold=cuts,
            began_earlier=options["began_earlier"],
            raise_errors=options["error_score"] == "raise",
            references=References([*estimators, *spaces, scorers], data.params),
        )
        sized = [
            Candidate.plan(workload, index, name, estimators[index], routed.fit[index])
            for index, (name, _) in enumerate(named)
        ]
        self.plan = Plan(
            workload=workload,
            starting=with_shared_steps(sized[: len(lineup.entries)]),
            examples=sized[len(lineup.entries) :],
            spaces=[
                (each.name, each.given.estimator, each.given.param_distributions)
                for each in lineup.spaces
            ],
            make_candidates=self._make_candidates,
        )
        #: Of every candidate so far.
        self.entries: list[Entry] = []
        self._numbers: Counter[int | None] = Counter()

    def recipes(self) -> Recipes:
        starting, workload = self.plan.starting, self._workload
        spaces: dict[Any, Any] = dict(enumerate(clone(each[1]) for each in self.plan.spaces))
        joined = [(spaces[each.origin[0]], each.tuned) for each in self.entries[len(starting) :]]
        listed: list[tuple[Any, Any]] = [(each.estimator, {}) for each in starting]
        return Recipes(listed + joined, workload.seed, workload.sizing, workload.began_earlier)

    def _groups(self, data: Data) -> np.ndarray | None:
        if data.X_val is not None:
            return data.queries and data.queries.scored
        groups = self._routed.split.get("groups")
        if groups is None or np.ndim(groups) != 1:
            return None
        codes: dict[Any, int] = {}  # They need not be sortable.
        return np.array(
            [codes.setdefault(each, len(codes)) for each in np.asarray(groups).tolist()]
        )

    def _split(
        self, cv: Any, data: Data, task: str | None, seed: int, scorer: Any, options: dict[str, Any]
    ) -> list[Split]:
        if data.X_val is not None:
            _rare.check_validation_classes(data.y_val, scorer)
            return []
        origin, params = self._lineup.origin, self._routed.split
        n_folds = origin.n_folds(options["time_budget"]) if origin else 1
        splits = make_splits(cv, data, task=task, seed=seed, split_params=params, n_folds=n_folds)
        if data.queries:
            splits = data.queries.kept_whole(splits)
        if scorer is ndcg:
            return _rare.with_relevant_rows(splits, data.y)
        if task != "classifier" or options["began_earlier"]:
            return splits
        is_own = (cv is None or isinstance(cv, float)) and params.get("groups") is None
        return _rare.scorable(splits, data.y, scorer, may_move=is_own)

    def _make_candidates(self, stored: Sequence[Proposal]) -> Candidates:
        lineup = self._lineup
        self.entries = list(lineup.entries)
        origins = [entry.origin for entry in lineup.entries]
        self._numbers = Counter(space for space, _ in origins)
        spaces = [each.space for each in lineup.spaces]
        sampler = SAMPLERS[lineup.sampler](spaces, self._workload.seed, self._timed)
        starting = zip(self.plan.starting, origins, strict=True)
        return Candidates(starting, sampler, self._build, limit=lineup.limit, stored=stored)

    def _build(self, index: int, proposal: Proposal) -> Candidate:
        space, point = proposal
        entry = self._lineup.spaces[space].entry(space, self._numbers[space], point)
        estimator = seeded_clone(entry.estimator, self._workload.seed)
        fit_params = self._routed.fit_params_of(estimator)
        self._numbers[space] += 1
        self.entries.append(entry)
        return Candidate.plan(self._workload, index, entry.name, estimator, fit_params)
