"""One split's rows on their way through a candidate's transformers, and after them."""

import copy
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from rising_select._utils._isolation import GlobalRandomness
from rising_select._utils._pickling import count_bytes
from rising_select._utils._pipeline import SplitsRows
from rising_select._utils._rows import find_classes, take
from rising_select.learners._base import Fold
from rising_select.training._preprocessing import (
    Routed,
    fit_transformers,
    transform,
    transform_targets,
)

T = TypeVar("T")


@dataclass(eq=False)
class Prepared:
    """One split after some steps of a preprocessing. It trains on `rows` of `n_rows`."""

    X: Any
    y: Any
    X_val: Any
    y_val: Any
    rows: np.ndarray | None
    n_rows: int
    randomness: GlobalRandomness
    seconds: float
    transformers: list[Any] = field(default_factory=list)
    #: The part of `seconds` that went to the validation rows.
    validation_seconds: float = 0.0
    cache: dict[Hashable, Any] = field(default_factory=dict)
    #: How long each entry of `cache` took to build.
    build_seconds: dict[Hashable, float] = field(default_factory=dict)
    _X_scored: Any = None

    def through(self, steps: list[tuple[Any, Routed]]) -> Self:
        started = time.perf_counter()
        with self.randomness:
            fitted, self.X, self.y = fit_transformers(steps, self.X, self.y, self.rows, self.n_rows)
            if self.X_val is not None:
                fitted_at = time.perf_counter()
                self.X_val = transform(fitted, self.X_val)
                self.validation_seconds += time.perf_counter() - fitted_at
                self.y_val = transform_targets(fitted, self.y_val)
        self.transformers = [*self.transformers, *fitted]
        self.seconds += time.perf_counter() - started
        return self

    def X_to_score(self, raw_rows: Callable[[], Any]) -> Any:
        """The training rows as `predict` gets them. `fit_transform` may have given others."""
        if not self.transformers:
            return self.X
        if self._X_scored is None:
            self._X_scored = transform(self.transformers, raw_rows())
            self.n_bytes += count_bytes(self._X_scored)
        return self._X_scored

    def copy(self, steps: list[tuple[Any, Routed]]) -> Self:
        """For the next steps. They may write to their input, as none of our own does."""
        names = (
            []
            if steps and all(isinstance(step, SplitsRows) for step, _ in steps)
            else ["X", "y", "X_val"]
        )
        arrays = {name: take(getattr(self, name), None) for name in names}
        randomness = copy.copy(self.randomness)
        return replace(self, **arrays, randomness=randomness, cache={}, build_seconds={})

    @cached_property
    def n_bytes(self) -> int:
        """Twice the rows, since learners keep converted copies, and some for small objects."""
        return 2 * count_bytes((self.X, self.X_val)) + self.transformer_bytes + 2**19

    @cached_property
    def transformer_bytes(self) -> int:
        return count_bytes(self.transformers) if self.transformers else 0

    @cached_property
    def classes(self) -> np.ndarray | list[np.ndarray] | None:
        return find_classes(self.y)


@dataclass(kw_only=True, eq=False)
class TimedFold(Fold):
    """A fold that tells one-off set-up from training, for estimates of what comes next."""

    prepared: Prepared
    #: Seconds that this fold's learner has spent building shared things.
    building: float = 0.0
    used: set[Hashable] = field(default_factory=set)

    def shared(self, key: Hashable, build: Callable[[], T]) -> T:
        self.used.add(key)
        if key not in self.cache:
            started, before = time.perf_counter(), self.building
            self.cache[key] = build()
            seconds = time.perf_counter() - started
            self.prepared.build_seconds[key] = seconds - (self.building - before)
            self.building = before + seconds
        return self.cache[key]

    @property
    def setup_seconds(self) -> float:
        """What it took, whoever paid, to prepare all that the learner uses."""
        built = self.prepared.build_seconds
        return self.prepared.seconds + sum(built.get(key, 0.0) for key in self.used)
