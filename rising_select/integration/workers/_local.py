"""The trials of `optimize`, run in the calling thread."""

from optuna import Trial

from rising_select.integration._objective import Closing, Step, Steps, Task
from rising_select.integration.study._stopping import CtrlC

#: In place of a step that was given up, since the time was over.
DROPPED = Step(status="dropped")


class OneWorker:
    """Holds each live trial under the index of its candidate.

    A step runs when it is collected. `ParallelWorkers` has the same methods.
    """

    size = 1

    def __init__(self, task: Task, ctrl_c: CtrlC) -> None:
        self._task, self._ctrl_c = task, ctrl_c
        self._trials: dict[int, Steps] = {}

    def submit(self, candidate: int, trial: Trial) -> None:
        """Queue a trial's next step."""
        if candidate not in self._trials:
            self._trials[candidate] = Steps(self._task, trial)

    def collect(self, wanted: list[int]) -> tuple[int, Step]:
        """Wait for the step of any wanted candidate."""
        return wanted[0], self._trials[wanted[0]].advance(self._ctrl_c.allowed())

    def close(self, candidate: int, how: Closing) -> tuple[Step | None, Step]:
        """End a trial. Return a step that was never collected, and what came of unwinding it."""
        steps = self._trials.pop(candidate, None)
        return None, steps.close(how) if steps else DROPPED

    def has_room(self) -> bool:
        return False

    def quick_to_close(self, candidates: list[int]) -> list[int]:
        """Those that can be closed without keeping a worker waiting."""
        return candidates

    def shut_down(self) -> None:
        """Let go of the workers."""
