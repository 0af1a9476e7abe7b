"""Pickles that carry lambdas, notebook classes and data, without making second copies."""

import io
import pickle
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from types import FunctionType, SimpleNamespace
from typing import Any

import cloudpickle
from sklearn.frozen import FrozenEstimator

from rising_select._utils._rows import count_rows
from rising_select._utils._text import describe


class References:
    """Objects that both ends of a pickle have, and that it therefore only names.

    These are the arrays among `params`, the frozen estimators in `holders`, and the classes and
    functions there that cannot be imported. cloudpickle would send that code by value. Read back,
    a model would then belong to a copy of the user's class, or overwrite that class's methods.
    """

    def __init__(
        self, holders: Iterable[Any] = (), params: Mapping[str, Any] | None = None
    ) -> None:
        self._holders, self._params = list(holders), params or {}

    def __getstate__(self) -> dict[str, Any]:
        return {"_by_name": self._by_name}

    @cached_property
    def _by_name(self) -> dict[str, Any]:
        finder = _Finder()
        for holder in self._holders:
            with suppress(Exception):  # what cannot be pickled is never sent or stored
                finder.dump(holder)
        counts = Counter(found.__qualname__ for found in finder.found.values())
        code = {f.__qualname__: f for f in finder.found.values() if counts[f.__qualname__] == 1}
        arrays = {f"parameter {name}": v for name, v in self._params.items() if count_rows(v)}
        return (
            code | arrays | {f"frozen {n}": each for n, each in enumerate(finder.frozen.values())}
        )

    def dumps(self, value: Any) -> bytes:
        return dumps_naming(value, self._by_name) if self._by_name else cloudpickle.dumps(value)

    def loads(self, blob: bytes) -> Any:
        return Unpickler(blob, self._by_name).load()


def portable(error: Any, references: References | None = None) -> Any:
    """An error with its traceback as a note. One that cannot be pickled keeps a base class."""
    if error is None:
        return None
    note = "".join(traceback.format_exception(error)).rstrip()
    references = references or References()
    for kind in (None, *type(error).__mro__):
        text = str(error) if kind is type(error) else describe(error)
        with suppress(Exception):
            sent = references.loads(references.dumps(kind(text) if kind else error))
            sent.add_note(note)
            return sent
    raise error


def dumps_naming(value: Any, by_name: Mapping[str, Any]) -> bytes:
    file, names = io.BytesIO(), {id(found): name for name, found in by_name.items()}

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, obj: Any) -> str | None:
            return names.get(id(obj))

    Pickler(file).dump(value)
    return file.getvalue()


class Unpickler(pickle.Unpickler):
    def __init__(self, blob: bytes, by_name: Mapping[str, Any]) -> None:
        super().__init__(io.BytesIO(blob))
        self._by_name = by_name

    def persistent_load(self, name: str) -> Any:
        return self._by_name[name]


class _Finder(cloudpickle.Pickler):
    def __init__(self) -> None:
        super().__init__(io.BytesIO(), protocol=5, buffer_callback=lambda buffer: None)
        self.found: dict[int, Any] = {}
        self.frozen: dict[int, Any] = {}

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type | FunctionType) and (
            obj.__module__ == "__main__" or "<" in obj.__qualname__
        ):
            self.found[id(obj)] = obj
        elif isinstance(obj, FrozenEstimator):  # every clone shares it
            self.frozen[id(obj)] = obj
        return super().reducer_override(obj)


def count_bytes(value: Any) -> int:
    """The size of a pickle, without making it. Of what cannot be pickled, as far as it gets."""
    total = 0

    def count(part: Any) -> None:
        nonlocal total
        total += memoryview(part).nbytes

    with suppress(Exception):
        cloudpickle.Pickler(SimpleNamespace(write=count), 5, buffer_callback=count).dump(value)
    return total


@contextmanager
def picklable() -> Iterator[None]:
    """Explain a failure to pickle what workers need."""
    try:
        yield
    except Exception as error:
        raise pickle.PicklingError(
            "The candidates, scorers and data must be picklable to be sent to workers "
            f"({describe(error)}). Remove what is not, or fit with n_jobs=1."
        ) from error


def pack(value: Any) -> list[memoryview]:
    """A pickle, then the memory of each array in it, which is not copied."""
    buffers: list[pickle.PickleBuffer] = []
    with picklable():
        head = cloudpickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    return [memoryview(head), *(buffer.raw() for buffer in buffers)]


def unpack(parts: list[Any]) -> Any:
    return pickle.loads(parts[0], buffers=parts[1:])
