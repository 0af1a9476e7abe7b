import gc
import logging
import os
import signal
import threading
import time
from unittest.mock import patch

import numpy as np
import pytest
from joblib import parallel_config
from scipy.stats import uniform
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_validate

from rising_select import RisingModelSelector, SearchSpace
from tests.execution.parallel.slow import race_with_slow_losers
from tests.execution.support import (
    ROWS,
    After,
    Climber,
    X,
    climbers,
    complain,
    crash,
    fit,
    mixed,
    python,
    read_diary,
    story,
    y,
)

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    cluster.wait_for_workers(2, timeout=120)
    with parallel_config(backend="dask", wait_for_workers_timeout=300):
        yield cluster


def held():
    from rising_select.execution.parallel import _remote

    return len(_remote._races) + len(_remote._workers)


def locally(*args, n_jobs=4, **options):
    with parallel_config(backend="threading"):
        return fit(*args, n_jobs=n_jobs, **options)


def test_a_race_on_the_cluster_equals_one_at_home(client):
    remote, local = fit(mixed(), (X, y), budget=25), locally(mixed(), (X, y), budget=25)
    assert story(remote) == story(local)
    np.testing.assert_array_equal(remote.predict(X), local.predict(X))


def test_an_open_search_on_the_cluster_equals_one_at_home(client):
    space = {"tuned": SearchSpace(Climber(0.5, max_iter=5), {"level": uniform()})}
    remote, local = fit(space, budget=50), locally(space, budget=50)
    assert len(remote.cv_results_["params"]) > 8
    assert (story(remote), remote.best_params_) == (story(local), local.best_params_)


def test_data_goes_out_once_and_models_stay_put(client, tmp_path, monkeypatch):
    scatters, scatter = [], client.scatter
    monkeypatch.setattr(client, "scatter", lambda *a, **k: scatters.append(1) or scatter(*a, **k))
    diary = tmp_path / "diary"
    selector = fit(climbers(6, diary=diary), budget=30, n_jobs=2, refit=False)
    units = read_diary(diary)
    assert (len(scatters), len(units), len(set(units))) == (1, 30, 6)
    assert {pid for _, pid in units} <= set(client.run(os.getpid).values())
    assert story(selector) == story(locally(climbers(6), budget=30, n_jobs=2))
    assert set(client.run(held).values()) == {0}


@pytest.mark.parametrize(("options", "are_tasks"), [({}, False), ({"priority": 1}, True)])
def test_units_are_tasks_only_if_the_scheduler_has_options_to_apply(client, options, are_tasks):
    with parallel_config("dask", **options), patch.object(client, "submit", wraps=client.submit):
        selector = fit(climbers(), budget=20, n_jobs=2)
        assert (client.submit.call_count > 20) == are_tasks
    assert story(selector) == story(locally(climbers(), budget=20, n_jobs=2))


@pytest.mark.parametrize(("direct", "is_relayed"), [(None, False), (True, False), (False, True)])
def test_a_scheduler_in_this_process_relays_units_only_on_request(client, direct, is_relayed):
    handlers, relayed = client.cluster.scheduler.handlers, []
    proxy = handlers["proxy"]

    async def counted(msg, worker, serializers=None):
        relayed.append(worker)
        return await proxy(msg, worker, serializers)

    with patch.dict(handlers, proxy=counted), patch.object(client, "direct_to_workers", direct):
        selector = fit(climbers(), budget=20, n_jobs=2)
        assert client.direct_to_workers is direct
    assert bool(relayed) == is_relayed
    assert story(selector) == story(locally(climbers(), budget=20, n_jobs=2))


def test_units_run_on_the_threads_that_tasks_use(client):
    def in_pool(*_):
        pool = distributed.get_worker().executor
        return float(threading.current_thread() in pool._threads)

    assert set(fit(climbers(), budget=8, scoring=in_pool).history_["score"]) == {1}


def test_lambdas_and_warnings_travel(client):
    with pytest.warns(RuntimeWarning, match="a little steep"):
        selector = fit(climbers(mishap=complain), budget=8, scoring=lambda m, X, y: -m.level)
    assert selector.best_name_ == "c0"


def test_an_outer_loop_on_the_cluster_does_not_deadlock(client):
    selector = RisingModelSelector(climbers(max_iter=2), budget=10)
    scores = cross_validate(selector, *ROWS, cv=5, n_jobs=-1, error_score="raise")["test_score"]
    assert len(scores) == 5


def test_a_checkpoint_from_the_cluster_resumes_on_it(client, tmp_path):
    diary, options = tmp_path / "diary", {"checkpoint": tmp_path / "race", "refit": False}
    fit(climbers(diary=diary), budget=12, **options)
    assert fit(climbers(diary=diary), budget=20, **options).n_units_ == 20
    assert len(read_diary(diary)) == 20


def test_slow_losers_do_not_hold_up_the_deadline(client, tmp_path):
    race_with_slow_losers(tmp_path, n_slow=2, n_jobs=2)


