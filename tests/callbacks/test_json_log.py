import json
from collections import Counter
from math import inf, nan

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from rising_select.callbacks import JSONLinesLog
from tests.callbacks.races import Played, X, fit, play, selector, y


def read(path, skip=0):
    lines = path.read_text().splitlines()[skip:]
    return [json.loads(line, parse_constant=pytest.fail) for line in lines]


def test_every_line_is_strict_json(tmp_path):
    path = tmp_path / "new" / "race.jsonl"
    name = 'two\nlines, "quoted" \N{SNOWMAN}'
    scores = [nan, np.float32(0.5), -inf]
    play(scores, JSONLinesLog(path), names=[name], budget=np.int64(3))
    start, *units, end = read(path)
    assert (start["event"], start["budget"]) == ("start", 3)
    assert [line["score"] for line in units] == [None, 0.5, None]
    assert (end["best_name"], end["best_score"], end["stop_reason"]) == (name, 0.5, "budget")


def test_a_line_can_be_read_as_soon_as_its_unit_ends(tmp_path):
    Played(JSONLinesLog(tmp_path / "log")).unit(1, 0.5, 0.1)
    assert read(tmp_path / "log")[-1]["name"] == "b"


def test_a_resumed_fit_adds_only_its_own_units(tmp_path):
    log, curves = JSONLinesLog(tmp_path / "log"), {"a": [0.1, 0.2, 0.3], "b": [0.2, 0.3, 0.4]}
    for budget in (2, 5):
        fit(selector(curves, budget=budget, callbacks=log, checkpoint=tmp_path / "saved"))
    lines = read(log.path)
    assert [line["n_units"] for line in lines if line["event"] == "start"] == [0, 2]
    assert [line["n_units"] for line in lines if line["event"] == "unit"] == [1, 2, 3, 4, 5]


def test_a_line_cut_short_by_a_crash_does_not_spoil_the_next(tmp_path):
    (path := tmp_path / "log").write_text('{"event": "un')
    play([0.5], JSONLinesLog(path))
    assert [line["event"] for line in read(path, skip=1)] == ["start", "unit", "end"]


def test_folds_share_a_file_and_differ_by_run(tmp_path):
    log = JSONLinesLog(tmp_path / "log")
    cross_val_score(selector({"a": [0.5, 0.4, 0.3]}, callbacks=log), X, y, cv=3)
    runs = Counter(line["run"] for line in read(log.path) if line["event"] == "unit")
    assert list(runs.values()) == [3, 3, 3]


def test_a_bad_path_fails_before_training(tmp_path):
    with pytest.raises(OSError, match="JSONLinesLog cannot write"):
        Played(JSONLinesLog(tmp_path))
    with pytest.raises(TypeError, match="path must name a file"):
        JSONLinesLog(3)


def test_losing_the_file_mid_race_only_warns(tmp_path):
    monitor = Played(JSONLinesLog(tmp_path / "folder" / "log"))
    (tmp_path / "folder").rename(tmp_path / "moved")
    with pytest.warns(UserWarning, match="The race goes on"):
        monitor.unit(0, 0.5, 0.1)
