"""Arms with known curves, and what can be computed from the curves alone."""

import heapq
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from rising_select._utils._checks import check_choice, check_count, check_number
from rising_select.schedulers.published._elimination import Progress
from rising_select.simulation._curves import tabulate


class Bandit:
    """A set of arms whose expected rewards are known.

    Parameters
    ----------
    curves : list of functions or of sequences of float
        One per arm. A function gives the expected reward at n = 1, 2, … A recorded curve lists
        them, and stays at its last value if the horizon is longer.
    horizon : int, optional
        The number of rounds, T. By default, the length of the longest recorded curve.
    restless : bool, default=False
        Whether n is the round. Otherwise the arms are rested, and n is the arm's own pull.
    noise : callable, optional
        A noise model, or any function `(means, rng)` that returns rewards in the shape of `means`.

    Attributes
    ----------
    means : ndarray of shape (n_arms, horizon)
        The expected rewards; read-only.

    Examples
    --------
    >>> bandit = Bandit([lambda n: 0.5, lambda n: n / 4], horizon=4)
    >>> bandit.optimal_policy().tolist()
    [1, 1, 1, 1]
    >>> bandit.regret([0, 1, 0, 1]).tolist()
    [0.0, 0.25, 0.25, 0.75]
    """

    def __init__(
        self,
        curves: Iterable[Callable[[int], float] | ArrayLike],
        horizon: int | None = None,
        *,
        restless: bool = False,
        noise: Callable[[np.ndarray, np.random.Generator], np.ndarray] | None = None,
    ) -> None:
        if noise is not None and (not callable(noise) or isinstance(noise, type)):
            raise ValueError(
                "noise must be a model such as GaussianNoise(0.1), or a function of "
                f"(means, rng), got {noise!r}."
            )
        self.means = tabulate(curves, horizon)
        self.restless = restless
        self.noise = noise

    def __repr__(self) -> str:
        kind = "restless" if self.restless else "rested"
        return f"<Bandit of {len(self.means)} {kind} arms, horizon {self.horizon}>"

    @property
    def horizon(self) -> int:
        """The number of rounds."""
        return int(self.means.shape[1])

    def optimal_policy(self, kind: str = "auto") -> np.ndarray:
        """The arm that an oracle pulls in each round.

        Parameters
        ----------
        kind : {"auto", "single-arm", "greedy", "per-round"}, default="auto"
            The arm with the largest sum throughout, which is optimal for rested arms that never
            fall; the best next reward (A0), optimal for rested arms that never rise; or the best
            arm of each round, optimal for restless arms. "auto" is the last for restless arms,
            and the better of the first two for rested ones.
        """
        check_choice("kind", kind, ("auto", "single-arm", "greedy", "per-round"))
        if kind == "auto":
            kinds = ["per-round"] if self.restless else ["single-arm", "greedy"]
            return max(map(self.optimal_policy, kinds), key=lambda arms: self._earned(arms).sum())
        if kind == "single-arm":
            return np.full(self.horizon, self.means.sum(axis=1).argmax())
        if kind == "greedy":
            return _greedy(self.means)
        return self.means.argmax(axis=0)

    def regret(self, arms: ArrayLike) -> np.ndarray:
        """The policy regret after each round, of pulling `arms` in that order.

        Entry t - 1 is the expected sum of the optimal policy for t rounds, less that of the first
        t pulls. Where rested curves both rise and fall, it can be negative: see `optimal_policy`.
        """
        earned = self._earned(self._checked(arms)).cumsum()
        return self._optimum[: len(earned)] - earned

    def tau(self, *, tolerance: float = 0.0) -> int:
        """τ: the pulls of each arm after which `RisingElimination` can tell which is best.

        That is the first n at which the best arm's pessimistic sum exceeds every other arm's
        optimistic one, on the true curves; or the horizon, if there is none.
        """
        check_number("tolerance", tolerance, 0, or_equal=True)
        arms = [Progress() for _ in self.means]
        best = arms[self.means.sum(axis=1).argmax()]
        others = [arm for arm in arms if arm is not best]
        for rewards in self.means.T:
            for arm, reward in zip(arms, rewards.tolist(), strict=True):
                arm.append(reward)
            q = best.pessimistic(self.horizon, tolerance)
            if best.n >= 2 and all(arm.optimistic(self.horizon, tolerance) < q for arm in others):
                break
        return best.n

    def upsilon(self, m: int, q: float) -> float:
        """Υ(M, q) = max over arms of Σ_{l<M} (μ(l+1) - μ(l))^q, from R-ed-UCB's regret bound.

        `m` is at most the horizon, and `q` is in [0, 1]. A fall counts as no rise.
        """
        check_number("q", q, 0, or_equal=True)
        if check_count("m", m) > self.horizon or q > 1:
            raise ValueError(f"Υ needs m ≤ {self.horizon} (the horizon) and q ≤ 1, got {m}, {q}.")
        rises = np.maximum(np.diff(self.means[:, :m]), 0)
        return float((rises**q).sum(axis=1).max())

    @cached_property
    def _optimum(self) -> np.ndarray:
        """The optimal sum for each horizon up to this one."""
        if self.restless:
            return self.means.max(axis=0).cumsum()
        greedy = self._earned(self.optimal_policy("greedy")).cumsum()
        return np.maximum(self.means.cumsum(axis=1).max(axis=0), greedy)

    def _earned(self, arms: np.ndarray) -> np.ndarray:
        """The expected reward of each pull."""
        steps = np.arange(len(arms))
        if not self.restless:
            for arm, pulls in enumerate(np.bincount(arms)):
                steps[arms == arm] = np.arange(pulls)
        return self.means[arms, steps]

    def _checked(self, arms: ArrayLike) -> np.ndarray:
        arms = np.asarray(arms)
        is_list = arms.ndim == 1 and arms.dtype.kind in "iu" and 0 < len(arms) <= self.horizon
        if not is_list or arms.min() < 0 or arms.max() >= len(self.means):
            raise ValueError(
                f"arms must list the arm of each round: 1 to {self.horizon} whole numbers from 0 "
                f"to {len(self.means) - 1}. Got {arms!r}."
            )
        return arms.astype(np.intp)


def _greedy(means: np.ndarray) -> np.ndarray:
    """A0, the best next reward: optimal for rested arms that never rise."""
    upcoming = [(-mean, arm, 0) for arm, mean in enumerate(means[:, 0])]
    heapq.heapify(upcoming)
    arms = []
    for _ in range(means.shape[1] - 1):
        _, arm, n = upcoming[0]
        heapq.heapreplace(upcoming, (-means[arm, n + 1], arm, n + 1))
        arms.append(arm)
    return np.array([*arms, upcoming[0][1]])
