"""Categories as indicators, and as whole numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rising_select.tables.encoding._part import Lesson, Part
from rising_select.tables.encoding._table import Table


@dataclass
class Indicators(Part):
    """A feature for each value. A column's rare values share one, which new values get too."""

    columns: tuple[str, ...]
    #: Features for one column.
    most: int | None = None
    #: A value with fewer rows is rare.
    rarest: int = 2

    def learn(self, table: Table, lesson: Lesson) -> Any:
        self.names, self._places = [], []
        for name in self.columns:
            values = table.values(name)
            counts = values.counts()
            common = np.argsort(-counts, kind="stable")[: np.sum(counts >= self.rarest)]
            if self.most and len(counts) >= self.most:
                common = common[: self.most - 1]
            kept = [values.distinct[at] for at in common]
            places = {value: place for place, value in enumerate(kept, len(self.names))}
            self.names += [f"{name} [is {'missing' if each is None else each}]" for each in kept]
            has_rare = len(kept) < len(counts)
            self._places.append((places, len(self.names) if has_rare else -1))
            self.names += [f"{name} [is rare]"] * has_rare
        return self.encode(table)

    def encode(self, table: Table) -> Any:
        """Dense if there is a `most`."""
        columns = zip(self.columns, self._places, strict=True)
        places = np.array([table.values(name).looked_up(*known) for name, known in columns]).T
        shape, is_known = (table.n_rows, len(self.names)), places >= 0
        if self.most is None:
            ends = np.append(0, is_known.sum(axis=1).cumsum())
            return sparse.csr_matrix((np.ones(ends[-1], np.float32), places[is_known], ends), shape)
        features = np.zeros(shape, np.float32)
        features[np.nonzero(is_known)[0], places[is_known]] = 1
        return features


@dataclass
class Ranks(Part):
    """Each value's place in the alphabet. A new one has -1, and a missing one -2."""

    columns: tuple[str, ...]

    def learn(self, table: Table, lesson: Lesson) -> np.ndarray:
        self.names, self._ranks = [f"{name} [rank]" for name in self.columns], []
        for name in self.columns:
            present = sorted(set(table.values(name).distinct) - {None})
            self._ranks.append({value: at for at, value in enumerate(present)} | {None: -2})
        return self.encode(table)

    def encode(self, table: Table) -> np.ndarray:
        columns = zip(self.columns, self._ranks, strict=True)
        return np.array([table.values(name).looked_up(ranks) for name, ranks in columns]).T
