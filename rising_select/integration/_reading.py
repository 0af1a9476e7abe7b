"""An Optuna study, read as a race in a space that grows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState

from rising_select.integration._axes import Axis, Branches, make_axis
from rising_select.integration.study._constraints import constraints_of, violation
from rising_select.integration.study._scores import Scores, Values, best_of, count_steps, signed
from rising_select.samplers._dimensions import is_number
from rising_select.samplers._model import ModelSampler
from rising_select.samplers._space import Space
from rising_select.schedulers._curves import LARGEST
from rising_select.schedulers._front import leads_of

_INFEASIBLE = -1e300  # below any score, and times at most 2 still finite


@dataclass
class Pace:
    """What `optimize` knows of costs under a time budget."""

    seconds_left: Callable[[], float]
    max_steps: int | None
    seconds: dict[int, float] = field(default_factory=dict)

    def note(self, number: int, seconds: float) -> None:
        self.seconds[number] = self.seconds.get(number, 0.0) + seconds


class Reading:
    """Keeps a sampler's model in step with a study. A candidate's index is its trial's number."""

    def __init__(self, identity: Any, seed: int, signs: Scores, pace: Pace | None) -> None:
        self.identity, self._seed, self._signs, self._pace = identity, seed, signs, pace
        self._axes: dict[str, Axis] = {}
        self._model: ModelSampler | None = None
        self._branches = Branches({})
        #: Trials below this number have been read, and those in `_open` may have changed since.
        self._count = 0
        self._open: set[int] = set()
        self._values = Values(signs)
        #: With several objectives, the signed values, steps and seconds of each trial that counts.
        self._points: dict[int, tuple[Scores, int, float]] = {}
        #: By number: when the trial began, and the coordinates that were proposed for it.
        self._proposed: dict[int, tuple[Any, dict[str, float]]] = {}

    def has_proposed(self, trial: FrozenTrial) -> bool:
        return self._proposed.get(trial.number, (None,))[0] == trial.datetime_start

    def propose(self, trial: FrozenTrial, trials: list[FrozenTrial]) -> None:
        self._proposed[trial.number] = trial.datetime_start, {}
        if (model := self._read(trials, trial.number)) is None:
            return
        left = self._pace.seconds_left() if self._pace else None
        proposal = model.propose(left, turn=trial.number, avoid=self._branches.repeats)
        if proposal:  # or else a finite space is used up
            self._proposed[trial.number][1].update(
                zip(sorted(self._axes), proposal[1], strict=True)
            )
            self._state(model, trial.number, proposal[1])

    def value(self, trial: FrozenTrial, name: str, distribution: BaseDistribution) -> Any:
        coordinate = self._proposed[trial.number][1].get(name)
        rng = self._rng(trial.number, name)
        if self._widen(name, distribution) or coordinate is None:
            # As in a search, the first try is the middle of each range.
            is_middle = not trial.number and self._axes[name].dimension.kind == "ordered"
            coordinate = 0.5 if is_middle else rng.random()
            return make_axis(distribution).value(coordinate, distribution, rng)
        return self._axes[name].value(coordinate, distribution, rng)

    def _rng(self, number: int, name: str) -> np.random.Generator:
        return np.random.default_rng([self._seed, number, *name.encode(errors="replace")])

    def _widen(self, name: str, distribution: BaseDistribution) -> bool:
        """Make room for a distribution, and say whether that changed the space."""
        known = self._axes.get(name)
        self._axes[name] = known.widened(distribution) if known else make_axis(distribution)
        if has_grown := self._axes[name] is not known:
            self._model = None
        return has_grown

    def _read(self, trials: list[FrozenTrial], own: int) -> ModelSampler | None:
        """Bring the model up to date. It is built anew whenever the space has grown."""
        unread = [
            each for each in trials if each.number >= self._count or each.number in self._open
        ]
        for trial in unread:
            for name, distribution in trial.distributions.items():
                if not distribution.single():
                    self._widen(name, distribution)
        if not self._axes:
            return None
        if self._model is None:
            space = Space({name: axis.dimension for name, axis in self._axes.items()})
            # Nothing is refitted, and a network's best settings are often its dearest.
            self._model = ModelSampler([space], self._seed, self._pace is not None, trainings=1)
            self._branches = Branches(self._axes)
            unread, self._count, self._open = trials, 0, set()
        self._values.learn(unread)
        for trial in unread:
            # One that has no parameters yet may be waiting in the queue, or about to draw them.
            is_placed = bool(trial.params or self._proposed.get(trial.number, (None, {}))[1])
            if trial.number != own and (is_placed or trial.number < own):
                is_exact = all(
                    is_within(trial.params[n], d) for n, d in trial.distributions.items()
                )
                point = self._point(trial) if is_placed else None
                self._state(self._model, trial.number, point, is_exact=is_exact)
                self._score(self._model, trial)
                if is_exact:
                    self._branches.note(trial)
                if trial.state.is_finished():
                    self._open.discard(trial.number)
        if self._points:
            self._score_by_front(self._model)
        return self._model

    def _state(
        self, model: ModelSampler, number: int, point: list[float] | None, *, is_exact: bool = True
    ) -> None:
        while self._count <= number:
            model.add(0, None)
            self._open.add(self._count)
            self._count += 1
        if point is not None:
            model.move(number, point, is_exact=is_exact)

    def _point(self, trial: FrozenTrial) -> list[float]:
        """A parameter that a trial lacks lies anywhere, so that no value gets the blame."""
        proposed, point = self._proposed.get(trial.number, (None, {}))[1], []
        for name, axis in sorted(self._axes.items()):
            found = axis.coordinate(trial.params[name]) if name in trial.params else None
            found = proposed.get(name) if found is None else found
            point.append(self._rng(trial.number, name).random() if found is None else found)
        return point

    def _score(self, model: ModelSampler, trial: FrozenTrial) -> None:
        best = best_of(trial, self._signs)
        scores: Scores = (math.nan,)
        self._points.pop(trial.number, None)
        if excess := violation(constraints_of(trial)):
            scores = (_INFEASIBLE * (2 - 1 / (1 + excess)),)
        elif trial.state == TrialState.COMPLETE:
            scores = signed(trial.values, self._signs)
        elif best and trial.state != TrialState.FAIL:
            scores = signed(self._values.of(trial, best), self._signs)
        elif not trial.state.is_finished():
            return
        seconds = self._pace.seconds.get(trial.number, math.nan) if self._pace else math.nan
        steps = max(count_steps(trial), 1)
        if len(scores) > 1:
            self._points[trial.number] = scores, steps, seconds
        else:
            model.restate(trial.number, scores[0], steps, seconds)
        model.set_length(trial.number, self._pace.max_steps if self._pace else None)

    def _score_by_front(self, model: ModelSampler) -> None:
        """A trial's score is how near it is to the front, which every new trial may move."""
        points = np.clip([scores for scores, _, _ in self._points.values()], -LARGEST, LARGEST)
        leads = leads_of(points)
        for (number, (_, steps, seconds)), lead in zip(self._points.items(), leads, strict=True):
            model.restate(number, lead, steps, seconds)


def is_within(value: Any, distribution: Any) -> bool:
    """An enqueued value may lie outside its range, or between its steps."""
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices or value != value
    if not is_number(value) or not distribution.low <= value <= distribution.high:
        return False
    steps = (value - distribution.low) / distribution.step if distribution.step else 0
    return math.isclose(steps, round(steps), abs_tol=1e-8)
