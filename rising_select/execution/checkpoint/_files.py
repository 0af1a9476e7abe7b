"""The files of a checkpoint folder. docs/checkpoints.md describes them."""

import json
import math
import os
import re
import zlib
from collections import Counter
from pathlib import Path
from typing import Any

import safer

from rising_select._record import Scores, UnitEvent
from rising_select._utils._warnings import warn
from rising_select.execution.checkpoint._checkpoint import StoredRace
from rising_select.execution.checkpoint._description import FORMAT, Description, Header

NO_SHARING = (
    "Give each race a folder of its own. In particular, the folds of an outer cross-validation "
    "cannot share a folder."
)
_MARK = b'{"library": "rising-select"'
_OURS = re.compile(
    r"rising-select\.(json|history\.jsonl|delivered|(\d+)\.(model|predictions))(\.tmp)?"
)
_HEADER_KEYS = {"seed", "time_budget", "inputs", "candidates"}
_DETAILS = ("seconds", "elapsed", "converged", "next_seconds", "refit_seconds", "error")


class Files:
    """Reads and writes the files. Its user holds the lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder = folder.expanduser().absolute()
        self.lock_path = folder / "rising-select.lock"
        self._header_path = folder / "rising-select.json"
        self._history_path = folder / "rising-select.history.jsonl"
        self._header_line, self._salt = b"", 0
        self._header_is_stored = False
        #: The bytes, entries and joined candidates of the history's sound part. One value, so that
        #: Ctrl-C cannot part them.
        self._sound = 0, 0, 0

    @property
    def n_entries(self) -> int:
        return self._sound[1]

    def read_header(self) -> Header | None:
        """The header, or the copy of it that begins the history, which an upgrade writes first."""
        found = filter(None, (self._own_header(), self._header_copy()))
        return max(found, key=lambda header: header["format"], default=None)

    def claim(self, header: Header, *, is_new: bool) -> None:
        """Take the folder for the race of `header`, and clear what a crash left half written."""
        found, own = self._files(), self._own_header()
        if is_new:
            for path in found:
                self._check_is_ours(path)
        drafts = [path for path in found if path.suffix == ".tmp"]
        if own is None and len(found) > len(drafts):
            result = "the race starts again" if is_new else "the copy in the history is used"
            warn(f"The checkpoint file {self._header_path} is damaged or missing, so {result}.")
        for path in found if is_new else drafts:
            path.unlink()
        self._header_is_stored = own is not None and own["format"] == header["format"]
        self._header_line = _line({"library": "rising-select", **header})
        self._salt = header.get("salt", zlib.crc32(self._header_line))

    def read_race(self, header: Header) -> StoredRace:
        """The history up to its first damaged line, which the next `append` overwrites."""
        race, done = StoredRace(header, [], []), Counter[int]()
        if not self._history_path.exists():
            return race
        with open(self._history_path, "rb") as file:
            if file.readline() == self._header_line:
                self._sound = file.tell(), 0, 0
                while _read_line(file.readline(), race, done):
                    self._sound = file.tell(), len(race.history), len(race.joined)
        if not 0 < self._sound[0] == self._history_path.stat().st_size:
            warn(
                f"The checkpoint file {self._history_path} is damaged after {len(race.history)} "
                "units, so the race goes on from there."
            )
        return race

    def supersede(self, header: Header) -> None:
        """Have the next `append` write the whole history anew. The cache stays valid."""
        self._header_line = _line({"library": "rising-select", **header, "salt": self._salt})
        self._header_is_stored, self._sound = False, (0, 0, 0)

    def append(self, entries: list[UnitEvent], joined: list[Description]) -> None:
        """Add units, and with the first of them those of all who `joined` that are not stored."""
        size, n_entries, n_joined = self._sound
        lines = [_event_line(event, []) for event in entries[1:]]
        if entries:
            lines.insert(0, _event_line(entries[0], joined[n_joined:]))
            n_joined = max(len(joined), n_joined)
        if not size:
            lines.insert(0, self._header_line)
            _replace(self._history_path, *lines, sync=bool(entries))
        elif lines:
            with open(self._history_path, "r+b") as file:
                file.seek(size)
                file.truncate()
                file.writelines(lines)
        self._sound = size + sum(map(len, lines)), n_entries + len(entries), n_joined
        if not self._header_is_stored:
            _replace(self._header_path, self._header_line, sync=True)
            self._header_is_stored = True

    def sync(self) -> None:
        """Wait until the history is on the disk."""
        with open(self._history_path, "r+b") as file:
            os.fsync(file.fileno())

    def write(self, name: str, blob: bytes, **label: Any) -> None:
        """Add a file to the cache. Its checksum is salted, so another race's is never taken."""
        label = {"library": "rising-select", **label, "crc32": zlib.crc32(blob, self._salt)}
        _replace(self.path(name), _line(label), blob)

    def read(self, name: str) -> tuple[dict[str, Any], bytes]:
        """Its label and content. Raises ValueError if it is damaged."""
        with open(self.path(name), "rb") as file:
            label, blob = _parse(file.readline()), file.read()
        if label.get("crc32") != zlib.crc32(blob, self._salt):
            raise ValueError("its checksum is wrong")
        return label, blob

    def candidates_with(self, kind: str) -> set[int]:
        """Those that have a "model" or "predictions" file."""
        matches = [_OURS.fullmatch(path.name) for path in self._files()]
        return {int(each[2]) for each in matches if each and each[3] == kind and not each[4]}

    def path(self, name: str) -> Path:
        return self.folder / f"rising-select.{name}"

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
        if (version := header["format"]) not in range(1, FORMAT + 1):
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


