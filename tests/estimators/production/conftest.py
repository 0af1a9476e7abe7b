import numpy as np
import pytest


@pytest.fixture(autouse=True)
def _own_draws(request, monkeypatch):
    """What a test draws must not depend on the tests before it."""
    monkeypatch.setattr(request.module, "RNG", np.random.default_rng(1))
