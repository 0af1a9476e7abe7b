import contextlib
import itertools
import math
import pickle
import signal
import time
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState

from rising_select import optimize
from rising_select.callbacks import Callback, StopAtScore
from rising_select.schedulers._registry import SCHEDULERS
from tests.integration.runs import (
    CURVES,
    Watched,
    assert_settled,
    failing_at,
    lengths,
    recorded,
    rising,
    run,
    states,
    throw,
)
from tests.integration.studies import new_study, storage_at


@pytest.mark.parametrize(
    ("budget", "max_steps"),
    [(1, None), (2, 10), (7, 1), (7, 1000), (150, None), (150, 4), (150, 1000)],
)
def test_the_budget_is_spent_and_every_score_is_reported(budget, max_steps):
    study = run(recorded, budget=budget, max_steps=max_steps)
    assert_settled(study)
    assert sum(lengths(study)) == budget
    assert max(lengths(study)) <= (max_steps or 10)
    for trial in study.trials:
        assert trial.intermediate_values.items() <= CURVES[trial.number].items()
        if len(trial.intermediate_values) == max_steps:
            assert trial.state == TrialState.COMPLETE


def test_trials_are_paused_and_resumed_while_new_ones_start():
    watched = Watched()
    study = run(watched, budget=300)
    turns = Counter(number for number, _ in itertools.groupby(watched.order))
    assert max(turns.values()) > 2
    assert watched.order.index(len(study.trials) - 1) > 150
    assert states(study)["PRUNED"] > 50
    assert study.best_params["x"] == pytest.approx(0.3, abs=0.02)
    assert study.best_trial.user_attrs["best_step"] == 10


@pytest.mark.parametrize("max_steps", [10, None])
@pytest.mark.parametrize("n_trials", [1, 5, 60])
def test_n_trials_is_an_end_and_the_winner_is_trained_to_its_end(n_trials, max_steps):
    study = run(budget=None, n_trials=n_trials, max_steps=max_steps)
    assert_settled(study)
    assert len(study.trials) == n_trials
    assert study.best_trial.last_step == 10


def test_n_trials_alone_saves_most_of_the_training():
    study = run(partial(rising, length=100), budget=None, n_trials=40, max_steps=100)
    assert study.best_trial.last_step == 100
    assert sum(lengths(study)) < 40 * 100 / 5


def test_n_trials_alone_ends_a_generator_that_never_does_once_it_levels_off():
    study = run(partial(rising, length=None), budget=None, n_trials=3, max_steps=None)
    assert 500 < study.best_trial.last_step < 2000


def test_n_trials_caps_a_budget_and_the_first_to_run_out_ends_the_call():
    assert lengths(run(budget=1000, n_trials=4)) == [10] * 4
    assert sum(lengths(run(budget=20, n_trials=1000))) == 20


def test_curves_that_never_cross_leave_the_steps_to_new_trials():
    study = run(partial(rising, length=50), budget=300, max_steps=50, n_trials=300)
    assert len(study.trials) > 60
    assert study.best_trial.last_step >= 45


def test_the_value_is_the_best_score_and_not_the_last():
    study = run(lambda trial: iter([0.6, 0.8, 0.9, 0.7, 0.5]), budget=30, max_steps=5)
    assert (study.best_value, study.best_trial.user_attrs) == (0.9, {"best_step": 3})


def test_direction_and_scale_change_no_decision():
    study = run(partial(recorded, sign=-1024), new_study(direction="minimize"))
    assert_settled(study)
    assert lengths(study) == lengths(run(recorded))


def test_the_pruner_of_the_study_is_ignored():
    prune_all = optuna.pruners.ThresholdPruner(lower=5)
    assert lengths(run(study=new_study(prune_all))) == lengths(run())


def test_a_generator_that_never_ends():
    study = run(partial(rising, length=None), budget=300, max_steps=None)
    assert_settled(study)
    assert sum(lengths(study)) == 300
    assert study.best_trial.last_step > 20


def test_a_generator_that_ends_early_is_complete():
    study = run(partial(rising, length=3), max_steps=None)
    full = [trial.state for trial in study.trials if trial.last_step == 3]
    assert full.count(TrialState.COMPLETE) >= len(full) - 1 > 5


