"""Kills a fit with SIGKILL at random moments, and resumes it each time.

Run as a script, so that forks are safe and each fit is spared the imports.
"""

import json
import os
import random
import signal
import sys
import time
import traceback
import warnings
from pathlib import Path

from rising_select.execution.checkpoint import _folder
from tests.execution.support import X, fit, mixed, story, y

N_KILLS = 20


def race(folder):
    selector = fit(mixed(), (X, y), budget=40, checkpoint=folder)
    return [story(selector), selector.predict(X).tolist()]


def run_until_killed(folder, seconds):
    """Whether the kill came before the fit had ended."""
    if (child := os.fork()) == 0:
        try:
            race(folder)
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    time.sleep(seconds)
    os.kill(child, signal.SIGKILL)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def main(root):
    # Write after every unit, so that many kills land inside a write.
    _folder._INTERVAL, _folder._SHARE = 0.0, 1e9
    warnings.filterwarnings("ignore", ".*history.jsonl is damaged after")
    warnings.filterwarnings("ignore", ".*rising-select.json is damaged or missing")  # a first write
    expected, began = race(None), time.monotonic()
    race(root / "timing")
    seconds, rng = time.monotonic() - began, random.Random(0)
    kills, equal, stored = 0, [], []
    while kills < N_KILLS:
        folder = root / str(len(equal))
        for _ in range(2):
            kills += run_until_killed(folder, rng.uniform(0, 0.7 * seconds))
        history = folder / "rising-select.history.jsonl"
        stored.append(len(history.read_bytes().splitlines()) - 1 if history.exists() else 0)
        equal.append(race(folder) == expected)
    print(json.dumps({"equal": equal, "stored": stored}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
