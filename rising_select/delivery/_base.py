"""A way of delivering says what to keep, how much time to hold back, and how to finish."""

import math
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from rising_select._record import UnitEvent
from rising_select._utils._text import describe
from rising_select._utils._warnings import warn
from rising_select.execution._clock import Clock
from rising_select.execution._job import Job
from rising_select.execution._ledger import Ledger
from rising_select.execution._loop import StopReason, Voice
from rising_select.execution._pool import WorkerPool
from rising_select.training._candidate import Candidate
from rising_select.training._workload import Keep, Workload
from rising_select.validation._noise import Noise, measure_noise
from rising_select.validation._threshold import with_threshold

#: Of a time budget, for measuring the noise of the scores.
_NOISE_SHARE = 0.015


@dataclass(frozen=True, kw_only=True)
class Model:
    """One candidate, fitted."""

    #: The `name` of the way in which it was.
    way: str
    candidate: int
    unit: int
    estimator: Any
    #: None unless it was trained on all rows.
    refit_seconds: float | None = None
    #: Set if `unit` may not be its best on the holdout.
    size: dict[str, int] | None = None


@dataclass(frozen=True, kw_only=True)
class Mean:
    """What predicts in place of the winner."""

    estimator: Any
    #: By candidate.
    weights: dict[int, float]
    score: float
    members: list[Model]
    #: For the validation rows, by method. None if it is the winner alone.
    predicted: dict[str, Any] | None = None


@dataclass(frozen=True)
class CrossCheck:
    """Of the leaders that met on further folds."""

    #: The highest point of each one's mean curve, over the holdout and those folds.
    scores: dict[int, float]
    n_folds: int
    #: The best score on the holdout at that time.
    top: float
    #: How many units each one had by then.
    done: dict[int, int]

    @property
    def winner(self) -> int:
        return max(self.scores, key=self.scores.__getitem__)


@dataclass(frozen=True, kw_only=True)
class Delivered:
    """What a fit returns. A stored race keeps it, so that going on loses none of it."""

    winner: Model
    #: The winner with its threshold.
    best_estimator: Any
    mean: Mean | None = None
    cross_check: CrossCheck | None = None


@dataclass(kw_only=True)
class Running:
    """A race as its way of delivering sees it."""

    workload: Workload
    ledger: Ledger
    clock: Clock
    candidates: Mapping[int, Candidate]
    family_of: Callable[[int], object]
    #: What the last fit of a resumed race returned.
    earlier: Delivered | None
    #: Once the race is over.
    noise: Noise | None = None
    #: Models that workers made side by side, before they were asked for.
    made: list[Model] = field(default_factory=list)
    #: It opens once the stored units have been observed.
    pool: WorkerPool = field(init=False)

    @property
    def classes(self) -> Any:
        return self.workload.validation.classes

    @property
    def standard_error(self) -> float:
        """Of the leader's score; 0 if it is unknown."""
        return self.noise.own if self.noise and self.noise.own >= 0 else 0.0

    def measure_noise(self, leader: int) -> Noise:
        ledger, seconds = self.ledger, _NOISE_SHARE * (self.ledger.time_budget or math.inf)
        validation = self.workload.validation
        return measure_noise(validation, ledger.store, ledger.contending(), leader, seconds)

    def best(self, candidate: int) -> UnitEvent:
        event = self.ledger.best[candidate]
        assert event is not None
        return event

    def job(self, candidate: int) -> Job:
        """For the model of its best unit."""
        best = self.best(candidate)
        return Job(candidate, self.ledger.done[candidate], best.unit, best.score)

    def worth_keeping(self, delivered: Delivered) -> Delivered:
        """The earlier one, if that is better and holds a closed candidate's model."""
        if self.earlier is None or self.can_make(self.earlier):
            return delivered
        both = delivered, self.earlier
        return max(both, key=lambda each: (each.mean or self.best(each.winner.candidate)).score)

    def can_make(self, delivered: Delivered) -> bool:
        members = delivered.mean.weights if delivered.mean else ()
        return {delivered.winner.candidate, *members} <= self.candidates.keys()

    @contextmanager
    def outliving(self, what: str, consequence: str) -> Iterator[None]:
        """Warn of an error in work that the fit can do without."""
        try:
            yield
        except Exception as error:
            if self.workload.raise_errors:
                raise
            cause = f"{what} failed ({describe(error)})"
            warn(f"{cause}, so {consequence}. error_score='raise' shows the traceback.")

    def earlier_model(self, way: str, candidate: int, units: Container[int] = ()) -> Model | None:
        """One that is made already, at one of `units`; by default its best."""
        units, models = units or [self.best(candidate).unit], list(self.made)
        if self.earlier is not None:
            models += [
                self.earlier.winner,
                *(self.earlier.mean.members if self.earlier.mean else []),
            ]
        for model in models:
            if (model.way, model.candidate) == (way, candidate) and model.unit in units:
                return model
        return None


class Delivery(Voice):
    """Subclasses set `keep`, hold time back in `observe`, and make models in `model_of`."""

    name: str
    keep = Keep()
    race: Running

    def start(self, race: Running) -> None:
        """Begin afresh, before any unit is observed."""
        self.race = race

    def resume(self) -> None:
        """Fetch what the stored race lacks, before any new unit."""

    def seconds_for(self, best: UnitEvent) -> float:
        """What `model_of` should take for a candidate with this best unit."""
        return 0.0

    def prepare(self, candidates: list[int]) -> None:
        """Their models are about to be asked for, the most wanted first."""

    def model_of(self, candidate: int) -> Model:
        """The best that the time left allows."""
        raise NotImplementedError

    def winning_model(self, winner: int, reason: StopReason) -> Model:
        return self.model_of(winner)

    def finish(self, winner: int, reason: StopReason) -> Delivered | None:
        model = self.winning_model(winner, reason)
        threshold = self.race.best(winner).threshold
        return Delivered(winner=model, best_estimator=with_threshold(model.estimator, threshold))


class NoModel(Delivery):
    """The scores are all that is wanted."""

    name = "none"

    def finish(self, winner: int, reason: StopReason) -> None:
        return None
