"""An objective, run one step at a time. Each trial is a greenlet, which waits at each score."""

import contextvars
import dis
import inspect
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from greenlet import getcurrent, greenlet
from optuna import Trial, TrialPruned

from rising_select._utils._isolation import overridden
from rising_select._utils._warnings import warn
from rising_select.integration._state import OwnState

Objective = Callable[[Trial], Any]
#: Let a trial return, since it has probably made its last report; tell it to prune; or raise in it.
Closing = Literal["finish", "prune", "unwind"]


class NoValue(ValueError):
    """What an objective returned is no value. As in Optuna, that fails only its own trial."""


class _Stopped(BaseException):
    """Unwinds a waiting trial. Like Ctrl-C, it passes `except Exception`."""


def check_objective(objective: Any) -> None:
    """Refuse what is plainly wrong. What a function returns shows only once it is called."""
    if inspect.isgenerator(objective):
        raise TypeError("objective is a running generator. Pass its function, without calling it.")
    if not callable(objective):
        raise TypeError(f"objective must be a function that takes a trial, got {objective!r:.60}.")
    if inspect.iscoroutinefunction(objective) or inspect.isasyncgenfunction(objective):
        raise TypeError("objective cannot be async. Define it with a plain `def`.")


def constrains_late(objective: Objective) -> bool:
    """Whether its own code sets a constraint after a score. Only a long trial would show it."""
    while isinstance(objective, partial):
        objective = objective.func
    function = objective if inspect.isroutine(objective) else type(objective).__call__
    has_scored = False
    for step in dis.get_instructions(function) if hasattr(function, "__code__") else ():
        has_scored |= step.opname == "YIELD_VALUE" or step.argval == "report"
        if has_scored and step.argval == "set_constraint":
            return True
    return False


def is_generator(objective: Objective) -> bool:
    """Whether that shows before it is called."""
    return any(map(inspect.isgeneratorfunction, (objective, type(objective).__call__)))


class Step(NamedTuple):
    """What came of running an objective to its next score, or to its end."""

    #: A score for each objective: yielded, reported or, if it has ended, returned.
    scores: tuple[float, ...] = ()
    #: Set if it has ended: "finished", "pruned" or "failed".
    status: str | None = None
    error: BaseException | None = None
    #: The step as the objective counts it.
    number: int = 0
    #: True if it was reported, so that the trial's value is yet to be returned.
    is_report: bool = False
    seconds: float = 0.0


@dataclass
class Task:
    """What a worker runs, and what its trials so far have shown of that."""

    objective: Objective
    n_objectives: int
    #: See `OwnState`.
    fingerprints: tuple[int, ...] | None
    #: Whether it calls `should_prune` after each report; None before any trial went on from one.
    asks: bool | None = None
    #: The steps that were expected to be a trial's last, and were not.
    outrun: set[int] = field(default_factory=set)


