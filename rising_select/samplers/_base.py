"""What every sampler does: keep the record, and never repeat a setting."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import filterfalse
from typing import Any

import numpy as np

from rising_select.samplers._history import History
from rising_select.samplers._space import Point, Space

_DRAWS = 32  # at random, before the unused settings of a finite space are searched for


class Sampler(ABC):
    """Proposes the settings of the next candidate.

    A proposal depends on the seed and on the sequence of `add`, `set_length` and `observe`
    calls, and never on earlier proposals. Repeating those calls resumes a sampler.

    Parameters
    ----------
    spaces : list of Space
        One for each model family.
    seed : int
        The only source of randomness.
    timed : bool, default=False
        Whether the budget is in seconds. If not, seconds are ignored.
    """

    def __init__(self, spaces: Sequence[Space], seed: int, timed: bool = False) -> None:
        self.spaces, self.seed, self.timed = list(spaces), seed, timed
        self._histories = [History(space.width) for space in self.spaces]
        self._used: list[set[Hashable]] = [set() for _ in self.spaces]
        self._places: list[tuple[History, int] | None] = []
        self._anchor = -math.inf

    def propose(
        self,
        seconds_left: float | None = None,
        *,
        turn: int | None = None,
        avoid: Callable[[Any], bool] | None = None,
    ) -> tuple[int, Point] | None:
        """The index of a space and a point in it, or None once all spaces are used up.

        `turn` is the index of the candidate that it is for, if that is not the next. A point
        that `avoid` rejects is taken only if no other is found at random.
        """
        rng = np.random.default_rng([self.seed, len(self._places) if turn is None else turn])
        left = [i for i, space in enumerate(self.spaces) if len(self._used[i]) < space.size]
        while left:
            index = left[0] if len(left) == 1 else self._choose_space(left)
            wanted = self._rank_points(index, rng, seconds_left if self.timed else None)
            for points in wanted, rng.random((_DRAWS, self.spaces[index].width)):
                point = self._first_unused(index, filterfalse(avoid, points) if avoid else points)
                if point is not None:
                    return index, point
            point = self._first_unused(index, self.spaces[index].every_point())
            if point is not None:
                return index, point
            left.remove(index)
        return None

    def add(self, space_index: int | None, point: Sequence[float] | None) -> None:
        """Note that the next candidate joined. One that is of no space has the index None."""
        if space_index is None:
            self._places.append(None)
            return
        history = self._histories[space_index]
        self._places.append((history, len(history)))
        history.add()
        if point is not None:
            self.move(len(self._places) - 1, point)

    def recall(self, space_index: int, point: Point, lead: float, units: int, length: int) -> None:
        """Note what another race found, before any candidate joins. It may be proposed again.

        Its scores were of other rows, so `lead` is over a candidate that races here too.
        """
        self._histories[space_index].recall(
            point[: self.spaces[space_index].width], lead, units, length
        )

    def anchor(self, score: float) -> None:
        """Note a score of the candidate that the recalled leads are over."""
        if score > self._anchor:
            self._anchor = score
            for history in self._histories:
                history.anchor(score)

    def move(self, candidate: int, point: Sequence[float], *, is_exact: bool = True) -> None:
        """Note where a candidate of a space lies, which may turn out only after it joined.

        One that lies only near the point leaves that setting to be proposed.
        """
        place = self._places[candidate]
        assert place is not None
        index = self._histories.index(place[0])
        place[0].place(place[1], point[: self.spaces[index].width])
        if is_exact and (key := self.spaces[index].key(point)) is not None:
            self._used[index].add(key)

    def observe(self, candidate: int, score: float, seconds: float = math.nan) -> None:
        """Note one more unit of a candidate. Higher is better, and NaN means that it failed."""
        if place := self._places[candidate]:
            history, row = place
            history.observe(row, score, seconds if self.timed else math.nan)

    def restate(self, candidate: int, score: float, units: int, seconds: float) -> None:
        """Replace all that was observed of a candidate by its best score, units and seconds."""
        if place := self._places[candidate]:
            history, row = place
            history.restate(row, score, units, seconds if self.timed else math.nan)

    def set_length(self, candidate: int, max_units: int | None) -> None:
        """Note how many units a candidate's full training has."""
        if (place := self._places[candidate]) and max_units is not None:
            history, row = place
            history.set_length(row, max_units)

    @abstractmethod
    def _choose_space(self, left: list[int]) -> int:
        """One of the spaces that are not used up."""

    @abstractmethod
    def _rank_points(
        self, index: int, rng: np.random.Generator, seconds_left: float | None
    ) -> Iterable[np.ndarray]:
        """Points of a space, the most wanted first. If all are used, a random one is taken."""

    def _first_unused(
        self, index: int, points: Iterable[Sequence[float] | np.ndarray]
    ) -> Point | None:
        space, used = self.spaces[index], self._used[index]
        for each in points:
            point = np.asarray(each).tolist()
            if space.key(point) not in used:
                return point
        return None
