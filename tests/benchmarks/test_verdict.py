"""The verdict on more budget, and its benchmark."""

import numpy as np
import pytest

from benchmarks import replay, verdict
from rising_select.estimators.results._verdict import budget_verdict

PEAKED = [0.5, 0.9, 0.8, 0.8, 0.8, 0.8]


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-3, -7)])
@pytest.mark.parametrize(
    ("curves", "is_open", "answer"),
    [
        ([[0.1, 0.2, 0.3]], False, "would help"),
        ([[0.875, 0.875]], False, "unknown"),  # an early plateau
        ([PEAKED], False, "would not help"),
        ([PEAKED], True, "unknown"),
        ([PEAKED, []], False, "unknown"),
        ([PEAKED, [0.1, 0.5]], False, "unknown"),
        ([PEAKED, [0.1, 0.11]], False, "would not help"),
        ([PEAKED, [0.1, 0.3, 0.5, 0.6, 0.8, 0.89]], False, "would not help"),
    ],
)
def test_nobody_may_be_within_reach_of_the_winner(curves, is_open, answer, scale, shift):
    history = {
        "candidate": [index for index, curve in enumerate(curves) for _ in curve],
        "score": scale * np.concatenate(curves) + shift,
    }
    statuses = [{0: "untried", 6: "finished"}.get(len(curve), "paused") for curve in curves]
    found = budget_verdict(history, statuses, [6] * len(curves), winner=0, is_open=is_open)
    assert found.answer == answer
    assert ("unknown" in found.reason) == (answer == "unknown")


def test_would_not_help_is_right_nine_times_in_ten(monkeypatch):
    monkeypatch.setattr(verdict, "POOL_SIZES", (4, 8))
    found = verdict.cases(list(replay.synthetic_tasks()), repeats=1)
    gains = [case.could_gain for case in found if case.answer == "would not help"]
    assert len(gains) >= 5
    assert np.mean(gains) <= 0.1


def test_a_folder_is_reported(tmp_path, capsys):
    np.savez(tmp_path / "task.npz", valid=np.arange(12.0).reshape(3, 4))
    verdict.main([str(tmp_path), "--repeats", "1"])
    assert "| **All** | 4 | " in capsys.readouterr().out
