"""A text as the words that it holds, or as a few directions in which those vary."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from rising_select.tables.encoding._part import Lesson, Part
from rising_select.tables.encoding._table import Table


@dataclass
class Words(Part):
    """A feature for each of the commonest words."""

    column: str
    most: int
    #: With a length, a row holds TF-IDF weights and has that norm. Without, it holds indicators.
    length: float | None = None
    #: Whether two words that follow each other count as one more.
    has_pairs: bool = False

    def learn(self, table: Table, lesson: Lesson) -> Any:
        self._learn_words(table)
        self.names = [f"{self.column} [has {word!r}]" for word in self._places]
        return self.encode(table)

    def encode(self, table: Table) -> Any:
        distinct = self._of_distinct(table)
        return distinct if table.n_rows == 1 else distinct[table.values(self.column).codes]

    def _learn_words(self, table: Table) -> None:
        texts = table.words(self.column, pairs=self.has_pairs)
        n_rows = Counter[str]()
        for words, n_copies in zip(texts, table.values(self.column).counts().tolist(), strict=True):
            n_rows.update(words.keys() if n_copies == 1 else dict.fromkeys(words, n_copies))
        commonest = n_rows.most_common(self.most)
        self._places = {word: place for place, (word, _) in enumerate(commonest)}
        sizes = np.array([size for _, size in commonest], np.float32)
        self._rarities = 1 + np.log((1 + table.n_rows) / (1 + sizes))

    def _of_distinct(self, table: Table) -> Any:
        known, places, counts, ends = self._places, [], [], [0]
        for words in table.words(self.column, pairs=self.has_pairs):
            for word, count in words.items():
                if word in known:
                    places.append(known[word])
                    counts.append(count)
            ends.append(len(places))
        weights, indices = np.ones(len(places), np.float32), np.array(places, np.int32)
        if self.length is not None:
            weights = (1 + np.log(np.array(counts, np.float32))) * self._rarities[indices]
            rows = np.repeat(np.arange(len(ends) - 1), np.diff(ends))
            weights *= self.length / np.sqrt(np.bincount(rows, weights**2))[rows]
        arrays = weights, indices, np.array(ends, np.int32)
        return sparse.csr_matrix(arrays, (len(ends) - 1, len(known)))


@dataclass
class Topics(Words):
    """The first singular vectors of the words' weights, with a total variance of 1."""

    length: float | None = 1.0
    n_topics: int = 12

    def learn(self, table: Table, lesson: Lesson) -> np.ndarray:
        self._learn_words(table)
        values, distinct = table.values(self.column), self._of_distinct(table)
        self.names = [f"{self.column} [topic {at}]" for at in range(self.n_topics)]
        self._topics = np.zeros((distinct.shape[1], self.n_topics), np.float32)
        if distinct.nnz:
            weighted = sparse.diags(np.sqrt(values.counts(), dtype=np.float32)) @ distinct
            n_found = min(self.n_topics, *distinct.shape)
            vectors = randomized_svd(weighted, n_found, n_iter=4, random_state=0)[2]
            self._topics[:, :n_found] = vectors.T
        spread = np.sqrt((distinct @ self._topics)[values.codes].var(axis=0, dtype=float).sum())
        self._topics /= spread if spread > 1e-6 else 1.0
        return (distinct @ self._topics)[values.codes]

    def encode(self, table: Table) -> np.ndarray:
        return (self._of_distinct(table) @ self._topics)[table.values(self.column).codes]
