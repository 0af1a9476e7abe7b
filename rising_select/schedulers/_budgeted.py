"""R-ed-UCB for a known budget. docs/default-scheduler.md gives the reason for each term."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rising_select._upgrade import former_names
from rising_select.schedulers._arms import Arms
from rising_select.schedulers._base import Policy, Scheduler
from rising_select.schedulers._curves import TIED, USUAL_UPSETS, Curves, Facts, Scale

# Chosen on recorded curves. All that depends on the task comes from `Curves`.
_TRUST = 0.7  # the share of projected growth that counts
_BONUS = 0.6  # in spreads, for each factor e by which an arm's pulls can still grow
_NO_SLOPE = 4  # the bonus is this many times larger after a single pull
_HASTE = 3  # how sharply the bonus falls once the budget is needed to finish
_TAIL = 4  # the power at which the chance of an upset falls with the gap
_LUCK = 3  # the bonus for each standard error of noise
_THRIFT = 0.25  # the power at which cheap pulls count for more
_FRESH = 0.07  # a fresh arm's worth, as a share of the mean index after one pull
_MOST_BOOST = 5  # times that, where arms keep their places

_MOST_NEEDED = 16  # the pulls to an arm's cap count up to this multiple of the pulls left
_FIRST_ARMS = 4  # fewer say nothing about how far arms lie apart
_MOST_LIKE = 150  # more examples of a fresh arm only cost time
_LAST = 1e-40  # puts an arm that is past its peak behind all that have not diverged


@dataclass(frozen=True)
class BudgetedRedUCB(Scheduler):
    """Look for the best final score within a budget. This is the default, ``"auto"``.

    Each unit goes to the candidate with the best prospect of passing the best score so far, for
    what finding out would cost. That follows from its level, its projected growth and a bonus for
    what is not yet known about it. The bonus shrinks as the budget runs out, so that the leader
    can finish. The same index says when to start a new candidate, in a race that can add them.

    It needs `budget` or `time_budget`, and has no settings: the race's own curves give the
    scale, the noise and the pace at which curves flatten. The regret bound of `RedUCB` does not
    cover it.

    Examples
    --------
    >>> from rising_select import Race
    >>> curves = [lambda n: 0.7, lambda n: 0.9 - 0.5 / n**0.5, lambda n: 0.3]
    >>> race = Race(3, budget=40, scheduler=BudgetedRedUCB())
    >>> while (arm := race.ask()) is not None:
    ...     race.tell(arm, curves[arm](race.pulls[arm] + 1))
    >>> race.best_arm
    1
    """

    def _start(self, arms: Arms, rng: np.random.Generator) -> Policy:
        if arms.budget is None and arms.time_budget is None:
            raise ValueError("BudgetedRedUCB plans for a known end: give budget or time_budget.")
        return _Index(arms)


class _Index(Policy):
    def __init__(self, arms: Arms) -> None:
        super().__init__(arms)
        self.curves = Curves(len(arms))
        self.first_round_seconds = 0.0

    #: The last index, with what it came from, so that `wants_new` and `choose` share the work.
    _kept: tuple[tuple[Any, ...], np.ndarray] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kept"}

    def add_arm(self) -> None:
        self.curves.add_arm()

    def observe(self, arm: int, reward: float) -> None:
        if not self.curves.rewards[arm]:
            self.first_round_seconds += self.arms.seconds[arm]
        self.curves.add(arm, reward)

    def choose(self, ready: np.ndarray) -> int:
        untried = ready & (self.arms.pulls == 0)
        tried = np.flatnonzero(ready & ~untried)
        if untried.any() and (not tried.size or self._may_start()):
            return int(untried.argmax())
        index = self._index_now(tried)
        return int(tried[(index >= (1 - TIED) * index.max()).argmax()])

    def wants_new(self, ready: np.ndarray) -> bool:
        """Whether a fresh arm is worth more than resuming any that is ready."""
        arms, scored = self.arms, np.flatnonzero(self.curves.scored)
        if not ready.any():
            return True
        if not arms.pulls[ready].all():  # An arm is still waiting for its first pull.
            return False
        if len(scored) + np.count_nonzero(arms.open & (arms.pulls == 0)) < _FIRST_ARMS:
            return self._may_start() and len(scored) < arms.pulls_left
        # A fresh arm will be like one of the later ones, from which a sampler has learnt most.
        like = scored[len(scored) // 2 :][-_MOST_LIKE:]
        # Its first reward is unknown, and so earns a bonus even if it will be its last.
        caps = np.maximum(self._caps(like), 2)
        left = arms.affordable()[like]
        fresh = self._index(like, caps, left, fresh=True) * (left >= 1)
        fresh /= arms.stride**2  # its price
        # Where arms rarely swap places, only a new one can pass the leader.
        boost = min(max(USUAL_UPSETS / self._upsets(), 1), _MOST_BOOST)
        fresh *= np.where(left >= 1.5 * caps, boost, 1)  # while that leaves room to finish it
        resumed = self._index_now(np.flatnonzero(ready))
        return bool((1 - TIED) * _FRESH * fresh.mean() > resumed.max())

    def promise(self) -> np.ndarray:
        """Each arm's index: inf before its first pull, and 0 once it has ended."""
        index = np.where(self.arms.alive, np.inf, 0.0)
        if (tried := np.flatnonzero(self.arms.alive & self.curves.scored)).size:
            index[tried] = self._index_now(tried)
        return index

    def _may_start(self) -> bool:
        """Against a clock, first pulls leave as much time as they take, or no arm gets far."""
        return self.arms.time_budget is None or self.first_round_seconds < self.arms.seconds_left

    def _caps(self, which: np.ndarray) -> np.ndarray:
        """An arm without a cap is taken to end where the longest did, once that one has ended."""
        arms, caps = self.arms, self.arms.max_pulls[which]
        uncapped = np.isinf(arms.max_pulls)
        if not uncapped.any():
            return caps
        longest = arms.pulls[uncapped].max()
        ended = (uncapped & ~arms.alive & (arms.pulls == longest)).any()
        return np.where(uncapped[which], longest + 1 if ended else math.inf, caps)

    def _index_now(self, which: np.ndarray) -> np.ndarray:
        arms, left = self.arms, self.arms.affordable()
        state = arms.n_told, left.tobytes(), arms.alive.tobytes(), arms.max_pulls.tobytes()
        if self._kept is None or self._kept[0] != state:
            index, live = np.zeros(len(arms)), np.flatnonzero(arms.alive & self.curves.scored)
            index[live] = self._index(live, self._caps(live), left[live])
            self._kept = state, index
        return self._kept[1][which]

    def _index(
        self, which: np.ndarray, caps: np.ndarray, left: np.ndarray, *, fresh: bool = False
    ) -> np.ndarray:
        """The index of arms that could each buy `left` more pulls; if `fresh`, at their first."""
        curves = self.curves
        facts = curves.at_first(which, self.arms.stride) if fresh else curves.now(which)
        facts = curves.with_usual_noise(facts)
        horizon, needed, price = self._terms(facts.n, caps, left)
        scale = Scale(curves.top, curves.spread, curves.decay)
        return index_of(facts, scale, horizon=horizon, needed=needed, price=price * facts.rank)

    def _terms(self, n: np.ndarray, caps: np.ndarray, left: np.ndarray) -> tuple[np.ndarray, ...]:
        """The horizon, the share of the budget that is needed, and the price before the rank."""
        left = np.maximum(left, 1)
        needed = np.where(np.isinf(caps), 1, np.minimum((caps - n) / left, _MOST_NEEDED))
        return np.minimum(caps, n + left), needed * self._to_finish(), n * n / left**_THRIFT

    def _upsets(self) -> float:
        return self.curves.upsets

    def _to_finish(self) -> float:
        """How many arms must be finished. A leader that is past its peak counts for less."""
        leader = self.arms.leader
        assert leader is not None
        return float(self.curves.now(leader).rising) if self.arms.alive[leader] else 1.0


