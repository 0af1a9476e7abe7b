"""An objective's generator, run one step at a time."""

import inspect
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

from optuna import Trial, TrialPruned

Objective = Callable[[Trial], Iterator[float]]


class NotAGeneratorError(TypeError):
    """The objective cannot be paused. `catch` never hides this."""

    def __init__(self, found: str) -> None:
        super().__init__(
            f"objective must be a generator function, but {found}. Write `yield score` after "
            "each step of training, or `yield from` another generator, in place of `return`. To "
            "keep a plain function, use study.optimize(objective) with "
            "pruner=rising_select.RisingPruner()."
        )


def check_objective(objective: Any) -> None:
    """Refuse what is plainly wrong. What a function returns shows only once it is called."""
    if inspect.isgenerator(objective):
        raise TypeError("objective is a running generator. Pass its function, without calling it.")
    if not callable(objective):
        raise NotAGeneratorError(f"got {objective!r:.60}")
    if inspect.iscoroutinefunction(objective) or inspect.isasyncgenfunction(objective):
        raise TypeError("objective cannot be async. Use a plain `def` that yields its scores.")


@dataclass
class LiveTrial:
    """A trial that can be resumed."""

    trial: Trial
    #: What asking the study for it took, which counts as part of its first step.
    seconds_asking: float
    generator: Iterator[float] | None = None
    steps: int = 0
    #: Set once its generator has ended: "finished", "pruned" or "failed".
    status: str | None = None
    error: Exception | None = None

    def advance(self, objective: Objective) -> float:
        """Run the user's code to its next score. If there is none, set `status` and give NaN."""
        try:
            return self._next(objective)
        except StopIteration:
            self.status = "finished"
        except TrialPruned:
            self.status = "pruned"
        except Exception as error:
            self.status, self.error = "failed", error
        return math.nan

    def close(self) -> None:
        try:
            getattr(self.generator, "close", lambda: None)()
        except TrialPruned:
            pass
        except Exception as error:
            self.error = self.error or error

    def _next(self, objective: Objective) -> float:
        if self.generator is None:
            made: Any = objective(self.trial)
            if not isinstance(made, Iterator):
                if isinstance(made, Real) and math.isfinite(made):  # its training is not lost
                    self.trial.study.tell(self.trial, float(made))
                raise NotAGeneratorError(f"it returned {made!r:.60}")
            self.generator = made
        value = next(self.generator)
        if not hasattr(value, "__float__") or getattr(value, "ndim", 0) != 0:
            raise TypeError(
                f"objective must yield one number, its score, but trial {self.trial.number} "
                f"yielded {value!r:.60} at step {self.steps + 1}."
            )
        return float(value)
