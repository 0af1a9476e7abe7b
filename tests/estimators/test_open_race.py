"""Searches whose candidates are proposed during the race."""

import itertools
import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy.stats import loguniform, uniform
from sklearn.base import BaseEstimator, RegressorMixin, clone, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import ParameterSampler
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from rising_select import OnlineRisingSelector, RisingModelSelector, RisingSearchCV, SearchSpace
from rising_select.execution import _plateau
from rising_select.schedulers._registry import SCHEDULERS
from tests.execution.support import ROWS, After, Climber, ctrl_c_after, read_diary, refit, story

LEVELS = {"level": uniform(0.5, 0.5)}


def search(space=LEVELS, estimator=None, **options):
    options = {"budget": 80, "random_state": 0, **options}
    return RisingSearchCV(estimator or Climber(max_iter=8), space, **options)


def whole_story(selector):
    return story(selector), selector.cv_results_["params"]


def test_later_candidates_are_better_than_random_ones():
    levels = refit(search(budget=200, max_units=2)).cv_results_["param_level"]
    assert len(levels) > 30
    assert np.median(levels.data[15:]) > 0.9  # 0.75 at random


def test_a_count_means_a_random_draw_unless_the_model_is_asked_for():
    drawn = refit(search(n_candidates=4))
    seed = int(np.random.default_rng(0).integers(2**31 - 1))
    assert drawn.cv_results_["params"] == list(ParameterSampler(LEVELS, 4, random_state=seed))
    capped = refit(search(n_candidates=4, sampler="model"))
    assert (len(capped.cv_results_["name"]), capped.stop_reason_) == (4, "finished")
    assert capped.cv_results_["params"] != drawn.cv_results_["params"]


@pytest.mark.parametrize("budget", [None, 500])
def test_a_finite_space_is_covered_once(budget):
    space = [{"level": [0.5, 0.6, 0.7], "at": [1, 2]}, {"level": [0.7, 0.9], "at": [1]}]
    fitted = refit(search(space, budget=budget))
    assert len({tuple(each.values()) for each in fitted.cv_results_["params"]}) == 7
    assert (len(fitted.cv_results_["name"]), fitted.best_params_["level"]) == (7, 0.9)


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_every_scheduler_spends_the_budget(scheduler):
    fitted = refit(search(scheduler=scheduler))
    assert fitted.n_units_ == 80
    assert fitted.cv_results_["n_units"].max() > 1
    assert fitted.cv_results_["n_units"].min() > 0


def test_shifting_and_scaling_change_no_proposal():
    plain = refit(search())
    scaled = refit(search(scoring=lambda model, X, y: 1024 * model.score(X, y) - 512))
    assert scaled.cv_results_["params"] == plain.cv_results_["params"]
    assert story(scaled)[:2] == story(plain)[:2]


def test_a_search_in_which_all_fail_ends_and_says_why():
    failing = search({"alpha": uniform(-2, 1)}, SGDClassifier(), budget=None, time_budget=0.2)
    with pytest.raises(ValueError, match="'alpha' parameter"):
        failing.fit(ROWS[0], np.arange(20) % 2)


def test_a_pair_of_numbers_is_two_choices_and_is_warned_of():
    with pytest.warns(UserWarning, match="'level'.*looks like a range"):
        fitted = refit(search({"level": (1e-4, 1e-1)}))
    assert sorted(fitted.cv_results_["param_level"]) == [1e-4, 1e-1]


def test_callbacks_see_candidates_join():
    seen = []
    watcher = type("Watcher", (), {"on_unit": lambda _, event, p: seen.append((event, p))})()
    fitted = refit(search(callbacks=watcher))
    assert [event.name for event, _ in seen] == fitted.history_["name"].tolist()
    assert seen[0][1].n_candidates == 1 < seen[-1][1].n_candidates


def test_processes_and_threads_propose_the_same():
    class Local(Climber):
        pass

    fitted = refit(search(estimator=Local(max_iter=8), n_jobs=2))
    with parallel_config(backend="threading"):
        assert whole_story(refit(clone(fitted))) == whole_story(fitted)
    assert type(fitted.best_estimator_) is Local


@pytest.mark.parametrize("keeping", ["checkpoint", "warm_start"])
@pytest.mark.parametrize("options", [{}, {"cv": 2, "n_jobs": 2}])
def test_an_interrupted_search_resumes_exactly(keeping, options, tmp_path):
    with parallel_config(backend="threading"):
        whole = refit(search(**options))
        broken = search(**options, **{keeping: tmp_path if keeping == "checkpoint" else True})
        for units in (2, 20, 31):
            with pytest.raises(KeyboardInterrupt):
                refit(broken.set_params(callbacks=ctrl_c_after(units)))
        assert whole_story(refit(broken.set_params(callbacks=None))) == whole_story(whole)


