"""What the candidates of one space have shown so far."""

import math
from collections.abc import Sequence

import numpy as np


class History:
    """A record for each candidate, in `rows`.

    ======== ==========================================================
    point    where it is in the space, if `placed`
    best     its best score; -inf before the first, and after a failure
    units    the units that it was scored for
    length   the units of its full training; 0 if unknown
    seconds  what those units took; NaN if unknown
    failed   whether it failed
    ======== ==========================================================
    """

    def __init__(self, width: int) -> None:
        fields = [
            ("point", float, (width,)),
            ("best", float),
            ("units", int),
            ("length", int),
            ("seconds", float),
            ("placed", bool),
            ("failed", bool),
        ]
        self._store = np.zeros(16, np.dtype(fields, align=True))
        self._count = 0
        #: Of the first rows, which another race found.
        self.leads: list[float] = []
        self.changes = 0  # tells a reader whether its copy is still true

    def __len__(self) -> int:
        return self._count

    @property
    def rows(self) -> np.ndarray:
        return self._store[: self._count]

    def add(self) -> None:
        if self._count == len(self._store):
            self._store = np.concatenate([self._store, np.zeros_like(self._store)])
        self._store[self._count]["best"] = -math.inf
        self._count += 1
        self.changes += 1

    def recall(self, point: Sequence[float], lead: float, units: int, length: int) -> None:
        row = len(self)
        self.add()
        self.place(row, point)
        self.restate(row, lead, units, math.nan)
        self.set_length(row, length)
        self.leads.append(lead)

    def anchor(self, score: float) -> None:
        if self.leads:
            self._store["best"][: len(self.leads)] = np.add(self.leads, score)
            self.changes += 1

    def place(self, row: int, point: Sequence[float]) -> None:
        record = self._store[row]
        record["point"], record["placed"] = point, True
        self.changes += 1

    def restate(self, row: int, score: float, units: int, seconds: float) -> None:
        record, failed = self._store[row], math.isnan(score)
        record["best"], record["failed"] = -math.inf if failed else score, failed
        record["units"], record["seconds"] = units, seconds
        self.changes += 1

    def observe(self, row: int, score: float, seconds: float) -> None:
        self.changes += 1
        record = self._store[row]
        if math.isnan(score) or record["failed"]:
            record["best"], record["failed"] = -math.inf, True
            return
        record["best"] = max(record["best"], score)
        record["units"] += 1
        record["seconds"] += seconds

    def set_length(self, row: int, length: int) -> None:
        self._store[row]["length"] = length
        self.changes += 1

    def judged(self) -> np.ndarray:
        """The rows that have a point, and a score or a failure."""
        rows = self.rows
        return np.flatnonzero(rows["placed"] & (rows["failed"] | (rows["units"] > 0)))

    def pending(self) -> np.ndarray:
        """The rows that have a point, and nothing else yet."""
        rows = self.rows
        return np.flatnonzero(rows["placed"] & ~rows["failed"] & (rows["units"] == 0))
