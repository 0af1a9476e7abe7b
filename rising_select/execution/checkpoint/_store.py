"""The files of a checkpoint folder. docs/checkpoints.md describes them."""

import io
import json
import math
import os
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import safer

from rising_select._record import UnitEvent
from rising_select._utils._warnings import warn
from rising_select.execution._answers import Kept
from rising_select.execution._job import Saved
from rising_select.execution._proposals import Proposal
from rising_select.execution.checkpoint._fingerprint import Header
from rising_select.training._noise import Answer

#: Format 2 adds the spaces and their proposals, and has other units for unsafe settings.
FORMAT = 2
NO_SHARING = (
    "Give each race a folder of its own. In particular, the folds of an outer cross-validation "
    "cannot share a folder."
)
_MARK = b'{"library": "rising-select"'
_OURS = re.compile(r"rising-select\.(json|history\.jsonl|answers|(\d+)\.model)(\.tmp)?")
_HEADER_KEYS = {"seed", "time_budget", "inputs", "candidates"}
_DETAILS = ("seconds", "elapsed", "converged", "next_seconds", "refit_seconds", "error")


class Store:
    """Reads and writes the files. Its user holds the lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder = folder.expanduser().absolute()
        self.lock_path = folder / "rising-select.lock"
        self._header_path = folder / "rising-select.json"
        self._history_path = folder / "rising-select.history.jsonl"
        self._answers_path = folder / "rising-select.answers"
        self._header_line = b""
        self._header_is_stored = False
        #: The bytes, entries and proposals of the history's sound part. One value, so that
        #: Ctrl-C cannot part them.
        self._sound = 0, 0, 0

    @property
    def n_entries(self) -> int:
        return self._sound[1]

    def read_header(self) -> Header | None:
        """The header, or the copy of it that begins the history."""
        for header in (self._own_header(), self._header_copy()):
            if header is not None:
                return header
        return None

    def claim(self, header: Header, *, is_new: bool) -> None:
        """Take the folder for the race of `header`, and clear what a crash left half written."""
        found = self._files()
        if is_new:
            for path in found:
                self._check_is_ours(path)
        drafts = [path for path in found if path.suffix == ".tmp"]
        self._header_is_stored = self._own_header() is not None
        if not self._header_is_stored and len(found) > len(drafts):
            result = "the race starts again" if is_new else "the copy in the history is used"
            warn(f"The checkpoint file {self._header_path} is damaged or missing, so {result}.")
        for path in found if is_new else drafts:
            path.unlink()
        version = FORMAT if "safe_settings" in header else 1
        self._header_line = _line({"library": "rising-select", "format": version, **header})

    def read_history(self, header: Header) -> tuple[list[UnitEvent], list[Proposal]]:
        """The entries up to the first damaged line, which the next `append` overwrites."""
        if not self._history_path.exists():
            return [], []
        entries: list[UnitEvent] = []
        proposals: list[Proposal] = []
        done = [0] * len(header["candidates"])
        with open(self._history_path, "rb") as file:
            if file.readline() == self._header_line:
                self._sound = file.tell(), 0, 0
                while read := _read_line(file.readline(), done, len(header.get("spaces", ()))):
                    entries.append(read[0])
                    proposals += read[1]
                    done += [0] * len(read[1])
                    done[read[0].candidate] += 1
                    self._sound = file.tell(), len(entries), len(proposals)
        if not 0 < self._sound[0] == self._history_path.stat().st_size:
            warn(
                f"The checkpoint file {self._history_path} is damaged after {len(entries)} "
                "units, so the race goes on from there."
            )
        return entries, proposals

    def append(self, entries: list[UnitEvent], proposals: list[Proposal]) -> None:
        """Add units, and with the first of them those of all `proposals` that are not stored."""
        if not self._header_is_stored:
            _replace(self._header_path, self._header_line, sync=True)
            self._header_is_stored = True
        if not self._sound[0]:
            _replace(self._history_path, self._header_line)
            self._sound = len(self._header_line), 0, 0
        if not entries:
            return
        with open(self._history_path, "r+b") as file:
            file.seek(self._sound[0])
            file.truncate()
            file.write(_event_line(entries[0], proposals[self._sound[2] :]))
            file.writelines(_event_line(event, []) for event in entries[1:])
            file.flush()
            n_proposals = max(len(proposals), self._sound[2])
            self._sound = file.tell(), self.n_entries + len(entries), n_proposals

    def sync(self) -> None:
        """Wait until the history is on the disk."""
        with open(self._history_path, "r+b") as file:
            os.fsync(file.fileno())

    def write_model(self, candidate: int, saved: Saved, versions: dict[str, str]) -> None:
        label = {
            "library": "rising-select",
            "versions": versions,
            "units": saved.done,
            "best_unit": saved.best_unit,
            "best_score": None if saved.best_unit is None else saved.best_score,
            "crc32": self._checksum(saved.blob),
        }
        _replace(self.model_path(candidate), _line(label), saved.blob)

    def read_model(self, candidate: int) -> tuple[Saved, dict[str, str]]:
        """A candidate's state and the versions that wrote it. Raises ValueError if damaged."""
        with open(self.model_path(candidate), "rb") as file:
            label, blob = _parse(file.readline()), file.read()
        if label.get("crc32") != self._checksum(blob):
            raise ValueError("its checksum is wrong")
        score = -math.inf if label["best_score"] is None else label["best_score"]
        return Saved(label["units"], label["best_unit"], score, blob), label["versions"]

    def write_answers(self, kept: Kept) -> None:
        arrays = io.BytesIO()
        np.savez(arrays, *(answer.values for _, _, answer in kept.values()))
        rows = [(index, unit, score, each.method) for index, (unit, score, each) in kept.items()]
        label: dict[str, Any] = {"library": "rising-select", "answers": rows}
        label["crc32"] = self._checksum(arrays.getvalue())
        _replace(self._answers_path, _line(label), arrays.getvalue())

    def read_answers(self) -> Kept:
        """Nothing if they are missing or damaged, as they serve only to state the noise."""
        if not self._answers_path.is_file():
            return {}
        line, _, blob = self._answers_path.read_bytes().partition(b"\n")
        if (label := _parse(line)).get("crc32") != self._checksum(blob):
            return {}
        arrays = np.load(io.BytesIO(blob)).values()
        return {
            index: (unit, score, Answer(method, values))
            for (index, unit, score, method), values in zip(label["answers"], arrays, strict=True)
        }

    def models(self) -> set[int]:
        """The candidates that have a model file."""
        matches = [_OURS.fullmatch(path.name) for path in self._files()]
        return {int(match[2]) for match in matches if match and match[2] and not match[3]}

    def model_path(self, candidate: int) -> Path:
        return self.folder / f"rising-select.{candidate}.model"

    def _checksum(self, blob: bytes) -> int:
        # It covers the header too, so that a model from another race is never taken.
        return zlib.crc32(blob, zlib.crc32(self._header_line))

    def _files(self) -> list[Path]:
        return [path for path in self.folder.glob("rising-select.*") if _OURS.fullmatch(path.name)]

    def _own_header(self) -> Header | None:
        exists = self._header_path.is_file()
        return self._header(self._header_path.read_bytes()) if exists else None

    def _header_copy(self) -> Header | None:
        if not self._history_path.is_file():
            return None
        with open(self._history_path, "rb") as file:
            return self._header(file.readline())

    def _header(self, text: bytes) -> Header | None:
        header = _parse(text)
        if header.pop("library", None) != "rising-select" or "format" not in header:
            return None
        if (version := header.pop("format")) not in range(1, FORMAT + 1):
            raise ValueError(
                f"The checkpoint in {self.folder} has the newer format version {version!r}, and "
                f"this release reads up to {FORMAT}. Upgrade rising-select to resume it, or use "
                f"another folder. {NO_SHARING}"
            )
        return header if header.keys() >= _HEADER_KEYS else None

    def _check_is_ours(self, path: Path) -> None:
        with open(path, "rb") as file:
            if not _MARK.startswith(file.read(len(_MARK))):
                raise ValueError(
                    f"The checkpoint needs the file name {path}, but that file is damaged or was "
                    "not written by rising-select. Move it away, or use another folder."
                )


