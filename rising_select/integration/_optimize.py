"""Optuna studies whose trials pause and resume."""

import gc
import inspect
import math
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

from joblib import cpu_count
from optuna import Study
from optuna.trial import FrozenTrial

from rising_select._utils._checks import check_options, check_seconds
from rising_select._utils._warnings import warn
from rising_select.callbacks._monitor import Monitor
from rising_select.callbacks._validation import is_function
from rising_select.execution._clock import Clock
from rising_select.execution._ledger import Ledger
from rising_select.execution._loop import Loop
from rising_select.execution.parallel._choice import asks_open, resolve
from rising_select.execution.parallel._processes import Setup
from rising_select.integration._duties import Duties
from rising_select.integration._live import Limits, Live
from rising_select.integration._objective import (
    Objective,
    Task,
    check_objective,
    constrains_late,
    is_generator,
)
from rising_select.integration._reading import Pace
from rising_select.integration._state import fingerprints
from rising_select.integration._strides import plan_for
from rising_select.integration._trials import Trials, Workers
from rising_select.integration.study._scores import longest_returned, signs_of
from rising_select.integration.study._session import Session
from rising_select.integration.workers._local import OneWorker
from rising_select.integration.workers._parallel import ParallelWorkers
from rising_select.schedulers._base import Scheduler
from rising_select.schedulers._budgeted import BudgetedRedUCB
from rising_select.schedulers._front import Front
from rising_select.schedulers._front_index import FrontRedUCB
from rising_select.schedulers._registry import resolve_scheduler


def optimize(
    study: Study,
    objective: Objective,
    *,
    n_trials: int | None = None,
    timeout: float | None = None,
    budget: int | None = None,
    time_budget: float | None = None,
    max_steps: int | None = None,
    max_live: int = 20,
    n_jobs: int | None = None,
    scheduler: str | Scheduler = "auto",
    catch: Iterable[type[Exception]] | type[Exception] = (),
    callbacks: Any = None,
    gc_after_trial: bool = False,
    show_progress_bar: bool = False,
    verbose: int = 0,
) -> None:
    """Add trials to an Optuna study, pausing and resuming them to make the most of a budget.

    It takes the place of `study.optimize`. A trial waits at each score, and each step goes to a
    waiting trial or to a new one. None is left running after an error or Ctrl-C, and the next
    call closes those of a process that was killed.

    Parameters
    ----------
    study : optuna.Study
        A study with any directions and any sampler. Its pruner is not used.
    objective : callable
        Takes a trial. It either calls `trial.report` after each step of training and returns the
        trial's value, or yields each score, and its best is the value. With several objectives, a
        score is a tuple.
    n_trials : int, optional
        The most trials to start. Give at least one of this, `timeout` and `budget`. Alone, it has
        the trials share a small part of a full training's steps each, and the best is then
        trained to its end.
    timeout, time_budget : float, optional
        Two names for this call's wall-clock seconds. A step that should not fit is not started.
    budget : int, optional
        Steps in all, for this call.
    max_steps : int, optional
        The most steps for one trial. By default a trial may run until its objective ends.
    max_live : int, default=20
        The most trials that run or wait at once, each with its model in memory. One that is
        dropped is unwound, so its `finally` runs.
    n_jobs : int, optional
        How many steps run at once: on threads as in Optuna, or on processes for a generator
        function. `joblib.parallel_config` chooses otherwise.
    scheduler : str or scheduler, default="auto"
        Chooses when to start a trial, and which to resume. As in `Race`, for one objective.
    catch : exception class or iterable of them, default=()
        An objective that raises fails its trial. With one of these errors the study goes on;
        any other is raised again.
    callbacks : callback or list of them, optional
        Optuna's `callback(study, trial)`, which is called as each trial ends, or those of
        `rising_select.callbacks`, for which a candidate is a trial and a unit is a step.
    gc_after_trial : bool, default=False
        Whether to collect garbage as each trial ends.
    show_progress_bar : bool, default=False
        The same as `verbose=1`.
    verbose : int, default=0
        1 shows progress.

    Examples
    --------
    >>> import optuna
    >>> def objective(trial):
    ...     x = trial.suggest_float("x", 0, 1)
    ...     for step in range(20):
    ...         loss = (x - 0.3) ** 2 + 1 / (step + 1)
    ...         trial.report(loss, step)
    ...         if trial.should_prune():
    ...             raise optuna.TrialPruned
    ...     return loss
    >>> study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    >>> optimize(study, objective, n_trials=100)
    >>> round(study.best_params["x"], 1), study.best_trial.last_step
    (0.3, 19)
    """
    started = time.monotonic()
    if not isinstance(study, Study):
        raise TypeError(f"study must come from optuna.create_study(), got {study!r:.60}.")
    check_objective(objective)
    if n_trials == 0 or timeout == 0:  # as when a study that is resumed has none left
        return
    budgets = check_options(budget=budget, time_budget=_seconds(timeout, time_budget))
    options = check_options(n_trials=n_trials, max_steps=max_steps, max_live=max_live, catch=catch)
    limits, n_jobs = Limits(**options), check_options(n_jobs=n_jobs)["n_jobs"]
    ours, after_trial = _sort_callbacks(callbacks, study, gc_after_trial)
    monitor, signs = Monitor(ours, verbose=verbose or int(show_progress_bar)), signs_of(study)
    longest = 0 if is_generator(objective) else longest_returned(study)
    plan = None if any(budgets.values()) else _plan(limits, longest)
    front = Front(len(signs)) if len(signs) > 1 else None
    scheduler = scheduler if front is None else _scheduler_for(front, scheduler)
    ledger = Ledger([max_steps], **budgets, scheduler=scheduler, seed=0, sign=signs[0], plan=plan)
    clock, live = Clock(ledger, started), Live(ledger, signs, front, longest)
    pace = Pace(clock.left, max_steps) if clock.timed else None
    session = Session(study, pace, expects_constraints=constrains_late(objective))
    with session.opened(), ExitStack() as stack:
        workers, keeps_order = _open_workers(n_jobs, objective, study, session, clock, budget)
        stack.callback(workers.shut_down)
        asks = asks_open(n_jobs)
        duties = Duties(live, session, ledger, clock, limits, asks)
        trials = Trials(live, duties, session, workers, ledger, limits, after_trial)
        _run(Loop(ledger, trials, clock, monitor, asks, keeps_order=keeps_order), trials)
    if not monitor.stop_requested and not session.stop_requested():
        session.warn_of_result(ledger.race.best_arm is not None, len(ledger.names))


