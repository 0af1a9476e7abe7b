"""All that training needs besides a candidate, in one object that each worker is sent once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rising_select._utils._pickling import References
from rising_select._utils._rows import count_columns, count_rows
from rising_select.learners._base import Sizing


@dataclass(frozen=True, kw_only=True, eq=False)
class Workload:
    """The data, splits and scorers of one fit."""

    X: Any
    y: Any
    #: Training and validation rows of each fold. Empty when `X_val` is given.
    splits: list[tuple[np.ndarray, np.ndarray]]
    X_val: Any = None
    y_val: Any = None
    task: str | None = None
    #: A number for each row of `X_val` if it is given, else of `X`. Equal ones validate together.
    groups: np.ndarray | None = None
    #: By metric; a lone one is called "score". None is the estimator's own `score`. A callable
    #: that returns a dict stands for the metrics that are its keys.
    scorers: dict[str, Callable[..., Any] | None]
    #: Keyword arguments by scorer. Arrays follow the rows of `X_val` if it is given, else of `X`.
    score_params: dict[str, dict[str, Any]]
    #: The metric that steers the race.
    metric: str = "score"
    #: The user's cap, which is also the full training of a candidate that states none.
    max_units: int | None = None
    batch_size: int | None = None
    n_slices: int = 50
    #: The one that shapes the units. A resumed race keeps that of its first fit.
    time_budget: float | None = None
    seed: int = 0
    #: Whether every candidate keeps its best model, and sends its validation predictions.
    ensemble: bool = False
    tunes_threshold: bool = False
    #: Whether it resumes a race that 0.1.0 stored, and so keeps that one's learners and splits.
    began_earlier: bool = False
    #: Of an earlier race, whose units are to be repeated on this data.
    raced_sizing: Sizing | None = None
    #: Whether a failed unit raises, or is reported.
    raise_errors: bool = False
    #: What candidates and models refer to as they travel: fit parameters and the user's code.
    references: References = field(default_factory=References)

    @property
    def scorer_name(self) -> str:
        """The key in `scorers` of the one that gives the steering metric."""
        return self.metric if self.metric in self.scorers else "score"

    @cached_property
    def n_rows(self) -> int:
        return count_rows(self.X)

    @cached_property
    def n_bytes(self) -> int:
        """Roughly those of X."""
        return 8 * getattr(self.X, "nnz", self.n_rows * count_columns(self.X))

    @cached_property
    def n_validation_rows(self) -> int:
        """Of the first fold."""
        return len(self.splits[0][1]) if self.splits else count_rows(self.X_val)

    @cached_property
    def row_ratio(self) -> float:
        """All rows, per row that one unit trains on over all folds."""
        raced = sum(len(train) for train, _ in self.splits)
        return self.n_rows / raced if raced else 0.0

    @cached_property
    def sizing(self) -> Sizing:
        return self.raced_sizing or Sizing(
            n_rows=max((len(train) for train, _ in self.splits), default=self.n_rows),
            n_columns=count_columns(self.X),
            batch_size=self.batch_size,
            n_slices=self.n_slices,
            time_budget=self.time_budget,
            n_outputs=self._count_outputs(),
        )

    def _count_outputs(self) -> int:
        if self.y is None or count_columns(self.y) > 1 or self.task != "classifier":
            return count_columns(self.y)
        n_classes = len(set(np.asarray(self.y).ravel().tolist()))
        return n_classes if n_classes > 2 else 1