@pytest.mark.parametrize("direct", [None, False])
def test_a_killed_worker_changes_nothing(client, tmp_path, monkeypatch, direct):
    monkeypatch.setattr(client, "direct_to_workers", direct)
    diary = tmp_path / "diary"
    kill = After(12, lambda: os.kill(read_diary(diary)[0][1], signal.SIGKILL))
    selector = fit(climbers(6, diary=diary), budget=40, callbacks=[kill], refit=False)
    assert len(read_diary(diary)) > 40
    assert story(selector) == story(locally(climbers(6), budget=40))


def test_a_candidate_that_crashes_its_process_is_retired_alone(client):
    candidates = {"fatal": Climber(0, mishap=crash, pause=0.1), **climbers(3, pause=0.05)}
    with pytest.warns(Warning, match=r"(?s)fatal.*process died"):
        selector = fit(candidates, budget=16)
    assert list(selector.cv_results_["status"]) == ["failed", "paused", "paused", "paused"]
    assert (selector.best_name_, selector.n_units_) == ("c2", 16)


def test_the_scheduler_sees_that_a_race_goes_on(client):
    def transitions():
        return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.transition_counter)

    counts = []
    notes = [After(n, lambda: counts.append(transitions())) for n in (4, 20)]
    fit(climbers(2, pause=0.15), budget=20, n_jobs=2, callbacks=notes, refit=False)
    assert counts[1] > counts[0]  # what its idle_timeout goes by


def test_a_client_need_not_be_the_default_one(cluster):
    program = f"""
import joblib, distributed
from tests.execution.support import climbers, fit
with distributed.Client({cluster.scheduler.address!r}, set_as_default=False) as client:
    with joblib.parallel_config("dask", client=client):
        print(fit(climbers(), budget=8).n_units_)
"""
    assert python("-c", program).split()[-1] == "8"


def test_no_actor_outlives_the_fit(client):
    def actors():
        return sum(client.run(lambda dask_worker: len(dask_worker.state.actors)).values())

    gc.disable()  # which would let go of them in the end
    try:
        fit(climbers(), budget=8)
        deadline = time.monotonic() + 20
        while actors() and time.monotonic() < deadline:
            time.sleep(0.05)
        assert actors() == 0
    finally:
        gc.enable()


class OnlyHere:
    def __reduce__(self):
        return open, ("weights that are not on the worker",)

    def __deepcopy__(self, memo):
        return self


def test_an_error_on_a_worker_is_not_taken_for_its_death(client):
    with pytest.raises(RuntimeError, match=r"could not take part.*FileNotFoundError.*weights"):
        fit([Climber(), Climber(mishap=OnlyHere(), at=99)], budget=4)


@pytest.mark.filterwarnings("ignore:.*still improving")
def test_the_portfolio_and_its_bags_are_those_of_threads(client):
    rows = np.random.default_rng(0).normal(size=(150, 4))
    labels = rows[:, 0] * rows[:, 1] + rows[:, 2] > 0
    selector = RisingModelSelector(budget=12, n_jobs=2, error_score="raise", random_state=0)
    selector.fit(rows, labels)
    assert any(hasattr(each, "voting") for each in selector.ensemble_.estimators_)
    with parallel_config("threading"):
        on_cluster = selector.predict_proba(rows)
        on_threads = selector.fit(rows, labels).predict_proba(rows)
    np.testing.assert_allclose(on_cluster, on_threads, atol=1e-4)


@pytest.mark.filterwarnings("ignore:The budget ran out", "ignore:.*still improving")
@pytest.mark.parametrize("refit", [True, False], ids=["refits", "bags"])
def test_the_portfolio_and_a_start_from_it_equal_those_at_home(client, refit):
    options = {"budget": 16, "n_slices": 16, "cv": 3, "refit": refit, "error_score": "raise"}
    options["ensemble"] = True
    remote, local = fit(None, (X, y), **options), locally(None, (X, y), **options)
    assert {"kernel-0", "mlp-0", "lightgbm-neighbours-0"} <= set(remote.history_["name"])
    assert np.count_nonzero(remote.cv_results_["weight"]) > 1
    np.testing.assert_allclose(remote.predict_proba(X), local.predict_proba(X), atol=1e-4)
    again = clone(remote).set_params(budget=4).fit(X[:150], y[:150], start_from=remote)
    first = again.cv_results_["params"][again.history_["candidate"][0]]
    assert first == remote.best_params_
    assert again.score(X[150:], y[150:]) > 0.7


def test_close_leaders_are_cross_checked_on_the_cluster(client):
    candidates = [RandomForestClassifier(4, random_state=seed) for seed in range(3)]
    remote, local = (run(candidates, (X, y), time_budget=600) for run in (fit, locally))
    scores = [each.cv_results_["cross_check_score"] for each in (remote, local)]
    np.testing.assert_array_equal(*scores)
