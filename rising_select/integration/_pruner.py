"""An Optuna pruner that decides by the default scheduler's index. See docs/pruner.md."""

from functools import partial

import numpy as np
from optuna import Study
from optuna.pruners import BasePruner
from optuna.trial import FrozenTrial

from rising_select._utils._checks import check_count
from rising_select.integration._peers import Curve, Others, is_broken, peers_of
from rising_select.integration.study._scores import signs_of
from rising_select.schedulers._budgeted import index_of
from rising_select.schedulers._curves import LARGEST, TIED, facts_of, standing_of

_STAGES = 50  # a longer training is priced as if it had this many steps
_FRESH = 4  # a fresh trial's index, times the number of trials; chosen on recorded curves


class RisingPruner(BasePruner):
    """Stop a trial when its next step is worth less than the first step of a new one.

    The worth of a step is the index of the default scheduler, `BudgetedRedUCB`: the prospect that
    the trial's projected score passes the study's best, over the price of finding out. The price
    grows with the trial's steps, and with its rank among the trials that got as far. A trial that
    leads those goes on while it rises, and the one with the best score of all always does.

    One bad step does not stop a trial: a single fall, the step that costs it the lead, or a
    first score below all others. After the warm-up, a NaN always does.

    Parameters
    ----------
    max_steps : int, optional
        The length of a full training, in the unit of the `step` given to `trial.report`.
        By default it is inferred from the other trials.
    n_min_trials : int, default=1
        A trial is judged only at steps that this many others have reached, running ones
        included. So this many trials run to their end at least.
    n_warmup_steps : int, default=0
        No trial is stopped at a step below this. Set it if the first scores say nothing, as
        under a learning-rate warm-up.

    Examples
    --------
    >>> import optuna
    >>> study = optuna.create_study(direction="maximize", pruner=RisingPruner(max_steps=20))
    >>> for limit in [0.8, 0.7, 0.5, 0.9]:
    ...     trial = study.ask()
    ...     for step in range(1, 21):
    ...         trial.report(limit - 0.3 / step, step)
    ...         if trial.should_prune():
    ...             break
    ...     _ = study.tell(trial, limit - 0.3 / step)
    ...     print(limit, "ran to step", step)
    0.8 ran to step 20
    0.7 ran to step 2
    0.5 ran to step 2
    0.9 ran to step 20
    """

    def __init__(
        self, max_steps: int | None = None, *, n_min_trials: int = 1, n_warmup_steps: int = 0
    ) -> None:
        self._max_steps = None if max_steps is None else check_count("max_steps", max_steps)
        self._n_min_trials = check_count("n_min_trials", n_min_trials)
        self._n_warmup_steps = check_count("n_warmup_steps", n_warmup_steps, minimum=0)

    def __repr__(self) -> str:
        return (
            f"RisingPruner(max_steps={self._max_steps}, n_min_trials={self._n_min_trials}, "
            f"n_warmup_steps={self._n_warmup_steps})"
        )

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        """Say whether `trial` should stop. Optuna calls this from `trial.should_prune()`."""
        sign = signs_of(study)[0]
        reports = {
            step: value
            for step, value in trial.intermediate_values.items()
            if step >= self._n_warmup_steps or not is_broken(sign * value)
        }
        if not reports or max(reports) < self._n_warmup_steps:
            return False
        curve = Curve.of(reports, sign)
        if curve is None:
            return True
        seen_from = partial(peers_of(study).at, study, trial.number)
        others = seen_from(curve.steps[-1])
        if not self._is_beaten(curve, others):
            return False
        if len(curve.steps) == 1:
            return True
        before, others_before = curve.without_last(), seen_from(curve.steps[-2])
        if _just_fell(curve.scores):
            return self._is_beaten(before, others_before)
        # On a steep curve a bad step need not be a fall, so a lost lead gets one step to return.
        return not _leads(before, others_before) or _leads(curve, others)

    def _is_beaten(self, curve: Curve, others: Others) -> bool:
        step, n = curve.steps[-1], len(curve.steps)
        if step < self._n_warmup_steps or len(others.bests) < self._n_min_trials:
            return False
        if max(curve.scores) >= others.scale.top:
            return False
        # The worst first score of all may be a bad step. Of n trials, only about ln(n) have it.
        if n == 1 and (curve.scores[0] < others.bests.min() or curve.scores[0] == -LARGEST):
            return False
        done, left = _steps_done(curve.steps), self._last_step(curve, others) - step
        if left <= 0:  # stopping would save nothing, and lose a result
            return False
        return _is_worth_less_than_fresh(curve, others, done, left)

    def _last_step(self, curve: Curve, others: Others) -> int:
        """Where training ends. A limit or a complete trial that others ran past is no guide."""
        longest = max(curve.steps[-1], others.longest)
        if self._max_steps is not None and longest <= self._max_steps:
            from_zero = curve.steps[0] == 0 and longest < self._max_steps
            return self._max_steps - from_zero
        return longest if others.longest_complete == longest else 2 * longest + 1


def _is_worth_less_than_fresh(curve: Curve, others: Others, done: int, left: int) -> bool:
    """The comparison itself, for a trial that has `done` steps behind it and `left` to go."""
    n, length, scale = len(curve.steps), done + left, others.scale
    stage = min(n, round(_STAGES * done / length))
    if stage < 1:
        return False
    if not scale.spread:  # The others are flat and equal, so the only gap is this trial's.
        scale = scale._replace(spread=scale.top - max(curve.scores))
    facts = facts_of(np.array(curve.scores), scale.spread)
    standing = standing_of(facts.best, facts.gain) + TIED * scale.spread
    rank = 1 + np.count_nonzero(others.standings > standing)
    # Only a complete trial is a result, so a leader goes on at any price, unless it peaked early.
    if facts.rising > 0.5 and (rank == 1 or _leads(curve, others)):
        return False
    # The scheduler's price grows with n², but it only defers an arm. A stop is final, and saves
    # no more than the steps that are left.
    price = stage * rank * (left / length)
    # A pruner is told of no budget, so none is needed to finish.
    index = index_of(facts, scale, horizon=n * length / done, needed=0, price=price)
    n_trials = len(others.bests) + others.n_ended + 1
    return bool(index < (1 - TIED) * _FRESH / n_trials)


def _leads(curve: Curve, others: Others) -> bool:
    return not np.count_nonzero(others.bests > max(curve.scores))


def _just_fell(scores: list[float]) -> bool:
    """Whether the score fell at the last report, and not at the one before."""
    if len(scores) < 2 or scores[-1] >= scores[-2]:
        return False
    return len(scores) == 2 or scores[-2] >= scores[-3]


def _steps_done(steps: list[int]) -> int:
    """The training behind the last report, wherever the count of steps starts."""
    if len(steps) == 1:
        return max(steps[0], 1)
    return steps[-1] - steps[0] + (steps[1] - steps[0])
