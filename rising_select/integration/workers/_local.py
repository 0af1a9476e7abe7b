"""The generators of `optimize`, run in the calling thread."""

import math

from optuna import Trial

from rising_select.integration._objective import Objective, Step, Steps
from rising_select.integration.study._stopping import CtrlC

#: In place of a step that was given up, since the time was over.
DROPPED = Step(math.nan, 0.0, "dropped")


class OneWorker:
    """Holds each live trial's generator under the index of its candidate.

    A step runs when it is collected. `ParallelWorkers` has the same methods.
    """

    size = 1

    def __init__(self, objective: Objective, ctrl_c: CtrlC) -> None:
        self._objective, self._ctrl_c = objective, ctrl_c
        self._generators: dict[int, Steps] = {}

    def submit(self, candidate: int, trial: Trial) -> None:
        """Queue a trial's next step."""
        if candidate not in self._generators:
            self._generators[candidate] = Steps(self._objective, trial)

    def collect(self, wanted: list[int]) -> tuple[int, Step]:
        """Wait for the step of any wanted candidate."""
        with self._ctrl_c.allowed():
            return wanted[0], self._generators[wanted[0]].advance()

    def close(self, candidate: int) -> tuple[Step | None, Exception | None]:
        """End a generator. Return a step that was never collected, and what `finally` raised."""
        steps = self._generators.pop(candidate, None)
        return None, steps.close() if steps else None

    def has_room(self) -> bool:
        return False

    def quick_to_close(self, candidates: list[int]) -> list[int]:
        """Those that can be closed without keeping a worker waiting."""
        return candidates

    def shut_down(self) -> None:
        """Let go of the workers."""
