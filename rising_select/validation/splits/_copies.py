"""Finding rows that are copies of each other, and would be validated on themselves."""

from typing import Any

import numpy as np

from rising_select.validation.splits._hashing import Columns, columns_of

#: With more rows for each distinct one, the table may list the cases that new rows will be.
_MOST_ALIKE = 5
_FEWEST_DISTINCT = 20
#: Fewer copies than this share of each class cannot move a score.
_SHARE = 0.01
#: How far the labels of equal rows are from chance towards being equal too.
_SAME, _ALIKE = 0.9, 0.3
_SAMPLED_COLUMNS = 24


def copies_among(X: Any, y: Any, *, classifies: bool) -> np.ndarray | None:
    """Equal numbers for equal rows; None if there are no more of them than chance gives."""
    try:
        table = columns_of(X)
        labels = np.zeros(table.n_rows, np.uint64) if y is None else columns_of(y).hashes()
        classes = labels if classifies else np.zeros_like(labels)
        for n_columns in 2, _SAMPLED_COLUMNS:  # Most tables are cleared by a few columns.
            if not _are_many(table.hashes(table.some(n_columns)), classes):
                return None
        rows = table.hashes()
    except (TypeError, ValueError):
        return None
    _, firsts, codes, sizes = np.unique(rows, True, True, True)
    rng = np.random.default_rng(0)
    if len(sizes) < _FEWEST_DISTINCT or not _are_many(rows, classes):
        return None
    if not _are_beyond_chance(table, rows, labels, rng):
        return None
    values = np.asarray(y)
    is_quantity = not classifies and values.ndim == 1 and values.dtype.kind in "iuf"
    likeness = _likeness(values.astype(float) if is_quantity else labels, firsts[codes], rng)
    if np.median(sizes) > _MOST_ALIKE:
        are_copies = likeness >= _SAME and _are_measured(table, firsts)
    else:
        are_copies = likeness >= _SAME or (likeness >= _ALIKE and _stand_alone(table, rows))
    return codes if are_copies else None


def _count_repeats(hashes: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)) == 0))


def _are_many(rows: np.ndarray, classes: np.ndarray) -> bool:
    if _count_repeats(rows) < 3:
        return False
    _, codes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    repeats = sizes - np.bincount(codes[np.unique(rows + classes, return_index=True)[1]])
    in_a_class = (repeats >= 3) & (repeats >= _SHARE * sizes)
    return bool(in_a_class.any() or repeats.sum() >= max(3, _SHARE * len(rows)))


def _are_beyond_chance(
    table: Columns, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator
) -> bool:
    """Columns that are shuffled apart keep their values. A lone one is shuffled from the labels."""
    if table.width > 1:
        n_repeats, chance = _count_repeats(rows), _count_repeats(table.hashes_apart(rng))
    else:
        n_repeats = _count_repeats(rows + labels)
        chance = _count_repeats(rows + rng.permutation(labels))
    return n_repeats > chance + 3 * chance**0.5


def _likeness(labels: np.ndarray, firsts: np.ndarray, rng: np.random.Generator) -> float:
    """1 if each row has the label of the first that is like it, and 0 if no more than others do."""

    def distance(one: np.ndarray, other: np.ndarray) -> float:
        return float(np.mean(np.abs(one - other) if labels.dtype.kind == "f" else one != other))

    later = np.flatnonzero(firsts != np.arange(len(firsts)))
    by_chance = distance(np.resize(labels[later], len(labels)), rng.permutation(labels))
    return 1 - distance(labels[later], labels[firsts[later]]) / by_chance if by_chance else 1.0


def _are_measured(table: Columns, distinct: np.ndarray) -> bool:
    """Whether some column has fractions that tell these rows apart, which no new row would hit."""
    columns = (table.column(at)[distinct] for at in table.some(_SAMPLED_COLUMNS))
    fractions = (each[each != np.rint(each)] for each in columns if each.dtype.kind == "f")
    return any(2 * len(np.unique(each)) > len(distinct) for each in fractions)


def _stand_alone(table: Columns, rows: np.ndarray) -> bool:
    """Where rows meet by nature, many more meet in all columns but one."""
    nearly = (_count_repeats(rows - table.hashes([at])) for at in table.some(_SAMPLED_COLUMNS))
    return max(nearly) < 1.5 * _count_repeats(rows)
