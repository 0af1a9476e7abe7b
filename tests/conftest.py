import gc
import time
from types import SimpleNamespace

import pytest

from rising_select.execution import _clock, _worker
from rising_select.training import _candidate_trainer, _fold_trainer, _folds, _prepared


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What the imports leave stays to the end, and searching it for garbage takes a long time."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture
def clock(monkeypatch):
    """Time passes only where a candidate calls `clock.spend`, so no test waits or wavers."""
    now = SimpleNamespace(seconds=time.monotonic())
    fake = SimpleNamespace(monotonic=lambda: now.seconds, perf_counter=lambda: now.seconds)
    for module in (_clock, _worker, _fold_trainer, _folds, _prepared, _candidate_trainer):
        monkeypatch.setattr(module, "time", fake)
    began = now.seconds

    def spend(seconds):
        def mishap(model):
            now.seconds += seconds

        return mishap

    return SimpleNamespace(spend=spend, used=lambda: now.seconds - began)
