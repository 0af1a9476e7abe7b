import logging
import pickle
from math import inf, nan
from types import SimpleNamespace

import optuna
import pytest
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

import rising_select
from rising_select.callbacks import Callback, JSONLinesLog, StopAtScore, StopWhenNoImprovement
from rising_select.callbacks._monitor import Monitor
from tests.callbacks.races import Played, Recorder, Scripted, fit, play, selector

CURVES = {"slow": [0.1, 0.2, 0.9], "quick": [0.5, 0.6], "broken": ["no good", 0.0]}


def test_a_callback_sees_the_race_that_the_selector_reports():
    recorder = Recorder()
    fitted = fit(selector(CURVES, callbacks=recorder))
    (first, _, start), *_, (last, _, end) = recorder.calls
    assert (first, start.n_units, start.n_candidates, start.best_score) == ("start", 0, 3, None)
    assert (last, end.best_name, end.best_score) == ("end", "slow", 0.9)
    assert (end.n_units, end.stop_reason) == (fitted.n_units_, fitted.stop_reason_)
    units = [(event.candidate, event.unit) for event in recorder.events("unit")]
    assert units == list(zip(fitted.history_["candidate"], fitted.history_["unit"], strict=True))
    retired = {event.name: event for event in recorder.events("retire")}
    assert [retired[name].status for name in CURVES] == ["finished", "finished", "failed"]
    assert "no good" in retired["broken"].error


@pytest.mark.parametrize(("hook", "n_units"), [("on_unit", 1), ("on_retire", 3)])
def test_an_object_with_one_hook_can_stop_the_race(hook, n_units):
    fitted = fit(selector(CURVES, callbacks=[SimpleNamespace(**{hook: lambda *_: True})]))
    assert (fitted.stop_reason_, fitted.n_units_) == ("callback", n_units)


def test_on_start_can_stop_the_race():
    assert play([0.1], SimpleNamespace(on_start=lambda progress: True)) == 0


def test_callbacks_after_the_one_that_stops_still_see_the_unit():
    recorder = Recorder()
    play([0.1, 0.9, 0.95], [StopAtScore(0.9), recorder])
    assert len(recorder.events("unit")) == 2


def test_an_error_in_a_hook_is_raised_and_the_others_are_ended():
    recorder = Recorder()
    with pytest.raises(ZeroDivisionError):
        fit(selector(CURVES, callbacks=[recorder, SimpleNamespace(on_unit=lambda *_: 1 / 0)]))
    assert recorder.calls[-1][2].stop_reason == "error"


def test_each_callback_is_ended_once_even_if_another_raises():
    before, after = Recorder(), Recorder()
    monitor = Played([before, SimpleNamespace(on_end=lambda progress: 1 / 0), after])
    with pytest.raises(ZeroDivisionError):
        monitor.end("budget")
    monitor.end("error")
    assert len(before.events("end")) == len(after.events("end")) == 1


@pytest.mark.parametrize(
    ("callback", "scores", "options", "spent"),
    [
        (StopAtScore(0.8), [0.5, 0.8, 0.9], {}, 2),
        (StopAtScore(0.8), [nan, inf, 0.5, 0.9, 1.0], {}, 4),
        (StopAtScore(0.3), [0.9, -inf, 0.3, 0.1], {"maximize": False}, 3),
        (StopAtScore(0.8), [0.1], {"past": [(1, 0.9)]}, 0),
        (StopWhenNoImprovement(2), [0.5, 0.4, 0.6, 0.6, nan, 0.9], {}, 5),
        (StopWhenNoImprovement(2), [nan, nan, nan, 0.5, 0.5, 0.5, 0.5], {}, 6),
        (StopWhenNoImprovement(2), [5, 4, 3, 4, 5, 1], {"maximize": False}, 5),
        (StopWhenNoImprovement(2, min_delta=3), [0, 2, 4, 6, 7, 8, 9], {}, 5),
        (StopWhenNoImprovement(3), [0.1, 0.1, 0.1], {"past": [(1, 0.5), (1, 0.4)]}, 2),
    ],
)
def test_stop_rules(callback, scores, options, spent):
    assert play(scores, callback, **options) == spent


