"""Objectives that report and return, as they were written for `study.optimize`."""

import contextlib
import copy
import itertools
import math
import os
import pickle
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import optuna
import pytest
from optuna.trial import TrialState

from rising_select import RisingSampler, optimize
from rising_select.callbacks import StopAtScore
from tests.integration.runs import acting_at, lengths, recorded, rising, run, states, throw
from tests.integration.studies import new_study


class Plain:
    """Reports a generator's scores, and notes what happens."""

    def __init__(self, scores=rising, steps=itertools.count, on_prune="raise", value=max):
        self.scores, self.steps, self.on_prune, self.value = scores, steps, on_prune, value
        self.order, self.open, self.returned, self.most_open = [], set(), {}, 0

    def __call__(self, trial):
        self.open.add(trial.number)
        self.most_open, seen = max(self.most_open, len(self.open)), []
        try:
            for step, score in zip(self.steps(), self.scores(trial), strict=False):
                self.order.append(trial.number)
                seen.append(score)
                trial.report(score, step)
                if self.on_prune != "ignore" and trial.should_prune():
                    if self.on_prune == "break":
                        break
                    raise optuna.TrialPruned
            self.returned[trial.number] = self.value(seen)
            return self.returned[trial.number]
        finally:
            self.open.remove(trial.number)
            trial.set_user_attr("cleaned", True)


def assert_returned(study, plain):
    """The complete trials are those that returned, with that value, and none is left open."""
    complete = study.get_trials(states=[TrialState.COMPLETE])
    assert {trial.number: trial.value for trial in complete} == plain.returned != {}
    assert not plain.open
    assert all(trial.user_attrs["cleaned"] for trial in study.trials)
    assert not states(study)["RUNNING"]


@pytest.mark.parametrize("on_prune", ["raise", "break", "ignore"])
@pytest.mark.parametrize("max_steps", [10, None])
@pytest.mark.parametrize("budget", [15, 40, 300])
def test_trials_wait_at_their_reports_and_the_budget_holds(budget, max_steps, on_prune):
    study = run(plain := Plain(on_prune=on_prune), budget=budget, max_steps=max_steps)
    assert_returned(study, plain)
    assert len(plain.order) == sum(lengths(study)) == budget
    assert len(study.best_trial.intermediate_values) == 10
    assert plain.most_open <= 20
    if budget == 300:
        assert max(Counter(n for n, _ in itertools.groupby(plain.order)).values()) > 2
        assert study.best_params["x"] == pytest.approx(0.3, abs=0.02)


def test_the_value_may_be_another_metric_than_the_reports():
    plain = Plain(value=lambda seen: seen[-1] - 100)
    study = run(plain, new_study(sampler=RisingSampler(0)), budget=300, max_steps=None)
    assert_returned(study, plain)
    assert study.best_params["x"] == pytest.approx(0.3, abs=0.02)


def test_a_sampler_sees_waiting_trials_on_the_scale_of_the_returned_values():
    seen = []

    class Spy(optuna.samplers.RandomSampler):
        def before_trial(self, study, trial):
            seen[:] = [each.value for each in study.get_trials(states=[TrialState.COMPLETE])]

    run(Plain(value=lambda seen: max(seen) - 100), new_study(sampler=Spy(0)), budget=400)
    assert len(seen) > 50
    assert max(seen) < -98


@pytest.mark.parametrize("steps", [partial(itertools.count, 1), partial(itertools.count, 7, 100)])
def test_how_steps_are_numbered_changes_no_decision(steps):
    study = run(Plain(recorded, steps))
    assert lengths(study) == lengths(run(Plain(recorded)))
    best = study.best_trial
    assert list(best.intermediate_values) == list(itertools.islice(steps(), 10))
    assert best.intermediate_values[best.user_attrs["best_step"]] == best.value


def test_a_step_that_is_reported_again_is_no_step():
    def folds(trial):
        for step, score in [*enumerate(rising(trial))] * 2:
            trial.report(score, step)
        return score

    with pytest.warns(UserWarning, match="already reported"):
        assert sum(lengths(run(folds, max_steps=None))) == 100


@pytest.mark.parametrize("end", [{"n_trials": 25}, {"budget": 25}])
def test_an_objective_that_never_reports_is_one_step(end):
    def objective(trial):
        return -abs(trial.suggest_float("x", 0, 1) - 0.3)

    optimize(study := new_study(sampler=optuna.samplers.TPESampler(seed=0)), objective, **end)
    (same := new_study(sampler=optuna.samplers.TPESampler(seed=0))).optimize(objective, 25)
    assert [(t.params, t.value, t.user_attrs) for t in study.trials] == [
        (t.params, t.value, t.user_attrs) for t in same.trials
    ]


