import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sklearn
from joblib import parallel_config
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from rising_select import RisingModelSelector
from rising_select.execution.parallel import _processes
from rising_select.execution.parallel._placement import Placement
from tests.execution.parallel.slow import race_with_slow_losers
from tests.execution.support import (
    ROWS,
    After,
    Climber,
    X,
    await_second_worker,
    climbers,
    complain,
    crash,
    ctrl_c_after,
    fit,
    in_refit,
    mixed,
    overflow,
    read_diary,
    refit,
    story,
    y,
)


@pytest.fixture(scope="module", autouse=True)
def _no_workers_left():
    yield
    _processes.end_idle()


def on_threads(*args, **options):
    with parallel_config(backend="threading"):
        return fit(*args, n_jobs=2, **options)


def test_the_same_seed_and_n_jobs_give_the_same_result_anywhere():
    first, second = (fit(mixed(), (X, y), budget=40, n_jobs=2) for _ in range(2))
    threaded = on_threads(mixed(), (X, y), budget=40)
    assert story(first) == story(second) == story(threaded)
    np.testing.assert_array_equal(first.predict(X), threaded.predict(X))


def test_curves_are_those_of_a_race_in_one_process():
    def curves(n_jobs):
        history = fit(mixed(), (X, y), budget=200, max_units=4, n_jobs=n_jobs).history_
        return sorted(zip(history["candidate"], history["unit"], history["score"], strict=True))

    assert curves(2) == curves(1)


def test_models_mostly_stay_on_workers_that_stay_up(tmp_path):
    diary = tmp_path / "diary"
    with parallel_config(n_jobs=2):
        fit(climbers(6, diary=diary, mishap=await_second_worker), budget=80, refit=False)
    units = read_diary(diary)
    assert len(units) == 80
    assert len({pid for _, pid in units} - {os.getpid()}) == 2
    homes, moves = {}, 0
    for level, pid in units:
        moves += homes.setdefault(level, pid) != pid
        homes[level] = pid
    assert moves <= 12


def test_a_worker_that_grows_is_not_restarted(tmp_path):
    def swell(model):
        if model.units_ == 2:
            swell.ballast = np.ones(400_000_000, np.uint8)
            time.sleep(1.1)  # loky looks for leaks once a second

    diary = tmp_path / "diary"
    fit([Climber(diary=diary, mishap=swell)], budget=5, n_jobs=2, refit=False)
    assert len(read_diary(diary)) == 5
    assert len(set(read_diary(diary))) == 1


def test_a_crowded_worker_hands_over_a_model_that_evens_the_load():
    placement = Placement()
    placement.home = {0: "a", 1: "a", 2: "a", 3: "b"}
    for candidate, seconds in enumerate([1.0, 3.0, 1.0, 2.0]):
        placement.note_unit(candidate, seconds)
    assert placement.move_from("a", [0, 1, 2], range(4), "ab") == (2, "b")
    placement.note_move(2, "b", 0.01)
    assert placement.move_from("a", [0, 1], range(4), "ab") is None


def test_data_is_pickled_once():
    sent = []

    class Rows(list):
        def __reduce__(self):
            sent.append(1)
            return list, (list(self),)

    fit(climbers(), (Rows(ROWS[0].tolist()), ROWS[1]), budget=20, n_jobs=2)
    assert len(sent) == 1


def test_a_frozen_step_that_candidates_share_is_not_copied_for_each():
    frozen = FrozenEstimator(StandardScaler().fit(ROWS[0]))
    candidates = [make_pipeline(frozen, each) for each in climbers().values()]
    selector = fit(candidates, budget=4, n_jobs=2, scoring=lambda model, X, y: id(model[0]))
    assert len(set(selector.history_["score"])) <= 2


def test_lambdas_and_local_classes_work_and_come_back_as_themselves():
    class Local(Climber):
        def predict(self, X):
            return np.ones(len(X))

    method = Local.predict
    selector = fit(
        [Local(1), Local(2)], budget=6, n_jobs=2, scoring=lambda model, X, y: -model.level
    )
    assert selector.best_score_ == -1
    assert type(selector.best_estimator_) is Local
    assert Local.predict is method


def test_workers_get_the_settings_of_the_moment(tmp_path, monkeypatch):
    def settings(model, X, y):
        return {
            "threads": max(pool["num_threads"] for pool in threadpool_info()),
            "memory": sklearn.get_config()["working_memory"],
            "variable": int(os.environ["RISING_TEST"]),
            "files": len(os.listdir(tmp_path)),
        }

    monkeypatch.setenv("RISING_TEST", "7")
    with sklearn.config_context(working_memory=77), parallel_config(temp_folder=tmp_path):
        results = fit(climbers(), budget=4, n_jobs=2, scoring=settings, refit="memory").cv_results_
    limit = int(_processes.thread_limits(2, None)["OMP_NUM_THREADS"])
    assert max(results["mean_test_threads"]) <= limit
    seen = [set(results[f"mean_test_{name}"]) for name in ("memory", "variable", "files")]
    assert seen == [{77}, {7}, {1}]
    assert not os.listdir(tmp_path)


