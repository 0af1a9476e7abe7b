import math
import pickle
from functools import partial

import numpy as np
import optuna
import pytest
from optuna import pruners

from rising_select import RisingPruner, RisingSampler
from tests.integration.runs import rising, run
from tests.integration.studies import new_study, storage_at


def study_of(objective, n_trials=60, seed=0, direction="minimize", n_jobs=1, **options):
    study = new_study(direction=direction, sampler=RisingSampler(seed), **options)
    study.optimize(objective, n_trials=n_trials, n_jobs=n_jobs, catch=ZeroDivisionError)
    return study


def params(study):
    return [trial.params for trial in study.trials]


def last(study, name, count=20):
    return np.array([each[name] for each in params(study)[-count:] if name in each])


def distance(trial):
    return abs(trial.suggest_float("x", 0, 1) - 0.2) + abs(trial.suggest_float("y", 0, 1) - 0.8)


def test_every_kind_of_parameter_stays_in_its_distribution_and_is_learnt():
    def objective(trial):
        rate = trial.suggest_float("rate", 1e-6, 1, log=True)
        width = trial.suggest_int("width", 1, 512, log=True)
        assert trial.suggest_int("stepped", -10, 20, step=3) % 3 == 2
        assert round(trial.suggest_float("tenths", 0.1, 0.7, step=0.1) * 10, 9) % 1 == 0
        assert type(trial.suggest_int("huge", 1, 10**15, log=True)) is type(width) is int
        assert trial.suggest_float("single", 3, 3) == 3
        kind = trial.suggest_categorical("kind", ["a", None, True, 2.5])
        return abs(math.log10(rate) + 5) + abs(math.log2(width) - 7) + 3 * (kind is not None)

    study = study_of(objective, 100)
    for trial in study.trials:  # which checks each value against its distribution
        optuna.trial.create_trial(value=0, params=trial.params, distributions=trial.distributions)
    assert np.median(np.log10(last(study, "rate"))) == pytest.approx(-5, abs=0.7)
    assert np.median(np.log2(last(study, "width"))) == pytest.approx(7, abs=1)
    assert list(last(study, "kind")).count(None) > 12


def test_a_conditional_space():
    def objective(trial):
        kind = trial.suggest_categorical("kind", ["tree", "net", "linear"])
        if kind == "net":
            return abs(trial.suggest_float("rate", 0, 1) - 0.8)
        return 0.3 + (trial.suggest_int("depth", 1, 9) / 9 if kind == "tree" else 0.2)

    study = study_of(objective)
    assert len(last(study, "rate")) > 12
    assert study.best_value < 0.02


def test_a_range_that_depends_on_another_parameter():
    def objective(trial):
        low = trial.suggest_int("low", 0, 50)
        high = trial.suggest_int("high", low, low + 50)
        assert low <= high <= low + 50
        return abs(low - 10) + abs(high - 45)

    assert study_of(objective, 80).best_value <= 3


def test_a_range_that_is_narrowed_later_keeps_what_was_learnt():
    study = study_of(lambda trial: abs(trial.suggest_float("x", 0, 100) - 20), 40)
    study.optimize(lambda trial: abs(trial.suggest_float("x", 15, 60) - 20), n_trials=8)
    assert last(study, "x", 8).min() >= 15
    assert np.median(last(study, "x", 8)) == pytest.approx(20, abs=4)


def test_a_finite_space_is_not_repeated_while_it_has_new_settings():
    def objective(trial):
        return trial.suggest_int("a", 0, 3) + len(trial.suggest_categorical("b", ["x", "yy", ""]))

    tried = [tuple(each.values()) for each in params(study_of(objective, 15))]
    assert len(set(tried[:12])) == 12


def test_enqueued_and_added_trials_teach_it():
    source, study = study_of(distance), new_study(direction="minimize", sampler=RisingSampler(1))
    study.add_trials(source.trials)
    for fixed in ({"x": 0.9}, {"x": 0.5, "y": 0.5}):
        study.enqueue_trial(fixed)
    study.optimize(distance, n_trials=9)
    assert list(last(study, "x", 9)[:2]) == [0.9, 0.5]
    assert np.median([trial.value for trial in study.trials[-7:]]) < 0.2


