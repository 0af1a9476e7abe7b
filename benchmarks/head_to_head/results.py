"""The file of finished runs, from which an interrupted benchmark resumes."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

KEY = ("pool", "table", "seed", "method")
OURS = "ours"
TOLERANCE = 0.002


class Results:
    """One JSON line per run. A folder holds runs of one set of `settings`."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path, self.settings = folder / "runs.jsonl", settings
        text = self.path.read_text() if self.path.exists() else ""
        whole = text[: text.rfind("\n") + 1]
        if whole != text:  # a line cut short by a kill
            self.path.write_text(whole)
        self.rows = [json.loads(line) for line in whole.splitlines()]
        if self.rows and self.rows[0]["settings"] != settings:
            raise SystemExit(
                f"{folder} holds runs with {self.rows[0]['settings']}, not {settings}. "
                "Give another --out."
            )

    def find(self, *key: Any) -> dict[str, Any] | None:
        return next((row for row in self.rows if tuple(row[k] for k in KEY) == key), None)

    def add(self, key: tuple[Any, ...], **figures: Any) -> None:
        self.rows.append(dict(zip(KEY, key, strict=True)) | figures | {"settings": self.settings})
        with self.path.open("a") as file:
            file.write(json.dumps(self.rows[-1]) + "\n")

    def frame(self, pool: str, tables: list[str], seeds: list[int]) -> pd.DataFrame:
        runs = pd.DataFrame(self.rows)
        # A busy machine must not count against a rival, so its CPU time caps its time.
        theirs = ~runs["method"].str.startswith(OURS)
        runs.loc[theirs, "seconds"] = runs[["seconds", "cpu_seconds"]].min(axis=1)
        return runs[(runs["pool"] == pool) & runs["table"].isin(tables) & runs["seed"].isin(seeds)]


def half_time(rival: str) -> str:
    return f"{OURS}, half the time of {rival}"


def rivals_to_match(runs: pd.DataFrame) -> list[str]:
    """The rival with the best mean score, and the fastest of those that nearly tie with it."""
    theirs = runs[~runs["method"].str.startswith(OURS)]
    means = theirs.groupby("method")[["score", "seconds"]].mean()
    close = means[means["score"] >= means["score"].max() - TOLERANCE]
    return list(dict.fromkeys([means["score"].idxmax(), close["seconds"].idxmin()]))


def without_stale(runs: pd.DataFrame) -> pd.DataFrame:
    """A call with other seeds may have timed us against a rival that is no longer the best."""
    is_timed = runs["method"].str.startswith(half_time(""))
    return runs[~is_timed | runs["method"].isin(map(half_time, rivals_to_match(runs)))]
