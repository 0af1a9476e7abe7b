"""How the default scheduler spends a budget, told through `Race`."""

import math
import pickle
from types import SimpleNamespace

import numpy as np
import pytest

from rising_select import Race
from rising_select._upgrade._names import Attributes
from rising_select.schedulers._budgeted import growth


def flat(level):
    return lambda n: level


def rising(start, limit, pace):
    return lambda n: limit - (limit - start) * math.exp(-n / pace)


def run(curves, cost=lambda arm: 1, **options):
    """Return the finished race, and the arms asked."""
    race, asked = Race(len(curves), **options), []
    for arm in iter(race.ask, None):
        race.tell(arm, curves[arm](int(race.pulls[arm]) + 1), cost(arm))
        asked.append(arm)
    return race, asked


def noisy_table(seed, n_arms=12, length=40):
    rng = np.random.default_rng(seed)
    limit, pace = rng.uniform(0.6, 0.9, (n_arms, 1)), rng.uniform(0.2, 2, (n_arms, 1))
    return limit - 0.5 / (1 + pace * np.arange(length)) + rng.normal(0, 0.01, (n_arms, length))


def run_table(table, **options):
    curves = [lambda n, row=row: row[n - 1] for row in table]
    return run(curves, max_units=table.shape[1], **options)


@pytest.mark.parametrize("decay", [0.5, 1.3])
def test_growth_is_exact_on_its_own_kind_of_curve(decay):
    def curve(n):
        return 2 - 3 * n**-decay

    rise = growth(curve(8) - curve(4), 4, 8, 50, decay=decay)
    assert rise == pytest.approx(curve(50) - curve(8))


TABLES = {
    "smooth": noisy_table(0),
    "few distinct scores": noisy_table(1).round(1),
    "accuracies on 50 rows": (noisy_table(2) * 50).round() / 50,
    "an equal start": np.maximum(noisy_table(3), 0.6),
    "equal peaks": np.minimum(noisy_table(4), 0.1) - (noisy_table(5) > 0.7),
    "two arms": noisy_table(6, n_arms=2),
}


@pytest.mark.parametrize("budget", [{"budget": 70}, {"time_budget": 70}])
@pytest.mark.parametrize("name", TABLES)
def test_shifting_and_scaling_change_no_decision(name, budget):
    _, expected = run_table(TABLES[name], **budget)
    for shift, scale in (-1000, 1), (0.1, 3.7), (0, 1e-200), (0, 1e200), (1e7, 1e5):
        assert run_table(shift + scale * TABLES[name], **budget)[1] == expected


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_arms_does_not_matter(seed):
    table, order = noisy_table(seed), np.random.default_rng(seed).permutation(12)
    race, shuffled = (run_table(rows, budget=90)[0] for rows in (table, table[order]))
    assert shuffled.pulls.tolist() == race.pulls[order].tolist()


def test_timings_do_not_steer_a_unit_budget():
    table = noisy_table(0)
    assert run_table(table, budget=90, cost=lambda arm: 9**arm)[1] == run_table(table, budget=90)[1]


@pytest.mark.parametrize("n_arms", [2, 1000])
def test_every_arm_starts_and_the_best_gets_most(n_arms):
    curves = [rising(0, 0.5 + 0.4 * arm / n_arms, 3) for arm in range(n_arms)]
    race, asked = run(curves, budget=n_arms + 20)
    assert asked[:n_arms] == list(range(n_arms))
    assert race.best_arm == race.pulls.argmax() >= 0.99 * (n_arms - 1)


def test_equal_scores_share_equally():
    assert run([flat(0.5)] * 4, budget=40)[0].pulls.tolist() == [10] * 4


@pytest.mark.parametrize("max_units", [None, 200])
def test_a_flat_leader_yields_to_a_slow_riser(max_units):
    race, _ = run([flat(0.8), rising(0.3, 0.95, 20), flat(0.5)], budget=80, max_units=max_units)
    assert race.best_arm == 1
    assert race.pulls[1] >= 60


def test_a_late_riser_is_found():
    def late(n):
        return 0.3 + 0.65 / (1 + math.exp((15 - n) / 3))

    curves = [late, rising(0.3, 0.7, 2), rising(0.3, 0.6, 2), flat(0.3)]
    assert run(curves, budget=90, max_units=50)[0].best_score > 0.94