def test_the_winner_of_long_trainings_gets_most_of_its_training():
    study = run(partial(rising, length=200), budget=1000, max_steps=200)
    assert 100 < study.best_trial.last_step == max(lengths(study))


@pytest.mark.parametrize("max_live", [1, 2, 3, 20])
def test_max_live_bounds_the_open_generators_and_all_are_closed(max_live):
    watched = Watched()
    study = run(watched, budget=200, max_live=max_live)
    assert_settled(study)
    assert watched.most_open <= max_live
    assert all(trial.user_attrs["cleaned"] for trial in study.trials)
    assert len(study.trials) > 30
    assert study.best_trial.last_step == 10


@pytest.mark.parametrize("scheduler", [*SCHEDULERS, SCHEDULERS["auto"]], ids=str)
def test_every_scheduler(scheduler):
    study = run(scheduler=scheduler)
    assert_settled(study)
    assert sum(lengths(study)) == 100


@pytest.mark.parametrize("budget", [None, 10**6])
def test_a_time_budget_is_used_and_not_overrun(budget, clock):
    def slow(trial):
        clock.now += 3  # building the model
        for score in rising(trial):
            clock.now += 1
            yield score

    study = run(slow, budget=budget, time_budget=300)
    assert_settled(study)
    assert 296 <= clock.now <= 300
    assert len(study.trials) > 30
    assert study.best_trial.last_step == 10


def test_a_time_budget_below_one_step_still_gives_a_result():
    def slow(trial):
        time.sleep(0.01)
        yield from rising(trial)

    assert lengths(run(slow, budget=None, time_budget=1e-9)) == [1]


def test_a_second_call_adds_trials_in_sqlite(tmp_path):
    storage = storage_at("sqlite", tmp_path / "study.db")
    first = run(study=new_study(storage=storage, study_name="kept"), budget=15).trials
    study = optuna.load_study(study_name="kept", storage=storage)
    run(lambda trial: (score - 1 for score in rising(trial)), study, budget=8)
    assert study.trials[: len(first)] == first
    assert study.best_trial.number < len(first)
    run(lambda trial: (score + 1 for score in rising(trial)), study, budget=8)
    assert_settled(study)
    assert study.best_value > 1
    assert sum(lengths(study)) == 31


def test_dataframe_and_plots():
    pytest.importorskip("pandas")
    pyplot = pytest.importorskip("matplotlib.pyplot")
    from optuna.visualization import matplotlib as plots

    study = run()
    frame = study.trials_dataframe()
    assert frame["user_attrs_best_step"].notna().tolist() == (frame["state"] == "COMPLETE").tolist()
    with warnings.catch_warnings(action="ignore"):
        assert len(plots.plot_intermediate_values(study).lines) == len(study.trials)
        assert plots.plot_optimization_history(study).has_data()
    pyplot.close("all")


def test_enqueued_trials_go_first():
    study = new_study()
    study.enqueue_trial({"x": 0.3})
    assert run(study=study).best_trial.number == 0


def test_a_sampler_that_stops_the_study_ends_only_the_starts():
    class Brief(optuna.samplers.RandomSampler):
        def after_trial(self, study, trial, state, values):
            study.stop()

    study = run(study=new_study(sampler=Brief(seed=0)), budget=1000, max_live=8)
    assert len(study.trials) < 10
    assert study.best_trial.last_step == 10


def test_study_stop_ends_the_run_and_the_study_is_left_as_it_was():
    saved = []

    def save_and_stop(trial):
        saved.append(pickle.dumps(trial.study))
        trial.study.stop()

    study = run(failing_at(30, save_and_stop))
    assert sum(lengths(study)) == 30
    assert_settled(study)
    for after in (study, pickle.loads(saved[0])):
        with pytest.raises(RuntimeError, match="inside an objective"):
            after.stop()


@pytest.mark.parametrize(
    ("call", "catch"), [(1, ValueError), (30, (KeyError, ValueError)), (99, [Exception])]
)
def test_a_caught_error_fails_its_own_trial(call, catch, caplog):
    study = run(failing_at(call, partial(throw, ValueError("bad luck"))), catch=catch)
    assert states(study)["FAIL"] == 1
    assert sum(lengths(study)) == 99
    assert "ValueError: bad luck" in caplog.text
    assert_settled(study)