@pytest.mark.parametrize("bad", [None, math.nan, (1, 2), "high"])
def test_what_is_no_value_fails_only_its_trial(bad, caplog):
    study = run(lambda trial: bad if trial.number == 1 else -math.inf if trial.number else 2)
    assert states(study) == {"COMPLETE": 99, "FAIL": 1}
    assert f"trial 1 returned {bad!r}" in caplog.text


@pytest.mark.parametrize("length", [10, 400])
def test_n_trials_alone_shares_steps_by_the_length_that_it_finds(length):
    plain = Plain(partial(rising, length=length))
    optimize(study := new_study(), plain, n_trials=40)
    assert_returned(study, plain)
    nearest = min(study.trials, key=lambda trial: abs(trial.params["x"] - 0.3))
    assert (len(study.trials), study.best_trial) == (40, nearest)
    assert 40 * length**0.5 < len(plain.order) < 40 * length / 2


@pytest.mark.parametrize("max_steps", [30, None])
@pytest.mark.parametrize("timeout", [60, 200, 700])
def test_the_leader_returns_before_the_timeout(timeout, max_steps, clock):
    def slow(trial):
        clock.now += 2
        for score in rising(trial, 30):
            clock.now += 1
            yield score

    optimize(study := new_study(), plain := Plain(slow), timeout=timeout, max_steps=max_steps)
    assert_returned(study, plain)
    assert 0.9 * timeout < clock.now <= timeout
    reports = [score for trial in study.trials for score in trial.intermediate_values.values()]
    assert study.best_value == max(reports) or timeout < 3 * 30


def test_a_budget_below_one_training_still_gives_a_best_trial():
    with pytest.warns(UserWarning, match="before any objective returned"):
        study = run(Plain(), budget=8, max_steps=None)
    assert states(study)["COMPLETE"] == 1
    assert study.best_value == max(max(t.intermediate_values.values()) for t in study.trials)


def test_max_steps_stops_a_longer_objective_with_its_best_score():
    study = run(plain := Plain(), max_steps=4)
    assert max(lengths(study)) == 4
    assert len(plain.order) <= 101  # Whether it would end there shows only by trying, once.
    assert study.best_value == max(max(t.intermediate_values.values()) for t in study.trials)


@pytest.mark.parametrize("on_prune", ["raise", "ignore"])
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("kind", [KeyError, KeyboardInterrupt, SystemExit])
def test_an_error_unwinds_every_trial(kind, n_jobs, on_prune):
    plain, study = Plain(acting_at(60, partial(throw, kind())), on_prune=on_prune), new_study()
    with pytest.raises(kind):
        run(plain, study, n_jobs=n_jobs)
    assert plain.most_open > 5
    assert not plain.open
    assert not states(study)["RUNNING"]
    assert len(plain.order) < 66


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_unwinds_every_trial(n_jobs):
    before, study = signal.signal(signal.SIGINT, signal.default_int_handler), new_study()
    plain = Plain(acting_at(60, lambda trial: os.kill(os.getpid(), signal.SIGINT)))
    with pytest.raises(KeyboardInterrupt):
        run(plain, study, n_jobs=n_jobs, budget=10**6)
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert not plain.open
    assert not states(study)["RUNNING"]


def test_an_objective_that_catches_every_exception_is_still_stopped():
    steps = []

    def stubborn(trial):
        for step, score in enumerate(rising(trial)):
            steps.append(step)
            with contextlib.suppress(Exception):
                trial.report(score, step)
        return score

    assert sum(lengths(run(stubborn))) == len(steps) == 100


@pytest.mark.parametrize("on_prune", ["raise", "ignore"])
def test_an_error_in_finally_fails_its_trial(on_prune):
    def objective(trial, plain=Plain(on_prune=on_prune)):  # noqa: B008
        try:
            return plain(trial)
        finally:
            trial.report(0.0, 99) if trial.number not in plain.returned else None
            if trial.number == 2:
                raise OSError("disk full")

    assert states(run(objective, catch=OSError))["FAIL"] == 1


def test_optunas_callbacks_see_each_trial_end_beside_ours(capsys):
    seen, study, plain = [], new_study(), Plain()
    callbacks = [
        lambda *given: seen.append(given),
        optuna.study.MaxTrialsCallback(3),
        StopAtScore(2),
    ]
    options = {"gc_after_trial": False, "show_progress_bar": True, "catch": (ValueError,)}
    optimize(study, plain, n_trials=10**4, timeout=600, callbacks=callbacks, **options)
    assert_returned(study, plain)
    assert states(study)["COMPLETE"] == 3
    assert sorted((trial for _, trial in seen), key=lambda trial: trial.number) == study.trials
    assert all(given is study for given, _ in seen)
    assert "trial" in capsys.readouterr().out


