"""What a study's other trials had scored by a given step. Higher is better throughout."""

import math
import threading
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

from optuna import Study
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from rising_select._utils._warnings import warn

_MOST_CACHED_STEPS = 2000
_CURVES_FOR_DIRECTION = 12


class Curve(NamedTuple):
    """A trial's reports in the order of their steps, with the best score up to each."""

    steps: list[int]
    scores: list[float]
    best: list[float]

    @classmethod
    def of(cls, reports: dict[int, float], sign: float) -> "Curve":
        steps = sorted(reports)
        scores = [sign * reports[step] for step in steps]
        top = -math.inf
        return cls(steps, scores, [top := score if score > top else top for score in scores])

    def without_last(self) -> "Curve":
        return Curve(self.steps[:-1], self.scores[:-1], self.best[:-1])


@dataclass(frozen=True)
class Standing:
    """How one score at one step compares with the other trials."""

    ahead: int  # had a better score by this step
    reached: int  # got as far as this step
    pruned: int  # were pruned before it
    best: float  # the best score at any step
    longest: int  # the last step of any trial
    longest_complete: int  # the last step of any complete trial; -1 for none


def sign_of(study: Study) -> float:
    """The factor that makes higher better."""
    return 1.0 if study.direction == StudyDirection.MAXIMIZE else -1.0


def is_broken(score: float) -> bool:
    """Whether a score is NaN or infinitely good. An infinitely bad one is only a bad step."""
    return not score < math.inf


class _Field:
    """A growing set of curves. Each step's column is sorted once, and then extended."""

    def __init__(self, sign: float, trials: Iterable[FrozenTrial] = ()) -> None:
        self.sign = sign
        self.curves: list[tuple[int, int, list[int], list[float]]] = []
        self.pruned_at: list[int] = []
        self.best = -math.inf
        self.longest = self.longest_complete = -1
        self.falling_majority = 0  # curves that fall, less those that do not
        self._columns: dict[int, tuple[int, list[float]]] = {}
        self.extend(trials)

    def extend(self, trials: Iterable[FrozenTrial]) -> None:
        n_pruned = len(self.pruned_at)
        for trial in trials:
            if trial.intermediate_values and trial.state != TrialState.FAIL:
                self._add(Curve.of(trial.intermediate_values, self.sign), trial.state)
        if len(self.pruned_at) > n_pruned:
            self.pruned_at.sort()

    def column(self, step: int) -> list[float]:
        """The best scores by `step` of the curves that span it, in rising order."""
        if len(self._columns) > _MOST_CACHED_STEPS:
            self._columns.clear()
        n_read, column = self._columns.get(step, (0, []))
        if n_read < len(self.curves):
            column = column + [
                best[bisect_right(steps, step) - 1]
                for first, last, steps, best in self.curves[n_read:]
                if last >= step >= first
            ]
            column.sort()
            self._columns[step] = len(self.curves), column
        return column

    def _add(self, curve: Curve, state: TrialState) -> None:
        steps, scores, best = curve
        if not math.isfinite(sum(scores)) and any(map(is_broken, scores)):
            return
        self.curves.append((steps[0], steps[-1], steps, best))
        self.best = max(self.best, best[-1])
        self.longest = max(self.longest, steps[-1])
        if state == TrialState.PRUNED:
            self.pruned_at.append(steps[-1])
        elif state == TrialState.COMPLETE:
            self.longest_complete = max(self.longest_complete, steps[-1])
        # Later survivors were picked for a lucky first score, so on noisy tasks they do fall.
        if len(self.curves) <= _CURVES_FOR_DIRECTION and len(steps) >= 4:
            self.falling_majority += 1 if _falls(curve) else -1


def _falls(curve: Curve) -> bool:
    """Whether a curve's loss of score dwarfs its gains, unlike one that is noisy or overfits."""
    scores, half = curve.scores, len(curve.scores) // 2
    loss = scores[0] - scores[-1]
    return loss > 3 * (curve.best[-1] - scores[0]) and max(scores[half:]) < min(scores[:2])


class Peers:
    """Reads one study. Finished trials never change, so each is read only once."""

    def __init__(self, sign: float) -> None:
        self._sign = sign
        self._lock = threading.Lock()
        self._warned = False
        self._forget()

    def standing(self, study: Study, number: int, step: int, score: float) -> Standing:
        """Compare `score` at `step` with every trial but the one with this number."""
        with self._lock:
            fields = self._read(study.get_trials(deepcopy=False), number)
            columns = [field.column(step) for field in fields]
            self._check_direction(fields)
            return Standing(
                ahead=sum(len(column) - bisect_right(column, score) for column in columns),
                reached=sum(map(len, columns)),
                pruned=bisect_right(fields[0].pruned_at, step - 1),
                best=max(field.best for field in fields),
                longest=max(field.longest for field in fields),
                longest_complete=fields[0].longest_complete,
            )

    def _forget(self) -> None:
        self._finished = _Field(self._sign)
        self._unfinished: list[int] = []
        self._n_read = 0

    def _read(self, trials: list[FrozenTrial], number: int) -> list[_Field]:
        """The finished trials, then the running ones if there are any."""
        # Positions are numbers, unless a database shows a later trial before an earlier one.
        in_order = bool(trials) and trials[-1].number == len(trials) - 1 >= self._n_read - 1
        if not in_order or (number < self._n_read and number not in self._unfinished):
            self._forget()
        unread = [trials[i] for i in self._unfinished] + trials[self._n_read :]
        finished: list[FrozenTrial] = []
        running: list[FrozenTrial] = []
        for trial in unread:
            done = trial.state.is_finished() and trial.number != number
            (finished if done else running).append(trial)
        if not in_order:
            field = _Field(self._sign, finished)
        else:
            field = self._extend(finished, running, len(trials))
        running = [trial for trial in running if trial.number != number]
        return [field, _Field(self._sign, running)] if running else [field]

    def _extend(self, finished: list[FrozenTrial], rest: list[FrozenTrial], n_read: int) -> _Field:
        try:
            self._finished.extend(finished)
            self._unfinished, self._n_read = [trial.number for trial in rest], n_read
        except BaseException:  # Ctrl-C half way would count trials twice
            self._forget()
            raise
        return self._finished

    def _check_direction(self, fields: list[_Field]) -> None:
        if self._warned or sum(len(field.curves) for field in fields) < 5:
            return
        if sum(field.falling_majority for field in fields) >= 2:
            self._warned = True
            given, other = ("maximize", "minimize")[:: int(self._sign)]
            warn(
                f"Most trials get worse as they train, given the study's direction={given!r}, so "
                f"RisingPruner may keep the worst ones. Use direction={other!r}, or report the "
                "same metric that the objective returns."
            )


_BY_STUDY: "WeakKeyDictionary[Study, Peers]" = WeakKeyDictionary()


def peers_of(study: Study) -> Peers:
    """The reader of this study object, which lasts as long as it does."""
    return _BY_STUDY.get(study) or _BY_STUDY.setdefault(study, Peers(sign_of(study)))
