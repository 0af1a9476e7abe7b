"""What every registered scheduler promises, told through the public `Race`."""

import copy
import dataclasses
import itertools
import math
import pickle

import numpy as np
import pytest

from rising_select import Race, schedulers
from rising_select.schedulers._registry import SCHEDULERS

# Variants that run other code than the registered settings do.
VARIANTS = {
    "red-ucb, noise-free": schedulers.RedUCB(sigma=0),
    "r-less-ucb, noise-free": schedulers.RLessUCB(sigma=0),
    "rising-elimination, tolerant": schedulers.RisingElimination(tolerance=0.01),
    "successive-halving, slow": schedulers.SuccessiveHalving(factor=1.1),
}


@pytest.fixture(params=[*SCHEDULERS, *VARIANTS])
def scheduler(request):
    return (SCHEDULERS | VARIANTS)[request.param]


def score(race, arm):
    return (0.5 + 0.4 * math.sin(3 * arm)) * (1 - 0.5 / (race.pulls[arm] + 1))


def play(race, steps=10_000, score=score):
    """Ask and tell in turn, and return the arms asked."""
    asked = []
    for arm in itertools.islice(iter(race.ask, None), steps):
        race.tell(arm, score(race, arm), seconds=0.1 * (1 + arm % 3))
        asked.append(arm)
    return asked


def test_every_exported_scheduler_is_registered():
    assert {type(scheduler).__name__ for scheduler in SCHEDULERS.values()} == {*schedulers.__all__}


@pytest.mark.parametrize("name", SCHEDULERS)
def test_a_name_stands_for_its_settings(name):
    by_name, by_object = (
        Race(4, budget=50, scheduler=given, random_state=0) for given in (name, SCHEDULERS[name])
    )
    assert play(by_name) == play(by_object)


@pytest.mark.parametrize("budget", [5, 200])
def test_the_budget_is_spent_and_never_exceeded(scheduler, budget):
    race = Race(5, budget=budget, scheduler=scheduler)
    assert len(play(race)) == race.pulls.sum() == budget
    assert race.pulls.min() >= 1
    assert race.done


def test_a_budget_below_the_number_of_arms_tries_different_ones(scheduler):
    race = Race(5, budget=3, scheduler=scheduler)
    with pytest.warns(UserWarning, match="never"):
        assert len(set(play(race))) == 3


@pytest.mark.parametrize("time_budget", [None, 8.0])
def test_without_a_unit_budget_it_runs_or_says_what_it_needs(scheduler, time_budget):
    try:
        race = Race(4, time_budget=time_budget, max_units=30, scheduler=scheduler)
    except ValueError as error:
        message = str(error)
    else:
        seconds = sum(0.1 * (1 + arm % 3) for arm in play(race))
        assert race.done
        assert 7.6 < seconds < 8.0 + 1e-9 if time_budget else race.pulls.sum() == 120
        return
    assert "budget" in message
    assert type(scheduler).__name__ in message


def test_the_tighter_of_two_budgets_ends_the_race(scheduler):
    race = Race(4, budget=1000, time_budget=8.0, scheduler=scheduler)
    assert 7.6 < sum(0.1 * (1 + arm % 3) for arm in play(race)) < 8.0 + 1e-9
    assert len(play(Race(4, budget=20, time_budget=800.0, scheduler=scheduler))) == 20


def test_each_arm_stops_at_its_own_cap(scheduler):
    race = Race(5, budget=200, max_units=[1, 30, 7, 2, 12], scheduler=scheduler)
    play(race)
    assert race.pulls.tolist() == [1, 30, 7, 2, 12]


@pytest.mark.parametrize("after", [3, 90])
def test_a_retired_arm_is_never_pulled(scheduler, after):
    race = Race(4, budget=100, scheduler=scheduler)
    play(race, after)
    race.retire(favourite := int(race.pulls.argmax()))
    assert favourite not in play(race)
    assert race.pulls.sum() == 100


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_score_that_is_not_finite_ends_its_arm_alone(scheduler, bad):
    race = Race(3, budget=40, scheduler=scheduler)
    play(race, score=lambda race, arm: bad if arm == 0 else score(race, arm))
    assert (race.pulls[0], race.pulls.sum()) == (1, 40)


