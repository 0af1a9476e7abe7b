"""The protocol by which one model family is trained a unit at a time."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np

from rising_select._utils._pickling import count_bytes

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Sizing:
    """What decides how a candidate's training is cut into units. All folds share it."""

    n_rows: int  # of the largest training fold
    n_columns: int
    batch_size: int | None
    n_slices: int
    time_budget: float | None
    n_outputs: int = 1  # trees in a round of boosting: one per target, or per class beyond two


@dataclass(kw_only=True, eq=False)
class Fold:
    """One split's data as the last step of a candidate sees it, after any transformers.

    Candidates with equal preprocessing share the arrays and `cache`, so treat them as read-only.
    In a refit, `X_val` and `y_val` are None.
    """

    X: Any
    y: Any
    fit_params: dict[str, Any]
    X_val: Any
    y_val: Any
    classes: np.ndarray | list[np.ndarray] | None
    sizing: Sizing
    seed: int
    cache: dict[Hashable, Any] = field(default_factory=dict)
    #: Whether this is the one fit that may write the files which the estimator's settings name.
    _may_write_files: bool = False
    #: Whether nothing but `predict_validation` will be asked of its learner.
    _is_only_scored: bool = False

    def shared(self, key: Hashable, build: Callable[[], T]) -> T:
        """Build something from the data once, such as its bins, for all who ask with `key`."""
        if key not in self.cache:
            self.cache[key] = build()
        return self.cache[key]


@dataclass(frozen=True, kw_only=True)
class Profile:
    """A learner's units, size and costs for one estimator. The race plans by this alone."""

    #: The units of its full training. None if no setting says.
    n_units: int | None
    #: Its trees or rounds after each unit, if a unit only adds to those before it.
    members: tuple[int, ...] = ()
    #: Whether each unit is a whole fit, so that its model costs that unit and not all so far.
    starts_afresh: bool = False
    #: Whether it has `shrink_for_warm_up`.
    warms_up: bool = False
    #: Whether it has `continue_on_all_rows`.
    continues: bool = False
    #: A model with `members` is timed on this many rows.
    _timed_rows: int = 1000
    #: Whether the mean of its folds' models beats a refit, as a member of an ensemble.
    _is_better_bagged: bool = False
    #: Whether its models are too large to hold for every fold, where it can be refitted.
    _is_bulky: bool = False


@dataclass(frozen=True, kw_only=True)
class Costs:
    """What a learner expects to spend next, by which a time budget is planned."""

    #: Training the next unit, as a multiple of training the last one.
    training: float = 1.0
    #: Scoring it, as a multiple of scoring the last one.
    scoring: float = 1.0
    #: A refit on as many rows as the fold has, as a multiple of training the last unit. None is
    #: what all units so far took.
    refit: float | None = None
    #: The bytes that it holds while it waits. None is the size of its pickle.
    memory: int | None = None


class Learner(ABC):
    """Trains one estimator on one fold, a unit at a time.

    `estimator` is the learner's own seeded clone. A learner is pickled without `fold`, which is
    put back on loading, so reach the data through `self.fold` and keep no copy of it.
    """

    #: False if training does not go on exactly after pickling; it is then replayed instead.
    resumable = True
    #: True if a unit whose model cannot be scored is no failure, and the next follows at once.
    skips_unscorable_units = False

    def __init__(self, estimator: Any, fold: Fold) -> None:
        self.estimator = estimator
        self.fold = fold
        #: Set by `step` when more units would change nothing.
        self.converged = False

    @classmethod
    @abstractmethod
    def supports(cls, estimator: Any) -> bool:
        """Whether this learner can train `estimator` with its present settings."""

    @classmethod
    def declare(cls, estimator: Any, sizing: Sizing, fit_params: dict[str, Any]) -> Profile:
        """Its units, size and costs. Define this, or only `count_units`."""
        return Profile(
            n_units=cls.count_units(estimator, sizing),
            warms_up=defines(cls, "shrink_for_warm_up"),
            continues=defines(cls, "continue_on_all_rows"),
        )

    @classmethod
    def count_units(cls, estimator: Any, sizing: Sizing) -> int | None:
        """How many units make up the estimator's full training; None if no setting says."""
        raise NotImplementedError

    @abstractmethod
    def step(self) -> None:
        """Train one more unit."""

    def model(self) -> Any:
        """A plain fitted estimator as trained so far, valid until the next `step`."""
        return self.estimator

    @classmethod
    def refit(cls, estimator: Any, fold: Fold, n_units: int) -> Any:
        """Train a fresh `estimator` on all rows, as far as `n_units` took it in the race."""
        learner = cls(estimator, fold)
        for _ in range(n_units):
            learner.step()
            if learner.converged:
                break
        return learner.model()

    # The rest are optional, and make a race quicker, better planned or better reported.

    @classmethod
    def accepts_fit_params(cls, estimator: Any, fit_params: dict[str, Any]) -> bool:
        """Whether these arguments to `fit` can be honoured; if not, the next learner is asked."""
        return True

    def trained_size(self) -> dict[str, int]:
        """The parameters that would make a plain fit train this far, such as trees or epochs."""
        return {}

    def predict_validation(self, method: str) -> Any:
        """What `model().<method>(fold.X_val)` returns, or None if there is no cheaper way."""
        return None

    def keep_model(self) -> Callable[[], Any]:
        """A function that gives the present model, also after more units. It must pickle.

        It is made whenever the candidate takes the lead and called only for the winner, so leave
        to it all the work that can wait.
        """
        return partial(as_it_is, copy.deepcopy(self.model()))

    def estimate_costs(self) -> Costs:
        """What the next unit and a refit should cost. By default all units are alike."""
        return Costs()

    def weigh_model(self) -> tuple[Any, int]:
        """Something that predicts as `model()` does, and the bytes of that model's pickle."""
        model = self.model()
        return model, count_bytes(model)

    @classmethod
    def shrink_for_warm_up(cls, estimator: Any) -> None:
        """Define this to make a clone small, where one unit on large data may take too long.

        Under a short time budget, a few such clones are then fitted on samples first.
        """
        raise NotImplementedError

    @classmethod
    def continue_on_all_rows(cls, model: Any, fold: Fold) -> Any:
        """Define this to refit by training the best `model` further, in place of `refit`."""
        raise NotImplementedError


def defines(learner: type[Learner], method: str) -> bool:
    """Whether a learner has its own version of an optional method."""
    return any(method in vars(cls) for cls in learner.__mro__ if cls is not Learner)


def as_it_is(model: T) -> T:
    return model