def test_a_checkpoint_cut_off_anywhere_resumes_exactly(tmp_path):
    whole = refit(search(checkpoint=tmp_path, budget=40))
    path = tmp_path / "rising-select.history.jsonl"
    assert json.loads(path.read_text().splitlines()[0])["format"] == 3
    for n_lines in (30, 2, 1):
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:n_lines]))
        assert whole_story(refit(clone(whole))) == whole_story(whole)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"param_distributions": {"level": uniform()}}, "the values of level"),
        ({"param_distributions": {**LEVELS, "at": [1]}}, "the parameters of space 0"),
        ({"estimator__max_iter": 9}, "max_iter"),
        ({"sampler": "random"}, "candidates differ"),
    ],
)
def test_a_checkpoint_of_another_search_is_refused(change, message, tmp_path):
    fitted = refit(search(checkpoint=tmp_path, budget=10))
    with pytest.raises(ValueError, match=message):
        refit(fitted.set_params(**change))


def test_a_warm_start_trains_no_unit_twice_and_survives_pickling(tmp_path):
    climber = Climber(max_iter=8, diary=tmp_path / "diary")
    fitted = refit(search(estimator=climber, warm_start=True, refit=False, random_state=None))
    first = story(fitted)[2]
    fitted = refit(pickle.loads(pickle.dumps(fitted)).set_params(budget=130))
    assert story(fitted)[2][:80] == first
    assert len(read_diary(tmp_path / "diary")) == fitted.n_units_ == 130
    assert refit(clone(fitted).set_params(budget=5)).n_units_ == 5


def test_a_warm_start_on_other_data_is_refused_and_loses_nothing():
    counter = After(0, None)
    fitted = refit(RisingModelSelector([Climber(1), Climber(2)], budget=6, warm_start=True))
    with pytest.raises(ValueError, match=r"warm_start.*other data.*X differs"):
        refit(fitted, (ROWS[0] + 1, ROWS[1]))
    assert refit(fitted.set_params(budget=9, callbacks=counter)).n_units_ == 9
    assert counter.seen == 3


def test_a_warm_start_after_a_cold_fit_says_that_it_starts_afresh():
    fitted = refit(search(budget=10))
    with pytest.warns(UserWarning, match="starts afresh"):
        refit(fitted.set_params(warm_start=True))


def test_a_warm_start_keeps_its_refit_while_the_winner_stands():
    options = {"budget": 4, "warm_start": True, "scheduler": "round-robin"}
    fitted = refit(RisingModelSelector([Climber(2, max_iter=2), Climber(1)], **options))
    winner = fitted.best_estimator_
    assert refit(fitted.set_params(budget=8)).best_estimator_ is winner
    with pytest.warns(UserWarning, match="none of time_budget for new units"):
        assert refit(fitted.set_params(budget=9, time_budget=1e-6)).best_estimator_ is winner
    assert refit(fitted.set_params(time_budget=None, refit=False)).best_estimator_.rows_ == 16


def test_moving_a_warm_race_to_a_new_folder_is_warned_of(tmp_path):
    fitted = refit(search(budget=10, warm_start=True))
    with pytest.warns(UserWarning, match="starts afresh"):
        refit(fitted.set_params(checkpoint=tmp_path))


def test_the_summary_says_whether_settings_are_left():
    assert "Not every setting was tried" in refit(search()).summary()
    assert "Not every setting" not in refit(search({"level": [1, 2]})).summary()


def test_a_swap_that_equals_the_own_step_is_not_raced_twice():
    steps = [StandardScaler(with_std=False), StandardScaler(), "passthrough"]
    space = SearchSpace(
        make_pipeline(StandardScaler(), Climber(max_iter=2)), {"standardscaler": steps}
    )
    assert len(refit(RisingModelSelector([space])).cv_results_["name"]) == 3


def test_one_race_chooses_a_family_and_tunes_it(data):
    trees = SearchSpace(ExtraTreesClassifier(10, max_depth=1), {"max_depth": range(1, 12)})
    linear = SearchSpace(SGDClassifier(max_iter=5), {"alpha": loguniform(1e-4, 1)})
    entries = {"trees": trees, "bayes": GaussianNB(), "linear": linear}
    selector = RisingModelSelector(entries, budget=120, random_state=0)
    assert is_classifier(selector)
    results = pd.DataFrame(selector.fit(*data, sample_weight=np.ones(200)).cv_results_)
    assert results["name"][:3].tolist() == ["trees-0", "bayes", "linear-0"]
    assert {"trees-1", "linear-1"} < set(results["name"])
    assert results["params"][0] == {"n_estimators": 10, "max_depth": 1}
    assert results["param_max_depth"].dropna().is_unique
    assert selector.best_estimator_.max_depth == selector.best_params_["max_depth"] > 1


