"""The steps that a study needs for a true result, whatever the scheduler would say."""

import math
from itertools import accumulate

import numpy as np

from rising_select.execution._clock import Clock
from rising_select.execution._ledger import Ledger
from rising_select.integration._live import Limits, Live, LiveTrial
from rising_select.integration.study._scores import is_covered
from rising_select.integration.study._session import Session

#: A curve has levelled off once its later half adds less than this share of its rise.
_LEVEL = 0.001
#: The length that is planned for while none is known. A training of many more steps, such
#: as a booster's rounds, goes in about so many strides, since a single step says little.
_USUAL_STEPS = 50
#: Held back for each second that a trial should need to reach its end.
_MARGIN = 1.2
#: A sampler that does not learn gets this share of the budget for starts, up to so many.
_BLIND_SHARE, _BLIND_STARTS = 0.5, 150
_RECENT = 20  # steps


def plan_for(n_trials: int, length: int | None) -> int:
    """The steps to share among `n_trials`: a full training, and the root of its strides for each."""
    length = length or _USUAL_STEPS
    return length + math.ceil(n_trials * math.sqrt(length * _stride_of(length)))


def _stride_of(length: float) -> int:
    return max(int(length / _USUAL_STEPS), 1)


class Duties:
    """Trials must show their parameters and constraints, and a plain objective must return."""

    def __init__(
        self, live: Live, session: Session, ledger: Ledger, clock: Clock, limits: Limits, asks: int
    ) -> None:
        """`asks` are open at once, so each trial gets at most that share of the steps."""
        self._live, self._session, self._ledger, self._clock = live, session, ledger, clock
        self._limits, self._asks = limits, asks
        #: The steps of the longest trial that has run to its end, and the trial that went last.
        self._longest = self._latest = 0
        #: Whether trials report, and so have no value until they return.
        self._must_return = False
        #: Step by step, the best so far of the best trial that has a value within its constraints.
        self._to_beat: list[float] = []
        self._n_late_constraints = 0
        self._in_stride: set[int] = set()

    def note_step(self, candidate: int, is_report: bool) -> None:
        self._latest = candidate
        self._must_return |= is_report
        self._in_stride.discard(candidate)
        self._ledger.set_stride(stride := self._stride())
        if len(self._live[candidate].scores) % stride:
            self._in_stride.add(candidate)
        if not is_report:
            self._note_result(self._live[candidate])

    def note_finish(self, live: LiveTrial, *, is_feasible: bool) -> None:
        if is_feasible:
            self._note_result(live, is_proven=True)
        is_news = self._must_return and not self._longest and self._limits.max_steps is None
        if is_news and self._ledger.plan and self._limits.n_trials:
            self._ledger.plan_anew(plan_for(self._limits.n_trials, len(live.scores)))
        self._longest = max(self._longest, len(live.scores))

    def is_at_end(self, live: LiveTrial) -> bool:
        """Whether it will probably say, at no cost, that it is over."""
        return len(live.scores) in (self._longest or None, self._limits.max_steps)

    def starts_first(self) -> bool:
        """Blind settings get no better by waiting, and steps for an early leader are wasted."""
        ledger, length = self._ledger, self._limits.max_steps or self._longest
        if not self._session.guide.is_blind or self._limits.n_trials or not length:
            return False
        spent = self._share_spent()
        if len(ledger.names) >= _BLIND_STARTS or spent >= _BLIND_SHARE:
            return False
        return (1 - spent) * len(ledger.history) >= 2 * length * spent  # Two can still finish.

    def goes_next(self, has_more: bool) -> int | None:
        paused = self._live.paused()
        for candidate, live in paused.items():
            if candidate == self._latest and self.is_at_end(live):
                return candidate
            if len(live.scores) < self._session.steps_to_all_parameters:
                return candidate
        if (unproven := self._to_prove(paused)) is not None:
            return unproven
        if self._must_return and (unfinished := self._to_return(paused)) is not None:
            return unfinished
        if in_stride := self._in_stride & paused.keys():
            return min(in_stride)
        if self._ledger.is_past_plan() and not self._ledger.open and not has_more:
            return self._last_to_train()
        return None

    def _stride(self) -> int:
        """`max_steps` may be a cap far beyond what the objective has, or the budget pays for."""
        ledger = self._ledger
        length = min(filter(None, (self._longest, self._limits.max_steps)), default=1)
        if ledger.time_budget and len(ledger.history) < _RECENT:
            return 1  # What the time pays for is not yet known.
        pace = len(ledger.history) / max(self._clock.elapsed(), 1e-9)
        affordable = pace * ledger.time_budget if ledger.time_budget else math.inf
        return _stride_of(min(length, ledger.budget or math.inf, affordable))

    def _note_result(self, live: LiveTrial, *, is_proven: bool = False) -> None:
        if not live.scores or self._live.front is not None:
            return
        if not is_proven and not self._session.has_all_constraints(live.trial):
            return
        if not self._to_beat or max(live.scores)[0] > self._to_beat[-1]:
            self._to_beat = list(accumulate((score for (score,) in live.scores), max))

    def _is_ahead(self, candidate: int) -> bool:
        """Whether it has done better than the best result had after as many steps."""
        standing, count = self._live.standing(candidate), len(self._live[candidate].scores)
        if self._live.front is not None:
            return standing > 0
        if not self._to_beat or not count:
            return standing > -math.inf
        return standing > self._to_beat[min(count, len(self._to_beat)) - 1]

    def _to_prove(self, paused: dict[int, LiveTrial]) -> int | None:
        """A trial that is ahead trains until it sets its constraints."""
        session = self._session
        if not session.late:
            return None
        if self._n_late_constraints != len(session.late):
            self._n_late_constraints, self._to_beat = len(session.late), []
            for live in () if self._must_return else self._live.values():
                self._note_result(live)
        lacking = (c for c, live in paused.items() if not session.has_all_constraints(live.trial))
        unproven = list(filter(self._is_ahead, lacking))
        # While none is feasible, the constraints probably rule out the best scores.
        pick = max if self._to_beat or self._live.front is not None else min
        return pick(unproven, key=self._live.standing, default=None)

    def _to_return(self, paused: dict[int, LiveTrial]) -> int | None:
        """The best trial that can still reach its end, once it has no step or second to spare."""
        ledger, ahead = self._ledger, list(filter(self._is_ahead, self._live))
        ahead.sort(key=self._live.standing, reverse=True)
        if not ahead:
            return None
        if not self._longest and self._limits.max_steps is None:
            return ahead[0] if ahead[0] in paused else None  # to learn how long a training is
        steps_left = (ledger.budget or math.inf) - len(ledger.history) - len(ledger.open)
        slowest = max(event.seconds for event in ledger.history[-_RECENT:])
        seconds_left, first = self._clock.left(), None
        for candidate in ahead:
            steps, seconds = self._to_end(candidate)
            if (steps > steps_left or seconds > seconds_left) and (self._longest or first):
                continue
            first = first or [candidate]
            steps_left -= steps * self._asks
            seconds_left -= _MARGIN * seconds
            if steps_left <= 0 or seconds_left <= slowest:
                return first[0] if first[0] in paused else None
            if self._live.front is None:  # Only a front needs several.
                break
        return None

    def _to_end(self, candidate: int) -> tuple[float, float]:
        """The steps and seconds that a trial should still take."""
        curve = self._ledger.curves[candidate]
        count, length = len(curve), self._limits.max_steps or math.inf
        if self._longest:
            length = min(length, self._longest if count < self._longest else 2 * count)
        recent = curve[count // 2 :][-_RECENT:]  # The first step also builds the model.
        return length - count, (length - count) * sum(e.seconds for e in recent) / len(recent)

    def _share_spent(self) -> float:
        ledger = self._ledger
        return max(
            len(ledger.history) / (ledger.budget or math.inf),
            self._clock.elapsed() / (ledger.time_budget or math.inf),
        )

    def _last_to_train(self) -> int | None:
        """Where `n_trials` is the only end, the best trials train on after the planned steps.

        One that is ahead after as many steps goes first.
        """
        live = self._live
        ahead = [each for each in live.best_first() if self._is_ahead(each)]
        if self._must_return or (ahead and live.front is None):
            return ahead[0] if ahead else None
        for candidate in ahead if live.front is not None else live.best_first()[:1]:
            point = live.point(candidate)
            if is_covered(point, (each for each in self._session.front if each != point)):
                continue
            if not self._may_be_endless(live[candidate]):
                return candidate
        return None

    def _may_be_endless(self, live: LiveTrial) -> bool:
        """Whether it has levelled off, and no end is known."""
        if self._limits.max_steps is not None or len(live.scores) <= max(self._longest, 10):
            return False
        scores = np.array(live.scores)
        best, earlier = scores.max(axis=0), scores[: len(scores) // 2].max(axis=0)
        return bool(np.all(best - earlier <= _LEVEL * (best - scores[0])))
