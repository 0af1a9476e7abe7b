"""The data on its way to local processes: in one file that all map, or a copy for each."""

import mmap
import os
import shutil
import tempfile
import uuid
from contextlib import suppress
from typing import Any

from joblib import parallel_config
from joblib.disk import memstr_to_bytes
from joblib.externals.loky.backend import resource_tracker

_ALIGNMENT = 64


class SharedData:
    """Follows `temp_folder`, `max_nbytes` and `mmap_mode`, where `parallel_config` gives them."""

    def __init__(self, parts: list[memoryview]) -> None:
        with parallel_config() as config:
            parent, most, mode = config["temp_folder"], config["max_nbytes"], config["mmap_mode"]
        self.folder: str | None = None
        self._copies: list[bytearray] = []
        self._spans: list[tuple[int, int]] = []
        # Otherwise copy-on-write, so that no candidate can change the data of another.
        self._access = mmap.ACCESS_READ if mode == "r" else mmap.ACCESS_COPY
        most = memstr_to_bytes(most) if isinstance(most, str) else most
        is_small = isinstance(most, int | float) and max(part.nbytes for part in parts) <= most
        if most is None or mode is None or is_small:
            self._copies = [bytearray(part) for part in parts]
            return
        self.folder = os.path.join(_temp_folder(parent), f"rising-select-{uuid.uuid4().hex}")
        self._path, self._is_tracked = os.path.join(self.folder, "workload"), False
        # The tracker is a process that outlives SIGTERM, and removes what a killed program left.
        with suppress(ValueError):  # It refuses some paths.
            resource_tracker.register(self.folder, "folder")
            self._is_tracked = True
        try:
            os.mkdir(self.folder, 0o700)
            self._write(parts)
        except BaseException:
            self.remove()
            raise

    def read(self) -> list[Any]:
        """Runs in a worker."""
        if self.folder is None:
            return self._copies
        with open(self._path, "rb") as file:
            memory = memoryview(mmap.mmap(file.fileno(), 0, access=self._access))
        return [memory[start:end] for start, end in self._spans]

    def remove(self) -> None:
        if self.folder is not None:
            shutil.rmtree(self.folder, ignore_errors=True)
            if self._is_tracked:
                self._is_tracked = False
                resource_tracker.unregister(self.folder, "folder")

    def _write(self, parts: list[memoryview]) -> None:
        try:
            with open(self._path, "wb") as file:
                for part in parts:
                    file.write(bytes(-file.tell() % _ALIGNMENT))
                    self._spans.append((file.tell(), file.tell() + part.nbytes))
                    file.write(part)
        except OSError as error:
            raise OSError(
                error.errno,
                f"The data could not be written to {self._path} for the workers "
                f"({error.strerror}). Point JOBLIB_TEMP_FOLDER at a folder with more room, or fit "
                "with n_jobs=1.",
            ) from error


def _temp_folder(given: Any) -> str:
    if not isinstance(given, str | os.PathLike):
        given = os.environ.get("JOBLIB_TEMP_FOLDER")
    folder = os.path.abspath(os.path.expanduser(given or tempfile.gettempdir()))
    os.makedirs(folder, exist_ok=True)
    return folder
