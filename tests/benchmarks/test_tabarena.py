import json

import numpy as np
import pandas as pd
import pytest

from benchmarks import tabarena


def test_it_tests_on_the_given_fold_and_reports_against_what_was_published(tmp_path, capsys):
    x, fold = np.random.default_rng(0).normal(size=240), np.arange(240) % 3
    table = pd.DataFrame({"x": x, "target": 2 * x + 100 * (fold == 0), "fold": fold})
    table.to_csv(tmp_path / "line.csv", index=False)
    published = {"method": [tabarena.REFERENCE, "other"], "error": [200, 400]}
    pd.DataFrame({"table": "line", "task": "regression"} | published).to_csv(
        tmp_path / "published.csv"
    )
    tabarena.main([str(tmp_path), "--seconds", "0.5", "--out", str(tmp_path)])
    result = json.loads((tmp_path / "ensemble" / "line-0.5s-0.json").read_text())
    assert result["error"] == pytest.approx(100, abs=1)
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    ratios = {line[0]: float(line[1]) for line in lines if line[:1] in (["all"], ["other"])}
    assert ratios == pytest.approx({"all": 0.5, "other": 2}, abs=0.01)
