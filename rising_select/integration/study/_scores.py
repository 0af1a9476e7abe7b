"""What a study records of its trials' scores, for one objective or several."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import NamedTuple

from optuna import Study
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from rising_select.integration.study._records import BEST, OWNER, REPORTS, UNRETURNED

#: A number for each objective.
Scores = tuple[float, ...]
_RECENT = 25  # complete trials that tell how a returned value differs from the reports


class Best(NamedTuple):
    step: int
    scores: Scores


def signs_of(study: Study) -> Scores:
    """The factors that make higher better."""
    return tuple(1.0 if each == StudyDirection.MAXIMIZE else -1.0 for each in study.directions)


def signed(scores: Sequence[float], signs: Scores) -> Scores:
    return tuple(sign * score for sign, score in zip(signs, scores, strict=True))


def is_covered(point: Scores, by: Iterable[Scores]) -> bool:
    """Whether any of these signed scores is at least as good in every objective."""
    return any(all(map(float.__ge__, other, point)) for other in by)


def best_of(trial: FrozenTrial, signs: Scores) -> Best | None:
    """The step that a trial is judged by, if it has any with a finite score."""
    if len(signs) == 1:
        return _best_report(trial.intermediate_values, signs[0])
    noted = trial.system_attrs.get(BEST)
    return Best(noted["step"], tuple(noted["scores"])) if noted else None


def count_steps(trial: FrozenTrial) -> int:
    noted = trial.system_attrs.get(BEST)
    return noted["steps"] if noted else len(trial.intermediate_values)


def has_returned(trial: FrozenTrial) -> bool:
    """Whether it reported under `optimize`, and then gave its own value."""
    marks = trial.system_attrs
    return trial.state == TrialState.COMPLETE and REPORTS in marks and UNRETURNED not in marks


def longest_returned(study: Study) -> int:
    return max(map(count_steps, filter(has_returned, study.get_trials(deepcopy=False))), default=0)


def _best_report(reports: Mapping[int, float], sign: float) -> Best | None:
    finite = [(-sign * score, step) for step, score in reports.items() if math.isfinite(score)]
    if not finite:
        return None
    step = min(finite)[1]
    return Best(step, (reports[step],))


class Values:
    """Puts unfinished trials on the scale of those that returned, which may be another metric's."""

    def __init__(self, signs: Scores) -> None:
        self._signs = signs
        self._differences: dict[int, list[float]] = {}
        self.offsets = [0.0] * len(signs)

    def learn(self, trials: Iterable[FrozenTrial]) -> None:
        count = len(self._differences)
        for trial in trials:
            if trial.state != TrialState.COMPLETE or trial.number in self._differences:
                continue
            best = best_of(trial, self._signs)
            if best and not _yields(trial) and all(map(math.isfinite, trial.values)):
                pairs = zip(trial.values, best.scores, strict=True)
                self._differences[trial.number] = [value - score for value, score in pairs]
        if len(self._differences) > count:
            recent = list(self._differences.values())[-_RECENT:]
            self.offsets = [median(column) for column in zip(*recent, strict=True)]

    def of(self, trial: FrozenTrial, best: Best) -> list[float]:
        if _yields(trial):
            return list(best.scores)
        return [score + offset for score, offset in zip(best.scores, self.offsets, strict=True)]


def _yields(trial: FrozenTrial) -> bool:
    return OWNER in trial.system_attrs and REPORTS not in trial.system_attrs