def test_a_slow_winner_gets_its_full_training():
    curves = [lambda n, k=k: 0.95 - 0.8 / (1 + n / (5 + k)) ** 0.7 for k in range(40)]
    race, _ = run(curves, budget=10 * 40 + 200, max_units=200)
    assert (race.best_arm, race.pulls[0]) == (0, 200)


def test_caps_from_one_to_thousands():
    curves = [flat(0.7), rising(0.1, 0.8, 10), rising(0.1, 0.95, 400)]
    race, _ = run(curves, budget=1500, max_units=[1, 50, 3000])
    assert race.best_score > 0.9


def test_one_bad_score_is_forgiven_but_overfitting_is_not():
    good, rival = rising(0.5, 0.95, 9), rising(0.3, 0.7, 3)
    race, _ = run([lambda n: -1e30 if n == 4 else good(n), rival], budget=50)
    assert race.pulls[0] > 40
    race, _ = run([lambda n: 0.6 - 0.05 * n, rival], budget=50)
    assert race.pulls[0] < 10


@pytest.mark.parametrize("n_diverged", [1, 6])
@pytest.mark.parametrize("outlier", [-1e30, -1.7e308])
def test_diverged_arms_do_not_set_the_scale(outlier, n_diverged):
    healthy = [rising(0.3, 0.9, 9), rising(0.2, 0.5, 3), flat(0.1)]
    race, _ = run(healthy + [flat(outlier)] * n_diverged, budget=70)
    assert race.pulls[0] > 50
    assert race.pulls[3:].tolist() == [1] * n_diverged


def test_of_two_like_arms_the_cheaper_gets_more():
    race, _ = run([rising(0.3, 0.9, 9)] * 2, cost=[10, 1].__getitem__, time_budget=60)
    assert race.best_arm == 1
    assert race.pulls[0] <= 2


def test_a_short_clock_keeps_half_its_time_for_training():
    curves = [rising(0.1, 0.9 - arm / 200, 9) for arm in range(100)]
    race, _ = run(curves, time_budget=40)
    assert np.count_nonzero(race.pulls) == 20
    assert race.pulls.max() >= 10


def test_a_short_clock_starts_more_arms_when_nothing_else_can_run():
    race, _ = run([flat(0.5)] * 100, time_budget=40, max_units=1)
    assert race.pulls.sum() == 40


def test_a_better_arm_added_late_takes_over():
    curves, race = [rising(0.3, 0.7, 3), rising(0.3, 0.6, 3)], Race(2, budget=60)
    for arm in iter(race.ask, None):
        race.tell(arm, curves[arm](race.pulls[arm] + 1))
        if race.pulls.sum() == 20:
            race.add_arm()
            curves.append(rising(0.3, 0.95, 6))
    assert race.best_arm == 2
    assert race.best_score > 0.9


def peaked(top, at):
    return lambda n: top - 0.05 * math.log(n / at) ** 2


@pytest.mark.parametrize("at", [4, 12])
def test_a_leader_past_its_peak_is_not_fed(at):
    curves = [peaked(0.9, at), *(rising(0.4, 0.7 + k / 50, 12) for k in range(6))]
    race, _ = run(curves, budget=200, max_units=100)
    assert race.best_arm == 0
    assert at <= race.pulls[0] <= at + 6


@pytest.mark.parametrize("budget_name", ["budget", "time_budget"])
@pytest.mark.parametrize("rival_limit", [0.2, 0.85, 0.95])
def test_an_arm_past_its_peak_waits_for_any_that_rises(rival_limit, budget_name):
    curves = [peaked(0.9, 4), rising(0.1, rival_limit, 30), rising(0, 0.15, 30)]
    race, _ = run(curves, max_units=300, **{budget_name: 200})
    assert race.pulls[0] <= 9


@pytest.mark.parametrize("seed", range(5))
def test_a_noisy_decline_is_seen_too(seed):
    noise = np.random.default_rng(seed).normal(0, 0.005, 201)
    curves = [lambda n: peaked(0.9, 4)(n) + noise[n], rising(0.1, 0.5, 30)]
    assert run(curves, budget=200, max_units=200)[0].pulls[0] <= 12


@pytest.mark.parametrize("seed", range(5))
def test_a_noisy_leader_is_not_taken_to_decline(seed):
    noise = np.random.default_rng(seed).normal(0, 0.02, 201)
    curves = [lambda n: 0.9 - 0.3 / n**0.5 + noise[n], *[rising(0.3, 0.7, 3)] * 3]
    assert run(curves, budget=150, max_units=200)[0].pulls[0] > 100


