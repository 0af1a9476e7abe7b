"""How far scores and their differences would move on other validation rows.

A score on a random half of the rows varies about that on all of them as much as that one varies
between sets of rows. So the steering metric is computed on halves, the same for all candidates.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn import config_context

from rising_select._record import UnitEvent
from rising_select._utils._isolation import guarded
from rising_select.validation._rows import Rows
from rising_select.validation._scorer import ByMethod
from rising_select.validation._store import N_LEADERS, Store
from rising_select.validation._validation import Validation

#: A gap of up to so many standard errors is within the noise.
NOISE_WIDTH = 2
_FEWEST_HALVES, _MOST_HALVES = 8, 24
#: The standard error of the leader's score, and by candidate that of its gap to it.
_Errors = tuple[float, dict[int, float]]


@dataclass(frozen=True)
class Noise:
    """Standard errors, NaN where unknown."""

    #: Of the best score.
    own: float
    #: By candidate, of its gap to that score.
    gaps: np.ndarray
    #: Of the measured gaps between leaders. It is 0 if they predict alike, or none is known.
    usual_gap: float


def measure_noise(
    validation: Validation,
    store: Store,
    best: Sequence[UnitEvent | None],
    leader: int,
    seconds: float,
) -> Noise:
    """`best` has each candidate's best unit. It tries to take no longer than `seconds`."""
    scores = np.array([event.score if event else np.nan for event in best])
    sampled = _sampled(validation, store)
    own, measured = _by_halves(validation, sampled, scores[leader] - scores, leader, seconds)
    if math.isnan(own):
        own, measured = _by_folds(best, leader, validation.metric)
    # One that is not measured may have less in common with the leader than those that are.
    gaps = np.where(np.isnan(scores), np.nan, max([own, *measured.values()]))
    gaps[list(measured)] = list(measured.values())
    gaps[leader] = 0.0
    leaders = np.argsort(-scores, kind="stable")[:N_LEADERS]
    known = [measured[each] for each in leaders if measured.get(each, 0) > 0]
    return Noise(own, gaps, float(np.median(known)) if known else 0.0)


def _sampled(validation: Validation, store: Store) -> dict[int, ByMethod]:
    """The leaders' predictions for the sample, the best first."""
    sampled: dict[int, ByMethod] = {}
    for index in list(store.units())[:N_LEADERS]:
        predictions = store[index]
        if predictions.explain_score:
            places = validation.sample.places
            sampled[index] = {
                method: values if len(values) == len(places) else values[places]
                for method, values in predictions.by_method.items()
            }
    return sampled


def _by_halves(
    validation: Validation,
    sampled: dict[int, ByMethod],
    gaps: np.ndarray,
    leader: int,
    seconds: float,
) -> _Errors:
    """If a crash lost the leader's predictions, the next stand in."""
    if not sampled:
        return math.nan, {}
    began, sample = time.monotonic(), validation.sample

    @cache
    def half(number: int) -> tuple[np.ndarray, Rows]:
        order = np.random.default_rng([validation.seed, number]).permutation(sample.n_groups)
        chosen = np.flatnonzero(order[sample.groups] < sample.n_groups // 2)
        return chosen, sample.rows.take(chosen)

    def score(candidate: int, number: int) -> float:
        chosen, rows = half(number)
        predicted = {method: values[chosen] for method, values in sampled[candidate].items()}
        try:
            with guarded(Warning), config_context(skip_parameter_validation=True):
                return float(validation.steering.score(rows, predicted))
        except Exception:  # The metric is undefined on that half.
            return math.nan

    def standard_error(by_half: list[float]) -> float:
        known = [each for each in by_half if math.isfinite(each)]
        return float(np.std(known, ddof=1)) * sample.share**0.5 if len(known) > 3 else math.nan

    first = leader if leader in sampled else next(iter(sampled))
    led = [score(first, number) for number in range(_FEWEST_HALVES)]
    while len(led) < _MOST_HALVES and time.monotonic() - began < seconds / 2:
        led.append(score(first, len(led)))
    measured = {}
    for index in (index for index in sampled if index != leader and leader in sampled):
        leads: list[float] = []
        for n_halves in (_FEWEST_HALVES, len(led)):
            leads += [led[number] - score(index, number) for number in range(len(leads), n_halves)]
            error = standard_error(leads)
            if gaps[index] > 3 * NOISE_WIDTH * error:  # A rough figure serves one so far behind.
                break
        if math.isfinite(error):
            measured[index] = error
        if time.monotonic() - began > seconds:
            break
    return standard_error(led), measured


def _by_folds(best: Sequence[UnitEvent | None], leader: int, metric: str) -> _Errors:
    folds = {index: np.array(event.scores[metric]) for index, event in enumerate(best) if event}
    led = folds[leader]
    if len(led) < 2:
        return math.nan, {}
    errors = {index: np.std(led - each, ddof=1) / len(led) ** 0.5 for index, each in folds.items()}
    return float(led.std(ddof=1)) / len(led) ** 0.5, errors
