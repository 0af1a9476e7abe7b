"""A candidate as it travels to its worker: sized up, and not yet trained."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from rising_select._utils._digest import digest
from rising_select._utils._inspect import is_pairwise, may_draw_globally, task_of
from rising_select._utils._pipeline import trained_step
from rising_select.learners._base import Learner, Sizing, defines
from rising_select.learners._registry import learner_for
from rising_select.learners._slices import CONTINUED_SHARE, count_epoch_units, warm_up_shares
from rising_select.training._preprocessing import take_apart
from rising_select.training._workload import Workload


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
    #: How many of the starting candidates have its preprocessing; None if it joined later.
    n_alike: int | None = None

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
        learner = learner_for(last, last_params)
        try:
            full_units = _count_units(workload, learner, last)
        except Exception:
            full_units = 1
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
        )

    @cached_property
    def blends(self) -> bool:
        """Whether its predictions can be averaged with those of others."""
        return task_of(self.estimator) == "regressor" or hasattr(self.estimator, "predict_proba")

    @cached_property
    def may_draw_globally(self) -> bool:
        return may_draw_globally(self.estimator)


def plan_warm_up(learner: type[Learner], sizing: Sizing) -> tuple[tuple[float, ...], Sizing]:
    """The samples of a learner's warm-up units, and the sizing of the units after them."""
    shares = warm_up_shares(sizing) if defines(learner, "shrink_for_warm_up") else ()
    return shares, replace(sizing, n_slices=sizing.n_slices - len(shares))


def _count_units(workload: Workload, learner: type[Learner], estimator: Any) -> int:
    shares, sizing = plan_warm_up(learner, workload.sizing)
    if (count := learner.count_units(estimator, sizing)) is None:
        return workload.max_units or count_epoch_units(sizing)
    return len(shares) + max(int(count), 1)