def index_of(facts: Facts, scale: Scale, *, horizon: Any, needed: Any, price: Any) -> np.ndarray:
    """The prospect of passing the top by pull `horizon`, over the `price` of finding out.

    `needed` is the share of the remaining budget that finishing would take. `RisingPruner` decides
    by this index too.
    """
    hope, bonus = outlook(facts, scale, horizon=horizon, needed=needed)
    return worth(prospect(hope / (bonus + TIED)), facts.motion, facts.sunk, price)


def outlook(facts: Facts, scale: Scale, *, horizon: Any, needed: Any) -> tuple[Any, Any]:
    """In spreads: the lead over the top that an arm should reach, and how wrong that may be."""
    n, unseen = facts.n, np.log(horizon / facts.n)
    gain, noise = scale.in_spreads(facts.gain), np.minimum(scale.in_spreads(facts.noise), 1)

    level = -scale.in_spreads(scale.top - facts.best)
    trend = growth(gain, np.maximum(np.floor(n / 2), 0.5), n, horizon, decay=scale.decay)
    rise = _TRUST * (trend + noise * unseen)  # The best of many noisy rewards rises too.

    doubt = _BONUS * np.where(n == 1, _NO_SLOPE, (1 + gain) * facts.rising) * unseen
    bonus = doubt / (1 + needed) ** _HASTE + np.minimum(_LUCK * noise / np.sqrt(n), 1)
    return level + rise, bonus


def worth(chance: np.ndarray, motion: np.ndarray, sunk: Any, price: Any) -> np.ndarray:
    index = chance * motion**2 / price
    return np.where(sunk, _LAST * index, index)


def growth(gain: Any, start: Any, now: Any, horizon: Any, *, decay: float = 0.5) -> Any:
    """The further rise by `horizon` of a curve `a - b·n^-decay` that rose by `gain` since `start`.

    Takes numbers or arrays, with `start < now <= horizon`.
    """
    # Positive powers of ratios, because numpy takes a square root far faster than other powers.
    return gain * (1 - (now / horizon) ** decay) / ((now / start) ** decay - 1)


def prospect(lead: np.ndarray) -> np.ndarray:
    """1 for a tie with the top; more for a lead, and a heavy tail behind. `lead` is in bonuses."""
    return (1 + np.maximum(lead, 0)) / (1 - np.minimum(lead, 0) / _TAIL) ** _TAIL


__getattr__ = former_names(__name__)
