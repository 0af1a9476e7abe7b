from types import SimpleNamespace

import optuna
import pytest


@pytest.fixture(autouse=True)
def quiet_optuna():
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    yield
    optuna.logging.set_verbosity(level)


@pytest.fixture
def clock(monkeypatch):
    """Time passes only when the test adds to `now`."""
    fake = SimpleNamespace(now=0.0, monotonic=lambda: fake.now)
    for module in ("_optimize", "_objective", "_trials"):
        monkeypatch.setattr(f"rising_select.integration.{module}.time", fake)
    monkeypatch.setattr("rising_select.execution._clock.time", fake)
    return fake
