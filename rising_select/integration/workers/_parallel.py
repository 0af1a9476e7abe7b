"""The coordinator's side of several workers.

Without a clock, it listens to one worker at a time, in an order that follows from the asks. The
sampler is then called in the same order in every run, however long the steps take.
"""

import logging
import math
import os
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe, connection
from typing import Any

import cloudpickle
from optuna import Study, Trial

from rising_select.execution.parallel import _processes
from rising_select.integration._objective import Closing, Step, Task
from rising_select.integration.study._stopping import CtrlC
from rising_select.integration.workers import _remote
from rising_select.integration.workers._local import DROPPED

_logger = logging.getLogger("rising_select")
_POLL_SECONDS = 0.05
#: How long a step that is given up has to end.
_LAST_SECONDS = 0.2


class WorkerDied(RuntimeError):
    """It fails the trial that was training, and the study goes on."""


class _Worker:
    """A thread if `setup` is None, and else a process."""

    def __init__(self, task: Any, setup: _processes.Setup | None) -> None:
        ours, self._theirs = Pipe()
        self._queues: Any = (deque(), deque()) if setup is None else None
        self.line, self._setup = _remote.Line(ours, self._queues), setup
        #: The candidates whose step it owes, oldest first.
        self.owed: list[int] = []
        self.is_dead = False
        #: When it was told to give up its steps.
        self.stopped_at = math.inf
        if setup is None:
            self.life: Future[None] = Future()
            threading.Thread(target=self._run, args=(task,), daemon=True).start()
        else:
            self._executor = _processes.borrow(setup)
            self._pid = self._executor.submit(os.getpid)
            surroundings = _processes.Surroundings.here(setup.limits)
            serve = _remote.serve_in_process
            self.life = self._executor.submit(serve, self._theirs, task, surroundings)

    def interrupt(self) -> None:
        """Break into a process's step, so that its trials can still be closed."""
        self.stopped_at = min(self.stopped_at, time.monotonic())
        if self._setup and _remote.TIME_UP and self._pid.done() and not self.life.done():
            with suppress(OSError, BrokenExecutor):
                os.kill(self._pid.result(), _remote.TIME_UP)

    def _run(self, task: Task) -> None:
        try:
            _remote.serve(_remote.Line(self._theirs, self._queues[::-1]), task)
            self.life.set_result(None)
        except BaseException as error:
            self.life.set_exception(error)

    def send(self, *message: Any) -> None:
        with suppress(OSError):  # Its death shows when it is next listened to.
            self.line.send(*message)

    def receive(self) -> Any:
        """Its next message, or None if it died while sending that."""
        if self._setup is not None:
            # It has its own copy by now. While we hold one, its death does not end a read.
            self._theirs.close()
        try:
            return self.line.receive()
        except (EOFError, OSError):
            return None

    def end(self) -> None:
        self.line.connection.close()
        is_idle = not self.owed and bool(wait([self.life], 5.0).done)
        if self._setup is None:
            return
        self._theirs.close()
        # After an interruption, the signal may still be on its way.
        if is_idle and self.life.exception() is None and math.isinf(self.stopped_at):
            _processes.give_back(self._executor, self._setup)
        else:
            self._executor.shutdown(kill_workers=True)


