import math
import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import StandardScaler

from rising_select.samplers._model import ModelSampler
from rising_select.samplers._ranges import warn_of_ranges
from rising_select.samplers._space import Space


class OnlyRvs:
    def rvs(self, random_state):
        return random_state.randint(10**6)


def values_along(values, count=200):
    space = Space({"a": values})
    return [space.settings([(cell + 0.5) / count])["a"] for cell in range(count)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.array([3, 1, 2]), [1, 2, 3]),
        (np.array([0.5, 0.25]), [0.25, 0.5]),
        (np.array(["b", "a"]), ["b", "a"]),
        (range(9, 0, -4), [1, 5, 9]),
        ((1e-4, 1e-1), [1e-4, 1e-1]),
        ([1, 1.0, True, 1], [1, 1.0, True]),
        ([None, (8, 8), {"x": 1}, {"x": 1}], [None, (8, 8), {"x": 1}]),
        ([math.nan, float("nan"), 0], [math.nan, 0]),
        (stats.randint(2, 5), [2, 3, 4]),
        (stats.randint(2, 5, loc=10), [12, 13, 14]),
        (stats.rv_discrete(values=([1, 10, 100], [0.2, 0.3, 0.5])), [1, 10, 100]),
        (stats.uniform(3.0, 0), [3.0]),
    ],
)
def test_values_are_plain_distinct_and_in_order(values, expected):
    assert list(dict.fromkeys(map(repr, values_along(values)))) == list(map(repr, expected))
    assert Space({"a": values}).size == len(expected)


@pytest.mark.parametrize(
    ("distribution", "kind"),
    [
        (stats.loguniform(1e-3, 1), float),
        (stats.loguniform(1e-3, 1, loc=1), float),
        (stats.uniform(-2, 5), float),
        (stats.norm(), float),
        (stats.poisson(4), int),
        (stats.geom(1e-7), int),
        (stats.binom(10**7, 0.5), int),
    ],
)
def test_a_distribution_keeps_its_quantiles_and_stays_finite(distribution, kind):
    space = Space({"a": distribution})
    for coordinate in (0.1, 0.3, 0.8):
        assert space.settings([coordinate])["a"] == pytest.approx(distribution.ppf(coordinate))
    for coordinate in (0.0, 1.0):
        value = space.settings([coordinate])["a"]
        assert type(value) is kind
        assert math.isfinite(value)


def test_objects_come_back_as_they_are():
    steps = [RandomForestClassifier(), PCA(), "passthrough", np.arange(3), bytearray(2)]
    assert all(got is step for got, step in zip(values_along(steps, 5), steps, strict=True))


def test_unhashable_values_stay_used_after_pickling():
    sampler = ModelSampler([Space({"a": [bytearray(1), bytearray(2)]})], 0)
    sampler.add(0, [0.25])
    sampler = pickle.loads(pickle.dumps(sampler))
    assert sampler.spaces[0].key([0.25]) in sampler._used[0]


def test_what_has_only_rvs_follows_from_the_point_and_is_no_feature():
    space = Space({"a": OnlyRvs(), "b": [1, 2]})
    assert space.settings([0.1, 0]) == space.settings([0.1, 0]) != space.settings([0.2, 0])
    assert space.features(np.array([[0.1, 0.0]])).tolist() == [[0.25]]
    assert space.size == math.inf


def test_the_order_of_a_dict_does_not_matter():
    first, second = Space({"a": range(9), "b": range(9)}), Space({"b": range(9), "a": range(9)})
    assert first.settings([0.1, 0.9]) == second.settings([0.1, 0.9])


def test_branches_share_features_and_unset_ones_take_the_default():
    branches = [{"c": range(10), "loss": ["x", "y"]}, {"loss": ["y", "z"]}]
    space = Space(branches, fixed_defaults={"c": 9})
    first, second = space.features(np.array([[0.99, 0.9, 0.0], [0.1, 0.1, 0.9]])).tolist()
    assert first[:2] == second[:2]
    assert first[2] != second[2]


def test_locate_finds_the_nearest_settings_and_their_branch():
    step = PCA()
    space = Space(
        [
            {"step": [StandardScaler()], "depth": [2, 4]},
            {"step": [step], "rate": stats.uniform(0, 2), "depth": range(0, 100, 10)},
        ],
        fixed_defaults={"rate": 0.5},
    )
    point = space.locate({"step": clone(step), "depth": 38, "other": 1})
    assert space.settings(point) == {"step": step, "depth": 40, "rate": 0.5}
    assert space.locate({"step": "passthrough", "depth": 2}) is None
    assert space.locate({"step": step, "depth": None}) is None


@pytest.mark.parametrize(
    ("distributions", "error", "message"),
    [
        ([], ValueError, "must be a dict or a list of dicts"),
        ("depth", ValueError, "must be a dict or a list of dicts"),
        ([3], TypeError, "is not a dict"),
        ({1: [1]}, TypeError, "must be a string"),
        ({"a": []}, ValueError, "'a' needs a non-empty list or a distribution"),
        ({"a": "gini"}, ValueError, "'a' needs a non-empty list or a distribution"),
        ({"a": 3}, TypeError, "'a' is not iterable or a distribution"),
        ({"a": {1, 2}}, TypeError, "Put its values in a list"),
        ({"a": stats.loguniform}, TypeError, "'a' lacks its arguments"),
        ({"a": stats.loguniform(0, 1)}, ValueError, "'a' has invalid arguments"),
        ({"a": stats.randint(5, 5)}, ValueError, "'a' has invalid arguments"),
    ],
)
def test_bad_spaces_are_explained(distributions, error, message):
    with pytest.raises(error, match=message):
        Space(distributions)


@pytest.mark.parametrize(
    ("values", "remedy"),
    [
        ((1e-4, 1e-1), r"loguniform\(0.0001, 0.1\)"),
        ((0.6, 1), r"\.uniform\(0.6, 0.4\)"),
        ((3, 10), r"randint\(3, 11\)"),
        ((1.0, 2.0, "log-uniform"), r"loguniform\(1.0, 2.0\)"),
    ],
)
def test_a_tuple_that_looks_like_a_range_gets_one_warning(values, remedy):
    with pytest.warns(UserWarning, match=f"'rate'.*looks like a range.*{remedy}") as caught:
        warn_of_ranges([{"rate": values}, {"rate": values}])
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "values",
    [(0, 1), (False, True), (3, 5), (32, 64), (-1, 8), (0.1, 0.01), (None, 5), [0.1, 9], (1, 5, 9)],
)
def test_plain_choices_get_none(values):
    warn_of_ranges({"a": values})
