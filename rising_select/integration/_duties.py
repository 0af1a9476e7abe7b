"""The steps that a study needs for a true result, whatever the scheduler would say."""

import math
from collections.abc import Callable
from itertools import accumulate, islice

import numpy as np

from rising_select.execution._clock import Clock
from rising_select.execution._ledger import Ledger
from rising_select.integration._live import Limits, Live, LiveTrial
from rising_select.integration._strides import Strides, plan_for
from rising_select.integration.study._scores import is_covered
from rising_select.integration.study._session import Session

#: A curve has levelled off once its later half adds less than this share of its rise.
_LEVEL = 0.001
#: Held back for each second that a trial should need to reach its end.
_MARGIN = 1.2
#: A leader returns after this share of the budget that the last one to return has left.
_WAIT = 1 / 3
_RECENT = 20  # steps


class Duties:
    """Trials must show their parameters and constraints, and a plain objective must return."""

    def __init__(
        self, live: Live, session: Session, ledger: Ledger, clock: Clock, limits: Limits, asks: int
    ) -> None:
        """`asks` are open at once, so each trial gets at most that share of the steps."""
        self._live, self._session, self._ledger, self._clock = live, session, ledger, clock
        self._limits, self._asks = limits, asks
        self._strides = Strides(live, ledger, clock, limits)
        #: The trial that went last.
        self._latest = 0
        #: Whether trials report, and so have no value until they return.
        self._must_return = False
        #: The share of the budget that was spent when one last returned.
        self._returned_at = 0.0
        #: Step by step, the best so far of the best trial that has a value within its constraints.
        self._to_beat: list[float] = []
        self._n_late_constraints = 0

    def note_step(self, candidate: int, is_report: bool) -> None:
        self._latest = candidate
        self._must_return |= is_report
        self._strides.note_step(candidate)
        if not is_report:
            self._note_result(self._live[candidate])

    def note_finish(self, live: LiveTrial, *, is_feasible: bool) -> None:
        if is_feasible:
            self._note_result(live, is_proven=True)
        self._returned_at = self._clock.share_spent()
        self._live.longest = max(self._live.longest, len(live.scores))
        limits = self._limits
        if self._must_return and self._ledger.plan and limits.n_trials and not limits.max_steps:
            self._ledger.plan_anew(plan_for(limits.n_trials, self._live.longest))

    def is_at_end(self, live: LiveTrial) -> bool:
        """Whether it will probably say, at no cost, that it is over."""
        return len(live.scores) in (self._live.longest or None, self._limits.max_steps)

    def starts_first(self) -> bool:
        return self._session.guide.is_blind and self._strides.blind_starts_first()

    def goes_next(self, can_start: Callable[[], bool]) -> int | None:
        paused = self._live.paused()
        for candidate, live in paused.items():
            if candidate == self._latest and self.is_at_end(live):
                return candidate
            if len(live.scores) < self._session.steps_to_all_parameters:
                return candidate
        if (in_stride := self._strides.goes_next(paused)) is not None:
            return in_stride
        if (unproven := self._to_prove(paused)) is not None:
            return unproven
        if (unfinished := self._to_return()) in paused:
            return unfinished
        if self._ledger.is_past_plan() and not self._ledger.open and not can_start():
            return self._last_to_train()
        return None

    def unreturned_leader(self) -> int | None:
        """A trial whose reports are the best, and which has no value yet."""
        if not self._must_return or not self._live:
            return None
        leader = max(self._live, key=self._live.standing)
        to_beat = self._to_beat[-1] if self._to_beat else -math.inf
        return (
            leader if self._live.standing(leader) > (0 if self._live.front else to_beat) else None
        )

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
        if session.awaits_constraints and self._is_early():
            return max(paused, key=lambda each: len(paused[each].scores), default=None)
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

    def _is_early(self) -> bool:
        return self._clock.share_spent() < 1 / 2 and not self._ledger.is_past_plan()

    def _to_return(self) -> int | None:
        """A leader that may be the longest so far does not wait for the last moment."""
        if not self._must_return:
            return None
        if (leader := self.unreturned_leader()) is not None:
            due = self._returned_at + _WAIT * (1 - self._returned_at)
            cap = self._limits.max_steps
            is_sure = cap is not None and self._live.longest in (0, cap)
            is_due = not is_sure and self._clock.share_spent() >= due
            if math.isinf(self._to_end(leader)[0]) or (is_due and self._can_return(leader)):
                return leader
        return self._last_to_return()

    def _last_to_return(self) -> int | None:
        """The best trial that can still reach its end, once it has no step or second to spare."""
        ahead = [each for each in self._live.best_first() if self._is_ahead(each)]
        wanted = None if self._live.front else 1
        able = list(islice(filter(self._can_return, ahead), wanted))
        if not able:  # Before any has ended, one may still end ahead of `max_steps`.
            return ahead[0] if ahead and not self._live.longest else None
        steps, seconds = map(sum, zip(*map(self._to_end, able), strict=True))
        # Another trial's stride must fit first.
        stride = self._strides.size
        slowest = max(event.seconds for event in self._ledger.history[-_RECENT:])
        lacks_time = _MARGIN * seconds + stride * slowest >= self._clock.left()
        lacks_steps = (steps + stride - 1) * self._asks >= self._ledger.units_left()
        return able[0] if lacks_time or lacks_steps else None

    def _can_return(self, candidate: int) -> bool:
        steps, seconds = self._to_end(candidate)
        if math.isinf(steps):
            return False
        return steps <= self._ledger.units_left() and seconds <= self._clock.left()

    def _to_end(self, candidate: int) -> tuple[float, float]:
        """The steps and seconds that a trial should still take; infinite if that is unknown."""
        curve, length = self._ledger.curves[candidate], self._limits.max_steps or math.inf
        if len(curve) <= self._live.longest:
            length = min(length, self._live.longest)
        recent = curve[len(curve) // 2 :][-_RECENT:]  # The first step also builds the model.
        steps = length - len(curve)
        return steps, steps * sum(event.seconds for event in recent) / max(len(recent), 1)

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
        if self._limits.max_steps is not None or len(live.scores) <= max(self._live.longest, 10):
            return False
        scores = np.array(live.scores)
        best, earlier = scores.max(axis=0), scores[: len(scores) // 2].max(axis=0)
        return bool(np.all(best - earlier <= _LEVEL * (best - scores[0])))
