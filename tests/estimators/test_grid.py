"""A search's `param_grid`."""

import numpy as np
import pytest
from optuna.distributions import CategoricalDistribution
from scipy.stats import uniform
from sklearn.base import clone, is_classifier
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from rising_select import RisingSearchCV

TREE, SGD = DecisionTreeClassifier(random_state=0), SGDClassifier(max_iter=4)
GRID = {"alpha": np.logspace(-5, 1, 20), "penalty": ["l2", "l1"]}


def tried(search):
    results = search.cv_results_
    assert results["n_units"].all()
    return [tuple(sorted(each.items())) for each in results["params"]]


@pytest.mark.parametrize(
    "grid",
    [
        {"max_depth": (1, 8), "criterion": np.array(["gini", "entropy"])},
        [{"max_depth": range(3, 0, -1)}, {}, {"max_features": [1, 1.0, None]}],
        {},
    ],
)
def test_the_results_are_those_of_grid_search(data, grid):
    ours = RisingSearchCV(TREE, param_grid=grid, cv=3, n_slices=1)
    theirs = GridSearchCV(TREE, grid, cv=3).fit(*data).cv_results_
    assert ours.param_grid is grid
    results = clone(ours).fit(*data).cv_results_
    assert results["params"] == theirs["params"]
    np.testing.assert_allclose(results["mean_test_score"], theirs["mean_test_score"])


@pytest.mark.parametrize("options", [{}, {"budget": 80}, {"n_iter": 99}, {"time_budget": 60}])
def test_every_setting_is_tried(data, options):
    search = RisingSearchCV(SGD, param_grid=GRID, random_state=0, **options).fit(*data)
    assert search.cv_results_["params"] == list(ParameterGrid(GRID))
    assert len(tried(search)) == 40


@pytest.mark.parametrize(
    "options", [{"budget": 20}, {"n_iter": 7}, {"budget": 50, "sampler": "random"}]
)
def test_a_small_budget_or_count_takes_settings_from_all_over_the_grid(data, options):
    search = RisingSearchCV(SGD, param_grid=GRID, random_state=0, **options).fit(*data)
    settings = tried(search)
    assert 3 < len(set(settings)) == len(settings) < 40
    assert search.cv_results_["param_alpha"].max() > 0.1


@pytest.mark.parametrize(
    ("options", "count"), [({}, 4), ({"sampler": "model"}, 4), ({"n_iter": 3}, 3)]
)
def test_a_setting_that_is_listed_twice_is_tried_once(data, options, count):
    grid = [{"max_depth": [1, 2, 2, 3]}, {"max_depth": np.array([3, 4])}]
    settings = tried(RisingSearchCV(TREE, param_grid=grid, **options).fit(*data))
    assert len(set(settings)) == len(settings) == count


def test_swapped_steps_decide_the_tags_before_fit(data):
    search = RisingSearchCV(Pipeline([("model", None)]), param_grid={"model": [TREE, GaussianNB()]})
    assert is_classifier(search)
    assert len(tried(search.fit(*data))) == 2


def test_a_larger_budget_goes_on_with_the_race_as_it_began(data):
    search = RisingSearchCV(SGD, param_grid=GRID, budget=20, warm_start=True, random_state=0)
    before = tried(search.fit(*data))
    after = tried(search.set_params(budget=90).fit(*data))
    assert after[: len(before)] == before
    assert len(set(after)) == len(after) > len(before)


def test_start_from_costs_the_grid_no_setting(data):
    earlier = RisingSearchCV(TREE, param_grid={"max_depth": [3]}).fit(*data)
    search = RisingSearchCV(TREE, param_grid={"max_depth": [1, 2, 3]})
    assert search.fit(*data, start_from=earlier).cv_results_["param_max_depth"].tolist() == [
        3,
        1,
        2,
    ]
    search.set_params(param_grid={"max_depth": [2, 3], "criterion": ["entropy"]})
    with pytest.warns(UserWarning, match="starts afresh"):
        search.fit(*data, start_from=earlier)
    assert search.cv_results_["params"] == list(ParameterGrid(search.param_grid))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "Give param_distributions or param_grid"),
        ({"param_grid": {}, "param_distributions": {}}, ValueError, "not both"),
        ({"param_grid": []}, ValueError, "param_grid must be a dict"),
        ({"param_grid": {"alpha": []}}, ValueError, "non-empty"),
        ({"param_grid": {"alhpa": [1]}}, ValueError, "alhpa"),
        ({"param_grid": {"alpha": 1}}, TypeError, "list"),
        ({"param_grid": {"alpha": uniform()}}, TypeError, "'alpha' is a distribution"),
        ({"param_grid": [{"alpha": CategoricalDistribution([1])}]}, TypeError, "a distribution"),
    ],
)
def test_a_bad_grid_is_named(data, options, error, message):
    search = RisingSearchCV(SGD, **options)
    with pytest.raises(error, match=message):
        search.fit(*data)
