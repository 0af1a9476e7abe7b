"""Checks of arguments. One name has one meaning, and one message, at every entry point."""

import math
import os
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def check_count(name: str, value: Any, *, minimum: int = 1) -> int:
    """Return `value` as an int, or say why it is not a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, got {value!r}.")
    return int(value)


def check_seconds(name: str, value: Any) -> float:
    """Return `value` as a float, or say why it is not a positive, finite duration."""
    if not is_number(value) or value <= 0:
        raise ValueError(f"{name} must be a positive number of seconds, got {value!r}.")
    return float(value)


def check_number(
    name: str, value: Any, low: float, high: float = math.inf, *, or_equal: bool = False
) -> None:
    """Raise unless `low < value < high`, or `value == low` with `or_equal`."""
    if not (is_number(value) and (low < value < high or (or_equal and value == low))):
        above = f"of at least {low}" if or_equal else f"above {low}"
        below = f" and below {high}" if high < math.inf else ""
        raise ValueError(f"{name} must be a finite number {above}{below}, got {value!r}.")


def check_choice(name: str, value: Any, choices: Iterable[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, got {value!r}.")
    return value


def check_options(**options: Any) -> dict[str, Any]:
    """The options of a race as plain Python values, each checked by the rule for its name."""
    return {
        name: None if value is None and name in _OPTIONAL else _RULES[name](name, value)
        for name, value in options.items()
    }


def draw_seed(random_state: Any, name: str = "random_state") -> int:
    """Draw one integer from `random_state`; None leaves numpy's global generator alone."""
    limit = 2**31 - 1
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(limit))
    try:
        return int(np.random.default_rng(random_state).integers(limit))
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} must be None, a non-negative integer or a numpy generator, "
            f"got {random_state!r}."
        ) from None


def _flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def _flag_or_auto(name: str, value: Any) -> bool | str:
    if isinstance(value, str) and value == "auto":
        return value
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True, False or 'auto', got {value!r}.")
    return bool(value)


def _level(name: str, value: Any) -> int:
    return check_count(name, int(value) if isinstance(value, bool | np.bool_) else value, minimum=0)


def _jobs(name: str, value: Any) -> int:
    if not (isinstance(value, Integral) and value):
        raise ValueError(f"{name} must be None or a non-zero integer, got {value!r}.")
    return int(value)


def _error_score(name: str, value: Any) -> Any:
    if not (isinstance(value, Real) or value == "raise"):
        raise ValueError(f"{name} must be a number or 'raise', got {value!r}.")
    return value


def _folder(name: str, value: Any) -> Any:
    if not isinstance(value, str | os.PathLike) or value == "":
        raise ValueError(f"{name} must be the path of a folder, got {value!r}.")
    return value


def _errors(name: str, value: Any) -> tuple[type[BaseException], ...]:
    errors = tuple(value) if isinstance(value, Iterable) else (value,)
    if not all(isinstance(error, type) and issubclass(error, BaseException) for error in errors):
        raise TypeError(f"{name} must be an exception class or a tuple of them, got {value!r}.")
    return errors


_Rules = dict[str, Callable[[str, Any], Any]]
#: These may also be None.
_OPTIONAL: _Rules = {
    **dict.fromkeys(("budget", "max_units", "max_steps", "batch_size", "n_iter"), check_count),
    "n_trials": check_count,
    **dict.fromkeys(("time_budget", "max_latency"), check_seconds),
    "max_history": partial(check_count, minimum=0),
    "n_jobs": _jobs,
    "checkpoint": _folder,
}
_RULES: _Rules = {
    **_OPTIONAL,
    **dict.fromkeys(("n_slices", "max_live", "max_waiting"), check_count),
    "warm_up": partial(check_count, minimum=0),
    **dict.fromkeys(("train_all", "detect_changes", "warm_start", "return_train_score"), _flag),
    "ensemble": _flag_or_auto,
    "verbose": _level,
    "error_score": _error_score,
    "catch": _errors,
}


def generator_for(random_state: Any, labels: Any) -> np.random.Generator:
    """Its draws follow from the labels too, so that the models of several folds differ."""
    labels = np.asarray(labels)
    sample = labels[:: len(labels) // 64 + 1]
    ranks = np.argsort(sample.reshape(len(sample), -1)[:, 0], kind="stable")
    return np.random.default_rng([draw_seed(random_state), *ranks.tolist()])
