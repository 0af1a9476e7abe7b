"""Labels as classes, however each was written."""

import re
from collections import Counter, defaultdict
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from rising_select.estimators.inputs._task import is_categorical
from rising_select.tables._column import Tell
from rising_select.tables.spellings._base import BLANKS, Cells, shown

#: Each class by its `_key`, and by its exact text where letter case or zeros tell classes apart.
Classes = dict[str, Any]
#: These abbreviate words, so their letter case means nothing.
_INITIALS = {"y", "n", "t", "f", "m", "no", "ok", "ja", "si"}
_NUMBER_TYPES = "boolean", "integer", "floating", "mixed-integer-float"


def in_numpy_types(column: pd.Series) -> np.ndarray:
    """scikit-learn would refuse numbers that are objects, and make floats of nullable ones."""
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return column.to_numpy()
    values = column.astype(object).to_numpy()
    if pd.api.types.infer_dtype(values) not in _NUMBER_TYPES:
        return values
    is_missing = pd.isna(values)
    if is_missing.any():
        return np.where(is_missing, np.nan, values).astype(float)
    return np.array(values.tolist())


def classes_of(column: pd.Series, tell: Tell) -> Classes:
    """Labels that differ only in letter case or spaces become their commonest form."""
    values = in_numpy_types(column)
    if values.dtype != object:
        return {_key(str(each)): each for each in pd.unique(values).tolist()}
    cells = Cells.of(pd.Series(values, dtype=object))
    forms: dict[str, Counter[str]] = defaultdict(Counter)
    for value, size in zip(cells.values, cells.counts().tolist(), strict=True):
        if not isinstance(value, str | Number) and not hasattr(value, "isoformat"):
            raise ValueError(
                f"Unknown label type: y holds {shown(value)}, but labels must be strings, numbers "
                "or booleans. Convert them, as with astype(str)."
            )
        forms[_key(str(value))][str(value)] += size
    as_given = dict(zip(cells.values, pd.unique(values[cells.codes >= 0]), strict=True))
    n_forms = Counter(cells.values)
    keys, classes = forms.keys() - BLANKS, {}
    are_codes = all(len(key) <= 2 for key in keys) and not keys <= _INITIALS
    for key, sizes in forms.items():
        commonest = max(sorted(sizes), key=sizes.__getitem__)
        classes[key] = as_given[commonest] if n_forms[commonest] == 1 else commonest
        common = [form for form in sizes if 10 * sizes[form] >= sizes[commonest]]
        are_padded = sum(form.casefold() != key for form in common) > 1 and key[-1:].isdigit()
        if are_padded or (are_codes and key[:1].isalpha() and len(common) > 1):
            classes |= {form: form for form in common}
            both = " and ".join(map(shown, common))
            tell(f"y has the classes {both}. If they are one, write them alike.")
    return classes


def as_classes(column: pd.Series, classes: Classes) -> np.ndarray:
    """NaN stands for no label. Without `classes`, they are the column's own."""
    values = in_numpy_types(column)
    if values.dtype != object and not any(isinstance(each, str) for each in classes.values()):
        return values
    known = classes or classes_of(column, lambda doubt: None)
    cells = Cells.of(pd.Series(values, dtype=object))
    written = [str(each) for each in cells.values]
    blanks = BLANKS if is_categorical(column) else _blanks(written)
    blanks -= classes.keys()
    labels = [
        np.nan if _key(text) in blanks else known.get(text, known.get(_key(text), text))
        for text in written
    ]
    return in_numpy_types(pd.Series(cells.by_row(np.array(labels, object), np.nan), dtype=object))


def _key(text: str) -> str:
    return re.sub(r"(?<=\d)\.0+$", "", text.casefold())


def _blanks(written: list[str]) -> frozenset[str]:
    """Some words for no value can be classes: one of two, "NA" among regions, "-" among signs."""
    keys = set(map(_key, written))
    if len(keys) <= 2:
        return BLANKS
    blanks = BLANKS | {"missing"}
    others = [each for each in written if _key(each) not in blanks | {"na"}]
    if keys & {"yes", "true"} or not all(each.isupper() and len(each) <= 5 for each in others):
        blanks |= {"na"}
    return blanks if "+" in keys else blanks | {"-", "--", "–", "—", "."}
