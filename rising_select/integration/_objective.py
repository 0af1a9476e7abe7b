"""An objective's generator, run one step at a time."""

import inspect
import math
import time
from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any, NamedTuple, Self

from optuna import Trial, TrialPruned

Objective = Callable[[Trial], Iterator[float]]


class NotAGeneratorError(TypeError):
    """The objective cannot be paused. `catch` never hides this."""

    @classmethod
    def of(cls, found: str) -> Self:
        return cls(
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
        raise NotAGeneratorError.of(f"got {objective!r:.60}")
    if inspect.iscoroutinefunction(objective) or inspect.isasyncgenfunction(objective):
        raise TypeError("objective cannot be async. Use a plain `def` that yields its scores.")


class Step(NamedTuple):
    """What came of running a generator to its next score."""

    #: NaN if there is none.
    score: float
    seconds: float
    #: Set if the generator has ended: "finished", "pruned" or "failed".
    status: str | None = None
    error: Exception | None = None


class Steps:
    """One trial's generator, on the worker that it stays on."""

    def __init__(self, objective: Objective, trial: Trial) -> None:
        self._objective, self._trial = objective, trial
        self._generator: Iterator[float] | None = None
        self._count = 0

    def advance(self) -> Step:
        began, score, status, error = time.monotonic(), math.nan, None, None
        try:
            score = self._next()
        except StopIteration:
            status = "finished"
        except TrialPruned:
            status = "pruned"
        except Exception as raised:
            status, error = "failed", raised
        return Step(score, time.monotonic() - began, status, error)

    def close(self) -> Exception | None:
        """Run its `finally`, and return what that raised."""
        try:
            getattr(self._generator, "close", lambda: None)()
        except TrialPruned:
            pass
        except Exception as error:
            return error
        return None

    def _next(self) -> float:
        if self._generator is None:
            made: Any = self._objective(self._trial)
            if not isinstance(made, Iterator):
                if isinstance(made, Real) and math.isfinite(made):  # its training is not lost
                    self._trial.study.tell(self._trial.number, float(made))
                raise NotAGeneratorError.of(f"it returned {made!r:.60}")
            self._generator = made
        value = next(self._generator)
        self._count += 1
        if not hasattr(value, "__float__") or getattr(value, "ndim", 0) != 0:
            raise TypeError(
                f"objective must yield one number, its score, but trial {self._trial.number} "
                f"yielded {value!r:.60} at step {self._count}."
            )
        return float(value)
