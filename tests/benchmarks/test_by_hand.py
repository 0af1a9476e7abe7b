import pytest

from benchmarks.by_hand import __main__ as by_hand


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", [case for case in by_hand.CASES if case != "starting"])
def test_each_call_is_timed_both_ways(case, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(by_hand, "_LEAST_SECONDS", 1e-9)
    rows = list(by_hand.measure([case], ["tiny"], 1))
    assert len({row["call"] for row in rows}) == len(rows) > 0
    assert all(row["ours"] > 0 < row["by hand"] for row in rows)