@pytest.mark.parametrize("returned", [lambda loss: loss, lambda loss: 100 + loss])
@pytest.mark.parametrize(
    "pruner", [pruners.MedianPruner(), pruners.HyperbandPruner(1, 9), RisingPruner(9)], ids=type
)
def test_under_a_pruner_it_learns_from_intermediate_values(pruner, returned):
    def objective(trial):
        for step in range(1, 10):
            trial.report(loss := distance(trial) + 1 / step, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return returned(loss)

    study = study_of(objective, pruner=pruner, study_name="fixed brackets")
    assert np.median(abs(last(study, "x") - 0.2) + abs(last(study, "y") - 0.8)) < 0.2


def test_it_avoids_settings_that_fail():
    study = study_of(lambda trial: -(x := trial.suggest_float("x", 0, 1)) / (x < 0.5))
    assert np.mean(last(study, "x") < 0.5) > 0.6


def test_the_seed_decides_and_direction_and_scale_do_not():
    first = params(study_of(distance, 30))
    assert params(study_of(lambda t: 5 - 64 * distance(t), 30, direction="maximize")) == first
    assert params(study_of(distance, 30, seed=1))[1:] != first[1:]


def test_one_sampler_serves_a_second_study_as_a_new_one_would():
    sampler, runs = RisingSampler(0), []
    for _ in range(2):
        runs.append(new_study(sampler=sampler, study_name="same"))
        runs[-1].optimize(distance, n_trials=15)
    assert params(runs[0]) == params(runs[1])


def test_a_stored_study_goes_on_learning(tmp_path):
    storage = storage_at("sqlite", tmp_path / "study.db")
    sampler = pickle.loads(pickle.dumps(study_of(distance, 30, storage=storage).sampler))
    study = optuna.load_study(study_name=None, storage=storage, sampler=sampler)
    study.optimize(distance, n_trials=7)
    assert np.median([trial.value for trial in study.trials[-7:]]) < 0.25
    assert len(set(last(study, "x", 37))) > 30


def test_open_trials_and_threads_get_different_settings():
    study = study_of(distance, 40, n_jobs=4)
    opened = [study.ask() for _ in range(8)]
    for trial in reversed(opened):
        distance(trial)
    assert len({tuple(each.values()) for each in params(study)}) == 48


def test_under_a_time_budget_it_prefers_cheap_settings(clock):
    def objective(trial):
        cost = trial.suggest_float("cost", 0.1, 100, log=True)
        for score in rising(trial):
            clock.now += cost
            yield score

    study = run(objective, new_study(sampler=RisingSampler(0)), budget=None, time_budget=600)
    assert np.median(last(study, "cost")) < 1.5  # 3.2 for random draws


def test_bad_use_is_refused():
    with pytest.raises(ValueError, match="seed"):
        RisingSampler(seed=-1)


def test_a_branch_without_parameters_is_tried_once():
    def objective(trial):
        if trial.suggest_categorical("model", ["fixed", "tuned"]) == "fixed":
            return 0.01
        return distance(trial)

    assert params(study_of(objective, 40)).count({"model": "fixed"}) == 1


def test_optimize_starts_each_setting_of_a_finite_conditional_space_once():
    def objective(trial):
        level = trial.suggest_int("depth", 1, 3)
        if level > 1:
            level += trial.suggest_float("rate", 0, 0.2, step=0.1)
        yield from (level - 1 / step for step in range(1, 11))

    study = run(objective, new_study(sampler=RisingSampler(0)), budget=300)
    assert len({str(each) for each in params(study)}) == len(study.trials) == 7
    assert study.best_value == pytest.approx(3.1)


def test_a_late_parameter_reopens_a_space_that_seemed_used_up():
    def objective(trial):
        yield trial.suggest_int("depth", 0, 1)
        yield from (1 + score for score in rising(trial))

    study = run(objective, new_study(sampler=RisingSampler(0)), budget=300)
    assert study.best_params["x"] == pytest.approx(0.3, abs=0.1)


def whole_numbers(trial, high, step=1):
    yield -abs(trial.suggest_int("x", 0, high, step=step) - 12)


def test_a_later_call_may_change_a_range_that_was_used_up():
    study = run(partial(whole_numbers, high=3), new_study(sampler=RisingSampler(0)))
    assert len(study.trials) == 4
    assert len(run(partial(whole_numbers, high=3), study).trials) == 5  # one shows the range
    run(partial(whole_numbers, high=20), study)
    assert {trial.params["x"] for trial in study.trials} == set(range(21))


@pytest.mark.filterwarnings("ignore:Fixed parameter")
@pytest.mark.parametrize("queued", [-2, 3, 40])
def test_an_enqueued_value_that_is_no_setting_hides_none(queued):
    study = new_study(sampler=RisingSampler(0))
    study.enqueue_trial({"x": queued})
    run(partial(whole_numbers, high=6, step=2), study)
    assert sorted(trial.params["x"] for trial in study.trials) == sorted([0, 2, 4, 6, queued])
