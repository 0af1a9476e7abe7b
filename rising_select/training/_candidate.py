"""A candidate as it travels to its worker: sized up, and not yet trained."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from rising_select._utils._digest import digest
from rising_select._utils._inspect import (
    is_frozen,
    is_pairwise,
    is_skorch,
    may_draw_globally,
    settings_of,
    task_of,
)
from rising_select._utils._pipeline import trained_step
from rising_select.learners._base import Learner, Sizing, defines
from rising_select.learners._registry import learner_for
from rising_select.learners._safe import ContinuingLearner
from rising_select.learners._slices import CONTINUED_SHARE, count_epoch_units, warm_up_shares
from rising_select.learners.generic._partial_fit import PartialFitLearner
from rising_select.learners.generic._samples import SampleLearner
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
    #: Equal for candidates whose transformers give the same rows.
    preprocessing: str
    #: The units of its full training, and its last unit under the user's cap.
    full_units: int
    max_units: int
    #: Whether its refit goes on from its best model.
    continues: bool
    #: Expected seconds of refit per second that it spends racing.
    refit_ratio: float
    #: Its trees or rounds after each unit, if a unit only adds to those before it.
    members: tuple[int, ...] = ()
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
            preprocessing = digest((parts.transformers, is_pairwise(estimator)), exact=True)
        except Exception:
            last_params, preprocessing = {}, f"of candidate {index}"
        learner = learner_for(
            last, last_params, None if workload.began_earlier else workload.sizing
        )
        try:
            if hasattr(learner, "as_fitted") and not workload.began_earlier:
                last = learner.as_fitted(last, last_params)
            counted = learner
            if workload.began_earlier and is_frozen(last):  # It may have had that many units.
                counted = PartialFitLearner if hasattr(last, "partial_fit") else SampleLearner
            full_units = _count_units(workload, counted, last)
            members = _count_members(workload, counted, last, last_params)
        except Exception:
            full_units, members = 1, ()
        continues = len(workload.splits) == 1 and defines(learner, "continue_on_all_rows")
        return cls(
            index=index,
            name=name,
            estimator=estimator,
            fit_params=fit_params,
            learner=learner,
            preprocessing=preprocessing,
            full_units=full_units,
            max_units=min(full_units, workload.max_units or full_units),
            continues=continues,
            refit_ratio=(CONTINUED_SHARE if continues else 1.0) * workload.row_ratio,
            members=members[: workload.max_units],
        )

    @cached_property
    def blends(self) -> bool:
        """Whether its predictions can be averaged with those of others."""
        return task_of(self.estimator) == "regressor" or hasattr(self.estimator, "predict_proba")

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
        keys.append(digest((keys[-1], step), exact=True))
    return [(key, n_steps) for n_steps, key in enumerate(keys) if n_steps]


def plan_warm_up(learner: type[Learner], sizing: Sizing) -> tuple[tuple[float, ...], Sizing]:
    """The samples of a learner's warm-up units, and the sizing of the units after them."""
    shares = warm_up_shares(sizing) if defines(learner, "shrink_for_warm_up") else ()
    return shares, replace(sizing, n_slices=sizing.n_slices - len(shares))


def _count_units(workload: Workload, learner: type[Learner], estimator: Any) -> int:
    shares, sizing = plan_warm_up(learner, workload.sizing)
    if (count := learner.count_units(estimator, sizing)) is None:
        return workload.max_units or count_epoch_units(sizing)
    return len(shares) + max(int(count), 1)


def _count_members(
    workload: Workload, learner: type[Learner], estimator: Any, fit_params: dict[str, Any]
) -> tuple[int, ...]:
    if not issubclass(learner, ContinuingLearner):
        return ()
    shares, sizing = plan_warm_up(learner, workload.sizing)
    return (0,) * len(shares) + tuple(learner.count_members(estimator, sizing, fit_params))
