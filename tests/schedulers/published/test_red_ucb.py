import math
import pickle

import numpy as np
import pytest

from rising_select import Race
from rising_select.schedulers import RedUCB, RLessUCB


def policy_after(rewards, scheduler):
    race = Race(1, scheduler=scheduler)
    for reward in rewards:
        race.tell(race.ask(), reward)
    return race._policy


def published_index(x, t, sigma, epsilon, alpha, max_bonus):
    n, h = len(x), math.floor(epsilon * len(x))
    terms = [x[i - 1] + (t - i) * (x[i - 1] - x[i - h - 1]) / h for i in range(n - h + 1, n + 1)]
    bonus = sigma * (t - n + h - 1) * math.sqrt(10 * alpha * math.log(t) / h**3)
    return sum(terms) / h + min(bonus, max_bonus or math.inf)


@pytest.mark.parametrize(
    ("rewards", "t", "projection", "bonus"),
    [
        ([0.50, 0.60, 0.66, 0.70], 10, 0.94, 0.57582),
        ([0.50, 0.60, 0.66, 0.70, 0.71, 0.74, 0.75, 0.77], 20, 0.98, 0.50313),
    ],
)
def test_worked_values(rewards, t, projection, bonus):
    policy = policy_after(rewards, RedUCB(sigma=0.01))
    assert policy.projection(t)[0] == pytest.approx(projection)
    assert policy.bonus(t)[0] == pytest.approx(bonus, abs=5e-6)


@pytest.mark.parametrize("kind", [RedUCB, RLessUCB])
@pytest.mark.parametrize(
    ("sigma", "epsilon", "alpha", "max_bonus"),
    [(0.1, 0.25, 4, None), (0.002, 0.45, 2.5, None), (0.1, 1 / 32, 4, 1)],
)
def test_every_choice_follows_the_formula(kind, sigma, epsilon, alpha, max_bonus):
    rng = np.random.default_rng(0)
    race = Race(3, scheduler=kind(sigma, epsilon, alpha, max_bonus=max_bonus))
    seen = [[], [], []]
    for t in range(1, 400):
        if epsilon * min(map(len, seen)) < 1:
            expected = np.argmin([len(x) for x in seen])
        else:
            indices = [published_index(x, t, sigma, epsilon, alpha, max_bonus) for x in seen]
            expected = np.argmax(indices)
        arm = race.ask()
        assert arm == expected
        seen[arm].append(0.5 + 0.2 * arm - 0.3 / (len(seen[arm]) + 1) + rng.normal(0, sigma))
        race.tell(arm, seen[arm][-1])


def test_noise_free_slope_is_per_pull_when_rested_and_per_round_when_restless():
    indices = []
    for kind in RedUCB, RLessUCB:
        race = Race(2, scheduler=kind(sigma=0))
        for reward in 0.1, 0.5, 0.3, 0.6:
            race.tell(race.ask(), reward)
        indices.append(race._policy.index())
    assert indices[0] == pytest.approx([0.3 + 3 * 0.2, 0.6 + 3 * 0.1])
    assert indices[1] == pytest.approx([0.3 + 2 * 0.2 / 2, 0.6 + 1 * 0.1 / 2])


def test_reference_regret_on_two_arms():
    """The formula's regret over seeds is 6,888 with a standard deviation of 110."""
    x = np.arange(50_000)
    means = np.array([0.4 * (1 - 500 / (x + 500)), np.minimum(1, x / 25_000)])
    noise = iter(np.random.default_rng(0).normal(0, 0.1, len(x)))
    race, pulls = Race(2, budget=len(x), scheduler="red-ucb"), [0, 0]
    while (arm := race.ask()) is not None:
        race.tell(arm, means[arm, pulls[arm]] + next(noise))
        pulls[arm] += 1
    regret = means[1].sum() - means[0, : pulls[0]].sum() - means[1, : pulls[1]].sum()
    assert regret == pytest.approx(6888, abs=3 * 110)


def test_running_sums_stay_accurate_over_a_long_history():
    rewards = np.random.default_rng(0).uniform(size=5000).tolist()
    policy = pickle.loads(pickle.dumps(policy_after(rewards, RedUCB())))
    expected = published_index(rewards, 5001, 0.1, 0.25, 4, None)
    assert policy.index()[0] == pytest.approx(expected, abs=1e-9)
