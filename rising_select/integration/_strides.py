"""How the steps of a study come in runs: strides of one trial, and starts of many."""

import math
from collections.abc import Iterable

from rising_select.execution._clock import Clock
from rising_select.execution._ledger import Ledger
from rising_select.integration._live import Limits, Live

#: The length that is planned for while none is known. A training of many more steps, such
#: as a booster's rounds, goes in about so many strides, since a single step says little.
_USUAL_STEPS = 50
#: A sampler that does not learn gets this share of the budget for starts, up to so many.
_BLIND_SHARE, _BLIND_STARTS = 0.5, 150
_STEPS_TO_TIME = 20


def plan_for(n_trials: int, length: int | None) -> int:
    """The steps to share among `n_trials`: a full training, and some strides for each."""
    length = length or _USUAL_STEPS
    return length + math.ceil(n_trials * math.sqrt(length * _stride_of(length)))


def _stride_of(length: float) -> int:
    return max(int(length / _USUAL_STEPS), 1)


class Strides:
    def __init__(self, live: Live, ledger: Ledger, clock: Clock, limits: Limits) -> None:
        self._live, self._ledger, self._clock, self._limits = live, ledger, clock, limits
        self._under_way: set[int] = set()
        self.size = 1

    def note_step(self, candidate: int) -> None:
        self.size = self._stride()
        self._ledger.set_stride(self.size)
        if len(self._live[candidate].scores) % self.size:
            self._under_way.add(candidate)
        else:
            self._under_way.discard(candidate)

    def goes_next(self, paused: Iterable[int]) -> int | None:
        return min(self._under_way.intersection(paused), default=None)

    def blind_starts_first(self) -> bool:
        """Blind settings get no better by waiting, and steps for an early leader are wasted."""
        ledger, length = self._ledger, self._limits.max_steps or self._live.longest
        if self._limits.n_trials or not length or len(ledger.names) >= _BLIND_STARTS:
            return False
        spent = self._clock.share_spent()
        two_can_finish = (1 - spent) * len(ledger.history) >= 2 * length * spent
        return spent < _BLIND_SHARE and two_can_finish

    def _stride(self) -> int:
        """`max_steps` may be a cap far beyond what the objective has, or the budget pays for."""
        ledger = self._ledger
        length = min(filter(None, (self._live.longest, self._limits.max_steps)), default=1)
        if not self._clock.timed:
            return _stride_of(min(length, ledger.budget or math.inf))
        if len(ledger.history) < _STEPS_TO_TIME:
            return 1
        return _stride_of(min(length, len(ledger.history) / max(self._clock.share_spent(), 1e-9)))
