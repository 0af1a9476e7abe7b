"""Studies with several objectives."""

import itertools
import math
import warnings
from functools import partial

import joblib
import numpy as np
import optuna
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from optuna import samplers

from rising_select import RisingSampler, optimize
from tests.integration.runs import states
from tests.integration.studies import storage_at

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")


def trade_off(trial, length=10):
    """A larger model scores better, and `waste` only does harm."""
    size, waste = trial.suggest_float("size", 0, 1), trial.suggest_float("waste", 0, 1)
    for step in itertools.islice(itertools.count(1), length):
        yield size**0.5 - waste - 0.3 / step, size


def race(scores=trade_off, sampler=None, directions=("maximize", "minimize"), **options):
    """The study, and what each trial yielded."""
    sampler, storage = sampler or RisingSampler(0), options.pop("storage", None)
    study = optuna.create_study(directions=directions, sampler=sampler, storage=storage)
    seen = {}

    def objective(trial):
        for each in scores(trial):
            seen.setdefault(trial.number, []).append(list(each))
            yield each

    optimize(study, objective, **{"budget": 400, "max_steps": 10} | options)
    return study, seen


def assert_front_is_right(study, seen):
    """Each best trial has a step's scores, and no trial that is left out had better ones."""
    signs = np.array([1 if each.name == "MAXIMIZE" else -1 for each in study.directions])
    assert not states(study)["RUNNING"]
    for trial in study.get_trials(states=[optuna.trial.TrialState.COMPLETE]):
        assert trial.values == seen[trial.number][trial.user_attrs["best_step"] - 1]
    front = signs * [trial.values for trial in study.best_trials]
    for trial in study.trials:
        if trial.state.name == "PRUNED":
            assert (front >= signs * trial.values).all(axis=1).any()


def area(study):
    scores, sizes = np.array(sorted((t.values for t in study.best_trials), key=lambda v: v[1])).T
    return scores.clip(0) @ np.diff(sizes, append=1)


def test_steps_go_where_the_front_can_grow():
    study, seen = race()
    assert_front_is_right(study, seen)
    assert sum(map(len, seen.values())) == 400
    finished = [study.trials[number].params for number, each in seen.items() if len(each) == 10]
    assert np.median([each["waste"] for each in finished]) < 0.1
    assert np.ptp([each["size"] for each in finished]) > 0.5

    whole = optuna.create_study(directions=study.directions, sampler=samplers.TPESampler(seed=0))
    whole.optimize(lambda trial: max(trade_off(trial)), n_trials=40)
    assert area(study) > area(whole)


def test_directions_and_scales_change_no_decision():
    def other(trial):
        return ((-1024 * score, -size / 64) for score, size in trade_off(trial))

    flipped, _ = race(other, directions=("minimize", "maximize"), budget=150)
    assert [t.params for t in flipped.trials] == [t.params for t in race(budget=150)[0].trials]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(2, 4), st.integers(1, 90), st.integers(1, 20), st.integers(0, 99))
def test_the_front_is_right_whatever_the_curves(count, budget, max_live, seed):
    def scores(trial):
        trial.suggest_float("x", 0, 1)
        rng = np.random.default_rng([seed, trial.number])
        return rng.integers(-1, 3, (rng.integers(1, 12), count)).cumsum(axis=0).tolist()

    directions = ["maximize", "minimize"] * 2
    assert_front_is_right(*race(scores, None, directions[:count], budget=budget, max_live=max_live))


@pytest.mark.parametrize(
    "make",
    [
        samplers.TPESampler,
        partial(samplers.NSGAIISampler, population_size=8),
        partial(samplers.NSGAIIISampler, population_size=8),
    ],
)
def test_optunas_samplers_learn_and_can_go_on_alone(make):
    study, seen = race(sampler=make(seed=0))
    assert_front_is_right(study, seen)
    assert np.median([trial.params["waste"] for trial in study.trials[-30:]]) < 0.3
    study.optimize(lambda trial: max(trade_off(trial)), n_trials=20)
    assert not states(study)["FAIL"]


