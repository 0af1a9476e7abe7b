"""Schedules and bounds of the published schedulers, against their formulas."""

import math
import warnings

import numpy as np
import pytest

from rising_select import Race
from rising_select.schedulers import (
    DecayingGreedy,
    RedUCB,
    RisingElimination,
    RisingSuccessiveRejects,
    RisingUCBE,
    RLessUCB,
    SuccessiveHalving,
)
from rising_select.schedulers.published._elimination import Progress


def finish(race, curve, seconds=lambda arm: 1.0):
    """Run the race with as many asks open as it allows; `curve` takes an arm and its pull."""
    while asked := list(iter(race.ask, None)):
        for arm in asked:
            race.tell(arm, curve(arm, race.pulls[arm] + 1), seconds(arm))
    return race.pulls.tolist()


@pytest.mark.parametrize(
    ("n_arms", "budget", "factor", "pulls"),
    [
        (9, 54, 3, [26, 8, 8, 2, 2, 2, 2, 2, 2]),
        (4, 24, 2, [14, 6, 2, 2]),
        (5, 8, 3, [3, 2, 1, 1, 1]),
        (2, 20, 1.5, [15, 5]),
    ],
)
def test_halving_schedule(n_arms, budget, factor, pulls):
    race = Race(n_arms, budget=budget, scheduler=SuccessiveHalving(factor=factor))
    assert finish(race, lambda arm, n: -arm) == pulls


def test_halving_shares_a_time_budget_in_seconds():
    race = Race(3, time_budget=48, scheduler="successive-halving")
    assert finish(race, lambda arm, n: arm, seconds=lambda arm: 2.0**arm) == [8, 4, 8]


def test_halving_ranks_by_the_best_score_and_not_the_last():
    race = Race(2, budget=8, scheduler="successive-halving")
    assert finish(race, lambda arm, n: 0.5 if arm == 0 else 0.9 / n**2) == [2, 6]


def test_the_runner_up_goes_on_when_the_winner_is_fully_trained():
    race = Race(3, budget=30, max_units=[20, 8, 20], scheduler="successive-halving")
    assert finish(race, lambda arm, n: [0.1, 0.9, 0.5][arm]) == [5, 8, 17]


def test_successive_rejects_schedule():
    # c = 19/12, so the phases end at ceil(96 / (c·4)), ceil(96 / (c·3)) and ceil(96 / (c·2)).
    race = Race(4, budget=100, scheduler="successive-rejects")
    assert finish(race, lambda arm, n: arm) == [16, 21, 31, 32]


@pytest.mark.parametrize(("epsilon", "pulls"), [(0.25, [10, 12]), (0.45, [12, 10])])
def test_successive_rejects_judges_the_latest_window(epsilon, pulls):
    race = Race(2, budget=22, scheduler=RisingSuccessiveRejects(epsilon=epsilon))
    assert finish(race, lambda arm, n: 0.9 if arm == 0 else n / 10) == pulls


def test_a_failed_arm_counts_as_a_rejection():
    race = Race(4, budget=100, scheduler="successive-rejects")
    assert finish(race, lambda arm, n: arm or math.nan) == [1, 21, 31, 47]


@pytest.mark.parametrize(("max_units", "end"), [(None, 20), (12, 12)])
def test_ucbe_index(max_units, end):
    scheduler = RisingUCBE(exploration=2, sigma=0.01)
    race = Race(1, budget=20, max_units=max_units, scheduler=scheduler)
    for reward in [0.50, 0.60, 0.66, 0.70, 0.71, 0.74, 0.75, 0.77]:
        race.tell(race.ask(), reward)
    projection = (0.75 + (end - 7) * 0.04 / 2 + 0.77 + (end - 8) * 0.03 / 2) / 2
    bonus = 0.01 * (end - 8 + 2 - 1) * math.sqrt(2 / 2**3)
    assert race._policy.index()[0] == pytest.approx(projection + bonus)


@pytest.mark.parametrize("tolerance", [0, 0.003])
@pytest.mark.parametrize(
    "rewards", [[0.1, 0.2], [0.1, 0.101], [0.5, 0.5], [0.9, 1.0], [0.2, 0.7, 0.999]]
)
def test_elimination_bounds_equal_their_sums(rewards, tolerance):
    progress, n, f = Progress(), len(rewards), np.array(rewards)
    for reward in rewards:
        progress.append(reward)
    line = f[-1] + tolerance + (f[-1] - f[-2] + 2 * tolerance) * np.arange(1, 50 - n + 1)
    p = (f + tolerance).sum() + np.minimum(1, line).sum()
    q = (f - tolerance).sum() + (f[-1] - tolerance) * (50 - n)
    assert progress.optimistic(50, tolerance) == pytest.approx(p)
    assert progress.pessimistic(50, tolerance) == pytest.approx(q)


def test_elimination_keeps_a_late_riser_and_drops_a_flat_arm_at_once():
    race = Race(3, budget=100, scheduler="rising-elimination")
    pulls = finish(race, lambda arm, n: [0.2, 0.5, min(1, n / 20)][arm])
    # The riser's q = n(n + 1)/40 + n(100 - n)/20 first passes 50 at n = 11.
    assert pulls == [2, 11, 87]


def test_greedy_follows_the_last_score():
    race, asked = Race(2, budget=6, scheduler="decaying-greedy"), []
    for score in 0.9, 0.6, 0.7, 0.5, 0.4, 0.1:
        asked.append(race.ask())
        race.tell(asked[-1], score)
    assert asked == [0, 1, 0, 0, 1, 0]


BOUNDED = [
    RedUCB(),
    RedUCB(sigma=0),
    RLessUCB(),
    RisingUCBE(exploration=1),
    RisingElimination(),
    DecayingGreedy(),
]


@pytest.mark.parametrize("scheduler", BOUNDED, ids=repr)
def test_scores_outside_the_unit_range_warn_once(scheduler):
    race = Race(2, budget=30, scheduler=scheduler)
    with pytest.warns(UserWarning, match=r"\[0, 1\], but candidate 1 scored -3") as caught:
        assert sum(finish(race, lambda arm, n: -3.0 * arm)) == 30
    assert len(caught) == 1
    assert caught[0].filename == __file__


@pytest.mark.parametrize("scheduler", BOUNDED, ids=repr)
def test_the_range_warning_loses_nothing_when_raised_as_an_error(scheduler):
    race = Race(2, budget=30, scheduler=scheduler)
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning):
        race.tell(race.ask(), 7.0)
    assert race.best_score == 7.0
    assert sum(finish(race, lambda arm, n: 7.0)) == 30


@pytest.mark.parametrize(
    ("kind", "setting", "values"),
    [
        (RedUCB, "sigma", [-0.1, math.inf, math.nan, "0.1", None]),
        (RedUCB, "epsilon", [0, 0.5]),
        (RLessUCB, "alpha", [2, True]),
        (RedUCB, "max_bonus", [0, -1]),
        (SuccessiveHalving, "factor", [1, 0.5, "3"]),
        (RisingElimination, "tolerance", [-0.01]),
        (RisingUCBE, "exploration", [-1, None]),
        (RisingSuccessiveRejects, "epsilon", [0, 1]),
    ],
)
def test_bad_settings_are_named(kind, setting, values):
    for value in values:
        with pytest.raises(ValueError, match=f"{setting} must be .* got {value!r}"):
            kind(**{setting: value})
