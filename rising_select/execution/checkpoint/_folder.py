"""A race kept in a folder: when it is written, and what is done when that fails."""

import errno
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from rising_select._utils._warnings import warn
from rising_select.execution._job import Saved
from rising_select.execution._ledger import Ledger
from rising_select.execution._pool import WorkerPool
from rising_select.execution.checkpoint._base import Checkpoint, Stored
from rising_select.execution.checkpoint._fingerprint import Header, differences, other_versions
from rising_select.execution.checkpoint._store import NO_SHARING, Store

#: The least seconds between two writes.
_INTERVAL = 0.5
#: Models are written only while writing has taken less than this share of the time.
_SHARE = 0.015
#: That share doubles while a crash would cost more than these seconds of training.
_SECONDS_AT_RISK = 2.0
#: Waiting for the disk has a share of its own, or a slow one would leave none for the models.
_SYNC_SHARE = 0.005
_DISK_FULL = {errno.ENOSPC, errno.EFBIG, getattr(errno, "EDQUOT", errno.ENOSPC)}


class FolderCheckpoint(Checkpoint):
    """A folder that one fit holds.

    The history is the checkpoint. Models are a cache: one that is missing or behind is
    trained again up to where the history says that it was.
    """

    keeps = True

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._store = Store(folder)
        self._lock = FileLock(self._store.lock_path, blocking=False, preserve_lock_file=True)
        self._warned: set[str] = set()
        #: The seconds for which each changed candidate has trained since it was written.
        self._changed: dict[int, float] = {}
        self._spent = 0.0

    def recall(self) -> Stored | None:
        try:
            return Stored.of(self._store.read_header())
        except (OSError, ValueError):  # `open` says what is wrong.
            return None

    def open(self, header: Header, versions: dict[str, str]) -> None:
        store, self._versions = self._store, versions
        self._began = self._written_at = self._sync_due = time.monotonic()
        try:
            store.folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise RuntimeError(
                f"The checkpoint in {store.folder} is in use by another fit, which holds its "
                f"lock. {NO_SHARING}"
            ) from None
        except OSError as error:
            if error.errno in _DISK_FULL:
                self._warn_unwritten(error)
                return
            raise type(error)(
                f"checkpoint={str(store.folder)!r} must be a folder in which files can be "
                f"written and locked: {error}"
            ) from error
        self._read(header)
        with self._writing():
            store.append([], [])
        self._spent = 0.0  # or the header's one wait for the disk would hold up the first models

    def update(self, ledger: Ledger, pool: WorkerPool) -> None:
        if time.monotonic() - self._written_at >= _INTERVAL:
            if self._write_history(ledger):
                unsaved = self._unsaved(ledger, self._is_affordable)
                pool.save(unsaved, partial(self._write_model, ledger), wait=False)
                self._sync()
            self._written_at = time.monotonic()

    def flush(self, ledger: Ledger, pool: WorkerPool, seconds: float = math.inf) -> None:
        deadline = time.monotonic() + seconds
        if self._write_history(ledger):
            if ledger.answers.kept is not self.answers and ledger.answers.kept:
                with self._writing():
                    self._store.write_answers(ledger.answers.kept)
            unsaved = self._unsaved(ledger, lambda: time.monotonic() < deadline)
            pool.save(unsaved, partial(self._write_model, ledger), wait=True)

    def load(self, candidate: int) -> Saved | None:
        if candidate not in self.models:
            return None
        remedy = "Training is repeated up to the stored unit, which costs time but no units."
        try:
            saved, versions = self._store.read_model(candidate)
        except (OSError, ValueError) as error:
            path = self._store.model_path(candidate)
            self._warn("damaged", f"The checkpoint file {path} is damaged ({error}). {remedy}")
            return None
        if stored_by := other_versions(versions, self._versions):
            self._warn("versions", f"The checkpoint's models are from {stored_by}. {remedy}")
            return None
        return saved

    def close(self) -> None:
        self._lock.release()

    def _read(self, header: Header) -> None:
        store, stored = self._store, self._store.read_header()
        if stored is None:
            store.claim(header, is_new=True)
            return
        if found := differences(stored, header):
            raise ValueError(
                f"The checkpoint in {store.folder} is of a race with other data, candidates or "
                f"settings: {found}. {NO_SHARING}"
            )
        store.claim(stored, is_new=False)
        self.history, self.proposals = store.read_history(stored)
        self.models, self.answers = store.models(), store.read_answers()

    def _write_history(self, ledger: Ledger) -> bool:
        """Append the new units, and say whether the history is now stored in full."""
        if not self._lock.is_locked:
            return False
        entries = ledger.history[self._store.n_entries :]
        with self._writing():
            self._store.append(entries, self.proposals)
            for entry in entries:
                earlier = self._changed.get(entry.candidate, 0.0)
                self._changed[entry.candidate] = earlier + entry.seconds
            for candidate in [index for index in self.models if not ledger.matters(index)]:
                self.models.remove(candidate)
                self._store.model_path(candidate).unlink(missing_ok=True)
        return self._store.n_entries == len(ledger.history)

    def _sync(self) -> None:
        """Make the history outlast a power cut too."""
        if (began := time.monotonic()) >= self._sync_due:
            try:
                self._store.sync()
            except OSError as error:
                self._warn_unwritten(error)
            self._sync_due = began + (time.monotonic() - began) / _SYNC_SHARE

    def _is_affordable(self) -> bool:
        share = 2 * _SHARE if sum(self._changed.values()) > _SECONDS_AT_RISK else _SHARE
        return self._spent <= share * (time.monotonic() - self._began)

    def _unsaved(self, ledger: Ledger, has_time: Callable[[], bool]) -> Iterator[int]:
        """The changed candidates, those with most to lose first, for as long as there is time."""
        for candidate in sorted(self._changed, key=self._changed.__getitem__, reverse=True):
            if not has_time():
                return
            del self._changed[candidate]
            if ledger.matters(candidate):
                yield candidate

    def _write_model(self, ledger: Ledger, candidate: int, saved: Saved | None) -> None:
        if saved is None:
            return
        self._spent += saved.seconds
        self._changed.setdefault(candidate, 0.0)  # should the write fail
        # A worker answers some units later, and a model ahead of the stored history is of no use.
        if saved.done > ledger.done[candidate] or not self._write_history(ledger):
            return
        with self._writing():
            self._store.write_model(candidate, saved, self._versions)
            self.models.add(candidate)
            if saved.done == ledger.done[candidate]:
                del self._changed[candidate]

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Count the time, and let the race outlive a write that fails."""
        began = time.monotonic()
        try:
            yield
        except OSError as error:
            self._warn_unwritten(error)
        finally:
            self._spent += time.monotonic() - began

    def _warn_unwritten(self, error: OSError) -> None:
        self._warn(
            "unwritten",
            f"The checkpoint in {self._store.folder} could not be written ({error}). The race "
            "goes on, and what was stored earlier stays valid. Free some disk space, or use "
            "another folder.",
        )

    def _warn(self, kind: str, message: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            warn(message)
