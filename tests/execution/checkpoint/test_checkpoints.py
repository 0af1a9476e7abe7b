import errno
import json
import multiprocessing
import os
import shutil
import sys
import warnings
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import sklearn
from joblib import parallel_config
from scipy.stats import uniform
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rising_select import RisingModelSelector, RisingSearchCV
from rising_select.execution import _worker
from rising_select.execution.checkpoint import _files, _folder
from rising_select.training import _candidate_trainer
from tests.execution.checkpoint import sample
from tests.execution.support import (
    ROWS,
    After,
    Climber,
    X,
    climbers,
    ctrl_c_after,
    fit,
    mixed,
    overflow,
    python,
    read_diary,
    refit,
    story,
    y,
)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "race"


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(_folder, "_INTERVAL", 0.0)
    monkeypatch.setattr(_folder, "_SHARE", 1e9)


class Keeper(Climber):
    def partial_fit(self, X, y, a, b):
        self.first_ = getattr(self, "first_", (a, b))
        return super().partial_fit(X, y)


def interrupted(candidates, after, data=ROWS, **options):
    with pytest.raises(KeyboardInterrupt):
        fit(candidates, data, callbacks=ctrl_c_after(after), **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "options", [{}, {"cv": 2}, {"refit": False}, {"n_jobs": 2}, {"scheduler": "successive-halving"}]
)
def test_a_resumed_race_equals_an_unbroken_one(folder, options):
    options = {"budget": 30, **options}
    with parallel_config(backend="threading"):
        whole = fit(mixed(), (X, y), **options)
        for units in (3, 14):
            interrupted(mixed(), units, (X, y), checkpoint=folder, **options)
        resumed = fit(mixed(), (X, y), checkpoint=folder, **options)
    assert story(resumed) == story(whole)
    np.testing.assert_array_equal(resumed.predict(X), whole.predict(X))
    assert np.all(np.diff(resumed.history_["elapsed"]) >= 0)


def test_no_unit_is_trained_twice_and_a_larger_budget_extends(folder, tmp_path):
    candidates = climbers(diary=tmp_path / "diary")
    options = {"checkpoint": folder, "refit": False}
    interrupted(candidates, 7, budget=15, **options)
    first, again, longer = (fit(candidates, budget=n, **options) for n in (15, 15, 25))
    assert story(first) == story(again)
    assert story(longer)[0][:15] == story(first)[0]
    assert len(read_diary(tmp_path / "diary")) == longer.n_units_ == 25
    with pytest.warns(UserWarning, match="already holds 25 units"):
        assert fit(candidates, budget=10, **options).n_units_ == 25


def test_the_state_before_the_refit_is_what_is_stored(folder):
    assert fit(climbers(), budget=9, checkpoint=folder).best_estimator_.rows_ == 20
    assert fit(climbers(), budget=9, checkpoint=folder, refit=False).best_estimator_.rows_ == 16


def test_failures_are_remembered(folder):
    candidates = {**climbers(2), "frail": Climber(mishap=overflow)}
    for _ in range(2):
        with pytest.warns(Warning, match="too steep"):
            assert story(fit(candidates, budget=6, checkpoint=folder))[-1][2] == "failed"


def test_an_exception_in_a_callback_loses_nothing(folder):
    with pytest.raises(OverflowError):
        fit(climbers(), budget=9, checkpoint=folder, callbacks=[After(5, lambda: overflow(None))])
    counter = After(0, None)
    fit(climbers(), budget=9, checkpoint=folder, callbacks=[counter])
    assert counter.seen == 4


@pytest.mark.parametrize("random_state", [None, np.random.RandomState(0)])
def test_an_unseeded_search_takes_up_its_stored_candidates(folder, random_state):
    def search(budget):
        options = {"budget": budget, "checkpoint": folder, "random_state": random_state}
        return refit(RisingSearchCV(Climber(), {"level": uniform()}, **options))

    first, longer = search(40), search(90)
    earlier = first.cv_results_["params"]
    assert longer.cv_results_["params"][: len(earlier)] == earlier
    assert longer.n_units_ > first.n_units_