def test_arms_past_their_peak_get_what_no_other_can_use():
    race, _ = run([peaked(0.9, 4), peaked(0.8, 4), rising(0, 0.5, 3)], budget=80, max_units=30)
    assert race.pulls[2] == 30
    assert race.pulls.sum() == 80


def test_the_length_of_the_curves_does_not_matter():
    def shares(length):
        curves = [rising(0.2, 0.7 + k / 40, length * (1 + k) / 40) for k in range(8)]
        return run(curves, budget=4 * length, max_units=length)[0].pulls / length

    assert shares(2000) == pytest.approx(shares(200), abs=0.05)


def run_open(curve_of, cost=lambda arm: 1, max_units=50, **options):
    """A race that adds an arm whenever the policy wants one. Returns it and the arms asked."""
    race, asked = Race(1, max_units=max_units, **options), []
    while race._arms.pulls_left >= 1 and race._arms.seconds_left >= 1:
        if race._policy.wants_new(race._arms.ready()):
            race.add_arm(max_units)
        arm = race.ask()
        race.tell(arm, curve_of(arm)(int(race.pulls[arm]) + 1), cost(arm))
        asked.append(arm)
    return race, asked


def drawn(arm):
    """A curve that rises to its end."""
    limit, pace = np.random.default_rng(arm).uniform([0.6, 0.5], [0.9, 1])
    return lambda n: limit - 0.4 / (pace * n) ** 0.5


@pytest.mark.parametrize("budget_name", ["budget", "time_budget"])
@pytest.mark.parametrize("trainings", [1, 2, 5, 20])
def test_an_open_race_starts_arms_and_still_trains_the_best(trainings, budget_name):
    race, _ = run_open(drawn, **{budget_name: 50 * trainings})
    assert len(race.pulls) >= 4 * trainings
    assert race.pulls[race.best_arm] >= (25 if trainings == 1 else 45)


def test_new_arms_start_in_place_of_one_past_its_peak():
    race, _ = run_open(lambda arm: drawn(arm) if arm else peaked(2, 4), budget=300)
    assert race.best_arm == 0
    assert race.pulls[0] <= 9


def test_more_arms_start_when_the_curves_are_flat():
    flats, _ = run_open(lambda arm: flat(drawn(arm)(50)), budget=300)
    assert len(flats.pulls) > 1.25 * len(run_open(drawn, budget=300)[0].pulls)


def test_shifting_scaling_and_timings_start_the_same_arms():
    _, expected = run_open(drawn, budget=300)
    _, asked = run_open(
        lambda arm: lambda n: 1e5 * drawn(arm)(n) - 1e7, cost=lambda arm: 1 + arm % 9, budget=300
    )
    assert asked == expected


def test_looking_ahead_changes_nothing():
    race, _ = run_open(drawn, budget=100)
    race._arms.budget = 200
    before = pickle.dumps(race)
    race._policy.wants_new(race._arms.ready())
    race._policy.promise()
    race.cancel(race.ask())
    assert pickle.dumps(race) == before


def test_no_arm_is_wanted_while_one_waits_for_its_first_pull():
    race = Race(2, budget=50)
    assert not race._policy.wants_new(race._arms.ready())
    race.ask(), race.ask()
    assert race._policy.wants_new(race._arms.ready())


def test_promise_ranks_the_arms_as_the_next_ask_does():
    race = Race(12, budget=90, max_units=40)
    table = noisy_table(0)
    assert np.isinf(race._policy.promise()).all()
    while not race.done:
        promise, arm = race._policy.promise(), race.ask()
        assert arm == promise.argmax()
        race.tell(arm, table[arm, race.pulls[arm]])


def test_a_race_of_the_released_version_goes_on():
    curves, race = [rising(0.3, 0.9, 9), rising(0.2, 0.5, 3), flat(0.1)], Race(3, budget=60)
    for _ in range(12):
        arm = race.ask()
        race.tell(arm, curves[arm](race.pulls[arm] + 1))
    old = {
        arm: SimpleNamespace(best=rewards, last=rewards[-1])
        for arm, rewards in enumerate(race._policy.curves.rewards)
    }
    policy = Attributes()
    vars(policy).update(curves=old, first_round_seconds=0.0)
    race.__setstate__(vars(race) | {"_policy": policy})
    for arm in iter(race.ask, None):
        race.tell(arm, curves[arm](race.pulls[arm] + 1))
    assert race.pulls[0] > 40
