"""An Optuna pruner that stops a trial when its projection can no longer compete."""

import math

from optuna import Study
from optuna.pruners import BasePruner
from optuna.trial import FrozenTrial

from rising_select._utils._checks import check_count
from rising_select.integration._peers import Curve, Standing, is_broken, peers_of, sign_of
from rising_select.schedulers._projection import growth

_STAGES = 50  # a longer training is judged as if it had this many steps
_FIRST_SHARE = 0.18  # of all trials, those that pass the first stage
_THINNING = 0.85  # how fast that share falls with the stage
_SURE_REACH = 2.0  # a projection that closes the gap this many times over needs no rank


class RisingPruner(BasePruner):
    """Stop a trial whose rank and projected growth leave it no chance of winning.

    A trial's best score so far is projected to the last step along a flattening curve. Its
    *reach* is that growth divided by its gap to the study's best score. After `n` reports, it
    goes on if it leads the trials that got this far, if its reach is 2 or more, or if::

        rank <= 0.18 * (1 + min(reach, 1)) * trials / n**0.85

    One bad step does not stop a trial: a single fall, the step that costs it the lead, or a
    first score below all others. A NaN always does.

    Parameters
    ----------
    max_steps : int, optional
        The length of a full training, in the unit of the `step` given to `trial.report`.
        By default it is inferred from the other trials.
    n_min_trials : int, default=2
        A trial is judged only at steps that this many others have reached, running ones
        included. Use 1 if the whole budget is less than about ten full trainings.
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
    0.7 ran to step 20
    0.5 ran to step 2
    0.9 ran to step 20
    """

    def __init__(
        self, max_steps: int | None = None, *, n_min_trials: int = 2, n_warmup_steps: int = 0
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
        sign = sign_of(study)
        reports = {
            step: value
            for step, value in trial.intermediate_values.items()
            if step >= self._n_warmup_steps or not is_broken(sign * value)
        }
        if not reports or max(reports) < self._n_warmup_steps:
            return False
        curve = Curve.of(reports, sign)
        if any(map(is_broken, curve.scores)):
            return True
        if not self._is_beaten(study, trial.number, curve):
            return False
        if len(curve.steps) == 1:
            return True
        before = curve.without_last()
        if _just_fell(curve.scores):
            return self._is_beaten(study, trial.number, before)
        # On a steep curve a bad step need not be a fall, so a lost lead gets one step to return.
        return _standing(study, trial.number, before).ahead > 0

    def _is_beaten(self, study: Study, number: int, curve: Curve) -> bool:
        step = curve.steps[-1]
        if step < self._n_warmup_steps:
            return False
        peers = _standing(study, number, curve)
        if peers.reached < self._n_min_trials or not peers.ahead:
            return False
        # The worst first score of all may be a bad step. Of n trials, only about ln(n) have it.
        if len(curve.steps) == 1 and peers.ahead == peers.reached:
            return False
        steps_left = self._last_step(curve, peers) - step
        if steps_left <= 0:  # stopping would save nothing, and lose a result
            return False
        done = _steps_done(curve.steps, -1)
        stage = min(len(curve.steps), round(_STAGES * done / (done + steps_left)))
        if stage < 1:
            return False
        reach = _projected_growth(curve, done + steps_left) / (peers.best - curve.best[-1])
        if reach >= _SURE_REACH:
            return False
        trials = peers.reached + peers.pruned + 1
        places = _FIRST_SHARE * (1 + min(reach, 1)) * trials / stage**_THINNING
        return peers.ahead + 1 > places

    def _last_step(self, curve: Curve, peers: Standing) -> int:
        """Where training ends. A limit that trials have run past is no guide."""
        step = curve.steps[-1]
        longest = max(step, peers.longest)
        if self._max_steps is not None and longest <= self._max_steps:
            from_zero = curve.steps[0] == 0 and longest < self._max_steps
            return self._max_steps - from_zero
        return longest if peers.longest_complete >= step else 2 * longest + 1


def _standing(study: Study, number: int, curve: Curve) -> Standing:
    return peers_of(study).standing(study, number, curve.steps[-1], curve.best[-1])


def _just_fell(scores: list[float]) -> bool:
    """Whether the score fell at the last report, and not at the one before."""
    if len(scores) < 2 or scores[-1] >= scores[-2]:
        return False
    return len(scores) == 2 or scores[-2] >= scores[-3]


def _steps_done(steps: list[int], report: int) -> int:
    """The training behind a report, wherever the count of steps starts."""
    if len(steps) == 1:
        return max(steps[0], 1)
    return steps[report] - steps[0] + (steps[1] - steps[0])


def _projected_growth(curve: Curve, horizon: int) -> float:
    """How much more the best score should rise, going by the later half of the reports."""
    half = len(curve.steps) // 2 - 1
    if half < 0 or curve.best[half] == -math.inf:
        return 0.0
    now = _steps_done(curve.steps, -1)
    # In units of `now`, and short of 1 even where huge steps lie close together.
    start = min(_steps_done(curve.steps, half) / now, 0.999)
    return float(growth(curve.best[-1] - curve.best[half], start, 1.0, horizon / now))
