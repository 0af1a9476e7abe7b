"""The default index for several objectives. docs/default-scheduler.md gives the reasons."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rising_select.schedulers._arms import Arms
from rising_select.schedulers._base import Policy, Scheduler
from rising_select.schedulers._budgeted import _Index, outlook, prospect, worth
from rising_select.schedulers._curves import TIED, Curves, Facts, Scale, standing_of
from rising_select.schedulers._front import Front, Gauge

#: A fresh arm counts for this much of the usual, since a front has many arms to finish.
_FRESH = 0.2


@dataclass(frozen=True)
class FrontRedUCB(Scheduler):
    """The race is told only the first reward of a pull. All are added to `front` before that."""

    front: Front

    def _start(self, arms: Arms, rng: np.random.Generator) -> Policy:
        return _FrontIndex(arms, self.front)


class _Targets(NamedTuple):
    """Points along the front, which take the place of the one top."""

    points: np.ndarray
    #: The share of the front's volume that lies behind each.
    weights: np.ndarray
    #: How many arms hold that volume, in effect.
    holders: float


class _FrontIndex(_Index):
    def __init__(self, arms: Arms, front: Front) -> None:
        super().__init__(arms)
        self._front = front
        self._all = [self.curves, *(Curves(len(arms)) for _ in range(1, front.n_objectives))]
        #: By objective, the arms that training has improved in it.
        self._improved: list[set[int]] = [set() for _ in self._all]
        #: By number of pulls, the arms that got so far, and a column of how each stood.
        self._standings: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        #: One more than the arms that dominate each, after its first pull and after its last.
        self._ranks = np.ones((2, len(arms)))
        self._kept_targets: tuple[int, _Targets] | None = None

    def add_arm(self) -> None:
        for curves in self._all:
            curves.add_arm()
        self._ranks = np.column_stack([self._ranks, (1, 1)])

    def observe(self, arm: int, reward: float) -> None:
        super().observe(arm, reward)
        for curves, other in zip(self._all[1:], self._front.latest[arm][1:], strict=True):
            curves.add(arm, other)
        for curves, improved in zip(self._all, self._improved, strict=True):
            if curves.rewards[arm][-1] > curves.rewards[arm][0]:
                improved.add(arm)
        now = Facts(*np.transpose([curves.now(arm) for curves in self._all]))
        self._rank(arm, int(now.n[0]), standing_of(now.best, now.gain)[:, None])

    def _index(
        self, which: np.ndarray, caps: np.ndarray, left: np.ndarray, *, fresh: bool = False
    ) -> np.ndarray:
        # The axes are objective, arm and target.
        stride = self.arms.stride
        each = [c.at_first(which, stride) if fresh else c.now(which) for c in self._all]
        facts, targets = Facts(*np.transpose(each, (1, 0, 2))), self._targets()
        scale = Scale(*np.transpose([(c.top, c.spread, c.decay) for c in self._all])[:, :, None])
        horizon, needed, price = self._terms(facts.n[0], caps, left)
        hope, bonus = outlook(facts, scale, horizon=horizon, needed=needed)

        mobility = self._mobility()[:, None]
        slack = scale.in_spreads(scale.top - targets.points.T) - 10 * TIED  # A tie is no gain.
        leads = (hope[:, :, None] + slack[:, None]) / (mobility * bonus + TIED)[:, :, None]
        chance = prospect(leads.min(axis=0)) @ targets.weights

        motion = np.where(mobility > 0, facts.motion, 0).max(axis=0)
        sunk = np.where(mobility > 0, facts.sunk, 1).all(axis=0)
        price = price * (self._ranks[0, which] / _FRESH if fresh else self._ranks[1, which])
        return worth(chance, motion, sunk, price)

    def _to_finish(self) -> float:
        return self._targets().holders

    def _upsets(self) -> float:
        return float(np.average([each.upsets for each in self._all], weights=self._mobility()))

    def _mobility(self) -> np.ndarray:
        """How often training improves each objective, against the most often. A cost has 0."""
        counts = np.array([len(improved) for improved in self._improved])
        return counts / counts.max() if counts.any() else np.ones(len(counts))

    def _targets(self) -> _Targets:
        if self._kept_targets is None or self._kept_targets[0] != self._front.version:
            points = self._front.points()
            if not len(points):
                points = np.array([[curves.top for curves in self._all]])
            gauge = Gauge(points)
            reach = gauge.reach(points)
            furthest = reach.max(axis=0)
            weights = furthest ** len(self._all) / (furthest ** len(self._all)).sum()
            holders = 1 / np.square(np.bincount(reach.argmax(axis=0), weights)).sum()
            targets = _Targets(gauge.points_at(furthest), weights, holders)
            self._kept_targets = self._front.version, targets
        return self._kept_targets[1]

    def _rank(self, arm: int, n: int, own: np.ndarray) -> None:
        peers, stood = self._standings.get(n, (np.empty(0, dtype=int), np.empty((len(own), 0))))
        self._standings[n] = np.append(peers, arm), np.hstack([stood, own])
        is_above, is_below = (stood > own).any(axis=0), (stood < own).any(axis=0)
        behind = peers[is_below & ~is_above]
        self._ranks[1, behind[self.arms.pulls[behind] == n]] += 1
        self._ranks[1, arm] = 1 + np.count_nonzero(is_above & ~is_below)
        if n == 1:
            self._ranks[0, behind] += 1
            self._ranks[0, arm] = self._ranks[1, arm]
