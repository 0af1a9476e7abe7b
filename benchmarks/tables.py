"""The tables that live benchmarks run on."""

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

MOST_CLASSES = 30


@dataclass(frozen=True)
class Table:
    name: str
    X: pd.DataFrame
    y: pd.Series

    @property
    def task(self) -> str:
        numeric = pd.api.types.is_numeric_dtype(self.y)
        return "regression" if numeric and self.y.nunique() > MOST_CLASSES else "classification"

    def numeric(self) -> np.ndarray:
        """The features as floats: strings one-hot, and missing numbers as 0."""
        return pd.get_dummies(self.X).fillna(0).to_numpy(dtype=float)


def load_tables(
    folder: Path | str | None = None,
    max_rows: int | None = None,
    seed: int = 0,
    without: Container[str] = (),
) -> list[Table]:
    """Each CSV file in `folder`, labelled by its column `target`, or tables that need no files."""
    frames = _bundled() if folder is None else _read(Path(folder), without)
    tables = []
    for name, frame in frames.items():
        if max_rows is not None and len(frame) > max_rows:
            frame = frame.sample(max_rows, random_state=seed).reset_index(drop=True)
        tables.append(Table(name, frame.drop(columns="target"), frame["target"]))
    return tables


def _read(folder: Path, without: Container[str]) -> dict[str, pd.DataFrame]:
    paths = sorted([*folder.glob("*.csv"), *folder.glob("*.csv.gz")])
    paths = [path for path in paths if path.stem not in without]
    if not paths:
        raise SystemExit(f"{folder} holds no .csv or .csv.gz files.")
    frames = {path.name.split(".csv")[0]: pd.read_csv(path, low_memory=False) for path in paths}
    for name, frame in frames.items():
        if "target" not in frame:
            raise SystemExit(f"The table {name} has no column named 'target'.")
    return frames


def _bundled() -> dict[str, pd.DataFrame]:
    X, y = datasets.make_friedman1(2000, noise=1.0, random_state=0)
    return {
        "digits": datasets.load_digits(as_frame=True).frame,
        "friedman": pd.DataFrame(X).add_prefix("x").assign(target=y),
    }
