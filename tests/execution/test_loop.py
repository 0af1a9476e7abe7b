import gc
import weakref

import numpy as np
import pytest

from rising_select import Race, RisingModelSelector
from rising_select._record import UnitEvent
from rising_select.execution import _clock, _worker
from rising_select.execution._job import Job
from rising_select.execution._ledger import Ledger
from rising_select.execution._starts import Starts
from tests.execution.support import (
    ROWS,
    After,
    Climber,
    climbers,
    fit,
    in_refit,
    interrupt,
    overflow,
    refit,
)
from tests.learners.support import trainers


def test_a_failure_spends_a_unit_and_the_candidate_can_still_win():
    candidates = {"frail": Climber(2, mishap=overflow, at=3), "sound": Climber(1)}
    with pytest.warns(Warning, match="OverflowError: too steep"):
        selector = fit(candidates, budget=12, refit=False, scheduler="round-robin")
    own = selector.history_["score"][selector.history_["candidate"] == 0]
    assert np.isnan(own).tolist() == [False, False, True]
    assert (selector.best_name_, selector.best_estimator_.units_) == ("frail", 2)
    assert selector.n_units_ == 12


def test_a_failed_refit_falls_back_to_the_model_from_the_race():
    with pytest.warns(UserWarning, match="refit of 'c1'.*too steep"):
        selector = fit(climbers(2, mishap=in_refit(overflow)), budget=6)
    assert selector.best_estimator_.score(*ROWS) == selector.best_score_
    assert not hasattr(selector, "refit_time_")


def test_a_failed_refit_is_raised_on_request():
    with pytest.raises(OverflowError, match="too steep"):
        fit(climbers(2, mishap=in_refit(overflow)), budget=6, error_score="raise")


@pytest.mark.parametrize("cv", [None, 2])
@pytest.mark.parametrize(
    "trouble", [{"mishap": interrupt, "at": 3}, {"mishap": in_refit(interrupt)}]
)
def test_ctrl_c_leaves_the_best_model_so_far(cv, trouble):
    selector = RisingModelSelector(climbers(2, **trouble), budget=8, cv=cv)
    with pytest.raises(KeyboardInterrupt):
        refit(selector)
    assert selector.stop_reason_ == "interrupted"
    assert selector.best_estimator_.score(*ROWS) == selector.best_score_
    assert selector.best_estimator_.rows_ < len(ROWS[0])


def test_ctrl_c_between_the_race_and_its_history_loses_only_that_unit(monkeypatch):
    tell = Race.tell

    def tell_and_interrupt(race, *args, **options):
        tell(race, *args, **options)
        if race.pulls.sum() == 4:
            monkeypatch.undo()
            raise KeyboardInterrupt

    monkeypatch.setattr(Race, "tell", tell_and_interrupt)
    selector = RisingModelSelector(climbers(), budget=9)
    with pytest.raises(KeyboardInterrupt):
        refit(selector)
    assert (selector.n_units_, selector.best_name_) == (3, "c2")
    assert selector.best_estimator_.score(*ROWS) == selector.best_score_


def test_a_callback_stops_the_race_but_not_the_refit():
    selector = fit(climbers(), budget=30, callbacks=[After(5, lambda: True)])
    assert (selector.n_units_, selector.stop_reason_) == (5, "callback")
    assert selector.best_estimator_.rows_ == len(ROWS[0])


def make_worker(*estimators):
    splits = [(np.arange(15), np.arange(15, 20))]
    fresh = trainers(estimators, *ROWS, splits=splits, raise_errors=True)
    worker = _worker.Worker(fresh[0].folds.workload)
    for each in fresh:
        worker.admit(each.candidate)
    return worker


def test_a_retired_model_is_freed_once_it_is_beaten():
    seen = []
    worker = make_worker(
        Climber(1, max_iter=1, mishap=lambda m: seen.append(weakref.ref(m))), Climber(2)
    )
    first = worker.step(Job(0, 0))
    second = worker.step(Job(1, 0, to_beat=first.score))
    assert seen[0]() is not None
    worker.step(Job(1, 1, best_unit=1, to_beat=second.score))
    gc.collect()
    assert seen[0]() is None


def test_a_dropped_unit_does_not_cost_the_leader_its_best_model():
    trained = []
    worker = make_worker(Climber(mishap=lambda model: trained.append(model.units_)))
    leader = Job(0, 1, best_unit=1, to_beat=worker.step(Job(0, 0)).score)
    worker.step(leader)
    assert worker.best_models(leader)[0].units_ == 1
    assert trained == [1, 2]


