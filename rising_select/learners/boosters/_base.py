"""What the boosting libraries share: a size cut into slices, and a slow path that always works."""

import copy
import sys
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

from rising_select._utils._clone import clone
from rising_select._utils._inspect import is_count, settings_of
from rising_select.learners._base import Costs, Fold, Sizing
from rising_select.learners._files import without_snapshots
from rising_select.learners._safe import ContinuingLearner, Safe
from rising_select.learners._slices import WARM_UP_SIZE, doubling, slice_ends, slice_growth
from rising_select.learners.boosters._tools import Params, given


class BoostingLearner(ContinuingLearner):
    """Adds rounds to a live booster, or fits afresh at doubling sizes where none can be kept.

    `estimator` is never fitted. Every model handed out is a clone of it with `_settings` applied
    and its size set, so that a plain fit of that model's parameters gives that model.
    """

    resumable = False

    library: ClassVar[str]
    class_names: ClassVar[tuple[str, ...]]
    #: The parameters that can hold the number of rounds, the one that prevails first
    #: and the usual one last.
    size_names: ClassVar[tuple[str, ...]]
    default_size: ClassVar[int] = 100
    #: What a round costs beside one of LightGBM's.
    round_cost: ClassVar[float] = 1.0
    #: The arguments of `fit` that the live booster honours.
    live_fit_params: ClassVar[frozenset[str]] = frozenset({"sample_weight"})
    safe: ClassVar[Safe]
    #: True in the subclass that takes all settings that are not known to be safe.
    restarts: ClassVar[bool] = False

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        params = settings_of(estimator)
        self._is_live = self._stays_live(estimator, params, fold.fit_params)
        self.adds_members, self.starts_afresh = self._is_live, not self._is_live
        self._sizes = self._plan(estimator, params, fold.sizing, fold.fit_params)
        self._ends_early = len(self._sizes) < len(self._plan(estimator, params, fold.sizing, {}))
        self._n_units = 0
        self._model: Any = None
        self._size_names = self._size_names_in(params)
        #: Roughly what the live booster works in, and what a round adds. `_start` sets them.
        self._working_bytes = self._round_bytes = 0
        if self._is_live:
            self._start()

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        if not isinstance(estimator, cls._classes()):
            return False
        # A subclass with a constructor of its own may have no size to set.
        params = settings_of(estimator)
        sized = bool(given(params, cls.size_names)) or type(estimator) in cls._classes()
        return sized and is_count(cls._full_size(params))

    @classmethod
    def is_safe(cls, estimator: Any, sizing: Sizing) -> bool:
        params = settings_of(estimator)
        return cls.safe.allows_all(given(params, params).items())

    @classmethod
    def count_units(cls, estimator: Any, sizing: Sizing) -> int:
        return len(cls._plan(estimator, settings_of(estimator), sizing, {}))

    @classmethod
    def count_members(cls, estimator: Any, sizing: Sizing, fit_params: Params) -> Sequence[int]:
        params = settings_of(estimator)
        is_live = cls._stays_live(estimator, params, fit_params)
        return cls._plan(estimator, params, sizing, fit_params) if is_live else ()

    def step(self) -> None:
        size = self._sizes[self._n_units]
        if self._is_live:
            self._model = None
            self._add_rounds(self._size(), size)
        else:
            self._model = self._plain_fit(self.estimator, self.fold, size)
        self._n_units += 1
        self.converged = self._ends_early and self._n_units == len(self._sizes)

    def model(self) -> Any:
        if self._model is None:
            self._model = self.keep_model()()
        return self._model

    @classmethod
    def refit(cls, estimator: Any, fold: Fold, n_units: int) -> Any:
        sizes = cls._plan(estimator, settings_of(estimator), fold.sizing, fold.fit_params)
        return cls._plain_fit(estimator, fold, sizes[min(n_units, len(sizes)) - 1])

    def predict_validation(self, method: str) -> Any:
        return self._predict_live(method) if self._is_live else None

    def trained_size(self) -> dict[str, int]:
        return dict.fromkeys(self._size_names, self._size())

    def keep_model(self) -> Callable[[], Any]:
        if self._is_live:
            return partial(self._model_at, self._mark())
        # A model of the slow path is never trained further, so it need not be copied yet.
        return partial(copy.deepcopy, self._model)

    def estimate_costs(self) -> Costs:
        growth = slice_growth(tuple(self._sizes), self._n_units)
        if not self._is_live and self._n_units < len(self._sizes):
            growth = self._sizes[self._n_units] / self._size()
        if not self._is_live:
            return Costs(training=growth, scoring=growth, refit=1.0)
        memory = self._working_bytes + self._round_bytes * self._size()
        return Costs(training=growth, scoring=growth, memory=memory)

    @classmethod
    def shrink_for_warm_up(cls, estimator: Any) -> None:
        params = settings_of(estimator)
        size = min(cls._full_size(params), WARM_UP_SIZE)
        estimator.set_params(**cls._changes(params, {}, size) | cls._manners(params, {}))

    def _size(self) -> int:
        return self._sizes[self._n_units - 1] if self._n_units else 0

    # What each library provides.

    @classmethod
    @abstractmethod
    def _can_continue(cls, params: Params) -> bool:
        """Whether, with these parameters, a smaller model is a prefix of a larger one."""

    @classmethod
    @abstractmethod
    def _settings(cls, params: Params, fit_params: Params) -> Params:
        """The parameters that racing changes. They show on the model."""

    @classmethod
    def _manners(cls, params: Params, fit_params: Params) -> Params:
        """Parameters for threads and logging. They change no prediction, and are taken back."""
        return {}

    @abstractmethod
    def _start(self) -> None:
        """Set up the live booster, with no rounds yet."""

    @abstractmethod
    def _add_rounds(self, start: int, stop: int) -> None:
        """Take the live booster from `start` rounds to `stop`."""

    @abstractmethod
    def _predict_live(self, method: str) -> Any:
        """As `predict_validation`."""

    def _mark(self) -> Any:
        """What `_model_at` needs to find the present model again: by default, its rounds."""
        return self._size()

    @abstractmethod
    def _model_at(self, mark: Any, /) -> Any:
        """A plain fitted estimator, as the live booster was at a mark."""

    # What follows from that.

    @classmethod
    def _classes(cls) -> tuple[Any, ...]:
        # No estimator comes from a library that was never imported, so import none here.
        module = sys.modules.get(cls.library)
        return tuple(getattr(module, name) for name in cls.class_names if hasattr(module, name))

    @classmethod
    def _full_size(cls, params: Params) -> Any:
        sizes = (params[name] for name in cls.size_names if params.get(name) is not None)
        return next(sizes, cls.default_size)

    @classmethod
    def _stays_live(cls, estimator: Any, params: Params, fit_params: Params) -> bool:
        return (
            not cls.restarts
            and type(estimator) in cls._classes()  # a subclass may fit or predict in its own way
            and given(fit_params, fit_params).keys() <= cls.live_fit_params
            and cls._can_continue(params)
        )

    @classmethod
    def _plan(cls, estimator: Any, params: Params, sizing: Sizing, fit_params: Params) -> list[int]:
        """The number of rounds after each unit."""
        sizes = list(slice_ends(int(cls._full_size(params)), sizing, cls.round_cost))
        return sizes if cls._stays_live(estimator, params, fit_params) else doubling(sizes)

    @classmethod
    def _sized(cls, estimator: Any, fit_params: Params, size: int) -> Any:
        """An unfitted clone with the parameters that a model of `size` rounds shows."""
        changes = cls._changes(settings_of(estimator), fit_params, size)
        return clone(estimator).set_params(**changes)

    @classmethod
    def _changes(cls, params: Params, fit_params: Params, size: int) -> Params:
        return cls._settings(params, fit_params) | dict.fromkeys(cls._size_names_in(params), size)

    @classmethod
    def _size_names_in(cls, params: Params) -> list[str]:
        return list(given(params, cls.size_names)) or [cls.size_names[-1]]

    @classmethod
    def _plain_fit(cls, estimator: Any, fold: Fold, size: int) -> Any:
        model = cls._sized(estimator, fold.fit_params, size)
        fit_params = without_snapshots(fold.fit_params)
        if not (manners := cls._manners(settings_of(model), fit_params)):
            return model.fit(fold.X, fold.y, **fit_params)
        fitted = clone(model).set_params(**manners).fit(fold.X, fold.y, **fit_params)
        return cls._adopt(model, fitted)

    @classmethod
    def _adopt(cls, model: Any, fitted: Any) -> Any:
        """Give the unfitted `model` what `fitted` has learnt, and leave its parameters alone."""
        raise NotImplementedError
