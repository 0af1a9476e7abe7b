import json

import pytest
from sklearn.datasets import load_iris

from benchmarks.search import further_folds
from benchmarks.search.__main__ import main


def test_every_method_runs_and_a_second_call_only_reports(tmp_path, capsys):
    load_iris(as_frame=True).frame.to_csv(tmp_path / "iris.csv", index=False)
    out = tmp_path / "results.jsonl"
    for _ in range(2):
        main([str(tmp_path), "--seconds", "0.3", "--seeds", "1", "--out", str(out)])
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    assert len(rows) == 8
    assert all(0 <= row["error"] <= 1 and row["candidates"] >= 1 for row in rows)
    assert capsys.readouterr().out.count("Error ratio") == 2


def test_every_study_keeps_a_model_that_predicts(tmp_path):
    pytest.importorskip("torch")
    from benchmarks.search import study

    load_iris(as_frame=True).frame.to_csv(tmp_path / "iris.csv", index=False)
    out = tmp_path / "results.jsonl"
    study.main([str(tmp_path), "--seconds", "0.3", "--seeds", "1", "--out", str(out)])
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    assert len(rows) == 8
    assert all(0 <= row["error"] <= 1 and row["candidates"] >= 1 for row in rows)


def test_further_folds_are_compared_with_the_holdout_alone(tmp_path, capsys):
    load_iris(as_frame=True).frame.to_csv(tmp_path / "iris.csv", index=False)
    further_folds.main([str(tmp_path), "--seconds", "0.2", "--seeds", "1"])
    table, ratio = capsys.readouterr().out.split()[:2]
    assert table == "iris"
    assert float(ratio) > 0
