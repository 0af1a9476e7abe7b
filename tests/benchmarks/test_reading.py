from benchmarks import reading


def test_each_table_is_timed_each_way():
    rows = list(reading.measure(500, 0))
    assert len({row.pop("table") for row in rows}) == 5
    assert all(len(row) == 4 and min(row.values()) > 0 for row in rows)
