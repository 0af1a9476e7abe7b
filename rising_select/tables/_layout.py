"""How each column of a table is read."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from rising_select._utils._warnings import warn
from rising_select.tables._column import Column, Tell
from rising_select.tables._frames import as_frame, is_unnamed, positions_in
from rising_select.tables.spellings._base import Span
from rising_select.tables.spellings._numbers import Numbers

_MARK = "is_read_by_rising_select"


@dataclass(frozen=True, eq=False, repr=False)
class Layout:
    """There may be thousands of columns of plain numbers, so those get no object each."""

    names: tuple[Any, ...] | range
    #: By position. All others are plain numbers.
    special: dict[int, Column]
    #: A row of `Span` for each column; None for a sparse matrix.
    spans: np.ndarray | None

    def __repr__(self) -> str:
        return f"<layout of {len(self.names)} columns>"

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def is_sparse(self) -> bool:
        return self.spans is None

    @property
    def is_worth_listing(self) -> bool:
        """Not if it is of an array of plain numbers."""
        return bool(self.special) or not self._is_unnamed

    def column(self, at: int) -> Column:
        if at in self.special:
            return self.special[at]
        span = Span() if self.spans is None else Span.from_row(self.spans[at])
        return Column(self.names[at], Numbers(span=span))

    def of_kind(self, *nouns: str) -> list[Column]:
        """Not for numbers."""
        return [each for _, each in sorted(self.special.items()) if each.noun in nouns]

    @cached_property
    def used(self) -> np.ndarray:
        dropped = [at for at, each in self.special.items() if each.spelling is None]
        return np.delete(np.arange(len(self.names)), dropped)

    @cached_property
    def _is_special(self) -> np.ndarray:
        return np.isin(self.used, list(self.special))

    @cached_property
    def names_out(self) -> pd.Index:
        return pd.Index([self.name_out(self.names[at]) for at in self.used], dtype=object)

    def name_out(self, name: Any) -> str:
        """An array's columns are x0, x1, ..., as in scikit-learn."""
        return f"x{name}" if self._is_unnamed else str(name)

    @cached_property
    def _is_unnamed(self) -> bool:
        return is_unnamed(self.names)

    def read(self, X: Any, tell: Tell = warn) -> Any:
        """X with clean columns, or as a CSR matrix if `fit` saw a sparse one."""
        if isinstance(X, pd.DataFrame) and X.attrs.get(_MARK):
            table = X.copy(deep=False)
            table.attrs = {}
            return table
        if self.is_sparse:
            return self._sparse(X)
        frame = as_frame(X)
        places, is_plain = positions_in(frame, self.names, self.used), are_plain(frame)
        is_parsed = self._is_special | ~is_plain[places]
        parsed = {
            self.used[out]: self.column(self.used[out]).read(frame.iloc[:, places[out]], tell)
            for out in np.flatnonzero(is_parsed)
        }
        return self.assembled(frame, places, parsed)

    def assembled(
        self, frame: pd.DataFrame, places: np.ndarray, parsed: dict[int, pd.Series]
    ) -> pd.DataFrame:
        """The `parsed` columns among the frame's plain numbers, which go in one block."""
        is_parsed = np.isin(self.used, list(parsed))
        plain = places[~is_parsed]
        is_all = np.array_equal(plain, np.arange(frame.shape[1]))
        block = (frame if is_all else frame.take(plain, axis=1)).to_numpy(float)
        if np.isinf(block).any():
            block = np.where(np.isinf(block), np.nan, block)
        table = pd.DataFrame(block, columns=np.flatnonzero(~is_parsed), copy=False)
        if parsed:
            columns = {out: parsed[self.used[out]] for out in np.flatnonzero(is_parsed)}
            table = pd.concat([table, pd.DataFrame(columns, copy=False)], axis=1).sort_index(axis=1)
        table.columns, table.index = self.names_out, frame.index
        return table

    def _sparse(self, X: Any) -> Any:
        matrix = sparse.csr_matrix(X if sparse.issparse(X) else as_frame(X), dtype=float, copy=True)
        if matrix.shape[1] != len(self.names):
            raise ValueError(
                f"X has {matrix.shape[1]} features, but TableReader is expecting "
                f"{len(self.names)} features as input."
            )
        finite = np.nan_to_num(matrix.data, posinf=0, neginf=0).clip(-1e30, 1e30)
        matrix.data = finite.astype(np.float32)
        return matrix


def marked_as_read(table: Any) -> Any:
    """Its rows then pass each Pipeline's reader unchanged, so a race reads each cell once."""
    if isinstance(table, pd.DataFrame):
        table.attrs = {_MARK: True}
    return table


def are_plain(frame: pd.DataFrame) -> np.ndarray:
    """Whether each column has numpy's own real numbers."""
    codes, dtypes = pd.factorize(frame.dtypes.to_numpy())
    return np.array([isinstance(t, np.dtype) and t.kind in "biuf" for t in dtypes], bool)[codes]
