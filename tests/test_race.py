"""The books that `Race` keeps, whichever scheduler chooses."""

import math

import numpy as np
import pytest

from rising_select import Race


def in_turn(n_arms, **options):
    return Race(n_arms, scheduler="round-robin", **options)


def tell_all(race, scores, seconds=None):
    for score in scores:
        race.tell(race.ask(), score, seconds)


def test_a_new_race_has_no_best():
    race = Race(2, budget=5)
    assert (race.best_arm, race.best_score, race.done) == (None, None, False)


def test_the_best_score_is_the_peak_and_not_the_last():
    race = in_turn(1, budget=5)
    tell_all(race, [0.6, 0.8, 0.9, 0.7, 0.5])
    assert (race.best_arm, race.best_score, race.done, race.ask()) == (0, 0.9, True, None)


def test_a_tie_goes_to_the_arm_that_got_there_first():
    race = in_turn(2, budget=4)
    tell_all(race, [0.1, 0.9, 0.9, 0.2])
    assert race.best_arm == 1


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_an_arm_that_fails_keeps_its_best_score(bad):
    race = in_turn(2, budget=6)
    tell_all(race, [0.9, 0.1, bad, 0.2, 0.3, 0.4])
    assert (race.best_arm, race.best_score, race.pulls.tolist()) == (0, 0.9, [2, 4])


def test_a_race_whose_arms_all_fail_ends_without_a_best():
    race = Race(2, budget=9)
    tell_all(race, [math.nan, math.nan])
    assert (race.done, race.best_arm) == (True, None)


def test_pulls_is_a_copy():
    race = Race(2, budget=5)
    race.pulls[0] = 9
    assert race.pulls.tolist() == [0, 0]


def test_open_asks_hold_their_units_until_cancelled():
    race = in_turn(3, budget=2)
    assert list(iter(race.ask, None)) == [0, 1]
    assert not race.done
    race.cancel(1)
    assert race.ask() == 1


def test_retiring_an_arm_undoes_its_open_ask():
    race = in_turn(2, budget=1)
    race.retire(race.ask())
    tell_all(race, [0.5])  # and no warning names the retired arm as untried
    assert (race.pulls.tolist(), race.done) == ([0, 1], True)


def test_an_added_arm_reopens_a_race_with_budget_left():
    race = Race(1, budget=5, max_units=1)
    tell_all(race, [0.5])
    assert race.done
    assert race.add_arm(max_units=2) == 1
    tell_all(race, [0.6, 0.7])
    assert (race.best_arm, race.done) == (1, True)


@pytest.mark.parametrize("no_cap", [None, math.inf])
def test_caps_may_differ_or_be_absent(no_cap):
    race = in_turn(3, budget=10, max_units=[1, np.int64(2), no_cap])
    tell_all(race, [0.5] * 10)
    assert race.pulls.tolist() == [1, 2, 7]


def test_a_small_budget_names_the_untried_arms_at_the_callers_line():
    race = Race(4, budget=2)
    with pytest.warns(UserWarning, match=r"never tried: \[2, 3\].*at least 4") as caught:
        tell_all(race, [0.1, 0.2])
    assert [warning.filename for warning in caught] == [__file__]


def count_units(race, seconds):
    for arm in iter(race.ask, None):
        race.tell(arm, race.pulls.sum(), seconds)
    return race.pulls.sum()


@pytest.mark.parametrize(
    ("time_budget", "seconds", "units"), [(1, 0.1, 10), (0.3, 0.1, 3), (5, 2, 2), (1, 7, 1)]
)
def test_only_units_that_should_fit_are_started(time_budget, seconds, units):
    assert count_units(Race(1, time_budget=time_budget), seconds) == units


def test_open_asks_hold_their_seconds():
    race = in_turn(2, time_budget=3.5)
    tell_all(race, [0.1, 0.2], seconds=1)
    assert list(iter(race.ask, None)) == [0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_arms": 0}, "n_arms must be"),
        ({"budget": 0}, "budget must be"),
        ({"budget": 2.5}, "budget must be"),
        ({"budget": True}, "budget must be"),
        ({"budget": None}, "give budget or time_budget"),
        ({"time_budget": math.nan}, "time_budget must be"),
        ({"max_units": [1, 2]}, "2 entries for 3 arms"),
        ({"max_units": [1, 0, 2]}, "max_units must be"),
        ({"max_units": "10"}, "max_units must be"),
        ({"scheduler": "best"}, "Unknown scheduler 'best'"),
        ({"random_state": "x"}, "random_state must be"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        Race(**{"n_arms": 3, "budget": 9} | options)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((1, 0.5, 1), ValueError, "no open ask"),
        ((-1, 0.5, 1), ValueError, "from 0 to 1"),
        ((None, 0.5, 1), ValueError, "from 0 to 1"),
        ((False, 0.5, 1), ValueError, "from 0 to 1"),
        ((0, "0.5", 1), TypeError, "score must be one number"),
        ((0, np.ones(2), 1), TypeError, "score must be one number"),
        ((0, 0.5, None), ValueError, "needs seconds"),
        ((0, 0.5, -1), ValueError, "not negative"),
        ((0, 0.5, math.nan), ValueError, "finite"),
    ],
)
def test_a_bad_tell_loses_nothing(arguments, error, message):
    race = Race(2, time_budget=10)
    arm = race.ask()
    with pytest.raises(error, match=message):
        race.tell(*arguments)
    race.tell(arm, np.float32(0.5), 1)
    assert (race.best_score, race.pulls.tolist()) == (0.5, [1, 0])


def test_an_arm_stops_when_its_own_time_is_up():
    race = in_turn(2, time_budget=100)
    race.set_time_left([4, 12])
    assert count_units(race, seconds=1) == 12
    assert race.pulls.tolist() == [2, 10]


@pytest.mark.parametrize(("next_seconds", "done"), [(None, False), (3.5, True)])
def test_four_workers_do_not_make_one_unit_faster(next_seconds, done):
    race = Race(1, time_budget=100)
    race.tell(race.ask(), 0.5, seconds=1, next_seconds=next_seconds)
    race.set_time_left(3, workers=4)
    assert race.done == done


@pytest.mark.parametrize("seconds", [[1, 2, 3], np.nan, [1, np.inf]])
def test_a_bad_time_left_is_refused(seconds):
    with pytest.raises(ValueError, match="one finite number, or one per arm"):
        Race(2, time_budget=5).set_time_left(seconds)


def test_each_arm_has_its_best_unit():
    race = in_turn(2, budget=7)
    assert race.best_of(0) is None
    tell_all(race, [0.6, 0.1, 0.9, 0.2, 0.9, 0.3, 0.5])
    assert (race.best_of(0), race.best_of(1)) == ((2, 0.9), (3, 0.3))


def test_a_retold_history_continues_as_the_original():
    original, copy = Race(5, budget=40), Race(5, budget=40)
    for step, score in enumerate(np.random.default_rng(0).random(40)):
        arm = original.ask()
        if step < 20:
            copy.ask(arm=arm)
        else:
            assert copy.ask() == arm
        original.tell(arm, score)
        copy.tell(arm, score)
