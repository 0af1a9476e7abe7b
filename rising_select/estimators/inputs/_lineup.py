"""Who is in a race: the candidates that start it, and the spaces that add more."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rising_select._utils._checks import is_number
from rising_select._utils._digest import digest
from rising_select._utils._pipeline import unwrap
from rising_select.estimators._space import (
    DEFAULT_CANDIDATES,
    Origin,
    PortfolioSpace,
    SearchSpace,
    swaps_in,
    with_settings,
)
from rising_select.estimators.inputs._candidates import Named, changed_params, family_name
from rising_select.execution._head_start import Goal
from rising_select.samplers._ranges import warn_of_ranges
from rising_select.samplers._space import Point, Space, branches_of

Settings = dict[str, Any]
#: Without a budget, a space of the portfolio is worth this many candidates.
_IN_PORTFOLIO = 1


@dataclass(frozen=True)
class Entry:
    """A candidate's unseeded estimator, and how `cv_results_` describes it."""

    name: str
    estimator: Any
    params: Settings
    #: The values of the parameters that its space tunes.
    tuned: Settings = field(default_factory=dict)
    #: The `key` of that space. Its `name` then lacks the number that it gets as it joins.
    space: str | None = None
    point: Point | None = None
    #: False if it was proposed.
    is_listed: bool = True


class Carried(NamedTuple):
    """A candidate of an earlier race, and how far its head start goes."""

    entry: Entry
    goal: Goal


class Recalled(NamedTuple):
    """What an earlier race found at a point of one of today's spaces."""

    space: int
    point: Point
    #: Its score, less that of the first that is carried.
    lead: float
    units: int
    length: int


class Tuned:
    """One space of a race. `name` is None in a search, whose candidates go by their family."""

    def __init__(self, name: str | None, given: SearchSpace) -> None:
        self.name, self.key, self.given = name, name or "", given
        self.own_settings = given.estimator.get_params(deep=True)
        self.space = Space(given.param_distributions, self.own_settings)
        self.names = [key for branch in branches_of(given.param_distributions) for key in branch]
        warn_of_ranges(given.param_distributions)
        self.origin = given.origin if isinstance(given, PortfolioSpace) else None
        self.worth = min(self.space.size, _IN_PORTFOLIO if self.origin else DEFAULT_CANDIDATES)

    def entry(self, tuned: Settings, point: Point | None) -> Entry:
        estimator = with_settings(self.given.estimator, tuned)
        params = tuned if self.name is None else self._describe(estimator, tuned)
        name = self.name or family_name(estimator)
        return Entry(name, estimator, params, tuned, self.key, point, is_listed=False)

    def own_entry(self) -> Entry | None:
        """The estimator as it is, unless its last step is only a place for the space's."""
        estimator, own = self.given.estimator, self.own_settings
        if not hasattr(unwrap(estimator).last, "get_params"):
            return None
        tuned = {name: own[name] for name in self.names if name in own}
        params = self._describe(estimator, {})
        return Entry(self.key, estimator, params, tuned, self.key, self.space.locate(own))

    def holds(self, settings: Settings) -> bool:
        """Whether a branch lists these values, or can draw them."""
        return any(
            all(name in branch and _has(branch[name], value) for name, value in settings.items())
            for branch in branches_of(self.given.param_distributions)
        )

    def has_empty_branch(self) -> bool:
        return not all(branches_of(self.given.param_distributions))

    def examples(self) -> Named:
        """An estimator for each branch and swap of steps, on which mistakes show early."""
        found = []
        for branch in branches_of(self.given.param_distributions):
            space = Space(branch)
            middle = space.settings(np.full(space.width, 0.5).tolist())
            found += [with_settings(self.given.estimator, middle | s) for s in swaps_in(branch)]
        return [(self.name or family_name(each), each) for each in found]

    def _describe(self, estimator: Any, tuned: Settings) -> Settings:
        if self.origin:  # The portfolio's other steps would bury the model's settings.
            steps = unwrap(estimator, targets=True)
            return {steps.setting_prefix + k: v for k, v in changed_params(steps.last).items()}
        return changed_params(estimator) | tuned


def _has(values: Any, value: Any) -> bool:
    if hasattr(values, "support"):
        low, high = values.support()
        return is_number(value) and low <= value <= high
    if hasattr(values, "rvs") or isinstance(values, range):
        return hasattr(values, "rvs") or value in values
    return digest(value) in map(digest, values)


@dataclass
class Lineup:
    """The entries that start a race, and the spaces that may add up to `limit` in all."""

    entries: list[Entry]
    spaces: list[Tuned] = field(default_factory=list)
    limit: float = math.inf
    sampler: str = "model"
    #: Whether this is the portfolio, and the user gave no candidates.
    is_built_in: bool = False
    #: The space of a search whose entries were drawn beforehand.
    drawn_from: Tuned | None = None
    #: Whether they are all of a `param_grid`, so that no other may take the place of one.
    is_whole_grid: bool = False
    #: From `start_from`.
    carried: list[Carried] = field(default_factory=list)
    recalled: list[Recalled] = field(default_factory=list)

    @property
    def origin(self) -> Origin | None:
        return next((each.origin for each in self.spaces if each.origin), None)

    def index_of(self, space: str | None) -> int | None:
        return next((index for index, each in enumerate(self.spaces) if each.key == space), None)

    @property
    def reads_alike(self) -> bool:
        """Whether all candidates open with the portfolio's reading of one table."""
        origins = [each.origin for each in self.spaces]
        if None in origins or not origins or len(self.entries) > len(origins):
            return False
        table = self.origin and self.origin.table
        firsts = [getattr(each.estimator, "steps", [("", None)])[0] for each in self.entries]
        opens = (
            name == "read" and getattr(step, "layout", table) is table for name, step in firsts
        )
        return all(opens) and all(each and each.table is table for each in origins)

    @classmethod
    def of(cls, named: Named) -> "Lineup":
        lineup = cls([])
        for name, given in named:
            if not isinstance(given, SearchSpace):
                lineup.entries.append(Entry(name, given, changed_params(given)))
                continue
            lineup.spaces.append(tuned := Tuned(name, given))
            if (own := tuned.own_entry()) is not None:
                lineup.entries.append(own)
        return lineup

    def named(self) -> Named:
        """The starting candidates, then examples of those that may join."""
        examples = [example for each in self.spaces for example in each.examples()]
        names = [each.name if each.space is None else f"{each.name}-0" for each in self.entries]
        return [*zip(names, (each.estimator for each in self.entries), strict=True), *examples]