def test_fit_parameters_keep_their_names_in_any_order(folder):
    def run(budget, **params):
        selector = RisingModelSelector([Keeper()], budget=budget, checkpoint=folder, refit=False)
        with warnings.catch_warnings(action="ignore"):
            return selector.fit(*ROWS, **params).best_estimator_.first_

    assert run(2, a=[1, 2], b=[3, 4]) == run(4, b=[3, 4], a=[1, 2]) == ([1, 2], [3, 4])


def test_a_time_budget_is_for_each_call_of_fit(folder):
    interrupted(climbers(max_iter=3), 5, time_budget=500, checkpoint=folder)
    history = folder / "rising-select.history.jsonl"
    header, *lines = history.read_text().splitlines()
    aged = [json.dumps(json.loads(line) | {"elapsed": 1e4}) for line in lines]
    history.write_text("\n".join([header, *aged, ""]))
    selector = fit(climbers(max_iter=3), time_budget=400, checkpoint=folder)
    assert (selector.n_units_, selector.stop_reason_) == (12, "finished")


def test_only_changed_candidates_are_written(folder, eager, monkeypatch):
    written, write = [], _files.Files.write

    def noted(files, name, *args, **label):
        written.extend([int(name.removesuffix(".model"))] if name.endswith(".model") else [])
        write(files, name, *args, **label)

    monkeypatch.setattr(_files.Files, "write", noted)
    selector = fit(climbers(), budget=20, checkpoint=folder)
    assert written == selector.history_["candidate"].tolist()


def stored_units(folder):
    """By candidate: the units in the stored history, and those of the stored model."""
    lines = (folder / "rising-select.history.jsonl").read_text().splitlines()[1:]
    labels = {
        int(path.suffixes[0][1:]): json.loads(path.read_bytes().partition(b"\n")[0])
        for path in folder.glob("*.model")
    }
    told = Counter(json.loads(line)["candidate"] for line in lines)
    return told, Counter({index: label["units"] for index, label in labels.items()})