def _replace(path: Path, *parts: bytes, sync: bool = False) -> None:
    """Write a file whole or not at all."""
    file: Any
    with safer.open(path, "wb", temp_file=f"{path}.tmp") as file:
        file.writelines(parts)
        if sync:
            file.flush()
            os.fsync(file.fileno())


def _line(content: dict[str, Any]) -> bytes:
    return json.dumps(content, default=float).encode() + b"\n"


def _parse(line: bytes) -> dict[str, Any]:
    try:
        content = json.loads(line)
    except ValueError:
        return {}
    return content if isinstance(content, dict) else {}


def _event_line(event: UnitEvent, joined: list[Proposal]) -> bytes:
    score = event.score if event.error is None else None
    row = {"candidate": event.candidate, "score": score, "scores": event.scores, "size": event.size}
    row |= {name: getattr(event, name) for name in _DETAILS}
    row |= {} if event.threshold is None else {"threshold": event.threshold}
    row |= {} if event._costs is None else {"costs": event._costs}
    return _line(row | ({"joined": joined} if joined else {}))


def _read_line(
    line: bytes, done: list[int], n_spaces: int
) -> tuple[UnitEvent, list[Proposal]] | None:
    """A unit, which has no name yet, and the candidates that joined before it. None if damaged."""
    row = _parse(line)
    try:
        joined = [(space, list(map(float, point))) for space, point in row.get("joined", ())]
        candidate = row["candidate"]
        is_known = candidate in range(len(done) + len(joined))
        if not (line.endswith(b"\n") and is_known and all(s in range(n_spaces) for s, _ in joined)):
            return None
        details: dict[str, Any] = {name: row[name] for name in _DETAILS}
        details |= {name: float(row[name]) for name in ("seconds", "elapsed")}
        event = UnitEvent(
            candidate=candidate,
            name="",
            unit=done[candidate] + 1 if candidate < len(done) else 1,
            score=math.nan if row["score"] is None else float(row["score"]),
            scores={metric: tuple(folds) for metric, folds in row["scores"].items()},
            size=dict(row.get("size", {})),
            threshold=row.get("threshold"),
            _costs=row.get("costs"),
            **details,
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        return None
    return event, joined
