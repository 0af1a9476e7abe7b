"""Optuna's own samplers, and constraints, under `optimize`."""

import inspect
import itertools
import pickle
from functools import partial

import numpy as np
import optuna
import pytest
from optuna import samplers
from optuna.trial import TrialState

from rising_select import RisingSampler
from tests.integration.runs import Watched, assert_settled, failing_at, lengths, rising, run, states
from tests.integration.studies import new_study

pytestmark = [
    pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning"),
    pytest.mark.filterwarnings("ignore:.*constraints_func:FutureWarning"),
]
sets_constraints = pytest.mark.skipif(
    not hasattr(optuna.Trial, "set_constraint"), reason="needs Optuna 5"
)


def bowl(trial):
    x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
    for step in range(1, 11):
        yield -((x - 0.3) ** 2) - (y - 0.7) ** 2 - 0.2 / step


@pytest.mark.parametrize(
    ("make", "budget"),
    [
        (RisingSampler, 300),
        (samplers.TPESampler, 300),
        (partial(samplers.NSGAIISampler, population_size=8, mutation_prob=0.1), 400),
        (partial(samplers.NSGAIIISampler, population_size=8, mutation_prob=0.1), 400),
        (samplers.CmaEsSampler, 300),
        (samplers.GPSampler, 70),
    ],
)
def test_the_sampler_learns(make, budget):
    if make is samplers.GPSampler:
        pytest.importorskip("torch")
    study = run(bowl, new_study(sampler=make(seed=0)), budget=budget)
    points = np.array([[trial.params["x"], trial.params["y"]] for trial in study.trials[10:]])
    distances = np.linalg.norm(points - [0.3, 0.7], axis=1)
    assert np.median(distances[len(distances) // 2 :]) < 0.22  # 0.45 for random draws
    assert_settled(study)


def test_a_sampler_sees_paused_and_pruned_trials_with_their_best_score():
    seen, told = [], []

    class Spy(samplers.RandomSampler):
        def before_trial(self, study, trial):
            seen.append(study.get_trials(states=[TrialState.COMPLETE]))

        def after_trial(self, study, trial, state, values):
            told.append((state, values))

    def objective(trial):
        yield from np.linspace(0, -1, 10) - trial.number

    study = run(objective, new_study(sampler=Spy()), max_live=3)
    assert [len(trials) for trials in seen] == list(range(len(study.trials)))
    assert [trial.value for trial in seen[-1]] == [-number for number in range(len(seen) - 1)]
    assert sorted(told, key=lambda pair: -pair[1][0]) == [
        (TrialState.COMPLETE, [-number]) for number in range(len(seen))
    ]
    assert states(study)["PRUNED"]


def test_the_study_keeps_its_sampler_also_when_saved_mid_run():
    saved, study = [], new_study(sampler=(sampler := samplers.TPESampler(seed=0)))
    run(failing_at(30, lambda trial: saved.append(pickle.dumps(trial.study))), study)
    assert study.sampler is sampler
    assert type(pickle.loads(saved[0]).sampler) is samplers.TPESampler


def test_a_population_that_the_budget_never_fills_warns():
    with pytest.warns(UserWarning, match="first 50 trials at random.*population_size"):
        run(study=new_study(sampler=samplers.NSGAIISampler(seed=0)), budget=40)


def test_a_late_parameter_that_the_sampler_cannot_learn_warns():
    def objective(trial):
        yield trial.suggest_float("x", 0, 1)
        yield 1 + trial.suggest_float("late", 0, 1)

    with pytest.warns(UserWarning, match="'late' is suggested after the first score"):
        run(objective, new_study(sampler=samplers.NSGAIISampler(population_size=4, seed=0)))


@pytest.mark.parametrize("make", [RisingSampler, samplers.TPESampler])
def test_importances_find_the_parameter_that_matters(make):
    def objective(trial):
        trial.suggest_float("idle", 0, 1)
        yield from rising(trial, 50)

    study = run(objective, new_study(sampler=make(seed=0)), budget=300, max_steps=50)
    evaluator = optuna.importance.PedAnovaImportanceEvaluator()
    importances = optuna.importance.get_param_importances(study, evaluator=evaluator)
    assert importances["x"] > importances["idle"]


def finite(kind, **space):
    if kind == "grid":
        return samplers.GridSampler(space, seed=0)
    if kind == "brute force":
        return samplers.BruteForceSampler(0)
    if "avoid_premature_stop" not in inspect.signature(samplers.BruteForceSampler).parameters:
        pytest.skip("needs a newer Optuna")
    return samplers.BruteForceSampler(0, avoid_premature_stop=True)


@pytest.mark.parametrize("size", [1, 3, 30])
@pytest.mark.parametrize("kind", ["grid", "brute force", "thorough"])
def test_a_finite_sampler_gives_each_setting_once_over_all_calls(kind, size):
    def objective(trial):
        x = trial.suggest_int("x", 1, size)
        return (x - 1 / step for step in range(1, 11))

    study = new_study(sampler=finite(kind, x=list(range(1, size + 1))))
    if size > 3:
        run(objective, study, budget=5)
    run(objective, study, budget=1000)
    with pytest.warns(UserWarning, match="no setting left"):
        run(objective, study)
    assert sorted(trial.params["x"] for trial in study.trials) == list(range(1, size + 1))
    assert_settled(study)


@pytest.mark.parametrize(("late", "max_live"), [(2, 20), (2, 3), (7, 20), (7, 3)])
@pytest.mark.parametrize("kind", ["grid", "brute force", "thorough"])
def test_a_finite_sampler_covers_a_late_parameter(kind, late, max_live):
    def objective(trial):
        score = trial.suggest_int("a", 0, 7)
        for step in range(1, 11):
            score += trial.suggest_int("b", 0, 2) / 3 if step == late else 0
            yield score - 1 / step

    study = new_study(sampler=finite(kind, a=list(range(8)), b=[0, 1, 2]))
    run(objective, study, budget=1000, max_live=max_live)
    whole = [tuple(trial.params.values()) for trial in study.trials if len(trial.params) == 2]
    assert sorted(whole) == list(itertools.product(range(8), range(3)))
    assert study.best_params == {"a": 7, "b": 2}


def test_brute_force_covers_branches_of_unequal_depth():
    def objective(trial):
        yield (a := trial.suggest_int("a", 0, 3))
        if a == 1:
            raise ValueError
        if a > 1:
            yield a + trial.suggest_int("b", 0, 1)

    study = run(objective, new_study(sampler=finite("brute force")), catch=ValueError)
    tried = sorted(tuple(trial.params.values()) for trial in study.trials)
    assert tried == [(0,), (1,), (2, 0), (2, 1), (3, 0), (3, 1)]


def climbing(trial, at=0):
    """The higher x the better, but only up to a half is allowed."""
    x = trial.suggest_float("x", 0, 1)
    for step in range(1, 11):
        if step > at:
            trial.set_user_attr("excess", x - 0.5)
        if step == at + 1 and getattr(trial.study.sampler, "sets", False):
            trial.set_constraint("size", x - 0.5)
        yield x - 1 / step


def setting(sampler):
    sampler.sets = True
    return new_study(sampler=sampler)


def by_function():
    excess = lambda trial: [trial.user_attrs["excess"]]  # noqa: E731
    return new_study(sampler=samplers.TPESampler(seed=0, constraints_func=excess))


@sets_constraints
@pytest.mark.parametrize("make", [RisingSampler, samplers.TPESampler, samplers.RandomSampler])
def test_a_trial_that_sets_a_violated_constraint_stops_at_once(make):
    study = run(climbing, setting(make(seed=0)), budget=300)
    assert 0.45 < study.best_params["x"] <= 0.5
    assert study.best_trial.last_step == 10
    assert {trial.last_step for trial in study.trials if trial.params["x"] > 0.5} == {1}


def test_constraints_func_steers_the_steps():
    study = run(climbing, by_function(), budget=300)
    assert 0.45 < study.best_params["x"] <= 0.5
    assert study.best_trial.last_step == 10
    assert max(trial.last_step for trial in study.trials if trial.params["x"] > 0.5) <= 2


def test_constraints_func_is_honoured_without_its_private_name():
    class Renamed(samplers.RandomSampler):
        def after_trial(self, study, trial, state, values):
            judge(study, trial, state, values)

    judge = by_function().sampler.after_trial
    assert run(climbing, new_study(sampler=Renamed(seed=0))).best_params["x"] <= 0.5


def test_a_violation_that_training_removes_does_not_stop_a_trial():
    def objective(trial):
        for step, score in enumerate(rising(trial)):
            trial.set_user_attr("excess", 5 - step)
            yield score

    assert run(objective, by_function()).best_trial.last_step == 10


@sets_constraints
@pytest.mark.parametrize("at", [3, 6])
@pytest.mark.parametrize("make", [RisingSampler, samplers.TPESampler])
def test_a_constraint_that_is_set_late_is_met_by_the_best_trial(make, at):
    study = run(partial(climbing, at=at), setting(make(seed=0)), budget=400)
    assert -0.1 < study.best_trial.constraints["size"] <= 0


@sets_constraints
def test_no_feasible_trial_warns():
    def objective(trial):
        trial.set_constraint("size", 1)
        yield from rising(trial)

    with pytest.warns(UserWarning, match="No trial has met its constraints"):
        assert lengths(run(objective, budget=5)) == [1] * 5


@sets_constraints
def test_a_constraint_of_one_branch_asks_nothing_of_the_other():
    def objective(trial, constrained):
        if trial.suggest_categorical("large", [False, True]) and constrained:
            trial.set_constraint("size", -1)
        yield from rising(trial)

    without, with_one = (run(partial(objective, constrained=each)) for each in (False, True))
    assert lengths(with_one) == lengths(without)
    assert with_one.best_value == without.best_value


@sets_constraints
def test_a_later_call_knows_which_constraints_are_set_late():
    study = run(partial(climbing, at=3), setting(samplers.RandomSampler(seed=0)), budget=200)
    run(partial(climbing, at=3), study, budget=3)
    assert study.trials[-1].state.name == "PRUNED"


def test_a_wrapped_sampler_that_never_gets_to_learn_warns():
    sampler = samplers.PartialFixedSampler({"y": 0}, samplers.NSGAIISampler(seed=0))
    with pytest.warns(UserWarning, match="first 50 trials at random"):
        run(study=new_study(sampler=sampler), budget=20)


@pytest.mark.parametrize("at", [1, 2, 4])
@pytest.mark.parametrize(
    "make",
    [
        RisingSampler,
        samplers.TPESampler,
        samplers.CmaEsSampler,
        samplers.QMCSampler,
        partial(samplers.NSGAIISampler, population_size=4),
        partial(samplers.NSGAIIISampler, population_size=4),
    ],
)
def test_a_sampler_survives_trials_that_fail_after_a_score(make, at):
    def objective(trial):
        for step, score in enumerate(bowl(trial)):
            if step == at and trial.number % 3:
                raise MemoryError
            yield score

    study = run(objective, new_study(sampler=make(seed=0)), catch=MemoryError, max_live=6)
    assert states(study)["FAIL"]
    assert {len(trial.params) for trial in study.trials} == {2}
    assert_settled(study)
    study.optimize(lambda trial: max(bowl(trial)), n_trials=10)


def test_a_sampler_that_does_not_learn_has_its_trials_start_first():
    def first_steps(sampler):
        run(watched := Watched(), new_study(sampler=sampler), budget=200)
        return len(set(watched.order[:60]))

    assert first_steps(samplers.RandomSampler(0)) == 60 > first_steps(samplers.TPESampler(seed=0))