def test_a_model_from_a_worker_is_never_ahead_of_the_stored_history(folder, monkeypatch):
    now, ahead = [0.0], Counter()
    monkeypatch.setattr(_folder, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(_folder, "_SHARE", 1e9)

    def look(event, progress):
        now[0] += 0.1
        told, saved = stored_units(folder)
        ahead.update(saved - told)

    options = {"budget": 60, "n_jobs": 2, "callbacks": SimpleNamespace(on_unit=look)}
    with parallel_config(backend="threading"):
        fit(climbers(pause=0.002), checkpoint=folder, **options)
    assert not ahead
    told, saved = stored_units(folder)
    assert told == saved


@pytest.mark.parametrize(("sync_seconds", "write_seconds"), [(0.1, 0.002), (0.0, 0.02)])
def test_a_slow_disk_costs_little_time_and_little_work(
    folder, monkeypatch, sync_seconds, write_seconds
):
    now, at_risk, write = [0.0], [], _files.Files.write
    clock = SimpleNamespace(monotonic=lambda: now[0], perf_counter=lambda: now[0])

    def spend(seconds):
        now[0] += seconds

    def look(event, progress):
        at_risk.append(0.125 * (progress.n_units - stored_units(folder)[1].total()))

    for module in (_folder, _worker, _candidate_trainer):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(os, "fsync", lambda _: spend(sync_seconds))
    monkeypatch.setattr(
        _files.Files, "write", lambda *a, **k: (spend(write_seconds), write(*a, **k))
    )
    monkeypatch.setattr(sys.modules[Climber.__module__], "time", SimpleNamespace(sleep=spend))
    options = {"budget": 160, "scheduler": "round-robin", "refit": False}
    watch = SimpleNamespace(on_unit=look)
    fit(climbers(8, pause=0.125), checkpoint=folder, callbacks=watch, **options)
    assert max(at_risk) < 4
    assert 20 < now[0] < 21


@pytest.mark.skipif(os.name != "posix", reason="forks, and sends SIGKILL")
def test_sigkill_at_random_moments(tmp_path):
    result = json.loads(python("-m", "tests.execution.checkpoint.killer", str(tmp_path)))
    assert all(result["equal"])
    assert any(0 < units < 40 for units in result["stored"])


@pytest.mark.parametrize("keep", [0, 0.02, 0.97])
@pytest.mark.parametrize("name", ["json", "history.jsonl", "3.model", "*"])
def test_a_truncated_file_costs_only_time(folder, name, keep):
    interrupted(climbers(), 12, budget=20, checkpoint=folder)
    for path in folder.glob(f"rising-select.{name}"):
        os.truncate(path, int(keep * path.stat().st_size))
    with pytest.warns(UserWarning, match="damaged"):
        resumed = fit(climbers(), budget=20, checkpoint=folder, refit=False)
    assert story(resumed) == story(fit(climbers(), budget=20))
    assert resumed.best_estimator_.score(*ROWS) == resumed.best_score_
    assert story(fit(climbers(), budget=20, checkpoint=folder)) == story(resumed)


@pytest.mark.parametrize("room", [0, 100, 3500])
def test_a_full_disk_ends_neither_the_race_nor_the_checkpoint(folder, eager, room):
    resource = pytest.importorskip("resource")
    expected, limits = story(fit(climbers(), budget=30)), resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        # The system then refuses writes, and cuts the last one short, as a full disk does.
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        with pytest.warns(UserWarning, match="could not be written") as caught:
            selector = fit(climbers(), budget=30, checkpoint=folder)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (story(selector), len(caught)) == (expected, 1)
    assert not list(folder.glob("*.tmp"))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*is damaged after")
        assert story(fit(climbers(), budget=30, checkpoint=folder)) == expected


def test_writing_goes_on_once_there_is_room_again(folder, eager, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        callbacks = [
            After(3, lambda: patch.setattr(_files.Files, "append", full)),
            After(6, patch.undo),
        ]
        with pytest.warns(UserWarning, match="No space left"):
            first = fit(climbers(), budget=12, checkpoint=folder, callbacks=callbacks)
    counter = After(0, None)
    assert story(fit(climbers(), budget=12, checkpoint=folder, callbacks=[counter])) == story(first)
    assert counter.seen == 0


def test_a_second_fit_on_the_folder_is_refused(folder):
    def intrude():
        with pytest.raises(RuntimeError, match=r"another fit.*cross-validation"):
            fit(climbers(), budget=8, checkpoint=folder)

    first = fit(climbers(), budget=8, checkpoint=folder, callbacks=[After(3, intrude)])
    assert story(fit(climbers(), budget=8, checkpoint=folder)) == story(first)


@pytest.mark.skipif(os.name != "posix", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_forked_during_a_fit_does_not_keep_the_folder_locked(folder):
    context = multiprocessing.get_context("fork")
    meeting = context.Barrier(2)
    child = context.Process(target=lambda: (meeting.wait(), meeting.wait()), daemon=True)

    def fork():
        child.start()
        meeting.wait(120)
        with pytest.raises(RuntimeError, match="another fit"):
            fit(climbers(), budget=8, checkpoint=folder)

    fit(climbers(), budget=8, checkpoint=folder, callbacks=[After(3, fork)])
    try:
        assert fit(climbers(), budget=12, checkpoint=folder).n_units_ == 12
    finally:
        meeting.wait(120)
        child.join()


def linear(**settings):
    return {"a": make_pipeline(StandardScaler(), SGDClassifier(**settings)), "b": SGDClassifier()}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": (X + 1e-9, y)}, "X differs"),
        ({"data": (X[:150], y[:150])}, r"X differs.*\(200, 8\).*\(150, 8\)"),
        ({"data": (X, 1 - y)}, "y differs"),
        ({"params": {"sample_weight": np.arange(200.0)}}, "sample_weight"),
        ({"candidates": linear(alpha=0.5)}, r"'a'.*sgdclassifier__alpha \(stored 0.0001, now 0.5"),
        ({"candidates": {**linear(), "c": SGDClassifier()}}, "candidates differ.*'c'"),
        ({"candidates": {**linear(), "a": SGDClassifier()}}, "'a' differs in"),
        ({"scoring": "f1"}, "scoring differs"),
        ({"cv": 3}, r"\(cv\) differs"),
        ({"random_state": 1}, "random_state differs"),
        ({"batch_size": 10}, "batch_size differs"),
    ],
)
def test_another_race_is_refused_by_name_and_nothing_is_lost(folder, change, message):
    def run(candidates=None, data=(X, y), params=None, **options):
        options = {"budget": 2, "random_state": 0, "checkpoint": folder, **options}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            RisingModelSelector(candidates or linear(), **options).fit(*data, **params or {})

    run()
    before = contents(folder)
    with pytest.raises(ValueError, match=f"{message}.*outer cross-validation cannot share"):
        run(**change)
    assert contents(folder) == before


def test_a_newer_format_is_refused(folder):
    fit(climbers(), budget=4, checkpoint=folder)
    path = folder / "rising-select.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 4}, indent=1))
    before = contents(folder)
    with pytest.raises(ValueError, match=r"newer format version 4.*Upgrade"):
        fit(climbers(), budget=4, checkpoint=folder)
    assert contents(folder) == before


def test_files_that_are_not_ours_are_never_touched(folder):
    folder.mkdir()
    foreign = dict.fromkeys(["notes.tmp", "0.model", "rising-select.txt", "lock"], b"mine")
    for name, content in foreign.items():
        (folder / name).write_bytes(content)
    for budget in (6, 200):
        fit(climbers(max_iter=3), budget=budget, checkpoint=folder)
    assert contents(folder).items() >= foreign.items()


def test_a_foreign_file_with_one_of_our_names_is_refused(folder):
    folder.mkdir()
    (folder / "rising-select.json").write_text('{"mine": 1}')
    with pytest.raises(ValueError, match="not written by rising-select"):
        fit(climbers(), budget=4, checkpoint=folder)
    assert (folder / "rising-select.json").read_text() == '{"mine": 1}'


def test_a_file_is_no_folder(folder):
    folder.write_text("mine")
    with pytest.raises(OSError, match="must be a folder"):
        fit(climbers(), budget=4, checkpoint=folder)


def test_models_from_another_scikit_learn_are_trained_again(folder, monkeypatch):
    interrupted(climbers(), 9, budget=20, checkpoint=folder)
    expected = story(fit(climbers(), budget=20))
    monkeypatch.setattr(sklearn, "__version__", "99.0")
    with pytest.warns(UserWarning, match=r"from scikit-learn .* \(now 99.0\)"):
        assert story(fit(climbers(), budget=20, checkpoint=folder)) == expected


def test_the_stored_sample_opens(folder):
    shutil.copytree(sample.FOLDER, folder)
    lines = (folder / "rising-select.history.jsonl").read_text().splitlines()[1:]
    stored = [json.loads(line)["score"] for line in lines]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The checkpoint's models are from|The stored model")
        with pytest.warns(Warning, match="max_depth"):
            selector = sample.race(folder, sample.UNITS + 4)
    assert selector.n_units_ == sample.UNITS + 4
    np.testing.assert_array_equal(selector.history_["score"][: sample.UNITS], np.float64(stored))
    assert np.isfinite(selector.history_["score"][sample.UNITS :]).all()


def test_a_notebook_resumes_in_a_new_process_with_its_own_classes(folder):
    script = """
import pickle, sys
from tests.execution.support import *

class Notebook(Climber):
    pass

metric = lambda model, X, y: model.score(X, y) if "a" in {"a", "b", "c"} else 0
candidates, counter = [Notebook(1, mishap=lambda model: None), Notebook(2)], After(0, None)
selector = fit(
    candidates, budget=int(sys.argv[2]), checkpoint=sys.argv[1], scoring=metric,
    callbacks=[counter], random_state=None,
)
print(counter.seen, type(pickle.loads(pickle.dumps(selector.best_estimator_))) is Notebook)
"""
    assert python("-c", script, str(folder), "6", PYTHONHASHSEED="1").split() == ["6", "True"]
    assert python("-c", script, str(folder), "9", PYTHONHASHSEED="2").split() == ["3", "True"]


@pytest.mark.filterwarnings("ignore:The budget ran out", "ignore:The winner")
def test_the_portfolio_is_refused_other_weights(folder):
    def run(weights):
        selector = RisingModelSelector(budget=1, checkpoint=folder, random_state=0)
        return selector.fit(X[:150], y[:150], X_val=X[150:], y_val=y[150:], sample_weight=weights)

    run(np.ones(150))
    with pytest.raises(ValueError, match="fit parameters differ"):
        run(np.arange(150.0))
