"""What a candidate's first unit should take, going by the first units so far."""

from collections.abc import Callable

from rising_select._record import UnitEvent

#: A start that has to fit transformers of its own may take this multiple of the longest so far.
_NEW_PREPROCESSING = 2.5


class Starts:
    def __init__(
        self, preprocessing: Callable[[int], str] | None = None, *, has_many_rows: bool = False
    ) -> None:
        """With each candidate's `preprocessing`, first units are taken to be mostly that.

        Only on many rows do they differ by a real part of the budget.
        """
        self._preprocessing, self._has_many_rows = preprocessing, has_many_rows
        self._seconds: list[float] = []
        self._prepared: set[str] = set()
        #: What any start should take.
        self.usual = 0.0

    def note(self, event: UnitEvent) -> None:
        self._seconds.append(event.seconds)
        self.usual = sum(self._seconds) / len(self._seconds)
        if self._has_many_rows:  # The first builds what all candidates share.
            self.usual = max([self.usual, *self._seconds[1:]])
        if self._preprocessing is not None:
            self._prepared.add(self._preprocessing(event.candidate))

    def for_a_proposal(self) -> float:
        """The portfolio's families differ much, and a proposal may be of the slowest."""
        return self.usual if self._preprocessing is None else max([self.usual, *self._seconds[1:]])

    def too_slow(self, untried: list[int], seconds: float) -> list[int]:
        """Those of the listed candidates whose start should not fit in `seconds`."""
        if self._preprocessing is None or not untried:
            return []
        if seconds <= self.usual:
            return untried
        if not self._has_many_rows or seconds > _NEW_PREPROCESSING * max(self._seconds, default=0):
            return []
        return [each for each in untried if self._preprocessing(each) not in self._prepared]