def test_workers_are_threads_as_in_optuna():
    threads = set()

    def scores(trial):
        threads.add(threading.get_ident())
        return rising(trial)

    study = run(plain := Plain(scores), n_jobs=2, budget=150, max_steps=None)
    assert_returned(study, plain)
    assert len(plain.order) == sum(lengths(study)) == 150
    assert len(threads - {threading.get_ident()}) == 2


def test_on_processes():
    def objective(trial):
        trial.set_user_attr("process", os.getpid())
        return Plain()(trial) + 5

    with joblib.parallel_config("loky"):
        study = run(objective, n_jobs=2)
    assert study.best_value == max(study.best_trial.intermediate_values.values()) + 5
    assert all(trial.user_attrs["cleaned"] for trial in study.trials)
    assert len({trial.user_attrs["process"] for trial in study.trials} - {os.getpid()}) == 2


def test_copies_of_a_trial_and_other_threads_can_report():
    def objective(trial):
        copy.deepcopy(trial).report(1.0, 0)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(trial.report, 2.0, 1).result()
        pickle.loads(pickle.dumps(trial)).report(3.0, 2)  # to a copy of the study
        return 4.0

    study = run(objective, budget=None, n_trials=1)
    assert (study.best_value, study.best_trial.intermediate_values) == (4, {0: 1, 1: 2})


@pytest.mark.skipif(not hasattr(optuna.Trial, "set_constraint"), reason="needs Optuna 5")
def test_a_constraint_that_is_set_after_the_loop_is_met():
    def objective(trial):
        value = Plain()(trial)
        trial.set_constraint("size", 0.5 - trial.params["x"])
        return value

    study = run(objective, new_study(sampler=RisingSampler(0)), budget=600, max_steps=None)
    assert 0.5 <= study.best_params["x"] < 0.6


@pytest.mark.parametrize("end", [{"budget": 3000}, {"timeout": 3000}, {"n_trials": 20}])
def test_a_long_training_goes_in_strides(end, clock):
    def rounds(trial):
        for score in rising(trial, 500):
            clock.now += 1
            yield score

    optimize(study := new_study(sampler=RisingSampler(0)), plain := Plain(rounds), **end)
    assert_returned(study, plain)
    assert len(study.trials) >= 20
    assert sum(length % 10 > 0 for length in lengths(study)) <= 2  # at the end of the budget


