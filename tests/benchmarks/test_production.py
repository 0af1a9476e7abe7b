import numpy as np
import pandas as pd
import pytest

from benchmarks import production


def test_the_interval_score_charges_for_width_and_for_misses():
    y = np.array([0.0, 3.0])
    assert production.interval_score(y, -1, 1) == pytest.approx(2 + 20 * 2 / 2)


def test_it_measures_on_the_given_fold(tmp_path, capsys):
    rng, fold = np.random.default_rng(0), np.arange(300) % 3
    x = rng.normal(size=300)
    table = pd.DataFrame({"x": x, "target": x + rng.normal(size=300) + 100 * (fold == 1)})
    table.assign(fold=fold).to_csv(tmp_path / "line.csv", index=False)
    production.main(["intervals", str(tmp_path), "--seconds", "0.5", "--folds", "1"])
    name, covered, _ = capsys.readouterr().out.splitlines()[1].split()
    assert (name, float(covered)) == ("line", 0)