def test_the_sampler_learns_under_study_optimize():
    study = optuna.create_study(directions=["maximize", "minimize"], sampler=RisingSampler(0))
    study.optimize(lambda trial: max(trade_off(trial)), n_trials=60)
    assert np.median([trial.params["waste"] for trial in study.trials[-30:]]) < 0.2


@pytest.mark.parametrize("max_steps", [10, None])
def test_n_trials_alone_trains_the_front_to_its_end(max_steps):
    study, seen = race(budget=None, n_trials=15, max_steps=max_steps)
    assert {len(seen[trial.number]) for trial in study.best_trials} == {10}


def test_n_trials_alone_ends_generators_that_never_do():
    study, seen = race(partial(trade_off, length=None), budget=None, n_trials=2, max_steps=None)
    assert 500 < len(seen[study.best_trials[0].number]) < 2000


@pytest.mark.parametrize("reports", [False, True])
def test_a_plain_objective_returns_a_tuple_and_may_report_them(reports):
    def objective(trial):
        for step, (score, size) in enumerate(trade_off(trial)):
            if reports:
                trial.report((score, size), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return score + 5, size

    study = optuna.create_study(directions=["maximize", "minimize"], sampler=RisingSampler(0))
    optimize(study, objective, budget=300 if reports else 40)
    assert len(study.best_trials) > 4
    assert min(trial.values[0] for trial in study.best_trials) > 3.9
    assert bool(states(study)["PRUNED"]) == reports


def test_failed_diverged_and_infeasible_trials_hide_nothing():
    def scores(trial):
        for step, (score, size) in enumerate(trade_off(trial)):
            if trial.number == 1:
                yield 9, -9
                raise MemoryError
            yield (math.nan if trial.number == 2 and step else score), size
            if trial.number == 3:
                yield -1e300, 1e300

    study, seen = race(scores, catch=MemoryError)
    assert_front_is_right(study, seen)
    assert area(study) > 0.9 * area(race()[0])


@pytest.mark.skipif(not hasattr(optuna.Trial, "set_constraint"), reason="needs Optuna 5")
@pytest.mark.parametrize("at", [0, 3])
def test_constraints(at):
    def scores(trial):
        for step, (score, size) in enumerate(trade_off(trial)):
            if step == at:
                trial.set_constraint("size", size - 0.5)
            yield score, size

    study, _ = race(scores)
    assert 0.35 < max(trial.params["size"] for trial in study.best_trials) <= 0.5


def test_a_stored_study_on_threads_and_its_pareto_plot(tmp_path):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    from optuna.visualization.matplotlib import plot_pareto_front

    storage = storage_at("sqlite", tmp_path / "study.db")
    with joblib.parallel_config("threading"):
        study, seen = race(storage=storage, budget=40, n_jobs=2, max_live=4)
    study = optuna.load_study(study_name=study.study_name, storage=storage)
    assert_front_is_right(study, seen)
    with warnings.catch_warnings(action="ignore"):
        axes = plot_pareto_front(study, include_dominated_trials=False)
    assert axes.collections[0].get_offsets().tolist() == [t.values for t in study.best_trials]
    pyplot.close("all")


def test_bad_use_is_refused():
    with pytest.raises(TypeError, match="must yield 2 numbers, one for each direction"):
        race(lambda trial: [[0.5]])
    with pytest.raises(ValueError, match="several directions"):
        race(scheduler="round-robin")


def test_a_value_that_was_reported_at_any_step_is_on_the_scale_of_the_reports():
    def objective(trial):
        width = trial.suggest_int("width", 1, 8)
        for step in range(1, 21 if trial.number else 5):
            trial.report(scores := (1 / width + 1 / step, width * step), step)
        return scores

    study = optuna.create_study(directions=["minimize"] * 2, sampler=samplers.RandomSampler(0))
    optimize(study, objective, n_trials=20, max_steps=10)
    assert len(study.best_trials) > 2
