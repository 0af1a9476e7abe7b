import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from benchmarks import raw_tables


def test_it_runs_and_reports_against_the_better_rival(tmp_path, capsys):
    x = np.random.default_rng(0).normal(size=200)
    pd.DataFrame({"x": x, "target": 2 * x}).to_csv(tmp_path / "line.csv", index=False)
    arguments = [str(tmp_path), "--seconds", "0.5", "--out", str(tmp_path)]
    raw_tables.main([*arguments, "--run", "ours-ensemble"])
    ours = json.loads((tmp_path / "ours-ensemble" / "line-0.5s-0.json").read_text())
    assert ours["megabytes"] > 0

    for rival, factor in ("autogluon", 4), ("autogluon-bagged", 2):
        (tmp_path / rival).mkdir()
        theirs = ours | {"error": factor * ours["error"]}
        (tmp_path / rival / "line-0.5s-0.json").write_text(json.dumps(theirs))
    raw_tables.main([*arguments, "--run"])
    report = capsys.readouterr().out.partition("Error over that of autogluon-bagged")[2]
    assert ["all", "2.0", "0.5"] in [line.split() for line in report.splitlines()]


def test_the_errors_are_scikit_learns():
    y, classes = pd.Series(["b", "a", "c", "a"]), np.array(["a", "b", "c"])
    chances = np.random.default_rng(0).dirichlet([1, 1, 1], 4)
    error = raw_tables.error_of("multiclass", y, classes, chances)
    assert error == pytest.approx(metrics.log_loss(y, chances))
    assert raw_tables.error_of("binary", y[:2], classes[:2], [[0.1, 0.9], [0.8, 0.2]]) == 0
