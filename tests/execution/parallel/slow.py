"""A race in which losers block their workers until the test lets them go."""

import time
import warnings

from tests.execution.support import ROWS, Climber, fit


class Gate:
    """Blocks until it is opened, and leaves a mark when a unit has got through."""

    def __init__(self, folder):
        self.opened, self.passed = folder / "opened", folder / "passed"

    def __call__(self, model):
        deadline = time.monotonic() + 60
        while not self.opened.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        self.passed.touch()


def race_with_slow_losers(folder, *, n_slow, winner=None, **options):
    gate = Gate(folder)
    losers = {f"slow{i}": Climber(0, mishap=gate, at=2) for i in range(n_slow)}
    candidates = {"best": winner or Climber(2, pause=0.01, max_iter=8), **losers}
    fit([Climber(max_iter=2)] * 4, n_jobs=2)  # starts the workers
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(never tried|The refit of)")  # on a slow machine
            selector = fit(candidates, time_budget=0.8, scheduler="round-robin", **options)
        assert not gate.passed.exists()
    finally:
        gate.opened.touch()
    if not hasattr(selector, "refit_time_"):
        assert selector.best_estimator_.score(*ROWS) == selector.best_score_
    return selector
