import json

import pandas as pd
import pytest
from sklearn.datasets import load_iris

from benchmarks.head_to_head.command import main
from benchmarks.head_to_head.results import half_time, rivals_to_match, without_stale


def test_a_run_reports_every_method_and_resumes_after_a_kill(tmp_path):
    load_iris(as_frame=True).frame.to_csv(tmp_path / "iris.csv", index=False)
    argv = ["--tables", str(tmp_path), "--out", str(tmp_path), "--pools", "mixed", "--seeds", "0"]
    main([*argv, "--candidates", "3"])
    path = tmp_path / "runs.jsonl"
    lines = path.read_text().splitlines()
    runs = [json.loads(line) for line in lines]
    assert len(runs) >= 9
    assert all(run["method"] in (tmp_path / "report.md").read_text() for run in runs)
    assert max(run["score"] for run in runs) > 0.9
    assert (tmp_path / "score-against-time.png").read_bytes().startswith(b"\x89PNG")

    path.write_text(path.read_text()[:-20])
    main([*argv, "--candidates", "3"])
    resumed = path.read_text().splitlines()
    assert resumed[:-1] == lines[:-1]
    assert json.loads(resumed[-1])["method"] == runs[-1]["method"]
    with pytest.raises(SystemExit, match="another --out"):
        main([*argv, "--candidates", "5"])


def test_we_must_match_the_best_rival_and_the_fastest_that_ties():
    runs = pd.DataFrame(
        [("best", 0.9, 9), ("close", 0.899, 4), ("quick", 0.8, 1), ("ours, default", 0.95, 1)],
        columns=["method", "score", "seconds"],
    )
    assert rivals_to_match(runs) == ["best", "close"]


def test_our_runs_against_a_former_best_rival_are_left_out():
    methods = ["best", "former", half_time("best"), half_time("former")]
    runs = pd.DataFrame({"method": methods, "score": [0.9, 0.8, 0.9, 0.9], "seconds": 1})
    assert without_stale(runs)["method"].tolist() == methods[:3]