def better_is_longer(trial):
    x = trial.suggest_float("x", 0, 1)
    return (x - 1 / step for step in range(1, 4 + int(60 * x**2)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("first", ["short", "silent"])
def test_a_leader_that_is_longer_than_any_so_far_returns(first, seed):
    plain, study = Plain(better_is_longer), new_study(sampler=RisingSampler(seed))
    study.enqueue_trial({"x": 0.0})
    silent = lambda trial: plain(trial) if trial.number else -9.0  # noqa: E731
    optimize(study, silent if first == "silent" else plain, budget=600)
    assert study.best_params["x"] > 0.9


@pytest.mark.parametrize("max_steps", [12, 63])
def test_reports_never_compete_with_values_of_another_metric(max_steps):
    plain, study = Plain(better_is_longer, value=lambda seen: seen[-1] - 100), new_study()
    study.enqueue_trial({"x": 0.0})
    study.enqueue_trial({"x": 1.0})
    optimize(study, plain, n_trials=1)
    optimize(study, plain, n_trials=30, max_steps=max_steps)
    assert_returned(study, plain)
    assert (study.best_params["x"] == 1) == (max_steps == 63)


def test_a_stand_in_of_an_earlier_call_is_pointed_out():
    plain = Plain(value=lambda seen: seen[-1] - 100)
    with pytest.warns(UserWarning, match="before any objective returned"):
        study = run(plain, budget=3)
    with pytest.warns(UserWarning, match="stopped before it returned.*another metric"):
        run(plain, study)


def test_a_later_call_knows_the_length():
    study = run(Plain(), max_steps=None)
    run(plain := Plain(), study, max_steps=None)
    assert len(set(plain.order[:10])) > 3


@pytest.mark.parametrize("seed", range(4))
def test_one_live_trial_at_a_time_starts_them_all(seed):
    study = new_study(sampler=optuna.samplers.RandomSampler(seed))
    optimize(study, plain := Plain(partial(rising, length=30)), n_trials=10, max_live=1)
    assert_returned(study, plain)
    assert len(study.trials) == 10


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_stop_lets_the_leader_return(n_jobs):
    def scores(trial):
        for score in rising(trial, 30):
            if trial.number == 5:
                trial.study.stop()
            yield score + (trial.number == 5)

    optimize(study := new_study(), plain := Plain(scores), n_trials=99, n_jobs=n_jobs, timeout=99)
    assert study.best_trial.number == 5 or (n_jobs > 1 and study.trials[5].last_step == 0)
    assert_returned(study, plain)
    assert len(study.trials) < 12


def test_a_callback_may_read_the_best_value():
    seen = []
    study = run(Plain(), max_live=3, callbacks=lambda study, trial: seen.append(study.best_value))
    assert len(seen) == len(study.trials)


def test_only_the_best_runs_the_code_after_its_loop_once_the_budget_is_spent():
    study = run(plain := Plain(on_prune="break"), max_live=1000)
    assert (
        sum(0 < lengths(study)[number] < 10 for number in plain.returned) <= 1 < len(study.trials)
    )


def test_a_first_report_of_infinity_is_no_score():
    def objective(trial):
        trial.report(-math.inf, 0)
        return Plain(steps=partial(itertools.count, 1))(trial)

    assert states(run(objective)).keys() == {"COMPLETE", "PRUNED"}


@pytest.mark.parametrize("end", [{"n_trials": 0}, {"timeout": 0}])
def test_nothing_left_to_do(end):
    optimize(study := new_study(), Plain(), **end)
    assert not study.trials


def test_threads_copy_nothing():
    class Picky(Exception):
        def __init__(self, first, second):
            super().__init__(first)

    def objective(trial):
        trial.set_user_attr("run", lambda lock=lock: lock)
        if trial.number == 1:
            raise Picky(1, 2)
        return 1.0

    lock = threading.Lock()
    optimize(study := new_study(), objective, n_trials=4, n_jobs=2, catch=Picky)
    assert states(study) == {"COMPLETE": 3, "FAIL": 1}
    assert study.trials[0].user_attrs["run"]() is lock


def test_threads_do_not_wait_for_each_others_trials():
    others_ended = threading.Event()

    def objective(trial):
        if trial.number == 7:
            others_ended.set()
        return float(trial.number != 1 or others_ended.wait(30))

    optimize(study := new_study(), objective, n_trials=8, n_jobs=2)
    assert study.trials[1].value == 1


@pytest.mark.parametrize("backend", ["threading", "loky"])
@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_a_worker_records_artifacts(backend, tmp_path):
    (path := tmp_path / "weights").touch()
    store = optuna.artifacts.FileSystemArtifactStore(tmp_path)

    def objective(trial):
        optuna.artifacts.upload_artifact(artifact_store=store, file_path=path, study_or_trial=trial)
        return 1.0

    with joblib.parallel_config(backend):
        optimize(study := new_study(), objective, n_trials=2, n_jobs=2)
    assert all(any("artifacts" in key for key in trial.system_attrs) for trial in study.trials)


def test_after_a_stop_the_next_best_returns_if_the_leader_fails():
    def scores(trial):
        for step, score in enumerate(rising(trial, 30)):
            if trial.number == 4 and step in (1, 9):
                trial.study.stop() if step == 1 else throw(KeyError(), trial)
            yield score + {3: 1, 4: 2}.get(trial.number, 0)

    optimize(study := new_study(), Plain(scores), n_trials=99, max_steps=30, catch=KeyError)
    assert (study.trials[4].state, study.best_trial.number) == (TrialState.FAIL, 3)


def test_ctrl_c_reaches_a_leader_that_trains_on_after_a_stop():
    def scores(trial):
        for step, score in enumerate(rising(trial, 5000)):
            if step in (3, 20):
                trial.study.stop() if step == 3 else os.kill(os.getpid(), signal.SIGINT)
            yield score

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        optimize(new_study(), plain := Plain(scores), n_trials=1, n_jobs=2)
    signal.signal(signal.SIGINT, before)
    assert len(plain.order) < 100


def test_a_thread_stores_an_attribute_as_it_was():
    def objective(trial):
        trial.set_user_attr("seen", seen := {"steps": [1]})
        seen["steps"].clear()
        return 1.0

    optimize(study := new_study(), objective, n_trials=1, n_jobs=2)
    assert study.best_trial.user_attrs == {"seen": {"steps": [1]}}
