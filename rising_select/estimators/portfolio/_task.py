"""Whether a few distinct numbers are classes or a quantity, by the evidence of the table."""

from typing import Any

import numpy as np
import pandas as pd

from rising_select.tables.spellings._base import FEW_VALUES, are_whole

#: So many whole numbers are always classes, and the next so many unless they thin out.
ALWAYS_CLASSES, _MOSTLY_CLASSES = 5, 10
#: Labels that each occur this often may be classes, however many they are.
_RECURRING = 5
_SAMPLE, _MOST_COLUMNS, _COMMON_VALUES = 5000, 200, 8
#: Of what the columns say about the labels, the share that follows the labels' order.
_ORDERED, _UNORDERED = 0.75, 0.5
CLASSES, QUANTITY = "classifier", "regressor"


def guess_task(labels: np.ndarray, table: Any, *, is_text: bool) -> tuple[str, str]:
    """The task, and the reason if it could have been the other."""
    distinct, ranks, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    n_values, is_whole = len(distinct), bool(are_whole(distinct).all())
    if n_values <= 2 and (is_whole or is_text):
        return CLASSES, ""
    if not (is_whole or is_text) or 2 * n_values > len(labels):
        return QUANTITY, ""
    if n_values > FEW_VALUES:
        if not _may_be_codes(distinct, sizes):
            return QUANTITY, ""
    elif n_values <= ALWAYS_CLASSES and is_whole:
        return CLASSES, f"it has only {n_values} values"

    share = _ordered_share(ranks, table) if n_values > 3 else None
    thins_out = not is_whole or _thins_out(sizes)
    if share is None:
        if thins_out or n_values > FEW_VALUES:
            return QUANTITY, "nothing shows its values to be codes"
        return CLASSES, "its values do not thin out as counts do"
    if share < _UNORDERED or (share < _ORDERED and n_values <= _MOSTLY_CLASSES):
        return CLASSES, "the columns do not follow the order of its values"
    if thins_out or (n_values > _MOSTLY_CLASSES and share >= _ORDERED) or n_values > FEW_VALUES:
        return QUANTITY, "the columns follow the order of its values"
    return CLASSES, "its values do not thin out as counts do"


def _may_be_codes(distinct: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether they are 0, 1, 2, ... or 1, 2, ..., all about as common."""
    is_range = distinct[0] in (0, 1) and bool((np.diff(distinct) == 1).all())
    return is_range and sizes.mean() >= _RECURRING and 8 * sizes.min() >= sizes.mean()


def _thins_out(sizes: np.ndarray) -> bool:
    """Whether there is about one hump, and the largest value is rare."""
    climbed = np.diff(np.sqrt(sizes), prepend=0).clip(0).sum()
    return bool(4 * sizes[-1] < sizes.mean() and climbed <= 1.5 * np.sqrt(sizes.max()))


def _ordered_share(ranks: np.ndarray, table: Any) -> float | None:
    """How much of the differences between the labels' rows a parabola in their rank explains.

    None if those differences are within noise.
    """
    rows = np.random.default_rng(0).permutation(len(ranks))[:_SAMPLE]
    features = _features(table, rows)
    _, ranks, sizes = np.unique(ranks[rows], return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), features.shape[1]))
    np.add.at(sums, ranks, features)
    between = (sums**2 / sizes[:, None]).sum()
    noise = ((features**2).sum() - between) / max(len(rows) - len(sizes), 1)
    signal = between - (len(sizes) - 1) * noise
    if signal <= 4 * noise * np.sqrt(2 * (len(sizes) - 1) / max(features.shape[1], 1) ** 0.5):
        return None
    basis = np.linalg.qr(np.vander(ranks / len(sizes), 3))[0]
    return float((((basis.T @ features) ** 2).sum() - 2 * noise) / signal)


def _features(table: Any, rows: np.ndarray) -> np.ndarray:
    """Numbers by their ranks, and common categories as indicators, all standardised."""
    places = np.arange(table.shape[1])[:: table.shape[1] // _MOST_COLUMNS + 1]
    is_frame = isinstance(table, pd.DataFrame)
    sample = (
        table.iloc[rows, places] if is_frame else pd.DataFrame(table[rows][:, places].toarray())
    )
    columns = [np.zeros(len(rows))]
    for _, column in sample.items():
        if column.dtype == object:
            common = column.value_counts().index[:_COMMON_VALUES]
            columns += [(column == value).to_numpy(float) for value in common]
        else:
            columns.append(column.rank(na_option="top").to_numpy())
    features = np.column_stack(columns)
    features = features[:, features.std(axis=0) > 0]
    return (features - features.mean(axis=0)) / features.std(axis=0)