class Steps:
    """One trial's objective, on the worker that it stays on."""

    def __init__(self, task: Task, trial: Trial) -> None:
        self._task, self._trial, self._store = task, trial, trial.report
        self._state = OwnState(task.fingerprints, trial.number)
        self._greenlet = greenlet(self._run)
        self._greenlet.gr_context = contextvars.copy_context()
        self._numbers: set[int] = set()
        self._yields = self._owes_question = self._is_stopping = self._is_abrupt = False
        self._has_reported = False
        self._stopped: _Stopped | None = None

    def advance(self, breakable: AbstractContextManager[Any] | None = None) -> Step:
        """Only the objective runs inside `breakable`, and not the swaps around it."""
        began = time.monotonic()
        with self._state.entered(), breakable or nullcontext():
            step: Step = self._greenlet.switch()
        return step._replace(seconds=time.monotonic() - began)

    def close(self, how: Closing = "unwind") -> Step:
        count = len(self._numbers)
        if self._greenlet and how == "finish" and count and count not in self._task.outrun:
            if (step := self.advance()).status is not None:
                return step
            self._task.outrun.add(count)
        self._is_stopping, self._is_abrupt = True, how == "unwind"
        return self.advance() if self._greenlet else Step(status="pruned")

    def _run(self) -> Step:
        trial = self._trial
        report, should_prune = _Method(trial, self.report), _Method(trial, self.should_prune)
        try:
            with overridden(trial, report=report, should_prune=should_prune):
                made = self._task.objective(trial)
                if isinstance(made, Iterator):
                    return self._follow(made)
            return self._returned(made)
        except (TrialPruned, _Stopped):
            return Step(status="pruned")
        except Exception as error:
            if self._is_our_doing(error):
                return Step(status="pruned")
            return Step(status="failed", error=error)

    def _follow(self, generator: Iterator[Any]) -> Step:
        self._yields = True
        try:
            for number, value in enumerate(generator, start=1):
                self._wait(Step(self._scores(value, "yield", number), number=number))
                if self._is_stopping:
                    return Step(status="pruned")
        finally:
            getattr(generator, "close", lambda: None)()
        return Step(status="finished")

    def report(self, value: Any, step: int) -> None:
        if self._yields:
            return warn(
                "optimize reports each yielded score itself, so trial.report() is ignored. "
                "Remove it."
            )
        if self._is_stopping:
            return self._unwind()
        if (number := int(step)) < 0:
            raise ValueError(f"step must not be negative, got {step!r}.")
        scores = self._scores(value, "report", number)
        # Optuna keeps a step's first score, and only the trial's own thread can wait.
        is_no_step = number in self._numbers or getcurrent() is not self._greenlet
        if not self._has_reported and any(map(math.isinf, scores)):  # a best so far, at its start
            is_no_step = True
        self._has_reported = True
        if is_no_step:
            return self._store(scores[0], number) if len(scores) == 1 else None
        self._numbers.add(number)
        if self._owes_question:
            self._task.asks = False
        self._wait(Step(scores, number=number, is_report=True))
        self._owes_question = True
        # One that does not ask would train another step.
        if self._is_stopping and (self._is_abrupt or not self._task.asks):
            self._unwind()
        return None

    def should_prune(self) -> bool:
        if self._owes_question and self._task.asks is None:
            self._task.asks = True
        self._owes_question = False
        return self._is_stopping

    def _wait(self, step: Step) -> None:
        with self._state.waiting():
            self._greenlet.parent.switch(step)

    def _unwind(self) -> None:
        """A report from a `finally` block, on the way out, is ignored."""
        if not isinstance(sys.exception(), _Stopped | TrialPruned):
            self._stopped = _Stopped()
            raise self._stopped

    def _is_our_doing(self, error: BaseException) -> bool:
        """CatBoost, for one, raises an error of its own in place of ours."""
        if self._stopped is None:
            return False
        return error.__cause__ is self._stopped or _Stopped.__name__ in str(error)

    def _returned(self, value: Any) -> Step:
        try:
            scores = self._scores(value, "return")
        except TypeError as error:
            raise NoValue(error) from None
        if any(map(math.isnan, scores)):
            raise NoValue(f"trial {self._trial.number} returned {value!r:.60}.")
        return Step(scores, "finished")

    def _scores(self, value: Any, verb: str, number: int | None = None) -> tuple[float, ...]:
        count = self._task.n_objectives
        if type(value) is float and count == 1:
            return (value,)
        is_several = isinstance(value, Sequence) or getattr(value, "ndim", 0) == 1
        values = list(value) if is_several else [value]
        if len(values) == count and all(map(_is_number, values)):
            return tuple(map(float, values))
        wanted = "one number" if count == 1 else f"{count} numbers, one for each direction"
        raise TypeError(
            f"objective must {verb} {wanted}, but trial {self._trial.number} {verb}ed "
            f"{value!r:.60}{'' if number is None else f' at step {number}'}."
        )


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and math.prod(np.shape(value)) == 1


class _Method:
    """Stands in for a method of a trial. A pickled trial comes back with Optuna's own."""

    def __init__(self, trial: Trial, method: Callable[..., Any]) -> None:
        self._trial, self._method = trial, method

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._method(*args, **kwargs)

    def __deepcopy__(self, memo: Any) -> Self:
        """As when scikit-learn clones an estimator whose callback holds the trial."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (getattr(Trial, self._method.__name__), self._trial)
