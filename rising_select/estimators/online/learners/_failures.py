"""Telling a bad batch from a bad learner, and the user of both."""

import copy
import math
from contextlib import suppress
from typing import NamedTuple

from sklearn.exceptions import FitFailedWarning

from rising_select._utils._text import by_cause, describe
from rising_select._utils._warnings import warn
from rising_select.estimators.online._scoring import StreamScorer
from rising_select.estimators.online.learners._learner import StreamLearner
from rising_select.estimators.results._diagnosis import AllCandidatesFailed

# After this many failures in a row a learner is set aside, and offered batches ever more rarely.
_MOST_MISSES, _LONGEST_WAIT = 3, 1024


class Failure(NamedTuple):
    error: Exception
    in_training: bool
    #: Whether it is its learner's 1st, 10th, 100th...
    is_news: bool = False


Failures = dict[int, Failure]


def blame(
    failures: Failures, learners: list[StreamLearner], scorer: StreamScorer, batch: int
) -> bool:
    """Retire the learners that are broken for good, and say if any model has left the race."""
    models = {arm: learners[arm].model for arm in failures}
    for arm, failure in failures.items():
        learner = learners[arm]
        learner.n_skipped += 1
        learner.n_misses += 1
        failures[arm] = failure._replace(is_news=math.log10(learner.n_skipped).is_integer())
        if not mend(learner, failure, scorer):
            learner.error, learner.retry_at = describe(failure.error), math.inf
        elif learner.n_misses >= _MOST_MISSES or not learner.age:
            wait = min(2 ** min(learner.n_misses // 2, 30), _LONGEST_WAIT)
            learner.error, learner.retry_at = describe(failure.error), batch + wait
    return any(learners[arm].error or learners[arm].model is not models[arm] for arm in failures)


def mend(learner: StreamLearner, failure: Failure, scorer: StreamScorer) -> bool:
    """Say if the learner works, after going back to an earlier model if it has to."""
    if _works(learner, failure, scorer):
        return True
    for earlier in learner.copies.all():
        if _works(learner.with_model(earlier.model, earlier.age), failure, scorer):
            learner.replace(earlier, earlier.batch)
            return True
    return False


def _works(learner: StreamLearner, failure: Failure, scorer: StreamScorer) -> bool:
    """Repeat what failed, on rows that the learner once took."""
    if (rows := learner.sound_rows) is None:
        return True
    try:
        if failure.in_training:
            trial = learner.with_model(copy.deepcopy(learner.model), learner.age)
            trial.learn(rows, scorer.classes)
        else:
            scorer.respond(learner.model, rows.X)
            with suppress(ValueError):  # The rows may be too few for the scorer.
                scorer.of_model(learner.model, rows)
    except Exception:
        return False
    return True


def warn_of(failures: Failures, learners: list[StreamLearner], batch: int) -> None:
    retired = {arm: each for arm, each in failures.items() if learners[arm].is_retired}
    skipped = {arm: each for arm, each in failures.items() if arm not in retired and each.is_news}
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
