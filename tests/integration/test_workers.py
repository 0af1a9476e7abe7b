import contextlib
import copy
import itertools
import os
import pickle
import random
import signal
import threading
import time
import traceback
from functools import partial

import joblib
import optuna
import pytest
from optuna.samplers import BruteForceSampler, TPESampler

from rising_select import RisingSampler
from tests.integration.runs import (
    Watched,
    assert_settled,
    failing_at,
    lengths,
    rising,
    run,
    states,
)
from tests.integration.studies import new_study, storage_at


@pytest.fixture(params=["threading", "loky"])
def _either(request):
    with joblib.parallel_config(request.param):
        yield


@pytest.fixture
def _threads():
    with joblib.parallel_config("threading"):
        yield


def placed(trial):
    places = set()
    try:
        for score in rising(trial):
            places.add((os.getpid(), threading.get_ident()))
            yield score
    finally:
        trial.set_user_attr("places", sorted(places))


@pytest.mark.usefixtures("_either")
@pytest.mark.parametrize("end", [{"budget": 120}, {"budget": 120, "time_budget": 600}])
def test_trials_spread_over_the_workers_and_each_stays_on_its_own(end):
    study = run(placed, n_jobs=2, **end)
    assert_settled(study)
    assert sum(lengths(study)) == 120
    places = [trial.user_attrs["places"] for trial in study.trials]
    assert {len(each) for each in places} == {1}
    assert len({each[0] for each in places} - {(os.getpid(), threading.get_ident())}) == 2


@pytest.mark.usefixtures("_threads")
def test_steps_run_at_the_same_time():
    both = threading.Barrier(2, timeout=30)

    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        if trial.number in (1, 2):
            both.wait()
        yield x

    assert states(run(objective, n_jobs=2, budget=None, n_trials=5)) == {"COMPLETE": 5}


@pytest.mark.usefixtures("_threads")
@pytest.mark.parametrize("make", [RisingSampler, TPESampler])
def test_timings_change_nothing_under_a_budget_of_steps(make):
    def objective(trial):
        time.sleep(random.random() / 500)
        if trial.suggest_categorical("deep", [False, True]):
            trial.suggest_int("depth", 1, 9)
        for step, score in enumerate(rising(trial)):
            time.sleep(random.random() / 500)
            yield score + (trial.suggest_float("late", 0, 0.1) if step > 2 else 0)

    def outcome():
        study = run(objective, new_study(sampler=make(seed=0)), n_jobs=3, budget=150)
        return [(trial.params, trial.intermediate_values) for trial in study.trials]

    assert outcome() == outcome()


@pytest.mark.usefixtures("_threads")
@pytest.mark.parametrize("max_live", [1, 3])
def test_max_live_holds(max_live):
    study = run(watched := Watched(), n_jobs=4, max_live=max_live)
    assert sum(lengths(study)) == 100
    assert watched.most_open == max_live
    assert not watched.open


@pytest.mark.usefixtures("_threads")
@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize("late", [False, True])
def test_brute_force_covers_its_space_once(late):
    def objective(trial):
        a = trial.suggest_int("a", 0, 4)
        yield from [a] * late
        yield a + trial.suggest_int("b", 0, 2)

    study = run(objective, new_study(sampler=BruteForceSampler(0)), n_jobs=3, time_budget=600)
    tried = sorted(tuple(trial.params.values()) for trial in study.trials)
    assert tried == list(itertools.product(range(5), range(3)))


@pytest.mark.usefixtures("_either")
@pytest.mark.filterwarnings("ignore:Choices for a categorical")
def test_a_trial_and_its_study_work_on_a_worker(tmp_path):
    choices, study = [object(), object()], new_study()

    def objective(trial):
        assert isinstance(trial, optuna.Trial)
        assert trial.suggest_categorical("thing", choices) in choices
        assert trial.suggest_categorical(name="kind", choices=["a", "b"]) == trial.params["kind"]
        with pytest.raises(ValueError, match="low"):
            trial.suggest_float("bad", 1, 0)
        assert trial.study.direction.name == "MAXIMIZE"
        if trial.number == 6:
            (tmp_path / "saved").write_bytes(pickle.dumps(trial.study))
            study.stop()
        yield from rising(trial)

    study.enqueue_trial({"kind": "b"})
    run(objective, study, n_jobs=2, budget=1000)
    assert 7 <= len(study.trials) < 12
    assert study.trials[0].params["kind"] == "b"
    assert len(pickle.loads((tmp_path / "saved").read_bytes()).trials) >= 7
    assert_settled(study)


class Picky(ValueError):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


