"""What `verbose` shows: a bar in a terminal or a notebook, and plain lines elsewhere."""

import contextlib
import math
import os
import sys
import threading
from typing import Any

from rising_select._utils._text import count, format_score, one_line
from rising_select.callbacks._base import Callback, Progress, RetireEvent, UnitEvent

_NAME_WIDTH = 40
_STATUS_WIDTH = 57  # The bar gets what is left of the line, up to its own width.
_BAR_WIDTH = 15
_SECONDS_PER_REDRAW = 0.1
# A plain line is due after each tenth of the budget, but within these bounds.
_MIN_SECONDS_PER_LINE, _MAX_SECONDS_PER_LINE = 1.0, 30.0


def make_display(verbose: int) -> Callback:
    """Choose the display that suits standard output."""
    if verbose > 1:
        return EveryEvent()
    is_terminal = getattr(sys.stdout, "isatty", lambda: False)()
    return Bar() if is_terminal or _in_notebook() else Lines()


class _Display(Callback):
    def on_start(self, progress: Progress) -> None:
        self._first = self._shown = self._paced_from = progress

    def _status(self, progress: Progress, width: int = 200) -> str:
        status = ", ".join(filter(None, [_units_used(progress), self._timing(progress)]))
        if progress.best_score is None:
            return status
        before, after = f"{status}, leader ", f" {format_score(progress.best_score)}"
        room = min(max(width - len(before + after), 8), _NAME_WIDTH)
        return _encodable(before + one_line(progress.best_name, room) + after)

    def _timing(self, progress: Progress) -> str:
        if progress.stop_reason is not None:
            return f"took {_clock(progress.elapsed)}"
        left = math.inf
        if progress.time_budget is not None:
            left = progress.time_budget - progress.elapsed
        since = self._paced_from
        # The first unit also pays for starting workers, so later estimates leave it out.
        if progress.n_units == self._first.n_units + 1:
            self._paced_from = progress
        if progress.budget is not None and (done := progress.n_units - since.n_units):
            pace = (progress.elapsed - since.elapsed) / done
            left = min(left, pace * (progress.budget - progress.n_units))
        return f"{_clock(left)} left" if left < math.inf else ""


class Bar(_Display):
    """A text bar. Notebooks draw it too, with no widget extension, and save it."""

    def on_start(self, progress: Progress) -> None:
        super().on_start(progress)
        cells = min(max(_columns() - len("100%|| ") - _STATUS_WIDTH, 1), _BAR_WIDTH)
        self._indent = len("100%|| ") + cells
        self._bar = _quiet_tqdm()(
            total=1.0,
            initial=_fraction_used(progress),
            desc=self._status(progress),
            bar_format="{percentage:3.0f}%|{bar:" + str(cells) + "}| {desc}",
            file=sys.stdout,
            # Left to itself, tqdm draws nothing in a terminal that reports a size of zero.
            ncols=_columns(),
            nrows=20,
        )

    def on_unit(self, event: UnitEvent, progress: Progress) -> None:
        waited = progress.elapsed - self._shown.elapsed
        # The last unit's frame stays up for as long as the refit takes.
        first_or_last = progress.n_units in (self._first.n_units + 1, progress.budget)
        if waited >= _SECONDS_PER_REDRAW or first_or_last:
            self._draw(progress)

    def on_end(self, progress: Progress) -> None:
        self._draw(progress)
        self._bar.close()

    def _draw(self, progress: Progress) -> None:
        self._shown = progress
        self._bar.n, self._bar.ncols = _fraction_used(progress), _columns()
        self._bar.set_description_str(self._status(progress, self._bar.ncols - self._indent))


class Lines(_Display):
    """A few whole lines, for a pipe or a log file."""

    def on_start(self, progress: Progress) -> None:
        super().on_start(progress)
        _print(f"Racing: {self._status(progress)}")

    def on_unit(self, event: UnitEvent, progress: Progress) -> None:
        waited = progress.elapsed - self._shown.elapsed
        advanced = _fraction_used(progress) - _fraction_used(self._shown)
        due = waited >= (_MIN_SECONDS_PER_LINE if advanced >= 0.1 else _MAX_SECONDS_PER_LINE)
        if due or self._shown is self._first:
            self._shown = progress
            _print(f"{_fraction_used(progress):4.0%} {self._status(progress)}")

    def on_end(self, progress: Progress) -> None:
        _print(f"Stopped ({progress.stop_reason}): {self._status(progress)}")


class EveryEvent(Lines):
    """A line for each unit and each retired candidate."""

    def on_unit(self, event: UnitEvent, progress: Progress) -> None:
        name, score = one_line(event.name, _NAME_WIDTH), format_score(event.score)
        _print(f"{name} unit {event.unit}: {score} | {self._status(progress)}")

    def on_retire(self, event: RetireEvent, progress: Progress) -> None:
        cause = f": {one_line(event.error, 200)}" if event.error else ""
        _print(f"{one_line(event.name, _NAME_WIDTH)} {event.status}{cause}")


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _columns() -> int:
    """The width to draw in; writing to a terminal's last column can wrap the line."""
    if _in_notebook():
        return 100
    try:
        return (os.get_terminal_size(sys.stdout.fileno()).columns or 80) - 1
    except (AttributeError, OSError, ValueError):
        return 79


def _quiet_tqdm() -> Any:
    """tqdm without its lasting thread, and without the lock that fixes the start method."""
    from tqdm import tqdm

    class QuietTqdm(tqdm):
        monitor_interval = 0

    QuietTqdm.set_lock(threading.RLock())
    return QuietTqdm


def _fraction_used(progress: Progress) -> float:
    units = progress.n_units / (progress.budget or math.inf)
    seconds = progress.elapsed / (progress.time_budget or math.inf)
    return min(max(units, seconds), 1.0)


def _units_used(progress: Progress) -> str:
    if progress.budget is None:
        return count(progress.n_units, "unit")
    return f"{progress.n_units}/{progress.budget} units"


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(max(seconds, 0)), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def _encodable(text: str) -> str:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "replace").decode(encoding)


def _print(line: str) -> None:
    # A reader that has gone, as after `| head`, must not cost the race.
    with contextlib.suppress(BrokenPipeError):
        print(_encodable(line) + "\n", end="", flush=True)
