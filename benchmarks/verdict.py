"""Check the verdict on more budget against what recorded curves went on to do.

Run as `python -m benchmarks.verdict [FOLDER]`. FOLDER is as for `benchmarks.replay`. Without a
folder the curves are synthetic.
"""

import argparse
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.replay import Task, read_tasks, synthetic_tasks
from rising_select import Race
from rising_select.estimators.results._verdict import budget_verdict

POOL_SIZES = (1, 4, 16, 48)
BUDGETS = (3, 5, 10, 20, 40)  # units per candidate


class Case(NamedTuple):
    corpus: str
    pool: int
    budget: int
    answer: str
    #: Whether any unit that was left untrained scores higher than the winner.
    could_gain: bool


def judge(curves: np.ndarray, budget: int, scheduler: str) -> tuple[str, bool]:
    size, length = curves.shape
    race = Race(size, budget=budget, max_units=length, scheduler=scheduler)
    history = {"candidate": [], "score": []}
    while (arm := race.ask()) is not None:
        race.tell(arm, score := curves[arm, race.pulls[arm]])
        history["candidate"].append(arm)
        history["score"].append(score)
    statuses = ["finished" if units == length else "paused" for units in race.pulls]
    verdict = budget_verdict(
        history, statuses, [length] * size, winner=race.best_arm, is_open=False
    )
    return verdict.answer, bool(curves.max() > race.best_score)


def cases(
    tasks: list[Task], repeats: int, scheduler: str = "auto", seed: int = 0
) -> Iterator[Case]:
    """Budgets that finish every candidate are left out, since their verdict is certain."""
    for task in tasks:
        rng = np.random.default_rng([seed, zlib.crc32(task.name.encode())])
        for size in POOL_SIZES * repeats:
            curves = task.valid[rng.permutation(len(task.valid))[:size]]
            for budget in (each for each in BUDGETS if each < curves.shape[1]):
                result = judge(curves, budget * len(curves), scheduler)
                yield Case(task.corpus, size, budget, *result)


def row(title: str, group: list[Case]) -> str:
    cells = [title, f"{len(group):,}"]
    for answer, is_right in (("would not help", False), ("would help", True)):
        right = [case.could_gain == is_right for case in group if case.answer == answer]
        cells += [f"{len(right):,}", f"{np.mean(right):.1%}" if right else ""]
    cells.append(f"{sum(case.answer == 'unknown' for case in group):,}")
    return f"| {' | '.join(cells)} |"


def report(found: list[Case]) -> None:
    print("| | Races | Would not help | Right | Would help | Right | Unknown |")
    print("|---" * 7 + "|")
    print(row("**All**", found))
    for field, title in (("corpus", "`{}`"), ("pool", "Pool of {}"), ("budget", "{} units each")):
        for value in dict.fromkeys(getattr(case, field) for case in found):
            print(row(title.format(value), [c for c in found if getattr(c, field) == value]))


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="pools per task and pool size")
    parser.add_argument("--scheduler", default="auto")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    if args.repeats < 1:
        parser.error(f"--repeats must be at least 1, got {args.repeats}.")
    tasks = list(synthetic_tasks() if args.folder is None else read_tasks(args.folder))
    if not (found := list(cases(tasks, args.repeats, args.scheduler, args.seed))):
        raise SystemExit(f"{args.folder} holds no .npz file with over {BUDGETS[0]} steps.")
    report(found)


if __name__ == "__main__":
    main()
