"""What holds for every sampler."""

import json
import math
import pickle

import numpy as np
import pytest
from scipy import stats

from rising_select.samplers._registry import SAMPLERS
from rising_select.samplers._space import Space

pytestmark = pytest.mark.parametrize("name", SAMPLERS)


def spaces():
    return [
        Space({"rate": stats.loguniform(1e-3, 1), "depth": range(1, 9), "loss": ["a", "b", None]}),
        Space([{"c": stats.norm(), "kernel": ["rbf"]}, {"c": stats.norm(), "degree": [2, 3]}]),
    ]


def play(sampler, count=60, scale=1.0, shift=0.0, slowness=1.0):
    """A race with late scores and failures. Gives the proposals, and the calls that were made."""
    rng, proposals, calls = np.random.default_rng(0), [], []

    def call(method, *arguments):
        calls.append((method, *arguments))
        getattr(sampler, method)(*arguments)

    for candidate in range(count):
        proposals.append(sampler.propose())
        call("add", *proposals[-1])
        call("set_length", candidate, 10)
        for other in {max(candidate - 2, 0), int(rng.integers(candidate + 1))}:
            point = proposals[other][1]
            score = math.nan if other % 11 == 5 else rng.random() / 10 - abs(point[0] - 0.4)
            call("observe", other, scale * score + shift, slowness ** point[1])
    return proposals, calls


def exhaust(sampler):
    found = []
    while (proposal := sampler.propose()) is not None:
        sampler.add(*proposal)
        sampler.observe(len(found), sum(proposal[1]), 1.0)
        found.append(sampler.spaces[proposal[0]].settings(proposal[1]))
        assert len(found) < 1000
    return found


@pytest.mark.parametrize("timed", [False, True])
def test_the_same_calls_resume_it_without_any_proposal(name, timed):
    proposals, calls = play(SAMPLERS[name](spaces(), 3, timed), slowness=50)
    adds = [place for place, call in enumerate(calls) if call[0] == "add"]
    for candidate in range(0, len(adds), 3):
        fresh = SAMPLERS[name](spaces(), 3, timed)
        for method, *arguments in json.loads(json.dumps(calls[: adds[candidate]])):
            getattr(fresh, method)(*arguments)
        assert fresh.propose() == proposals[candidate]


def test_proposing_and_pickling_change_nothing(name):
    sampler = SAMPLERS[name](spaces(), 0)
    play(sampler)
    copy = pickle.loads(pickle.dumps(sampler))
    assert sampler.propose() == sampler.propose() == copy.propose()


def test_another_seed_gives_other_proposals(name):
    assert play(SAMPLERS[name](spaces(), 0), 3)[0] != play(SAMPLERS[name](spaces(), 1), 3)[0]


@pytest.mark.parametrize("change", [{"scale": 1e-6}, {"scale": 7, "shift": -100}, {"slowness": 99}])
def test_the_scale_of_scores_and_untimed_seconds_change_nothing(name, change):
    plain, changed = (SAMPLERS[name](spaces(), 0) for _ in range(2))
    assert play(plain)[0] == play(changed, **change)[0]


def test_the_global_generator_is_left_alone(name):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    play(SAMPLERS[name](spaces(), 0, timed=True), 30)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize(
    ("distributions", "size"),
    [
        ({}, 1),
        ({"a": [1, 1, 2], "b": [[0], [0], [1], None]}, 6),
        ({"a": range(12), "b": stats.randint(0, 10)}, 120),
        ({"a": stats.binom(60, 0.5)}, 61),  # Its rarest value has a chance of 1e-18.
        ([{"a": [1, 2, 3]}, {"a": range(3, 6)}, {}, {}, {"a": [1], "b": ["x", "y"]}], 8),
    ],
)
def test_a_finite_space_is_covered_once(name, distributions, size):
    space = Space(distributions)
    found = exhaust(SAMPLERS[name]([space], 0, timed=True))
    assert len(found) == len(set(map(repr, found))) == space.size == size


def test_a_huge_space_is_not_repeated(name):
    space = Space({"a": range(10**9), "b": stats.randint(0, 10**9), "c": range(10**9)})
    sampler, found = SAMPLERS[name]([space], 0), set()
    for candidate in range(40):
        _, point = sampler.propose()
        sampler.add(0, point)
        sampler.observe(candidate, point[0], 1.0)
        found.add(repr(space.settings(point)))
    assert (len(found), space.size) == (40, 10**27)


def test_it_ends_only_when_every_space_is_used_up(name):
    found = exhaust(SAMPLERS[name]([Space({"a": [1]}), Space({"b": range(20)})], 0))
    assert len(found) == 21


def test_an_unbounded_space_ends_when_only_freak_values_are_left(name):
    values = [each["a"] for each in exhaust(SAMPLERS[name]([Space({"a": stats.poisson(1)})], 0))]
    assert sorted(values) == list(range(len(values)))
    assert 8 < len(values) < 20


@pytest.mark.parametrize(("own", "left"), [(2, [1, 12]), (3, [1, 2, 12]), (None, [1, 2, 12])])
def test_own_settings_use_up_only_what_they_equal(name, own, left):
    space = Space({"depth": [1, 2, 12]})
    sampler = SAMPLERS[name]([space], 0)
    sampler.add(0, space.locate({"depth": own}))
    assert sorted(each["depth"] for each in exhaust(sampler)) == left


@pytest.mark.parametrize("score", [math.nan, math.inf, -math.inf, 0.5])
def test_it_goes_on_when_scores_and_seconds_tell_nothing(name, score):
    sampler = SAMPLERS[name](spaces(), 0, timed=True)
    sampler.add(None, None)
    sampler.add(1, None)
    for candidate in range(40):
        sampler.observe(candidate, score, [0.0, math.nan, 1.0][candidate % 3])
        index, point = sampler.propose(seconds_left=0.0)
        assert all(0 <= coordinate <= 1 for coordinate in point)
        sampler.add(index, point)
