"""The one store of validation predictions: for each candidate, those of its best unit."""

import pickle
import tempfile
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np

from rising_select._utils._warnings import warn

#: The store holds no more than this in memory. The rest goes to nameless files.
MOST_BYTES = 2**28
#: So many of the best candidates always keep theirs, for the noise of their scores.
N_LEADERS = 10


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """One unit's predictions, in the form of `_rows.py`."""

    unit: int
    score: float
    #: Each has a row for every validation row, or else for those of `Validation.sample`.
    by_method: dict[str, np.ndarray]
    #: Whether `score` follows from them alone.
    explain_score: bool

    @property
    def n_bytes(self) -> int:
        return sum(values.nbytes for values in self.by_method.values())


class _Entry(NamedTuple):
    unit: int
    score: float
    #: The rows by method.
    lengths: dict[str, int]
    held: Predictions | IO[bytes]


class Store:
    """Keeps the predictions of the leaders, and of whoever else is `wanted`."""

    def __init__(self) -> None:
        self.wanted: Collection[int] = ()
        self.n_leaders = N_LEADERS
        self._entries: dict[int, _Entry] = {}

    def units(self) -> dict[int, int]:
        """By candidate, the best first: the unit that its predictions are of."""
        ranked = sorted(self._entries, key=lambda index: (-self._entries[index].score, index))
        return {index: self._entries[index].unit for index in ranked}

    def n_bytes(self) -> int:
        """Those in memory."""
        held = (entry.held for entry in self._entries.values())
        return sum(each.n_bytes for each in held if isinstance(each, Predictions))

    def has(self, candidate: int, method: str, n_rows: int) -> bool:
        entry = self._entries.get(candidate)
        return entry is not None and entry.lengths.get(method) == n_rows

    def are_alike(self, one: int, other: int) -> bool:
        """Whether they predict the same numbers. Different models may give the same labels."""
        if one not in self._entries or self._entries[one].score != self._entries[other].score:
            return False
        first, second = self[one].by_method, self[other].by_method
        return any(
            values.dtype.kind == "f" and np.array_equal(values, second.get(method, ()))
            for method, values in first.items()
        )

    def best_within(self, n_bytes: int) -> dict[int, Predictions]:
        """As many as fit, the best first."""
        found = {}
        for candidate in self.units():
            found[candidate] = self[candidate]
            n_bytes -= found[candidate].n_bytes
            if n_bytes < 0:
                del found[candidate]
                break
        return found

    def __getitem__(self, candidate: int) -> Predictions:
        entry = self._entries[candidate]
        if isinstance(entry.held, Predictions):
            return entry.held
        entry.held.seek(0)
        return pickle.load(entry.held)

    def put(self, candidate: int, predictions: Predictions | None) -> None:
        """They stay at least until the next are put, so there is time to want them."""
        self._drop(candidate)
        if predictions is None:
            return
        for other in list(self.units())[self.n_leaders :]:
            if other not in self.wanted:
                self._drop(other)
        has_room = self.n_bytes() + predictions.n_bytes <= MOST_BYTES
        held = predictions if has_room else _written(predictions)
        if held is not None:
            lengths = {method: len(values) for method, values in predictions.by_method.items()}
            self._entries[candidate] = _Entry(predictions.unit, predictions.score, lengths, held)

    def close(self) -> None:
        for candidate in list(self._entries):
            self._drop(candidate)

    def _drop(self, candidate: int) -> None:
        entry = self._entries.pop(candidate, None)
        if entry is not None and not isinstance(entry.held, Predictions):
            entry.held.close()


def _written(predictions: Predictions) -> IO[bytes] | None:
    try:
        with ExitStack() as undo:
            file = undo.enter_context(tempfile.TemporaryFile())
            pickle.dump(predictions, file, protocol=5)
            file.flush()
            undo.pop_all()
    except OSError as error:
        warn(
            f"Validation predictions beyond {MOST_BYTES >> 20} MiB go to the temporary folder, "
            f"which refused them ({error}). An ensemble does without those candidates. Free some "
            "disk space, or set TMPDIR."
        )
        return None
    return file
