"""The callback protocol, and what its hooks receive."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rising_select._record import UnitEvent


@dataclass(frozen=True, slots=True, kw_only=True)
class RetireEvent:
    """A candidate that will get no more units.

    Attributes
    ----------
    candidate : int
        The candidate's index.
    name : str
        Its name.
    status : str
        Why, such as "finished", "converged" or "failed".
    error : str or None
        The cause of a failure.
    """

    candidate: int
    name: str
    status: str
    error: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class ChangeEvent:
    """A stream has changed, and its race starts again.

    Attributes
    ----------
    batch : int
        The batch, from 1, at which the change was noticed.
    cause : str
        What moved: the leader's "scores", or the "inputs".
    """

    batch: int
    cause: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Progress:
    """The state of a race at one moment. It never changes, so a callback may keep it.

    Attributes
    ----------
    run : str
        A random identifier for this call of `fit` or `optimize`.
    n_candidates : int
        Candidates so far.
    n_units : int
        Units spent, those of a resumed checkpoint included.
    budget : int or None
        Units allowed.
    elapsed : float
        Seconds since this call began.
    time_budget : float or None
        Seconds allowed.
    maximize : bool
        False in an Optuna study that minimizes. Scores are never negated for it.
    best_index, best_name, best_score : int, str, float or None
        The leader and its best score; None until there is a finite score. On a stream the score
        is a recent mean, and None for the first ten scores after the start or a change.
    stop_reason : str or None
        Why the race ended; None before `on_end`.
    """

    run: str
    n_candidates: int
    n_units: int
    budget: int | None
    elapsed: float
    time_budget: float | None
    maximize: bool
    best_index: int | None
    best_name: str | None
    best_score: float | None
    stop_reason: str | None
    # Entry n is the best score after n units. It only grows, so all snapshots share it,
    # and the stop rules need no state of their own.
    _best_scores: Sequence[float | None] = field(repr=False, compare=False)


class Callback:
    """The hooks that a race calls. Subclass this, or pass any object with some of them.

    Hooks run in the process that called `fit` or `optimize`, between units. One that returns
    True stops the race, which then ends as if its budget had run out. An exception in a hook
    is raised to the caller.

    Examples
    --------
    >>> class StopAtFirstFailure(Callback):
    ...     def on_retire(self, event, progress):
    ...         return event.status == "failed"
    """

    def on_start(self, progress: Progress) -> bool | None:
        """Called before the first unit. Reset here whatever an earlier fit left behind."""

    def on_unit(self, event: UnitEvent, progress: Progress) -> bool | None:
        """Called after each unit, which `progress` already counts."""

    def on_retire(self, event: RetireEvent, progress: Progress) -> bool | None:
        """Called when a candidate leaves the race."""

    def on_change(self, event: ChangeEvent, progress: Progress) -> bool | None:
        """Called when a stream has changed."""

    def on_end(self, progress: Progress) -> None:
        """Called once however the race ends, also after an error or Ctrl-C."""