@pytest.mark.parametrize(
    ("error", "n_failed"), [(KeyError(), 1), (KeyboardInterrupt(), 0), (SystemExit(), 0)]
)
def test_other_errors_close_every_trial_and_are_raised(error, n_failed):
    study, watched = new_study(), failing_at(90, partial(throw, error))
    with pytest.raises(type(error)):
        run(watched, study, catch=ValueError)
    assert states(study)["FAIL"] == n_failed
    assert not watched.open
    assert_settled(study)


def test_when_the_leader_fails_the_runner_up_wins():
    def objective(trial):
        yield from [0.5 - trial.number / 100] * 2
        if trial.number == 0:
            raise ValueError

    study = run(objective, catch=ValueError)
    assert study.trials[0].state == TrialState.FAIL
    assert study.best_trial.number == 1


@pytest.fixture
def python_handles_ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.mark.usefixtures("python_handles_ctrl_c")
def test_ctrl_c_that_the_objective_swallows():
    def swallow(trial):
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)

    study = new_study()
    with pytest.raises(KeyboardInterrupt):
        run(failing_at(30, swallow), study)
    assert sum(lengths(study)) == 30
    assert_settled(study)


@pytest.mark.usefixtures("python_handles_ctrl_c")
@pytest.mark.parametrize("hook", ["before_trial", "after_trial"])
def test_ctrl_c_while_optuna_opens_or_closes_a_trial(hook):
    def press(study, trial, *_):
        if trial.number == 10:
            signal.raise_signal(signal.SIGINT)

    study, watched = new_study(), Watched()
    setattr(study.sampler, hook, press)
    with pytest.raises(KeyboardInterrupt):
        run(watched, study)
    assert not watched.open
    assert_settled(study)


def test_outside_the_main_thread():
    with ThreadPoolExecutor(1) as pool:
        assert_settled(pool.submit(run).result())


@pytest.mark.parametrize("call", [1, 30])
def test_an_objective_may_prune_itself(call):
    study = run(failing_at(call, partial(throw, optuna.TrialPruned())))
    assert not states(study)["FAIL"]
    assert_settled(study)


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_score_that_is_not_finite_ends_its_trial(bad):
    curves = {0: [bad, 9.0], 1: [2.0, bad, 9.0]}
    study = run(lambda trial: iter(curves.get(trial.number) or rising(trial)))
    assert study.trials[0].state == TrialState.FAIL
    assert (study.best_trial.number, study.best_value) == (1, 2.0)
    assert lengths(study)[:2] == [1, 2]


@pytest.mark.parametrize(
    "objective",
    [lambda trial: iter([]), lambda trial: iter([math.nan]), partial(throw, ValueError())],
)
def test_a_run_without_any_score_ends_and_warns(objective):
    with pytest.warns(UserWarning, match="No trial had a finite score"):
        study = run(objective, budget=5, catch=ValueError)
    assert states(study) == {"FAIL": 5}


@pytest.mark.parametrize("value", [None, "0.5", (0.5, 0.2), np.ones(2)])
def test_a_score_that_is_not_a_number(value):
    study = new_study()
    with pytest.raises(TypeError, match=r"must yield one number.*trial 0"):
        run(lambda trial: iter([value]), study)
    assert states(study) == {"FAIL": 1}


@pytest.mark.parametrize("catch", [(), OSError])
def test_an_error_in_finally_fails_that_trial_and_the_rest_are_closed(catch):
    def objective(trial):
        try:
            yield from rising(trial)
        finally:
            if trial.number in (0, 2):
                raise OSError("disk full")

    study = new_study()
    with contextlib.nullcontext() if catch else pytest.raises(OSError, match="disk full"):
        run(objective, study, budget=8, catch=catch)
    assert states(study)["FAIL"] == 2
    assert_settled(study)


