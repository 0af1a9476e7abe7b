import numpy as np
import pytest

from benchmarks.parallel_replay import Halving, Rising, Task, simulate, synthetic


class Watched:
    def __init__(self, searcher):
        self.searcher, self.told, self.open, self.most_open = searcher, [], set(), 0

    def ask(self, time_left):
        if (arm := self.searcher.ask(time_left)) is not None:
            assert arm not in self.open
            self.open.add(arm)
            self.most_open = max(self.most_open, len(self.open))
        return arm

    def tell(self, arm, score, seconds):
        self.open.remove(arm)
        self.told.append(arm)
        self.searcher.tell(arm, score, seconds)


def test_halving_promotes_the_top_of_each_rung_as_soon_as_it_can():
    valid = np.array([[0.3], [0.1], [0.2], [0.4]]) + np.arange(4) / 100
    task = Task(valid, np.ones_like(valid))
    watched = Watched(Halving(task, factor=2, first=1))
    assert simulate(task, watched, workers=1, deadline=100) == 0
    assert watched.told == [0, 1, 0, 2, 3, 3, 3, 3]


@pytest.mark.parametrize("workers", [1, 4])
def test_simulated_workers_do_no_more_than_time_allows(workers):
    valid = next(synthetic(1, n_candidates=30)).valid
    task = Task(valid, np.ones_like(valid))
    for searcher in (Rising(task, workers, 10), Halving(task, 3, 1)):
        watched = Watched(searcher)
        assert 0 < simulate(task, watched, workers, 10) <= 1
        assert watched.most_open == workers
        assert 9 * workers <= len(watched.told) <= 10 * workers
