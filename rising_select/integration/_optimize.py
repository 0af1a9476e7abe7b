"""Optuna studies whose trials pause and resume."""

import time
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from optuna import Study

from rising_select._utils._checks import check_options
from rising_select._utils._warnings import warn
from rising_select.callbacks._monitor import Monitor
from rising_select.execution._clock import Clock
from rising_select.execution._ledger import Ledger
from rising_select.execution._loop import Loop
from rising_select.integration._objective import Objective, check_objective
from rising_select.integration._peers import sign_of
from rising_select.integration._trials import Trials
from rising_select.schedulers._base import Scheduler


def optimize(
    study: Study,
    objective: Objective,
    *,
    budget: int | None = None,
    time_budget: float | None = None,
    max_steps: int | None = None,
    max_live: int = 20,
    scheduler: str | Scheduler = "auto",
    catch: Iterable[type[Exception]] | type[Exception] = (),
    callbacks: Any = None,
    verbose: int = 0,
) -> None:
    """Add trials to an Optuna study, pausing and resuming them to make the most of a budget.

    Each step goes to a paused trial or to a new one. A trial that finishes, or holds the best
    score when it is closed, is COMPLETE with its best score and `user_attrs["best_step"]`. The
    others are PRUNED. None is left running, even after an error or Ctrl-C.

    Parameters
    ----------
    study : optuna.Study
        A study with one objective, in either direction. Its pruner is not used.
    objective : callable
        A generator function that takes a trial, and yields a score after each step of training.
        Each score is reported to the trial, with steps counted from 1.
    budget : int, optional
        Steps in all, for this call. Give this, `time_budget` or both.
    time_budget : float, optional
        Wall-clock seconds for this call. A step that should not fit is not started.
    max_steps : int, optional
        The most steps for one trial. By default a trial may run until its generator ends.
    max_live : int, default=20
        The most generators that are open at once. One that is dropped is closed, so its
        `finally` runs.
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
    if budget is None and time_budget is None:
        raise ValueError("optimize needs an end: give budget (steps in all) or time_budget.")
    monitor = Monitor(callbacks, verbose=verbose)
    budgets = check_options(budget=budget, time_budget=time_budget)
    options = check_options(max_steps=max_steps, max_live=max_live, catch=catch)
    ledger = Ledger([max_steps], **budgets, scheduler=scheduler, seed=0, sign=sign_of(study))
    trials = Trials(study, objective, ledger, **options)
    with trials.ctrl_c.watched(), trials.user_stop.installed():
        _run(Loop(ledger, trials, Clock(ledger, started), monitor), trials)
    trials.ctrl_c.check()
    if ledger.race.best_arm is None and not monitor.stop_requested:
        warn(
            "No trial yielded a finite score, so this call of optimize added no result. The "
            "'rising_select' logger has the cause for each trial that failed."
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
