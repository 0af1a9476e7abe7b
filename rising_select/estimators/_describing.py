"""A fit as a checkpoint describes it: what the user gave, and what each candidate is."""

from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from rising_select._utils._compat import metric_of
from rising_select._utils._digest import digest
from rising_select.estimators._plan import Plan
from rising_select.estimators.inputs._data import Data
from rising_select.estimators.inputs._lineup import Entry
from rising_select.execution.checkpoint._description import (
    FIT_PARAMETER,
    FORMAT,
    Description,
    Header,
    Settings,
    ranges_of,
    recipe_of,
    settings_of,
    text_of,
    units_of,
)
from rising_select.execution.checkpoint._hidden import frozen_states, globals_read
from rising_select.training._candidate import Candidate

CV, SCORE_PARAMS = "the validation split (cv)", "the scorer's parameters (such as sample_weight)"
PORTFOLIO = "the use of the built-in portfolio"


class Describer:
    """What the user gave must stay the same. What we made of it may change with our code."""

    def __init__(self, selector: Any, plan: Plan, given: Data) -> None:
        self.selector, self.plan, self.given = selector, plan, given
        #: By `id`, so that an array is described once, however many candidates are given it.
        self._fit_params: dict[int, tuple[Any, str]] = {}

    @cached_property
    def header(self) -> Header:
        """Budgets, the scheduler, `n_jobs` and the way of delivering are not in it."""
        plan, workload, given = self.plan, self.plan.workload, self.given
        own = [each.estimator for each in plan.lineup.entries if each.space is None]
        own += [each.given.estimator for each in plan.lineup.spaces if not each.origin]
        scorers = [each and (metric_of(each) or each) for each in workload.scorers.values()]
        inputs = {
            **{name: getattr(given, name) for name in ("X", "y", "X_val", "y_val")},
            "the seed drawn from random_state": workload.seed,
            CV: self._cv(),
            "scoring": workload.scorers,
            "the metric that steers (refit)": workload.metric,
            SCORE_PARAMS: {name: each for name, each in workload.score_params.items() if each},
            "batch_size": workload.batch_size,
            "n_slices": workload.n_slices,
            "tune_threshold": workload.tunes_threshold,
            "max_latency": workload.latency and workload.latency.limit,
            "column_kinds": getattr(self.selector, "column_kinds", None) or None,
            "monotonic_cst": getattr(self.selector, "monotonic_cst", None) or None,
            "what the frozen models have learnt": frozen_states(own),
            PORTFOLIO: plan.lineup.origin is not None,
        }
        candidates = [
            {
                **self.describe(entry, each),
                "name": each.name,
                "settings": settings_of(each.estimator) | self._described_fit_params(each),
            }
            for entry, each in zip(plan.lineup.entries, plan.starting, strict=True)
        ]
        return {
            "format": FORMAT,
            "seed": workload.seed,
            "time_budget": workload.time_budget,
            "inputs": {name: text_of(value) for name, value in inputs.items()},
            "globals": globals_read([own, scorers]),
            "candidates": candidates,
            "spaces": list(self.spaces.values()),
        }

    @cached_property
    def spaces(self) -> dict[str, dict[str, Any]]:
        described = {}
        for each in self.plan.lineup.spaces:
            settings = settings_of(each.given.estimator)
            described[each.key] = {
                "name": f"{each.name or 'the search'}, with sampler='model'",
                "recipe": recipe_of(settings) if each.origin else None,
                "settings": settings | ranges_of(each.given.param_distributions),
            }
        return described

    @cached_property
    def splits(self) -> list[np.ndarray]:
        return [np.asarray(rows, np.int64) for split in self.plan.workload.splits for rows in split]

    @cached_property
    def validation(self) -> str:
        return digest(self.splits)

    def describe(
        self, entry: Entry, candidate: Candidate, replaces: int | None = None
    ) -> Description:
        return Description(
            name=entry.name,
            space=entry.space,
            is_listed=entry.is_listed,
            point=entry.point,
            tuned={name: text_of(value) for name, value in entry.tuned.items()},
            params={name: text_of(value) for name, value in entry.params.items()},
            max_units=candidate.max_units,
            recipe=None if entry.space is None else self.spaces[entry.space]["recipe"],
            units=units_of(candidate),
            validation=self.validation,
            replaces=replaces,
        )

    def _cv(self) -> Any:
        """A splitter is known by its rows, and our own splits by what was asked for."""
        cv, groups = self.selector.cv, self.plan.groups
        if cv is not None and not isinstance(cv, Real):
            return self.splits
        return cv if groups is None else (cv, f"groups {digest(groups)}")

    def _described_fit_params(self, candidate: Candidate) -> Settings:
        """Those that the user gave."""
        described, ours = {}, self.plan.splitting.ties.fit_params(candidate.estimator)
        for name, value in candidate.fit_params.items():
            if name in ours:
                continue
            if id(value) not in self._fit_params:
                self._fit_params[id(value)] = value, text_of(value)
            described[FIT_PARAMETER + name] = self._fit_params[id(value)][1], value is None
        return described
