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
from rising_select._utils._rows import find_classes, take
from rising_select.learners._base import Fold
from rising_select.training._preprocessing import (
    Routed,
    fit_transformers,
    transform,
    transform_targets,
)

T = TypeVar("T")


@dataclass(kw_only=True, eq=False)
class Prepared:
    """One split after one preprocessing."""

    transformers: list[Any]
    X: Any
    y: Any
    X_val: Any
    y_val: Any
    seconds: float
    #: The part of `seconds` that went to the validation rows.
    validation_seconds: float = 0.0
    cache: dict[Hashable, Any] = field(default_factory=dict)
    #: How long each entry of `cache` took to build.
    build_seconds: dict[Hashable, float] = field(default_factory=dict)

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


@dataclass(frozen=True)
class Begun:
    """A preprocessing that more steps may follow. Its training rows are `rows` of `n_rows`."""

    prepared: Prepared
    rows: np.ndarray | None
    n_rows: int
    randomness: GlobalRandomness

    def through(self, steps: list[tuple[Any, Routed]]) -> Self:
        started, data = time.perf_counter(), self.prepared
        with self.randomness:
            fitted, data.X, data.y = fit_transformers(steps, data.X, data.y, self.rows, self.n_rows)
            if data.X_val is not None:
                fitted_at = time.perf_counter()
                data.X_val = transform(fitted, data.X_val)
                data.validation_seconds += time.perf_counter() - fitted_at
                data.y_val = transform_targets(fitted, data.y_val)
        data.transformers = [*data.transformers, *fitted]
        data.seconds += time.perf_counter() - started
        return self

    def copy(self) -> Self:
        """The next steps may write to their input."""
        data = self.prepared
        arrays = {name: take(getattr(data, name), None) for name in ("X", "y", "X_val")}
        own = replace(data, **arrays, cache={}, build_seconds={})
        return replace(self, prepared=own, randomness=copy.copy(self.randomness))
