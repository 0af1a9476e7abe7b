"""A race kept in a folder: when it is written, and what is done when that fails."""

import errno
import math
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from rising_select import _upgrade
from rising_select._utils._warnings import warn
from rising_select.execution._job import Saved
from rising_select.execution._ledger import Ledger
from rising_select.execution._pool import WorkerPool
from rising_select.execution.checkpoint._checkpoint import Checkpoint, Opening, StoredRace
from rising_select.execution.checkpoint._description import Header, differences, other_versions
from rising_select.execution.checkpoint._files import NO_SHARING, Files
from rising_select.validation._store import Predictions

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
        self._files = Files(folder)
        self._lock = FileLock(self._files.lock_path, blocking=False, preserve_lock_file=True)
        self._warned: set[str] = set()
        #: The seconds for which each changed candidate has trained since it was written.
        self._changed: dict[int, float] = {}
        #: By candidate, the unit whose predictions are stored; 0 until they have been read.
        self._predicted: dict[int, int] = {}
        self._spent = 0.0

    def read_header(self) -> Header | None:
        try:
            return self._files.read_header()
        except (OSError, ValueError):  # `open` says what is wrong.
            return None

    def open(self, opening: Opening) -> None:
        files, self._opening = self._files, opening
        self._began = self._written_at = self._sync_due = time.monotonic()
        try:
            files.folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise RuntimeError(
                f"The checkpoint in {files.folder} is in use by another fit, which holds its "
                f"lock. {NO_SHARING}"
            ) from None
        except OSError as error:
            if error.errno in _DISK_FULL:
                self._warn_unwritten(error)
                return
            raise type(error)(
                f"checkpoint={str(files.folder)!r} must be a folder in which files can be "
                f"written and locked: {error}"
            ) from error
        self._read(opening)
        self._spent = 0.0  # or the header's one wait for the disk would hold up the first models

    def update(self, ledger: Ledger, pool: WorkerPool) -> None:
        if time.monotonic() - self._written_at >= _INTERVAL:
            if self._write_history(ledger):
                unsaved = self._unsaved(ledger, self._is_affordable)
                pool.save(unsaved, partial(self._write_model, ledger), wait=False)
                self._write_predictions(ledger, self._is_affordable)
                self._sync()
            self._written_at = time.monotonic()

    def flush(self, ledger: Ledger, pool: WorkerPool, seconds: float = math.inf) -> None:
        deadline = time.monotonic() + seconds
        if self._write_history(ledger):
            self._write_predictions(ledger, lambda: time.monotonic() < deadline)
            unsaved = self._unsaved(ledger, lambda: time.monotonic() < deadline)
            pool.save(unsaved, partial(self._write_model, ledger), wait=True)

    def load(self, candidate: int) -> Saved | None:
        if candidate not in self.models:
            return None
        remedy = "Training is repeated up to the stored unit, which costs time but no units."
        try:
            label, blob = self._files.read(f"{candidate}.model")
        except (OSError, ValueError) as error:
            path = self._files.path(f"{candidate}.model")
            self._warn("damaged", f"The checkpoint file {path} is damaged ({error}). {remedy}")
            return None
        if stored_by := other_versions(label["versions"], self._opening.versions):
            self._warn("versions", f"The checkpoint's models are from {stored_by}. {remedy}")
            return None
        score = -math.inf if label["best_score"] is None else label["best_score"]
        return Saved(label["units"], label["best_unit"], score, blob)

    def load_predictions(self, candidate: int) -> Predictions | None:
        if candidate not in self._predicted:
            return None
        with suppress(Exception):  # They are made again where they are needed.
            predictions = pickle.loads(self._files.read(f"{candidate}.predictions")[1])
            self._predicted[candidate] = predictions.unit
            return predictions
        return None

    def keep_delivered(self, delivered: Any) -> None:
        if not self._lock.is_locked:
            return
        # One that cannot be pickled is trained again by a later fit.
        with suppress(Exception), self._writing():
            blob, versions = self._opening.references.dumps(delivered), self._opening.versions
            self._files.write("delivered", blob, versions=versions, units=self._n_units)

    def load_delivered(self) -> Any:
        with suppress(Exception):
            label, blob = self._files.read("delivered")
            if label["units"] > self._files.n_entries:  # It is of units that damage has cost.
                self._files.path("delivered").unlink()
            elif not other_versions(label["versions"], self._opening.versions):
                return self._opening.references.loads(blob)
        return None

    def close(self) -> None:
        self._lock.release()

    def _read(self, opening: Opening) -> None:
        files, header = self._files, self._files.read_header()
        if header is None:
            files.claim(opening.header, is_new=True)
            race = StoredRace(opening.header, [], [])
        else:
            files.claim(header, is_new=False)
            race = self.stored = opening.upgrade(files.read_race(header))
            if found := differences(race.header, opening.header):
                raise ValueError(
                    f"The checkpoint in {files.folder} is of a race with other data, candidates or "
                    f"settings: {found}. {NO_SHARING}"
                )
            if race.header is not header:
                files.supersede(race.header)
                _upgrade.cache(files)
        self._n_listed = len(race.header["candidates"])
        self.models = files.candidates_with("model")
        self._predicted = dict.fromkeys(files.candidates_with("predictions"), 0)
        with self._writing():
            files.append(race.history[files.n_entries :], race.joined)

    def _write_history(self, ledger: Ledger) -> bool:
        """Append the new units, and say whether the history is now stored in full."""
        if not self._lock.is_locked:
            return False
        entries, self._n_units = ledger.history[self._files.n_entries :], len(ledger.history)
        with self._writing():
            self._files.append(entries, self.descriptions[self._n_listed :])
            for entry in entries:
                earlier = self._changed.get(entry.candidate, 0.0)
                self._changed[entry.candidate] = earlier + entry.seconds
            for candidate in [index for index in self.models if not ledger.matters(index)]:
                self.models.remove(candidate)
                self._files.path(f"{candidate}.model").unlink(missing_ok=True)
        return self._files.n_entries == len(ledger.history)

    def _write_predictions(self, ledger: Ledger, has_time: Callable[[], bool]) -> None:
        """Make the folder's those of the store, the best first."""
        units = ledger.store.units()
        with self._writing():
            for candidate in self._predicted.keys() - units.keys():
                del self._predicted[candidate]
                self._files.path(f"{candidate}.predictions").unlink(missing_ok=True)
        for candidate, unit in units.items():
            if self._predicted.get(candidate) != unit and has_time():
                with self._writing():
                    blob = pickle.dumps(ledger.store[candidate], protocol=5)
                    self._files.write(f"{candidate}.predictions", blob)
                    self._predicted[candidate] = unit

    def _sync(self) -> None:
        """Make the history outlast a power cut too."""
        if (began := time.monotonic()) >= self._sync_due:
            try:
                self._files.sync()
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
            self._files.write(
                f"{candidate}.model",
                saved.blob,
                versions=self._opening.versions,
                units=saved.done,
                best_unit=saved.best_unit,
                best_score=None if saved.best_unit is None else saved.best_score,
            )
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
            f"The checkpoint in {self._files.folder} could not be written ({error}). The race "
            "goes on, and what was stored earlier stays valid. Free some disk space, or use "
            "another folder.",
        )

    def _warn(self, kind: str, message: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            warn(message)