def test_callbacks_survive_a_second_fit_clone_and_pickle(tmp_path):
    callbacks = [StopAtScore(2), StopWhenNoImprovement(3), JSONLinesLog(tmp_path / "log")]
    first = fit(selector({"a": [0.1, 0.5, 0.4, 0.4, 0.4, 0.4, 0.9]}, callbacks=callbacks))
    for again in (first, clone(first), pickle.loads(pickle.dumps(first))):
        assert (fit(again).n_units_, again.stop_reason_) == (5, "callback")


def test_a_search_stops_at_its_target():
    space = {"curve": [(0.1, 0.2, 0.3), (0.2, 0.7, 0.8)]}
    search = rising_select.RisingSearchCV(
        Scripted(max_iter=3),
        space,
        n_candidates=len(ParameterGrid(space)),
        callbacks=StopAtScore(0.7),
    )
    assert (fit(search).best_score_, search.stop_reason_) == (0.7, "callback")


@pytest.mark.parametrize(("direction", "sign"), [("maximize", 1), ("minimize", -1)])
def test_optimize_stops_at_its_target_in_either_direction(direction, sign):
    def objective(trial):
        for step in range(1, 11):
            yield sign * step

    study, recorder = optuna.create_study(direction=direction), Recorder()
    callbacks = [StopAtScore(sign * 3), recorder]
    rising_select.optimize(study, objective, budget=100, max_steps=10, callbacks=callbacks)
    end = recorder.calls[-1][2]
    assert (study.best_value, end.best_score, end.stop_reason) == (sign * 3, sign * 3, "callback")


@pytest.mark.parametrize(
    ("callbacks", "message"),
    [
        (lambda study, trial: None, r"Optuna's callback\(study, trial\).*Subclass"),
        ([optuna.study.MaxTrialsCallback(3)], "Subclass rising_select.callbacks.Callback"),
        ([Callback], r"Pass an instance: Callback\(...\)"),
        ("progress", "'progress', which has none of the methods on_start"),
        ([None], "None, which has none"),
        (SimpleNamespace(on_unit=lambda event: None), r"on_unit\(self, event, progress\)"),
        (SimpleNamespace(on_end=3), r"must be a method on_end"),
        (SimpleNamespace(on_fit_task_end=print), "set_callbacks"),
    ],
)
def test_bad_callbacks_are_explained(callbacks, message):
    with pytest.raises(TypeError, match=message):
        Monitor(callbacks)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Monitor(verbose=-1), "verbose must be"),
        (lambda: Monitor(verbose="yes"), "verbose must be"),
        (lambda: StopAtScore(nan), "target must be"),
        (lambda: StopAtScore("0.9"), "target must be"),
        (lambda: StopWhenNoImprovement(0), "patience must be"),
        (lambda: StopWhenNoImprovement(5, min_delta=-1), "min_delta must be"),
    ],
)
def test_bad_settings_are_explained(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_logging_has_the_outline_at_info_and_each_unit_at_debug(caplog):
    with caplog.at_level(logging.DEBUG, logger="rising_select"):
        fitted = fit(selector(CURVES))
    own = [record for record in caplog.records if record.name == "rising_select"]
    outline = "\n".join(r.getMessage() for r in own if r.levelno == logging.INFO)
    assert "3 candidates" in outline
    assert "broken failed" in outline
    assert "leader slow, score 0.9" in outline
    assert sum(record.levelno == logging.DEBUG for record in own) == fitted.n_units_


def test_a_rule_whose_start_is_overridden_still_stops():
    starts = []

    class Noting(StopAtScore):
        def on_start(self, progress):
            starts.append(progress.n_units)

    assert fit(selector({"a": [0.5, 0.6, 0.7]}, callbacks=[Noting(0.0)])).stop_reason_ == "callback"
    assert starts == [0]
