import numpy as np
import pytest

from rising_select import Race
from rising_select.schedulers._trend import RISE_ERROR, Trends


def play(reward, n_arms, n_rounds):
    """Run the scheduler on `reward(arm, pulls so far)`, and return the race and its choices."""
    race, pulls, choices = Race(n_arms, scheduler="online"), [0] * n_arms, []
    for _ in range(n_rounds):
        choices.append(arm := race.ask())
        race.tell(arm, reward(arm, pulls[arm]))
        pulls[arm] += 1
    return race, choices


def rising(limits, n_rounds):
    return np.outer(limits, 1 - 0.6 / np.sqrt(np.arange(1, n_rounds + 1)))


def trend_of(rewards):
    trends = Trends(1)
    for reward in rewards:
        trends.observe(0, reward)
    return trends


def test_a_line_has_its_slope_and_a_recent_level():
    trends = trend_of(0.01 * np.arange(1, 101))
    assert trends.rise[0] == pytest.approx(0.01 * 100)
    assert trends.level[0] == pytest.approx(0.01 * (4 * 100 + 1) / 5)


def test_repeated_rewards_count_as_their_mean():
    repeated = Trends(1)
    for reward in (1, 3, 4):
        repeated.observe(0, reward + 2)
        for change in (-3, 1):
            repeated.observe(0, reward + change, again=True)
    once = trend_of([1, 3, 4])
    for name in ("n", "level", "rise"):
        assert getattr(repeated, name) == pytest.approx(getattr(once, name))


def test_the_noise_and_the_error_of_the_rise_are_as_stated():
    runs = [trend_of(row) for row in np.random.default_rng(0).normal(5, 2, (300, 100))]
    assert np.mean([run.noise[0] for run in runs]) == pytest.approx(2, rel=0.03)
    # The rise is cut at zero, which halves its mean square.
    error = np.sqrt(2 * np.mean([run.rise[0] ** 2 for run in runs]))
    assert error == pytest.approx(RISE_ERROR * 2 / 10, rel=0.15)


@pytest.mark.parametrize(("shift", "scale"), [(0.1, 0.3), (-1000, 7), (0, 1e-12), (3e100, 1e100)])
@pytest.mark.parametrize("rows", [1, 20])
def test_shifting_and_scaling_change_no_decision(shift, scale, rows):
    scores = np.random.default_rng(0).binomial(rows, rising([0.5, 0.8, 0.7, 0.8], 600)) / rows
    _, plain = play(lambda arm, n: scores[arm, n], 4, 600)
    _, moved = play(lambda arm, n: shift + scale * scores[arm, n], 4, 600)
    assert moved == plain


@pytest.mark.parametrize("seed", range(4))
def test_rewards_of_zero_or_one(seed):
    scores = np.random.default_rng(seed).binomial(1, rising([0.5, 0.6, 0.9], 1500))
    race, _ = play(lambda arm, n: scores[arm, n], 3, 1500)
    assert race.pulls[2] > 1100


def test_a_slow_riser_overtakes_a_quick_one():
    noise = np.random.default_rng(0).normal(0, 0.1, (2, 12_000))
    curves = [lambda n: 0.4 * (1 - 500 / (n + 500)), lambda n: n / 25_000]
    _, choices = play(lambda arm, n: curves[arm](n) + noise[arm, n], 2, 12_000)
    assert np.mean(choices[-1000:]) > 0.9


@pytest.mark.parametrize("bad", [lambda n: -1e24 if n == 0 else -1e20, lambda n: -(10.0**n)])
def test_a_diverged_arm_draws_few_pulls(bad):
    errors = np.random.default_rng(0).chisquare(1, (3, 500))
    race, _ = play(lambda arm, n: bad(n) if arm == 0 else -errors[arm, n] * 4**arm, 3, 500)
    assert race.pulls[0] < 15
    assert race.pulls[1] > 350


def test_one_wild_row_does_not_bury_the_best_arm():
    errors = np.random.default_rng(0).chisquare(8, (2, 600)) * [[1], [4]]
    errors[0, 100] = 1e9
    race, _ = play(lambda arm, n: -errors[arm, n], 2, 600)
    assert race.pulls[0] > 500


@pytest.mark.parametrize("size", [1e9, 1e40, 1e200])
@pytest.mark.parametrize("trend", [-1, 0, 1])
def test_an_arm_that_has_diverged_takes_no_pulls(size, trend):
    rng = np.random.default_rng(0)

    def reward(arm, n):
        return -rng.chisquare(3) * (size * (n + 1.0) ** trend if arm else 1)

    assert play(reward, 2, 500)[0].pulls[1] == 3
