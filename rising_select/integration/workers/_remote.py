"""A worker's side: it holds trials, which pass every question to the coordinator.

So one sampler sees all trials, and any storage works, also one in memory.
"""

import copy
import pickle
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Self

import cloudpickle
from optuna import Study, Trial
from optuna.storages import BaseStorage

from rising_select._utils._pickling import Unpickler, dumps_naming, portable
from rising_select._utils._text import describe
from rising_select.execution.parallel._processes import Surroundings
from rising_select.integration._objective import Step, Steps, Task
from rising_select.integration.workers._local import DROPPED

#: These return nothing, so the trial need not wait for the coordinator.
_ONE_WAY = ("set_user_attr", "set_constraint", "report")
#: Tells a process to give up its steps. Windows has no such signal.
TIME_UP = getattr(signal, "SIGUSR2", None)


class _TimeUp(BaseException):
    """Raised inside a step. Like Ctrl-C, it passes `except Exception`."""


class Line:
    """One end of a pipe. Messages are tuples that start with their kind."""

    def __init__(self, connection: Connection, queues: Sequence[deque[Any]] | None = None) -> None:
        """Between threads, messages go out and come in by `queues`, and the pipe only wakes."""
        self.connection, self._queues = connection, queues
        self._orders: deque[Any] = deque()
        self._is_time_up = self._may_break_in = False

    def send(self, *message: Any) -> None:
        if self._queues:
            self._queues[0].append(message)
        with self._breakable(False):
            self.connection.send_bytes(cloudpickle.dumps(None if self._queues else message))

    def receive(self) -> Any:
        message = self.connection.recv()
        return self._queues[1].popleft() if self._queues else message

    def portable(self, error: Any) -> Any:
        return error if self._queues else portable(error)

    def next_order(self) -> Any:
        return self._orders.popleft() if self._orders else self.receive()

    def advance(self, steps: Steps) -> Step:
        try:
            return DROPPED if self._is_time_up else steps.advance(self._breakable(True))
        except _TimeUp:
            return DROPPED
        except (KeyboardInterrupt, SystemExit) as error:  # The other trials must still be closed.
            return Step(status="pruned", error=error)

    def note_time_up(self, *_: Any) -> None:
        """The signal's handler. It is sent until the step ends, and breaks into no message."""
        self._is_time_up = True
        if self._may_break_in:
            self._may_break_in = False
            raise _TimeUp

    @contextmanager
    def _breakable(self, allowed: bool) -> Iterator[None]:
        before, self._may_break_in = self._may_break_in, allowed
        try:
            yield
        finally:
            self._may_break_in = before

    def ask(self, *question: Any) -> Any:
        with self._breakable(False):
            self.send("ask", *question)
            while (message := self.receive())[0] != "answer":
                self._orders.append(message)
        _, value, error = message
        if error is not None:
            raise error
        return value


class _Proxy:
    """Reads the attributes, and calls the methods, of an object that the coordinator has."""

    _kind: type

    def __init__(self, line: Line, candidate: int | None) -> None:
        self._line, self._candidate = line, candidate

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # so that `isinstance` holds
        return self._kind

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        """As when scikit-learn clones an estimator whose callback holds the trial."""
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if callable(getattr(self._kind, name, None)):
            return partial(self._call, name)
        return self._line.ask(self._candidate, name, None, None)

    def _call(self, method: str, /, *args: Any, **kwargs: Any) -> Any:
        return self._line.ask(self._candidate, method, args, kwargs)


class _StudyProxy(_Proxy):
    _kind = Study

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Saving it saves the real one."""
        return pickle.loads, (self._call("__reduce__"),)


class _StorageProxy(_Proxy):
    """A trial's, through which Optuna records artifacts."""

    _kind = BaseStorage

    def _call(self, method: str, /, *args: Any, **kwargs: Any) -> Any:
        return super()._call(f"storage.{method}", *args, **kwargs)


class _TrialProxy(_Proxy):
    """Knows its own state, since a question waits until the coordinator listens to its worker."""

    _kind = Trial

    def __init__(
        self, line: Line, candidate: int, number: int, start: datetime, user_attrs: dict[str, Any]
    ) -> None:
        super().__init__(line, candidate)
        self.number, self.datetime_start, self.study = number, start, _StudyProxy(line, None)
        self.storage = _StorageProxy(line, candidate)
        self._params: dict[str, Any] = {}
        self._suggested: dict[str, Any] = {}
        self._user_attrs = user_attrs

    def __reduce_ex__(self, protocol: Any) -> Any:
        raise pickle.PicklingError(
            "With n_jobs, a trial cannot be pickled. Save trial.params or trial.number instead."
        )

    @property
    def params(self) -> dict[str, Any]:
        return copy.deepcopy(self._params)

    @property
    def user_attrs(self) -> dict[str, Any]:
        return copy.deepcopy(self._user_attrs)

    def set_user_attr(self, key: str, value: Any) -> None:
        self._call("set_user_attr", key, _as_now(value))
        self._user_attrs[key] = value

    def suggest_categorical(self, name: str, choices: Sequence[Any]) -> Any:
        """The coordinator has copies of the choices, so it answers with a position."""
        choices = tuple(choices)
        self._params[name] = choices[self._call("suggest_categorical", name, choices)]
        return self._params[name]

    def _call(self, method: str, /, *args: Any, **kwargs: Any) -> Any:
        if method in _ONE_WAY:
            return self._line.send("tell", self._candidate, method, args, kwargs)
        if not method.startswith("suggest_"):
            return super()._call(method, *args, **kwargs)
        if (key := repr((method, args, kwargs))) not in self._suggested:
            self._suggested[key] = super()._call(method, *args, **kwargs)
            self._params[args[0] if args else kwargs["name"]] = self._suggested[key]
        return self._suggested[key]


def _as_now(value: Any) -> Any:
    """A thread goes on before its value is stored, and may change its lists and dicts."""
    if type(value) is dict:
        return {key: _as_now(each) for key, each in value.items()}
    return type(value)(map(_as_now, value)) if type(value) in (list, tuple) else value


def serve_in_process(connection: Connection, packed: bytes, surroundings: Surroundings) -> None:
    """The process may have been started for an earlier call."""
    surroundings.adopt()
    line = Line(connection)
    if TIME_UP:
        signal.signal(TIME_UP, line.note_time_up)
    with connection:
        serve(line, Unpickler(packed, {"study": _StudyProxy(line, None)}).load())


def pack(task: Task, study: Study) -> bytes:
    """An objective that refers to the study gets the real one, and not a copy."""
    try:
        return dumps_naming(task, {"study": study})
    except Exception as error:
        raise pickle.PicklingError(
            f"The objective must be picklable to be sent to workers ({describe(error)}). Remove "
            "what is not, or run it on threads, inside joblib.parallel_config('threading')."
        ) from error


def serve(line: Line, task: Task) -> None:
    """Carry out orders until the coordinator hangs up."""
    trials: dict[int, Steps] = {}
    with suppress(EOFError, OSError):
        while True:
            kind, candidate, facts = line.next_order()
            if kind == "close":
                step = trials.pop(candidate).close(facts)
            else:
                if candidate not in trials:
                    trial: Any = _TrialProxy(line, candidate, *facts)
                    trials[candidate] = Steps(task, trial)
                step = line.advance(trials[candidate])
            line.send(kind, candidate, step._replace(error=line.portable(step.error)))
    for steps in trials.values():  # left by a coordinator that could not wait
        steps.close()
