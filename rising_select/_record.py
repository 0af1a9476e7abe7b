"""The one record of a unit, from its worker to the history, callbacks, checkpoint and results."""

from dataclasses import dataclass, field
from typing import Any, TypedDict

from rising_select._upgrade import Upgradable

#: By metric, the score on each fold.
Scores = dict[str, tuple[float, ...]]


def _detail(default: Any) -> Any:
    return field(default=default, repr=False, compare=False)


class ModelCosts(TypedDict):
    """Seconds by fold, and bytes."""

    fit_time: list[float]
    score_time: list[float]
    model_size: float


@dataclass(frozen=True, kw_only=True)
class UnitEvent(Upgradable):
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
    scores: Scores = field(default_factory=dict, repr=False, compare=False)
    size: dict[str, int] = field(default_factory=dict, repr=False, compare=False)
    error: str | None = _detail(None)
    converged: bool = _detail(False)
    next_seconds: float | None = _detail(None)
    refit_seconds: float | None = _detail(None)
    threshold: float | None = _detail(None)
    # At a candidate's best unit so far: for `cv_results_`, and on their way to the store.
    _costs: ModelCosts | None = field(default=None, repr=False, compare=False)
    _predictions: Any = field(default=None, repr=False, compare=False)
    #: There too, under `return_train_score`: the scores on the training rows, or why it has none.
    _train_scores: Scores | None = field(default=None, repr=False, compare=False)
    _train_error: str | None = field(default=None, repr=False, compare=False)
    #: If it changed an ensemble: the share by which it lowered the loss, and its weight there.
    _worth: tuple[float, float] | None = field(default=None, repr=False, compare=False)
    #: Set if its model took more than `max_latency` allows: its seconds for a row.
    _too_slow: float | None = field(default=None, repr=False, compare=False)
