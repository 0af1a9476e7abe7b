"""The one record of a unit, from its worker to the history, callbacks, checkpoint and results."""

from dataclasses import dataclass, field, fields
from typing import Any


def _detail(default: Any) -> Any:
    return field(default=default, repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class UnitEvent:
    """One unit of training that has just been scored.

    Attributes
    ----------
    candidate : int
        The candidate's index.
    name : str
        Its name.
    unit : int
        How many units it has had, this one included.
    score : float
        Its score after this unit; NaN if the unit failed.
    seconds : float
        How long the unit took.
    elapsed : float
        Seconds since the race began, with those of the fits that it resumes.
    scores : dict
        In `fit`, each metric's score on each fold. Empty if the unit failed.
    size : dict
        In `fit`, how far the model is trained, such as `{"n_estimators": 40}`.
    error : str or None
        Why the unit failed.
    converged : bool
        Whether more units would change nothing, though the candidate has some left.
    next_seconds, refit_seconds : float or None
        Estimates of the candidate's next unit, and of a refit to this one.
    threshold : float or None
        Under `tune_threshold`, the one at which it has these scores.
    """

    candidate: int
    name: str
    unit: int
    score: float
    seconds: float
    elapsed: float = _detail(0.0)
    scores: dict[str, tuple[float, ...]] = field(default_factory=dict, repr=False, compare=False)
    size: dict[str, int] = field(default_factory=dict, repr=False, compare=False)
    error: str | None = _detail(None)
    converged: bool = _detail(False)
    next_seconds: float | None = _detail(None)
    refit_seconds: float | None = _detail(None)
    threshold: float | None = _detail(None)
    # At a candidate's best unit so far, its times and size for `cv_results_`.
    _costs: dict[str, Any] | None = field(default=None, repr=False, compare=False)

    def __setstate__(self, state: dict[str, Any] | list[Any]) -> None:
        if isinstance(state, list):  # 0.1.0 pickled the values of its five fields
            names = ("candidate", "name", "unit", "score", "seconds")
            state = dict(zip(names, state, strict=True), scores={}, size={})
        vars(self).update(state)


@dataclass(frozen=True, kw_only=True)
class Responding(UnitEvent):
    """A candidate's best unit so far, with validation predictions that are not for the history."""

    #: For an ensemble.
    response: Any = field(repr=False, compare=False)
    #: For the noise of its score.
    answer: Any = field(repr=False, compare=False)

    def plain(self) -> UnitEvent:
        return UnitEvent(**{each.name: getattr(self, each.name) for each in fields(UnitEvent)})
