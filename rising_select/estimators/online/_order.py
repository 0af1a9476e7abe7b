"""Labels that come grouped by class wait for the other classes, and are learned in a mix."""

import itertools
import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from rising_select.estimators.online._batches import Batch, cut, join

_SURPRISE = 12.0  # minus the log of a run's chance, above which it is not put down to luck
_VISITS = 10  # A class is known after it has come and gone this often.
# A run is over after this many rows and changes of class. They then show any harm that it did.
_ENDING_ROWS, _ENDING_CHANGES = 100, 3
# The mix of classes itself has changed after this many rows, or changes for each class.
_MOST_ROWS, _MOST_CHANGES = 10_000, 10

_LEAST_SKILL = 0.25  # from chance towards always right, on a run whose labels are true


class Released(NamedTuple):
    shuffled: list[Batch]
    #: "fair" if they may be scored, "one-sided" if not, and "false" if their labels look it.
    kind: str
    later: list[Batch]


class Order:
    """Watches the order of a classifier's labels."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._usual: Counter[Any] = Counter()  # the rows learned lately, by class
        self._n_usual = 0
        self._visits: Counter[Any] = Counter()
        self._last = None  # the latest label that was learned
        self._classes: set[Any] = set()  # of the latest batch
        self._n_alike = 0  # the latest rows, whose batches all had just those classes
        self._clear()

    def _clear(self) -> None:
        self._waiting: list[Batch] = []
        self.counts: Counter[Any] = Counter()
        self._n_changes, self._is_new = 0, False
        # The batches, rows and changes up to the end of the latest run.
        self._run_end = 0, 0, 0

    def learned(self, labels: list[Any]) -> None:
        for label, run in itertools.groupby(labels):
            self._usual[label] += len(list(run))
            self._visits[label] += label != self._last
            self._last = label
        self._n_usual += len(labels)
        if self._n_usual > 2 * max(_MOST_ROWS, len(labels)):
            self._usual = Counter({label: n // 2 + 1 for label, n in self._usual.items()})
            self._n_usual = self._usual.total()

    def holds(self, batch: Batch, labels: list[Any], n_late: int) -> bool:
        """Take the batch if it has to wait. Up to `n_late` labels may be late."""
        classes = set(labels)
        is_alike = classes == self._classes
        self._classes, self._n_alike = classes, self._n_alike * is_alike + len(labels)
        is_one_sided = self._is_one_sided()
        if not is_one_sided and not self._waiting:
            return False
        self._waiting.append(batch.copy())
        self.counts.update(labels)
        self._n_changes += len(classes) > 1 or not is_alike
        n_rows = self.counts.total()
        if is_one_sided or self._is_mixed():
            self._run_end = len(self._waiting), n_rows, self._n_changes
        if n_rows > max(_MOST_ROWS, n_late) or self._n_changes > _MOST_CHANGES * len(self.counts):
            self._usual, self._n_usual, self._visits = Counter(), 0, Counter()
        # The learners must not be left ignorant of a class that they hardly know.
        self._is_new = min(self._visits[each] for each in classes) < (1 if n_late else _VISITS)
        return True

    @property
    def is_due(self) -> bool:
        (_, n_rows, n_changes), counts = self._run_end, self.counts
        if (
            counts.total() - n_rows >= _ENDING_ROWS
            and self._n_changes - n_changes >= _ENDING_CHANGES
        ):
            return True
        return self._is_new or self._is_mixed()

    def release(self, model: Any) -> Released:
        """All that waits: the runs shuffled, and the batches that came after them."""
        waiting, (n_batches, n_rows, _) = self._waiting, self._run_end
        runs = join(waiting[:n_batches]).take(self._rng.permutation(n_rows))
        kind = (
            "fair"
            if self._is_mixed()
            else "false"
            if self._look_false(runs, model)
            else "one-sided"
        )
        self._clear()
        return Released(list(cut(runs, math.ceil(n_rows / n_batches))), kind, waiting[n_batches:])

    def _look_false(self, runs: Batch, model: Any) -> bool:
        """In an outage every row gets one label, and so the model is right only by chance."""
        labels = runs.y.ravel()
        ((label, _),) = Counter(labels.tolist()).most_common(1)
        chance = self._usual[label] / (self._n_usual + 1)
        if self._is_new or chance * len(self._usual) < 0.5:  # A model may well miss those.
            return False
        with np.errstate(all="ignore"):
            right = np.mean(np.ravel(model.predict(runs.X))[labels == label] == label)
        return bool(right - chance < _LEAST_SKILL * (1 - chance))

    def _is_one_sided(self) -> bool:
        """Whether a few classes have had the latest rows to themselves for improbably long."""
        n_classes, n_known = len(self._classes), len(self._usual)
        if self._n_alike <= n_classes or n_classes > max(1, n_known / 4):
            return False
        share = (sum(map(self._usual.__getitem__, self._classes)) + 1) / (self._n_usual + 1)
        surprise = -(self._n_alike - n_classes) * math.log(share)
        return surprise > _SURPRISE + (n_classes - 1) * math.log(n_known + 1)

    def _is_mixed(self) -> bool:
        """Whether each class has its usual share of the rows that wait, as far as chance allows."""
        scale = self.counts.total() / self._n_usual if self._n_usual else 0.0
        expected = ((self.counts[label], n * scale) for label, n in self._usual.items())
        is_ample = all(n >= usual - 2 * math.sqrt(usual) for n, usual in expected)
        return is_ample and len(self.counts) > max(1, len(self._usual) / 2)
