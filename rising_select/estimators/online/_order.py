"""Labels that come grouped by class wait for the other classes, and are learned in a mix."""

import itertools
import math
from collections import Counter
from typing import Any

import numpy as np

from rising_select._utils._checks import draw_seed
from rising_select.estimators.online._batches import Batch, cut, join

_SURPRISE = 12.0  # minus the log of a run's chance, above which it is not put down to luck
# A common class takes long to get there, so its rows already wait from this surprise and length.
_HINT, _HINT_ROWS = 3.0, 20
_VISITS = 10  # A class is known after it has come and gone this often.
_STRAYS = 20  # changes of class, beyond those of grouping, that end a wait
_MOST_ROWS = 10_000
_FEW_RUNS = 4
_LEAST_SKILL = 0.25  # from chance towards always right, on a run whose labels are true


class Order:
    """Watches the order of a classifier's labels."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._label, self._n_alike = None, 0  # the latest run
        self._forget()
        self._clear()

    def _forget(self) -> None:
        self._usual: Counter[Any] = Counter()  # the rows learned lately, by class
        self._visits: Counter[Any] = Counter()
        self._n_usual = 0

    def _clear(self) -> None:
        self._waiting: list[Batch] = []
        self.counts: Counter[Any] = Counter()
        self._n_changes, self._is_fair, self.is_due = 0, False, False
        self._runs_end = 0, 0  # the batches and rows up to the end of the latest run

    def learned(self, labels: list[Any]) -> None:
        self._usual.update(labels)
        self._n_usual += len(labels)
        if self._n_usual > 2 * max(_MOST_ROWS, len(labels)):
            self._usual = Counter({label: n // 2 + 1 for label, n in self._usual.items()})
            self._n_usual = self._usual.total()

    def holds(self, batch: Batch, labels: list[Any], n_late: int, may_wait: bool) -> bool:
        """Take the batch if it has to wait. Up to `n_late` labels may be late."""
        n_changes, n_grouped, surprise = 0, 0, 0.0
        for label, run in itertools.groupby(labels):
            n_rows, goes_on = len(list(run)), label == self._label
            self._label, self._n_alike = label, self._n_alike * goes_on + n_rows
            surprise = (self._n_alike - 1) * math.log(
                (self._n_usual + 1) / (self._usual[label] + 1)
            )
            n_grouped += n_rows * (surprise > _SURPRISE)
            if not goes_on:
                n_changes, self._visits[label] = n_changes + 1, self._visits[label] + 1
        is_grouped = 2 * n_grouped > len(labels)
        is_odd = surprise > _HINT and self._n_alike >= max(_HINT_ROWS, len(labels))
        if not (may_wait and (is_grouped or is_odd or self._waiting)):
            return False
        self._waiting.append(batch.copy())
        self.counts.update(labels)
        self._n_changes += n_changes
        n_rows, has_come_round = self.counts.total(), self._n_changes > len(self.counts) + 1
        self._is_fair = (is_grouped and has_come_round) or self._is_mixed()
        if is_grouped or (self._is_fair and self._runs_end[0]):
            self._runs_end = len(self._waiting), n_rows
        if n_rows > max(_MOST_ROWS, n_late):
            self._forget()  # This is the new normal.
        # The learners must not be left ignorant of a class that they hardly know.
        is_new = not self._usual[label] or (self._visits[label] < _VISITS and not n_late)
        was_luck = not (is_odd or self._runs_end[0])
        self.is_due = (
            self._is_fair or is_new or was_luck or self._n_changes > len(self.counts) + _STRAYS
        )
        return True

    def release(self) -> tuple[list[Batch], bool, list[Batch]]:
        """The runs shuffled, whether they are a fair sample to score, and the later batches."""
        waiting, (n_batches, n_rows), is_fair = self._waiting, self._runs_end, self._is_fair
        self._clear()
        if not n_batches:
            return [], True, waiting
        runs = join(waiting[:n_batches]).take(self._rng.permutation(n_rows))
        return (list(cut(runs, math.ceil(n_rows / n_batches))), is_fair, waiting[n_batches:])

    @np.errstate(all="ignore")
    def is_outage(self, runs: Batch, model: Any) -> bool:
        """Whether a run's label is one that a model says no more and no less often than usual."""
        labels, predicted = runs.y.ravel(), model.predict(runs.X)
        ((label, n_rows),) = Counter(labels.tolist()).most_common(1)
        chance = self._usual[label] / (self._n_usual + 1)
        is_common = self._visits[label] >= _VISITS and chance * len(self._usual) > 0.5
        is_as_usual = abs(np.mean(predicted == label) - chance) < _LEAST_SKILL * (1 - chance)
        return is_common and is_as_usual and n_rows > 0.9 * len(labels)

    def _is_mixed(self) -> bool:
        """Whether the rows that wait have the usual shares, by a test of chi squared."""
        n_classes, scale = len(self._usual), self.counts.total() / max(self._n_usual, 1)
        if len(self.counts) <= max(1, n_classes / 2):
            return False
        gaps = (
            (self.counts[label] - n * scale) ** 2 / (n * scale) for label, n in self._usual.items()
        )
        return sum(gaps) / (1 + scale) < n_classes + 3 * math.sqrt(2 * n_classes)


def unsorted(whole: Batch, random_state: Any) -> Batch:
    """Shuffled if each class comes in a run or a few. A learner would know only the last."""
    if type(whole.y) is not np.ndarray or whole.y.size != whole.n_rows:
        return whole
    labels = whole.y.ravel().tolist()
    n_runs, sizes = sum(1 for _ in itertools.groupby(labels)), Counter(labels).values()
    by_chance = len(labels) - sum(size**2 for size in sizes) / len(labels)
    if n_runs > _FEW_RUNS * len(sizes) or _FEW_RUNS * n_runs > by_chance:
        return whole
    return whole.take(np.random.default_rng(draw_seed(random_state)).permutation(whole.n_rows))
