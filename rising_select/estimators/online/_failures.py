"""Telling the user which learners failed on a batch, and why."""

from sklearn.exceptions import FitFailedWarning

from rising_select._utils._warnings import warn
from rising_select.estimators.online._learner import StreamLearner
from rising_select.estimators.results._diagnosis import AllCandidatesFailed

Failures = dict[int, Exception]


def warn_of(failures: Failures, learners: list[StreamLearner], batch: int) -> None:
    if failures:
        message = f"These candidates failed on batch {batch} and were retired:"
        warn(message + _causes(failures, learners), FitFailedWarning)


def refusal(failures: Failures, learners: list[StreamLearner], batch: int) -> Exception:
    error = AllCandidatesFailed(
        f"Every candidate failed on batch {batch}, so the batch was refused and none was "
        f"retired. Check the batch and the scorer.{_causes(failures, learners)}"
    )
    error.__cause__ = next(iter(failures.values()))
    return error


def _causes(failures: Failures, learners: list[StreamLearner]) -> str:
    return "".join(
        f"\n- {learners[arm].name!r}: {type(error).__name__}: {error}"
        for arm, error in failures.items()
    )
