"""What a study's other trials had scored by a given step. Higher is better throughout."""

import math
import threading
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from optuna import Study
from optuna.trial import FrozenTrial, TrialState

from rising_select._utils._warnings import warn
from rising_select.integration.study._scores import signs_of
from rising_select.schedulers._curves import (
    LARGEST,
    PRIOR,
    Scale,
    clipped,
    decay_of,
    gain_of,
    spread_of,
    standing_of,
    vote_of,
)

_MOST_CACHED_STEPS = 2000
_CURVES_FOR_DIRECTION = 12
_NO_COLUMN = np.empty((2, 0))


class Curve(NamedTuple):
    """A trial's reports in the order of their steps, clipped as the scheduler's rewards are."""

    steps: list[int]
    scores: list[float]

    @classmethod
    def of(cls, reports: dict[int, float], sign: float) -> "Curve | None":
        """None if a score is broken."""
        steps = sorted(reports)
        scores = [sign * reports[step] for step in steps]
        if sum(map(abs, scores)) < LARGEST:
            return cls(steps, scores)
        return None if any(map(is_broken, scores)) else cls(steps, list(map(clipped, scores)))

    def without_last(self) -> "Curve":
        return Curve(self.steps[:-1], self.scores[:-1])


class Others(NamedTuple):
    """A study's other trials, seen from one step."""

    bests: np.ndarray  #: of those that reached the step, the best score by then
    standings: np.ndarray  #: and what the scheduler would have ranked them by
    n_ended: int  #: those that ended before it
    scale: Scale  #: from all their steps; its spread is 0 if the scores show none
    longest: int  #: the last step of any trial
    longest_complete: int  #: the last step of any complete trial; -1 for none


def is_broken(score: float) -> bool:
    """Whether a score is NaN or infinitely good. An infinitely bad one is only a bad step."""
    return not score < math.inf


class _Field:
    """A growing set of curves. Each step's column is worked out once, and then extended."""

    def __init__(self, sign: float, trials: Iterable[FrozenTrial] = ()) -> None:
        self.sign = sign
        self.curves: list[tuple[list[int], np.ndarray]] = []
        self.ended_at: list[int] = []
        self.peaks_and_firsts = _NO_COLUMN
        self.earlier = self.later = 0.0  # the votes on how fast curves flatten
        self.longest = self.longest_complete = -1
        self.falling_majority = 0  # curves that fall, less those that do not
        self._scale: Scale | None = None
        self._columns: dict[int, tuple[int, np.ndarray]] = {}
        self.extend(trials)

    def extend(self, trials: Iterable[FrozenTrial]) -> None:
        added = []
        for trial in trials:
            counts = trial.intermediate_values and trial.state != TrialState.FAIL
            if counts and (curve := Curve.of(trial.intermediate_values, self.sign)):
                self._add(curve, trial.state)
                added.append((max(curve.scores), curve.scores[0]))
        if added:
            self.peaks_and_firsts = _joined([self.peaks_and_firsts, np.array(added).T])
            self.ended_at.sort()
            self._scale = None

    def scale(self) -> Scale:
        self._scale = self._scale or _scale_of([self])
        return self._scale

    def column(self, step: int) -> np.ndarray:
        """The best score and the standing by `step`, in two rows, of the curves that span it."""
        if len(self._columns) > _MOST_CACHED_STEPS:
            self._columns.clear()
        n_read, column = self._columns.get(step, (0, _NO_COLUMN))
        if n_read < len(self.curves):
            by_length = defaultdict(list)  # so that numpy takes many curves at once
            for steps, scores in self.curves[n_read:]:
                if steps[-1] >= step >= steps[0]:
                    n = bisect_right(steps, step)
                    by_length[n].append(scores[:n])
            column = _joined([column, *map(_column_of, by_length.values())])
            self._columns[step] = len(self.curves), column
        return column

    def _add(self, curve: Curve, state: TrialState) -> None:
        steps, scores = curve
        self.curves.append((steps, np.array(scores)))
        self.longest = max(self.longest, steps[-1])
        if state.is_finished():
            self.ended_at.append(steps[-1])
        if state == TrialState.COMPLETE:
            self.longest_complete = max(self.longest_complete, steps[-1])
        for doublings in range(2, len(scores).bit_length()):
            # A margin in spreads would make the votes depend on when the trial was read.
            earlier, later = vote_of(scores[: 2**doublings], margin=0.0)
            self.earlier += earlier
            self.later += later
        # Later survivors were picked for a lucky first score, so on noisy tasks they do fall.
        if len(self.curves) <= _CURVES_FOR_DIRECTION and len(steps) >= 4:
            self.falling_majority += 1 if _falls(scores) else -1


def _scale_of(fields: list[_Field]) -> Scale:
    peaks, firsts = _joined([field.peaks_and_firsts for field in fields])
    earlier = PRIOR[0] + sum(field.earlier for field in fields)
    later = PRIOR[1] + sum(field.later for field in fields)
    spread = spread_of(peaks, firsts) if peaks.size else 0.0
    return Scale(float(peaks.max(initial=-math.inf)), spread, decay_of(earlier, later))


def _column_of(equally_long: list[np.ndarray]) -> np.ndarray:
    curves = np.array(equally_long).T
    bests = curves.max(axis=0)
    return np.array([bests, standing_of(bests, gain_of(curves))])


def _joined(columns: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(columns, axis=1) if len(columns) > 1 else columns[0]


def _falls(scores: list[float]) -> bool:
    """Whether a curve's loss of score dwarfs its gains, unlike one that is noisy or overfits."""
    loss, late = scores[0] - scores[-1], scores[len(scores) // 2 :]
    return loss > 3 * (max(scores) - scores[0]) and max(late) < min(scores[:2])


class Peers:
    """Reads one study. Finished trials never change, so each is read only once."""

    def __init__(self, sign: float) -> None:
        self._sign = sign
        self._lock = threading.Lock()
        self._warned = False
        self._forget()

    def at(self, study: Study, number: int, step: int) -> Others:
        """Every trial but the one with this number, seen from `step`."""
        with self._lock:
            fields = self._read(study.get_trials(deepcopy=False), number)
            self._check_direction(fields)
            column = _joined([field.column(step) for field in fields])
            return Others(
                bests=column[0],
                standings=column[1],
                n_ended=bisect_right(fields[0].ended_at, step - 1),
                scale=fields[0].scale() if len(fields) == 1 else _scale_of(fields),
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
    return _BY_STUDY.get(study) or _BY_STUDY.setdefault(study, Peers(signs_of(study)[0]))
