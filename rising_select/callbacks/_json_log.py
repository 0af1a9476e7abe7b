"""A race written to a file as it happens."""

import json
import math
import os
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rising_select._utils._warnings import warn
from rising_select.callbacks._base import Callback, ChangeEvent, Progress, RetireEvent, UnitEvent


@dataclass(frozen=True)
class JSONLinesLog(Callback):
    """Append one line of JSON to a file for each event.

    Every line has `event` ("start", "unit", "retire", "change" or "end"), `run`, `time`,
    `elapsed`, `n_units`, `best_name` and `best_score`. A score that is not finite is null.
    Nothing is overwritten: later fits, resumed fits and the folds of a cross-validation add
    their lines, and `run` tells them apart.

    Parameters
    ----------
    path : str or path-like
        The file. Missing folders are created.
    """

    path: str | os.PathLike[str]

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | os.PathLike):
            raise TypeError(f"path must name a file, such as 'race.jsonl', got {self.path!r}.")

    def on_start(self, progress: Progress) -> None:
        line = _line(
            "start",
            progress,
            n_candidates=progress.n_candidates,
            budget=progress.budget,
            time_budget=progress.time_budget,
            maximize=progress.maximize,
        )
        path = Path(self.path).expanduser()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._append(b"\n" + line if _ends_mid_line(path) else line)
        except OSError as error:
            error.add_note(f"JSONLinesLog cannot write to {str(path)!r}. Give it another path.")
            raise

    def on_unit(self, event: UnitEvent, progress: Progress) -> None:
        names = ("candidate", "name", "unit", "score", "seconds")
        self._append_or_warn(_line("unit", progress, **{n: getattr(event, n) for n in names}))

    def on_retire(self, event: RetireEvent, progress: Progress) -> None:
        self._append_or_warn(_line("retire", progress, **asdict(event)))

    def on_change(self, event: ChangeEvent, progress: Progress) -> None:
        self._append_or_warn(_line("change", progress, **asdict(event)))

    def on_end(self, progress: Progress) -> None:
        self._append_or_warn(_line("end", progress, stop_reason=progress.stop_reason))

    def _append(self, line: bytes) -> None:
        # One write in append mode keeps the lines of parallel folds whole, and with no
        # handle held the callback can be pickled at any moment.
        with open(os.path.expanduser(self.path), "ab") as file:
            file.write(line)

    def _append_or_warn(self, line: bytes) -> None:
        try:
            self._append(line)
        except OSError as error:
            warn(
                f"JSONLinesLog cannot write to {os.fspath(self.path)!r} ({error.strerror}). "
                "The race goes on, and the log will lack lines."
            )


def _line(event: str, progress: Progress, **details: Any) -> bytes:
    if not math.isfinite(details.get("score", 0.0)):
        details["score"] = None
    record = {
        "event": event,
        "run": progress.run,
        "time": time.time(),
        "elapsed": progress.elapsed,
        "n_units": progress.n_units,
        **details,
        "best_name": progress.best_name,
        "best_score": progress.best_score,
    }
    return json.dumps(record).encode() + b"\n"


def _ends_mid_line(path: Path) -> bool:
    """Whether a crash or a full disk cut the last line short."""
    if not path.is_file() or not path.stat().st_size:
        return False
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() != b"\n"
