"""Optuna's distributions in a search's space."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from optuna import distributions
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from scipy.stats import uniform
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from rising_select import RisingModelSelector, RisingSearchCV, SearchSpace

TREE = DecisionTreeClassifier()
SPACE = {
    "max_depth": IntDistribution(1, 1000, log=True),
    "min_samples_leaf": IntDistribution(1, 9, step=2),
    "ccp_alpha": FloatDistribution(1e-5, 1e-1, log=True),
    "max_features": FloatDistribution(0.2, 1, step=0.2),
    "criterion": CategoricalDistribution(["gini", "entropy"]),
    "min_impurity_decrease": uniform(0, 0.01),
    "splitter": ["best", "random"],
}
each_sampler = pytest.mark.parametrize("sampler", ["model", "random"])


def tried(search, name):
    return [each[name] for each in search.cv_results_["params"]]


def searched(data, space=SPACE, **options):
    return RisingSearchCV(TREE, space, **{"n_iter": 10, "random_state": 0} | options).fit(*data)


@each_sampler
def test_values_are_plain_and_within_their_distributions(data, sampler):
    search = searched(data, sampler=sampler)
    kinds = {"max_depth": int, "min_samples_leaf": int, "ccp_alpha": float, "max_features": float}
    for name, kind in kinds.items():
        values = tried(search, name)
        assert {type(value) for value in values} == {kind}
        assert SPACE[name].low <= min(values) < max(values) <= SPACE[name].high
    assert search.get_params()["param_distributions"] is SPACE


@each_sampler
@pytest.mark.parametrize(
    ("name", "distribution", "values"),
    [
        ("max_depth", IntDistribution(2, 8, step=3), [2, 5, 8]),
        ("max_depth", IntDistribution(1, 5, log=True), [1, 2, 3, 4, 5]),
        ("max_depth", IntDistribution(3, 3, log=True), [3]),
        ("max_depth", CategoricalDistribution([None]), [None]),
        ("max_depth", CategoricalDistribution([2, 40]), [2, 40]),
        ("ccp_alpha", FloatDistribution(0, 0.3, step=0.1), [0.0, 0.1, 0.2, 0.3]),
        ("ccp_alpha", FloatDistribution(0.1, 0.1, log=True), [0.1]),
    ],
)
def test_a_finite_distribution_is_used_up_once(data, sampler, name, distribution, values):
    search = searched(data, {name: distribution}, sampler=sampler)
    assert repr(sorted(tried(search, name))) == repr(values)
    assert search.stop_reason_ == "finished"


@each_sampler
def test_ranges_with_very_many_steps(data, sampler):
    wide = dict.fromkeys(
        ("max_depth", "min_samples_split", "random_state"), IntDistribution(2, 2**31 - 1)
    )
    assert len(set(tried(searched(data, wide, sampler=sampler), "max_depth"))) == 10
    fine = {
        "ccp_alpha": FloatDistribution(0, 1, step=1e-9),
        "max_depth": IntDistribution(1, 10**12, log=True),
    }
    search = searched(data, fine, sampler=sampler)
    assert all(abs(value - round(value, 9)) < 1e-15 for value in tried(search, "ccp_alpha"))
    assert min(tried(search, "max_depth")) < 10**6


@pytest.mark.parametrize(
    "alpha", [FloatDistribution(1e-2, 1e6, log=True), IntDistribution(1, 10**8, log=True)]
)
def test_a_log_scale_is_drawn_and_learnt(alpha):
    X, y = load_diabetes(return_X_y=True)
    n_low = {}
    for sampler in ("random", "model"):
        search = RisingSearchCV(Ridge(), {"alpha": alpha}, n_iter=40, sampler=sampler)
        search.set_params(random_state=0).fit(X * alpha.low**0.5 * 10, y)
        n_low[sampler] = sum(value < 100 * alpha.low for value in tried(search, "alpha"))
    assert 3 <= n_low["random"] < n_low["model"]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("old", "arguments", "new"),
    [
        ("UniformDistribution", (0.1, 1), FloatDistribution(0.1, 1)),
        ("LogUniformDistribution", (0.1, 1), FloatDistribution(0.1, 1, log=True)),
        ("DiscreteUniformDistribution", (0.5, 1, 0.25), FloatDistribution(0.5, 1, step=0.25)),
        ("IntUniformDistribution", (1, 5, 2), IntDistribution(1, 5, step=2)),
        ("IntLogUniformDistribution", (1, 6), IntDistribution(1, 6, log=True)),
    ],
)
def test_a_deprecated_class_is_searched_as_its_successor(data, old, arguments, new):
    if not hasattr(distributions, old):
        pytest.skip("Optuna has removed it")
    first, second = (
        tried(searched(data, {"max_features": each}, n_iter=3), "max_features")
        for each in (getattr(distributions, old)(*arguments), new)
    )
    assert first == second


@pytest.mark.filterwarnings("ignore:Choices for a categorical distribution")
def test_choices_swap_steps_in_a_list_of_dicts(data):
    spaces = [
        {"model": CategoricalDistribution([GaussianNB(), SGDClassifier(max_iter=2)])},
        {"model": [TREE], "model__max_depth": IntDistribution(1, 3, log=True)},
    ]
    search = RisingSearchCV(Pipeline([("model", None)]), spaces, random_state=0)
    assert is_classifier(search)
    assert len(search.fit(*data).cv_results_["params"]) == 5


def test_a_selectors_space_does_not_repeat_the_estimators_own_setting(data):
    steps = {"ccp_alpha": FloatDistribution(0, 0.4, step=0.1)}
    space = SearchSpace(DecisionTreeClassifier(ccp_alpha=0.3), steps)
    results = RisingModelSelector({"tree": space}, random_state=0).fit(*data).cv_results_
    assert sorted(results["param_ccp_alpha"]) == [0, 0.1, 0.2, 0.3, 0.4]


@pytest.mark.parametrize("way", ["checkpoint", "warm_start"])
def test_a_search_goes_on_and_refuses_another_range(data, tmp_path, way):
    options = {way: tmp_path if way == "checkpoint" else True}
    search = clone(RisingSearchCV(TREE, SPACE, budget=5, random_state=0, **options)).fit(*data)
    before = search.cv_results_["params"]
    search = pickle.loads(pickle.dumps(search)).set_params(budget=9).fit(*data)
    assert search.cv_results_["params"][: len(before)] == before
    assert search.n_units_ == 9
    others = {"max_depth": IntDistribution(1, 1001, log=True), "ccp_alpha": FloatDistribution(0, 1)}
    for name, other in others.items():
        with pytest.raises(ValueError, match=f"the values of {name}"):
            search.set_params(param_distributions=SPACE | {name: other}).fit(*data)


@each_sampler
def test_start_from_carries_a_winner_that_the_ranges_hold(data, sampler):
    earlier = searched(data, n_iter=4)
    search = RisingSearchCV(TREE, SPACE, n_iter=3, sampler=sampler, random_state=1)
    assert search.fit(*data, start_from=earlier).cv_results_["params"][0] == earlier.best_params_
    search.set_params(param_distributions=SPACE | {"ccp_alpha": FloatDistribution(0.2, 0.3)})
    with pytest.warns(UserWarning, match="starts afresh"):
        search.fit(*data, start_from=earlier)


def test_two_workers_give_the_same_scores(data):
    alone, together = (searched(data, n_iter=4, n_jobs=n).cv_results_ for n in (1, 2))
    np.testing.assert_equal(alone["mean_test_score"], together["mean_test_score"])


def test_a_search_without_them_does_not_import_optuna():
    program = (
        "import pickle, sys; from sklearn.linear_model import Ridge;"
        "from rising_select import RisingSearchCV; X = [[n] for n in range(20)];"
        "search = RisingSearchCV(Ridge(), param_grid={'alpha': [1, 2]}).fit(X, list(range(20)));"
        "pickle.loads(pickle.dumps(search)).predict(X); assert 'optuna' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
