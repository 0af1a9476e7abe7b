import math

import pytest

from benchmarks import front, step_cost


def test_the_area_under_a_front_ignores_what_is_dominated():
    most = math.log(256)
    pairs = [(0.5, most - 2), (0.2, most - 1), (0.9, most - 3), (0.6, most - 1.5)]
    assert front.area(pairs, 0.7) == pytest.approx(0.2 + 0.5)


def test_every_method_is_compared_on_the_front(capsys):
    front.main(["--tables", "friedman", "--steps", "20", "--seeds", "1"])
    assert "| optimize | TPE, 30% | TPE, 100% | NSGA-II, 30% |" in capsys.readouterr().out


def test_every_storage_is_timed(capsys):
    step_cost.main(["--trials", "2", "--lengths", "3"])
    assert capsys.readouterr().out.count("| 3 |") == 3
