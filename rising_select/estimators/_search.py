"""A race among settings drawn from a search space."""

import copy
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from rising_select._utils._checks import check_count
from rising_select._utils._clone import clone
from rising_select.estimators._base import BaseRisingSelector, Entries
from rising_select.estimators.inputs._candidates import check_estimator, family_name
from rising_select.estimators.inputs._data import Data
from rising_select.estimators.results._tables import param_columns
from rising_select.schedulers._base import Scheduler

DEFAULT_CANDIDATES = 30
MOST_CANDIDATES = 1000


class RisingSearchCV(BaseRisingSelector):
    """Draw settings as `RandomizedSearchCV` does, and race them.

    The other options and the results are those of `RisingModelSelector`. `best_params_` holds
    the winner's drawn settings, and `cv_results_` has a `param_<name>` column for each.

    Parameters
    ----------
    estimator : estimator
        What the drawn settings are applied to.
    param_distributions : dict or list of dicts
        Lists or scipy distributions by parameter name. A Pipeline's steps may be swapped.
    n_candidates : int or "auto", default="auto"
        How many settings to draw. "auto" follows from the budget, and is 30 without one.
    n_iter : int, optional
        `RandomizedSearchCV`'s name for `n_candidates`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.ensemble import ExtraTreesClassifier
    >>> space = {"max_depth": [1, 2, 12]}
    >>> search = RisingSearchCV(ExtraTreesClassifier(30), space, random_state=0)
    >>> search.fit(*load_digits(return_X_y=True)).best_params_
    {'max_depth': 12}
    """

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_candidates: int | str = "auto",
        n_iter: int | None = None,
        budget: int | None = None,
        time_budget: float | None = None,
        max_units: int | None = None,
        batch_size: int | None = None,
        n_slices: int = 50,
        scheduler: str | Scheduler = "auto",
        task: str = "auto",
        scoring: Any = None,
        cv: Any = None,
        refit: bool | str = True,
        error_score: float | str = np.nan,
        n_jobs: int | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        callbacks: Any = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.param_distributions = param_distributions
        self.n_candidates = n_candidates
        self.n_iter = n_iter
        self.budget = budget
        self.time_budget = time_budget
        self.max_units = max_units
        self.batch_size = batch_size
        self.n_slices = n_slices
        self.scheduler = scheduler
        self.task = task
        self.scoring = scoring
        self.cv = cv
        self.refit = refit
        self.error_score = error_score
        self.n_jobs = n_jobs
        self.checkpoint = checkpoint
        self.callbacks = callbacks
        self.random_state = random_state
        self.verbose = verbose

    def _entrants(self) -> list[Any]:
        """The estimator with each swap of its steps, since those decide tags and routing."""
        try:
            swaps = ParameterGrid([_swaps(space) for space in _spaces(self.param_distributions)])
            return [self._with(settings) if settings else self.estimator for settings in swaps]
        except (AttributeError, TypeError, ValueError):  # `fit` says what is wrong.
            return [self.estimator]

    def _with(self, settings: dict[str, Any]) -> Any:
        # A drawn step is copied, or the settings drawn for it would land on the user's object.
        return clone(self.estimator).set_params(**copy.deepcopy(settings))

    def _enter(self, data: Data, seed: int, stored_count: int | None) -> Entries:
        check_estimator("estimator", self.estimator)
        count = self._asked_count() or stored_count or self._count_for_budget(data)
        drawn = _draw(self.param_distributions, count, seed)
        estimators = [self._with(settings) for settings in drawn]
        named = [(f"{family_name(each)}-{index}", each) for index, each in enumerate(estimators)]
        return Entries(named, drawn, param_columns(drawn))

    def _asked_count(self) -> int | None:
        # "exhaust" is how HalvingRandomSearchCV asks for the same.
        auto = isinstance(self.n_candidates, str) and self.n_candidates in ("auto", "exhaust")
        if self.n_iter is None:
            return None if auto else check_count("n_candidates (or 'auto')", self.n_candidates)
        if not auto:
            raise ValueError("Give n_candidates or n_iter, not both: they are one setting.")
        return check_count("n_iter", self.n_iter)

    def _count_for_budget(self, data: Data) -> int:
        """Half of the budget looks at candidates, 5 units each; half is for the leaders."""
        counts = []
        if self.budget is not None:
            counts.append(min(max(self.budget // 10, 3), self.budget))
        if self.time_budget is not None:
            # A guess from the data's size, since a timed probe would make the draw unrepeatable.
            shape: tuple[int, ...] = getattr(data.X, "shape", ())
            cells = data.n_rows * min(shape[1] if len(shape) > 1 else 20, 200)
            unit_seconds = 0.02 + 2e-7 * cells
            counts.append(max(int(self.time_budget / unit_seconds / 10), 4))
        return min(*counts, MOST_CANDIDATES) if counts else DEFAULT_CANDIDATES


def _spaces(distributions: Any) -> Sequence[Any]:
    spaces = [distributions] if isinstance(distributions, Mapping) else distributions
    if not isinstance(spaces, list | tuple) or not spaces:
        raise ValueError(
            f"param_distributions must be a dict or a list of dicts, got {distributions!r}."
        )
    return spaces


def _swaps(space: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a space whose values are estimators."""
    return {
        name: values
        for name, values in space.items()
        if isinstance(values, list | tuple) and any(hasattr(value, "fit") for value in values)
    }


def _draw(distributions: Any, count: int, seed: int) -> list[dict[str, Any]]:
    spaces = _spaces(distributions)
    sampler = ParameterSampler(spaces, count, random_state=seed)
    values = [(name, value) for space in spaces for name, value in space.items()]
    for name, value in values:
        if not hasattr(value, "rvs") and (isinstance(value, str) or not len(value)):
            raise ValueError(f"{name!r} needs a non-empty list or a distribution, got {value!r}.")
    if not any(hasattr(value, "rvs") for _, value in values):
        sampler.n_iter = min(count, len(ParameterGrid(spaces)))
    return list(sampler)
