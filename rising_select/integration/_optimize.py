"""Optuna studies whose trials pause and resume."""

import math
import time
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from joblib import cpu_count
from optuna import Study

from rising_select._utils._checks import check_options
from rising_select._utils._warnings import warn
from rising_select.callbacks._monitor import Monitor
from rising_select.execution._clock import Clock
from rising_select.execution._ledger import Ledger
from rising_select.execution._loop import Loop
from rising_select.execution.parallel._choice import asks_open, resolve
from rising_select.execution.parallel._processes import Setup
from rising_select.integration._objective import Objective, check_objective
from rising_select.integration._reading import Pace
from rising_select.integration._trials import Limits, Trials, Workers
from rising_select.integration.study._records import sign_of
from rising_select.integration.study._session import Session
from rising_select.integration.workers._local import OneWorker
from rising_select.integration.workers._parallel import ParallelWorkers
from rising_select.schedulers._base import Scheduler

#: The length of a training that is planned for, where `max_steps` does not say.
_USUAL_STEPS = 50


def optimize(
    study: Study,
    objective: Objective,
    *,
    budget: int | None = None,
    time_budget: float | None = None,
    n_trials: int | None = None,
    max_steps: int | None = None,
    max_live: int = 20,
    n_jobs: int | None = None,
    scheduler: str | Scheduler = "auto",
    catch: Iterable[type[Exception]] | type[Exception] = (),
    callbacks: Any = None,
    verbose: int = 0,
) -> None:
    """Add trials to an Optuna study, pausing and resuming them to make the most of a budget.

    Each step goes to a paused trial or to a new one. A trial that finishes, or is still paused at
    the end, is COMPLETE with its best score and `user_attrs["best_step"]`. One that is dropped on
    the way is PRUNED, unless it holds the best score. None is left running after an error or
    Ctrl-C, and the next call closes those of a process that was killed.

    Parameters
    ----------
    study : optuna.Study
        A study with one objective, in either direction, and any sampler. Its pruner is not used.
    objective : callable
        A generator function that takes a trial, and yields a score after each step of training.
        Each score is reported to the trial, with steps counted from 1.
    budget : int, optional
        Steps in all, for this call. Give at least one of this, `time_budget` and `n_trials`.
    time_budget : float, optional
        Wall-clock seconds for this call. A step that should not fit is not started.
    n_trials : int, optional
        The most trials to start. Without a budget, exactly so many share about `sqrt(max_steps)`
        steps each, and the best is then trained to its end.
    max_steps : int, optional
        The most steps for one trial. By default a trial may run until its generator ends.
    max_live : int, default=20
        The most generators that are open at once. One that is dropped is closed, so its
        `finally` runs.
    n_jobs : int, optional
        How many steps run at once, as in joblib: on processes, unless `parallel_config` asks for
        threads. A trial stays on the worker that started it.
    scheduler : str or scheduler, default="auto"
        Chooses when to start a trial, and which paused one to resume. As in `Race`.
    catch : exception class or iterable of them, default=()
        An objective that raises fails its trial. With one of these errors the study goes on;
        any other is raised again.
    callbacks : callback or list of them, optional
        From `rising_select.callbacks`. A candidate is a trial, and a unit is a step.
    verbose : int, default=0
        1 shows progress.

    Examples
    --------
    >>> import optuna
    >>> def objective(trial):
    ...     x = trial.suggest_float("x", 0, 1)
    ...     for step in range(1, 21):
    ...         yield (x - 0.3) ** 2 + 1 / step
    >>> study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    >>> optimize(study, objective, budget=500, max_steps=20)
    >>> round(study.best_params["x"], 1), study.best_trial.user_attrs
    (0.3, {'best_step': 20})
    """
    started = time.monotonic()
    _check_study(study)
    check_objective(objective)
    budgets = check_options(budget=budget, time_budget=time_budget)
    options = check_options(n_trials=n_trials, max_steps=max_steps, max_live=max_live, catch=catch)
    limits, n_jobs = Limits(**options), check_options(n_jobs=n_jobs)["n_jobs"]
    plan = _plan(limits) if budget is None and time_budget is None else None
    monitor, sign = Monitor(callbacks, verbose=verbose), sign_of(study)
    ledger = Ledger([max_steps], **budgets, scheduler=scheduler, seed=0, sign=sign, plan=plan)
    clock = Clock(ledger, started)
    session = Session(study, sign, Pace(clock.left, max_steps) if clock.timed else None)
    with session.opened(), ExitStack() as stack:
        workers = _open_workers(n_jobs, objective, study, session, clock)
        stack.callback(workers.shut_down)
        trials = Trials(session, workers, ledger, limits)
        _run(Loop(ledger, trials, clock, monitor, asks_open(n_jobs)), trials)
    if not monitor.stop_requested:
        session.warn_of_result(ledger.race.best_arm is not None, len(ledger.names))


def _plan(limits: Limits) -> int:
    """The steps to share among `n_trials`: a full training, and its square root for each."""
    if limits.n_trials is None:
        raise ValueError(
            "optimize needs an end: give budget (steps in all), time_budget or n_trials."
        )
    length = limits.max_steps or _USUAL_STEPS
    return length + math.ceil(limits.n_trials * math.sqrt(length))


def _open_workers(
    n_jobs: int | None, objective: Objective, study: Study, session: Session, clock: Clock
) -> Workers:
    """Those that `n_jobs` and `joblib.parallel_config` call for."""
    where, size, backend = resolve(n_jobs)
    if size == 1:
        return OneWorker(objective, session.ctrl_c)
    if where == "dask":
        size = min(size, cpu_count())
        warn(
            "optimize cannot keep a generator on a Dask worker, so local processes are used "
            "instead. To use several machines, run optimize on each, with one shared storage."
        )
    # Inside someone else's parallel loop, joblib too takes threads.
    on_threads = where in ("threads", "here")
    setup = None if on_threads else Setup.of(backend, size)
    in_order = session.guide.coverage is not None or not clock.timed
    return ParallelWorkers(
        objective,
        session.ctrl_c,
        study,
        size=size,
        setup=setup,
        in_order=in_order,
        patience=clock.last_call,
    )


def _run(loop: Loop, trials: Trials) -> None:
    """Spend the budget. However that ends, no trial is left running."""
    reason = "error"
    try:
        loop.announce()
        reason = loop.run(trials)
    except KeyboardInterrupt:
        reason = "interrupted"
        raise
    finally:
        try:
            _close_all(loop, trials)
        except Exception:
            # A failed clean-up is logged, and must not replace the exception under way.
            if reason not in ("error", "interrupted"):
                reason = "error"
                raise
        finally:
            loop.monitor.end(reason)


def _close_all(loop: Loop, trials: Trials) -> None:
    """Close every trial, the best first, whatever the others raise."""
    trials.is_over = True
    with ExitStack() as stack:
        stack.callback(trials.raise_uncaught)
        for candidate in sorted(trials.live, key=lambda index: (trials.best_of(index)[1], -index)):
            stack.callback(loop.retire, loop.ledger.retirement(candidate, "pruned"))


def _check_study(study: Any) -> None:
    if not isinstance(study, Study):
        raise TypeError(f"study must come from optuna.create_study(), got {study!r:.60}.")
    if len(study.directions) > 1:
        raise ValueError(
            "optimize ranks trials by a single score, but this is a multi-objective study with "
            f"{len(study.directions)} directions. Create a study with one direction and yield "
            "one number, such as a weighted sum, or use study.optimize(), which does not pause."
        )
