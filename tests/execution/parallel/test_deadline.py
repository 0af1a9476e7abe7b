import math
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import parallel_config
from lightgbm import LGBMRegressor

from rising_select._record import UnitEvent
from rising_select._utils._isolation import GlobalRandomness
from rising_select._utils._turns import TurnLimit, turns_limited
from rising_select.execution._job import Job, Saved
from rising_select.execution.parallel import _pool
from rising_select.execution.parallel._backups import Backups
from tests.execution.parallel.slow import race_with_slow_losers
from tests.execution.support import Climber, X, fit, read_diary, y


@pytest.mark.parametrize(
    ("n_slow", "options"),
    [(1, {}), (2, {"ensemble": True, "scoring": "r2"}), (3, {"refit": False, "warm_start": True})],
)
def test_slow_losers_on_threads_do_not_hold_up_the_deadline(n_slow, options, tmp_path):
    before = np.random.get_state()[1].tolist()  # noqa: NPY002
    with parallel_config("threading"):
        race_with_slow_losers(tmp_path, n_slow=n_slow, n_jobs=2, **options)
    for thread in threading.enumerate():
        if thread.name.startswith("rising-select"):
            thread.join()
    assert np.random.get_state()[1].tolist() == before  # noqa: NPY002


def test_a_winner_that_is_dear_to_replay_is_not_trained_twice(tmp_path):
    winner = Climber(2, pause=0.1, max_iter=1, diary=tmp_path / "diary")
    with parallel_config("threading"):
        race_with_slow_losers(tmp_path, n_slow=2, winner=winner, n_jobs=2, refit=False)
    assert len(read_diary(tmp_path / "diary")) == 1


def test_copying_a_booster_in_mid_race_changes_nothing(monkeypatch):
    def race(**budget):
        booster = LGBMRegressor(n_estimators=6, verbose=-1)
        return fit([booster], (X, y), n_jobs=2, refit=False, **budget)

    monkeypatch.setattr(_pool, "_BRIEF_SHARE", 0.0)
    with parallel_config("threading"):
        copied, plain = race(time_budget=3600), race(budget=99)
    assert copied.best_score_ == plain.best_score_
    np.testing.assert_array_equal(copied.predict(X), plain.predict(X))


def test_only_a_leader_that_is_dear_to_replay_is_copied():
    def tell(candidate, unit, score, to_beat):
        event = UnitEvent(candidate=candidate, name="", unit=unit, score=score, seconds=0.6)
        backups.note_unit(Job(candidate, unit - 1, to_beat=to_beat), event)
        return backups.due

    backups = Backups(1.0, keeps_all=False)
    assert tell(0, 1, 0.5, -math.inf) == tell(1, 1, 0.1, 0.5) == tell(1, 2, 0.2, 0.5) == set()
    assert tell(0, 2, 0.6, 0.5) == {0}
    backups.keep_state(0, Saved(2, 2, 0.6, b""), 0.0)
    assert (backups.replay_seconds(0), backups.replay_seconds(1)) == (0, 1.2)
    backups.release_below(0.7)
    assert (backups.states, backups.replay_seconds(0)) == ({}, 1.2)


def test_work_that_draws_from_the_global_generators_keeps_its_turn():
    has_drawn, other_is_in = threading.Event(), threading.Event()

    def draw():
        with turns_limited(TurnLimit(0.0)), GlobalRandomness(0):
            first = np.random.random()  # noqa: NPY002
            has_drawn.set()
            assert not other_is_in.wait(0.1)
            return [first, np.random.random()]  # noqa: NPY002

    with ThreadPoolExecutor(1) as pool:
        drawn = pool.submit(draw)
        assert has_drawn.wait(60)
        with GlobalRandomness(1):
            other_is_in.set()
    assert drawn.result() == np.random.RandomState(0).random(2).tolist()
