"""All that training needs besides a candidate, in one object that each worker is sent once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rising_select._utils._pickling import References
from rising_select._utils._rows import count_columns, count_rows
from rising_select.learners._base import Profile, Sizing
from rising_select.training._latency import Latency
from rising_select.validation._rows import Rows, single_output_classes
from rising_select.validation._validation import Validation


@dataclass(frozen=True, kw_only=True)
class Keep:
    """What must outlast a unit. The least is the leader's best model, on the first fold."""

    #: Any candidate's best model may be asked for.
    every_candidate: bool = False
    every_fold: bool = False
    #: If set, a bulky model is kept for the first fold alone, and the others need only predict.
    spares_bulk: bool = False
    #: The method whose predictions are stored for all validation rows, of models that have it.
    predictions: str | None = None

    def all_folds_of(self, profile: Profile) -> bool:
        return self.every_fold and not (self.spares_bulk and profile._is_bulky)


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
    #: The same for the rows of `X`, if each fold's training rows are scored too.
    train_score_params: dict[str, dict[str, Any]] | None = None
    #: The metric that steers the race.
    metric: str = "score"
    #: The user's cap, which is also the full training of a candidate that states none.
    max_units: int | None = None
    batch_size: int | None = None
    n_slices: int = 50
    #: The one that shapes the units. A resumed race keeps that of its first fit.
    time_budget: float | None = None
    seed: int = 0
    keep: Keep = field(default_factory=Keep)
    tunes_threshold: bool = False
    latency: Latency | None = None
    #: Of an earlier race, whose units are to be repeated on this data.
    raced_sizing: Sizing | None = None
    #: Whether a failed unit raises, or is reported.
    raise_errors: bool = False
    #: What candidates and models refer to as they travel: fit parameters and the user's code.
    references: References = field(default_factory=References)

    def __getstate__(self) -> dict[str, Any]:
        rebuilt = ("validation", "training")
        return {name: value for name, value in vars(self).items() if name not in rebuilt}

    @cached_property
    def validation(self) -> Validation:
        X, y = (self.X, self.y) if self.splits else (self.X_val, self.y_val)
        held = [rows for _, rows in self.splits]
        return self._scored(X, y, held, self.score_params, self.groups)

    @cached_property
    def training(self) -> Validation | None:
        """Each fold's training rows, if they are scored too."""
        if self.train_score_params is None:
            return None
        held = [rows for rows, _ in self.splits]
        return self._scored(self.X, self.y, held, self.train_score_params, groups=None)

    def _scored(
        self,
        X: Any,
        y: Any,
        held: list[np.ndarray],
        params: dict[str, dict[str, Any]],
        groups: np.ndarray | None,
    ) -> Validation:
        n_rows = count_rows(X)
        return Validation(
            X=X,
            source=Rows(y=y, n_rows=n_rows, params=params, task=self.task, classes=self._classes),
            held=held or [np.arange(n_rows)],
            groups=groups,
            given_scorers=self.scorers,
            metric=self.metric,
            seed=self.seed,
        )

    @cached_property
    def _classes(self) -> np.ndarray | None:
        return single_output_classes(self.y, self.task)

    @cached_property
    def n_rows(self) -> int:
        return count_rows(self.X)

    @cached_property
    def n_bytes(self) -> int:
        """Roughly those of X."""
        return 8 * getattr(self.X, "nnz", self.n_rows * count_columns(self.X))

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
        if self._classes is None:
            return count_columns(self.y)
        return len(self._classes) if len(self._classes) > 2 else 1