def test_thread_limits_follow_joblib(monkeypatch):
    monkeypatch.setattr(_processes, "cpu_count", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("MKL_NUM_THREADS", "1")
    limits = _processes.thread_limits(2, None)
    assert (limits["OMP_NUM_THREADS"], limits["MKL_NUM_THREADS"]) == ("4", "1")
    assert set(_processes.thread_limits(2, 3).values()) == {"3"}


def test_threads_leave_limits_and_filters_as_found():
    fit(climbers(), budget=4)
    before = threadpool_info(), list(warnings.filters), threading.active_count()
    on_threads(climbers(), budget=20)
    assert (threadpool_info(), warnings.filters, threading.active_count()) == before


def test_fits_that_overlap_leave_limits_and_variables_as_found():
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def meet(arrived, awaited):
        arrived.set()
        assert awaited.wait(60)

    def first():
        on_threads(climbers(), budget=4, callbacks=[After(1, lambda: meet(first_in, second_in))])
        first_out.set()

    def second():
        assert first_in.wait(60)
        on_threads(climbers(), budget=4, callbacks=[After(1, lambda: meet(second_in, first_out))])

    fit(climbers(), budget=4)
    with threadpool_limits(os.cpu_count() + 1, "blas"), ThreadPoolExecutor(2) as pool:
        before = threadpool_info(), dict(os.environ)
        for each in [pool.submit(first), pool.submit(second)]:
            each.result()
        assert (threadpool_info(), dict(os.environ)) == before


@pytest.mark.parametrize(
    ("options", "n_files"),
    [
        ({"max_nbytes": None}, 0),
        ({"mmap_mode": None}, 0),
        ({"max_nbytes": "1M"}, 0),
        ({"max_nbytes": 10, "mmap_mode": "r"}, 1),
    ],
)
def test_the_data_is_mapped_only_as_configured(options, n_files, tmp_path):
    with parallel_config(temp_folder=tmp_path, **options):
        selector = fit(climbers(), budget=4, n_jobs=2, scoring=lambda *_: len(os.listdir(tmp_path)))
    assert selector.best_score_ == n_files


@pytest.mark.parametrize("options", [{"prefer": "threads"}, {"require": "sharedmem"}])
def test_hints_for_threads_are_followed(options):
    with parallel_config(**options):
        selector = fit(climbers(), budget=4, n_jobs=2, scoring=lambda *_: os.getpid())
    assert selector.best_score_ == os.getpid()


def test_inside_an_outer_parallel_loop_no_more_processes_start(tmp_path):
    diary = tmp_path / "diary"
    selector = RisingModelSelector(
        climbers(diary=diary, max_iter=3), budget=20, n_jobs=2, random_state=0
    )
    outer = cross_validate(
        selector, *ROWS, cv=2, n_jobs=2, scoring=lambda *_: os.getpid(), return_estimator=True
    )
    assert {pid for _, pid in read_diary(diary)} == set(outer["test_score"])
    assert story(outer["estimator"][0]) == story(refit(selector))


def test_warnings_reach_the_user_and_obey_the_filters():
    candidates = {"sound": Climber(), "noisy": Climber(0, mishap=complain)}
    with pytest.warns(RuntimeWarning, match="a little steep") as caught:
        fit(candidates, budget=4, n_jobs=2)
    assert caught[0].filename.endswith("support.py")
    with pytest.raises(RuntimeWarning, match="a little steep") as raised:
        fit(candidates, budget=4, n_jobs=2, error_score="raise")
    assert "in complain" in str(raised.value.__cause__)


def test_the_original_exception_comes_from_a_worker():
    with pytest.raises(OverflowError, match="too steep"):
        fit(climbers(mishap=overflow, at=2), budget=9, n_jobs=2, error_score="raise")


def test_what_cannot_be_pickled_is_refused_before_training():
    lock = threading.Lock()
    with pytest.raises(pickle.PicklingError, match=r"picklable.*n_jobs=1"):
        fit(climbers(), budget=4, n_jobs=2, scoring=lambda *_: float(lock.locked()))


def test_ctrl_c_fetches_the_leader_as_it_was_last_told():
    selector = RisingModelSelector(climbers(), budget=50, n_jobs=2, callbacks=ctrl_c_after(11))
    with pytest.raises(KeyboardInterrupt):
        refit(selector)
    assert selector.n_units_ == 11
    assert selector.best_estimator_.score(*ROWS) == selector.best_score_


def test_a_time_budget_uses_every_worker(tmp_path):
    diary = tmp_path / "diary"
    candidates = climbers(diary=diary, mishap=await_second_worker, max_iter=20)
    selector = fit(candidates, time_budget=3600, n_jobs=2, refit=False)
    assert (selector.stop_reason_, selector.n_units_) == ("finished", 80)
    assert len(read_diary(diary)) == 80
    assert len({pid for _, pid in read_diary(diary)} - {os.getpid()}) == 2


def test_a_killed_worker_changes_nothing(tmp_path):
    diary = tmp_path / "diary"
    kill = After(12, lambda: os.kill(read_diary(diary)[0][1], signal.SIGTERM))
    selector = fit(climbers(diary=diary), budget=40, n_jobs=2, callbacks=[kill], refit=False)
    assert len(read_diary(diary)) > 40
    assert story(selector) == story(on_threads(climbers(), budget=40))


def test_a_candidate_that_crashes_its_process_is_retired(tmp_path):
    diary = tmp_path / "diary"
    candidates = {**climbers(3), "fatal": Climber(0, mishap=crash, diary=diary)}
    with pytest.warns(Warning, match=r"(?s)fatal.*process died"):
        selector = fit(candidates, budget=20, n_jobs=2)
    assert (selector.best_name_, selector.n_units_) == ("c2", 20)
    assert Counter(selector.cv_results_["status"]) == {"paused": 3, "failed": 1}
    assert len(read_diary(diary)) == 3


def test_a_refit_that_fails_in_a_worker_falls_back():
    with pytest.warns(UserWarning, match="refit of 'c1'.*too steep"):
        selector = fit(climbers(2, mishap=in_refit(overflow)), budget=6, n_jobs=2)
    assert selector.best_estimator_.score(*ROWS) == selector.best_score_


def test_slow_losers_do_not_hold_up_the_deadline(tmp_path):
    race_with_slow_losers(tmp_path, n_slow=2, n_jobs=2)


def prepare(value):
    os.environ["RISING_TEST"] = value


def test_the_initializer_runs_also_under_a_short_budget():
    options = {"initializer": prepare, "initargs": ("5",), "idle_worker_timeout": 0.01}
    with parallel_config("loky", **options):
        selector = fit(
            [Climber(max_iter=1)],
            time_budget=2.9,
            n_jobs=2,
            refit=False,
            scoring=lambda *_: int(os.environ["RISING_TEST"]),
        )
    assert selector.best_score_ == 5
    for *_, timer in list(_processes._idle):
        timer.join(60)
    assert not _processes._idle


def test_too_short_a_time_budget_starts_no_processes(tmp_path):
    _processes.end_idle()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a slow machine may not get to the second candidate
        fit(climbers(2, diary=tmp_path / "diary", max_iter=2), time_budget=1, n_jobs=2)
    assert {pid for _, pid in read_diary(tmp_path / "diary")} == {os.getpid()}


@pytest.mark.skipif(os.name != "posix", reason="signals a process group")
def test_workers_outlive_ctrl_c_but_not_a_killed_coordinator(tmp_path):
    script = """
import os, pickle, signal, sys, time
from tests.execution.support import *

# A shell's background job starts with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)

class Notebook(Climber):
    pass

def press():
    os.killpg(0, signal.SIGINT)
    time.sleep(60)

selector = RisingModelSelector(
    [Notebook(1), Notebook(2)], budget=50, n_jobs=2, callbacks=[After(9, press)]
)
try:
    refit(selector)
except KeyboardInterrupt:
    best = pickle.loads(pickle.dumps(selector.best_estimator_))
    print(selector.n_units_, type(best) is Notebook, best.score(*ROWS) == selector.best_score_)

sys.stdout.flush()
print("Killed next", file=sys.stderr, flush=True)
kill = After(9, lambda: os.kill(os.getpid(), signal.SIGKILL))
refit(selector.set_params(callbacks=[kill]))
"""
    # This returns only when the workers too have closed its pipes.
    done = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        text=True,
        start_new_session=True,
        timeout=300,
        env={
            **os.environ,
            "PYTHONPATH": os.pathsep.join(sys.path),
            "JOBLIB_TEMP_FOLDER": str(tmp_path),
        },
    )
    assert done.stdout.split() == ["9", "True", "True"]
    assert done.stderr.startswith("Killed next")
    assert (done.returncode, os.listdir(tmp_path)) == (-signal.SIGKILL, [])


@pytest.mark.skipif(os.name != "posix", reason="signals a process group")
def test_sigterm_to_all_processes_leaves_no_copy_of_the_data(tmp_path):
    script = """
import os, signal
from rising_select.execution.parallel._shared_data import SharedData

print(os.listdir(SharedData([memoryview(b"rows")]).folder), flush=True)
os.killpg(0, signal.SIGTERM)
"""
    # This returns only when the resource tracker too has closed its pipes.
    done = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        text=True,
        start_new_session=True,
        timeout=300,
        env={**os.environ, "JOBLIB_TEMP_FOLDER": str(tmp_path)},
    )
    assert (done.returncode, done.stdout.strip()) == (-signal.SIGTERM, "['workload']")
    assert not os.listdir(tmp_path)
