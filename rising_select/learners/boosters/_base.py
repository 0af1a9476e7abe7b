"""What the boosting libraries share: a live booster whose size is cut into slices."""

import sys
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from rising_select._utils._clone import clone
from rising_select._utils._inspect import is_count, settings_of
from rising_select.learners._base import Costs, Fold, Learner, Profile, Sizing
from rising_select.learners._safe import Safe
from rising_select.learners._slices import WARM_UP_SIZE, slice_ends, slice_growth
from rising_select.learners.boosters._tools import Params, given
from rising_select.learners.generic._samples import for_any_size


class BoostingLearner(Learner):
    """Adds rounds to a live booster. `RestartedBooster` takes the settings that allow none.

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

    def __init__(self, estimator: Any, fold: Fold) -> None:
        super().__init__(estimator, fold)
        params = settings_of(estimator)
        self._sizes, self._size_names = self.plan(params, fold.sizing), self.size_names_in(params)
        self._n_units = 0
        self._model: Any = None
        #: Roughly what the live booster works in, and what a round adds. `_start` sets them.
        self._working_bytes = self._round_bytes = 0
        self._start()

    @classmethod
    def supports(cls, estimator: Any) -> bool:
        if type(estimator) not in cls.classes():  # A subclass may fit or predict in its own way.
            return False
        params = settings_of(estimator)
        return is_count(cls.full_size(params)) and cls.is_safe(estimator, params)

    @classmethod
    def accepts_fit_params(cls, estimator: Any, fit_params: Params) -> bool:
        return given(fit_params, fit_params).keys() <= cls.live_fit_params

    @classmethod
    def declare(cls, estimator: Any, sizing: Sizing, fit_params: Params) -> Profile:
        sizes = cls.plan(settings_of(estimator), sizing)
        return Profile(n_units=len(sizes), members=sizes, warms_up=True, _is_better_bagged=True)

    def step(self) -> None:
        self._model = None
        self._add_rounds(self._size(), self._sizes[self._n_units])
        self._n_units += 1

    def model(self) -> Any:
        if self._model is None:
            self._model = self.keep_model()()
        return self._model

    @classmethod
    def refit(cls, estimator: Any, fold: Fold, n_units: int) -> Any:
        size = cls.plan(settings_of(estimator), fold.sizing)[:n_units][-1]
        return cls.plain_fit(estimator, fold, size)

    def trained_size(self) -> dict[str, int]:
        return dict.fromkeys(self._size_names, self._size())

    def keep_model(self) -> Callable[[], Any]:
        return partial(self._model_at, self._mark())

    def estimate_costs(self) -> Costs:
        growth = slice_growth(self._sizes, self._n_units)
        memory = self._working_bytes + self._round_bytes * self._size()
        return Costs(training=growth, scoring=growth, memory=memory)

    @classmethod
    def shrink_for_warm_up(cls, estimator: Any) -> None:
        params = settings_of(estimator)
        size = min(cls.full_size(params), WARM_UP_SIZE)
        estimator.set_params(**cls._changes(params, {}, size) | cls._manners(params, {}))

    def _size(self) -> int:
        return self._sizes[self._n_units - 1] if self._n_units else 0

    # What each library provides.

    @classmethod
    def is_safe(cls, estimator: Any, params: Params) -> bool:
        """Whether, with these parameters, a smaller model is known to be a prefix of a larger."""
        return all(cls.safe.allows(*setting) for setting in given(params, params).items())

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

    def _mark(self) -> Any:
        """What `_model_at` needs to find the present model again: by default, its rounds."""
        return self._size()

    @abstractmethod
    def _model_at(self, mark: Any, /) -> Any:
        """A plain fitted estimator, as the live booster was at a mark."""

    # What follows from that.

    @classmethod
    def classes(cls) -> tuple[Any, ...]:
        # No estimator comes from a library that was never imported, so import none here.
        module = sys.modules.get(cls.library)
        return tuple(getattr(module, name) for name in cls.class_names if hasattr(module, name))

    @classmethod
    def full_size(cls, params: Params) -> Any:
        sizes = (params[name] for name in cls.size_names if params.get(name) is not None)
        return next(sizes, cls.default_size)

    @classmethod
    def plan(cls, params: Params, sizing: Sizing) -> tuple[int, ...]:
        """The number of rounds after each unit."""
        return slice_ends(int(cls.full_size(params)), sizing, cls.round_cost)

    @classmethod
    def _sized(cls, estimator: Any, fit_params: Params, size: int) -> Any:
        """An unfitted clone with the parameters that a model of `size` rounds shows."""
        changes = cls._changes(settings_of(estimator), fit_params, size)
        return clone(estimator).set_params(**changes)

    @classmethod
    def _changes(cls, params: Params, fit_params: Params, size: int) -> Params:
        return cls._settings(params, fit_params) | dict.fromkeys(cls.size_names_in(params), size)

    @classmethod
    def size_names_in(cls, params: Params) -> list[str]:
        return list(given(params, cls.size_names)) or [cls.size_names[-1]]

    @classmethod
    def plain_fit(cls, estimator: Any, fold: Fold, size: int) -> Any:
        model = cls._sized(estimator, fold.fit_params, size)
        fit_params = for_any_size(fold.fit_params)
        if not (manners := cls._manners(settings_of(model), fit_params)):
            return model.fit(fold.X, fold.y, **fit_params)
        fitted = clone(model).set_params(**manners).fit(fold.X, fold.y, **fit_params)
        return cls._adopt(model, fitted)

    @classmethod
    def _adopt(cls, model: Any, fitted: Any) -> Any:
        """Give the unfitted `model` what `fitted` has learnt, and leave its parameters alone."""
        raise NotImplementedError
