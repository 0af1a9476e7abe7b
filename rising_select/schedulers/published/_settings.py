"""Checks of what the published schedulers are given: a budget and rewards."""

from rising_select._utils._warnings import warn
from rising_select.schedulers._arms import Arms


def unit_budget(scheduler: object, arms: Arms) -> int:
    """The horizon T, for a scheduler whose formula needs it."""
    if arms.budget is None:
        raise ValueError(
            f"{type(scheduler).__name__} plans for a known number of units, so it needs budget=. "
            'Give one, or use scheduler="auto", which also works with a time_budget alone.'
        )
    return arms.budget


class RangeCheck:
    """Warns once a race of a reward further outside [0, 1] than `slack`, the noise allowed for.

    Call it last in `observe`: if the user has made warnings errors, the race is still whole.
    """

    def __init__(self, scheduler: object, slack: float = 0.0) -> None:
        self.name = type(scheduler).__name__
        self.slack = slack + 1e-9
        self.warned = False

    def __call__(self, arm: int, reward: float) -> None:
        if self.warned or -self.slack <= reward <= 1 + self.slack:
            return
        self.warned = True
        warn(
            f"{self.name} assumes scores in [0, 1], but candidate {arm} scored {reward:.4g}. The "
            "race goes on without this scheduler's guarantee. Use a score in that range, or "
            'scheduler="auto", which takes any scale.'
        )
