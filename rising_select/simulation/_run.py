"""Play a bandit through a `Race`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rising_select._utils._checks import draw_seed
from rising_select.race import Race
from rising_select.schedulers._base import Scheduler
from rising_select.simulation._bandit import Bandit


@dataclass(frozen=True, eq=False)
class Run:
    """What happened in one simulation.

    Attributes
    ----------
    arms : ndarray of shape (horizon,)
        The arm pulled in each round.
    rewards : ndarray of shape (horizon,)
        The reward seen in each round, noise included.
    regret : ndarray of shape (horizon,)
        The policy regret after each round, from expected rewards.
    pulls : ndarray of shape (n_arms,)
        How often each arm was pulled.
    """

    arms: np.ndarray
    rewards: np.ndarray
    regret: np.ndarray
    pulls: np.ndarray


def simulate(bandit: Bandit, scheduler: str | Scheduler, *, random_state: Any = None) -> Run:
    """Let a scheduler play a bandit, in a `Race` whose budget is the bandit's horizon.

    Parameters
    ----------
    bandit : Bandit
        The arms.
    scheduler : str or scheduler
        As in `Race`.
    random_state : int or numpy generator, optional
        Seeds the noise and the scheduler. With one seed, all schedulers meet the same noise.

    Examples
    --------
    >>> bandit = Bandit([lambda n: 0.5, lambda n: min(1, n / 20)], horizon=100)
    >>> run = simulate(bandit, "rising-elimination")
    >>> run.pulls.tolist(), round(float(run.regret[-1]), 2)
    ([11, 89], 5.5)
    """
    if not isinstance(bandit, Bandit):
        raise TypeError(f"bandit must be a Bandit, got a {type(bandit).__name__}: use Bandit(...).")
    rng = np.random.default_rng(draw_seed(random_state))
    race = Race(len(bandit.means), budget=bandit.horizon, scheduler=scheduler, random_state=rng)
    table = _draw_rewards(bandit, rng)
    arms: list[int] = []
    rewards, pulls = [], [0] * len(table)
    while (arm := race.ask()) is not None:
        reward = table.item(arm, len(arms) if bandit.restless else pulls[arm])
        race.tell(arm, reward)
        pulls[arm] += 1
        arms.append(arm)
        rewards.append(reward)
    return Run(np.array(arms), np.array(rewards), bandit.regret(arms), race.pulls)


def _draw_rewards(bandit: Bandit, rng: np.random.Generator) -> np.ndarray:
    if bandit.noise is None:
        return bandit.means
    table = np.asarray(bandit.noise(bandit.means, rng), dtype=float)
    if table.shape != bandit.means.shape or not np.isfinite(table).all():
        raise ValueError(
            f"noise must return finite rewards in the shape of its means, {bandit.means.shape}. "
            f"It gave the shape {table.shape}, with {(~np.isfinite(table)).sum()} not finite."
        )
    return table
