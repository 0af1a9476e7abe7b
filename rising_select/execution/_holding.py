"""The trainers that a worker holds, within a cap on their memory."""

import tempfile
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import IO

from rising_select.training._candidate_trainer import Trainer
from rising_select.training._folds import Folds

#: Waiting candidates may hold this many bytes on a worker, or this many times its data.
MOST_BYTES = 2**29
DATA_COPIES = 4
#: With an ensemble, multiples of that: in all, and for the candidates that cannot join it.
_ROOM_IN_ALL, _ROOM_FOR_OTHERS = 1.5, 0.25
MOST_BYTES_ON_DISK = 2**32
#: A model that grew faster than this is cheap enough to replay that it is not written at first.
_BYTES_PER_SECOND = 2e7


class Holding:
    """Lets go first of the trainers that have waited longest for the least work per byte."""

    def __init__(self, folds: Folds) -> None:
        self._folds = folds
        self._most = max(MOST_BYTES, DATA_COPIES * folds.workload.n_bytes)
        self._trainers: dict[int, Trainer] = {}
        self._users: Counter[str] = Counter()
        self._bytes: dict[int, int] = {}
        self._total = 0
        # GreedyDual-Size: `_floor` rises with each loss, so that old credit runs out.
        self._credit: dict[int, float] = {}
        self._floor = 0.0
        self._met: set[int] = set()
        self._lost: set[int] = set()
        self.disk = _Ring()

    def get(self, candidate: int) -> Trainer | None:
        return self._trainers.get(candidate)

    def put(self, trainer: Trainer) -> None:
        if trainer.candidate.index not in self._met:
            self._met.add(trainer.candidate.index)
            self._folds.note_arrival(trainer.candidate)
        self._users[trainer.candidate.preprocessing] += 1
        self.drop(trainer.candidate.index)
        self._trainers[trainer.candidate.index] = trainer

    def drop(self, candidate: int) -> None:
        self._total -= self._bytes.pop(candidate, 0)
        self._credit.pop(candidate, None)
        if (trainer := self._trainers.pop(candidate, None)) is not None:
            self._users[key := trainer.candidate.preprocessing] -= 1
            if not self._users[key]:
                del self._users[key]
                self._folds.free(self._users)

    def keep_only(self, candidate: int | None) -> None:
        for other in self._trainers.keys() - {candidate}:
            self.drop(other)
        self._folds.free(self._users, for_good=True)
        if candidate is None:
            self.disk.close()

    def make_room(self, trained: Trainer, keep: set[int], last: Collection[int] = ()) -> None:
        """Count a trainer that has grown, and let go of others, but not those in `keep`.

        Those in `last` may join an ensemble. They all train on in turn, so each that is lost has to
        be replayed. They get more room and go in their order, once no other is left.
        """
        index, size = trained.candidate.index, trained.n_bytes()
        self._total += size - self._bytes.get(index, 0)
        self._bytes[index], self._credit[index] = size, self._floor + trained.seconds() / size
        while self._is_over(last):
            waiting = self._credit.keys() - keep - {index}
            if others := waiting.difference(last):
                self._set_aside(min(others, key=self._credit.__getitem__))
            elif waiting and self._n_bytes() > _ROOM_IN_ALL * self._most:
                self._set_aside(next(each for each in last if each in waiting))
            else:
                break
        held = self._trainers.values()
        self._folds.free_shared(lambda: {key for each in held for key in each.shared_keys()})

    def _n_bytes(self) -> int:
        return self._total + self._folds.extra_bytes(self._users)

    def _is_over(self, last: Collection[int]) -> bool:
        if not last:
            return self._n_bytes() > self._most
        of_others = self._total - sum(self._bytes.get(each, 0) for each in last)
        is_full = self._n_bytes() > _ROOM_IN_ALL * self._most
        return is_full or of_others > _ROOM_FOR_OTHERS * self._most

    def _set_aside(self, candidate: int) -> None:
        trainer, self._floor = self._trainers[candidate], self._credit[candidate]
        # Most that wait are never asked for again. One that was would be replayed over and over.
        is_dear = trainer.seconds() > self._bytes[candidate] / _BYTES_PER_SECOND
        if (is_dear or candidate in self._lost) and (blob := trainer.dump()) is not None:
            self.disk.put(candidate, blob)
        self._lost.add(candidate)
        self.drop(candidate)


class _Ring:
    """Pickles in a nameless file, the new over the oldest. What is lost or refused is replayed."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._spans: dict[int, range] = {}
        self._end = 0

    def put(self, key: int, blob: bytes) -> None:
        start = self._end if self._end + len(blob) <= MOST_BYTES_ON_DISK else 0
        self._end = end = start + len(blob)
        self._spans = {k: s for k, s in self._spans.items() if s.stop <= start or s.start >= end}
        with suppress(OSError):
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            self._file.seek(start)
            if self._file.write(blob) == len(blob):
                self._spans[key] = range(start, end)

    def pop(self, key: int) -> bytes | None:
        if (span := self._spans.pop(key, None)) is None or self._file is None:
            return None
        self._file.seek(span.start)
        return self._file.read(len(span))

    def close(self) -> None:
        self._spans = {}
        if self._file is not None:
            self._file.close()
            self._file = None
