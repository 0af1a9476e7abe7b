import pandas as pd
import pytest
from scipy.stats import loguniform
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from rising_select import RisingSearchCV
from tests.estimators.fakes import numbered

SGD = SGDClassifier(max_iter=4)
SPACE = {"alpha": loguniform(1e-5, 10)}


def test_the_drawn_settings_describe_the_winner(data):
    search = RisingSearchCV(SGD, SPACE, n_candidates=6, random_state=0).fit(*data)
    results = pd.DataFrame(search.cv_results_)
    assert results["param_alpha"].nunique() == 6
    assert search.best_params_ == {"alpha": results["param_alpha"][search.best_index_]}
    assert search.best_estimator_.alpha == search.best_params_["alpha"]
    assert search.fit(*data).cv_results_["params"] == results["params"].tolist()


def test_steps_are_swapped_across_a_list_of_spaces(data):
    forest = RandomForestClassifier(5)
    spaces = [
        {"scale": ["passthrough"], "model": [forest], "model__max_depth": [1, 9]},
        {"model__alpha": [1e3]},
    ]
    pipeline = Pipeline([("scale", StandardScaler()), ("model", SGD)])
    search = RisingSearchCV(pipeline, spaces, random_state=0).fit(*data)
    assert search.best_estimator_["model"].max_depth == 9
    assert search.cv_results_["param_model__alpha"].mask.sum() == 2
    assert forest.max_depth is None
    assert not hasattr(forest, "estimators_")


def test_swapped_steps_decide_the_tags_before_fit():
    search = RisingSearchCV(Pipeline([("model", None)]), {"model": [SGD, RandomForestClassifier()]})
    assert is_classifier(search)
    assert hasattr(search, "predict")
    assert not hasattr(search, "transform")


@pytest.mark.parametrize("placeholder", ["passthrough", DummyClassifier()])
@config_context(enable_metadata_routing=True)
def test_each_swapped_step_gets_the_metadata_that_it_requests(placeholder):
    X, y = numbered()
    steps = [DummyClassifier().set_fit_request(sample_weight=asks) for asks in (False, True)]
    scorer = get_scorer("accuracy").set_score_request(sample_weight=True)
    search = RisingSearchCV(Pipeline([("model", placeholder)]), {"model": steps}, scoring=scorer)
    weights = {"sample_weight": 1 + 2 * y}
    results = search.fit(X, y, **weights).cv_results_
    by_step = zip(map(steps.index, results["param_model"]), results["mean_test_score"], strict=True)
    assert dict(by_step) == {0: 0.25, 1: 0.75}
    outer = cross_val_score(search, X, y, cv=2, scoring=scorer, params=weights)
    assert outer.tolist() == [0.75, 0.75]


@pytest.mark.parametrize(
    ("options", "count"),
    [({}, 30), ({"budget": 2}, 2), ({"budget": 80}, 8), ({"n_iter": 5}, 5)],
)
def test_the_number_of_candidates_follows_from_the_budget(data, options, count):
    search = RisingSearchCV(SGD, SPACE, max_units=1, sampler="random", **options).fit(*data)
    assert len(search.cv_results_["params"]) == count


def test_more_time_draws_more_candidates(data):
    short, long = (
        RisingSearchCV(SGD, SPACE, max_units=1, time_budget=seconds, sampler="random")
        .fit(*data)
        .cv_results_["name"]
        for seconds in (5, 15)
    )
    assert len(short) < len(long)


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        ({"alhpa": [1]}, {}, "alhpa"),
        ({"alpha": []}, {}, "non-empty list"),
        ({"loss": "hinge"}, {}, "non-empty list"),
        ([], {}, "param_distributions"),
        (SPACE, {"sampler": "tpe"}, "sampler must be one of"),
        (SPACE, {"n_candidates": 0}, "n_candidates"),
        (SPACE, {"n_candidates": 3, "n_iter": 3}, "not both"),
    ],
)
def test_a_bad_space_is_named(data, space, options, message):
    with pytest.raises(ValueError, match=message):
        RisingSearchCV(SGD, space, **options).fit(*data)
