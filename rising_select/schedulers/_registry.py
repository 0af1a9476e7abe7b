"""Schedulers by name. The contract tests run on every entry."""

from rising_select.schedulers._base import Scheduler
from rising_select.schedulers._budgeted import BudgetedRedUCB
from rising_select.schedulers._online import OnlineRedUCB
from rising_select.schedulers._round_robin import RoundRobin
from rising_select.schedulers.published._elimination import RisingElimination
from rising_select.schedulers.published._greedy import DecayingGreedy
from rising_select.schedulers.published._halving import SuccessiveHalving
from rising_select.schedulers.published._red_ucb import RedUCB, RLessUCB
from rising_select.schedulers.published._rejects import RisingSuccessiveRejects
from rising_select.schedulers.published._ucbe import RisingUCBE

SCHEDULERS: dict[str, Scheduler] = {
    "auto": BudgetedRedUCB(),
    "online": OnlineRedUCB(),
    "round-robin": RoundRobin(),
    "red-ucb": RedUCB(),
    "r-less-ucb": RLessUCB(),
    "successive-halving": SuccessiveHalving(),
    "successive-rejects": RisingSuccessiveRejects(),
    "r-ucbe": RisingUCBE(exploration=1),
    "rising-elimination": RisingElimination(),
    "decaying-greedy": DecayingGreedy(),
}


def resolve_scheduler(scheduler: str | Scheduler) -> Scheduler:
    """Turn a name into its settings object."""
    if isinstance(scheduler, Scheduler):
        return scheduler
    if isinstance(scheduler, str) and scheduler in SCHEDULERS:
        return SCHEDULERS[scheduler]
    raise ValueError(
        f"Unknown scheduler {scheduler!r}. Give one of {sorted(SCHEDULERS)}, or an instance "
        "of a class in rising_select.schedulers."
    )