@pytest.mark.parametrize("cv", [None, 3])
def test_a_time_budget_is_used_and_covers_the_refit(clock, cv):
    selector = fit(climbers(mishap=clock.spend(100), max_iter=500), time_budget=10_000, cv=cv)
    assert selector.stop_reason_ == "time_budget"
    assert selector.best_estimator_.rows_ == len(ROWS[0])
    assert 8_000 < clock.used() < 11_000


def test_a_spent_time_budget_still_tries_until_there_is_a_model():
    candidates = [Climber(mishap=overflow), Climber(pause=0.01), Climber(pause=0.01)]
    with pytest.warns(Warning, match="too steep|never|refit"):
        selector = fit(candidates, time_budget=1e-6)
    assert (selector.best_index_, selector.n_units_) == (1, 2)
    assert selector.predict(ROWS[0]).shape == (20,)


def test_a_refit_that_no_longer_fits_is_skipped_with_a_warning(clock):
    candidates = [Climber(2, mishap=clock.spend(300)), Climber(1, mishap=clock.spend(900))]
    with pytest.warns(UserWarning, match="refit.*time_budget does not leave"):
        selector = fit(candidates, time_budget=1_000)
    assert selector.best_estimator_.score(*ROWS) == selector.best_score_
    assert clock.used() == pytest.approx(1_200)


def test_a_replay_that_cannot_finish_in_time_is_not_started(clock, tmp_path):
    candidates = [Climber(1, mishap=clock.spend(100)), Climber(2, mishap=clock.spend(1))]
    fit(candidates, budget=20, scheduler="round-robin", checkpoint=tmp_path, refit=False)
    (tmp_path / "rising-select.0.model").unlink()
    # `fit` reads the real clock, so what was spent is added to leave 500 seconds.
    left = clock.used() + 500
    selector = fit(candidates, time_budget=left, checkpoint=tmp_path, refit=False)
    assert selector.cv_results_["n_units"].tolist() == [10, 30]


@pytest.mark.parametrize(("first_unit", "goes_next"), [(200, 1), (400, 2), (600, 0)])
def test_a_start_with_transformers_of_its_own_needs_more_time_left(clock, first_unit, goes_next):
    ledger = Ledger([9] * 3, budget=None, time_budget=1_000, scheduler="round-robin", seed=0)
    for name in "abc":
        ledger.add(name, 9)
    keys = ["scaled", "one-hot", "scaled"]
    started = _clock.time.monotonic()
    timer = _clock.Clock(ledger, started, Starts(keys.__getitem__, has_many_rows=True))
    clock.spend(first_unit)(None)
    times = {"seconds": first_unit, "next_seconds": 1}
    event = UnitEvent(candidate=ledger.ask(), name="a", unit=1, score=1.0, **times)
    timer.note(ledger.tell(event, first_unit))
    timer.show_time_left(1)
    assert ledger.ask() == goes_next


@pytest.mark.parametrize(
    ("starts", "has_many_rows", "expected"),
    [([10, 600, 10], True, False), ([10, 600, 10], False, True), ([600, 10, 10], True, True)],
)
def test_on_many_rows_a_start_needs_the_time_of_the_slowest(clock, starts, has_many_rows, expected):
    ledger = Ledger([9] * 3, budget=None, time_budget=1_000, scheduler="round-robin", seed=0)
    for name in "abc":
        ledger.add(name, 9)
    timer = _clock.Clock(ledger, _clock.time.monotonic(), Starts(has_many_rows=has_many_rows))
    for name, seconds in zip("abc", starts, strict=True):
        clock.spend(seconds)(None)
        event = UnitEvent(candidate=ledger.ask(), name=name, unit=1, score=1.0, seconds=seconds)
        timer.note(ledger.tell(event, clock.used()))
    assert timer.can_start() == expected


@pytest.mark.parametrize(("delay", "expected"), [(0.2, 0.01), (5.0, 4.76)])
def test_only_a_brief_pause_is_left_out_of_the_next_estimate(clock, delay, expected):
    def work(model):
        clock.spend(0.01 + delay * (model.units_ == 2))(model)

    worker = make_worker(Climber(mishap=work))
    estimates = [worker.step(Job(0, done)).next_seconds for done in range(3)]
    assert estimates == pytest.approx([0.01, expected, 0.01], abs=1e-6)


def test_timings_do_not_steer_a_unit_budget(clock):
    slow = {**climbers(), "c3": Climber(1.15, mishap=clock.spend(1e6))}
    orders = [fit(each, budget=25).history_["candidate"].tolist() for each in (climbers(), slow)]
    assert orders[0] == orders[1]