@pytest.mark.usefixtures("_either")
@pytest.mark.parametrize("catch", [(), ValueError])
def test_an_error_fails_its_trial_and_shows_its_traceback(catch):
    def objective(trial):
        if trial.number == 5:
            raise Picky("bad", "luck")
        yield from rising(trial)

    study, raising = new_study(), pytest.raises(ValueError, match="bad and luck")
    with contextlib.nullcontext() if catch else raising as raised:
        run(objective, study, n_jobs=2, catch=catch)
    assert catch or "in objective" in "".join(traceback.format_exception(raised.value))
    assert states(study)["FAIL"] == 1
    assert_settled(study)


def test_a_worker_that_dies_fails_one_trial_and_is_replaced(tmp_path, caplog):
    def objective(trial):
        if trial.number == 6:
            os._exit(1)
        yield from rising(trial)

    study = new_study(storage=storage_at("sqlite", tmp_path / "study.db"))
    run(objective, study, n_jobs=2, budget=60)
    assert study.trials[6].state.name == "FAIL"
    assert states(study)["FAIL"] == 1
    assert "worker process died" in caplog.text
    assert len(study.trials) > 8
    assert_settled(study)


@pytest.mark.usefixtures("_threads")
def test_ctrl_c_closes_every_generator():
    before, study = signal.signal(signal.SIGINT, signal.default_int_handler), new_study()
    watched = failing_at(30, lambda trial: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        run(watched, study, n_jobs=2, budget=10**6)
    signal.signal(signal.SIGINT, before)
    assert not watched.open
    assert sum(lengths(study)) == len(watched.order)
    assert_settled(study)


def test_an_objective_that_cannot_be_sent_is_refused_before_any_trial():
    def objective(trial, lock):
        yield from rising(trial)

    study = new_study()
    with pytest.raises(pickle.PicklingError, match=r"picklable.*threading"):
        run(partial(objective, lock=threading.Lock()), study, n_jobs=2)
    assert not study.trials


@pytest.mark.usefixtures("_threads")
def test_a_trial_reads_its_own_state_under_a_shared_lock():
    device = threading.Lock()

    def objective(trial):
        for score in rising(trial):
            time.sleep(random.random() / 200)
            assert device.acquire(timeout=20)
            trial.set_user_attr("seen", {**trial.user_attrs["seen"], **trial.params})
            device.release()
            yield score

    study = new_study()
    for _ in range(5):
        study.enqueue_trial({}, user_attrs={"seen": {"queued": True}})
    run(objective, study, n_jobs=2, n_trials=5, budget=30)
    seen = [trial.user_attrs["seen"] for trial in study.trials]
    assert seen == [{"queued": True, **trial.params} for trial in study.trials]


@pytest.mark.usefixtures("_either")
def test_a_copy_of_a_trial_is_that_trial():
    def objective(trial):
        yield from rising(copy.deepcopy({"callback": trial})["callback"])

    assert run(objective, n_jobs=2, budget=20).best_params.keys() == {"x"}


def test_a_worker_that_dies_within_a_message_fails_only_its_trial():
    def objective(trial):
        for step, score in enumerate(rising(trial)):
            if (trial.number, step) == (1, 0):
                time.sleep(1)  # so that nobody reads the other worker's message
            if (trial.number, step) == (2, 0):
                threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGKILL)).start()
                trial.set_user_attr("predictions", [0.5] * 200_000)
                time.sleep(60)
            yield score

    study = run(objective, n_jobs=2, budget=20)
    assert_settled(study)
    assert states(study)["FAIL"] == 1


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_a_slow_trial_does_not_hold_up_the_deadline(backend, tmp_path):
    def objective(trial):
        try:
            yield trial.number
            if trial.number == 1:
                for _ in range(6000):
                    time.sleep(0 if (tmp_path / "open").exists() else 0.01)
                (tmp_path / "passed").touch()
        finally:
            trial.set_user_attr("closed", True)

    with joblib.parallel_config(backend):
        run(rising, n_jobs=2, budget=6)  # starts the workers
        study = run(objective, n_jobs=2, budget=None, n_trials=2, time_budget=0.7)
    assert not (tmp_path / "passed").exists()
    (tmp_path / "open").touch()
    assert states(study) == {"COMPLETE": 2}
    assert study.best_value == 1
    if backend == "loky" and os.name == "posix":
        assert study.trials[1].user_attrs["closed"]


def test_the_initializer_runs_on_the_workers_and_its_error_is_raised():
    def objective(trial):
        yield int(os.environ["RISING_TEST"])

    def prepare(value):
        os.environ["RISING_TEST"] = str(1 // value)

    with joblib.parallel_config("loky", initializer=prepare, initargs=(1,)):
        assert run(objective, n_jobs=2, budget=4).best_value == 1
    failing = joblib.parallel_config("loky", initializer=prepare, initargs=(0,))
    with failing, pytest.raises(RuntimeError, match="initializer raised ZeroDivisionError"):
        run(objective, n_jobs=2, budget=4)
