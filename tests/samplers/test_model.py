"""What the model sampler learns. Each bar is far from what random draws give."""

import math

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

from rising_select.samplers._forecast import Forecast
from rising_select.samplers._gp import fit_kernel, predict
from rising_select.samplers._history import History
from rising_select.samplers._model import ModelSampler
from rising_select.samplers._space import Space


def cube(width):
    return Space({f"x{column}": stats.uniform() for column in range(width)})


def run(sampler, count, score, seconds=lambda point: 1.0, seconds_left=None):
    points = []
    for candidate in range(count):
        index, point = sampler.propose(seconds_left)
        sampler.add(index, point)
        sampler.set_length(candidate, 50)
        sampler.observe(candidate, score(point), seconds(point))
        points.append(point)
    return np.array(points)


def test_it_finds_the_parameters_that_matter_from_first_units():
    points = run(ModelSampler([cube(8)], 0), 150, lambda x: -abs(x[0] - 0.3) - abs(x[5] - 0.8))
    assert np.median(np.abs(points[-50:, [0, 5]] - [0.3, 0.8])) < 0.08


def test_it_learns_categories_and_branches():
    space = Space([{"a": list("abcdef"), "x": stats.uniform()}, {"y": stats.uniform()}, {}])
    points = run(ModelSampler([space], 0), 100, lambda x: space.settings(x).get("a") == "d")
    assert np.mean([space.settings(x).get("a") == "d" for x in points[-40:]]) > 0.5


@pytest.mark.parametrize("scores", [lambda x: 1.0, lambda x: x[1]])
def test_it_avoids_failures(scores):
    points = run(ModelSampler([cube(3)], 0), 100, lambda x: math.nan if x[0] > 0.4 else scores(x))
    assert np.mean(points[-50:, 0] > 0.4) < 0.25


def test_later_units_overturn_a_fast_start():
    sampler = ModelSampler([cube(2)], 0)
    grid = np.random.default_rng(0).random((30, 2))
    for candidate, point in enumerate(grid):
        sampler.add(0, point)
        sampler.observe(candidate, point[0])
    for candidate in np.flatnonzero(grid[:, 0] < 0.3):
        sampler.observe(candidate, 2.0 - grid[candidate, 0])
    rates = []
    for _ in range(9):
        _, point = sampler.propose()
        sampler.add(0, point)
        rates.append(point[0])
    assert np.median(rates) < 0.3


def test_a_pending_candidate_lowers_the_doubt_near_it_and_leaves_the_mean():
    def forecast(pending):
        history = History(1)
        for row, place in enumerate(np.linspace(0, 0.3, 10)):
            history.add()
            history.place(row, [place])
            history.observe(row, place, math.nan)
        history.add()
        if pending:
            history.place(10, pending)
        return Forecast(cube(1), history, [0], None)

    unaware, aware = forecast(None), forecast([0.9])
    near = np.abs(aware.points[:, 0] - 0.9) < 0.03
    assert aware.targets[0] == pytest.approx(unaware.targets[0])
    assert np.max(aware.targets[1][near] / unaware.targets[1][near]) < 0.7


def test_dozens_of_pending_proposals_differ():
    sampler = ModelSampler([cube(3)], 0)
    run(sampler, 200, lambda x: -abs(x[0] - 0.5) - abs(x[1] - 0.5))
    points = []
    for _ in range(48):
        points.append(sampler.propose()[1])
        sampler.add(0, points[-1])
    assert pdist(points).min() > 0
    assert np.median(pdist(points)) > 0.1


def test_cost_counts_only_when_time_is_short():
    def costliness(seconds_left):
        sampler = ModelSampler([cube(3)], 0, timed=True)
        points = run(sampler, 80, lambda x: x[1], lambda x: 1000 ** x[1], seconds_left)
        return np.median(points[20:, 1])

    assert costliness(1e9) > 0.8
    assert costliness(100.0) < 0.3


def shares(count, scores, lengths=(1, 1), seconds=(1.0, 1.0)):
    sampler, rng = ModelSampler([cube(1), cube(1)], 0, timed=True), np.random.default_rng(0)
    chosen = []
    for candidate in range(count):
        index, point = sampler.propose()
        sampler.add(index, point)
        sampler.set_length(candidate, lengths[index])
        sampler.observe(candidate, scores[index] + rng.random(), seconds[index])
        chosen.append(index)
    return np.array(chosen)


@pytest.mark.parametrize("worse", [-5.0, math.nan])
def test_a_worse_family_gets_a_shrinking_share(worse):
    chosen = shares(200, [0.0, worse])
    assert 0 < chosen[100:].mean() < chosen[:30].mean() / 2 < 0.15


def test_a_family_that_has_hardly_trained_is_not_written_off():
    assert shares(60, [0.0, -5.0], lengths=(1, 50)).mean() > 0.35


def test_a_costly_family_gets_fewer_candidates():
    assert shares(100, [0.0, 0.0], seconds=(1.0, 100.0)).mean() < 0.2


def test_what_has_only_rvs_is_never_inherited():
    class Seeds:
        def rvs(self, random_state):
            return random_state.rand()

    space = Space({"a": Seeds(), "b": stats.uniform()})
    assert len(set(run(ModelSampler([space], 0), 40, lambda x: x[1])[:, 0])) == 40


def test_the_kernel_weighs_what_matters_and_doubts_what_is_far():
    rng = np.random.default_rng(0)
    features = np.column_stack([rng.random((60, 2)), rng.integers(3, size=(60, 2))])
    targets = np.sin(6 * features[:, 0]) + 2 * (features[:, 2] == 1)
    kernel = fit_kernel(features, targets, np.array([True, True, False, False]))
    assert min(kernel.weights[[0, 2]]) > 5 * max(kernel.weights[[1, 3]])
    mean, deviation = predict(kernel, features, targets, np.array([features[0], [0.5, 0.5, 7, 0]]))
    assert mean[0] == pytest.approx(targets[0], abs=0.1)
    assert deviation[1] > 3 * deviation[0]
