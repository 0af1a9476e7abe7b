"""One process's split and preprocessed data, shared among candidates."""

import copy
import time
from collections.abc import Callable, Container, Hashable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from rising_select._utils._compat import metric_of
from rising_select._utils._inspect import is_pairwise, is_sklearn, task_of
from rising_select._utils._isolation import GlobalRandomness
from rising_select._utils._rows import take, take_params
from rising_select.training._candidate import Candidate
from rising_select.training._prepared import Prepared, TimedFold
from rising_select.training._preprocessing import Parts, take_apart
from rising_select.training._workload import Workload

#: Candidates yet to be proposed may need a preprocessing again, so unused ones of this size stay.
_SPARE_BYTES = 2**27
#: So do about this many unused things that learners have built from one of them.
_SPARE_SHARED = 64
#: Beyond that size, rows that are prepared at this pace are little more than a copy.
_BYTES_PER_SECOND = 5e8


class Folds:
    """Builds each distinct preprocessing of each split once, when it is first needed."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self._prepared: dict[str, dict[int | None, Prepared]] = {}
        #: By opening and split: its result, and how many preprocessings have yet to go on from it.
        self._openings: dict[tuple[str, int | None], tuple[Prepared, int]] = {}
        #: By preprocessing: the starting candidates that have yet to come here.
        self._awaited: dict[str, int] = {}
        self._may_recur: set[str] = set()
        self._most_shared = _SPARE_SHARED
        self._seeded = GlobalRandomness(workload.seed)
        self._cut: dict[tuple[int, int], tuple[Any, Any]] = {}

    def randomness(self, candidate: Candidate) -> GlobalRandomness:
        """Global generators for a candidate, which start from the same state every time."""
        fresh = copy.copy(self._seeded)
        fresh.needed, fresh.devices = candidate.may_draw_globally, candidate.devices
        return fresh

    def scoring_randomness(self, candidate: Candidate) -> AbstractContextManager[None]:
        scorers = self.workload.scorers.values()
        # A swap takes as long as scoring a small model, and these draw nothing.
        is_stock = all(s is None or is_sklearn(metric_of(s)) for s in scorers)
        if is_stock and not candidate.may_draw_globally:
            return nullcontext()
        fresh = self.randomness(candidate)
        fresh.needed |= not all(s is None or is_sklearn(type(s)) for s in scorers)
        return fresh

    def note_arrival(self, candidate: Candidate) -> None:
        key = candidate.preprocessing
        if candidate.n_alike is None:
            self._may_recur.add(key)
        else:
            self._awaited[key] = self._awaited.get(key, candidate.n_alike) - 1

    def free(self, in_use: Container[str], *, for_good: bool = False) -> None:
        """Let go of the preprocessings that are not in use, and not likely to be."""
        spare_bytes = 0
        if for_good:
            self._openings.clear()
        for key in [key for key in reversed(self._prepared) if key not in in_use]:
            if not for_good and self._awaited.get(key):
                continue
            if not for_good and key in self._may_recur and spare_bytes < _SPARE_BYTES:
                spare_bytes += sum(each.n_bytes for each in self._prepared[key].values())
            else:
                del self._prepared[key]

    def free_shared(self, in_use: Callable[[], set[Hashable]]) -> None:
        """Once many bins and the like have piled up, let go of those that nobody uses."""
        caches = [each.cache for splits in self._prepared.values() for each in splits.values()]
        if max(map(len, caches), default=0) > self._most_shared:
            used = in_use()
            for cache in caches:
                for key in cache.keys() - used:
                    del cache[key]
            self._most_shared = _SPARE_SHARED + max(map(len, caches))

    def extra_bytes(self, in_use: Iterable[str]) -> int:
        """What these preprocessings hold beyond the largest, which any race needs."""
        held = [self._prepared.get(key, {}).values() for key in in_use]
        if len(held) < 2:
            return 0
        sizes = [sum(each.n_bytes for each in splits) for splits in held]
        return sum(sizes) - max(sizes)

    def fold(self, candidate: Candidate, split: int | None) -> TimedFold:
        """The data of one split for a candidate's last step; with None, all rows."""
        parts = take_apart(candidate.estimator, candidate.fit_params)
        if self._is_only_refit(split):
            prepared = self._prepare(candidate, parts, None)
        else:
            key = candidate.preprocessing
            by_split = self._prepared[key] = self._prepared.pop(key, {})  # latest last
            if split not in by_split:
                by_split[split] = self._prepare(candidate, parts, split)
            prepared = by_split[split]
        return TimedFold(
            X=prepared.X,
            y=prepared.y,
            fit_params=self._take_params(parts.fit_params, self._rows(split)[0]),
            X_val=prepared.X_val,
            y_val=prepared.y_val,
            classes=prepared.classes if task_of(parts.last) == "classifier" else None,
            sizing=self.workload.sizing,
            seed=self.workload.seed,
            cache=prepared.cache,
            prepared=prepared,
            _may_write_files=self._is_only_refit(split),
        )

    def raw_validation(self, candidate: Candidate, split: int) -> Any:
        """A fresh copy of the validation rows as the user gave them."""
        train, validation = self._rows(split)
        if validation is None:
            return take(self.workload.X_val, None)
        return self._take_X(candidate, validation, train)

    def raw_training(self, candidate: Candidate, split: int) -> Any:
        """A fresh copy of the training rows as the user gave them."""
        train, _ = self._rows(split)
        return self._take_X(candidate, train, train)

    def _is_only_refit(self, split: int | None) -> bool:
        """Then no other candidate needs its preprocessing, or shares the user's files."""
        return split is None and not self.workload.keep.every_candidate

    def _take_params(self, params: dict[str, Any], rows: Any) -> dict[str, Any]:
        """Cut each array once for all candidates. It is held, so that its id stays its own."""
        for name, value in params.items():
            if (id(value), id(rows)) not in self._cut:
                cut = take_params({name: value}, rows, self.workload.n_rows)[name]
                self._cut[id(value), id(rows)] = value, cut
        return {name: self._cut[id(value), id(rows)][1] for name, value in params.items()}

    def _rows(self, split: int | None) -> tuple[Any, Any]:
        if split is None or not self.workload.splits:
            return None, None
        return self.workload.splits[split]

    def _take_X(self, candidate: Candidate, rows: Any, train: Any) -> Any:
        X = self.workload.X
        if rows is None or not is_pairwise(candidate.estimator):
            return take(X, rows)
        if not hasattr(X, "iloc") and not hasattr(X, "tocsr"):
            X = np.asarray(X)
        if len(X.shape) != 2 or X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel or distance must be square, got {X.shape}.")
        X = take(X, rows)
        return X.iloc[:, train].to_numpy() if hasattr(X, "iloc") else X[:, train]

    def _prepare(self, candidate: Candidate, parts: Parts, split: int | None) -> Prepared:
        opening = None if self._is_only_refit(split) else candidate.opening
        if opening is None:
            return self._raw(candidate, parts, split).through(parts.transformers)
        key, steps = (opening.key, split), parts.transformers
        begun, n_waiting = self._openings.pop(key, (None, opening.n_users))
        begun = begun or self._raw(candidate, parts, split).through(steps[: opening.n_steps])
        worth_holding = max(_SPARE_BYTES, _BYTES_PER_SECOND * begun.seconds)
        if n_waiting > 1 and self.workload.n_bytes < worth_holding:
            self._openings[key] = begun, n_waiting - 1
        return begun.copy(steps[opening.n_steps :]).through(steps[opening.n_steps :])

    def _raw(self, candidate: Candidate, parts: Parts, split: int | None) -> Prepared:
        started, workload = time.perf_counter(), self.workload
        train, validation = self._rows(split)
        X, y = workload.X, workload.y
        # Transformers may write to their input, so they always get a copy.
        if train is not None or parts.transformers:
            X, y = self._take_X(candidate, train, train), take(y, train)
        X_val = y_val = None
        if split is not None:
            X_val = self.raw_validation(candidate, split)
            y_val = workload.y_val if validation is None else take(workload.y, validation)
        seconds, randomness = time.perf_counter() - started, self.randomness(candidate)
        return Prepared(X, y, X_val, y_val, train, workload.n_rows, randomness, seconds)
