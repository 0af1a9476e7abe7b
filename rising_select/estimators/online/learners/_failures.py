"""Telling a bad batch from a bad learner, and the user of both."""

import copy
import math
from typing import NamedTuple

from sklearn.exceptions import FitFailedWarning

from rising_select._utils._text import by_cause, describe
from rising_select._utils._warnings import warn
from rising_select.estimators.online._scoring import Judge, Undefined
from rising_select.estimators.online.learners._learner import StreamLearner
from rising_select.estimators.results._diagnosis import AllCandidatesFailed
from rising_select.schedulers._trend import Trends

# After this many failures in a row a learner is set aside, and offered batches ever more rarely.
_MOST_MISSES, _LONGEST_WAIT = 3, 1024


class Failure(NamedTuple):
    error: Exception
    in_training: bool


Failures = dict[int, Failure]


def blame(
    failures: Failures, learners: list[StreamLearner], judge: Judge, trends: Trends, batch: int
) -> None:
    """Retire the broken learners, unless a spare can take over. The others only miss this batch."""
    for arm, failure in failures.items():
        learner = learners[arm]
        learner.n_skipped += 1
        learner.n_misses += 1
        is_broken = _fails_on_sound_rows(learner, failure, learners, judge)
        if is_broken and learner.spare is not None and learner.spare.age:
            learner.swap(learner.spare)
            learner.spare = None
            trends.forget(arm)  # Those were the broken model's scores.
        elif is_broken:
            learner.error, learner.retry_at = describe(failure.error), math.inf
        elif learner.n_misses >= _MOST_MISSES or not learner.age:
            wait = min(2 ** min(learner.n_misses // 2, 30), _LONGEST_WAIT)
            learner.error, learner.retry_at = describe(failure.error), batch + wait


def _fails_on_sound_rows(
    learner: StreamLearner, failure: Failure, learners: list[StreamLearner], judge: Judge
) -> bool:
    """Repeat what failed, on rows that the learner once took."""
    if learner.sound_rows is None:
        return False
    try:
        if failure.in_training:
            copy.deepcopy(learner).learn(learner.sound_rows, judge.classes)
        else:
            rivals = (each.model for each in learners if each is not learner and each.age)
            judge.score(learner.model, learner.sound_rows, rivals)
    except Exception as error:
        return not isinstance(error, Undefined)
    return False


def warn_of(failures: Failures, learners: list[StreamLearner], batch: int) -> None:
    retired = {arm: each for arm, each in failures.items() if learners[arm].is_retired}
    skipped = {
        arm: each
        for arm, each in failures.items()
        if arm not in retired and math.log10(learners[arm].n_skipped).is_integer()
    }
    if retired:
        message = f"These candidates failed on batch {batch} and were retired:"
        warn(message + _causes(retired, learners), FitFailedWarning)
    if skipped:
        message = (
            f"These candidates could not take batch {batch} and will be offered later ones. "
            "cv_results_['n_skipped'] counts such batches."
        )
        warn(message + _causes(skipped, learners), FitFailedWarning)


def refusal(failures: Failures, learners: list[StreamLearner], batch: int) -> Exception:
    error = AllCandidatesFailed(
        f"Every candidate failed on batch {batch}, so the batch was refused and none was "
        f"retired. Check the batch and the scorer.{_causes(failures, learners)}"
    )
    error.__cause__ = next(iter(failures.values())).error
    return error


def _causes(failures: Failures, learners: list[StreamLearner]) -> str:
    causes = ((repr(learners[arm].name), describe(each.error)) for arm, each in failures.items())
    return "".join(by_cause(causes))
