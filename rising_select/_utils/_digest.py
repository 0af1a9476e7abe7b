"""The one hasher of data and settings.

A `digest` is equal in every process. Pickles cannot serve for that: their bytes vary with
library versions, memory layout and hash seeds. Stored checkpoints hold these digests, so a change
to them is a change of format.
"""

import dis
import functools
import hashlib
import pickle
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse

from rising_select._utils._inspect import REQUIRED, defaults_of, is_estimator

_SCALARS = (type(None), bool, int, float, complex, str, bytes)
_CELLS_AT_ONCE = 1 << 20


def digest(value: Any) -> str:
    state = hashlib.sha256()
    for part in _parts(value, ()):
        state.update(part.encode(errors="backslashreplace") if isinstance(part, str) else part)
        state.update(b"\0")
    return state.hexdigest()[:16]


def exact_digest(value: Any) -> str:
    """Equal only for values that behave alike. It holds in this process, while the value lives."""
    for is_flat in (True, False):  # Without a memo, equal parts need not be one object.
        state = hashlib.sha256()
        pickler = _ExactPickler(SimpleNamespace(write=state.update), 5)
        pickler.fast = is_flat
        with suppress(Exception):
            pickler.dump(value)
            return state.hexdigest()[:16]
    return uuid.uuid4().hex  # It is like no other.


class _ExactPickler(pickle.Pickler):
    def persistent_id(self, obj: Any) -> int | None:
        return id(obj) if isinstance(obj, type | FunctionType) else None

    def reducer_override(self, obj: Any) -> Any:
        if is_estimator(obj) and hasattr(obj, "__dict__"):  # Its own pickle may leave things out.
            return type(obj), (), {**obj.get_params(deep=False), **vars(obj)}
        return NotImplemented


def settings_and_defaults(estimator: Any) -> dict[str, tuple[Any, bool]]:
    """Each parameter's value, and whether that is its default."""
    defaults = defaults_of(estimator.__class__)
    return {
        name: (value, is_default(value, defaults.get(name, REQUIRED)))
        for name, value in estimator.get_params(deep=False).items()
    }


def is_default(value: Any, default: Any) -> bool:
    if default is REQUIRED:
        return value is None  # XGBoost declares its parameters in a base class
    return value is default or (type(value) is type(default) and digest(value) == digest(default))


def _parts(value: Any, within: tuple[int, ...]) -> Iterator[Any]:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, _SCALARS):
        yield repr(value)
    elif isinstance(value, type):
        yield value.__name__
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield from _array_parts(value)
    elif isinstance(value, list) and all(type(item) in _SCALARS for item in value):
        yield repr(value)
    elif id(value) not in within:
        members = _members(value)
        yield f"<{len(members)}"
        for member in members:
            yield from _parts(member, (*within, id(value)))


def _array_parts(array: np.ndarray) -> Iterator[Any]:
    yield f"{array.dtype.str}{array.shape}"
    array = np.atleast_1d(np.asarray(array))
    rows = max(_CELLS_AT_ONCE * len(array) // max(array.size, 1), 1)
    for start in range(0, len(array), rows):
        yield array[start : start + rows].tobytes()


def _members(value: Any) -> list[Any]:
    """What makes a compound value the one that it is."""
    if isinstance(value, np.ndarray):
        return [value.shape, value.ravel().tolist()]
    if isinstance(value, list | tuple):
        return list(value)
    if sparse.issparse(value):
        rows = value.tocsr()
        rows = rows if rows.has_sorted_indices else rows.sorted_indices()
        return [rows.shape, rows.data, rows.indices.astype("<i8"), rows.indptr.astype("<i8")]
    if isinstance(value, Mapping):
        return sorted(((digest(key), item) for key, item in value.items()), key=lambda p: p[0])
    if isinstance(value, set | frozenset):
        return sorted(map(digest, value))
    if is_estimator(value):
        settings = settings_and_defaults(value)
        changed = {name: item for name, (item, usual) in settings.items() if not usual}
        return [type(value), changed]
    if hasattr(value, "iloc") and value.ndim == 2:
        return [(name, value.iloc[:, at]) for at, name in enumerate(value.columns)]
    if hasattr(value, "iloc") and _holds_slow_objects(value):
        from pandas.util import hash_pandas_object

        return [hash_pandas_object(value, index=False).to_numpy()]
    if hasattr(value, "get_columns"):  # polars
        return [(column.name, column) for column in value.get_columns()]
    if hasattr(value, "__array__"):
        return [np.asarray(value)]
    return _object_members(value)


def _holds_slow_objects(column: Any) -> bool:
    """Whether numpy would give an object for each cell that is neither text nor a plain number."""
    from pandas.api.types import infer_dtype

    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return False
    values = column.cat.categories if column.dtype == "category" else column
    return infer_dtype(values).startswith(("date", "time", "period", "interval", "decimal"))


def _object_members(value: Any) -> list[Any]:
    if isinstance(value, np.random.RandomState):
        return [value.get_state(legacy=False)]
    if isinstance(value, np.random.Generator):
        return [value.bit_generator.state]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__name__, value.__self__]
    if isinstance(value, FunctionType):
        return _function_members(value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    # Only what the constructor took: counters and caches change without making it another object.
    state = getattr(value, "__dict__", {})
    taken = {
        name: state[key]
        for name in defaults_of(value.__class__)
        for key in (f"_{name}", name)
        if key in state
    }
    if taken or type(value).__repr__ is object.__repr__:
        return [type(value), taken]
    return [re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))]


def _function_members(function: FunctionType) -> list[Any]:
    """A library's function is known by its name; one from a script or notebook by its code."""
    if function.__module__ != "__main__" and "<" not in function.__qualname__:
        return [function.__name__]
    code = function.__code__
    rebound = {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_DEREF"}
    captured = [
        cell.cell_contents
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True)
        if name not in rebound
    ]
    fixed = [item for item in captured if isinstance(item, (*_SCALARS, tuple, np.generic))]
    return [code, function.__defaults__, function.__kwdefaults__, fixed]
