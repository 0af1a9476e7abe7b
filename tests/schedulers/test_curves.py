import numpy as np
import pytest

from rising_select.schedulers._curves import Curves, facts_of, gain_of

PULLS = np.arange(1, 31)
SHAPES = {
    "noisy": 1 - 1 / PULLS + np.random.default_rng(0).normal(0, 0.05, len(PULLS)),
    "flat": np.full(len(PULLS), 0.5),
    "sinking": -((PULLS - 4) ** 2) / 100,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_whole_curve_has_the_facts_that_a_race_gathers_pull_by_pull(shape):
    race, curve = Curves(1), SHAPES[shape]
    for n, reward in enumerate(curve, start=1):
        race.add(0, reward)
        assert facts_of(curve[:n], race.spread) == race.now(0)


@pytest.mark.parametrize("n", [1, 2, 7, 8, 30])
def test_columns_gain_what_each_does_alone(n):
    curves = [curve[:n] for curve in SHAPES.values()]
    assert gain_of(np.column_stack(curves)).tolist() == [gain_of(curve) for curve in curves]


@pytest.mark.parametrize(("reverses", "low", "high"), [(False, 0, 0.01), (True, 0.9, 1)])
def test_upsets_count_the_arms_that_swap_places(reverses, low, high):
    curves = Curves(30)
    for arm in range(30):
        curves.add(arm, arm)
        curves.add(arm, 100 - arm if reverses else 100 + arm)
    assert low < curves.upsets < high
