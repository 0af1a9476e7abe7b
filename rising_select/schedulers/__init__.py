"""Who gets the next unit."""

from rising_select.schedulers._budgeted import BudgetedRedUCB
from rising_select.schedulers._online import OnlineRedUCB
from rising_select.schedulers._round_robin import RoundRobin
from rising_select.schedulers.published._elimination import RisingElimination
from rising_select.schedulers.published._greedy import DecayingGreedy
from rising_select.schedulers.published._halving import SuccessiveHalving
from rising_select.schedulers.published._red_ucb import RedUCB, RLessUCB
from rising_select.schedulers.published._rejects import RisingSuccessiveRejects
from rising_select.schedulers.published._ucbe import RisingUCBE

__all__ = [
    "BudgetedRedUCB",
    "DecayingGreedy",
    "OnlineRedUCB",
    "RLessUCB",
    "RedUCB",
    "RisingElimination",
    "RisingSuccessiveRejects",
    "RisingUCBE",
    "RoundRobin",
    "SuccessiveHalving",
]