def test_callbacks_see_scores_in_the_direction_of_the_study():
    class Recorder(Callback):
        def __init__(self):
            self.units, self.retired = [], []

        def on_unit(self, event, progress):
            self.units.append((event.name, event.unit, event.score))

        def on_retire(self, event, progress):
            self.retired.append(event.candidate)

        def on_end(self, progress):
            self.end = progress

    seen, study = Recorder(), new_study(direction="minimize")
    run(partial(recorded, sign=-1), study, callbacks=[seen, StopAtScore(-0.7)])
    assert seen.end.best_score == seen.units[-1][2] == study.best_value <= -0.7
    assert seen.end.stop_reason == "callback"
    assert sorted(seen.retired) == list(range(len(study.trials)))
    assert set(seen.units) == {
        (f"trial {trial.number}", *report)
        for trial in study.trials
        for report in trial.intermediate_values.items()
    }


@pytest.mark.parametrize("hook", ["on_unit", "on_retire"])
def test_a_callback_that_raises_leaves_no_trial_running(hook):
    def fail(event, progress):
        if progress.n_units >= 20:
            raise ZeroDivisionError

    study = new_study()
    with pytest.raises(ZeroDivisionError):
        run(study=study, callbacks=SimpleNamespace(**{hook: fail}))
    assert_settled(study)


def test_only_verbose_prints(capsys):
    run()
    assert capsys.readouterr() == ("", "")
    study = run(verbose=1)
    assert f"trial {study.best_trial.number}" in capsys.readouterr().out


@pytest.mark.parametrize(
    "objective",
    [
        lambda trial: rising(trial),
        lambda trial, inner=rising: inner(trial),
        lambda trial: rising(trial, trial.suggest_int("length", 5, 9)),
        lambda trial: iter([trial.suggest_float("x", 0, 1)]),
        lambda trial: map(float, [trial.suggest_int("x", 0, 9)]),
        lambda trial: (x for x in [trial.suggest_float("x", 0, 1)]),
    ],
)
def test_a_function_that_returns_a_generator_is_accepted(objective):
    assert sum(lengths(run(objective, budget=8))) == 8


async def waits(trial):
    yield 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": None}, "needs an end"),
        ({"budget": 0}, "budget"),
        ({"time_budget": -1}, "time_budget"),
        ({"max_steps": 2.5}, "max_steps"),
        ({"max_live": 0}, "max_live"),
        ({"n_trials": -1}, "n_trials"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"scheduler": "fastest"}, "Unknown scheduler"),
        ({"scheduler": "successive-rejects", "budget": None, "time_budget": 1}, "budget"),
        ({"catch": "ValueError"}, "catch"),
        ({"callbacks": [len]}, r"must take \(study, trial\)"),
        ({"callbacks": [3]}, "callbacks"),
        ({"timeout": -1}, "timeout"),
        ({"timeout": 1, "time_budget": 1}, "two names"),
        ({"objective": 3}, "must be a function"),
        ({"objective": rising(None)}, "without calling it"),
        ({"objective": waits}, "async"),
    ],
)
def test_bad_options_are_refused_before_any_trial(options, message):
    study = new_study()
    with pytest.raises((TypeError, ValueError), match=message):
        run(study=study, **options)
    assert not study.trials


def test_reports_of_the_objective_are_not_taken_for_scores():
    def objective(trial):
        for epoch, score in enumerate(rising(trial)):
            trial.report(100.0, epoch)
            yield score

    with pytest.warns(UserWarning, match=r"trial.report\(\) is ignored"):
        study = run(objective)
    assert study.best_value == run().best_value


@pytest.mark.parametrize("seed", range(5))
def test_n_trials_alone_finishes_the_trial_that_is_ahead_at_equal_steps(seed):
    study = new_study(sampler=optuna.samplers.RandomSampler(seed))
    run(partial(rising, length=50), study, budget=None, n_trials=30, max_steps=50)
    nearest = min(study.trials, key=lambda trial: abs(trial.params["x"] - 0.3))
    assert (study.best_trial.number, study.best_trial.last_step) == (nearest.number, 50)


@pytest.mark.skipif(not hasattr(optuna.Trial, "set_constraint"), reason="It came with Optuna 5.")
def test_a_constraint_after_the_loop_is_reached_or_missed_aloud():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        yield from (1 / epoch + x for epoch in range(1, 51))
        trial.set_constraint("x above half", 0.5 - x)

    def study():
        return optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))

    optimize(reached := study(), objective, budget=400)
    assert reached.best_params["x"] >= 0.5
    with pytest.warns(UserWarning, match="No trial got as far as set_constraint"):
        optimize(study(), objective, budget=30)
