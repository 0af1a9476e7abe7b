"""The trials of one call of `optimize` that can be resumed, and how they stand."""

import math
from dataclasses import dataclass, field

import numpy as np
from optuna import Trial

from rising_select.execution._ledger import Ledger
from rising_select.integration._objective import Step
from rising_select.integration.study._scores import Best, Scores, is_covered, signed
from rising_select.schedulers._front import Front


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Checked options of one call."""

    n_trials: int | None
    max_steps: int | None
    max_live: int
    catch: tuple[type[Exception], ...]


@dataclass
class LiveTrial:
    trial: Trial
    #: What asking the study for it took, which counts as part of its first step.
    seconds_asking: float
    #: Each step's signed scores, and its number as the objective counts.
    scores: list[Scores] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    #: Set once it can go no further: "finished", "pruned" or "failed".
    status: str | None = None
    error: BaseException | None = None
    returned: Scores = ()

    def returned_another_metric(self, signs: Scores) -> bool:
        if not self.returned or not self.scores:
            return False
        return not np.isclose(self.scores, signed(self.returned, signs)).all(axis=1).any()

    def is_finite(self) -> bool:
        """Whether its latest scores are."""
        return bool(self.scores) and all(map(math.isfinite, self.scores[-1]))


class Live(dict[int, LiveTrial]):
    """By candidate. With several objectives, there is a `front`."""

    def __init__(self, ledger: Ledger, signs: Scores, front: Front | None, longest: int) -> None:
        self.front, self.signs, self._ledger = front, signs, ledger
        #: The steps of the longest trial that has run to its end, or 0.
        self.longest = longest

    def paused(self) -> dict[int, LiveTrial]:
        return {each: live for each, live in self.items() if each not in self._ledger.open}

    def add(self, candidate: int, step: Step) -> None:
        live = self[candidate]
        live.scores.append(signed(step.scores, self.signs))
        live.numbers.append(step.number)
        if self.front is not None and live.is_finite():
            self.front.add(candidate, live.scores[-1])

    def rises(self, candidate: int) -> bool:
        """Whether its latest step was its best in some way."""
        *earlier, latest = self[candidate].scores
        return not is_covered(latest, earlier)

    def standing(self, candidate: int) -> float:
        """Higher is better: its best score, or how far it lies beyond the others' front."""
        if self.front is not None:
            return self.front.lead(candidate)
        best = self._ledger.best[candidate]
        return -math.inf if best is None else self.signs[0] * best.score

    def best_first(self) -> list[int]:
        return sorted(self, key=lambda each: -self.standing(each))

    def pick(self, candidate: int) -> Best | None:
        """With several objectives, the step that adds most to the front."""
        if self.front is None or (index := self.front.pick(candidate)) is None:
            return None
        live = self[candidate]
        return Best(live.numbers[index], signed(live.scores[index], self.signs))

    def point(self, candidate: int) -> Scores:
        """The signed scores that it is judged by."""
        return (self.standing(candidate),) if self.front is None else self.front.point(candidate)

    def is_outdone(self, candidate: int) -> bool:
        """Whether one that is still here is better."""
        own = self.point(candidate)
        return is_covered(own, (point for each in self if (point := self.point(each)) != own))
