"""Where the classes that released pickles name are now. A class that moves gets a line here."""

import importlib
import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

#: Old module: (present module, old names). A name may be "Old as Present".
MOVED: dict[str, tuple[str, ...]] = {
    "_driven": ("race", "DrivenRace as Race"),
    "estimators._diagnosis": ("estimators.results._diagnosis", "AllCandidatesFailed"),
    "estimators._online_batches": ("estimators.online._batches", "Batch"),
    "estimators._online_learner": ("estimators.online.learners._learner", "StreamLearner"),
    "estimators._online_scoring": ("estimators.online._scoring", "Judge"),
    "estimators._online_stream": (
        "estimators.online._released",
        "Stream as StoredStream",
        "_Turn as StoredStream",
    ),
    "schedulers._budgeted": ("schedulers._released", "_Policy as Policy", "_Curve as Curve"),
    "schedulers._elimination": (
        "schedulers.published._elimination",
        "RisingElimination",
        "Progress",
        "_Policy",
    ),
    "schedulers._greedy": ("schedulers.published._greedy", "DecayingGreedy", "_Policy"),
    "schedulers._halving": ("schedulers.published._halving", "SuccessiveHalving", "_Policy"),
    "schedulers._red_ucb": (
        "schedulers.published._red_ucb",
        "RedUCB",
        "RLessUCB",
        "_Noisy",
        "_NoiseFree",
    ),
    "schedulers._rejects": ("schedulers.published._rejects", "RisingSuccessiveRejects", "_Policy"),
    "schedulers._settings": ("schedulers.published._settings", "RangeCheck"),
    "schedulers._ucbe": ("schedulers.published._ucbe", "RisingUCBE", "_Policy"),
    "schedulers._window": ("schedulers.published._window", "Rewards"),
}
#: These still exist, and take their `__getattr__` from `finder`.
_PRESENT = {"schedulers._budgeted"}


def install() -> None:
    """Make the old modules importable. Each loads the present one only when a name is read."""
    for old in MOVED.keys() - _PRESENT:
        module = sys.modules[f"{__package__}.{old}"] = ModuleType(f"{__package__}.{old}")
        vars(module)["__getattr__"] = finder(module.__name__)


def finder(module: str) -> Callable[[str], Any]:
    return partial(_find, module.removeprefix(f"{__package__}."))


def _find(old: str, name: str) -> Any:
    present, *entries = MOVED[old]
    for names in (entry.split(" as ") for entry in entries):
        if names[0] == name:
            return getattr(importlib.import_module(f"{__package__}.{present}"), names[-1])
    raise AttributeError(f"module '{__package__}.{old}' has no attribute {name!r}")
