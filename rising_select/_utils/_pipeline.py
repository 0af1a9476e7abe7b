"""The one walk from an estimator, through its Pipelines, to the step that is trained."""

from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from rising_select._utils._inspect import is_stock


class SplitsRows:
    """For our steps that split their training rows. Their `fit` takes `groups` and `times`."""

    __metadata_request__fit: ClassVar = {"groups": True, "times": True}


@dataclass(frozen=True)
class Unwrapped:
    """An estimator as the wrappers on the way in, outermost first, and what they end in."""

    wrappers: list[Any]
    last: Any

    @property
    def prefix(self) -> str:
        """What `fit` needs before a parameter's name to pass it to `last`."""
        return "".join(f"{each.steps[-1][0]}__" for each in self._pipelines)

    @property
    def setting_prefix(self) -> str:
        """The same for `set_params`, which has to name a wrapper's regressor too."""
        names = (e.steps[-1][0] if isinstance(e, Pipeline) else "regressor" for e in self.wrappers)
        return "".join(f"{name}__" for name in names)

    @property
    def transformers(self) -> list[Any]:
        """The steps before `last`, placeholders included."""
        return [step for each in self._pipelines for _, step in each.steps[:-1]]

    @property
    def _pipelines(self) -> list[Pipeline]:
        return [each for each in self.wrappers if isinstance(each, Pipeline)]


def unwrap(estimator: Any, *, targets: bool = False, plain: bool = False) -> Unwrapped:
    """Walk through Pipelines, and with `targets` through TransformedTargetRegressors too.

    `plain` stops at a Pipeline whose `fit` might do anything but fit its steps in turn.
    """
    wrappers: list[Any] = []
    while True:
        if isinstance(estimator, Pipeline) and (_is_plain(estimator) if plain else estimator.steps):
            inner = estimator.steps[-1][1]
        elif targets and _transforms_targets(estimator):
            inner = estimator.regressor
        else:
            return Unwrapped(wrappers, estimator)
        wrappers.append(estimator)
        estimator = inner


def trained_step(estimator: Any) -> Unwrapped:
    """The walk to the estimator that is trained in units."""
    return unwrap(estimator, targets=True, plain=True)


def is_skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def _transforms_targets(estimator: Any) -> bool:
    return is_stock(estimator, TransformedTargetRegressor) and hasattr(estimator.regressor, "fit")


def _is_plain(pipeline: Pipeline) -> bool:
    """False also for a malformed Pipeline, whose own `fit` then says what is wrong."""
    if not is_stock(pipeline, Pipeline) or pipeline.transform_input is not None:
        return False
    try:
        *head, last = (step for _, step in pipeline.steps)
    except (TypeError, ValueError):
        return False
    return hasattr(last, "fit") and all(is_skipped(s) or hasattr(s, "transform") for s in head)
