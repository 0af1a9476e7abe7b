from benchmarks import record, replay


def test_recorded_curves_can_be_replayed(tmp_path):
    sizes = ["--steps", "3", "--candidates", "4", "--rows", "100"]
    record.main([str(tmp_path), "--pools", "mixed", *sizes])
    tasks = list(replay.read_tasks(tmp_path))
    assert [task.name for task in tasks] == ["digits", "friedman"]
    assert all(
        task.valid.shape == task.test.shape == task.seconds.shape == (4, 3) for task in tasks
    )
    assert all((task.valid != task.test).any() for task in tasks)