class ParallelWorkers:
    """A trial starts on the least busy worker, and stays there."""

    def __init__(
        self,
        task: Task,
        ctrl_c: CtrlC,
        study: Study,
        *,
        size: int,
        setup: _processes.Setup | None,
        in_order: bool,
        patience: Callable[[], float],
    ) -> None:
        """`in_order` has each new trial draw its parameters before the next one starts.

        `patience` gives the seconds after which the steps under way are given up.
        """
        self.size, self._study, self._in_order, self._ctrl_c = size, study, in_order, ctrl_c
        self._patience, self._on_threads = patience, setup is None
        sent = task if setup is None else _remote.pack(task, study)
        self._hire = partial(_Worker, sent, setup)
        self._workers = [self._hire() for _ in range(size)]
        self._homes: dict[int, _Worker] = {}
        self._trials: dict[int, Trial] = {}
        #: Submitted and not yet collected, with the result once it is here.
        self._steps: dict[int, Step | None] = {}
        #: What came of closing a trial.
        self._closed: dict[int, Step] = {}
        #: What a call raised that its trial did not wait for.
        self._errors: dict[int, Exception] = {}
        #: The names that earlier trials had drawn at their first score.
        self._signatures: set[frozenset[str]] = set()
        self._unscored: set[int] = set()
        self._choices: dict[bytes, Any] = {}

    def submit(self, candidate: int, trial: Trial) -> None:
        if is_new := candidate not in self._homes:
            self._homes[candidate], self._trials[candidate] = self._least_busy(), trial
            self._unscored.add(candidate)
        worker = self._homes[candidate]
        if worker.is_dead:
            self._steps[candidate] = Step(status="pruned")
            return
        self._steps[candidate] = None
        worker.owed.append(candidate)
        facts = (trial.number, trial.datetime_start, trial.user_attrs) if is_new else None
        worker.send("step", candidate, facts)
        while is_new and self._in_order and not self._has_drawn(candidate):
            self._listen([worker], self._ctrl_c.check)

    def collect(self, wanted: list[int]) -> tuple[int, Step]:
        self._ctrl_c.check()
        while not (done := [each for each in wanted if self._steps[each]]):
            self._listen([self._homes[each] for each in wanted], self._ctrl_c.check)
        step = self._steps.pop(done[0])
        assert step is not None
        if isinstance(step.error, KeyboardInterrupt | SystemExit):
            raise step.error
        if (error := self._errors.pop(done[0], None)) is not None:
            step = Step(status="failed", error=error, seconds=step.seconds)
        return done[0], step

    def close(self, candidate: int, how: Closing) -> tuple[Step | None, Step]:
        if (worker := self._homes.get(candidate)) is None:
            return None, DROPPED
        worker.send(
            "close", candidate, "prune" if how == "finish" and candidate in self._steps else how
        )
        try:
            while not worker.is_dead and candidate not in self._closed:
                self._listen([worker], lambda: None)
        except KeyboardInterrupt:  # a second one: no longer wait for the steps under way
            for each in self._workers:
                each.is_dead = True
            raise
        finally:
            del self._homes[candidate], self._trials[candidate]
            last = self._closed.pop(candidate, DROPPED)
        error = self._errors.pop(candidate, last.error)
        return self._steps.pop(candidate, None), last._replace(error=error)

    def has_room(self) -> bool:
        return any(not worker.owed for worker in self._workers)

    def quick_to_close(self, candidates: list[int]) -> list[int]:
        worker = self._least_busy()
        return [each for each in candidates if self._homes.get(each) is worker] or candidates

    def shut_down(self) -> None:
        while self._workers:
            self._workers.pop().end()

    def _least_busy(self) -> _Worker:
        held = Counter(self._homes.values())
        return min(self._workers, key=lambda worker: (len(worker.owed), held[worker]))

    def _has_drawn(self, candidate: int) -> bool:
        """A guess. If it asks for more, it waits until its worker is next listened to."""
        names = frozenset(self._trials[candidate].params)
        return self._steps[candidate] is not None or names in self._signatures

    def _listen(self, workers: list[_Worker], check: Callable[[], None]) -> None:
        """Handle the next message of one of these workers, or its death."""
        by_pipe = {worker.line.connection: worker for worker in workers}
        while not self._gives_up(workers):
            if ready := connection.wait(list(by_pipe), _POLL_SECONDS):
                return self._read(by_pipe[ready[0]])  # type: ignore[index]
            check()
            for worker in workers:
                if worker.life.done() and not worker.line.connection.poll():
                    return self._replace(worker)
        return None

    def _gives_up(self, awaited: list[_Worker]) -> bool:
        """Once the time is over, stop the busy workers. True if an awaited one will not stop."""
        if self._patience() > 0:
            return False
        for worker in self._workers:
            if worker.owed and not worker.is_dead:
                worker.interrupt()
        for worker in awaited:
            is_late = time.monotonic() > worker.stopped_at + _LAST_SECONDS
            if worker.owed and is_late and not worker.line.connection.poll():
                worker.is_dead = True
                self._steps.update(dict.fromkeys(worker.owed, DROPPED))
                _logger.warning(
                    "%s was still in a step when time_budget ran out, and could not be stopped. "
                    "The trials of its worker keep their scores, but were not closed in time.",
                    f"Trial {self._trials[worker.owed[0]].number}",
                )
                return True
        return False

    def _read(self, worker: _Worker) -> None:
        if (message := worker.receive()) is None:
            return self._replace(worker)
        kind, candidate, *rest = message
        if kind == "step":
            worker.owed.remove(candidate)
            [self._steps[candidate]] = rest
            if candidate in self._unscored and rest[0].scores:
                self._signatures.add(frozenset(self._trials[candidate].params))
            self._unscored.discard(candidate)
        elif kind == "close":
            [self._closed[candidate]] = rest
        else:
            self._answer(worker if kind == "ask" else None, candidate, *rest)
        return None

    def _answer(self, asker: _Worker | None, candidate: Any, *call: Any) -> None:
        try:
            value = self._evaluate(candidate, *call)
            if asker:
                asker.send("answer", value, None)
        except Exception as error:
            if asker:
                asker.send("answer", None, asker.line.portable(error))
            else:
                self._errors.setdefault(candidate, error)

    def _evaluate(self, candidate: int | None, name: str, args: Any, kwargs: Any) -> Any:
        target: Any = self._study if candidate is None else self._trials[candidate]
        if name.startswith("storage."):
            target, name = target.storage, name.removeprefix("storage.")
        if name == "__reduce__":
            return cloudpickle.dumps(target)
        if name == "suggest_categorical":
            # Optuna wants equal choices in every trial, and copies of an object are not equal.
            choices = args[1]
            if not self._on_threads:
                choices = self._choices.setdefault(cloudpickle.dumps(choices), choices)
            chosen = target.suggest_categorical(args[0], choices)
            same = [index for index, each in enumerate(choices) if each is chosen]
            return same[0] if same else target.distributions[args[0]].to_internal_repr(chosen)
        found = getattr(target, name)
        return found if args is None else found(*args, **kwargs)

    def _replace(self, worker: _Worker) -> None:
        """Its paused trials keep their scores, and end when they are next asked for."""
        worker.is_dead, cause = True, worker.life.exception()
        if cause is not None and not isinstance(cause, BrokenExecutor):
            raise cause  # such as an objective that cannot be unpickled
        for place, candidate in enumerate(worker.owed):
            died = WorkerDied("its worker process died, perhaps for lack of memory")
            ending = ("pruned", None) if place else ("failed", died)
            is_our_doing = math.isfinite(worker.stopped_at)
            self._steps[candidate] = DROPPED if is_our_doing else Step((), *ending)
        self._workers[self._workers.index(worker)] = self._hire()
        worker.end()
