"""A race among the settings of one search space."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from rising_select._utils._checks import check_choice, check_count
from rising_select.estimators._base import BaseRisingSelector
from rising_select.estimators._space import DEFAULT_CANDIDATES, SearchSpace, variants, with_settings
from rising_select.estimators.inputs._candidates import check_estimator, family_name
from rising_select.estimators.inputs._data import Data

if TYPE_CHECKING:
    from rising_select.estimators.inputs._lineup import Lineup
    from rising_select.execution.checkpoint._description import Header

MOST_CANDIDATES = 1000
#: Half of a budget looks at drawn candidates, 5 units each; half is for the leaders.
_UNITS_PER_DRAW = 10
#: A grid is raced whole if half of the budget gives each setting a unit.
_UNITS_PER_GRID_SETTING = 2


@dataclass(repr=False, eq=False)
class RisingSearchCV(BaseRisingSelector):
    """Tune an estimator: a race whose candidates are proposed from its results so far.

    The other options and the results are those of `RisingModelSelector`. `best_params_` holds
    the winner's settings, and `cv_results_` has a `param_<name>` column for each.

    Parameters
    ----------
    estimator : estimator
        What the settings are applied to.
    param_distributions : dict or list of dicts, optional
        Lists, or distributions of scipy or Optuna, by parameter name. A Pipeline's steps may be
        swapped.
    param_grid : dict or list of dicts, optional
        In place of `param_distributions`: lists of values, as in `GridSearchCV`. Each setting is
        tried at most once, and all are unless a budget, a count or `sampler` says otherwise.
    n_candidates : int or "auto", default="auto"
        How many settings to draw at random; with `sampler="model"`, the most to try.
    n_iter : int, optional
        `RandomizedSearchCV`'s name for `n_candidates`.
    sampler : {"auto", "model", "random"}, default="auto"
        "model" proposes settings during the race, as many as are worth starting. "random" draws
        them all beforehand, as `RandomizedSearchCV` does; without a count, as many as suit the
        budget. "auto" is "model" unless a count is given, or it can race a whole `param_grid`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.ensemble import ExtraTreesClassifier
    >>> space = {"max_depth": [1, 2, 12]}
    >>> search = RisingSearchCV(ExtraTreesClassifier(30), space, random_state=0)
    >>> search.fit(*load_digits(return_X_y=True)).best_params_
    {'max_depth': 12}
    """

    estimator: Any
    param_distributions: Any = None
    _: KW_ONLY
    param_grid: Any = None
    n_candidates: int | str = "auto"
    n_iter: int | None = None
    sampler: str = "auto"

    def _entrants(self) -> list[Any]:
        given = self.param_distributions if self.param_grid is None else self.param_grid
        return variants(SearchSpace(self.estimator, given))

    def _enter(self, data: Data, seed: int, stored: Header | None) -> tuple[Lineup, Data]:
        from rising_select.estimators.inputs._lineup import Entry, Lineup, Tuned
        from rising_select.estimators.inputs._settings import from_distributions, from_grid
        from rising_select.samplers._registry import SAMPLERS

        check_estimator("estimator", self.estimator)
        sampler = check_choice("sampler", self.sampler, ["auto", *SAMPLERS, "random"])
        count = self._asked_count()
        tuned = Tuned(None, SearchSpace(self.estimator, self._checked_space()))
        is_grid, size = self.param_grid is not None, tuned.space.size
        n_listed = 0
        if stored:  # A race that listed its candidates beforehand goes on with those.
            n_listed = len(stored["candidates"])
        elif is_grid and size <= (self._count_for_budget(data, _UNITS_PER_GRID_SETTING) or size):
            n_listed = int(size)
        if sampler == "auto":
            sampler = "random" if count or n_listed else "model"
        if sampler != "random":
            return Lineup([], [tuned], count or math.inf, sampler), data
        count = count or n_listed or self._count_for_budget(data, _UNITS_PER_DRAW)
        choose = from_grid if is_grid else from_distributions
        entries = []
        for index, settings in enumerate(choose(tuned, count or DEFAULT_CANDIDATES, seed)):
            each = with_settings(self.estimator, settings)
            entries.append(Entry(f"{family_name(each)}-{index}", each, settings, settings))
        is_whole_grid = is_grid and len(entries) == size
        return Lineup(entries, drawn_from=tuned, is_whole_grid=is_whole_grid), data

    def _checked_space(self) -> Any:
        from rising_select.estimators.inputs._settings import check_grid

        if self.param_grid is None and self.param_distributions is None:
            raise ValueError("Give param_distributions or param_grid: the settings to search.")
        if self.param_grid is None:
            return self.param_distributions
        if self.param_distributions is not None:
            raise ValueError(
                "Give param_distributions or param_grid, not both: each says what to search."
            )
        return check_grid(self.param_grid)

    def _asked_count(self) -> int | None:
        # "exhaust" is how HalvingRandomSearchCV asks for the same.
        auto = isinstance(self.n_candidates, str) and self.n_candidates in ("auto", "exhaust")
        if self.n_iter is None:
            return None if auto else check_count("n_candidates (or 'auto')", self.n_candidates)
        if not auto:
            raise ValueError("Give n_candidates or n_iter, not both: they are one setting.")
        return check_count("n_iter", self.n_iter)

    def _count_for_budget(self, data: Data, units_each: int) -> int | None:
        """How many candidates the budget has so many units for; None without a budget."""
        counts = []
        if self.budget is not None:
            counts.append(min(max(self.budget // units_each, 3), self.budget))
        if self.time_budget is not None:
            # A guess from the data's size, since a timed probe would make the draw unrepeatable.
            shape: tuple[int, ...] = getattr(data.X, "shape", ())
            cells = data.n_rows * min(shape[1] if len(shape) > 1 else 20, 200)
            unit_seconds = 0.02 + 2e-7 * cells
            counts.append(max(int(self.time_budget / unit_seconds / units_each), 4))
        return min(*counts, MOST_CANDIDATES) if counts else None
