"""The leading candidates' validation answers, and the noise of their distance from the best."""

import math
import time
from dataclasses import dataclass

import numpy as np

from rising_select._record import UnitEvent
from rising_select.training._noise import N_HALVES, Answer, Halves

#: A gap of up to so many standard errors is within the noise.
NOISE_WIDTH = 2
_MOST_KEPT = 10
_FEWEST_HALVES = 8
#: By candidate, the best first: a unit, its score and its answer.
Kept = dict[int, tuple[int, float, Answer]]


@dataclass(frozen=True)
class Noise:
    """Standard errors, NaN where unknown."""

    #: Of the best score.
    own: float
    #: By candidate, of its gap to that score.
    gaps: np.ndarray


class Answers:
    def __init__(self) -> None:
        self.kept: Kept = {}

    def note(self, event: UnitEvent, answer: Answer) -> None:
        """Take the answer of a candidate's best unit so far."""
        kept = self.kept | {event.candidate: (event.unit, event.score, answer)}
        best = sorted(kept, key=lambda index: (-kept[index][1], index))[:_MOST_KEPT]
        self.kept = {index: kept[index] for index in best}

    def noise(
        self, halves: Halves, best: list[UnitEvent | None], leader: int, metric: str, seconds: float
    ) -> Noise:
        """`best` has each candidate's best unit. It tries to take no longer than `seconds`."""
        answers = {
            index: answer
            for index, (unit, _, answer) in self.kept.items()
            if index < len(best) and (event := best[index]) and event.unit == unit
        }
        scores = np.array([event.score if event else np.nan for event in best])
        own, measured = _by_halves(halves, answers, scores[leader] - scores, leader, seconds)
        if math.isnan(own):
            own, measured = _by_folds(best, leader, metric)
        # One that is not measured may have less in common with the leader than those that are.
        gaps = np.where(np.isnan(scores), np.nan, max([own, *measured.values()]))
        gaps[list(measured)] = list(measured.values())
        gaps[leader] = 0.0
        return Noise(own, gaps)


def _by_halves(
    halves: Halves, answers: dict[int, Answer], gaps: np.ndarray, leader: int, seconds: float
) -> tuple[float, dict[int, float]]:
    """`answers` has the best first. If a crash lost the leader's, the next stands in."""
    if not answers:
        return math.nan, {}
    began, first = time.monotonic(), answers.get(leader, next(iter(answers.values())))
    led: list[float] = []
    while len(led) < _FEWEST_HALVES or (
        len(led) < N_HALVES and time.monotonic() - began < seconds / 2
    ):
        led.append(halves.score(first, len(led)))
    own, measured = halves.standard_error(np.array(led)), {}
    for index in (index for index in answers if index != leader and leader in answers):
        leads: list[float] = []
        for n_halves in (_FEWEST_HALVES, len(led)):
            leads += [led[h] - halves.score(answers[index], h) for h in range(len(leads), n_halves)]
            error = halves.standard_error(np.array(leads))
            if gaps[index] > 3 * NOISE_WIDTH * error:  # A rough figure serves one so far behind.
                break
        if math.isfinite(error):
            measured[index] = error
        if time.monotonic() - began > seconds:
            break
    return own, measured


def _by_folds(
    best: list[UnitEvent | None], leader: int, metric: str
) -> tuple[float, dict[int, float]]:
    folds = {index: np.array(event.scores[metric]) for index, event in enumerate(best) if event}
    if (n_folds := len(led := folds[leader])) < 2:
        return math.nan, {}
    errors = {index: np.std(led - each, ddof=1) / n_folds**0.5 for index, each in folds.items()}
    return float(led.std(ddof=1)) / n_folds**0.5, errors
