"""Regret against elapsed time with simulated workers, beside asynchronous halving (ASHA).

python -m benchmarks.parallel_replay [FOLDER]

FOLDER is searched for .npz files that hold `valid` (candidates × steps, higher is better) and,
optionally, `seconds` in the same shape. Without it, the curves are synthetic.
"""

import argparse
import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from rising_select import Race

WORKERS = (1, 4, 16, 64)
#: Elapsed time, in units of average cost.
DEADLINES = (8, 32, 128, 512)
#: ASHA's reduction factor and first rung. Each cell shows its best.
HALVING_SETTINGS = ((2, 1), (3, 1), (4, 1), (3, 3))


@dataclass(frozen=True)
class Task:
    valid: np.ndarray
    seconds: np.ndarray

    def sample(self, n_candidates: int, rng: np.random.Generator) -> "Task":
        rows = rng.permutation(len(self.valid))[:n_candidates]
        return Task(self.valid[rows], self.seconds[rows] / self.seconds[rows].mean())

    def regret(self, score: float) -> float:
        """0 for the best score on any curve, 1 for the median candidate's best, or worse."""
        bests = self.valid.max(axis=1)
        return min((bests.max() - score) / max(bests.max() - np.median(bests), 1e-12), 1.0)


class Searcher(Protocol):
    def ask(self, time_left: float) -> int | None: ...
    def tell(self, arm: int, score: float, seconds: float) -> None: ...


class Rising:
    """The default scheduler, driven as `fit` drives it under a time budget."""

    def __init__(self, task: Task, workers: int, deadline: float) -> None:
        n_arms, n_steps = task.valid.shape
        self.race = Race(n_arms, time_budget=deadline, max_units=n_steps)
        self.workers = workers

    def ask(self, time_left: float) -> int | None:
        self.race.set_time_left(time_left, workers=self.workers)
        return self.race.ask()

    def tell(self, arm: int, score: float, seconds: float) -> None:
        self.race.tell(arm, score, seconds)


class Halving:
    """ASHA (Li et al., 2020), resuming promoted candidates where they stopped.

    Where it has nothing to promote or start, the best paused candidate goes on, so that no
    worker stands idle.
    """

    def __init__(self, task: Task, factor: int, first: int) -> None:
        n_arms, n_steps = task.valid.shape
        self.factor = factor
        self.rungs = [first]
        while self.rungs[-1] < n_steps:
            self.rungs.append(min(self.rungs[-1] * factor, n_steps))
        self.results: list[list[tuple[float, int]]] = [[] for _ in self.rungs]
        self.paused: dict[int, int] = {}  # by arm: its rung
        self.pulls, self.best = [0] * n_arms, [-np.inf] * n_arms
        self.fresh, self.midway = list(range(n_arms))[::-1], list[int]()

    def ask(self, time_left: float) -> int | None:
        if self.midway:
            return self.midway.pop()
        arm = self._promotable(self.factor)
        if arm is None and self.fresh:
            return self.fresh.pop()
        if arm is None and (arm := self._promotable(1)) is None:
            return None
        del self.paused[arm]
        return arm

    def tell(self, arm: int, score: float, seconds: float) -> None:
        self.pulls[arm] += 1
        self.best[arm] = max(self.best[arm], score)
        if self.pulls[arm] not in self.rungs:
            self.midway.append(arm)
        elif self.pulls[arm] < self.rungs[-1]:
            self.paused[arm] = rung = self.rungs.index(self.pulls[arm])
            self.results[rung] = sorted([*self.results[rung], (-self.best[arm], arm)])

    def _promotable(self, factor: int) -> int | None:
        for rung, results in reversed(list(enumerate(self.results))):
            for _, arm in results[: len(results) // factor]:
                if self.paused.get(arm) == rung:
                    return arm
        return None


def simulate(task: Task, searcher: Searcher, workers: int, deadline: float) -> float:
    """The regret of the best score that is reported by the deadline."""
    pulls = np.zeros(len(task.valid), dtype=int)
    running: list[tuple[float, int]] = []
    now, best, top = 0.0, -np.inf, task.valid.max()
    while best < top:
        while len(running) < workers and (arm := searcher.ask(deadline - now)) is not None:
            heapq.heappush(running, (now + task.seconds[arm, pulls[arm]], arm))
        if not running or running[0][0] > deadline:
            break
        now, arm = heapq.heappop(running)
        score = task.valid[arm, pulls[arm]]
        searcher.tell(arm, score, task.seconds[arm, pulls[arm]])
        pulls[arm] += 1
        best = max(best, score)
    return task.regret(best)


def compare(tasks: list[Task], workers: int, deadline: float) -> tuple[float, float]:
    """Mean regret of the default scheduler, and of ASHA at its best setting."""
    ours = [simulate(task, Rising(task, workers, deadline), workers, deadline) for task in tasks]
    theirs = [
        np.mean([simulate(task, Halving(task, *setting), workers, deadline) for task in tasks])
        for setting in HALVING_SETTINGS
    ]
    return float(np.mean(ours)), float(min(theirs))


def recorded(folder: Path) -> Iterator[Task]:
    for path in sorted(folder.rglob("*.npz")):
        with np.load(path) as curves:
            if "valid" in curves:
                valid = curves["valid"].astype(float)
                valid = np.where(np.isfinite(valid), valid, valid[np.isfinite(valid)].min())
                yield Task(valid, curves.get("seconds", np.ones_like(valid)).astype(float))


def synthetic(n_tasks: int, n_candidates: int = 200, n_steps: int = 50) -> Iterator[Task]:
    """Noisy power laws, whose limit, speed and cost are drawn apart from each other."""
    for seed in range(n_tasks):
        rng, column = np.random.default_rng(seed), (n_candidates, 1)
        limit, gap = rng.beta(8, 2, column), rng.uniform(0.1, 0.5, column)
        curve = limit - gap * np.arange(1, n_steps + 1) ** -rng.uniform(0.3, 1.2, column)
        seconds = np.repeat(rng.lognormal(0, 0.5, column), n_steps, axis=1)
        yield Task(curve + rng.normal(0, 0.003, curve.shape), seconds)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--candidates", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    corpus = list(synthetic(8) if args.folder is None else recorded(args.folder))
    if not corpus:
        raise SystemExit(f"{args.folder} holds no .npz file with an array named 'valid'.")
    rng = np.random.default_rng(0)
    tasks = [task.sample(args.candidates, rng) for task in corpus for _ in range(args.seeds)]
    print(f"Mean regret on {len(corpus)} tasks: rising-select / ASHA\n")
    print("| Workers |", " | ".join(f"Time {deadline}" for deadline in DEADLINES), "|")
    print("|---" * (len(DEADLINES) + 1) + "|")
    for workers in WORKERS:
        cells = ["{:.3f} / {:.3f}".format(*compare(tasks, workers, time)) for time in DEADLINES]
        print(f"| {workers} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
