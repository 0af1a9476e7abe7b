"""Which open trials belong to a process that is alive.

A process holds a lock file, which the system releases however it dies. Where that file cannot be
seen, as from another machine, a heartbeat in the storage decides.
"""

import math
import re
import tempfile
import threading
import time
import uuid
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from optuna import Study, Trial
from optuna.storages import fail_stale_trials
from optuna.trial import FrozenTrial

from rising_select.integration.study._records import OWNER, Records

HEARTBEAT_SECONDS = 60.0
#: Long enough for clocks that differ, and for a storage that was briefly away.
SILENT_SECONDS = 600.0
_LOCK_NAME = re.compile(r"rising-select-[0-9a-f]{32}\.lock")


class Owner:
    """One call of `optimize`, as other calls on the same study see it."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._path = Path(tempfile.gettempdir(), f"rising-select-{uuid.uuid4().hex}.lock")
        self._numbers: set[int] = set()
        #: The seconds between the storage's own heartbeats, if it has them.
        self.storage_beats = getattr(records.storage, "get_heartbeat_interval", lambda: None)()

    @contextmanager
    def alive(self) -> Iterator[None]:
        ended = threading.Event()
        heart = threading.Thread(target=self._beat, args=(ended,), daemon=True)
        try:
            with FileLock(self._path):
                heart.start()
                try:
                    yield
                finally:
                    ended.set()
                    heart.join()
        finally:
            self._path.unlink(missing_ok=True)

    def ask(self, study: Study) -> Trial:
        with self._unwarned():
            trial = study.ask()
        self._numbers.add(trial.number)
        self._sign(trial.number)
        return trial

    def fail_stale(self, study: Study) -> None:
        """As `study.optimize` does before each trial."""
        if self.storage_beats:
            with self._unwarned():
                fail_stale_trials(study)

    def _unwarned(self) -> AbstractContextManager[None]:
        """Optuna takes it that nobody beats for a trial that was asked for."""
        return _ignoring("Heartbeat of|fail_stale_trials") if self.storage_beats else nullcontext()

    def let_go(self, number: int) -> None:
        self._numbers.discard(number)

    def _sign(self, number: int) -> None:
        self._records.mark(number, OWNER, {"lock": str(self._path), "seen": time.time()})
        if self.storage_beats:
            self._records.record_heartbeat(number)

    def _beat(self, ended: threading.Event) -> None:
        while not ended.wait(min(HEARTBEAT_SECONDS, self.storage_beats or math.inf)):
            for number in self._numbers.copy():
                with suppress(Exception):  # It has just closed, or the next beat gets through.
                    self._sign(number)


@contextmanager
def _ignoring(message: str) -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", f".*({message})")
        yield


def orphans(running: Iterable[FrozenTrial]) -> Iterator[FrozenTrial]:
    """The trials of calls that were killed. Those that `optimize` did not start are left out."""
    by_lock: dict[str, list[FrozenTrial]] = {}
    for trial in running:
        if owner := trial.system_attrs.get(OWNER):
            by_lock.setdefault(owner["lock"], []).append(trial)
    for lock, trials in by_lock.items():
        is_held = _is_held(path := Path(lock))
        silence = time.time() - max(trial.system_attrs[OWNER]["seen"] for trial in trials)
        if is_held is False or (is_held is None and silence > SILENT_SECONDS):
            yield from trials
        if is_held is False:
            with suppress(OSError):
                path.unlink()


def _is_held(path: Path) -> bool | None:
    """None if the file is not here, or is another user's."""
    try:
        if not (_LOCK_NAME.fullmatch(path.name) and path.is_file()):
            return None
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:
        return None
