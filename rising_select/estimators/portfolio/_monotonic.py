"""Checking `monotonic_cst`, and finding its columns among the features."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from rising_select.tables._layout import Layout


def signs_of(given: Any, layout: Layout, y: np.ndarray, task: str) -> dict[str, int]:
    """By the reader's name for a column, 1 or -1."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(map(_is_sign, given.values())):
        raise ValueError(
            "monotonic_cst must be a dict from column names to 1 (predictions never fall as it "
            f"rises), -1 (they never rise) or 0, got {given!r}."
        )
    signs, places = {}, {name: at for at, name in enumerate(layout.names)}
    for name, sign in given.items():
        if name not in places:
            raise ValueError(f"monotonic_cst names {name!r}, which is no column of X.")
        noun = layout.column(places[name]).noun
        if sign and noun not in ("number", "duration", "drop"):
            raise ValueError(
                f"monotonic_cst names {name!r}, which is read as a {noun}. It must be a number or "
                "a duration: convert it, or set its kind in column_kinds."
            )
        if sign and noun != "drop":
            signs[layout.name_out(name)] = int(sign)
    if any(given.values()):
        _check_task(layout, y, task)
    return signs


def by_feature(signs: dict[str, int], layout: Layout) -> list[int]:
    """For the table's own numbers, with which each view begins."""
    others = {layout.name_out(each.name) for each in layout.of_kind("category", "text", "date")}
    return [signs.get(name, 0) for name in layout.names_out if name not in others]


def _is_sign(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and value in (-1, 0, 1)


def _check_task(layout: Layout, y: np.ndarray, task: str) -> None:
    if layout.is_sparse:
        raise ValueError("monotonic_cst needs a table or an array, but X is a sparse matrix.")
    if y.size > len(y) or (task == "classifier" and len(np.unique(y)) > 2):
        raise ValueError("monotonic_cst needs a y of one quantity, or of two classes.")
