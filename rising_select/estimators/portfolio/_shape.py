"""The few facts about a table and its labels from which the portfolio follows."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rising_select.tables.encoding._numbers import shift_and_scale
from rising_select.validation._loss import Loss

#: Folds take rows of a narrow table at about this pace, and leave time for all families.
_ROWS_PER_SECOND = 2000
_NARROW = 30
#: So many rows, and so many of each class, give a score to within about a percent of its error.
_SCORED_ROWS, _SCORED_OF_CLASS = 30_000, 2000


@dataclass(frozen=True, eq=False)
class Shape:
    task: str
    y: np.ndarray
    n_columns: int
    is_sparse: bool = False
    is_weighted: bool = False
    loss: Loss = field(default_factory=Loss)
    #: Of monotonic constraints, for the first features of each view. Empty if there are none.
    signs: tuple[int, ...] = ()

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def classifies(self) -> bool:
        return self.task == "classifier"

    @property
    def is_multi_output(self) -> bool:
        return self.y.ndim > 1 and self.y.shape[1] > 1

    @property
    def is_wide(self) -> bool:
        """Most columns are then likely to be noise, and all of them are dear."""
        if self.is_multi_output or self.signs:
            return False  # Columns are selected for one output, and would lose their places.
        return self.n_columns > max(5 * self.n_selected, 0 if self.is_sparse else self.n_rows / 10)

    @property
    def n_selected(self) -> int:
        """On a wide table, most models get only so many columns."""
        return 1000 if self.is_sparse else 100

    @property
    def is_large(self) -> bool:
        """Too large for features that take sorting each column."""
        return self.n_rows * max(self.n_columns, _NARROW) > 3_000_000

    @cached_property
    def class_sizes(self) -> np.ndarray:
        return np.unique(self.y, return_counts=True)[1] if self.classifies else np.array([])

    @property
    def n_trees(self) -> int:
        """In a round of boosting."""
        return len(self.class_sizes) if len(self.class_sizes) > 2 else 1

    @property
    def work(self) -> float:
        """What a round of boosting costs, in rows of a narrow table."""
        width = self.n_selected if self.is_wide else self.n_columns
        return self.n_rows * self.n_trees * max(width / _NARROW / (10 if self.is_sparse else 1), 1)

    @property
    def encodes_by_label(self) -> bool:
        """It takes enough rows for inner folds, and adds a column for each class."""
        if self.is_multi_output or self.n_rows < 200:
            return False
        return not self.classifies or (self.class_sizes.min() >= 15 and self.n_trees <= 12)

    @cached_property
    def has_odd_scale(self) -> bool:
        """Whether the labels are too small, too large or too far from 0 for 32-bit floats."""
        if self.classifies:
            return False
        sample = self.y[:: self.n_rows // 1000 + 1].astype(float)
        centre, scale = shift_and_scale(sample.reshape(len(sample), -1))
        return bool(centre.any() or (scale != 1).any())

    @cached_property
    def is_skewed(self) -> bool:
        """Whether the labels are never negative, and have a long tail."""
        if self.classifies or self.is_multi_output or self.y.min() < 0:
            return False
        shares = self.y.ravel() / (self.y.max() or 1.0)
        third_moment = np.mean((shares - shares.mean()) ** 3)
        return bool(shares.min() < 0.5 < shares.max() and third_moment > shares.std() ** 3)

    @property
    def folds_per_second(self) -> float:
        """Of a time budget."""
        return _ROWS_PER_SECOND / max(self.work, 2000)

    @property
    def enough_to_score(self) -> float:
        """More validation rows would change no choice, and are better trained on."""
        rarest = self.class_sizes.min() if self.classifies and not self.is_multi_output else np.inf
        return float(max(_SCORED_ROWS, _SCORED_OF_CLASS * self.n_rows / rarest))