def test_every_arm_can_start_at_once(scheduler):
    race = Race(4, budget=40, scheduler=scheduler)
    assert sorted(iter(race.ask, None)) == [0, 1, 2, 3]
    assert not race.done


def test_one_arm_gets_everything(scheduler):
    assert play(Race(1, budget=20, scheduler=scheduler)) == [0] * 20


@pytest.mark.parametrize("value", [0.0, 0.7])
def test_all_scores_equal(scheduler, value):
    race = Race(4, budget=60, scheduler=scheduler)
    assert len(play(race, score=lambda race, arm: value)) == 60
    assert race.best_score == value


@pytest.mark.filterwarnings(r"ignore:.*assumes scores in \[0, 1\]")
@pytest.mark.parametrize(("shift", "scale"), [(3, -1e30), (0, 1e-300)])
def test_scores_on_any_scale_do_not_wreck_the_race(scheduler, shift, scale):
    race = Race(4, budget=60, scheduler=scheduler)
    assert len(play(race, score=lambda race, arm: shift + scale * score(race, arm))) == 60


@pytest.mark.parametrize("after", [2, 70])
def test_a_pickled_race_goes_on_as_the_original(scheduler, after):
    race = Race(5, budget=100, scheduler=scheduler, random_state=0)
    play(race, after)
    arm = race.ask()
    twin = pickle.loads(pickle.dumps(race))
    for each in race, twin:
        each.tell(arm, score(each, arm))
    assert play(twin) == play(race)


def test_a_cancelled_ask_costs_nothing(scheduler):
    race = Race(4, budget=50, scheduler=scheduler)
    while (arm := race.ask()) is not None:
        race.cancel(arm)
        assert len(play(race, 1)) == 1
    assert race.pulls.sum() == 50
    assert race.pulls.min() >= 1


@pytest.mark.parametrize(("n_arms", "after"), [(1, 10), (3, 0), (3, 70)])
def test_an_added_arm_is_tried(scheduler, n_arms, after):
    race = Race(n_arms, budget=100, scheduler=scheduler)
    play(race, after)
    added = race.add_arm(max_units=2)
    assert 1 <= play(race).count(added) <= 2
    assert race.pulls.sum() == 100


def test_settings_are_never_changed(scheduler):
    before = copy.deepcopy(vars(scheduler))
    first, second = (Race(4, budget=50, scheduler=scheduler, random_state=0) for _ in range(2))
    assert play(first) == play(second)
    assert vars(scheduler) == before
    assert pickle.loads(pickle.dumps(scheduler)) == scheduler
    with pytest.raises(dataclasses.FrozenInstanceError):
        scheduler.anything = 1


@pytest.mark.parametrize(("time_budget", "seed"), [(None, 0), (25.0, 2), (25.0, 3)])
def test_any_order_of_calls(scheduler, time_budget, seed):
    rng = np.random.default_rng(seed)
    caps = rng.integers(1, 60, size=rng.integers(1, 7)).tolist()
    race = Race(len(caps), budget=80, time_budget=time_budget, max_units=caps, scheduler=scheduler)
    asked, retired = [], set()
    while not race.done:
        action = rng.uniform()
        if action < 0.5:
            if (arm := race.ask()) is None:
                assert asked, "with nothing open, only a race that is done may refuse an ask"
                continue
            assert arm not in {*asked, *retired}
            assert race.pulls[arm] < caps[arm]
            asked.append(arm)
            assert race.pulls.sum() + len(asked) <= 80
        elif action < 0.97 and asked:
            arm = asked.pop(rng.integers(len(asked)))
            if action < 0.9:
                race.tell(arm, rng.uniform(), seconds=rng.uniform() * (arm % 3))
            else:
                race.cancel(arm)
        elif 0.97 < action < 0.98:
            race.retire(arm := int(rng.integers(len(caps))))
            retired.add(arm)
            asked = [other for other in asked if other != arm]
        elif action > 0.98:
            caps.append(10)
            race.add_arm(max_units=10)
    assert not asked
    assert race.ask() is None