def test_a_space_clones_and_is_reached_by_set_params():
    space = SearchSpace(Climber(), {"level": [1.0]})
    selector = clone(RisingModelSelector([space], budget=9))
    selector.set_params(climber__estimator__max_iter=2, climber__param_distributions={"level": [3]})
    assert (refit(selector).best_name_, selector.best_params_) == (
        "climber-1",
        {"level": 3, "max_iter": 2},
    )
    assert space.estimator.max_iter == 30


def test_a_space_whose_estimator_is_only_a_frame(data):
    space = SearchSpace(Pipeline([("model", None)]), {"model": [GaussianNB(), SGDClassifier()]})
    selector = RisingModelSelector({"any": space}, random_state=0).fit(*data)
    assert selector.cv_results_["name"].tolist() == ["any-0", "any-1"]


@pytest.mark.parametrize(
    ("kind", "entries", "message"),
    [
        (RisingModelSelector, {"a": SearchSpace(Climber(), {}), "a-3": Climber()}, "another name"),
        (RisingModelSelector, [SearchSpace(Climber, {})], "is a class"),
        (RisingModelSelector, [SearchSpace(Climber(), {"lvel": [1]})], "lvel"),
        (RisingModelSelector, [SearchSpace(Climber(), {}), GaussianNB()], "one kind at a time"),
        (OnlineRisingSelector, [SearchSpace(Climber(), {})], "cannot tune a SearchSpace"),
    ],
)
def test_a_bad_space_is_refused(kind, entries, message):
    with pytest.raises(ValueError, match=message):
        kind(entries).fit(*ROWS)


def test_the_settings_and_the_size_rebuild_the_winner(data):
    X, y = data[0], data[0][:, 0]
    forest = TransformedTargetRegressor(ExtraTreesRegressor(40, random_state=0))
    pipeline = make_pipeline(StandardScaler(), forest)
    space = {"transformedtargetregressor__regressor__max_depth": [2, 6]}
    with warnings.catch_warnings(action="ignore"):
        fitted = RisingSearchCV(pipeline, space, budget=8, random_state=0).fit(X, y)
    [size] = fitted.best_size_.values()
    assert size == fitted.cv_results_["best_unit"][fitted.best_index_] < 40
    assert f"n_estimators={size}" in fitted.summary()
    rebuilt = pipeline.set_params(**fitted.best_params_, **fitted.best_size_).fit(X, y)
    np.testing.assert_array_equal(rebuilt.predict(X), fitted.predict(X))


class Tilted(RegressorMixin, BaseEstimator):
    """Its predictions are the labels with an error, which `tilt` changes but hardly shrinks."""

    def __init__(self, tilt=0.0):
        self.tilt = tilt

    def fit(self, X, y):
        self.is_fitted_ = True
        return self

    def predict(self, X):
        return X[:, 0] + np.cos(self.tilt) * X[:, 1] + np.sin(self.tilt) * X[:, 2]


@pytest.mark.parametrize("gains", [False, True])
def test_a_timed_search_ends_when_its_best_score_has_levelled_off(gains, monkeypatch):
    monkeypatch.setattr(_plateau, "_FEWEST_CANDIDATES", 30)
    rows, calls = np.random.default_rng(0).normal(size=(500, 3)), itertools.count(1)
    if gains:
        monkeypatch.setattr(Tilted, "predict", lambda self, X: X[:, 0] + X[:, 1] / next(calls))
    options = {"n_candidates": 60, "sampler": "model", "n_slices": 1, "cv": 0.2, "random_state": 0}
    search = RisingSearchCV(Tilted(), {"tilt": uniform(0, 6)}, time_budget=600, **options)
    search.fit(rows, rows[:, 0])
    assert search.stop_reason_ == ("finished" if gains else "plateau")
    assert ("no longer raised the best score" in search.summary()) != gains
    assert (len(search.cv_results_["name"]) == 60) == gains


def test_a_grid_is_raced_to_its_end_though_its_best_score_has_levelled_off(monkeypatch):
    monkeypatch.setattr(_plateau, "_FEWEST_CANDIDATES", 30)
    rows, grid = np.random.default_rng(0).normal(size=(500, 3)), {"tilt": np.linspace(0, 6, 60)}
    search = RisingSearchCV(Tilted(), param_grid=grid, time_budget=600, n_slices=1, cv=0.2)
    assert search.set_params(random_state=0).fit(rows, rows[:, 0]).stop_reason_ == "finished"
    assert set(search.cv_results_["n_units"]) == {1}