def _seconds(timeout: float | None, time_budget: float | None) -> float | None:
    if timeout is None:
        return time_budget
    if time_budget is not None:
        raise ValueError("timeout and time_budget are two names for one option. Give only one.")
    return check_seconds("timeout", timeout)


def _plan(limits: Limits, longest: int) -> int:
    if limits.n_trials is None:
        raise ValueError("optimize needs an end: give n_trials, timeout or budget (steps in all).")
    return plan_for(limits.n_trials, limits.max_steps or longest)


def _sort_callbacks(
    callbacks: Any, study: Study, collects: bool
) -> tuple[list[Any], Callable[[FrozenTrial], None]]:
    """Those with our hooks, and one function that calls Optuna's."""
    if not isinstance(callbacks, Iterable) or isinstance(callbacks, str):
        callbacks = [] if callbacks is None else [callbacks]
    callbacks = list(callbacks)
    functions = list(filter(is_function, callbacks))
    for function in functions:
        try:
            inspect.signature(function).bind("study", "trial")
        except TypeError:
            raise TypeError(f"In callbacks, {function!r} must take (study, trial).") from None

    def after_trial(trial: FrozenTrial) -> None:
        if collects:
            gc.collect()
        for function in functions:
            function(study, trial)

    return [each for each in callbacks if not is_function(each)], after_trial


def _scheduler_for(front: Front, scheduler: str | Scheduler) -> Scheduler:
    if not isinstance(resolve_scheduler(scheduler), BudgetedRedUCB):
        raise ValueError(
            f"scheduler={scheduler!r} ranks trials by one score, but the study has several "
            "directions. Leave scheduler at 'auto'."
        )
    return FrontRedUCB(front)


def _open_workers(
    n_jobs: int | None,
    objective: Objective,
    study: Study,
    session: Session,
    clock: Clock,
    budget: int | None,
) -> tuple[Workers, bool]:
    """Those that `n_jobs` and `joblib.parallel_config` call for, and whether to keep an order."""
    # An objective that was written for Optuna's threads may share objects with its caller.
    yields = is_generator(objective)
    where, size, backend = resolve(n_jobs, prefer=None if yields else "threads")
    # Inside someone else's parallel loop, joblib too takes threads.
    on_threads = size > 1 and where in ("threads", "here")
    task = Task(objective, len(session.signs), None if on_threads else fingerprints())
    if size == 1:
        return OneWorker(task, session.ctrl_c), True
    if where == "dask":
        size = min(size, cpu_count())
        warn(
            "optimize cannot keep a trial on a Dask worker, so local processes are used "
            "instead. To use several machines, run optimize on each, with one shared storage."
        )
    # Optuna keeps no order either, and a worker that waits for its turn stands idle.
    like_optuna = on_threads and not yields
    keeps_order = not clock.timed and not (like_optuna and budget is None)
    workers = ParallelWorkers(
        task,
        session.ctrl_c,
        study,
        size=size,
        setup=None if on_threads else Setup.of(backend, size),
        in_order=session.guide.coverage is not None or keeps_order,
        # A thread cannot be interrupted, and Optuna too waits for it.
        patience=(lambda: math.inf) if like_optuna else clock.last_call,
    )
    return workers, keeps_order


def _run(loop: Loop, trials: Trials) -> None:
    """Spend the budget. However that ends, no trial is left running."""
    reason = "error"
    try:
        loop.announce()
        ending = loop.run(trials)
        # As under Optuna, a stop lets the training that matters come to its end.
        while ending == "callback" and (leader := trials.unreturned_leader()) is not None:
            if not loop.train_on(trials, leader):
                break
        reason = ending
    except KeyboardInterrupt:
        reason = "interrupted"
        raise
    finally:
        is_orderly = reason not in ("error", "interrupted")
        try:
            _close_all(loop, trials, is_orderly)
        except Exception:
            # A failed clean-up is logged, and must not replace the exception under way.
            if is_orderly:
                reason = "error"
                raise
        finally:
            loop.monitor.end(reason)


def _close_all(loop: Loop, trials: Trials, is_orderly: bool) -> None:
    """Close every trial, whatever the others raise."""
    with ExitStack() as stack:
        stack.callback(trials.raise_uncaught)
        for candidate in reversed(trials.end(is_orderly=is_orderly)):
            stack.callback(loop.retire, loop.ledger.retirement(candidate, "pruned"))