def _event_line(event: UnitEvent, joined: list[Description]) -> bytes:
    score = event.score if event.error is None else None
    row: dict[str, Any] = {
        "candidate": event.candidate,
        "score": score,
        "scores": event.scores,
        "size": event.size,
    }
    row |= {name: getattr(event, name) for name in _DETAILS}
    row |= {} if event.threshold is None else {"threshold": event.threshold}
    row |= {} if event._costs is None else {"costs": event._costs}
    row |= {} if event._worth is None else {"worth": event._worth}
    row |= {} if event._too_slow is None else {"too slow": event._too_slow}
    row |= {} if event._train_scores is None else {"train scores": event._train_scores}
    row |= {} if event._train_error is None else {"train error": event._train_error}
    return _line(row | ({"joined": joined} if joined else {}))


def _scores(stored: dict[str, list[float]]) -> Scores:
    return {metric: tuple(folds) for metric, folds in stored.items()}


def _read_line(line: bytes, race: StoredRace, done: Counter[int]) -> bool:
    """Add a whole line's unit, which has no name yet, and the candidates that joined before it."""
    row = _parse(line)
    try:
        candidate, joined = row["candidate"], list(row.get("joined", ()))
        n_candidates = len(race.header["candidates"]) + len(race.joined) + len(joined)
        if not line.endswith(b"\n") or candidate not in range(n_candidates):
            return False
        details: dict[str, Any] = {name: row[name] for name in _DETAILS}
        details |= {name: float(row[name]) for name in ("seconds", "elapsed")}
        event = UnitEvent(
            candidate=candidate,
            name="",
            unit=done[candidate] + 1,
            score=math.nan if row["score"] is None else float(row["score"]),
            scores=_scores(row["scores"]),
            size=dict(row.get("size", {})),
            threshold=row.get("threshold"),
            _costs=row.get("costs"),
            _worth=(float(row["worth"][0]), float(row["worth"][1])) if "worth" in row else None,
            _too_slow=float(row["too slow"]) if "too slow" in row else None,
            _train_scores=_scores(row["train scores"]) if "train scores" in row else None,
            _train_error=row.get("train error"),
            **details,
        )
    except (AttributeError, LookupError, TypeError, ValueError):
        return False
    done[candidate] += 1
    race.joined.extend(joined)
    race.history.append(event)
    return True
