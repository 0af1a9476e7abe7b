import pytest

from benchmarks import many_rows


@pytest.mark.parametrize("method", [many_rows.ours, many_rows.by_hand])
def test_each_side_learns_the_table(method, monkeypatch):
    monkeypatch.setattr(many_rows, "N_TEST", 500)
    assert many_rows.measure(method, 3000, 1)["log loss"] < 0.7
