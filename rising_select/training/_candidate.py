"""A candidate as it travels to its worker: sized up, and not yet trained."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from rising_select._utils._digest import digest, exact_digest
from rising_select._utils._inspect import (
    is_pairwise,
    is_skorch,
    may_draw_globally,
    settings_of,
)
from rising_select._utils._pipeline import trained_step
from rising_select._utils._text import describe
from rising_select.learners._base import Learner, Profile, Sizing
from rising_select.learners._registry import learner_for
from rising_select.learners._slices import CONTINUED_SHARE, count_epoch_units, warm_up_shares
from rising_select.training._preprocessing import take_apart
from rising_select.training._workload import Workload


class Opening(NamedTuple):
    key: str
    n_steps: int
    #: The preprocessings that begin this way.
    n_users: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Candidate:
    """A seeded clone of a user's estimator, and what its `fit` would be given on all of X."""

    index: int
    name: str
    estimator: Any
    fit_params: dict[str, Any]
    #: Chosen by the coordinator, so that workers need not know what the user has registered.
    learner: type[Learner]
    #: What that learner declared, for the units after any warm-up, and how it was told to cut them.
    profile: Profile
    sizing: Sizing
    #: The share of the rows in each unit of its warm-up.
    warm_ups: tuple[float, ...]
    #: Equal for candidates whose transformers give the same rows.
    preprocessing: str
    #: The units of its full training, and its last unit under the user's cap.
    full_units: int
    max_units: int
    #: Whether its refit goes on from its best model.
    continues: bool
    #: Expected seconds of refit per second that it spends racing.
    refit_ratio: float
    #: Why its learner could not count its units.
    sizing_error: str | None = None
    #: How many of the starting candidates have its preprocessing; None if it joined later.
    n_alike: int | None = None
    #: The first steps that its preprocessing has in common with others.
    opening: Opening | None = None

    @classmethod
    def plan(
        cls, workload: Workload, index: int, name: str, estimator: Any, fit_params: dict[str, Any]
    ) -> Self:
        """Size up an estimator. Bad settings are left for its first unit to raise."""
        last = trained_step(estimator).last
        try:
            parts = take_apart(estimator, fit_params)
            last_params = parts.fit_params
            preprocessing = exact_digest((parts.transformers, is_pairwise(estimator)))
        except Exception:
            last_params, preprocessing = {}, f"of candidate {id(estimator)}"
        learner, sizing = learner_for(last, last_params, workload.sizing), workload.sizing
        sizing_error = None
        try:
            profile = learner.declare(last, sizing, last_params)
            warm_ups = warm_up_shares(sizing) if profile.warms_up else ()
            if warm_ups:
                sizing = replace(sizing, n_slices=sizing.n_slices - len(warm_ups))
                profile = learner.declare(last, sizing, last_params)
            if profile.n_units is None:
                full_units = workload.max_units or count_epoch_units(sizing)
            else:
                full_units = len(warm_ups) + max(int(profile.n_units), 1)
        except Exception as error:
            profile, warm_ups, full_units = Profile(n_units=1), (), 1
            sizing_error = describe(error)
        continues = profile.continues and len(workload.splits) == 1
        return cls(
            index=index,
            name=name,
            estimator=estimator,
            fit_params=fit_params,
            learner=learner,
            profile=profile,
            sizing=sizing,
            warm_ups=warm_ups,
            preprocessing=preprocessing,
            full_units=full_units,
            max_units=min(full_units, workload.max_units or full_units),
            continues=continues,
            sizing_error=sizing_error,
            refit_ratio=(CONTINUED_SHARE if continues else 1.0) * workload.row_ratio,
        )

    @cached_property
    def members(self) -> tuple[int, ...]:
        """As in its profile, for the units that it may have. Those of a warm-up have 0."""
        if not self.profile.members:
            return ()
        return ((0,) * len(self.warm_ups) + tuple(self.profile.members))[: self.max_units]

    @cached_property
    def devices(self) -> frozenset[str]:
        """Where its skorch nets run."""
        parts = [self.estimator, *settings_of(self.estimator, deep=True).values()]
        return frozenset(str(net.device) for net in parts if is_skorch(net) and net.device)

    @cached_property
    def may_draw_globally(self) -> bool:
        return may_draw_globally(self.estimator)


def with_shared_steps(starting: list[Candidate]) -> list[Candidate]:
    """The starting candidates, each knowing what it can share with the others."""
    alike = Counter(each.preprocessing for each in starting)
    distinct = {each.preprocessing: each for each in starting}
    starts = {key: _starts(each) for key, each in distinct.items()} if len(distinct) > 1 else {}
    users = Counter(start for own in starts.values() for start in own)
    most = {key: max((users[start] for start in own), default=0) for key, own in starts.items()}
    # The longest start that all of its relatives have, so that they agree on one.
    longest = {
        key: [start for start in own if users[start] == most[key]][-1]
        for key, own in starts.items()
        if most[key] > 1
    }
    openings = {key: Opening(*start, most[key]) for key, start in longest.items()}
    return [
        replace(each, n_alike=alike[each.preprocessing], opening=openings.get(each.preprocessing))
        for each in starting
    ]


def _starts(candidate: Candidate) -> list[tuple[str, int]]:
    """A key for its first step, its first two and so on, with their number."""
    try:
        steps = take_apart(candidate.estimator, candidate.fit_params).transformers
    except Exception:
        return []
    keys = [digest(is_pairwise(candidate.estimator))]
    for step in steps:
        keys.append(exact_digest((keys[-1], step)))
    return [(key, n_steps) for n_steps, key in enumerate(keys) if n_steps]
