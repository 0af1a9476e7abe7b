"""Rows in overlapping parts, so that work on all pairs of a part grows only with the rows."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

#: Each side of a cut holds this share of the rows, so that the two agree where they meet.
_SIDE = 0.54


class Cut(NamedTuple):
    direction: np.ndarray
    middle: float
    #: Each is another cut, or a part.
    below: Any
    above: Any


def halved(points: np.ndarray, rows: np.ndarray, most: int, part_of: Callable[[Any], Any]) -> Any:
    """Halve the rows across their widest direction, until a part has no more than `most`."""
    if len(rows) <= most:
        return part_of(rows)
    own = points[rows]
    sample, widest = own[:most] - own[:most].mean(axis=0), np.ones(own.shape[1])
    for _ in range(8):  # power iteration
        widest = sample @ widest @ sample
        widest /= np.linalg.norm(widest) or 1.0
    places = own @ widest
    ranks, n_side = np.argsort(places, kind="stable"), int(_SIDE * len(rows))
    sides = (rows[np.sort(side)] for side in (ranks[:n_side], ranks[-n_side:]))
    below, above = (halved(points, side, most, part_of) for side in sides)
    return Cut(widest, float(np.median(places)), below, above)


def routed(tree: Any, points: np.ndarray, rows: np.ndarray) -> Iterator[tuple[Any, np.ndarray]]:
    """Each part that some of these rows fall in, with those."""
    if not isinstance(tree, Cut):
        yield tree, rows
        return
    is_below = np.einsum("ij,j->i", points[rows], tree.direction) <= tree.middle
    for side, its_rows in ((tree.below, rows[is_below]), (tree.above, rows[~is_below])):
        if its_rows.size:
            yield from routed(side, points, its_rows)
