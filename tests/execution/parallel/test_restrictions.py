"""Where on a Dask cluster a race may run, and what it leaves there."""

import logging
import threading

import pytest
from joblib import parallel_config

from rising_select.execution.parallel import _remote
from tests.execution.support import After, climbers, fit

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    def worker(**options):
        return {"cls": distributed.Worker, "options": local | {"nthreads": 2} | options}

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        distributed.SpecCluster(
            {"plain": worker(), "gpu": worker(resources={"GPU": 1})},
            {"cls": distributed.Scheduler, "options": local | {"port": 0}},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.wait_for_workers(2, timeout=120)
        yield client


def on_gpu(*_):
    return float(distributed.get_worker().name == "gpu")


@pytest.mark.parametrize(
    "restriction",
    [
        lambda address: {"workers": "gpu", "priority": 3},
        lambda address: {"workers": [address.removeprefix("tcp://")]},
        lambda address: {"workers": ["127.0.0.1"], "resources": {"GPU": 1}},
        lambda address: {"workers": [address], "allow_other_workers": True},
        lambda address: {"workers": "gone", "allow_other_workers": True, "resources": {"GPU": 1}},
    ],
)
def test_units_and_data_go_only_to_allowed_workers(client, restriction):
    address, holders = client.cluster.workers["gpu"].address, set()
    look = After(4, lambda: holders.update(*client.who_has().values()))
    with parallel_config("dask", **restriction(address)):
        selector = fit(climbers(), budget=6, scoring=on_gpu, callbacks=[look], refit=False)
    assert set(selector.history_["score"]) == {1}
    assert holders == {address}


@pytest.mark.parametrize("restriction", [{"workers": ["gone"]}, {"resources": {"GPU": 2}}])
@pytest.mark.usefixtures("client")
def test_a_restriction_that_no_worker_meets_is_named(restriction):
    config = parallel_config("dask", wait_for_workers_timeout=0.1, **restriction)
    with (
        config,
        pytest.raises(TimeoutError, match=f"no worker that meets {next(iter(restriction))}"),
    ):
        fit(climbers(), budget=4)


def test_workers_drop_the_data_of_a_client_that_has_gone(client):
    class Gone(Exception):
        pass

    def go():
        other.close()
        raise Gone

    other = distributed.Client(client.cluster, set_as_default=False)
    with parallel_config("dask", client=other), pytest.raises(Gone):
        fit(climbers(), budget=20, callbacks=[After(4, go)])
    for thread in threading.enumerate():
        if "_leave_with_client" in thread.name:
            thread.join(60)
    assert not _remote._races
