"""What changes a candidate's scores, though none of its settings shows it."""

import dis
import pickle
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from rising_select._utils._digest import digest
from rising_select._utils._inspect import is_estimator, is_frozen

#: A function that names one of these may keep a log in a global list or dict.
_MUTATORS = {"append", "extend", "add", "update", "pop", "setdefault", "insert", "clear"}
_PLAIN = (type(None), bool, int, float, str, np.generic)
#: A longer text is a booster's trees.
_LONGEST_NAME = 200


def frozen_states(value: Any) -> str | None:
    """A digest of what the frozen models among these estimators have learnt."""
    states = [_learnt(each.estimator) for each in _parts(value) if is_frozen(each)]
    return digest(states) if states else None


def globals_read(value: Any) -> dict[str, str]:
    """By name, a digest of each plain global value that a script's own functions here read."""
    functions = (each for each in _parts(value) if isinstance(each, FunctionType))
    return {
        name: digest(function.__globals__[name])
        for function in functions
        if function.__module__ == "__main__"
        for name in _constants_of(function)
    }


def _parts(value: Any) -> Iterator[Any]:
    yield value
    members = []
    if isinstance(value, list | tuple | dict):
        members = list(value.values() if isinstance(value, dict) else value)
    elif is_estimator(value) and not is_frozen(value):
        members = list(value.get_params(deep=False).values())
    for member in members:
        yield from _parts(member)


def _constants_of(function: FunctionType) -> list[str]:
    steps = list(_steps(function.__code__))
    loaded = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    stored = {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
    may_log = any(step.opname == "STORE_SUBSCR" or str(step.argval) in _MUTATORS for step in steps)
    names = sorted((loaded - stored) & function.__globals__.keys())
    return [name for name in names if _is_plain(function.__globals__[name], may_log)]


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _steps(inner)


def _is_plain(value: Any, may_log: bool) -> bool:
    if isinstance(value, tuple) or (isinstance(value, list | dict) and not may_log):
        members = value.values() if isinstance(value, dict) else value
        return all(isinstance(each, _PLAIN) for each in members)
    return isinstance(value, _PLAIN)


def _learnt(model: Any) -> list[str]:
    """Of its arrays and trees. The bytes of a pickle would differ once it has been loaded."""
    found = set()

    class Collector(pickle.Pickler):
        def persistent_id(self, part: Any) -> Any:
            if isinstance(part, np.ndarray) and not part.dtype.hasobject:
                fields = [part[name] for name in part.dtype.names or ()]  # without the padding
                found.add(digest(fields or part))
            elif isinstance(part, str | bytes | bytearray) and len(part) > _LONGEST_NAME:
                text = part.partition("end of trees")[0] if isinstance(part, str) else bytes(part)
                found.add(digest(text))
            elif not isinstance(part, FunctionType | type) and not _holds_timings(part):
                return None
            return 0

    with suppress(Exception):  # It may hold what cannot be pickled, such as a lock.
        Collector(SimpleNamespace(write=len)).dump(model)
    return sorted(found)


def _holds_timings(part: Any) -> bool:
    return isinstance(part, dict) and "mean_fit_time" in part
